package warehouse

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sort"
	"strings"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// Entry is one name in a directory. For a symlink, Info describes the target.
type Entry struct {
	Name string
	Info
	Link *Link
}

// LinkErr says why the entry is a symlink that is not followed. It is nil for any other.
func (e Entry) LinkErr() error {
	if e.Link == nil {
		return nil
	}
	return e.Link.Err
}

// Link is where a symlink leads.
type Link struct {
	Target string
	// Err says why the link is not followed.
	Err error
}

// Listing is an immutable copy of a directory. It is three flat blocks with no
// pointer per entry, so it is small and the garbage collector never scans it.
type Listing struct {
	dir      string
	ino      uint64
	names    string   // every name, in order, back to back
	records  []record // sorted by name
	byCursor []uint32 // indexes into records, sorted by Cursor
	links    map[uint32]*Link
}

// record is Info with the name's end offset in what would be its padding.
type record struct {
	ino                     uint64
	size, mtime, ctime      int64
	mode, uid, gid, nameEnd uint32
}

func newRecord(i Info, nameEnd uint32) record {
	return record{i.Ino, i.Size, i.Mtime, i.Ctime, i.Mode, i.UID, i.GID, nameEnd}
}

// MinCursor is the least Cursor; the numbers below it are free for other uses.
const MinCursor = 16

// Cursor gives a name a position that does not depend on its neighbours, so a
// reader can resume after it however the directory has changed.
func Cursor(name string) uint64 {
	return xxhash.Sum64String(name)>>2 + MinCursor
}

// newListing packs entries, which are sorted by name.
func newListing(dir string, ino uint64, entries []Entry) *Listing {
	l := &Listing{dir: dir, ino: ino, records: make([]record, len(entries)), byCursor: make([]uint32, len(entries))}
	length := 0
	for _, e := range entries {
		length += len(e.Name)
	}
	var names strings.Builder
	names.Grow(length)
	cursors := make([]uint64, len(entries))
	for i, e := range entries {
		names.WriteString(e.Name)
		l.records[i] = newRecord(e.Info, uint32(names.Len()))
		l.byCursor[i], cursors[i] = uint32(i), Cursor(e.Name)
		if e.Link != nil {
			if l.links == nil {
				l.links = map[uint32]*Link{}
			}
			l.links[uint32(i)] = e.Link
		}
	}
	l.names = names.String()
	slices.SortFunc(l.byCursor, func(a, b uint32) int { return cmp.Compare(cursors[a], cursors[b]) })
	return l
}

// with returns a copy in which some of the entries have new attributes.
func (l *Listing) with(updates []Entry) *Listing {
	updated := *l
	updated.records = slices.Clone(l.records)
	for _, e := range updates {
		r := &updated.records[l.search(e.Name)]
		*r = newRecord(e.Info, r.nameEnd)
	}
	return &updated
}

// Dir returns the directory's path.
func (l *Listing) Dir() string { return l.dir }

// PathOf returns the path of an entry, or of its target if it is a symlink.
func (l *Listing) PathOf(e Entry) string {
	if e.Link != nil {
		return e.Link.Target
	}
	return Join(l.dir, e.Name)
}

// Lookup finds an entry by name.
func (l *Listing) Lookup(name string) (Entry, bool) {
	if i := l.search(name); i < len(l.records) && l.name(i) == name {
		return l.entry(i), true
	}
	return Entry{}, false
}

// All yields every entry, sorted by name.
func (l *Listing) All() iter.Seq[Entry] { return l.WithPrefix("") }

// WithPrefix yields the entries whose names start with prefix, sorted by name.
func (l *Listing) WithPrefix(prefix string) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for i := l.search(prefix); i < len(l.records) && strings.HasPrefix(l.name(i), prefix); i++ {
			if !yield(l.entry(i)) {
				return
			}
		}
	}
}

// After yields the entries whose Cursor is greater than cursor, in that order.
func (l *Listing) After(cursor uint64) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		first := sort.Search(len(l.byCursor), func(i int) bool { return Cursor(l.name(int(l.byCursor[i]))) > cursor })
		for _, i := range l.byCursor[first:] {
			if !yield(l.entry(int(i))) {
				return
			}
		}
	}
}

// Links yields the entries that are symlinks, sorted by name.
func (l *Listing) Links() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for _, i := range slices.Sorted(maps.Keys(l.links)) {
			if !yield(l.entry(int(i))) {
				return
			}
		}
	}
}

// Weight estimates the bytes of heap that the listing holds.
func (l *Listing) Weight() int {
	const perLink = 96 // a Link and its slot in the map
	weight := len(l.names) + len(l.records)*int(unsafe.Sizeof(record{})+unsafe.Sizeof(uint32(0)))
	for _, link := range l.links {
		weight += perLink + len(link.Target)
	}
	// The allocator rounds each block up, by a sixteenth on average.
	return int(unsafe.Sizeof(*l)) + weight + weight/16
}

func (l *Listing) search(name string) int {
	return sort.Search(len(l.records), func(i int) bool { return l.name(i) >= name })
}

func (l *Listing) name(i int) string {
	return l.names[l.nameStart(i):l.records[i].nameEnd]
}

func (l *Listing) entry(i int) Entry {
	r := &l.records[i]
	return Entry{
		Name: l.name(i),
		Info: Info{Ino: r.ino, Size: r.size, Mtime: r.mtime, Ctime: r.ctime, Mode: r.mode, UID: r.uid, GID: r.gid},
		Link: l.links[uint32(i)],
	}
}
