package warehouse

import (
	"slices"
	"sort"
	"strings"
)

// Changes holds the names in a directory that may differ from a Listing. A name
// is true if catfs changed it itself, and so has reported all of that change.
type Changes map[string]bool

// maxSplices is where reading the names again beats copying the listing for each one.
const maxSplices = 8

// patch is the short way to a new listing: it looks only at the names that changed.
// It returns nil if another process added or removed one, since that may be half of a rename.
func patch(fd int, previous *Listing, changed Changes) *Listing {
	if previous == nil || previous.links != nil {
		return nil
	}
	listing, splices := previous, 0
	var updates []Entry
	for name, own := range changed {
		old, listed := previous.Lookup(name)
		info, err := statAt(fd, name)
		switch exists := err == nil; {
		case !exists && !IsMissing(err), info.isSymlink():
			return nil
		case !exists && !listed, exists && info == old.Info:
		case exists && listed && (own || info.Ino == old.Ino):
			updates = append(updates, Entry{Name: name, Info: info})
		case !own || splices == maxSplices:
			return nil
		case exists:
			listing, splices = listing.plus(Entry{Name: name, Info: info}), splices+1
		default:
			listing, splices = listing.minus(name), splices+1
		}
	}
	if len(updates) == 0 {
		return listing
	}
	return listing.with(updates)
}

func (l *Listing) nameStart(i int) uint32 {
	if i == 0 {
		return 0
	}
	return l.records[i-1].nameEnd
}

func (l *Listing) plus(e Entry) *Listing {
	at, cursor := l.search(e.Name), Cursor(e.Name)
	start := l.nameStart(at)
	place := sort.Search(len(l.byCursor), func(i int) bool { return Cursor(l.name(int(l.byCursor[i]))) > cursor })
	grown := &Listing{
		dir: l.dir, ino: l.ino, names: l.names[:start] + e.Name + l.names[start:],
		records:  slices.Concat(l.records[:at], []record{newRecord(e.Info, start)}, l.records[at:]),
		byCursor: slices.Concat(l.byCursor[:place], []uint32{0}, l.byCursor[place:]),
	}
	grown.shift(at, len(e.Name), 1)
	grown.byCursor[place] = uint32(at)
	return grown
}

func (l *Listing) minus(name string) *Listing {
	at := l.search(name)
	start, place := int(l.nameStart(at)), slices.Index(l.byCursor, uint32(at))
	shrunk := &Listing{
		dir: l.dir, ino: l.ino, names: strings.Clone(l.names[:start] + l.names[start+len(name):]),
		records:  slices.Concat(l.records[:at], l.records[at+1:]),
		byCursor: slices.Concat(l.byCursor[:place], l.byCursor[place+1:]),
	}
	shrunk.shift(at, -len(name), -1)
	return shrunk
}

// shift moves the names from an index on by some bytes, and their indexes by some places.
func (l *Listing) shift(from, bytes, places int) {
	for i := from; i < len(l.records); i++ {
		l.records[i].nameEnd += uint32(bytes)
	}
	for i, index := range l.byCursor {
		if index >= uint32(from) {
			l.byCursor[i] += uint32(places)
		}
	}
}

// Compose returns a listing of entries that need not be in the directory on disk.
func Compose(dir string, entries []Entry) *Listing {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return newListing(dir, 0, entries)
}
