package fs

import (
	"slices"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// notice takes something back from the kernel: the name in a directory if there
// is one, and otherwise the node's attributes and content.
type notice struct {
	node        *node // nil for a cached miss
	name        string
	keepContent bool
}

const (
	// replyWindow is how long the kernel may take to act on a reply.
	replyWindow = time.Second
	firstRetry  = 200 * time.Microsecond
	lastRetry   = 50 * time.Millisecond
)

// notify queues a notice for a directory's worker. f.mu is held.
func (f *filesystem) notify(queue *node, taken notice) {
	if !f.options.NoKernelCache {
		f.enqueue(queue, taken)
	}
}

func (f *filesystem) enqueue(queue *node, taken notice) {
	queue.dir.notices = append(queue.dir.notices, taken)
	f.wake(queue)
}

// deliver sends a directory's notices, and ends work when they have all taken effect.
//
// A notice can overtake the reply that it takes back. The kernel then says
// ENOENT and goes on to cache the old answer, so while such a reply may be on
// its way, the notice is repeated.
func (f *filesystem) deliver(dir *node, work *task) {
	f.mu.Lock()
	notices, deadline := dir.dir.notices, dir.dir.answered.Add(replyWindow)
	dir.dir.notices = nil
	f.mu.Unlock()
	missed := f.send(dir, notices)
	go func() {
		for pause := firstRetry; len(missed) > 0 && time.Now().Before(deadline); pause = min(2*pause, lastRetry) {
			time.Sleep(pause)
			missed = f.send(dir, missed)
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.work.end(work)
	}()
}

// send returns the notices for which the kernel had nothing, though it should.
func (f *filesystem) send(dir *node, notices []notice) []notice {
	missed := slices.DeleteFunc(notices, func(taken notice) bool {
		f.counters.notifications.Add(1)
		switch {
		case taken.name != "":
			return f.kernel.EntryNotify(dir.id, taken.name) != fuse.ENOENT
		case taken.keepContent:
			return f.kernel.InodeNotify(taken.node.id, -1, 0) != fuse.ENOENT
		}
		return f.kernel.InodeNotify(taken.node.id, 0, 0) != fuse.ENOENT
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(missed, func(taken notice) bool {
		return taken.name != "" && dir.detached || taken.node != nil && taken.node.lookups == 0
	})
}
