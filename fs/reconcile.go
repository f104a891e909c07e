package fs

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/warehouse"
)

const (
	// maxPause bounds the rest that a directory's worker takes between rounds.
	maxPause = time.Second
	// gatherPause gathers changes through the mount, which the kernel knows of already, into one
	// comparison. It is for a job's scratch directory, and for one so large that comparing is slow anyway.
	gatherPause  = 100 * time.Millisecond
	manyChildren = 4096
)

// heard is told that one name in what a directory was read from has changed, or that any may have.
func (f *filesystem) heard(n *node, name string) {
	f.mu.Lock()
	n.dir.epoch++
	n.dir.passMissed(name)
	f.markDirty(n)
	isFiltered := name != "" && !n.detached && tree.IsFiltered(n.dir.Dir)
	f.mu.Unlock()
	// The kernel does not know that it has the directory twice, and a change through the mount must show when it returns.
	if isFiltered {
		f.dropListing(n)
	}
}

func (f *filesystem) markDirty(n *node) {
	if !n.detached && !f.options.NoKernelCache {
		n.dir.dirty = true
		f.wake(n)
	}
}

// wake starts a directory's worker. Each has its own, and none holds a lock while
// it notifies, because a notification waits for any slow request in that directory.
func (f *filesystem) wake(n *node) {
	if n.dir.pending == nil {
		n.dir.pending = f.work.begin(n)
	}
	if !n.dir.working {
		n.dir.working = true
		go f.runWorker(n)
	}
}

func (f *filesystem) runWorker(n *node) {
	d := n.dir
	f.mu.Lock()
	for d.pending != nil {
		if time.Since(d.changed) < gatherPause && (len(d.children) > manyChildren || tree.IsScratch(d.Dir)) {
			f.mu.Unlock()
			time.Sleep(gatherPause)
			f.mu.Lock()
		}
		work, dirty, started := d.pending, d.dirty, time.Now()
		d.pending, d.dirty = nil, false
		f.mu.Unlock()
		if dirty {
			f.reconcile(n)
		}
		f.deliver(n, work)
		// Resting as long as it worked keeps a busy writer from costing a whole core.
		time.Sleep(min(time.Since(started), maxPause))
		f.mu.Lock()
	}
	d.working = false
	f.mu.Unlock()
}

// told is a copy of what the kernel holds of one directory.
type told struct {
	children        []*node
	names           []string // theirs
	misses          []string
	listed, statted bool
}

// current is the tree's answer to the same questions.
type current struct {
	children []tree.Entry // with no name where the child is gone
	unknown  map[int]bool // those of which a server cannot say now: a process inside one must outlast that
	appeared []string
	listed   uint64
	info     warehouse.Info
	statErr  error
}

// reconcile asks the tree again for all that the kernel holds of a directory,
// and queues a notice for each difference. With none, the kernel stays warm.
func (f *filesystem) reconcile(n *node) {
	for _, turns := range f.turnsOf(n) {
		taken := turns.take()
		defer func() { <-taken }()
	}
	f.mu.Lock()
	for n.dir.moving > 0 {
		f.moved.Wait()
	}
	// A fresh interest sheds what is no longer read. A request in progress still adds to the old one.
	if old := n.dir.interest; n.dir.calls == 0 && !n.detached && old != nil {
		defer old.Close()
		f.renewInterest(n)
	}
	c, ok := f.begin(n)
	n.dir.comparing = ok
	held := told{
		children: slices.Collect(maps.Values(n.dir.children)), misses: slices.Collect(maps.Keys(n.dir.misses)),
		listed: n.dir.listed != 0, statted: n.dir.statted,
	}
	held.children = slices.DeleteFunc(held.children, func(child *node) bool { return child.volatile })
	held.names = make([]string, len(held.children))
	for i, child := range held.children {
		held.names[i] = child.name
	}
	f.mu.Unlock()
	if !ok {
		return
	}
	defer c.end()
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		n.dir.comparing = false
	}()
	// After a panic the kernel keeps nothing, and so the next request meets it.
	now := current{children: make([]tree.Entry, len(held.children)), appeared: held.misses, listed: unlistable, statErr: contain.ErrPanic}
	f.survives(n, func() { now = c.reread(&held) })
	c.locked(func() { c.applyChanges(held, now) })
}

func (c *call) reread(held *told) current {
	now := current{children: make([]tree.Entry, len(held.children)), unknown: map[int]bool{}, appeared: held.misses, listed: unlistable}
	if held.statted {
		now.info, now.statErr = c.tree.Stat(c.ctx)
	}
	if len(held.children) == 0 && len(held.misses) == 0 && !held.listed {
		return now
	}
	view, err := c.tree.View(c.ctx)
	if err == nil && held.listed { // first, as a view may then answer the rest from what this has read
		now.listed = summarize(c.ctx, c.node, view).signature
	}
	if err == nil { // otherwise the next request gets the error
		now.appeared = slices.DeleteFunc(slices.Clone(held.misses), func(name string) bool {
			_, err := view.Lookup(c.ctx, name)
			return errors.Is(err, tree.ErrNotFound)
		})
	}
	if err == nil && len(held.children) > manyChildren && len(now.appeared) == 0 {
		c.takeBackListing(held, now)
	}
	for i, name := range held.names {
		missing := err
		if err == nil {
			now.children[i], missing = view.Lookup(c.ctx, name)
		}
		if errors.Is(missing, remote.ErrUnavailable) {
			now.unknown[i] = true
		}
	}
	return now
}

// takeBackListing deals with the directory itself at once, so that a reader can list it again while its many children are compared.
func (c *call) takeBackListing(held *told, now current) {
	var own []notice
	c.locked(func() {
		queued := len(c.dir.notices)
		c.applyChanges(told{listed: held.listed, statted: held.statted}, now)
		own, c.dir.notices = slices.Clone(c.dir.notices[queued:]), c.dir.notices[:queued]
	})
	held.listed, held.statted = false, false
	missed := c.fs.send(c.node, own)
	c.fs.mu.Lock()
	defer c.fs.mu.Unlock()
	c.dir.notices = append(c.dir.notices, missed...)
}

func (c *call) applyChanges(held told, now current) {
	f, n := c.fs, c.node
	if held.statted && now.statErr == nil {
		f.updateDir(n, now.info)
	} else if held.statted {
		n.dir.statted = false
		f.notify(n, notice{node: n})
	}
	if n.detached {
		return
	}
	for i, child := range held.children {
		switch e := &now.children[i]; {
		case child.detached, c.isBehind(child): // the end of that change asks for another comparison
		case now.unknown[i]:
		case e.Name == "":
			f.detach(child)
		default:
			f.update(child, e)
		}
	}
	for _, name := range now.appeared {
		if f.forgetMiss(n.dir, name) {
			f.notify(n, notice{name: name})
		}
	}
	if held.listed && now.listed == unlistable {
		n.dir.dropPass()
	}
	if held.listed {
		f.updateListing(n, now.listed)
	}
}
