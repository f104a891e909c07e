package fs

import (
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/catfs/catfs/internal/contain"
)

const (
	lockCheck = 5 * time.Second
	// lockChecks in a row must fail. They are counted, not timed, as a machine may be suspended.
	lockChecks = 12
)

// failRequest answers a request that panicked.
func (f *filesystem) failRequest(fault any) fuse.Status {
	f.logPanic(f.mountpoint, contain.Recovered(fault))
	return fuse.EIO
}

func (f *filesystem) logPanic(path string, caught *contain.Panic) {
	f.options.Logger.Error(caught.Error(), "path", path, "errno", "EIO", "stack", caught.Stack)
}

// survives runs work for a node, and reports whether it did not panic.
func (f *filesystem) survives(n *node, work func()) bool {
	caught := contain.Catch(work)
	if caught != nil {
		f.logPanic(f.pathOf(n, ""), caught)
	}
	return caught == nil
}

// watchLock ends the process if a panic has left f.mu locked. Every request would then hang, and a dead mount at least says so.
func (f *filesystem) watchLock(served <-chan struct{}) {
	ticker := time.NewTicker(lockCheck)
	defer ticker.Stop()
	var had chan struct{}
	for failed := 0; failed < lockChecks; {
		if failed == 0 {
			had = make(chan struct{})
			go func(had chan struct{}) {
				f.mu.Lock()
				defer f.mu.Unlock()
				close(had)
			}(had)
		}
		select {
		case <-served:
			return
		case <-ticker.C:
		}
		select {
		case <-had:
			failed = 0
		default:
			failed++
		}
	}
	panic("the lock on the kernel's inodes is stuck: catfs has a bug, so please report this")
}
