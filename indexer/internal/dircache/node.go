package dircache

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/catfs/catfs/warehouse"
)

// maxChangedNames is where reading every entry again beats remembering which changed.
const maxChangedNames = 1024

// node is a path that something depends on. It may be a file, or missing.
// Its ancestors are nodes too, since renaming one of them changes it.
type node struct {
	path     string
	parent   *node
	children map[*node]struct{}

	holds     int         // cache entries and calls in progress
	onName    interestSet // care what this path is
	onContent interestSet // care what is in it
	links     *Interest   // what the symlinks in its listing lead through

	state      watchState
	pollReason string
	identity   identity
	checked    time.Time // when identity was last read
	resets     uint32

	version uint64            // counts changes
	changed warehouse.Changes // names that differ from the cached listing
	stale   bool              // any name may differ
	loading *load
}

func (n *node) inUse() bool { return n.holds > 0 || len(n.onContent) > 0 }

// nodeFor finds or makes the node of a clean absolute path.
func (c *Cache) nodeFor(path string) *node {
	if n := c.nodes[path]; n != nil {
		return n
	}
	n := &node{path: strings.Clone(path)}
	c.nodes[n.path] = n
	if dir := filepath.Dir(path); dir != path {
		n.parent = c.nodeFor(dir)
		if n.parent.children == nil {
			n.parent.children = map[*node]struct{}{}
		}
		n.parent.children[n] = struct{}{}
	}
	return n
}

func (c *Cache) release(n *node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n.holds--
	c.prune(n)
}

// prune forgets n, and then each ancestor, if nothing depends on it.
func (c *Cache) prune(n *node) {
	if links := n.links; links != nil && !n.inUse() {
		n.links = nil
		links.closeLocked()
	}
	if n.inUse() || len(n.onName) > 0 || len(n.children) > 0 || c.nodes[n.path] != n {
		return
	}
	c.disarm(n)
	delete(c.nodes, n.path)
	if n.parent != nil {
		delete(n.parent.children, n)
		c.prune(n.parent)
	}
}

// entryChanged records that one name in the directory n may have changed.
func (c *Cache) entryChanged(n *node, name string) {
	switch {
	case n.holds == 0 || len(n.changed) >= maxChangedNames:
		n.stale, n.changed = true, nil
	case n.changed == nil:
		n.changed = warehouse.Changes{name: false}
	case !n.changed[name]:
		n.changed[name] = false
	}
	n.version++
	c.tell(n.onContent, name)
}

// contentChanged records that anything in the directory n may have changed.
func (c *Cache) contentChanged(n *node) {
	n.stale, n.changed = true, nil
	n.version++
	if c.store != nil {
		c.store.Invalidate(key{node: n})
	}
	c.tell(n.onContent, "")
}

// reset records that n may now be another object. The watches below it go,
// because they would follow the old directories to wherever those went.
func (c *Cache) reset(n *node) {
	c.disarm(n)
	c.contentChanged(n)
	c.tell(n.onName, "")
	for child := range n.children {
		c.reset(child)
	}
}

// Invalidate forgets what is known of path and all below it, as an event for
// that path would.
func (c *Cache) Invalidate(path string) {
	c.mu.Lock()
	defer c.unlock()
	c.pathChanged(path, true)
}

// Changed is Invalidate for all the paths of one change that catfs made, which needs no directory read again.
func (c *Cache) Changed(paths ...string) {
	c.mu.Lock()
	defer c.unlock()
	for _, path := range paths {
		c.pathChanged(path, true)
		if dir := c.nodes[filepath.Dir(path)]; dir != nil && dir.changed != nil {
			dir.changed[filepath.Base(path)] = true
		}
	}
}

// Touched is Invalidate for a path that is still the same object.
func (c *Cache) Touched(path string) {
	c.mu.Lock()
	defer c.unlock()
	c.pathChanged(path, false)
}

func (c *Cache) pathChanged(path string, replaced bool) {
	if dir := c.nodes[filepath.Dir(path)]; dir != nil && dir.path != path {
		c.entryChanged(dir, filepath.Base(path))
	}
	switch n := c.nodes[path]; {
	case n == nil:
	case replaced:
		c.reset(n)
	default:
		// A directory's new mode can make it unreadable.
		c.contentChanged(n)
		c.tell(n.onName, "")
	}
}
