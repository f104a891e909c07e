package indexer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer/internal/foreign"
	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/internal/derived"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/warehouse"
)

// Format reads the tables of one kind whose log says which files are live.
type Format = logged.Format

// Commit is a line of such a table's history.
type Commit = logged.Commit

// ErrNoVersion means that a table has no such version, tag or branch.
var ErrNoVersion = logged.ErrNoVersion

// ReadLogs makes the index read some formats, and keep the files that it rewrites below cacheDir. It comes before any other use.
// Of two formats whose logs are in one table, the first is read.
func (x *Index) ReadLogs(cacheDir string, maxDisk int64, formats ...Format) {
	x.formats, x.derived = formats, derived.New(cacheDir, maxDisk)
}

// DerivedStats counts the files that the index has made.
type DerivedStats = derived.Stats

// DerivedStats returns the counters.
func (x *Index) DerivedStats() DerivedStats { return x.derived.Stats() }

// logRef is a table with a log, and which of its versions is meant.
type logRef struct {
	format Format
	origin string // the catalog that it is read for
	root   string
	at     string
	filter *Filter // nil for the whole table
	// metadata asks the catalog for the current metadata. It is nil if the directory decides.
	metadata func(context.Context) (string, error)
}

// Logged returns the directory as the table's log has it, at a version or now. It returns d for a table with no log that the index reads.
// reload returns the table's definition as it is then.
func (d *Dir) Logged(ctx context.Context, table catalog.Table, at string, reload func(context.Context) (catalog.Table, error)) (*Dir, error) {
	ref := &logRef{origin: d.index.catalog, root: d.path, at: at}
	for _, format := range d.index.formats {
		hasLog, err := table.Format == format.Name(), error(nil)
		if table.Metadata == "" {
			hasLog, err = d.hasLog(ctx, format)
		}
		if err != nil {
			return d, err
		} else if hasLog {
			ref.format = format
			break
		}
	}
	switch {
	case ref.format == nil && table.Metadata != "":
		return d, &FormatError{table.Format, "this catfs was built without the format " + table.Format + ": read the table with an engine"}
	case ref.format == nil:
		return d, nil
	case table.Metadata != "":
		ref.metadata = func(ctx context.Context) (string, error) {
			now, err := reload(ctx)
			if err == nil && (now.Metadata == "" || now.Location != table.Location) {
				err = fmt.Errorf("%s: %w", table.Location, ErrChanged)
			}
			return now.Metadata, err
		}
	default:
		// Hudi can keep a log of another format beside its own, and that may lag.
		if _, err := d.index.cache.StatName(ctx, warehouse.Join(d.path, ".hoodie")); err == nil || errors.Is(err, remote.ErrUnavailable) {
			return d, err
		}
	}
	return &Dir{index: d.index, path: d.path, ino: d.ino, log: ref}, nil
}

// hasLog does not list the table's own directory, which may hold every file that it ever had.
func (d *Dir) hasLog(ctx context.Context, format Format) (bool, error) {
	path := warehouse.Join(d.path, format.LogDir())
	info, err := d.index.cache.StatName(ctx, path)
	isLog := false
	if err == nil && !info.IsRegular() {
		isLog, err = foreign.IsLog(ctx, d.index.cache, path)
	}
	if errors.Is(err, remote.ErrUnavailable) {
		return false, err
	}
	return isLog, nil // whatever else is wrong, listing the directory meets it
}

// LogFormat returns the name of the format whose log decides what the directory lists, or "".
func (d *Dir) LogFormat() string {
	if d.log == nil {
		return ""
	}
	return d.log.format.Name()
}

// LogPath returns the directory that has the log.
func (d *Dir) LogPath() string { return warehouse.Join(d.path, d.log.format.LogDir()) }

func (d *Dir) head(ctx context.Context) (_ logged.Head, err error) {
	table := logged.Table{Root: d.log.root, Store: d.index.cache, Local: d.index.local}
	if d.log.metadata != nil {
		if table.Metadata, err = d.log.metadata(ctx); err != nil {
			return nil, err
		}
	}
	return d.log.format.Head(ctx, table)
}

// FindVersion fails with ErrNoVersion if the table lacks the version that the directory is at.
func (d *Dir) FindVersion(ctx context.Context) error {
	err := d.findVersion(ctx)
	if errors.Is(err, ErrNoVersion) { // another node of a cluster may have polled since this one did
		return d.findVersion(remote.Since(ctx, time.Now()))
	}
	return err
}

func (d *Dir) findVersion(ctx context.Context) error {
	head, err := d.head(ctx)
	if err != nil {
		return err
	}
	if r := d.index.logs.find(d.log.key()); r != nil && r.isAt(head) {
		return nil
	}
	return head.Find(ctx, d.log.at)
}

// History returns a table's versions, oldest first, and then its tags and branches.
func (d *Dir) History(ctx context.Context) ([]Commit, error) {
	head, err := d.head(ctx)
	if err != nil {
		return nil, err
	}
	return head.History(ctx)
}

type logKey struct {
	format   Format
	origin   string
	root, at string
	where    string
}

func (r *logRef) key() logKey {
	key := logKey{format: r.format, origin: r.origin, root: r.root, at: r.at}
	if r.filter != nil {
		key.where = r.filter.key
	}
	return key
}

func (k logKey) String() string {
	return k.format.Name() + "\x00" + k.origin + "\x00" + k.root + "\x00" + k.at + "\x00" + k.where
}

// logRecords holds a small record for each table that has been read. The versions themselves are in the cache.
type logRecords struct {
	mu      sync.Mutex
	records map[logKey]*logRecord
	sweptAt int
}

func (l *logRecords) find(key logKey) *logRecord {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.records[key]
}

func (l *logRecords) get(x *Index, ref *logRef) *logRecord {
	key := ref.key()
	l.mu.Lock()
	defer l.mu.Unlock()
	if r := l.records[key]; r != nil {
		r.used = time.Now()
		return r
	}
	if l.records == nil {
		l.records = map[logKey]*logRecord{}
	}
	if len(l.records) >= 2*max(l.sweptAt, minSweep) { // there is no end to the tables, times and predicates that can be asked for
		maps.DeleteFunc(l.records, func(_ logKey, r *logRecord) bool { return r.isAbandoned() })
		l.sweptAt = len(l.records)
	}
	l.records[key] = &logRecord{index: x, key: key, filter: ref.filter, used: time.Now()}
	return l.records[key]
}

// distrust makes the tables at and below a path be read again from the start.
func (l *logRecords) distrust(path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, r := range l.records {
		if warehouse.Within(path, key.root) {
			r.distrusted.Store(true)
		}
	}
}

// version returns what the log says now.
func (d *Dir) version(ctx context.Context) (*version, error) {
	head, err := d.head(ctx)
	if err != nil {
		return nil, err
	}
	r := d.index.logs.get(d.index, d.log)
	if v := r.kept(); v != nil && v.head == head && !r.distrusted.Load() {
		return v, nil
	}
	r.loading.Lock()
	defer r.loading.Unlock()
	// Whoever held the lock may have read a newer head, and a table must not step back.
	if head, err = d.head(ctx); err != nil {
		return nil, err
	}
	v, err := r.advance(context.WithoutCancel(ctx), head)
	if errors.Is(err, ErrNoVersion) {
		err = fmt.Errorf("%w: %w", err, ErrChanged)
	}
	return v, err
}
