package indexer

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/warehouse"
)

const (
	// retention is how long a path still opens after a commit has taken it out of the listing.
	retention = 15 * time.Minute
	// disuse is how long the record of a whole table lasts unread. Nothing else tells that a table was dropped.
	disuse = 7 * 24 * time.Hour
	// minSweep is half the number of records at which they are first swept.
	minSweep = 1024
	// graceHold keeps a version that the cache has no room for while it is in use, or each lookup would replay the log.
	graceHold = 10 * time.Second
	// maxPassEntries bounds the names in the old listings of one table that readers may still be in the middle of.
	maxPassEntries = 1 << 22
)

// logRecord is what outlasts a version of a table: what readers of earlier ones may still ask for.
type logRecord struct {
	index      *Index
	key        logKey
	filter     *Filter
	used       time.Time  // under the lock of logRecords
	loading    sync.Mutex // held while a version is read, so that many requests share that
	distrusted atomic.Bool

	mu     sync.Mutex
	held   *version
	hold   *time.Timer
	served *int64 // the number of the last version that was read

	// retired holds the files that have left a directory, and nil for a directory that has gone, by path.
	retired map[string]retiredName
	passes  []oldPass // oldest first
	sweep   *time.Timer
}

type retiredName struct {
	file  *LoggedFile
	until time.Time
}

type oldPass struct {
	*listing
	until time.Time
}

func (r *logRecord) kept() *version {
	r.mu.Lock()
	defer r.mu.Unlock()
	v, cached := r.index.cache.Kept(r.key.String()).(*version)
	if r.held == nil {
		return v
	}
	if !cached {
		r.hold.Reset(graceHold)
	}
	return r.held
}

// isAbandoned needs the lock of logRecords.
func (r *logRecord) isAbandoned() bool {
	if r.key.at+r.key.where != "" {
		return time.Since(r.used) > retention
	}
	return time.Since(r.used) > disuse && r.kept() == nil
}

func (r *logRecord) isAt(head logged.Head) bool {
	v := r.kept()
	return v != nil && v.head == head
}

func (r *logRecord) keep(v *version) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.index.cache.Keep(r.key.String(), v)
	if r.held, r.served = v, nil; v.Number != nil {
		r.served = new(*v.Number) // it may point into the version, which must not outlast its eviction
	}
	if r.hold != nil {
		r.hold.Reset(graceHold)
		return
	}
	r.hold = time.AfterFunc(graceHold, r.letGo)
}

// letGo ends the hold. If the table has been removed, its old paths open nothing, so they go too.
func (r *logRecord) letGo() {
	r.mu.Lock()
	r.held = nil
	r.mu.Unlock()
	if wasRemoved(r.key.root) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.retired, r.passes = nil, nil
	}
}

// wasRemoved is false if what is above has gone too, as that may be a disk that will return.
func wasRemoved(root string) bool {
	if warehouse.IsObject(root) {
		return false
	}
	_, err := warehouse.Stat(root)
	_, above := warehouse.Stat(filepath.Dir(root))
	return warehouse.IsMissing(err) && above == nil
}

// advance returns the version at a head. r.loading is held.
func (r *logRecord) advance(ctx context.Context, head logged.Head) (*version, error) {
	previous, distrusted := r.kept(), r.distrusted.Swap(false)
	if previous != nil && previous.head == head && !distrusted {
		return previous, nil
	}
	seed := previous
	for _, at := range []string{r.key.at, ""} {
		if whole := r.index.logs.find(logKey{format: r.key.format, origin: r.key.origin, root: r.key.root, at: at}); seed == nil && whole != nil {
			seed = whole.kept()
		}
	}
	if distrusted {
		seed = nil
	}
	v, err := r.load(ctx, head, r.key.at, seed)
	if err != nil {
		if distrusted {
			r.distrusted.Store(true)
		}
		return nil, err
	}
	if previous != nil {
		r.retire(previous, v, false)
	} else if r.served != nil && (v.Number == nil || *v.Number != *r.served) {
		// The version that readers have seen was evicted. If the log no longer has it, they cannot be helped.
		if seen, err := r.load(ctx, head, logged.Pin(*r.served), v); err == nil {
			r.retire(seen, v, true)
		}
	}
	r.keep(v)
	return v, nil
}

func (r *logRecord) load(ctx context.Context, head logged.Head, at string, seed *version) (*version, error) {
	var other *logged.Version
	if seed != nil {
		other = seed.Version
	}
	loaded, err := head.Load(ctx, at, other)
	if err != nil {
		return nil, err
	}
	if loaded == other && seed.record == r {
		return &version{head, seed.versionDirs}, nil
	}
	if r.filter == nil {
		return &version{head, newVersionDirs(r, loaded, seed)}, nil
	}
	var earlier *sieve
	if seed != nil {
		earlier = seed.sieve
	}
	s := r.filter.sift(ctx, loaded, earlier)
	dirs := newVersionDirs(r, s.apply(loaded), seed)
	dirs.sieve, dirs.weight = s, dirs.weight+s.weight()
	return &version{head, dirs}, nil
}

// retire remembers what one version lists and the next does not. With all, that includes directories that were never read.
func (r *logRecord) retire(old, now *version, all bool) {
	if old.versionDirs == now.versionDirs {
		return
	}
	old.superseded.Store(true)
	until, gone := time.Now().Add(retention), map[string]*LoggedFile{}
	var passes []oldPass
	for path, dir := range old.dirs {
		next := now.dirs[path]
		if next == nil {
			gone[path] = nil
		} else if next.signature == dir.signature {
			continue
		}
		if all {
			_, _ = old.list(path)
		}
		// Nobody read it in that version, if it has only an earlier listing.
		l := cmp.Or(dir.listed.Load(), dir.earlier.Load())
		if l == nil {
			continue
		}
		passes = append(passes, oldPass{l, until})
		stays := now.identities(next)
		for _, e := range l.entries {
			if e.file != nil && !stays[e.file.identity] {
				gone[warehouse.Join(path, e.name)] = e.file
			}
		}
	}
	r.remember(gone, passes, until)
}

// retireLate is for a listing that a request finished after a commit had overtaken it. Later versions know nothing of that one.
func (r *logRecord) retireLate(path string, l *listing) {
	until, names := time.Now().Add(retention), make(map[string]*LoggedFile, len(l.entries))
	for _, e := range l.entries {
		names[warehouse.Join(path, e.name)] = e.file
	}
	r.remember(names, []oldPass{{l, until}}, until)
}

func (r *logRecord) remember(gone map[string]*LoggedFile, passes []oldPass, until time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.retired == nil {
		r.retired = map[string]retiredName{}
	}
	for path, file := range gone {
		r.retired[path] = retiredName{file, until}
	}
	r.passes = append(r.passes, passes...)
	room, first := maxPassEntries, len(r.passes)
	for ; first > 0 && room > 0; first-- {
		room -= len(r.passes[first-1].entries) + 1
	}
	if r.passes = slices.Delete(r.passes, 0, first); r.sweep == nil && len(r.passes)+len(r.retired) > 0 {
		r.sweep = time.AfterFunc(retention, r.expire)
	}
}

// expire lets go of what is past its time. The kernel forgets it when the table is next compared.
func (r *logRecord) expire() {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(r.retired, func(_ string, name retiredName) bool { return now.After(name.until) })
	r.passes = slices.DeleteFunc(r.passes, func(p oldPass) bool { return now.After(p.until) })
	if r.sweep = nil; len(r.passes)+len(r.retired) > 0 {
		r.sweep = time.AfterFunc(time.Minute, r.expire)
	}
}

// findRetired returns a file, or nil for a directory, that was at a path not long ago.
func (r *logRecord) findRetired(path string) (_ *LoggedFile, found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name, found := r.retired[path]
	return name.file, found
}

// findPass looks in the newest version too, since the kernel may have given a reader a later listing than the request's own.
func (r *logRecord) findPass(path string, generation uint64) *listing {
	if v := r.kept(); v != nil && v.dirs[path] != nil {
		if l := v.dirs[path].listed.Load(); l != nil && l.generation == generation {
			return l
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range slices.Backward(r.passes) {
		if p.generation == generation {
			return p.listing
		}
	}
	return nil
}
