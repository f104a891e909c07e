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

// sweep looks again at polled directories every Poll, and at watched ones every TTL.
func (c *Cache) sweep(ctx context.Context) {
	shortest := c.options.Poll
	if c.options.TTL > 0 {
		shortest = min(shortest, c.options.TTL)
	}
	tick := max(shortest/4, time.Millisecond)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var sweeping sync.Map // each filesystem by itself, and not waited for, since one may hang
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			c.resetDeadWatches()
			// What would fall due before the next tick is done now, never late.
			due := c.dueByDevice(func(n *node) bool {
				age := now.Add(tick).Sub(n.checked)
				return n.state == polled && age > c.options.Poll || c.options.TTL > 0 && age > c.options.TTL
			})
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
	for device, dirs := range c.dueByDevice(func(n *node) bool { return n.state == polled }) {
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

// dueByDevice returns the directories to look at again, by the filesystem that they are on.
func (c *Cache) dueByDevice(isDue func(*node) bool) map[uint64][]*node {
	c.mu.Lock()
	defer c.mu.Unlock()
	due := map[uint64][]*node{}
	for _, n := range c.nodes {
		if (n.state == watched || n.state == polled) && isDue(n) {
			due[n.identity.dev] = append(due[n.identity.dev], n)
		}
	}
	return due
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
