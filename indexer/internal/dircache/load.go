package dircache

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/maypok86/otter/v2"

	"github.com/catfs/catfs/warehouse"
)

// entry is what the cache holds for one directory.
type entry struct {
	listing *warehouse.Listing
	derived Weighted
}

// Weighted is a value that knows roughly how many bytes of heap it holds.
type Weighted interface{ Weight() int }

// key is a directory, or the name of something that is kept for a caller.
type key struct {
	node *node
	name string
}

func weigh(k key, e *entry) uint32 {
	// The node, its slots in three maps, its watch, and the store's own record.
	const bookkeeping = 576
	weight := bookkeeping + len(k.name)
	if k.node != nil {
		weight += len(k.node.path) + e.listing.Weight()
	}
	if e.derived != nil {
		weight += e.derived.Weight()
	}
	return uint32(min(weight, math.MaxUint32))
}

// load is one read of a directory, shared by all who want it meanwhile.
type load struct {
	version uint64 // the node's, when the read began
	done    chan struct{}
	listing *warehouse.Listing
	err     error
}

// List implements warehouse.Store. The listing shows every change that the
// cache had heard of when List was called. Errors are not cached.
func (c *Cache) List(ctx context.Context, dir string) (*warehouse.Listing, error) {
	n := c.holdDir(ctx, dir)
	defer c.release(n)
	c.arm(n)
	c.mu.Lock()
	for wanted := n.version; n.loading != nil; c.mu.Lock() {
		shared := n.loading
		c.mu.Unlock()
		select {
		case <-shared.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if shared.version >= wanted {
			c.hits.Add(1)
			return shared.listing, shared.err
		}
	}
	previous := c.cached(n)
	if previous != nil && len(n.changed) == 0 {
		c.mu.Unlock()
		c.hits.Add(1)
		return previous, nil
	}
	// Changes from here on collect afresh, and make the next List read again.
	own, changed := &load{version: n.version, done: make(chan struct{})}, n.changed
	n.loading, n.changed, n.stale = own, nil, false
	c.mu.Unlock()
	c.misses.Add(1)
	c.read(n, own, previous, changed)
	return own.listing, own.err
}

func (c *Cache) cached(n *node) *warehouse.Listing {
	if c.store == nil || n.stale {
		return nil
	}
	if e, ok := c.store.GetIfPresent(key{node: n}); ok {
		return e.listing
	}
	return nil
}

func (c *Cache) read(n *node, own *load, previous *warehouse.Listing, changed warehouse.Changes) {
	var links *Interest
	own.err = errors.New("reading the directory panicked")
	defer func() { c.publish(n, own, links) }()
	// A reset since the caller armed n would leave this listing unwatched.
	c.arm(n)
	own.listing, own.err = c.local.Relist(n.path, previous, changed, func(path string) {
		if links == nil {
			links = c.NewInterest(func(string) { c.linkChanged(n) })
		}
		links.addName(path)
	})
}

func (c *Cache) publish(n *node, own *load, links *Interest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	links, n.links = n.links, links
	if links != nil {
		links.closeLocked()
	}
	if own.err != nil || hasUnknownLink(own.listing) {
		n.stale = true
	} else {
		c.keep(n, &entry{listing: own.listing})
	}
	n.loading = nil
	close(own.done)
}

// hasUnknownLink reports whether following a link met an error that may pass with no event.
func hasUnknownLink(listing *warehouse.Listing) bool {
	for e := range listing.Links() {
		if warehouse.IsUnknown(e.Link.Err) {
			return true
		}
	}
	return false
}

func (c *Cache) keep(n *node, e *entry) {
	if c.store != nil {
		n.holds++
		c.store.Set(key{node: n}, e)
	}
}

func (c *Cache) entryLeft(event otter.DeletionEvent[key, *entry]) {
	if event.WasEvicted() {
		c.evictions.Add(1)
	}
	if event.Key.node != nil {
		c.release(event.Key.node)
	}
}

func (c *Cache) linkChanged(n *node) {
	c.mu.Lock()
	defer c.unlock()
	c.contentChanged(n)
}

// Derive returns derive's result for a listing, and keeps it, counted against
// the cache's size, for as long as that listing is current. A directory has one such value.
func (c *Cache) Derive(listing *warehouse.Listing, derive func() (Weighted, error)) (Weighted, error) {
	// One commit to a log makes every directory of its table ask at once.
	shared, err, _ := c.derivations.Do(fmt.Sprintf("%p", listing), func() (any, error) { return c.deriveOnce(listing, derive) })
	value, _ := shared.(Weighted)
	return value, err
}

func (c *Cache) deriveOnce(listing *warehouse.Listing, derive func() (Weighted, error)) (Weighted, error) {
	c.mu.Lock()
	_, e := c.entryOf(listing)
	c.mu.Unlock()
	if e != nil && e.derived != nil {
		return e.derived, nil
	}
	value, err := derive()
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if n, e := c.entryOf(listing); e != nil {
		c.keep(n, &entry{listing: listing, derived: value})
	}
	return value, nil
}

func (c *Cache) entryOf(listing *warehouse.Listing) (*node, *entry) {
	if n := c.nodes[listing.Dir()]; n != nil && c.store != nil {
		if e, ok := c.store.GetIfPresent(key{node: n}); ok && e.listing == listing {
			return n, e
		}
	}
	return nil, nil
}

// Keep holds a value under a name, counted against the cache's size. No change takes it away: its user must see that it is current.
func (c *Cache) Keep(name string, value Weighted) {
	if c.store != nil {
		c.store.Set(key{name: name}, &entry{derived: value})
	}
}

// Kept returns what Keep was last given, or nil if that has been evicted.
func (c *Cache) Kept(name string) Weighted {
	if c.store != nil {
		if e, ok := c.store.GetIfPresent(key{name: name}); ok {
			return e.derived
		}
	}
	return nil
}
