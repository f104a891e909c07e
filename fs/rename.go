package fs

import (
	"slices"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/warehouse"
)

// Rename keeps the kernel's inodes, so that open files and working directories move along.
func (f *filesystem) Rename(_ <-chan struct{}, in *fuse.RenameIn, oldName, newName string) fuse.Status {
	made := false
	from, ok := f.beginChange(in.NodeId, oldName)
	if !ok {
		return stale
	}
	defer from.finish(&made)
	to, ok := f.beginChange(in.Newdir, newName)
	if !ok {
		return stale
	}
	defer to.finish(&made)
	if in.Flags&^unix.RENAME_NOREPLACE != 0 {
		return f.refuse(from.node, oldName, warehouse.Refuse(unix.EINVAL, "two names cannot be exchanged: rename one at a time"))
	}
	if from.node == to.node && oldName == newName { // a draft, and the file that it will replace
		return fuse.OK
	}
	if err := f.requireNoDrafts(to.child); err != nil {
		return f.refuse(to.node, newName, err)
	}
	moving, unlockMoving := from.lockDrafts()
	defer unlockMoving()
	replaced, unlockReplaced := to.lockDrafts()
	defer unlockReplaced()
	defer f.holdCalls(from.child)()

	ctx := callerContext(&in.InHeader, 0o755)
	err := f.tree.Rename(ctx, from.place(), to.place(), in.Flags == 0)
	if isOnlyDraft(err, moving) {
		err = f.tree.CheckDraftMove(ctx, from.place(), to.place())
	}
	if err != nil {
		return f.refuse(from.node, oldName, err)
	}
	made = true
	f.mu.Lock()
	to.dropChild()
	f.takeNames(replaced)
	for _, w := range moving {
		f.moveDraft(w, to)
	}
	listed := f.moveChild(from, to)
	f.mu.Unlock()
	f.expireNames(slices.Concat(from.companions, to.companions))
	for _, n := range listed { // what is hidden in a directory depends on where that is
		f.dropListing(n)
	}
	f.dropDefined(to.node)
	return fuse.OK
}

const maxHold = 500 * time.Millisecond

// holdCalls makes requests in and below a directory wait until it has its new place. Those that have begun may finish first.
func (f *filesystem) holdCalls(n *node) (release func()) {
	var held []*directory
	f.mu.Lock()
	defer f.mu.Unlock()
	n.eachDir(func(n *node) {
		n.dir.moving++
		held = append(held, n.dir)
	})
	// A request may itself be waiting for this rename, so the wait is bounded.
	isAnswering := func(d *directory) bool { return d.calls > 1 || d.calls == 1 && !d.comparing }
	for deadline := time.Now().Add(maxHold); slices.ContainsFunc(held, isAnswering) && time.Now().Before(deadline); {
		f.mu.Unlock()
		time.Sleep(firstRetry)
		f.mu.Lock()
	}
	for _, d := range held {
		d.moves++
	}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		for _, d := range held {
			d.moving--
		}
		f.moved.Broadcast()
	}
}

func (n *node) eachDir(visit func(*node)) {
	if n == nil || n.dir == nil {
		return
	}
	visit(n)
	for _, child := range n.dir.children {
		child.eachDir(visit)
	}
}

// moveChild returns the directories that moved and whose listings the kernel may have. f.mu is held.
func (f *filesystem) moveChild(from, to *change) (listed []*node) {
	n := from.dir.children[from.name]
	switch {
	case n == nil:
		// The kernel has moved an inode that was already detached, so it must drop the new name.
		f.notify(to.node, notice{node: from.child, name: to.name})
		return nil
	case n.volatile || to.node.detached:
		from.dropChild()
		return nil
	}
	delete(from.dir.children, from.name)
	n.parent, n.name = to.node, to.name
	to.dir.addChild(n)
	f.touch(n)
	n.rebind()
	n.eachDir(func(n *node) {
		n.dir.epoch++
		n.dir.passMissed("")
		for _, child := range n.dir.children {
			child.rebind()
		}
		if f.markDirty(n); n.dir.listed != 0 {
			listed = append(listed, n)
		}
	})
	return listed
}

// rebind points a node at its new place in the tree.
func (n *node) rebind() {
	moved := tree.MovedTo(n.place())
	if n.dir != nil {
		n.dir.Dir, n.moved = moved, true
	} else if !n.volatile {
		n.source = moved
	}
}

func (n *node) place() tree.Place { return tree.Place{Dir: n.parent.dir.Dir, Name: n.name} }
