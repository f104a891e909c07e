package fs

import (
	"slices"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// The kernel keeps inodes until the machine is short of memory, and each has a node here. So past a limit,
// it is asked to let go of the directories that it has asked about least recently, with all that is in them.
const (
	// forgetPause lets the kernel's FORGET requests arrive before what is left is counted.
	forgetPause = 10 * time.Millisecond
	// pruneBatch is how many inodes go in one notification.
	pruneBatch = 4096
)

// held counts the inodes and misses that can be taken from the kernel. f.mu is held.
func (f *filesystem) held() int {
	if f.canPrune {
		return f.nodes.lasting + f.misses
	}
	return f.nodes.lasting - f.nodes.dirs + f.misses
}

// isCrowded reports that readers have outrun the pruning. Listings then give names only. f.mu is held.
func (f *filesystem) isCrowded() bool { return f.held() > f.options.MaxInodes+f.options.MaxInodes/4 }

// noteUse makes a directory and those above it the newest, and starts pruning if that is due. f.mu is held.
func (f *filesystem) noteUse(n *node) {
	for ; n != nil && !n.detached; n = n.parent {
		f.makeNewest(n)
	}
	if f.held() <= f.options.MaxInodes {
		return
	}
	if f.fruitless = 0; !f.pruning {
		f.pruning = true
		go f.prune()
	}
}

func (f *filesystem) makeNewest(n *node) {
	if n.dir.recency == nil {
		n.dir.recency = f.byRecency.PushBack(n)
	} else {
		f.byRecency.MoveToBack(n.dir.recency)
	}
}

func (f *filesystem) unlist(d *directory) {
	if d.recency != nil {
		f.byRecency.Remove(d.recency)
		d.recency = nil
	}
}

// prune gives up once it has tried each directory with no gain: the rest is in use.
func (f *filesystem) prune() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.held() > f.options.MaxInodes && f.fruitless < f.byRecency.Len() {
		before := f.nodes.removed
		dirs, inodes := f.chooseOldest(f.held() - f.options.MaxInodes + f.options.MaxInodes/16)
		f.fruitless += len(dirs)
		f.mu.Unlock()
		for batch := range slices.Chunk(inodes, pruneBatch) {
			f.kernel.PruneNotify(batch)
		}
		// A directory that stays is read again, which gives its inodes far sooner than a lookup of each.
		for _, id := range dirs {
			f.kernel.InodeNotify(id, 0, 0)
		}
		time.Sleep(forgetPause)
		f.mu.Lock()
		if f.nodes.removed != before {
			f.fruitless = 0
		}
	}
	f.pruning = false
}

// chooseOldest takes the misses from directories that hold an excess between them, and returns what is to be pruned. f.mu is held.
func (f *filesystem) chooseOldest(excess int) (dirs, inodes []uint64) {
	for left := f.byRecency.Len(); left > 0 && excess > 0; left-- {
		n := f.byRecency.Front().Value.(*node)
		if f.makeNewest(n); len(n.dir.children) == 0 && !f.canPrune { // what stays is in use, and is tried again last
			f.unlist(n.dir)
		}
		excess -= len(n.dir.misses)
		f.takeMisses(n)
		dirs = append(dirs, n.id)
		for _, child := range n.dir.children {
			switch {
			case child.open != nil, len(child.writers) > 0:
				continue
			case f.canPrune:
				inodes = append(inodes, child.id)
			case child.dir != nil: // taking its name would make getcwd fail for a process inside
				continue
			default:
				f.enqueue(n, notice{node: child, name: child.name})
			}
			excess--
		}
		if f.canPrune && n.parent != nil {
			inodes = append(inodes, n.id)
			excess--
		}
	}
	return dirs, inodes
}

// supportsPruning reports whether the kernel can be asked to drop an inode if nothing uses it: Linux 6.18.
var supportsPruning = func(kernel *fuse.Server) bool { return kernel.KernelSettings().SupportsNotify(fuse.NOTIFY_PRUNE) }
