package indexer

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/warehouse"
)

// A reader that lists one partition after another is walking the table, and
// waits for each in turn. So the next ones are read on another core. As with
// the kernel's read-ahead, the lead grows with the evidence, and stays in the table.
const (
	leadPerListing = 8
	maxLead        = 256

	maxWalks  = 16
	walkPause = time.Second
)

// readAhead follows the listing of one directory's subdirectories.
type readAhead struct {
	mu      sync.Mutex
	listed  int    // by the reader
	fetched int    // by the reader or ahead of it
	cursor  uint64 // of the last one fetched
	running bool
	ended   bool
}

// walks holds the read-aheads that were used last. A walk must outlast its Dir: if the kernel
// drops the subdirectories that it has not reached, each is looked up again through another.
type walks struct {
	mu     sync.Mutex
	recent []walk // the newest last
}

type walk struct {
	path  string
	ahead *readAhead
	used  time.Time
}

func (d *Dir) walk() *readAhead {
	if d.IsFiltered() {
		return &d.ahead
	}
	w := d.index.walks
	w.mu.Lock()
	defer w.mu.Unlock()
	own := walk{d.path, nil, time.Now()}
	if d.log != nil {
		own.path += "\x00" + d.log.at + "\x00" + d.inside
	}
	w.recent = slices.DeleteFunc(w.recent, func(old walk) bool {
		isOver := own.used.Sub(old.used) > walkPause
		if old.path == own.path && !isOver {
			own.ahead = old.ahead
		}
		return isOver || old.path == own.path
	})
	own.ahead = cmp.Or(own.ahead, &d.ahead)
	w.recent = append(w.recent[max(0, len(w.recent)-maxWalks):], own)
	return own.ahead
}

// NoteListing says that a reader is listing the directory, and so may go on to its siblings.
func (d *Dir) NoteListing() {
	if d.parent == nil || d.index.readAheadRoom == 0 || d.noted.Swap(true) {
		return
	}
	r := d.parent.walk()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listed++
	r.fetched = max(r.fetched, r.listed)
	if r.cursor == 0 && r.listed > 1 {
		r.cursor = d.cursor
	}
	if r.cursor != 0 && !r.running && !r.ended && r.fetched-r.listed < r.lead()/2 {
		r.running = true
		contain.Go(func() { d.parent.fetchSubdirs(r) }) // the reader meets the same panic, and reports it
	}
}

func (r *readAhead) lead() int { return min((r.listed-1)*leadPerListing, maxLead) }

func (d *Dir) fetchSubdirs(r *readAhead) {
	fetch := d.fetchFromStore
	if d.log != nil {
		fetch = d.fetchFromLog
	}
	r.mu.Lock()
	after := r.cursor
	r.mu.Unlock()
	if paused := fetch(context.Background(), r, after); !paused {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.running, r.ended = false, true
	}
}

// fetchFromLog reads footers. It needs no room, as a version is weighed with all its listings.
func (d *Dir) fetchFromLog(ctx context.Context, r *readAhead, after uint64) (paused bool) {
	view, err := d.ReadLogged(ctx)
	if err != nil {
		return false
	}
	entries, err := view.After(after)
	if err != nil {
		return false
	}
	for e := range entries {
		if e.Dir == nil {
			continue
		}
		_, _ = view.version.list(e.Dir.inside) // an error is left for the reader to meet
		if !r.advance(e.Cursor, maxLead) {
			return true
		}
	}
	return false
}

func (d *Dir) fetchFromStore(ctx context.Context, r *readAhead, after uint64) (paused bool) {
	var weight atomic.Int64 // of the last one that was read
	fetch := func(path string) error {
		listing, err := d.index.cache.List(ctx, path)
		if err == nil {
			weight.Store(int64(listing.Weight()))
		}
		return err
	}
	var far contain.Group
	far.SetLimit(logged.Workers(warehouse.ObjectScheme, 1))
	if content, err := d.Read(ctx); err == nil {
		for e := range content.After(after) {
			if !e.IsDir() || e.LinkErr() != nil {
				continue
			}
			if path := content.listing.PathOf(e); warehouse.IsObject(path) {
				far.Go(func() error { return fetch(path) })
			} else {
				_ = fetch(path) // an error is left for the reader to meet
			}
			if !r.advance(warehouse.Cursor(e.Name), int(min(d.index.readAheadRoom/max(1, weight.Load()), maxLead))) {
				return true
			}
		}
	}
	return false
}

// advance counts one more as fetched, and reports whether to go on. room is how many like it may wait for the reader.
func (r *readAhead) advance(cursor uint64, room int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fetched, r.cursor = r.fetched+1, cursor
	r.running, r.ended = r.fetched-r.listed < min(r.lead(), room), room == 0
	return r.running
}
