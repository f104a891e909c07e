// Package tree is the mounted tree as plain Go: catalog/namespace/table/partition/file.
// The FUSE adapter and the commands both read and change it.
package tree

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/warehouse"
)

// ErrNotFound means that a directory has no such name. No other error does.
var ErrNotFound = errors.New("no such file or directory")

// Dir is a directory of the tree. It holds no listing. What
// it reads under a context is added to that context's indexer.Interest.
type Dir interface {
	Stat(ctx context.Context) (warehouse.Info, error)
	View(ctx context.Context) (View, error)
}

// View is a directory as it is at about one moment. It is safe for concurrent use.
type View interface {
	// Lookup finds a name, listed or not.
	Lookup(ctx context.Context, name string) (Entry, error)
	// Entries yields the listed entries whose Cursor is greater than after, in
	// that order. An error is the last thing that it yields.
	Entries(ctx context.Context, after uint64) iter.Seq2[Entry, error]
}

// Entry is a name in a View. Info.Ino changes when the name becomes another
// object. A directory's other attributes are only a hint: Dir.Stat has them.
type Entry struct {
	Name   string
	Info   warehouse.Info
	Cursor uint64
	// Dir is set for a directory, and Source for anything else. A listed entry
	// has neither if it is made only when it is looked up.
	Dir    Dir
	Source Source
	// Volatile marks a generated file, which must be looked up anew for each use. With ErrNotFound, so must the missing name.
	Volatile bool
}

// Source opens files. One may serve all the files of a directory.
type Source interface {
	// Open returns the file that had the given name and Info, and its Info now.
	Open(name string, listed warehouse.Info) (Handle, warehouse.Info, error)
}

// Handle is an open file, or a symlink's target. A file on disk is a *warehouse.File, or one that catfs made has its Fd.
type Handle interface {
	io.ReaderAt
	io.Closer
}

// Options configures a tree.
type Options struct {
	// Mountpoint is where the tree is, for the generated files that name paths in it. It defaults to the index's.
	Mountpoint string
	// RootFiles makes the files of the root's .meta directory.
	RootFiles map[string]func() ([]byte, error)
	ReadOnly  bool
	// Shared means that other users can reach the mount. Warehouses then gives each catalog, by name, its owner and access.
	Shared     bool
	Warehouses map[string]string
	// IcebergAt returns the log of the Iceberg table in a directory. Without it, such tables cannot be changed.
	IcebergAt func(catalogName, dir string) catalog.Log
	// Logger gets a warning, with a "path" attribute, for a write that succeeds but may not be what was meant.
	Logger *slog.Logger
}

// Tree is the catalogs of one mount. It is safe for concurrent use.
type Tree struct {
	catalogs *catalog.Manager
	index    *indexer.Index
	options  Options
	// synthetic describes the directories that have none on disk.
	synthetic warehouse.Info

	roster   roster
	scratch  scratch
	sessions sessions
	shapes   shapes
}

// New returns the tree of some catalogs.
func New(catalogs *catalog.Manager, index *indexer.Index, options Options) *Tree {
	now := time.Now().UnixNano()
	options.Logger = cmp.Or(options.Logger, slog.Default())
	options.Mountpoint = cmp.Or(options.Mountpoint, index.Local().Mountpoint())
	t := &Tree{catalogs: catalogs, index: index, options: options, synthetic: warehouse.Info{
		Mode: unix.S_IFDIR | 0o755, UID: uint32(os.Geteuid()), GID: uint32(os.Getegid()), Mtime: now, Ctime: now,
	}}
	t.roster.changed = index.NewSignal()
	t.roster.now.Store(&rosterState{warehouses: options.Warehouses})
	return t
}

// IsReadOnly reports whether every change is refused.
func (t *Tree) IsReadOnly() bool { return t.options.ReadOnly }

// IsShared reports whether other users can reach the tree.
func (t *Tree) IsShared() bool { return t.options.Shared }

// Root returns the top directory.
func (t *Tree) Root() Dir { return rootDir{t} }

// Index returns the index that the tree reads through.
func (t *Tree) Index() *indexer.Index { return t.index }

func (t *Tree) dirEntry(name string, dir Dir) Entry {
	info := t.synthetic
	info.Mode = unix.S_IFDIR | 0o700 // it must not let in anyone whom the real mode would not
	return Entry{Name: name, Info: info, Cursor: warehouse.Cursor(name), Dir: dir}
}

// statLocation describes a namespace or table by its directory. One that has
// none, or a broken one, still shows: listing it says what is wrong.
func (t *Tree) statLocation(ctx context.Context, location string) warehouse.Info {
	if !filepath.IsAbs(location) {
		return t.synthetic
	}
	if dir, err := t.index.Locate(ctx, location); err == nil {
		if info, err := dir.Stat(ctx); err == nil {
			return info
		}
	}
	return t.synthetic
}

func sortByCursor(entries []Entry) []Entry {
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Cursor, b.Cursor) })
	return entries
}

// entriesAfter yields err, or else what follows a cursor in entries that are sorted by it.
func entriesAfter(entries []Entry, err error, after uint64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if err != nil {
			yield(Entry{}, err)
			return
		}
		first, _ := slices.BinarySearchFunc(entries, after+1, func(e Entry, cursor uint64) int { return cmp.Compare(e.Cursor, cursor) })
		for _, e := range entries[first:] {
			if !yield(e, nil) {
				return
			}
		}
	}
}
