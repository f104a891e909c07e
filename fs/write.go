package fs

import (
	"context"
	"errors"
	"io"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/internal/contain"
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
	var err error
	if caught := contain.Catch(func() { err = change(at) }); caught != nil {
		w.spoiled, err = caught, caught // it may be half made, so the file must not be published
	}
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
