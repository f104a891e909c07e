package fs

import (
	"container/list"
	"context"
	"math/bits"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/warehouse"
)

// node is an inode that the kernel holds. Its id is never used again, so a
// path that becomes another object gets another inode, and no old bytes.
type node struct {
	id      uint64
	ino     uint64 // what stat shows
	parent  *node
	name    string
	info    warehouse.Info // as the kernel was last told; Ino is the object's identity
	lookups uint64

	detached  bool // its name no longer leads to it
	volatile  bool
	isDraft   bool // it is one writer's view of its name, and never its directory's child
	wasOpened bool
	removed   bool   // through this mount
	moved     bool   // it has been renamed, and its identity at the new place is not known yet
	changing  uint16 // requests that are changing it
	touched   uint64 // when the last of those ended

	dir *directory

	source  tree.Source
	open    *openFile
	cached  uint64 // the version of the file that the page cache may hold
	writers []*writing
}

// directory is what the kernel has been told about a directory.
type directory struct {
	tree.Dir
	children map[string]*node
	misses   map[string]struct{}
	listed   uint64 // signature of the listing; 0 if the kernel has none
	listedAt int64  // the mtime that was shown when the kernel last began to read it
	statted  bool   // info came from Stat, and is kept fresh
	diskIno  uint64 // of the directory that Stat first found
	nudge    int64  // added to the mtime when the listing changed and the real one did not
	answered time.Time
	doubted  bool          // a change may have taken its name, which the kernel has yet to ask about
	changed  time.Time     // through this mount
	restsAt  time.Time     // when servers stop being polled for it
	recency  *list.Element // its place in byRecency
	turns    *turns        // of a catalog or a table

	interest  *indexer.Interest // in everything that those answers were read from
	ctx       context.Context   // carries interest
	epoch     uint64            // counts the times that interest fired
	calls     int               // requests in progress
	pass      *pass             // of a listing that takes several requests
	opening   []*pass           // whose views are being read
	passEpoch uint64            // when the last of those began

	moving int    // renames in progress, of it or of a directory above it
	moves  uint32 // counts those

	drafts       map[string][]*writing
	draftChanges uint32

	dirty     bool // must be compared with the tree
	notices   []notice
	pending   *task // for dirty and notices
	working   bool
	comparing bool // one of its calls is its worker's
}

// inodeNumber depends only on the path and the object, so it is the same in the next mount.
func inodeNumber(parent *node, e *tree.Entry) uint64 {
	hi, lo := bits.Mul64(parent.ino^0x9E3779B97F4A7C15, (xxhash.Sum64String(e.Name)+e.Info.Ino*0xC2B2AE3D27D4EB4F)|1)
	ino := (hi^lo+e.Info.Ino)>>1 | 2 // positive for Java, and never 0 or the root's
	if e.Info.IsDir() {
		// find visits over 10,000 names in the order of their inodes. So that is made the listing's order, in which they are read ahead.
		const orderBits uint64 = 0xFFF << 51
		ino = ino&^orderBits | warehouse.Cursor(e.Name)&orderBits
	}
	return ino
}

func (n *node) is(e *tree.Entry) bool {
	return n.info.Ino == e.Info.Ino && n.info.Mode&unix.S_IFMT == e.Info.Mode&unix.S_IFMT && n.volatile == e.Volatile
}

// adopt records that the kernel is about to be told of an entry, and returns its node.
func (f *filesystem) adopt(parent *node, e *tree.Entry) *node {
	n := parent.dir.children[e.Name]
	if n == nil || !f.update(n, e) {
		n = f.newNode(parent, e)
		parent.dir.addChild(n)
	}
	n.lookups++
	return n
}

func (f *filesystem) newNode(parent *node, e *tree.Entry) *node {
	n := &node{
		ino: inodeNumber(parent, e), parent: parent, info: e.Info, volatile: e.Volatile, source: e.Source,
		name: strings.Clone(e.Name), // or it would pin the listing
	}
	if e.Dir != nil {
		n.dir = &directory{Dir: e.Dir}
	}
	f.nodes.add(n)
	return n
}

func (d *directory) addChild(n *node) {
	if d.children == nil {
		d.children = map[string]*node{}
	}
	d.children[n.name] = n
}

// update brings n up to date with its entry. If that is now another object, it detaches n and returns false.
func (f *filesystem) update(n *node, e *tree.Entry) bool {
	if n.moved && e.Dir != nil {
		n.info.Ino, n.dir.Dir, n.moved = e.Info.Ino, e.Dir, false
	}
	if !n.is(e) {
		f.detach(n)
		return false
	}
	if n.dir == nil {
		n.source = e.Source
	}
	if n.dir == nil && !n.volatile && n.info != e.Info && len(n.writers) == 0 {
		n.info = e.Info
		f.notify(n.parent, notice{node: n})
	}
	return true
}

// detach takes n's name away.
func (f *filesystem) detach(n *node) {
	delete(n.parent.dir.children, n.name)
	if n.volatile { // the kernel asks for it each time anyway
		n.detached = true
		return
	}
	f.orphan(n, n.parent)
	if n.dir == nil {
		f.notify(n.parent, notice{node: n})
	}
	f.notify(n.parent, notice{node: n, name: n.name})
}

// orphan marks n and all below it as gone. A process may still be inside, so
// the kernel must stop answering for those directories too.
func (f *filesystem) orphan(n, queue *node) {
	n.detached = true
	if n.dir == nil {
		return
	}
	for _, child := range n.dir.children {
		f.orphan(child, queue)
	}
	f.drop(n.dir)
	f.notify(queue, notice{node: n})
}

func (f *filesystem) drop(d *directory) {
	if d.interest != nil {
		d.interest.Close()
	}
	f.misses -= len(d.misses)
	d.children, d.misses = nil, nil
	f.unlist(d)
	d.dropPass()
}

// Forget is the kernel giving up references that replies gave it.
func (f *filesystem) Forget(id, lookups uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n := f.nodes.get(id)
	if n == nil || n.parent == nil {
		return
	}
	n.lookups -= min(lookups, n.lookups)
	f.removeIfForgotten(n)
}

// hasDrafts reports whether a directory has one, or has only been spared for one below it. f.mu is held.
func (d *directory) hasDrafts() bool {
	for _, child := range d.children {
		if child.lookups == 0 {
			return true
		}
	}
	return len(d.drafts) > 0
}

// removeIfForgotten spares the way to a draft, whose RELEASE may come after the kernel has let go of those directories. f.mu is held.
func (f *filesystem) removeIfForgotten(n *node) {
	if n.lookups > 0 || f.nodes.get(n.id) != n || n.dir != nil && n.dir.hasDrafts() {
		return
	}
	defer f.removeIfForgotten(n.parent)
	f.nodes.remove(n)
	if siblings := n.parent.dir; !n.detached {
		if delete(siblings.children, n.name); len(siblings.children) == 0 {
			siblings.children = nil // a map never shrinks
		}
	}
	if n.detached = true; n.dir != nil {
		f.drop(n.dir)
	}
}

// path returns where n is, for messages. f.mu is held.
func (f *filesystem) path(n *node) string {
	if n.parent == nil {
		return f.mountpoint
	}
	return warehouse.Join(f.path(n.parent), n.name)
}
