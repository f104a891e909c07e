package fs

import (
	"cmp"
	"errors"
	"slices"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/warehouse/caller"
)

var errKilled = errors.New("a process that wrote it was killed: write the file again")

// Flush comes at every close, by every process that has the descriptor, even one that is dying.
func (f *filesystem) Flush(_ <-chan struct{}, in *fuse.FlushIn) fuse.Status {
	h := f.handle(in.Fh)
	if h == nil || !h.node.isDraft {
		return fuse.OK
	}
	closer := caller.Of(callerContext(&in.InHeader, 0))
	process := closer.Process()
	return f.modify(h.writing, func(at tree.Place) (err error) {
		isOpener := process.Is(h.process)
		h.flushed, h.openerClosed = true, h.openerClosed || isOpener
		if !h.IsPending() {
			return nil
		}
		if (isOpener || h.hasAuthor(process)) && closer.IsKilled() {
			h.spoiled = cmp.Or(h.spoiled, errKilled)
			return nil
		}
		if isOpener && h.dirty {
			if err = h.spoiled; err == nil {
				err = f.publish(h.writing, at)
			}
		}
		if h.IsPending() && h.spoiled == nil && h.openerClosed {
			f.mu.Lock()
			h.expectRelease()
			parent := h.node.parent
			f.mu.Unlock()
			f.dropListing(parent)
		}
		return err
	})
}

func (w *writing) hasAuthor(process caller.Process) bool {
	for _, author := range w.authors {
		if author.Is(process) {
			return true
		}
	}
	return false
}

// publish returns once the kernel will show the file. w.mu is held.
func (f *filesystem) publish(w *writing, at tree.Place) error {
	if w.dirty = false; at.Name == "" {
		return nil // as for any file that is removed while it is open
	}
	f.mu.Lock()
	moves, outdated := w.node.parent.dir.moves, w.node.replaces() // first, as the worker may detach one while it waits to tell the kernel
	f.mu.Unlock()
	// A rename of its directory does not wait for long, and this may have waited for the warehouse's lock.
	if w.refusal = w.Publish(w.context(), at); w.refusal != nil && f.movesOf(w.node) != moves {
		return f.publish(w, f.placeOf(w.node))
	}
	if w.refusal != nil {
		return w.refusal
	}
	f.mu.Lock()
	parent := w.node.parent
	w.pending = false
	parent.dir.draftChanges++
	w.endRelease()
	for _, n := range w.node.replaces() {
		if !slices.Contains(outdated, n) {
			outdated = append(outdated, n)
		}
	}
	f.mu.Unlock()
	f.expire(outdated)
	f.dropListing(parent)
	f.dropDefined(parent)
	return nil
}

// replaces returns the nodes that publishing a draft outdates. f.mu is held.
func (n *node) replaces() []*node {
	outdated := n.parent.companionsOf(n.name)
	if old := n.parent.dir.children[n.name]; old != nil {
		return append(outdated, old)
	}
	return outdated
}

// dropDefined has the kernel list a table again if a file in its .meta has changed: an Iceberg table's definition decides its files' names.
func (f *filesystem) dropDefined(dir *node) {
	f.mu.Lock()
	table, isMeta := dir.parent, dir.depth() == tableDepth+1 && tree.IsMeta(dir.dir.Dir)
	f.mu.Unlock()
	if isMeta {
		f.dropListing(table)
	}
}

func (f *filesystem) movesOf(n *node) uint32 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return n.parent.dir.moves
}

// closeHandle ends an open, and with the last one the writing.
func (f *filesystem) closeHandle(id uint64) {
	f.mu.Lock()
	h := f.handles[id]
	if delete(f.handles, id); h != nil {
		h.handles--
	}
	if h == nil || h.handles > 0 {
		f.mu.Unlock()
		return
	}
	work := f.work.begin(h.node)
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.work.end(work)
	}()
	f.finishWriting(h.writing)
}

func (f *filesystem) finishWriting(w *writing) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.node.isDraft && !w.flushed && !w.dirty { // its open was answered and never returned
		w.spoiled = cmp.Or(w.spoiled, errKilled)
	}
	n, why := w.node, w.spoiled
	at, release := f.holdPlace(n)
	defer release()
	if why == nil && w.IsPending() {
		if why = w.refusal; why == nil || w.dirty {
			why = contain.Call(func() error { return f.publish(w, at) })
		}
	}
	info, _ := contain.Value(w.Stat)
	trashed, err := contain.Value(func() (bool, error) { return w.Close(w.context(), at) })
	switch {
	case err != nil:
		f.refuse(n, "", err)
	case trashed && why != nil:
		f.warn(n, "it was not published, and is in the trash, where `catfs trash list` shows it: "+why.Error())
	case why != nil && w.spoiled == nil:
		f.refuse(n, "", why)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	w.closed, w.pending = true, false
	w.endRelease()
	n.writers, n.cached = slices.DeleteFunc(n.writers, func(other *writing) bool { return other == w }), 0
	if n.isDraft {
		n.info = info
		n.parent.dir.removeDraft(w)
		f.removeIfForgotten(n.parent)
	} else {
		f.touch(n)
		f.markDirty(n.parent)
	}
}
