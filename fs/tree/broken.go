package tree

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/warehouse"
)

// Java, and so Spark, and DuckDB take an error from readdir for the end of the
// directory, and would return too few rows in silence. So a directory that
// cannot be listed first names one file, which no reader can open. It is not
// empty and ends as the table's files do, or they would pass it over.
const (
	tripwireStem   = "CANNOT-LIST-see-errors.log"
	tripwireSize   = 4096
	tripwireCursor = warehouse.MinCursor - 1
)

// errInterrupted is why a tripwire does not open in a directory that lists well.
// The reader got the name from the one that had this path before.
var errInterrupted = errors.New("the directory was replaced, or could not be read, while it was being listed: read the table again")

// Tripwire returns the entry to list before an error, if dir is in a table.
func Tripwire(ctx context.Context, dir Dir) (_ Entry, inTable bool) {
	if moved, ok := dir.(*Moved); ok {
		if dir, _ = settled(ctx, moved); dir == nil {
			return Tripwire(ctx, moved.place.Dir)
		}
	}
	if table, ok := dir.(tableDir); ok {
		if _, located, err := table.locate(ctx); err == nil {
			dir = table.data(located)
		}
	}
	extension := ""
	switch dir := dir.(type) {
	case *dataDir:
		extension = dir.dir.Extension(ctx)
	case tableDir:
	default:
		return Entry{}, false
	}
	return Entry{Name: tripwireStem + cmp.Or(extension, ".parquet"), Info: warehouse.Info{Mode: unix.S_IFREG}, Cursor: tripwireCursor}, true
}

func isTripwire(name string) bool { return strings.HasPrefix(name, tripwireStem) }

// brokenView is a directory in a table that cannot be listed.
type brokenView struct {
	tree  *Tree
	dir   Dir
	cause error
}

func (v brokenView) Lookup(_ context.Context, name string) (Entry, error) {
	if !isTripwire(name) {
		return Entry{}, v.cause
	}
	return v.unopenable(name), nil
}

// unopenable returns a file that fails with the cause when it is opened.
func (v brokenView) unopenable(name string) Entry {
	info := v.tree.synthetic
	info.Mode, info.Size = unix.S_IFREG|0o444, tripwireSize
	return Entry{Name: name, Info: info, Source: v, Volatile: true}
}

func (v brokenView) Entries(ctx context.Context, after uint64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if tripwire, _ := Tripwire(ctx, v.dir); after == tripwireCursor || yield(tripwire, nil) {
			yield(Entry{}, v.cause)
		}
	}
}

func (v brokenView) Open(string, warehouse.Info) (Handle, warehouse.Info, error) {
	return nil, warehouse.Info{}, v.cause
}
