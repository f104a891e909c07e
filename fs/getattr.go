package fs

import (
	"cmp"
	"errors"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/warehouse"
)

func (f *filesystem) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	n := f.node(in.NodeId)
	if n == nil {
		return stale
	}
	var status fuse.Status
	if n.dir != nil {
		f.rouse(n)
		status = f.refreshDir(n)
	} else {
		status = f.reopenIfStale(n, in.Pid, f.refreshFile(n))
	}
	if !status.Ok() {
		return status
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	out.SetTimeout(f.fillAttr(&out.Attr, n))
	return fuse.OK
}

func (f *filesystem) node(id uint64) *node {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.nodes.get(id)
}

func (f *filesystem) refreshDir(n *node) fuse.Status {
	c, ok := f.beginByID(n.id)
	switch {
	// The kernel asks before it reads a directory that is open, and that must get as far as the tripwire.
	case !ok && f.mayBeOpenInTable(n) && !f.options.NoKernelCache:
		return fuse.OK
	case !ok:
		return stale
	}
	defer c.end()
	info, err := c.stat()
	if errors.Is(err, remote.ErrUnavailable) || errors.Is(err, contain.ErrPanic) { // it stays as it was, so that a reader gets as far as listing it, which says why
		return fuse.OK
	} else if err != nil {
		return f.refuse(n, "", err)
	}
	if !c.record(func() {
		if !c.dir.statted || f.options.NoKernelCache { // renewing a lease is not counted
			f.counters.getattr.Add(1)
		}
		c.dir.doubted = false
		f.updateDir(n, info)
	}) {
		return stale
	}
	return fuse.OK
}

func (c *call) stat() (warehouse.Info, error) {
	return contain.Value(func() (warehouse.Info, error) { return c.tree.Stat(c.ctx) })
}

// mayBeOpenInTable is false once for a tag whose table was changed: that question comes by a name that is still to be taken back.
func (f *filesystem) mayBeOpenInTable(n *node) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	doubted := n.dir.doubted
	n.dir.doubted = false
	return n.depth() >= tableDepth && !doubted
}

// updateDir records a directory's own attributes. A table or namespace is known
// to its parent only by name, so this is where one that was swapped is detached.
func (f *filesystem) updateDir(n *node, info warehouse.Info) {
	if n.dir.diskIno = cmp.Or(n.dir.diskIno, info.Ino); n.dir.diskIno != info.Ino && n.parent != nil {
		f.detach(n)
		return
	}
	info.Ino = n.info.Ino
	if n.dir.statted && info != n.info {
		f.notify(n, notice{node: n, keepContent: true})
	}
	if info.Mtime != n.info.Mtime {
		n.dir.nudge = 0
	}
	n.info, n.dir.statted = info, true
}

func (f *filesystem) refreshFile(n *node) fuse.Status {
	n.count(&f.counters.getattr)
	if f.refreshFromWriter(n) || n.volatile || f.refreshFromHandle(n) || n.isDraft {
		return fuse.OK
	}
	f.mu.Lock()
	// The kernel asks after each read that is passed through, for the access time. It would have kept the rest.
	if !n.detached && f.keepsNames() && tree.IsImmutable(n.source) {
		f.mu.Unlock()
		return fuse.OK
	}
	c, ok := f.begin(n.parent)
	name := n.name
	f.mu.Unlock()
	if !ok {
		return stale
	}
	defer c.end()
	entry, err := c.lookup(name)
	if err != nil && !errors.Is(err, tree.ErrNotFound) {
		return f.refuse(n, "", err)
	}
	// ESTALE makes the kernel look the path up again.
	status := stale
	c.record(func() {
		if !n.detached && c.isBehind(n) || err == nil && !n.detached && f.update(n, &entry) {
			status = fuse.OK
		}
	})
	return status
}
