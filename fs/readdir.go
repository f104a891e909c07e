package fs

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/warehouse"
)

// A listing starts with "." and ends with "..". Every other offset is an entry's
// Cursor, which stays valid while names come and go, so resuming needs no handle.
const (
	dotOffset    = 1
	dotDotOffset = math.MaxInt64
)

// OpenDir declines, where the kernel allows: then it caches listings, and opens
// directories without a round trip, which is most of the time of a warm walk.
// A shared mount cannot, as this is its one chance to check who reads a cached listing.
func (f *filesystem) OpenDir(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if c, ok := f.beginByID(in.NodeId); ok {
		defer c.end()
		if err := c.permit(&in.InHeader, unix.R_OK); errors.Is(err, unix.EACCES) {
			return f.refuse(c.node, "", err)
		}
	}
	switch {
	case f.options.NoKernelCache:
	case f.kernel.KernelSettings().Flags64()&fuse.CAP_NO_OPENDIR_SUPPORT != 0 && !f.tree.IsShared():
		return fuse.ENOSYS
	default:
		out.OpenFlags = fuse.FOPEN_CACHE_DIR | fuse.FOPEN_KEEP_CACHE
	}
	return fuse.OK
}

func (f *filesystem) ReadDirPlus(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	f.counters.readdir.Add(1)
	n := f.node(in.NodeId)
	if n == nil || n.dir == nil {
		return stale
	}
	if in.Offset == dotDotOffset {
		return fuse.OK
	}
	if in.Offset == 0 {
		f.awaitReleases(n, "")
	}
	status := fuse.EIO
	if f.survives(n, func() { status = f.readPage(n, in.Offset, out) }) && status != stale || followsTripwire(in.Offset) {
		return status
	}
	// The directory went while it was open, or reading it panicked. Some readers would take the error for its end.
	f.mu.Lock()
	dir := n.dir.Dir
	f.mu.Unlock()
	e, inTable := tree.Tripwire(context.Background(), dir)
	if !inTable {
		return status
	}
	out.AddDirLookupEntry(fuse.DirEntry{Name: e.Name, Mode: e.Info.Mode, Off: e.Cursor})
	return fuse.OK
}

func followsTripwire(offset uint64) bool { return offset > dotOffset && offset < warehouse.MinCursor }

// usualPage is room for most directories without growing, and small enough for the stack.
const usualPage = 128

// listedEntry is an entry with its place in the reply.
type listedEntry struct {
	tree.Entry
	out *fuse.EntryOut
}

func (f *filesystem) readPage(n *node, offset uint64, out *fuse.DirEntryList) fuse.Status {
	c, ok := f.beginByID(n.id)
	if !ok {
		return stale
	}
	defer c.end()
	p, err := c.passAt(offset)
	if err != nil {
		return f.refuse(n, "", err)
	}
	if followsTripwire(offset) && p.signature != unlistable {
		return stale // it has been mended since, but this pass has already gone wrong
	}
	if offset == 0 {
		out.AddDirLookupEntry(fuse.DirEntry{Name: ".", Mode: unix.S_IFDIR, Ino: n.ino, Off: dotOffset})
	}
	page, ended := make([]listedEntry, 0, usualPage), true
	for e, err := range p.view.Entries(c.ctx, offset) {
		if err != nil && len(page) == 0 {
			return f.refuse(n, "", err)
		}
		var slot *fuse.EntryOut
		if err == nil {
			slot = out.AddDirLookupEntry(fuse.DirEntry{Name: e.Name, Mode: e.Info.Mode, Ino: inodeNumber(n, &e), Off: e.Cursor})
		}
		if ended = slot != nil; !ended {
			break // the next request gets the entry, or the error
		}
		page = append(page, listedEntry{e, slot})
	}
	var parentIno uint64
	if !c.record(func() {
		c.tellPage(page, p, ended)
		parentIno = cmp.Or(n.parent, n).ino
	}) {
		return stale
	}
	if ended && !p.omitsDotDot {
		out.AddDirLookupEntry(fuse.DirEntry{Name: "..", Mode: unix.S_IFDIR, Ino: parentIno, Off: dotDotOffset})
	}
	return fuse.OK
}

func (c *call) tellPage(page []listedEntry, p *pass, ended bool) {
	c.fs.updateListing(c.node, p.signature)
	c.dir.listedAt = c.node.shownMtime()
	if c.fs.isCrowded() {
		page = nil
	}
	if c.dir.children == nil {
		c.dir.children = make(map[string]*node, len(page))
	}
	for i := range page {
		// With no node id the kernel lists the name, and looks it up when it needs more.
		e := &page[i]
		if _, changed := p.missed[e.Name]; !changed && (e.Dir != nil || e.Source != nil) && len(c.dir.drafts[e.Name]) == 0 && !c.kernelHas(&e.Entry) {
			c.fs.fillEntry(e.out, c.fs.adopt(c.node, &e.Entry))
		}
	}
	c.continuePass(p, ended)
}

// kernelHas reports whether the kernel holds a file just as it is. Telling it again is most of the cost of listing a large directory anew.
func (c *call) kernelHas(e *tree.Entry) bool {
	n := c.dir.children[e.Name]
	return n != nil && n.dir == nil && n.info == e.Info && !n.volatile && n.touched == 0 && c.fs.keepsNames()
}
