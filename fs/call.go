package fs

import (
	"context"
	"time"
)

// call is one request that reads a directory of the tree.
//
// It ignores the kernel's interrupts: any signal raises one, Go programs signal
// themselves all the time, and the read it would abandon is shared with others.
type call struct {
	fs    *filesystem
	node  *node
	dir   *directory
	ctx   context.Context
	epoch uint64
	work  *batch
}

// begin starts a call, unless the directory has gone. f.mu is held.
func (f *filesystem) begin(n *node) (call, bool) {
	if n == nil || n.dir == nil || n.detached {
		return call{}, false
	}
	if n.dir.ctx == nil {
		f.renewInterest(n)
	}
	n.dir.calls++
	return call{fs: f, node: n, dir: n.dir, ctx: n.dir.ctx, epoch: n.dir.epoch, work: f.work.begin()}, true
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
	if c.dir.epoch != c.epoch {
		c.fs.markDirty(c.node)
	}
	c.fs.work.end(c.work)
}

// locked runs change under the lock, unless the directory has gone meanwhile.
func (c *call) locked(change func()) bool {
	c.fs.mu.Lock()
	defer c.fs.mu.Unlock()
	if !c.node.detached {
		change()
	}
	return !c.node.detached
}

// record is locked, for a change that the reply will carry to the kernel.
func (c *call) record(tell func()) bool {
	return c.locked(func() {
		c.dir.answered = time.Now()
		tell()
	})
}

func (f *filesystem) renewInterest(n *node) {
	n.dir.ctx = context.Background()
	if f.options.NoKernelCache {
		return
	}
	n.dir.interest = f.tree.Index().NewInterest(func(name string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		n.dir.epoch++
		n.dir.passMissed(name)
		f.markDirty(n)
	})
	n.dir.ctx = n.dir.interest.Context(n.dir.ctx)
}
