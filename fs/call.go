package fs

import (
	"context"
	"time"

	"github.com/catfs/catfs/fs/tree"
)

// call is one request that reads a directory of the tree.
//
// It ignores the kernel's interrupts: any signal raises one, Go programs signal
// themselves all the time, and the read it would abandon is shared with others.
type call struct {
	fs    *filesystem
	node  *node
	dir   *directory
	tree  tree.Dir
	ctx   context.Context
	epoch uint64
	moves uint32
	began uint64 // by the filesystem's clock
	work  *task
}

// begin starts a call, unless the directory has gone. f.mu is held.
func (f *filesystem) begin(n *node) (call, bool) {
	if n == nil || n.dir == nil {
		return call{}, false
	}
	for n.dir.moving > 0 {
		f.moved.Wait()
	}
	if n.detached {
		return call{}, false
	}
	if n.dir.ctx == nil {
		f.renewInterest(n)
	}
	n.dir.calls++
	return call{
		fs: f, node: n, dir: n.dir, tree: n.dir.Dir, ctx: n.dir.ctx, epoch: n.dir.epoch, moves: n.dir.moves, began: f.clock, work: f.work.begin(n),
	}, true
}

func (f *filesystem) beginByID(id uint64) (call, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.begin(f.nodes.get(id))
}

// end follows the recording of what the call tells the kernel. If the directory
// changed meanwhile, that may be old, and the comparison may have come too early to see it.
func (c *call) end() {
	c.fs.mu.Lock()
	defer c.fs.mu.Unlock()
	c.dir.calls--
	if c.dir.epoch != c.epoch || c.dir.moves != c.moves {
		c.fs.markDirty(c.node)
	}
	c.fs.work.end(c.work)
}

// stepAside lets Flush go on without the call, until the function that it returns is called.
func (c *call) stepAside() func() {
	c.fs.mu.Lock()
	defer c.fs.mu.Unlock()
	c.fs.work.end(c.work)
	return func() {
		c.fs.mu.Lock()
		defer c.fs.mu.Unlock()
		c.work = c.fs.work.begin(c.node)
	}
}

// isCurrent reports whether the directory is still where the call read it. f.mu is held.
func (c *call) isCurrent() bool { return !c.node.detached && c.dir.moves == c.moves }

// isBehind reports whether a change through the mount may have overtaken what the call read of a child. f.mu is held.
func (c *call) isBehind(child *node) bool { return child.changing > 0 || child.touched > c.began }

// locked runs change under the lock, unless the directory has gone or moved meanwhile.
func (c *call) locked(change func()) bool {
	c.fs.mu.Lock()
	defer c.fs.mu.Unlock()
	if c.isCurrent() {
		change()
	}
	return c.isCurrent()
}

// record is locked, for a change that the reply will carry to the kernel.
func (c *call) record(tell func()) bool {
	return c.locked(func() {
		c.dir.answered = time.Now()
		tell()
		c.fs.noteUse(c.node)
	})
}

func (f *filesystem) renewInterest(n *node) {
	n.dir.ctx = context.Background()
	if f.options.NoKernelCache {
		return
	}
	n.dir.interest = f.tree.Index().NewInterest(func(name string) { f.heard(n, name) })
	n.dir.ctx = n.dir.interest.Context(n.dir.ctx)
	if n.dir.restsAt.IsZero() {
		f.use(n.dir)
	}
	n.dir.interest.Remote().RestAt(n.dir.restsAt)
}
