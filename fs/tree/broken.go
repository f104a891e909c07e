package tree

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/indexer"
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

// brokenView is a directory in a table that cannot be listed.
type brokenView struct {
	tree  *Tree
	dir   *indexer.Dir // nil if even its place is unknown
	cause error
}

func (v brokenView) Lookup(_ context.Context, name string) (Entry, error) {
	if !strings.HasPrefix(name, tripwireStem) {
		return Entry{}, v.cause
	}
	info := v.tree.synthetic
	info.Mode, info.Size = unix.S_IFREG|0o444, tripwireSize
	return Entry{Name: name, Info: info, Source: v, Volatile: true}, nil
}

func (v brokenView) Entries(ctx context.Context, after uint64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		extension := ""
		if v.dir != nil {
			extension = v.dir.Extension(ctx)
		}
		tripwire := Entry{Name: tripwireStem + cmp.Or(extension, ".parquet"), Info: warehouse.Info{Mode: unix.S_IFREG}, Cursor: tripwireCursor}
		if after == tripwireCursor || yield(tripwire, nil) {
			yield(Entry{}, v.cause)
		}
	}
}

func (v brokenView) Open(string, warehouse.Info) (Handle, warehouse.Info, error) {
	return nil, warehouse.Info{}, v.cause
}
