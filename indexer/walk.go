package indexer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/internal/contain"
)

const (
	// walkers is above the core count, because a cold walk mostly waits for the disk.
	walkers = 16
	// steadyAttempts is how often a walk is repeated to get one that no change interrupts.
	steadyAttempts = 3
	// maxAttempts is how often it is repeated when a directory vanishes under it.
	maxAttempts = 20
	// maxVisits bounds the ways to one directory, which symlinks can multiply without any loop.
	maxVisits = 100
)

// Progress is told how much of some work is done. total is 0 while it is unknown.
// It may be called from several goroutines at once.
type Progress func(what string, done, total int)

// walked is a directory and all that is listed below it.
type walked struct {
	content *Content
	subdirs []*walked
}

func (w *walked) equal(other *walked) bool {
	return other != nil && sameEntries(w.content.listing, other.content.listing) &&
		slices.EqualFunc(w.subdirs, other.subdirs, (*walked).equal)
}

// Walk lists the directory and everything below it. progress may be nil.
func (d *Dir) Walk(ctx context.Context, progress Progress) (*Snapshot, error) {
	if d.log != nil {
		return d.walkLogged(ctx, progress)
	} else if d.export != nil {
		return d.walkExported(ctx, false)
	}
	var previous *walked
	for attempt := 1; ; attempt++ {
		var interrupted atomic.Bool
		interest := d.index.NewInterest(func(string) { interrupted.Store(true) })
		interest.Remote().RestAt(time.Now()) // or a long walk would poll all that it has seen
		root, err := d.walkOnce(interest.Context(ctx), progress)
		// A rename between two directories can hide a file from both listings.
		// Only once its events are in is it known whether that happened.
		steady := d.index.Settle(ctx) == nil && !interrupted.Load()
		pollReason := interest.PollReason()
		interest.Close()
		switch {
		case errors.Is(err, ErrChanged) && attempt < maxAttempts:
			continue
		case errors.Is(err, ErrChanged):
			return nil, fmt.Errorf("%w, while it was being listed: try again", err)
		case err != nil:
			return nil, err
		}
		if steady = steady || root.equal(previous); steady || attempt >= steadyAttempts {
			return newSnapshot(root, pollReason, !steady), nil
		}
		previous = root
	}
}

func (d *Dir) walkOnce(ctx context.Context, progress Progress) (*walked, error) {
	group, ctx := contain.WithContext(ctx)
	group.SetLimit(logged.Workers(d.path, walkers))
	var listed atomic.Int64
	var visits sync.Map // a linked directory's path to its *atomic.Int32
	var visit func(*Dir, *walked) error
	visit = func(dir *Dir, into *walked) (err error) {
		if dir.linked {
			if count, _ := visits.LoadOrStore(dir.path, new(atomic.Int32)); count.(*atomic.Int32).Add(1) > maxVisits {
				return fmt.Errorf("symlinks lead to %s in over %d ways, and each repeats its rows: remove some", dir.path, maxVisits)
			}
		}
		if into.content, err = dir.readComplete(ctx); err != nil {
			return err
		}
		if progress != nil {
			progress("directories listed", int(listed.Add(1)), 0)
		}
		for e := range into.content.listing.All() {
			if !e.IsDir() || into.content.exclude(e) != nil {
				continue
			}
			subdir, result := into.content.Subdir(e), &walked{}
			into.subdirs = append(into.subdirs, result)
			// Waiting for a free walker could deadlock, since they all may be waiting too.
			if !group.TryGo(func() error { return visit(subdir, result) }) {
				if err := visit(subdir, result); err != nil {
					return err
				}
			}
		}
		return nil
	}
	root := &walked{}
	group.Go(func() error { return visit(d, root) })
	return root, group.Wait()
}

func (d *Dir) readComplete(ctx context.Context) (*Content, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	content, err := d.Read(ctx)
	if errors.Is(err, ErrChanged) {
		d.index.cache.Invalidate(d.path) // a polled parent would go on listing it
	}
	if err != nil {
		return nil, err
	}
	return content.Complete(ctx)
}
