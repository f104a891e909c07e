package tree

import (
	"context"
	"iter"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/warehouse"
)

// Java, and so Spark, and DuckDB take an error from readdir for the end of the
// directory, and would return too few rows in silence. So a directory that
// cannot be listed first names one file, which no reader can open. It is not
// empty and ends in .parquet, or they would pass it over.
const (
	tripwireName   = "CANNOT-LIST-see-errors.log.parquet"
	tripwireSize   = 4096
	tripwireCursor = warehouse.MinCursor - 1
)

// brokenView is a directory in a table that cannot be listed.
type brokenView struct {
	tree  *Tree
	cause error
}

func (v brokenView) Lookup(_ context.Context, name string) (Entry, error) {
	if name != tripwireName {
		return Entry{}, v.cause
	}
	info := v.tree.synthetic
	info.Mode, info.Size = unix.S_IFREG|0o444, tripwireSize
	return Entry{Name: name, Info: info, Source: v, Volatile: true}, nil
}

func (v brokenView) Entries(_ context.Context, after uint64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		tripwire := Entry{Name: tripwireName, Info: warehouse.Info{Mode: unix.S_IFREG}, Cursor: tripwireCursor}
		if after == tripwireCursor || yield(tripwire, nil) {
			yield(Entry{}, v.cause)
		}
	}
}

func (v brokenView) Open(string, warehouse.Info) (Handle, warehouse.Info, error) {
	return nil, warehouse.Info{}, v.cause
}
