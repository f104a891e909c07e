package fs

import (
	"context"
	"time"

	"github.com/catfs/catfs/internal/remote"
)

// The kernel keeps a directory long after its last use, and a server must not be polled for all that find has
// ever seen. Renewing a lease is the one sign of use that reaches here. So a directory whose lease has not been
// renewed for a while rests, with the kernel's caches as they are, and the next renewal waits until they are right.
const (
	// remoteLease is the longest of a directory whose catalog is on a server.
	remoteLease = 10 * time.Second
	// restPolls is how many polls a directory stays awake for after its last renewal.
	restPolls = 12
	// wakeWait bounds that wait, since the process that asks may hold a lock that a notification needs.
	wakeWait = 2 * time.Second
)

// use keeps a directory awake. f.mu is held.
func (f *filesystem) use(d *directory) {
	d.restsAt = time.Now().Add(2*shortLease + restPolls*f.options.Poll)
	if d.interest != nil {
		d.interest.Remote().RestAt(d.restsAt)
	}
}

func (d *directory) readsServer() bool { return d.interest != nil && !d.interest.Remote().IsEmpty() }

// bound shortens a lease, so that it ends before the directory rests. f.mu is held.
func (n *node) bound(lease time.Duration) time.Duration {
	for above := n; above != nil; above = above.parent {
		if above.dir.readsServer() {
			return max(0, min(lease, remoteLease, time.Until(n.dir.restsAt)))
		}
	}
	return lease
}

// rouse notes the use of a directory and those above it. If any was resting, it first finds what has changed there.
func (f *filesystem) rouse(n *node) {
	if resting := f.resting(n); len(resting) > 0 {
		for _, interest := range resting {
			interest.Renew(context.Background())
		}
		f.awaitWorkers(n)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for ; n != nil; n = n.parent {
		f.use(n.dir)
	}
}

func (f *filesystem) resting(n *node) (interests []*remote.Interest) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for now := time.Now(); n != nil; n = n.parent {
		if !now.Before(n.dir.restsAt) && n.dir.readsServer() {
			interests = append(interests, n.dir.interest.Remote())
		}
	}
	return interests
}

func (f *filesystem) awaitWorkers(n *node) {
	f.mu.Lock()
	working, within := false, scopeOf(n.names())
	for ; n != nil; n = n.parent {
		working = working || n.dir.working
	}
	f.mu.Unlock()
	if working {
		ctx, cancel := context.WithTimeout(context.Background(), wakeWait)
		defer cancel()
		_ = f.flush(ctx, within)
	}
}
