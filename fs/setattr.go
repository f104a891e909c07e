package fs

import (
	"context"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/warehouse"
)

// attrsOf leaves out the access time, which catfs shows as the modification time.
func attrsOf(in *fuse.SetAttrIn) (attrs warehouse.Attrs) {
	if mode, ok := in.GetMode(); ok {
		attrs.Mode = &mode
	}
	if uid, ok := in.GetUID(); ok {
		attrs.UID = &uid
	}
	if gid, ok := in.GetGID(); ok {
		attrs.GID = &gid
	}
	if size, ok := in.GetSize(); ok {
		attrs.Size = new(int64(size))
	}
	if in.Valid&fuse.FATTR_MTIME_NOW != 0 {
		attrs.Mtime = new(time.Now().UnixNano())
	} else if mtime, ok := in.GetMTime(); ok {
		attrs.Mtime = new(mtime.UnixNano())
	}
	return attrs
}

func (f *filesystem) SetAttr(_ <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	n := f.node(in.NodeId)
	if n == nil {
		return stale
	}
	ctx, attrs := callerContext(&in.InHeader, 0o755), attrsOf(in)
	status := stale
	if n.dir != nil {
		status = f.setDirAttrs(ctx, n, attrs)
	} else if w := f.writerOf(n); w != nil {
		status = f.modify(w, func(at tree.Place) error {
			w.dirty = w.dirty || attrs.Size != nil || attrs.Mtime != nil
			return w.SetAttrs(ctx, at, attrs)
		})
		f.refreshFromWriter(n)
	}
	// Its writer may just have finished.
	if status == stale && n.dir == nil && f.writerOf(n) == nil {
		status = f.setFileAttrs(ctx, n, attrs)
	}
	if status.Ok() {
		f.mu.Lock()
		defer f.mu.Unlock()
		out.SetTimeout(f.fillAttr(&out.Attr, n))
	}
	return status
}

func (f *filesystem) writerOf(n *node) *writing {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(n.writers) == 0 {
		return nil
	}
	return n.writers[0]
}

// refreshFromWriter reports false if the file has none.
func (f *filesystem) refreshFromWriter(n *node) bool {
	w := f.writerOf(n)
	if w == nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return false
	}
	if info, _ := w.Stat(); info.Mode != 0 { // a failed write is reported to its writer
		f.mu.Lock()
		defer f.mu.Unlock()
		n.info = info
	}
	return true
}

func (f *filesystem) setDirAttrs(ctx context.Context, n *node, attrs warehouse.Attrs) fuse.Status {
	c, ok := f.beginByID(n.id)
	if !ok {
		return stale
	}
	defer c.end()
	info, err := c.tree.Stat(c.ctx)
	if attrs = attrs.Beyond(info); err == nil && attrs != (warehouse.Attrs{}) {
		if err = f.tree.SetDirAttrs(ctx, c.tree, attrs); err == nil {
			info, err = c.tree.Stat(c.ctx)
		}
	}
	if err != nil {
		return f.refuse(n, "", err)
	}
	c.record(func() { f.updateDir(n, info) })
	return fuse.OK
}

func (f *filesystem) setFileAttrs(ctx context.Context, n *node, attrs warehouse.Attrs) fuse.Status {
	at, release := f.holdPlace(n)
	defer release()
	if at.Dir == nil {
		return stale
	}
	f.mu.Lock()
	listed := n.info
	n.changing++
	f.mu.Unlock()
	info, err := f.tree.SetFileAttrs(ctx, at, listed, attrs)
	f.mu.Lock()
	n.changing--
	f.touch(n)
	if err == nil && info.Ino != listed.Ino && !n.detached {
		f.detach(n) // it is a copy now
	}
	if err == nil {
		n.info = info
	}
	f.markDirty(n.parent)
	companions := n.parent.companionsOf(n.name)
	f.mu.Unlock()
	if err != nil {
		return f.refuse(n, "", err)
	}
	if attrs.Size != nil {
		f.expire(companions)
	}
	return fuse.OK
}
