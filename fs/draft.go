package fs

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/caller"
)

// A staged file is a draft: an inode of its own, beside the published file's, so that
// the two share no size and no pages. While a name has a draft the kernel is not let
// keep that name, and each lookup decides which of the two its process gets.

const (
	// reopenWindow bounds the wait for a thread to repeat its open.
	reopenWindow = 10 * time.Second
	// releaseWindow is how long a close may take to be followed by its release, if it was the last.
	releaseWindow = 250 * time.Millisecond
)

// reopen is a request about a file that was answered with ESTALE. The kernel then looks the name up again, but
// only once. So that lookup gets an inode of its own, which can become a draft, or whatever file has the name by then.
type reopen struct {
	name   string
	thread uint32
}

type reopening struct {
	dir   string
	asked time.Time
}

func (f *filesystem) askToReopen(parent *node, name string, thread uint32) fuse.Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.reopens, func(_ reopen, old reopening) bool { return time.Since(old.asked) > reopenWindow })
	f.reopens[reopen{name, thread}] = reopening{f.path(parent), time.Now()}
	return stale
}

// reopenIfStale passes on the answer to a request about a file.
func (f *filesystem) reopenIfStale(n *node, thread uint32, status fuse.Status) fuse.Status {
	if status != stale || f.tree.IsReadOnly() {
		return status
	}
	f.mu.Lock()
	parent, name := n.parent, n.name
	f.mu.Unlock()
	return f.askToReopen(parent, name, thread)
}

func (f *filesystem) newDraftNode(parent *node, e *tree.Entry) *node {
	n := f.newNode(parent, e)
	n.isDraft, n.detached, n.lookups = true, true, 1
	return n
}

// ownDrafts returns the drafts of a name that a process may be shown, newest first. It always sees its own. Its
// children see one only if nothing else has the name, which is enough for the chmod that Hadoop runs.
func (c *call) ownDrafts(name string, header *fuse.InHeader) (own, inherited []*writing) {
	var drafts []*writing
	if c.locked(func() { drafts = slices.Clone(c.dir.drafts[name]) }); len(drafts) == 0 {
		return nil, nil
	}
	process := caller.Of(callerContext(header, 0)).Process()
	for _, w := range slices.Backward(drafts) {
		if opener := w.opener.Process(); process.PID != 0 && opener.Is(process) {
			own = append(own, w)
		} else if process.IsWithin(opener) {
			inherited = append(inherited, w)
		}
	}
	return own, inherited
}

// draftFor returns the inode that a lookup should get in place of the published entry's, if any. f.mu is held.
func (f *filesystem) draftFor(parent *node, name string, thread uint32, drafts []*writing, published *tree.Entry) *node {
	if again, found := f.reopens[reopen{name, thread}]; found && again.dir == f.path(parent) {
		if published != nil && published.Dir == nil && time.Since(again.asked) < reopenWindow {
			n := f.newDraftNode(parent, published)
			if old := parent.dir.children[name]; old != nil && old.is(published) {
				n.ino = old.ino // an editor checks that it has opened the file that it read
			}
			return n
		}
		delete(f.reopens, reopen{name, thread})
	}
	for _, w := range drafts {
		if w.pending {
			w.node.lookups++
			return w.node
		}
	}
	return nil
}

func (d *directory) addDraft(w *writing) {
	if d.drafts == nil {
		d.drafts = map[string][]*writing{}
	}
	d.drafts[w.node.name] = append(d.drafts[w.node.name], w)
	d.draftChanges++
}

func (d *directory) removeDraft(w *writing) {
	name := w.node.name
	if others := slices.DeleteFunc(d.drafts[name], func(other *writing) bool { return other == w }); len(others) > 0 {
		d.drafts[name] = others
	} else {
		delete(d.drafts, name)
	}
	d.draftChanges++
}

// moveDraft and takeNames need f.mu, and each draft's own lock.
func (f *filesystem) moveDraft(w *writing, to *change) {
	w.node.parent.dir.removeDraft(w)
	w.node.parent, w.node.name = to.node, to.name
	to.dir.addDraft(w)
}

func (f *filesystem) takeNames(drafts []*writing) {
	for _, w := range drafts {
		w.node.parent.dir.removeDraft(w)
		w.node.removed = true
	}
}

// lockDrafts returns the drafts of the change's name, which are not published until unlock.
func (c *change) lockDrafts() (drafts []*writing, unlock func()) {
	c.fs.mu.Lock()
	locked := slices.Clone(c.dir.drafts[c.name])
	c.fs.mu.Unlock()
	for _, w := range locked {
		if w.mu.Lock(); !w.closed {
			drafts = append(drafts, w)
		}
	}
	return drafts, func() {
		for _, w := range locked {
			w.mu.Unlock()
		}
	}
}

func (c *change) hasPendingDraft() bool {
	c.fs.awaitReleases(c.node, c.name)
	c.fs.mu.Lock()
	defer c.fs.mu.Unlock()
	return slices.ContainsFunc(c.dir.drafts[c.name], func(w *writing) bool { return w.pending })
}

// isOnlyDraft reports whether a name is not on disk only because it is not published yet.
func isOnlyDraft(err error, drafts []*writing) bool {
	return errors.Is(err, tree.ErrNotFound) && slices.ContainsFunc(drafts, func(w *writing) bool { return w.IsPending() })
}

func (f *filesystem) requireNoDrafts(n *node) error {
	if n == nil || n.dir == nil {
		return nil
	}
	f.awaitReleases(n, "")
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, drafts := range n.dir.drafts {
		if slices.ContainsFunc(drafts, func(w *writing) bool { return w.pending }) {
			return warehouse.Refuse(unix.ENOTEMPTY, "%s is still being written in it: wait for its writer, or remove that file", name)
		}
	}
	return nil
}

// release is a close that left a draft unpublished, and may have been its last. The kernel
// tells of a last close only after it has returned, so those who look meanwhile wait a moment.
type release struct {
	deadline time.Time
	done     chan struct{}
}

// expectRelease and endRelease need f.mu.
func (w *writing) expectRelease() {
	if w.release == nil {
		w.release = &release{done: make(chan struct{})}
	}
	w.release.deadline = time.Now().Add(releaseWindow)
}

func (w *writing) endRelease() {
	if w.release != nil {
		close(w.release.done)
		w.release = nil
	}
}

// awaitReleases waits for the drafts of a name in a directory, or of any if that is empty.
func (f *filesystem) awaitReleases(n *node, name string) {
	expected := map[*writing]release{}
	f.mu.Lock()
	for draftName, drafts := range n.dir.drafts {
		for _, w := range drafts {
			if w.release != nil && (name == "" || name == draftName) {
				expected[w] = *w.release
			}
		}
	}
	f.mu.Unlock()
	for w, r := range expected {
		select {
		case <-r.done:
		case <-time.After(time.Until(r.deadline)):
			f.mu.Lock()
			begun := w.handles == 0
			f.mu.Unlock()
			if begun {
				<-r.done
			}
		}
	}
}
