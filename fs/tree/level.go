package tree

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/catfs/catfs/internal/contain"
)

// maxSingleLookups is where asking a catalog for all of a level's partitions beats asking for each.
const maxSingleLookups = 8

// levelView is a directory above a catalog's partitions. A path through it does not cost the rest of them.
type levelView struct {
	dir     *dataDir
	lookups atomic.Int64

	once  contain.Once
	whole View
	err   error
}

func (v *levelView) all(ctx context.Context) (View, error) {
	v.once.Do(func() {
		v.whole, v.err = v.dir.viewOf(v.dir.dir.Read(ctx))
		v.lookups.Add(maxSingleLookups)
	})
	return v.whole, v.err
}

func (v *levelView) Lookup(ctx context.Context, name string) (_ Entry, err error) {
	var view View
	if v.lookups.Add(1) > maxSingleLookups || isTripwire(name) {
		view, err = v.all(ctx)
	} else {
		view, err = v.dir.viewOf(v.dir.dir.ReadFor(ctx, name))
	}
	if err != nil {
		return Entry{}, err
	}
	return view.Lookup(ctx, name)
}

func (v *levelView) Entries(ctx context.Context, after uint64) iter.Seq2[Entry, error] {
	view, err := v.all(ctx)
	if err != nil {
		return entriesAfter(nil, err, after)
	}
	return view.Entries(ctx, after)
}
