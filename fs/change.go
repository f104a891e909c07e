package fs

import (
	"context"
	"strings"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/caller"
)

// callerContext carries who is asking. It has no deadline: a change ignores interrupts, and returns its real result.
func callerContext(header *fuse.InHeader, mode uint32) context.Context {
	owner := warehouse.Owner{UID: header.Uid, GID: header.Gid}
	return caller.With(context.Background(), caller.Thread(header.Pid, owner, mode&^unix.S_IFMT))
}

// change is a request that makes, removes or renames one name. The kernel
// updates its own copy of that name, so the directory's worker must leave it alone.
type change struct {
	call
	name    string
	child   *node
	wasMiss bool
	// companions are found first, as the worker may detach one while it waits to tell the kernel.
	companions []*node
}

func (f *filesystem) beginChange(parent uint64, name string) (*change, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	begun, ok := f.begin(f.nodes.get(parent))
	if !ok {
		return nil, false
	}
	c := &change{call: begun, name: strings.Clone(name), child: begun.dir.children[name]}
	c.dir.changed, c.companions = time.Now(), c.node.companionsOf(name)
	if c.wasMiss = f.forgetMiss(c.dir, name); c.child != nil {
		c.child.changing++
	}
	return c, true
}

func (c *change) place() tree.Place { return tree.Place{Dir: c.tree, Name: c.name} }

// finish ends the change. Unless it was made, the kernel's copy is as it was.
func (c *change) finish(made *bool) {
	f := c.fs
	f.mu.Lock()
	if c.child != nil {
		c.child.changing--
		f.touch(c.child)
	}
	if c.wasMiss && !*made && !c.node.detached {
		f.rememberMiss(c.node, c.name)
	}
	f.markDirty(c.node)
	f.mu.Unlock()
	c.end()
}

// touch says that what was read of a node before now may be older than the node.
func (f *filesystem) touch(n *node) {
	f.clock++
	n.touched = f.clock
}

func (f *filesystem) Mkdir(_ <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	c, ok := f.beginChange(in.NodeId, name)
	if !ok {
		return stale
	}
	made := false
	defer c.finish(&made)
	if err := f.tree.Mkdir(callerContext(&in.InHeader, in.Mode), c.place()); err != nil {
		return f.refuse(c.node, name, err)
	}
	made = true
	entry, err := c.lookup(name)
	f.expireNames(c.companions)
	f.mu.Lock()
	defer f.mu.Unlock()
	c.dropChild()
	if err == nil && entry.Dir != nil && c.isCurrent() {
		n := f.adopt(c.node, &entry)
		n.dir.changed = c.dir.changed
		f.noteUse(c.node)
		f.fillEntry(out, n)
		return fuse.OK
	}
	// Another process has already taken it away. This call still made it.
	entry = tree.Entry{Name: c.name, Info: warehouse.Info{Mode: unix.S_IFDIR | in.Mode}, Dir: tree.MovedTo(c.place())}
	n := f.newNode(c.node, &entry)
	n.detached, n.lookups = true, 1
	f.fillEntry(out, n)
	return fuse.OK
}

// dropChild forgets the node that had the name, which the kernel drops itself. f.mu is held.
func (c *change) dropChild() {
	if n := c.dir.children[c.name]; n != nil {
		delete(c.dir.children, c.name)
		n.removed = true
		c.fs.orphan(n, c.node)
	}
}

func (f *filesystem) Rmdir(_ <-chan struct{}, header *fuse.InHeader, name string) fuse.Status {
	c, ok := f.beginChange(header.NodeId, name)
	if !ok {
		return stale
	}
	made := false
	defer c.finish(&made)
	err := f.requireNoDrafts(c.child)
	if err == nil {
		err = f.tree.Rmdir(callerContext(header, 0), c.place())
	}
	if err != nil {
		return f.refuse(c.node, name, err)
	}
	made = true
	f.mu.Lock()
	c.dropChild()
	f.mu.Unlock()
	f.expireNames(c.companions)
	return fuse.OK
}

func (f *filesystem) Unlink(_ <-chan struct{}, header *fuse.InHeader, name string) fuse.Status {
	c, ok := f.beginChange(header.NodeId, name)
	if !ok {
		return stale
	}
	made := false
	defer c.finish(&made)
	drafts, unlock := c.lockDrafts()
	defer unlock()
	if err := f.tree.Unlink(callerContext(header, 0), c.place()); err != nil && !isOnlyDraft(err, drafts) {
		return f.refuse(c.node, name, err)
	}
	made = true
	f.mu.Lock()
	c.dropChild()
	f.takeNames(drafts)
	f.mu.Unlock()
	f.expireNames(c.companions)
	return fuse.OK
}

// companionsOf returns the nodes whose names go with another: a table's tags, or a file's checksum. f.mu is held.
func (n *node) companionsOf(name string) (companions []*node) {
	if checksum := n.dir.children[tree.ChecksumOf(name)]; checksum != nil {
		return []*node{checksum}
	}
	if n.depth() == tableDepth-1 {
		for childName, child := range n.dir.children {
			if childName != name && untagged(childName) == name {
				companions = append(companions, child)
			}
		}
	}
	return companions
}

// expire has the kernel ask about some nodes before it uses them again. Unlike taking a name back, that
// needs no lock that a request holds, so it can be done before the reply. A node that has gone then says so.
func (f *filesystem) expire(nodes []*node) {
	for _, n := range nodes {
		f.kernel.InodeNotify(n.id, -1, 0)
	}
}

// expireNames is expire for nodes whose names may have gone.
func (f *filesystem) expireNames(nodes []*node) {
	f.mu.Lock()
	for _, n := range nodes {
		if n.dir != nil {
			n.dir.doubted = true
		}
	}
	f.mu.Unlock()
	f.expire(nodes)
}

// dropListing has the kernel read a directory again. It too takes no lock that a request holds.
func (f *filesystem) dropListing(n *node) {
	f.mu.Lock()
	listed := n.dir.listed != 0 || n.dir.calls > 0
	if listed {
		n.dir.nudge++ // for a reply that is on its way, as in updateListing
	}
	f.mu.Unlock()
	if listed {
		f.kernel.InodeNotify(n.id, 0, 0)
	} else {
		f.expire([]*node{n})
	}
}

func (f *filesystem) refuseKind(header *fuse.InHeader, name, what string) fuse.Status {
	n := f.node(header.NodeId)
	if n == nil {
		return stale
	}
	return f.refuse(n, name, warehouse.Refuse(unix.EPERM, "%s", what))
}

func (f *filesystem) Link(_ <-chan struct{}, in *fuse.LinkIn, name string, _ *fuse.EntryOut) fuse.Status {
	return f.refuseKind(&in.InHeader, name, "a hard link would let a write under one name change a published file under another: use cp")
}

func (f *filesystem) Symlink(_ <-chan struct{}, header *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	c, ok := f.beginChange(header.NodeId, name)
	if !ok {
		return stale
	}
	made := false
	defer c.finish(&made)
	if err := f.tree.Symlink(callerContext(header, 0), c.place(), strings.Clone(target)); err != nil {
		return f.refuse(c.node, name, err)
	}
	made = true
	// The kernel keeps no symlink that can be made, so this inode need only answer the call.
	entry := tree.Entry{Name: c.name, Info: warehouse.Info{Mode: unix.S_IFLNK | 0o777}, Source: tree.MovedTo(c.place()), Volatile: true}
	f.mu.Lock()
	defer f.mu.Unlock()
	n := f.newNode(c.node, &entry)
	n.detached, n.lookups = true, 1
	f.fillEntry(out, n)
	return fuse.OK
}

func (f *filesystem) Mknod(_ <-chan struct{}, in *fuse.MknodIn, name string, _ *fuse.EntryOut) fuse.Status {
	return f.refuseKind(&in.InHeader, name, "a table holds only regular files, made with open: put a FIFO, socket or device elsewhere")
}

func (f *filesystem) FsyncDir(_ <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	c, ok := f.beginByID(in.NodeId)
	if !ok {
		return stale
	}
	defer c.end()
	if err := f.tree.SyncDir(callerContext(&in.InHeader, 0), c.tree); err != nil {
		return f.refuse(c.node, "", err)
	}
	return fuse.OK
}
