package indexer

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/reshape"
	"github.com/catfs/catfs/warehouse"
)

// byPartition is where a table whose files are listed flat also has them arranged by partition.
const byPartition = ".meta/partitions"

// version is one state of a table with a log, and the head that it was read at.
type version struct {
	head logged.Head
	*versionDirs
}

// versionDirs arranges a version's files in directories. No file is opened until its directory is read.
type versionDirs struct {
	*logged.Version
	record  *logRecord
	schema  uint64 // a hash of the schema
	dirs    map[string]*versionDir
	layouts *reshape.Layouts
	fits    sync.Map // a *reshape.Layout to whether its files read right as they are
	// deleteFiles holds those that were found to exist.
	deleteFiles sync.Map
	sieve       *sieve // nil unless it is filtered
	weight      int
	// superseded is set before the next version looks at what has been listed of this one.
	superseded atomic.Bool
}

type versionDir struct {
	files   []placedFile
	subdirs []string
	// signature is the same for two that list the same.
	signature uint64

	reading sync.Mutex
	listed  atomic.Pointer[listing]
	// earlier is the directory's listing in another version, whose files need not be opened again.
	earlier atomic.Pointer[listing]
}

type placedFile struct {
	*logged.File
	// identity stands for the file, its deletes and the schema.
	identity uint64
}

// listing is a directory of one version, sorted by name.
type listing struct {
	entries    []listedName
	generation uint64
}

type listedName struct {
	name string
	file *LoggedFile // nil for a directory
}

func (v *version) Weight() int { return v.weight }

func newVersionDirs(r *logRecord, loaded *logged.Version, seed *version) *versionDirs {
	v := &versionDirs{
		Version: loaded, record: r, schema: xxhash.Sum64String(loaded.Schema.Fingerprint()),
		dirs: map[string]*versionDir{"": {}}, layouts: &reshape.Layouts{},
	}
	base := ""
	if r.key.format.IsFlat() {
		base, v.dirs[byPartition] = byPartition, &versionDir{}
	}
	partitions := map[string]*versionDir{}
	for i := range v.Files {
		// The format's record of it, this one, and its entry once it is listed.
		const perFile = 560
		f := placedFile{&v.Files[i], v.identityOf(&v.Files[i])}
		if partitions[f.Partition] == nil {
			partitions[f.Partition] = v.makeDir(path.Join(base, f.Partition))
		}
		if partitions[f.Partition].add(f); r.key.format.IsFlat() {
			v.dirs[""].add(f)
		}
		v.weight += perFile + 2*len(f.Path)
	}
	if seed == nil {
		return v
	}
	if v.layouts = seed.layouts; seed.record == r {
		seed.superseded.Store(true)
	}
	for path, dir := range v.dirs {
		if old := seed.dirs[path]; old != nil && old.signature == dir.signature && seed.record == r && old.listed.Load() != nil {
			dir.listed.Store(old.listed.Load())
		} else if old != nil {
			dir.earlier.Store(cmp.Or(old.listed.Load(), old.earlier.Load()))
		}
	}
	return v
}

// identityOf does not depend on where the table is, so names survive its renaming.
func (v *versionDirs) identityOf(f *logged.File) uint64 {
	identity := mix(mix(v.schema, v.placeOf(f)), xxhash.Sum64String(f.Partition))
	if f.Deletes != nil {
		identity = mix(identity, xxhash.Sum64String(f.Deletes.Key))
	}
	return identity
}

func (v *versionDirs) placeOf(f *logged.File) uint64 {
	return xxhash.Sum64String(strings.TrimPrefix(f.Path, v.record.key.root))
}

func mix(a, b uint64) uint64 {
	mixed := (a ^ b ^ b>>29) * 0x9E3779B97F4A7C15
	return mixed ^ mixed>>32
}

func (d *versionDir) add(f placedFile) {
	d.files, d.signature = append(d.files, f), d.signature+f.identity
}

func (v *versionDirs) makeDir(inside string) *versionDir {
	if v.dirs[inside] == nil {
		above, name := path.Split(inside)
		parent := v.makeDir(strings.TrimSuffix(above, "/"))
		parent.subdirs, parent.signature = append(parent.subdirs, name), parent.signature+xxhash.Sum64String(name)
		v.dirs[inside] = &versionDir{}
	}
	return v.dirs[inside]
}

func (v *versionDirs) identities(dir *versionDir) map[uint64]bool {
	if dir == nil {
		return nil
	}
	found := make(map[uint64]bool, len(dir.files))
	for _, f := range dir.files {
		found[f.identity] = true
	}
	return found
}

// maxName is the longest name that FUSE can list.
const maxName = 1024

// list returns a directory's names. One that the version lacks has none.
func (v *versionDirs) list(inside string) (*listing, error) {
	dir := v.dirs[inside]
	if dir == nil {
		return &listing{}, nil
	}
	if l := dir.listed.Load(); l != nil {
		return l, nil
	}
	dir.reading.Lock()
	defer dir.reading.Unlock()
	if l := dir.listed.Load(); l != nil {
		return l, nil
	}
	kept, fresh, err := v.examineAll(dir)
	if err != nil {
		return nil, err
	}
	for _, name := range dir.subdirs {
		if fresh = append(fresh, listedName{name: name}); len(name) > maxName {
			return nil, logged.Unsupported("the partition %.80s… has a name of over %d bytes", name, maxName)
		}
	}
	slices.SortFunc(fresh, compareNames)
	l := &listing{entries: merge(kept, fresh), generation: mix(dir.signature, xxhash.Sum64String(inside))>>(64-generationBits) | 1}
	if err := l.separateTwins(); err != nil {
		return nil, err
	}
	dir.listed.Store(l)
	if dir.earlier.Store(nil); v.superseded.Load() {
		v.record.retireLate(inside, l)
	}
	return l, nil
}

func compareNames(a, b listedName) int { return strings.Compare(a.name, b.name) }

// merge joins two sorted lists, of which the second is usually short.
func merge(many, few []listedName) []listedName {
	merged := make([]listedName, 0, len(many)+len(few))
	for _, e := range few {
		before, _ := slices.BinarySearchFunc(many, e, compareNames)
		merged, many = append(append(merged, many[:before]...), e), many[before:]
	}
	return append(merged, many...)
}

// examineAll returns the names that an earlier listing has too, in order, and those of the other files.
func (v *versionDirs) examineAll(dir *versionDir) (kept, fresh []listedName, _ error) {
	pending := make(map[uint64]*logged.File, len(dir.files))
	for _, f := range dir.files {
		if pending[f.identity] != nil {
			return nil, nil, logged.Unsupported("the table has the file %s twice", f.Path)
		}
		pending[f.identity] = f.File
	}
	if earlier := dir.earlier.Load(); earlier != nil {
		kept = make([]listedName, 0, len(earlier.entries))
		for _, e := range earlier.entries {
			if e.file != nil && pending[e.file.identity] != nil && e.name == e.file.name {
				kept = append(kept, e)
				delete(pending, e.file.identity)
			}
		}
	}
	files := slices.DeleteFunc(slices.Clone(dir.files), func(f placedFile) bool { return pending[f.identity] == nil })
	fresh = make([]listedName, len(files))
	filesPerTask := 32
	if len(files) > 0 && warehouse.IsObject(files[0].Path) {
		filesPerTask = 1
	}
	group, failed := contain.WithContext(context.Background())
	group.SetLimit(logged.Workers(v.record.key.root, max(walkers, runtime.GOMAXPROCS(0))))
	for start := 0; start < len(files) && failed.Err() == nil; start += filesPerTask {
		group.Go(func() error {
			for i := start; i < min(start+filesPerTask, len(files)); i++ {
				file, err := v.examine(files[i])
				if err != nil {
					return err
				}
				fresh[i] = listedName{file.name, file}
			}
			return nil
		})
	}
	return kept, fresh, group.Wait()
}

// separateTwins renames the files that come from two spellings of one partition's directory, and have the same name.
func (l *listing) separateTwins() error {
	twins := map[string]bool{}
	for i := 1; i < len(l.entries); i++ {
		if e := l.entries[i]; e.name == l.entries[i-1].name {
			twins[e.name] = true
		}
	}
	if len(twins) == 0 {
		return nil
	}
	for i, e := range l.entries {
		if twins[e.name] && e.file == nil {
			return fmt.Errorf("a file and a partition are both named %s: rewrite that file", e.name)
		} else if twins[e.name] {
			l.entries[i].name = markedName(e.name, "", e.file.identity)
		}
	}
	slices.SortFunc(l.entries, compareNames)
	return nil
}

func (l *listing) find(name string) (listedName, bool) {
	if i, found := slices.BinarySearchFunc(l.entries, listedName{name: name}, compareNames); found {
		return l.entries[i], true
	}
	return listedName{}, false
}

// A cursor is a listing's generation and a place in it, so that a reader goes on in the version that it began in.
const (
	placeBits      = 28
	generationBits = 34
)

func (l *listing) cursor(i int) uint64 { return l.generation<<placeBits | uint64(i) }
