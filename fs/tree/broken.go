package tree

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/internal/contain"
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
		if dir, _ = contain.Value(func() (Dir, error) { return settled(ctx, moved) }); dir == nil {
			return Tripwire(ctx, moved.place.Dir)
		}
	}
	switch dir.(type) {
	case *dataDir, tableDir:
	default:
		return Entry{}, false
	}
	extension := ""
	_ = contain.Catch(func() { extension = extensionIn(ctx, dir) }) // a panic may be the very cause
	return Entry{Name: tripwireStem + cmp.Or(extension, ".parquet"), Info: warehouse.Info{Mode: unix.S_IFREG}, Cursor: tripwireCursor}, true
}

func extensionIn(ctx context.Context, dir Dir) string {
	if table, ok := dir.(tableDir); ok {
		_, located, err := table.locate(ctx)
		if err != nil {
			return ""
		}
		return located.Extension(ctx)
	}
	return dir.(*dataDir).dir.Extension(ctx)
}

// Broken returns the view of a directory that a cause has kept from being read. In a table, it lists the tripwire.
func (t *Tree) Broken(ctx context.Context, dir Dir, cause error) (View, error) {
	if _, inTable := Tripwire(ctx, dir); !inTable {
		return nil, cause
	}
	return brokenView{t, dir, cause}, nil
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
