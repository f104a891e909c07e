package indexer

import (
	"context"
	"iter"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/warehouse"
)

// LoggedView is a directory of one version of a table with a log.
type LoggedView struct {
	dir     *Dir
	version *version
	listing *listing
}

// LoggedEntry is a name in a LoggedView. One of Dir and File is set.
type LoggedEntry struct {
	Name   string
	Cursor uint64
	Dir    *Dir
	File   *LoggedFile
}

// ReadLogged returns what the log puts in the directory now.
func (d *Dir) ReadLogged(ctx context.Context) (*LoggedView, error) {
	v, err := d.version(ctx)
	if err != nil {
		return nil, err
	}
	l, err := v.list(d.inside)
	return &LoggedView{d, v, l}, err
}

// ByPartition returns the directory that has a flat table's files arranged by partition, or nil if the table is not flat.
func (d *Dir) ByPartition() *Dir {
	if d.log == nil || !d.log.format.IsFlat() {
		return nil
	}
	return d.loggedSubdir(byPartition)
}

func (d *Dir) loggedSubdir(name string) *Dir {
	return &Dir{index: d.index, parent: d, path: d.path, ino: d.ino, log: d.log, inside: warehouse.Join(d.inside, name)}
}

func (v *LoggedView) entry(e listedName, cursor uint64) LoggedEntry {
	if e.file != nil {
		return LoggedEntry{Name: e.name, Cursor: cursor, File: e.file}
	}
	dir := v.dir.loggedSubdir(e.name)
	dir.cursor = cursor
	return LoggedEntry{Name: e.name, Cursor: cursor, Dir: dir}
}

// Lookup finds a name that is listed, or that was until a recent commit. A directory that has left the table is empty.
func (v *LoggedView) Lookup(name string) (_ LoggedEntry, found bool) {
	e, found := v.listing.find(name)
	if !found {
		e.name = strings.Clone(name)
		e.file, found = v.version.record.findRetired(warehouse.Join(v.dir.inside, name))
		found = found && (e.file == nil || e.file.stillExists())
	}
	return v.entry(e, 0), found
}

// After yields the entries that follow a cursor, in the version that the cursor is from.
func (v *LoggedView) After(cursor uint64) (iter.Seq[LoggedEntry], error) {
	l, first := v.listing, 0
	if cursor >= warehouse.MinCursor {
		if generation := cursor >> placeBits; generation != l.generation {
			l = v.version.record.findPass(v.dir.inside, generation)
		}
		first = int(cursor&(1<<placeBits-1)) + 1
	}
	if l == nil {
		return nil, warehouse.Refuse(unix.ESTALE, "the version that this listing began in is no longer kept: list the table again")
	}
	return func(yield func(LoggedEntry) bool) {
		for i := first; i < len(l.entries) && yield(v.entry(l.entries[i], l.cursor(i))); i++ {
			continue
		}
	}, nil
}
