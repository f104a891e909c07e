package indexer

import (
	"context"
	"slices"

	"github.com/catfs/catfs/indexer/internal/dircache"
	"github.com/catfs/catfs/warehouse"
)

// Signal is something that is not on disk, but that an Interest can depend on.
type Signal = dircache.Signal

// NewSignal returns a signal that nothing depends on yet.
func (x *Index) NewSignal() *Signal { return x.cache.NewSignal() }

// SetRoots changes the allowed roots on disk. It forgets only what was read at or below one that came or went.
func (x *Index) SetRoots(ctx context.Context, roots []string) {
	before := x.local.SetRoots(roots)
	for _, root := range slices.Concat(before, roots) {
		if slices.Contains(before, root) && slices.Contains(roots, root) {
			continue
		}
		x.Refresh(ctx, root)
		if target, _, err := x.local.Unconfined().Resolve(ctx, root); err == nil && target != root {
			x.Refresh(ctx, target)
		}
	}
}

// ForgetCatalog is for a catalog whose name now means another, or none: what was read from its servers no longer counts.
func (x *Index) ForgetCatalog(name string) {
	x.logs.mu.Lock()
	for key, r := range x.logs.records {
		if key.origin == name {
			r.distrusted.Store(true)
		}
	}
	x.logs.mu.Unlock()
	x.exports.removeIf(func(r *exportRecord) bool { return warehouse.Within(name, r.place) })
}
