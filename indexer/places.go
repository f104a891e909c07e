package indexer

import (
	"context"

	"github.com/catfs/catfs/indexer/internal/dircache"
	"github.com/catfs/catfs/warehouse"
)

// places is the cache of the disk, and one catalog's way to S3, which keeps its own listings.
type places struct {
	*dircache.Cache
	objects warehouse.Objects
}

// Attach gives a catalog a way to S3, and returns its index. It comes after ReadLogs, and before the catalog is used.
// Two catalogs may mean different servers by one location, so they share nothing that is read there.
func (x *Index) Attach(catalogName string, objects warehouse.Objects) *Index {
	view := *x
	view.catalog, view.local, view.cache.objects = catalogName, x.local.WithObjects(objects), objects
	x.views.Store(catalogName, &view)
	return &view
}

// Of returns the index that a catalog's tables are read through.
func (x *Index) Of(catalogName string) *Index {
	if view, found := x.views.Load(catalogName); found {
		return view.(*Index)
	}
	return x
}

func (p places) storeOf(path string) warehouse.Store {
	if warehouse.IsObject(path) {
		return p.objects
	}
	return p.Cache
}

func (p places) List(ctx context.Context, dir string) (*warehouse.Listing, error) {
	return p.storeOf(dir).List(ctx, dir)
}

func (p places) Resolve(ctx context.Context, path string) (string, warehouse.Info, error) {
	return p.storeOf(path).Resolve(ctx, path)
}

func (p places) StatName(ctx context.Context, path string) (warehouse.Info, error) {
	if !warehouse.IsObject(path) {
		return p.Cache.StatName(ctx, path)
	}
	_, info, err := p.objects.Resolve(ctx, path)
	return info, err
}

func (p places) Invalidate(path string) {
	if warehouse.IsObject(path) {
		p.objects.Forget(path)
	} else {
		p.Cache.Invalidate(path)
	}
}

// derivedOfObjects is what was derived from a listing on S3, which the cache does not hold.
type derivedOfObjects struct {
	dircache.Weighted
	listing *warehouse.Listing
}

func (p places) Derive(listing *warehouse.Listing, derive func() (dircache.Weighted, error)) (dircache.Weighted, error) {
	if !warehouse.IsObject(listing.Dir()) {
		return p.Cache.Derive(listing, derive)
	}
	if kept, found := p.Kept(listing.Dir()).(derivedOfObjects); found && kept.listing == listing {
		return kept.Weighted, nil
	}
	value, err := p.Cache.Derive(listing, derive)
	if err == nil {
		p.Keep(listing.Dir(), derivedOfObjects{value, listing})
	}
	return value, err
}
