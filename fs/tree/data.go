package tree

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/warehouse"
)

// dataDir is a directory of a table's files, and the Source of those that are not symlinks.
type dataDir struct {
	tree  *Tree
	table Object
	dir   *indexer.Dir
}

func (d *dataDir) Stat(ctx context.Context) (warehouse.Info, error) {
	if d.dir.IsExported() {
		return d.tree.synthetic, nil
	}
	return d.dir.Stat(ctx)
}

func (d *dataDir) View(ctx context.Context) (View, error) {
	if d.dir.LogFormat() != "" {
		return d.loggedView(ctx)
	}
	if d.dir.IsExported() {
		return d.exportView(ctx)
	}
	if d.dir.IsLevel() {
		return &levelView{dir: d}, nil
	}
	return d.viewOf(d.dir.Read(ctx))
}

func (d *dataDir) viewOf(content *indexer.Content, err error) (View, error) {
	if errors.Is(err, indexer.ErrChanged) {
		return nil, err
	}
	if err != nil {
		return d.broken(err), nil
	}
	return &dataView{dir: d, content: content}, nil
}

// IsScratch reports whether a directory is, or lies in, a committer's scratch directory. It reads nothing.
func IsScratch(dir Dir) bool {
	if moved, ok := dir.(*Moved); ok {
		return IsScratch(moved.place.Dir)
	}
	d, ok := dir.(*dataDir)
	return ok && indexer.IsScratch(d.dir.Inside())
}

func (d *dataDir) broken(cause error) brokenView { return brokenView{d.tree, d, cause} }

func (d *dataDir) Open(name string, listed warehouse.Info) (Handle, warehouse.Info, error) {
	return asHandle(d.dir.Open(name, listed))
}

// diskFile is the Source of one file at any path.
type diskFile struct {
	index *indexer.Index
	path  string
}

func (f diskFile) Open(_ string, listed warehouse.Info) (Handle, warehouse.Info, error) {
	return asHandle(f.index.Open(f.path, listed))
}

func asHandle(file *warehouse.File, info warehouse.Info, err error) (Handle, warehouse.Info, error) {
	if err != nil {
		return nil, info, err
	}
	return file, info, nil
}

type dataView struct {
	dir     *dataDir
	content *indexer.Content

	// Only a listing needs the whole directory checked.
	completeOnce contain.Once
	complete     *indexer.Content
	incomplete   error
}

func (v *dataView) completed(ctx context.Context) (*indexer.Content, error) {
	v.completeOnce.Do(func() { v.complete, v.incomplete = v.content.Complete(ctx) })
	return v.complete, v.incomplete
}

func (v *dataView) Lookup(ctx context.Context, name string) (Entry, error) {
	e, found, err := v.content.Lookup(name)
	switch {
	case !found && isTripwire(name):
		_, err := v.completed(ctx)
		return v.dir.broken(cmp.Or(err, errInterrupted)).Lookup(ctx, name)
	case err != nil:
		return Entry{}, err
	case !found: // a change through the mount can bring a name to a filtered directory
		return Entry{Volatile: v.dir.dir.IsFiltered()}, ErrNotFound
	}
	return v.entry(v.content, e), nil
}

func (v *dataView) Entries(ctx context.Context, after uint64) iter.Seq2[Entry, error] {
	v.dir.dir.NoteListing()
	content, err := v.completed(ctx)
	if err != nil {
		return v.dir.broken(err).Entries(ctx, after)
	}
	return func(yield func(Entry, error) bool) {
		for e := range content.After(after) {
			if !yield(v.entry(content, e), nil) {
				return
			}
		}
	}
}

func (v *dataView) entry(content *indexer.Content, e warehouse.Entry) Entry {
	entry := Entry{Name: e.Name, Info: e.Info, Cursor: warehouse.Cursor(e.Name)}
	switch {
	case e.IsDir():
		subdir := content.Subdir(e)
		entry.Dir, entry.Info.Ino = &dataDir{v.dir.tree, v.dir.table, subdir}, subdir.ID()
	case e.Link != nil:
		entry.Source = diskFile{v.dir.tree.index.Of(v.dir.table.Catalog), e.Link.Target}
	default:
		entry.Source = v.dir
	}
	return entry
}
