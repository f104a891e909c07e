// Package indexer turns a table's location into its live files, and says when
// that answer may have changed.
package indexer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/catfs/catfs/indexer/internal/dircache"
	"github.com/catfs/catfs/internal/derived"
	"github.com/catfs/catfs/warehouse"
)

// Options configures the cache and the watcher.
type Options = dircache.Options

// Stats is a snapshot of the cache's counters.
type Stats = dircache.Stats

// Interest collects what is read under its context, and calls back when any of that may have changed.
type Interest = dircache.Interest

// ErrChanged means that a file or directory is no longer the one that was
// listed. The index has been told, so looking it up again gives the new one.
var ErrChanged = errors.New("it was replaced or removed")

// Index is the one cache that all catalogs share. It is a warehouse.Store, and safe for concurrent use.
type Index struct {
	cache          places
	catalog        string    // the one that it is attached to, if any
	views          *sync.Map // of *Index, by that name
	local          *warehouse.Local
	hideEmptyFiles bool
	// readAheadRoom keeps what is read ahead from pushing itself, or much else, out of the cache.
	readAheadRoom int64
	walks         *walks

	formats []Format
	derived *derived.Cache
	logs    *logRecords
	exports *exportRecords
	ttl     time.Duration
}

// New starts an index, which runs until Close.
func New(local *warehouse.Local, options Options, hideEmptyFiles bool) (*Index, error) {
	cache, err := dircache.New(local, options)
	if err != nil {
		return nil, err
	}
	return &Index{
		cache: places{cache, local.Objects()}, views: &sync.Map{}, walks: &walks{}, local: local, hideEmptyFiles: hideEmptyFiles, readAheadRoom: options.MaxBytes / 16,
		derived: derived.New("", 0), logs: &logRecords{}, exports: &exportRecords{}, ttl: options.TTL,
	}, nil
}

// Close stops watching and polling.
func (x *Index) Close() {
	x.cache.Close()
	x.exports.removeIf(func(*exportRecord) bool { return true })
}

// List implements warehouse.Store.
func (x *Index) List(ctx context.Context, dir string) (*warehouse.Listing, error) {
	return x.cache.List(ctx, dir)
}

// Resolve implements warehouse.Store.
func (x *Index) Resolve(ctx context.Context, path string) (string, warehouse.Info, error) {
	return x.cache.Resolve(ctx, path)
}

// NewInterest returns an Interest in nothing yet. onChange gets the name of the
// one entry that changed, or "" if more may have. It must not block.
func (x *Index) NewInterest(onChange func(name string)) *Interest {
	return x.cache.NewInterest(onChange)
}

// Settle returns once every earlier change to a watched directory has been heard of.
func (x *Index) Settle(ctx context.Context) error { return x.cache.Settle(ctx) }

// Sync is Settle, and also looks again at every polled directory, or given paths, at those on their filesystems.
func (x *Index) Sync(ctx context.Context, beside ...string) error {
	return x.cache.Sync(ctx, beside...)
}

// Changed tells the cache of a change that catfs has made, so that it shows without waiting for the event.
func (x *Index) Changed(paths ...string) { x.cache.Changed(paths...) }

// Touched tells the cache that catfs has changed a directory's attributes.
func (x *Index) Touched(path string) { x.cache.Touched(path) }

// Local returns the disk, with no cache.
func (x *Index) Local() *warehouse.Local { return x.local }

// Stats returns the cache's counters.
func (x *Index) Stats() Stats { return x.cache.Stats() }

// Refresh forgets what is cached at and below a location, and nothing else.
func (x *Index) Refresh(ctx context.Context, location string) {
	x.logs.distrust(location)
	if warehouse.IsObject(location) {
		for _, view := range x.views.Range {
			view.(*Index).cache.Invalidate(location)
		}
		return
	}
	if path, _, err := x.cache.Resolve(ctx, location); err == nil && path != location {
		x.logs.distrust(path)
		x.cache.Invalidate(path)
	}
	x.cache.Invalidate(location)
}

// Open opens a listed file, and returns how it is now. That may differ from
// listed, in which case the cache learns of it without waiting for an event.
func (x *Index) Open(path string, listed warehouse.Info) (*warehouse.File, warehouse.Info, error) {
	file, info, err := x.local.OpenListed(path, listed, nil)
	if err != nil && !warehouse.IsMissing(err) {
		return nil, info, err
	}
	if info != listed {
		x.cache.Invalidate(path)
	}
	if err == nil && info.Ino == listed.Ino {
		return file, info, nil
	}
	if err == nil {
		_ = file.Close()
	}
	return nil, info, fmt.Errorf("%s: %w", path, ErrChanged)
}
