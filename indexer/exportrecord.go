package indexer

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/catfs/catfs/internal/export"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/warehouse"
)

// exportRecord decides which snapshot a directory lists, and keeps those that readers may still ask for.
type exportRecord struct {
	*exportRef
	index *Index

	mu      sync.Mutex // guards what follows, and the record's Exports
	current *Export
	retired map[string]*Export
	used    time.Time
	// doubted is when someone last asked for every change to show.
	doubted time.Time
}

type exportRecords struct {
	mu      sync.Mutex
	records map[string]*exportRecord
	sweptAt int
}

func (all *exportRecords) get(x *Index, ref *exportRef) *exportRecord {
	key := ref.key()
	all.mu.Lock()
	defer all.mu.Unlock()
	if r := all.records[key]; r != nil && r.database == ref.database {
		return r
	} else if r != nil { // of a request that overlapped a reload
		r.mu.Lock()
		r.retire()
		r.mu.Unlock()
	}
	if all.records == nil {
		all.records = map[string]*exportRecord{}
	}
	if len(all.records) >= 2*max(all.sweptAt, minSweep) { // there is no end to the tables and predicates that can be asked for
		maps.DeleteFunc(all.records, func(_ string, r *exportRecord) bool { return r.abandonIfIdle() })
		all.sweptAt = len(all.records)
	}
	all.records[key] = &exportRecord{exportRef: ref, index: x, retired: map[string]*Export{}, used: time.Now()}
	return all.records[key]
}

func (all *exportRecords) list() []*exportRecord {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Values(all.records))
}

func (r *exportRecord) abandonIfIdle() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if idle := time.Since(r.used); idle < retention || r.filter == nil && idle < disuse {
		return false
	}
	r.retire()
	go r.source.Outdate() // the kernel may still list it
	return true
}

// DoubtExports renews the snapshots at and below a path in the mount, except those that their database can prove current.
func (x *Index) DoubtExports(place string) {
	for _, r := range x.exports.list() {
		if place != "" && !warehouse.Within(place, r.place) {
			continue
		}
		r.mu.Lock()
		r.doubted = time.Now()
		isRead := r.current != nil && !r.current.began.IsZero()
		if r.current != nil {
			r.current.failure = nil
		}
		if r.mu.Unlock(); isRead {
			r.source.Outdate()
		}
	}
}

// removeIf is for the end of a mount or of a catalog, after which nothing could name the snapshots.
func (all *exportRecords) removeIf(hasEnded func(*exportRecord) bool) {
	for _, r := range all.list() {
		if !hasEnded(r) {
			continue
		}
		all.mu.Lock()
		if all.records[r.key()] == r {
			delete(all.records, r.key())
		}
		all.mu.Unlock()
		r.mu.Lock()
		r.retire()
		for _, e := range r.retired {
			e.remove()
		}
		r.mu.Unlock()
	}
}

func (r *exportRecord) read(ctx context.Context) (ExportView, error) {
	r.mu.Lock()
	doubted := r.doubted
	r.mu.Unlock()
	state, err := r.source.State(remote.Since(ctx, doubted))
	if err != nil {
		return ExportView{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.used = time.Now(); r.current != nil && !r.current.standsFor(state, doubted) {
		r.retire()
	}
	if r.current == nil && len(state.Columns) > 0 {
		r.current = newExport(r, state)
	}
	if e := r.current; e != nil && e.began.IsZero() {
		e.commits = state.Commits
	}
	return ExportView{r.current, state, r}, nil
}

// standsFor reports whether a snapshot can stay listed. One that has not been taken is never too old.
func (e *Export) standsFor(state *export.State, doubted time.Time) bool {
	switch ttl := e.record.index.ttl; {
	case e.lost || e.mark != state.Mark || !slices.Equal(e.columns, state.Columns):
		return false
	case e.began.IsZero() || state.Commits != "" && state.Commits == e.commits:
		return true
	default:
		return e.began.After(doubted) && (ttl == 0 || time.Since(e.began) < ttl)
	}
}

// retire needs r.mu.
func (r *exportRecord) retire() {
	e := r.current
	if e == nil {
		return
	}
	r.current, r.retired[e.Name] = nil, e
	time.AfterFunc(retention, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.retired, e.Name)
		e.remove()
	})
}

func (r *exportRecord) findRetired(name string) *Export {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.retired[name]
}
