package tree

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer"
)

const (
	// A burst is over after burstGap without an event. One that goes on is cut at maxBurst.
	burstGap = 50 * time.Millisecond
	maxBurst = time.Second
	// catalogRetry is for a catalog that does not load, which may have read nothing that could be watched.
	catalogRetry = 5 * time.Second
	// maxOvertaken is how often in a row a directory may vanish under a look before that is a failure.
	maxOvertaken = 20
)

// Watcher reports what changes at and below an object. It is not safe for concurrent use.
type Watcher struct {
	tree    *Tree
	root    string
	objects map[string]*watched // by path
	wake    chan struct{}
	// rest is how long the last look took. Resting as long keeps a busy writer from costing a whole core.
	rest time.Duration

	mu    sync.Mutex
	stale map[*watched]struct{}
}

// watched is one catalog, namespace, view, table or partition. Its files have an interest of their
// own, so that a change to a catalog does not have each of its tables walked again.
type watched struct {
	object            Object
	seen              sighting
	definition, files *indexer.Interest
	filesStale        atomic.Bool
	overtaken         int
	generation        uint64
}

// Watch starts to watch an object, and returns a change for each thing in it that cannot be listed. Close must follow.
func (t *Tree) Watch(ctx context.Context, o Object) (*Watcher, []Change, error) {
	if o.Kind() == KindInside {
		if _, _, err := t.dataDirOf(ctx, o); err != nil {
			return nil, nil, err
		}
	} else if _, err := t.Find(ctx, o); err != nil {
		return nil, nil, err
	}
	w := &Watcher{tree: t, root: o.Path(), objects: map[string]*watched{}, wake: make(chan struct{}, 1), stale: map[*watched]struct{}{}}
	if o.IsTemporary() || o.Kind() == KindFunction {
		return nil, nil, catalog.Invalidf("%s cannot be watched: name a catalog, a namespace, a table, a partition or a view that is not temporary", o.Path())
	}
	changes := w.look(ctx, []*watched{w.add(o)})
	return w, slices.DeleteFunc(changes, func(c Change) bool { return c.Event != eventFailed }), nil
}

// Close gives up the watches.
func (w *Watcher) Close() {
	for _, one := range w.objects {
		w.remove(one)
	}
}

// Next waits for changes. It fails only when the context ends.
func (w *Watcher) Next(ctx context.Context) ([]Change, error) {
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-w.wake:
		}
		w.waitOutBurst(ctx)
		w.mu.Lock()
		stale := slices.Collect(maps.Keys(w.stale))
		clear(w.stale)
		w.mu.Unlock()
		started := time.Now()
		changes := w.look(ctx, stale)
		w.rest = min(time.Since(started), maxBurst)
		if ctx.Err() == nil && len(changes) > 0 {
			return changes, nil
		}
	}
}

func (w *Watcher) waitOutBurst(ctx context.Context) {
	for limit := time.After(maxBurst); ; {
		select {
		case <-w.wake:
			continue
		case <-time.After(max(burstGap, w.rest)):
		case <-limit:
		case <-ctx.Done():
		}
		return
	}
}

func (w *Watcher) add(o Object) *watched {
	one := &watched{object: o}
	w.objects[o.Path()] = one
	return one
}

func (w *Watcher) remove(one *watched) {
	closeInterest(one.definition)
	closeInterest(one.files)
	delete(w.objects, one.object.Path())
}

func closeInterest(interest *indexer.Interest) {
	if interest != nil {
		interest.Close()
	}
}

func (w *Watcher) markStale(one *watched) {
	w.mu.Lock()
	w.stale[one] = struct{}{}
	w.mu.Unlock()
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// look reads some objects again, and whatever has appeared in them. The changes are in the order of their paths.
func (w *Watcher) look(ctx context.Context, queue []*watched) (changes []Change) {
	for ; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		one := queue[0]
		if w.objects[one.object.Path()] != one {
			continue
		}
		now, children, err := w.read(ctx, one)
		if errors.Is(err, indexer.ErrChanged) && one.overtaken < maxOvertaken {
			one.overtaken++
			one.filesStale.Store(true)
			w.markStale(one)
			continue
		}
		if one.overtaken = 0; err != nil && one.object.Kind() == KindCatalog {
			time.AfterFunc(catalogRetry, func() { w.markStale(one) })
		}
		if change, changed := compare(one.object, one.seen, now); changed {
			changes = append(changes, change)
		}
		if one.seen = now; !now.exists && one.object.Path() != w.root {
			w.remove(one)
		}
		for _, child := range children {
			if w.objects[child.Path()] == nil {
				queue = append(queue, w.add(child))
			}
		}
	}
	sortChanges(changes)
	return changes
}

// read returns how an object is now. An error is in the sighting too.
func (w *Watcher) read(ctx context.Context, one *watched) (now sighting, children []Object, err error) {
	defer closeInterest(one.definition) // last, so that the directories stay watched
	one.definition = w.tree.index.NewInterest(func(string) { w.markStale(one) })
	under := one.definition.Context(ctx)
	switch one.object.Kind() {
	case KindTable, KindInside:
		now, err = w.readTable(under, one)
	case KindView:
		now, err = w.tree.sightView(under, one.object)
	default:
		children, err = w.tree.children(under, one.object)
	}
	if isGone(err) {
		return sighting{}, nil, nil
	}
	if now.exists = true; err != nil {
		// What comes back after the failure is compared with what was there before it.
		now = one.seen
		now.exists, now.failure = true, err.Error()
	}
	return now, children, err
}

func (w *Watcher) readTable(ctx context.Context, one *watched) (sighting, error) {
	table, dir, err := w.tree.dataDirOf(ctx, one.object)
	if err != nil {
		return sighting{}, err
	}
	source := dir.ID() + fingerprint(table.Format, table.Options, table.Columns, table.PartitionColumns, table.Buckets, table.Properties, table.Location)
	generation := w.tree.generationOf(one.object.Catalog)
	if one.generation != generation { // its files were read through a catalog that is no longer polled
		one.generation = generation
		one.filesStale.Store(true)
	}
	if !one.filesStale.Swap(false) && one.seen.exists && one.seen.failure == "" && one.seen.source == source {
		return one.seen, nil
	}
	defer closeInterest(one.files)
	one.files = w.tree.index.NewInterest(func(string) {
		one.filesStale.Store(true)
		w.markStale(one)
	})
	now, err := w.tree.sightTable(one.files.Context(ctx), one.object, table, dir)
	now.source = source
	return now, err
}

// children returns the catalogs, namespaces, or tables and views that an object lists.
func (t *Tree) children(ctx context.Context, o Object) ([]Object, error) {
	entries, err := t.List(ctx, o)
	children := make([]Object, len(entries))
	for i, e := range entries {
		children[i], _ = o.Child(e.Name)
	}
	return children, err
}
