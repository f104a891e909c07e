package fs

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/warehouse"
)

// passLife bounds how long a reader that gave up keeps a listing in memory.
const passLife = 5 * time.Second

// unlistable is the signature of a directory that cannot be listed. No other is even.
const unlistable = 2

// maxMissed bounds the names that a pass remembers as changed.
const maxMissed = 1 << 17

// pass is one view that serves all the requests of a listing, so that a directory
// that is being written, or is too large to cache, is not read again for each.
type pass struct {
	view tree.View
	summary

	epoch    uint64              // the directory's, before the view was read
	missed   map[string]struct{} // names that have changed since
	outdated bool                // more than those may have
	expiry   *time.Timer
}

// summary is what the kernel's copy of a listing amounts to.
type summary struct {
	signature   uint64 // never 0
	omitsDotDot bool
}

func summarize(ctx context.Context, n *node, view tree.View) summary {
	sum, used := uint64(0), addToCachePage(0, ".")
	for e, err := range view.Entries(ctx, 0) {
		if err != nil {
			return summary{signature: unlistable}
		}
		sum += inodeNumber(n, &e) + uint64(e.Info.Mode&unix.S_IFMT)
		used = addToCachePage(used, e.Name)
	}
	// A reader whose last name has been removed is not found in the kernel's new
	// copy. The kernel then asks the server, unless the copy ends exactly on a page
	// boundary: there it reports the end of the directory. So no copy may end there.
	return summary{signature: sum<<1 | 1, omitsDotDot: addToCachePage(used, "..") == os.Getpagesize()}
}

// addToCachePage returns how much of its last page the kernel's copy uses, with one more name.
func addToCachePage(used int, name string) int {
	const header = 24
	size := (header + len(name) + 7) &^ 7
	if used+size > os.Getpagesize() {
		return size
	}
	return used + size
}

// passAt returns the pass that serves a listing from an offset.
func (c *call) passAt(offset uint64) (*pass, error) {
	var p *pass
	if offset >= warehouse.MinCursor {
		c.locked(func() { p = c.dir.pass })
	}
	if p != nil {
		c.epoch = p.epoch
		return p, nil
	}
	// Past the start, the directory must still be the one that the reader opened.
	if offset > 0 && !c.stillSameDir() {
		return nil, indexer.ErrChanged
	}
	// It hears of changes from before its view is read, and serves other requests only after.
	p = &pass{}
	c.locked(func() {
		p.epoch, c.dir.passEpoch, c.dir.opening = c.dir.epoch, c.dir.epoch, append(c.dir.opening, p)
		c.dir.dropPass()
	})
	var view tree.View
	var found summary
	var err error
	caught := contain.Catch(func() {
		if view, err = c.tree.View(c.ctx); err == nil {
			found = summarize(c.ctx, c.node, view)
		}
	})
	if caught != nil {
		view, err = c.fs.tree.Broken(c.ctx, c.tree, caught)
		found = summary{signature: unlistable}
	}
	c.fs.mu.Lock()
	defer c.fs.mu.Unlock()
	c.dir.opening = slices.DeleteFunc(c.dir.opening, func(other *pass) bool { return other == p })
	if !c.isCurrent() {
		return p, cmp.Or(err, indexer.ErrChanged)
	}
	p.view, p.summary = view, found
	// Only the newest serves others: no reader may get what is older than the start of its pass.
	if p.epoch == c.dir.passEpoch && err == nil && !p.outdated && found.signature != unlistable {
		c.dir.dropPass()
		c.dir.pass = p
	}
	return p, err
}

func (c *call) stillSameDir() bool {
	info, err := c.stat()
	return err != nil || c.locked(func() { c.fs.updateDir(c.node, info) })
}

// passMissed tells the passes of a change to one name, or to any if it is "".
func (d *directory) passMissed(name string) {
	for _, p := range d.opening {
		p.miss(name)
	}
	if d.pass != nil {
		if d.pass.miss(name); d.pass.outdated {
			d.dropPass()
		}
	}
}

func (p *pass) miss(name string) {
	if p.outdated = p.outdated || name == "" || len(p.missed) >= maxMissed; p.outdated {
		return
	}
	if p.missed == nil {
		p.missed = map[string]struct{}{}
	}
	p.missed[name] = struct{}{}
}

// continuePass keeps the pass for the reader's next request, or lets it go.
func (c *call) continuePass(p *pass, ended bool) {
	switch d, f := c.dir, c.fs; {
	case d.pass != p:
	case ended:
		d.dropPass()
	case p.expiry != nil:
		p.expiry.Reset(passLife)
	default:
		p.expiry = time.AfterFunc(passLife, func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			if d.pass == p {
				d.dropPass()
			}
		})
	}
}

func (d *directory) dropPass() {
	if d.pass != nil && d.pass.expiry != nil {
		d.pass.expiry.Stop()
	}
	d.pass = nil
}

// updateListing records which listing the kernel may have, and takes back an older one.
func (f *filesystem) updateListing(n *node, signature uint64) {
	if n.dir.listed != 0 && n.dir.listed != signature && !f.options.NoKernelCache {
		// A reply on its way can refill the cache after the notice. The kernel
		// drops that too, once it sees another mtime than the one it began with.
		if n.dir.listedAt == n.shownMtime() {
			n.dir.nudge++
		}
		f.notify(n, notice{node: n})
	}
	n.dir.listed = signature
}
