package fs

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/caller"
)

// writing is a file that is open for writing. All opens of a draft's inode share one.
type writing struct {
	node   *node
	opener *caller.Caller

	mu sync.Mutex // guards what follows; taken before filesystem.mu
	tree.Writer
	dirty   bool  // written since a close last tried to publish it
	spoiled error // why it must never be published
	closed  bool
	flushed bool // a descriptor of it has been closed
	// refusal is why the last try to publish it failed.
	refusal error
	// authors are the processes that have written, by thread.
	authors map[uint32]caller.Process

	// filesystem.mu guards the rest.
	handles int
	pending bool // it has content that a lookup may be given
	release *release
}

// handle is one open of a writing.
type handle struct {
	*writing
	process caller.Process
	// openerClosed means that only processes that inherited it may still have it.
	openerClosed bool
}

func (f *filesystem) handle(id uint64) *handle {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.handles[id]
}

// addHandle needs f.mu.
func (f *filesystem) addHandle(w *writing, process caller.Process, flags uint32, out *fuse.OpenOut) {
	f.clock++
	w.handles++
	out.Fh, f.handles[f.clock] = f.clock, &handle{writing: w, process: process}
	if flags&unix.O_ACCMODE == unix.O_WRONLY || flags&unix.O_APPEND != 0 {
		out.OpenFlags |= fuse.FOPEN_DIRECT_IO // which saves a copy, and cannot be mapped anyway
	}
	if !w.node.isDraft {
		out.OpenFlags |= fuse.FOPEN_NOFLUSH
	}
}

// startWriting gives a node a writer, and its first handle. f.mu is held.
func (f *filesystem) startWriting(n *node, writer tree.Writer, who *caller.Caller, flags uint32, out *fuse.OpenOut) {
	w := &writing{node: n, opener: who, Writer: writer, pending: writer.IsPending()}
	n.writers, n.cached, n.wasOpened = append(n.writers, w), 0, true
	var process caller.Process
	if n.isDraft {
		process = who.Process()
		n.parent.dir.addDraft(w)
	}
	f.addHandle(w, process, flags, out)
}

func (f *filesystem) Create(_ <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	c, ok := f.beginChange(in.NodeId, name)
	if !ok {
		return stale
	}
	made := false
	defer c.finish(&made)
	ctx := callerContext(&in.InHeader, in.Mode)
	staged := f.tree.IsStaged(ctx, c.place())
	if staged {
		caller.Of(ctx).Process()
	}
	if in.Flags&unix.O_EXCL != 0 && c.hasPendingDraft() {
		return fuse.Status(unix.EEXIST)
	}
	writer, err := f.tree.CreateFile(ctx, c.place(), in.Flags&unix.O_EXCL != 0)
	var info warehouse.Info
	if err == nil {
		if info, err = writer.Stat(); err != nil {
			_, _ = writer.Close(ctx, c.place())
		}
	}
	if errors.Is(err, indexer.ErrChanged) && staged {
		return f.askToReopen(c.node, c.name, in.Pid)
	} else if err != nil {
		return f.refuse(c.node, name, err)
	}
	made = true
	f.mu.Lock()
	defer f.mu.Unlock()
	c.dropChild()
	entry := tree.Entry{Name: c.name, Info: info, Source: tree.MovedTo(tree.Place{Dir: c.dir.Dir, Name: c.name})}
	var n *node
	if staged {
		n = f.newDraftNode(c.node, &entry)
	} else {
		n = f.adopt(c.node, &entry)
		n.detached = c.node.detached
	}
	f.startWriting(n, writer, caller.Of(ctx), in.Flags, &out.OpenOut)
	f.fillEntry(&out.EntryOut, n)
	return fuse.OK
}

// placeOf returns where a file is, which is nowhere once it or its directory has been removed.
func (f *filesystem) placeOf(n *node) tree.Place {
	at, release := f.holdPlace(n)
	release()
	return at
}

// holdPlace is placeOf, and has a rename of the directory wait for release.
func (f *filesystem) holdPlace(n *node) (_ tree.Place, release func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for n.parent.dir.moving > 0 {
		f.moved.Wait()
	}
	d := n.parent.dir
	d.calls++
	return n.placeIfAny(), func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		d.calls--
	}
}

func (n *node) placeIfAny() tree.Place {
	if n.removed || n.detached && !n.isDraft && !n.volatile {
		return tree.Place{}
	}
	if n.parent.detached {
		return tree.Place{Name: n.name}
	}
	return n.place()
}

func writes(flags uint32) bool {
	return flags&unix.O_ACCMODE != unix.O_RDONLY || flags&unix.O_TRUNC != 0
}

func (f *filesystem) permitOpen(ctx context.Context, n *node, flags uint32) error {
	if !f.tree.IsShared() {
		return nil
	}
	var access uint32
	if flags&unix.O_ACCMODE != unix.O_WRONLY {
		access = unix.R_OK
	}
	if writes(flags) {
		access |= unix.W_OK
	}
	return f.tree.Permit(ctx, f.placeOf(n), access)
}

// openToWrite opens a node that is no draft.
func (f *filesystem) openToWrite(ctx context.Context, n *node, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	f.mu.Lock()
	at := n.place()
	f.mu.Unlock()
	if !f.tree.IsStaged(ctx, at) {
		return f.edit(ctx, n, in, out)
	}
	return stale // and the kernel comes back for a draft
}

func (f *filesystem) edit(ctx context.Context, n *node, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	caller.Of(ctx).Process()
	f.mu.Lock()
	listed := n.info
	f.mu.Unlock()
	at, release := f.holdPlace(n)
	writer, err := f.tree.Edit(ctx, at, listed, in.Flags&unix.O_TRUNC != 0)
	release()
	if err != nil {
		return f.refuse(n, "", err)
	}
	info, _ := writer.Stat()
	f.mu.Lock()
	defer f.mu.Unlock()
	n.info.Size = info.Size
	f.startWriting(n, writer, caller.Of(ctx), in.Flags, out)
	return fuse.OK
}

// openDraft opens an inode that is one process's own: for the first time after a reopen, or to join its writer.
func (f *filesystem) openDraft(ctx context.Context, n *node, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	process := caller.Of(ctx).Process()
	f.mu.Lock()
	delete(f.reopens, reopen{n.name, in.Pid})
	unused := !n.wasOpened
	n.wasOpened = true
	var joined *writing
	if len(n.writers) > 0 && n.writers[0].handles > 0 {
		joined = n.writers[0]
		f.addHandle(joined, process, in.Flags, out)
	}
	f.mu.Unlock()
	switch {
	case joined == nil && unused && writes(in.Flags):
		return f.edit(ctx, n, in, out)
	case joined == nil && unused:
		return f.openNewest(ctx, n, out)
	case joined == nil:
		return stale // its writer has just finished
	case !writes(in.Flags):
		out.OpenFlags |= fuse.FOPEN_NOFLUSH
	case in.Flags&unix.O_TRUNC != 0:
		status := f.modify(joined, func(at tree.Place) error { return joined.SetAttrs(ctx, at, warehouse.Attrs{Size: new(int64(0))}) })
		if !status.Ok() {
			f.closeHandle(out.Fh)
		}
		return status
	}
	return fuse.OK
}

// maxReopens bounds the tries at a file that keeps being replaced.
const maxReopens = 20

// openNewest opens for reading whatever has the name now.
func (f *filesystem) openNewest(ctx context.Context, n *node, out *fuse.OpenOut) fuse.Status {
	status := f.openToRead(n, out)
	for try := 0; status == stale && try < maxReopens; try++ {
		at := f.placeOf(n)
		if at.Dir == nil {
			break
		}
		e, err := at.Lookup(ctx)
		if err != nil || e.Source == nil {
			return f.refuse(n, "", cmp.Or(err, indexer.ErrChanged))
		}
		f.mu.Lock()
		n.source, n.info = e.Source, e.Info
		f.mu.Unlock()
		f.expire([]*node{n})
		status = f.openToRead(n, out)
	}
	return status
}
