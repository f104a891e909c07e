// Package dircache keeps directory listings in a weighted cache, and tells
// whoever read one when it may have changed.
//
// A directory is watched before it is read, and stays watched while either the
// cache or an Interest holds it. So eviction never silences a change.
package dircache

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"

	"github.com/catfs/catfs/warehouse"
)

// Options configures a Cache.
type Options struct {
	// MaxBytes bounds the memory that listings hold. 0 keeps none.
	MaxBytes int64
	// TTL is how long a watched directory is trusted. 0 is for ever.
	TTL time.Duration
	// Poll is how long a directory that cannot be watched is trusted.
	Poll time.Duration
	// MaxWatches caps the inotify watches. Negative leaves the limit to the kernel.
	MaxWatches int
	// PrivateDir is an empty local directory, for the files that Settle makes.
	PrivateDir string
	// Logger gets a warning when watching fails.
	Logger *slog.Logger
}

// Cache is a warehouse.Store over a local one. It is safe for concurrent use.
type Cache struct {
	local   *warehouse.Local
	options Options
	store   *otter.Cache[key, *entry] // nil when the cache is off
	stop    context.CancelFunc
	workers sync.WaitGroup
	events  *eventQueue

	derivations singleflight.Group

	hits, misses, evictions, overflows atomic.Uint64

	mu       sync.Mutex // guards what follows, and every node and Interest
	nodes    map[string]*node
	watcher  *watcher
	watching map[identity]*node
	warned   map[string]bool
	cookies  map[string]chan struct{}
	serial   uint64
	firstDue time.Time // no directory is to be looked at again before it, which spares an idle sweep the search
	due      []change  // to be told once mu is released
}

// New starts a cache. Close stops it.
func New(local *warehouse.Local, options Options) (*Cache, error) {
	if options.Poll <= 0 {
		return nil, fmt.Errorf("the poll interval is %v: it must be above zero", options.Poll)
	}
	c := &Cache{
		local: local, options: options, events: newEventQueue(),
		nodes: map[string]*node{}, watching: map[identity]*node{},
		warned: map[string]bool{}, cookies: map[string]chan struct{}{},
	}
	if options.MaxBytes > 0 {
		var err error
		c.store, err = otter.New(&otter.Options[key, *entry]{
			MaximumWeight: uint64(options.MaxBytes),
			Weigher:       weigh,
			OnDeletion:    c.entryLeft,
		})
		if err != nil {
			return nil, err
		}
	}
	c.watcher = newWatcher(options.PrivateDir, c.events)
	ctx, stop := context.WithCancel(context.Background())
	c.stop = stop
	c.workers.Go(func() { c.applyEvents(ctx) })
	c.workers.Go(func() { c.sweep(ctx) })
	return c, nil
}

// Close stops watching and polling.
func (c *Cache) Close() {
	c.stop()
	c.workers.Wait()
	c.watcher.close()
	if c.store != nil {
		c.store.StopAllGoroutines()
	}
}

// Resolve implements warehouse.Store. The context's Interest learns when any
// name on the way changes.
func (c *Cache) Resolve(ctx context.Context, path string) (string, warehouse.Info, error) {
	if interest := interestOf(ctx); interest != nil {
		return c.local.Follow(path, interest.addName)
	}
	return c.local.Follow(path, nil)
}

// StatName describes a path whose directory has no symlink in it. The context's Interest learns when that name changes.
func (c *Cache) StatName(ctx context.Context, path string) (warehouse.Info, error) {
	if interest := interestOf(ctx); interest != nil {
		interest.addName(path)
	}
	return warehouse.Stat(path)
}

// StatDir describes a directory without listing it. The context's Interest
// learns when the directory or anything in it changes.
func (c *Cache) StatDir(ctx context.Context, dir string) (warehouse.Info, error) {
	if interestOf(ctx) != nil {
		n := c.holdDir(ctx, dir)
		defer c.release(n)
		c.arm(n)
	}
	return warehouse.Stat(dir)
}

// Stats is a snapshot of the cache's counters.
type Stats struct {
	Bytes, MaxBytes         int64
	Entries                 int
	Hits, Misses, Evictions uint64
	Overflows               uint64
	Watches                 int
	// Polled counts the directories in use that are polled, by the reason why.
	Polled map[string]int
}

// Stats returns the counters.
func (c *Cache) Stats() Stats {
	stats := Stats{MaxBytes: c.options.MaxBytes, Polled: map[string]int{}}
	if c.store != nil {
		c.store.CleanUp()
		stats.Bytes, stats.Entries = int64(c.store.WeightedSize()), c.store.EstimatedSize()
	}
	stats.Hits, stats.Misses = c.hits.Load(), c.misses.Load()
	stats.Evictions, stats.Overflows = c.evictions.Load(), c.overflows.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	stats.Watches = len(c.watching)
	for _, n := range c.nodes {
		if n.state == polled && n.inUse() {
			stats.Polled[n.pollReason]++
		}
	}
	return stats
}

// unlock releases mu, and only then tells the interests that became due, so
// that their callbacks may call the cache.
func (c *Cache) unlock() {
	due := c.due
	c.due = nil
	c.mu.Unlock()
	for _, told := range due {
		told.interest.onChange(told.name)
	}
}
