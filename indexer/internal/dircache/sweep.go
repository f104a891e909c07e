package dircache

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/catfs/catfs/internal/contain"
)

// recheckers is how many directories are looked at again at once.
const recheckers = 4

const ticksPerPoll = 4

// sweep looks again at polled directories every Poll, and at watched ones every TTL.
func (c *Cache) sweep(ctx context.Context) {
	shortest := c.options.Poll
	if c.options.TTL > 0 {
		shortest = min(shortest, c.options.TTL)
	}
	tick := max(shortest/ticksPerPoll, time.Millisecond)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var sweeping sync.Map // each filesystem by itself, and not waited for, since one may hang
	for ticks := 0; ; ticks++ {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			if ticks%ticksPerPoll == 0 {
				c.resetDeadWatches()
			}
			// What would fall due before the next tick is done now, never late.
			due := c.dueBy(now.Add(tick))
			for device, dirs := range due {
				if _, busy := sweeping.LoadOrStore(device, true); !busy {
					go func() {
						defer sweeping.Delete(device)
						if caught := contain.Catch(func() { c.recheckAll(ctx, dirs) }); caught != nil {
							c.options.Logger.Error(caught.Error(), "path", dirs[0].path, "stack", caught.Stack)
						}
					}()
				}
			}
		}
	}
}

// Sync is Settle, and also looks again at every polled directory, or given paths, at those on their filesystems.
func (c *Cache) Sync(ctx context.Context, beside ...string) error {
	if err := c.Settle(ctx); err != nil {
		return err
	}
	c.resetDeadWatches()
	c.mu.Lock()
	all := c.byDevice(func(n *node) bool { return n.state == polled })
	c.mu.Unlock()
	for device, dirs := range all {
		if len(beside) == 0 || slices.ContainsFunc(beside, func(path string) bool { return probe(path).identity.dev == device }) {
			c.recheckAll(ctx, dirs)
		}
	}
	return ctx.Err()
}

// resetDeadWatches finds the watches that went with an unmounted disk. fsnotify
// forgets them in silence, and the same disk mounted again looks unchanged.
func (c *Cache) resetDeadWatches() {
	c.mu.Lock()
	defer c.unlock()
	if c.watcher.err != nil {
		return
	}
	live := c.watcher.inotify.WatchList()
	if len(live) > len(c.watching) { // the private directory's is the one more
		return
	}
	slices.Sort(live)
	for _, n := range c.watching {
		if _, alive := slices.BinarySearch(live, n.path); !alive {
			c.pathChanged(n.path, true)
		}
	}
}

// dueAt returns when a directory is to be looked at again, or zero for never.
func (c *Cache) dueAt(n *node) time.Time {
	switch ttl := c.options.TTL; {
	case n.state == polled && (ttl == 0 || ttl > c.options.Poll):
		return n.checked.Add(c.options.Poll)
	case ttl > 0 && (n.state == polled || n.state == watched):
		return n.checked.Add(ttl)
	}
	return time.Time{}
}

func (c *Cache) noteDue(n *node) time.Time {
	at := c.dueAt(n)
	if !at.IsZero() && (c.firstDue.IsZero() || at.Before(c.firstDue)) {
		c.firstDue = at
	}
	return at
}

func (c *Cache) dueBy(horizon time.Time) map[uint64][]*node {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.firstDue.IsZero() || c.firstDue.After(horizon) {
		return nil
	}
	c.firstDue = time.Time{}
	return c.byDevice(func(n *node) bool {
		at := c.noteDue(n)
		return !at.IsZero() && !at.After(horizon)
	})
}

// byDevice returns some directories, by the filesystem that they are on. c.mu is held.
func (c *Cache) byDevice(isWanted func(*node) bool) map[uint64][]*node {
	found := map[uint64][]*node{}
	for _, n := range c.nodes {
		if isWanted(n) {
			found[n.identity.dev] = append(found[n.identity.dev], n)
		}
	}
	return found
}

func (c *Cache) recheckAll(ctx context.Context, due []*node) {
	var group contain.Group
	group.SetLimit(recheckers)
	for _, n := range due {
		group.Go(func() error {
			if ctx.Err() == nil && c.recheck(n) {
				// Its readers are about to list it. Joining them paces the
				// sweep, so that real changes do not queue behind all of it.
				_, _ = c.List(ctx, n.path)
			}
			return nil
		})
	}
	_ = group.Wait()
}

// recheck treats everything in n as changed, and reports whether its listing will be wanted again.
func (c *Cache) recheck(n *node) (wanted bool) {
	found := probe(n.path)
	c.mu.Lock()
	defer c.unlock()
	if n.state == unarmed {
		return false
	}
	wanted = len(n.onContent) > 0 && c.cached(n) != nil
	if found.identity != n.identity {
		c.reset(n)
		return false
	}
	n.checked = time.Now()
	if n.state == polled {
		c.watch(n, found) // a watch may have come free
	}
	c.contentChanged(n)
	for child := range n.children {
		switch child.state {
		case unarmed, absent:
			c.reset(child)
		case polled:
			c.tell(child.onName, "")
		case watched: // reports its own removal
		}
	}
	return wanted
}
