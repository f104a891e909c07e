package fs

import (
	"context"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/warehouse"
)

// The offsets of "." and "..". Every other is an entry's Cursor, which stays
// valid while names come and go, so no handle is needed to resume a listing.
const (
	dotOffset    = 1
	dotDotOffset = 2
)

// OpenDir declines, where the kernel allows: then it caches listings, and opens
// directories without a round trip, which is most of the time of a warm walk.
func (f *filesystem) OpenDir(_ <-chan struct{}, _ *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	switch {
	case f.options.NoKernelCache:
	case f.kernel.KernelSettings().Flags64()&fuse.CAP_NO_OPENDIR_SUPPORT != 0:
		return fuse.ENOSYS
	default:
		out.OpenFlags = fuse.FOPEN_CACHE_DIR | fuse.FOPEN_KEEP_CACHE
	}
	return fuse.OK
}

// usualPage is room for most directories without growing, and small enough for the stack.
const usualPage = 128

// listedEntry is an entry with its place in the reply.
type listedEntry struct {
	tree.Entry
	out *fuse.EntryOut
}

func (f *filesystem) ReadDirPlus(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	f.counters.readdir.Add(1)
	c, ok := f.beginByID(in.NodeId)
	if !ok {
		return stale
	}
	defer c.end()
	view, err := c.passView(in.Offset)
	if err != nil {
		return f.refuse(c.node, "", err)
	}
	addDots(out, c.node, in.Offset)
	page := make([]listedEntry, 0, usualPage)
	for e, err := range view.Entries(c.ctx, in.Offset) {
		if err != nil && len(page) == 0 {
			c.record(func() { c.dir.pass = nil })
			return f.refuse(c.node, "", err)
		}
		if err != nil {
			break // the next request gets it
		}
		slot := out.AddDirLookupEntry(fuse.DirEntry{Name: e.Name, Mode: e.Info.Mode, Ino: inodeNumber(c.node, &e), Off: e.Cursor})
		if slot == nil {
			break
		}
		page = append(page, listedEntry{e, slot})
	}
	switch {
	// A cursor below the least is a warning in place of the entries: what follows it is never the end.
	case len(page) == 0 && in.Offset > dotDotOffset && in.Offset < warehouse.MinCursor:
		return stale
	case !c.record(func() { c.tellPage(page) }):
		return stale
	}
	return fuse.OK
}

func addDots(out *fuse.DirEntryList, n *node, offset uint64) {
	parent := n
	if n.parent != nil {
		parent = n.parent
	}
	if offset < dotOffset {
		out.AddDirLookupEntry(fuse.DirEntry{Name: ".", Mode: unix.S_IFDIR, Ino: n.ino, Off: dotOffset})
	}
	if offset < dotDotOffset {
		out.AddDirLookupEntry(fuse.DirEntry{Name: "..", Mode: unix.S_IFDIR, Ino: parent.ino, Off: dotDotOffset})
	}
}

func (c *call) tellPage(page []listedEntry) {
	if len(page) == 0 {
		c.dir.pass = nil
	} else if c.dir.children == nil {
		c.dir.children = make(map[string]*node, len(page))
	}
	for i := range page {
		// With no node id the kernel lists the name, and looks it up when it needs more.
		if e := &page[i]; e.Dir != nil || e.Source != nil {
			c.fs.fillEntry(e.out, c.fs.adopt(c.node, &e.Entry))
		}
	}
}

// passView returns the view that serves a listing from an offset. One view
// serves a whole pass, so that a directory too large to cache is read only once.
func (c *call) passView(offset uint64) (tree.View, error) {
	var view tree.View
	if offset > 0 {
		c.record(func() { view = c.dir.pass })
	}
	// The end of a warning is answered afresh, in case another pass has begun since.
	if view != nil && offset >= warehouse.MinCursor {
		return view, nil
	}
	view, err := c.dir.View(c.ctx)
	if err != nil {
		return nil, err
	}
	listed := signature(c.ctx, c.node, view)
	c.record(func() {
		c.fs.updateListing(c.node, listed)
		c.dir.listedAt = c.node.shownMtime()
		if c.dir.epoch == c.epoch {
			c.dir.pass = view
		}
	})
	return view, nil
}

// unlistable is the signature of a directory that cannot be listed. No other is even.
const unlistable = 2

// signature sums up what a listing shows. It is never 0.
func signature(ctx context.Context, n *node, view tree.View) uint64 {
	var sum uint64
	for e, err := range view.Entries(ctx, 0) {
		if err != nil {
			return unlistable
		}
		sum += inodeNumber(n, &e) + uint64(e.Info.Mode&unix.S_IFMT)
	}
	return sum<<1 | 1
}

// updateListing records which listing the kernel may have, and takes back an older one.
func (f *filesystem) updateListing(n *node, listed uint64) {
	if n.dir.listed != 0 && n.dir.listed != listed && !f.options.NoKernelCache {
		// A reply on its way can refill the cache after the notice. The kernel
		// drops that too, once it sees another mtime than the one it began with.
		if n.dir.listedAt == n.shownMtime() {
			n.dir.nudge++
		}
		f.notify(n, notice{node: n})
	}
	n.dir.listed = listed
}
