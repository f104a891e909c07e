package fs

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/caller"
)

// modify runs a change to an open file.
func (f *filesystem) modify(w *writing, change func(at tree.Place) error) fuse.Status {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return stale
	}
	at, release := f.holdPlace(w.node)
	err := change(at)
	release()
	f.mu.Lock()
	w.pending = w.IsPending() && w.spoiled == nil
	f.mu.Unlock()
	if err != nil {
		return f.refuse(w.node, "", err)
	}
	return fuse.OK
}

func (f *filesystem) Write(_ <-chan struct{}, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	h := f.handle(in.Fh)
	if h == nil {
		return 0, fuse.EBADF
	}
	offset := int64(in.Offset)
	if in.Flags&unix.O_APPEND != 0 && in.WriteFlags&fuse.WRITE_CACHE == 0 {
		offset = -1 // the kernel's idea of the end may be old
	}
	status := f.modify(h.writing, func(at tree.Place) error {
		if _, known := h.authors[in.Pid]; !known && h.node.isDraft {
			if h.authors == nil {
				h.authors = map[uint32]caller.Process{}
			}
			h.authors[in.Pid] = caller.Thread(in.Pid, warehouse.Owner{}, 0).Process()
		}
		err := h.Write(h.context(), at, data, offset)
		if err == nil && in.WriteFlags&writeKillsSetID != 0 {
			err = h.clearSetID(at)
		}
		if err != nil {
			h.spoiled = err
			return err
		}
		h.dirty = true
		f.mu.Lock()
		defer f.mu.Unlock()
		h.node.info.Size = max(h.node.info.Size, int64(in.Offset)+int64(len(data)))
		h.endRelease()
		return nil
	})
	if !status.Ok() {
		return 0, status
	}
	return uint32(len(data)), fuse.OK
}

// writeKillsSetID marks a direct write by one who may not keep a file set-user-id. The kernel leaves that to the server.
const writeKillsSetID = 1 << 2

func (w *writing) clearSetID(at tree.Place) error {
	if w.IsPending() { // a staged file never has those bits until its owner sets them
		return nil
	}
	const setID = unix.S_ISUID | unix.S_ISGID
	info, err := w.Stat()
	if err != nil || info.Mode&setID == 0 {
		return err
	}
	return w.SetAttrs(w.context(), at, warehouse.Attrs{Mode: new(info.Mode &^ (unix.S_IFMT | setID))})
}

// context acts for the process that opened the file, whoever has it now.
func (w *writing) context() context.Context { return caller.With(context.Background(), w.opener) }

func (f *filesystem) readWriting(h *handle, in *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	h.mu.Lock()
	defer h.mu.Unlock()
	count, err := h.ReadAt(buffer[:in.Size], int64(in.Offset))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, f.refuse(h.node, "", err)
	}
	return fuse.ReadResultData(buffer[:count]), fuse.OK
}

// Fsync makes a draft durable where it is. It does not publish.
func (f *filesystem) Fsync(_ <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	if h := f.handle(in.Fh); h != nil {
		return f.modify(h.writing, func(tree.Place) error { return h.Sync() })
	}
	n := f.node(in.NodeId)
	if n == nil {
		return stale
	}
	f.mu.Lock()
	open := n.open
	f.mu.Unlock()
	if open == nil {
		return fuse.OK
	}
	if file, onDisk := open.handle.(*warehouse.File); onDisk {
		if err := file.Sync(); err != nil {
			return f.refuse(n, "", err)
		}
	}
	return fuse.OK
}

func (f *filesystem) Fallocate(_ <-chan struct{}, in *fuse.FallocateIn) fuse.Status {
	h := f.handle(in.Fh)
	if h == nil {
		return fuse.EBADF
	}
	return f.modify(h.writing, func(at tree.Place) error {
		return h.Allocate(h.context(), at, in.Mode, int64(in.Offset), int64(in.Length))
	})
}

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
