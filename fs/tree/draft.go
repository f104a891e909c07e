package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/caller"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

var errUnfinished = catalog.Invalidf("the file is Parquet with no footer, so it is not published: write all of it")

// edit is the most that has been done to a draft.
type edit int

const (
	attrsOnly edit = iota
	appended
	rewritten
)

// draft is the Writer of a listed name. It reads the published file until the
// first change, then works on a staged copy, and after publishing starts over.
type draft struct {
	site *site // where it was last
	name string
	file *spooledFile
	// staged is nil while file is the published one.
	staged *ledger.Staged
	// release ends its hold on the ledger that it began in.
	release func()

	exclusive bool // it must not replace a file
	synced    bool
	// base is the published file that staged is a copy of, if it is one, and edit how the two differ.
	base warehouse.Info
	edit edit
	// published means that the file is this draft's own work, so a write at its end continues it.
	published bool
}

func (s *site) newDraft(ctx context.Context, name string, dir warehouse.Info, exclusive bool) (*draft, error) {
	who := caller.Of(ctx)
	acl, err := warehouse.ReadACL(s.dir.Path(), warehouse.DefaultACL)
	if err != nil {
		return nil, err
	}
	staged, file, err := s.stage(ctx, name, who.Inherit(dir), who.Mode&0o777, acl)
	if err != nil {
		return nil, err
	}
	return &draft{site: s, name: name, file: newSpooledFile(file), staged: staged, exclusive: exclusive, release: s.keeper.Ledger().Hold()}, nil
}

// stage makes an empty file that can take a name here.
func (s *site) stage(ctx context.Context, name string, owner warehouse.Owner, mode uint32, acl []byte) (*ledger.Staged, *warehouse.File, error) {
	var err error
	if s.table.ID, err = s.tableID(ctx); err != nil {
		return nil, nil, err
	}
	staged, err := s.keeper.Ledger().Stage(ctx, trashItem(s.child(name), trash.File, trash.Unpublished, s.table.ID))
	if err != nil {
		return nil, nil, err
	}
	var file *warehouse.File
	if err = warehouse.RequireSameMount(filepath.Dir(staged.Path), s.dir.Path()); err == nil {
		file, err = warehouse.Create(staged.Path, 0o600, warehouse.Self())
	}
	if err == nil {
		if err = file.SetAccess(owner, mode, acl); err != nil {
			_, _ = file.Close(), warehouse.Unlink(staged.Path)
		}
	}
	if err != nil {
		staged.Release()
		return nil, nil, err
	}
	return staged, file, nil
}

func (s *site) openDraft(ctx context.Context, name string) (*draft, error) {
	file, err := s.openPublished(ctx, name)
	if err != nil {
		return nil, err
	}
	return &draft{site: s, name: name, file: newSpooledFile(file), release: s.keeper.Ledger().Hold()}, nil
}

func (s *site) openPublished(ctx context.Context, name string) (*warehouse.File, error) {
	path, _, err := s.tree.index.Local().Resolve(ctx, s.path(name))
	var file *warehouse.File
	if err == nil {
		// A read-only file can still have its times set, or be open from before a chmod.
		if file, _, err = warehouse.OpenFile(path, unix.O_RDWR); errors.Is(err, unix.EACCES) || errors.Is(err, unix.ETXTBSY) {
			file, _, err = warehouse.OpenFile(path, unix.O_RDONLY)
		}
	}
	if warehouse.IsMissing(err) {
		s.tree.index.Changed(s.path(name))
		return nil, fmt.Errorf("%s: %w", s.path(name), indexer.ErrChanged)
	}
	return file, err
}

// follow brings the draft's site up to date.
func (d *draft) follow(ctx context.Context, at Place) error {
	s, err := d.site.tree.siteOf(ctx, at.Dir)
	if errors.Is(err, indexer.ErrChanged) && at.Name != "" && !d.site.isOutdated() {
		s, err = d.site.findAgain(ctx)
	}
	if at.Name != "" && d.site.isOutdated() { // it ends in the catalog that it began in
		s, err = d.site, nil
	}
	if err == nil {
		d.site, d.name, d.exclusive = s, at.Name, d.exclusive && d.name == at.Name // a rename may replace
	}
	return err
}

// unshare makes the draft's file a staged copy of up to size bytes.
func (d *draft) unshare(ctx context.Context, size int64) error {
	if d.staged != nil {
		return nil
	}
	info, err := d.file.Stat()
	if err != nil {
		return err
	}
	acl, _ := warehouse.ReadACL(d.site.path(d.name), warehouse.AccessACL) // it may have lost that name
	staged, file, err := d.site.stage(ctx, d.name, warehouse.Owner{UID: info.UID, GID: info.GID}, info.Mode&0o777, acl)
	if err != nil {
		return err
	}
	if err = file.CopyFrom(d.file.File, min(size, info.Size)); err == nil {
		err = file.SetAttrs(warehouse.Attrs{Mtime: &info.Mtime})
	}
	if err != nil {
		_, _ = file.Close(), warehouse.Unlink(staged.Path)
		staged.Release()
		return err
	}
	_ = d.file.Close()
	d.file, d.staged, d.base, d.edit = newSpooledFile(file), staged, info, attrsOnly
	return nil
}

const wholeFile = 1<<63 - 1

func (d *draft) ReadAt(p []byte, offset int64) (int, error) { return d.file.ReadAt(p, offset) }
func (d *draft) Stat() (warehouse.Info, error)              { return d.file.Stat() }
func (d *draft) IsPending() bool                            { return d.staged != nil }

func (d *draft) Sync() error {
	d.synced = true
	return warehouse.Explain(d.file.Sync())
}

func (d *draft) Write(ctx context.Context, at Place, data []byte, offset int64) error {
	if d.staged == nil {
		if done, err := d.appendInPlace(ctx, at, data, offset); done || err != nil {
			return warehouse.Explain(err)
		}
	}
	err := d.unshare(ctx, wholeFile)
	if d.edit = max(d.edit, appended); offset >= 0 {
		d.edit = rewritten
	}
	if err == nil {
		err = d.file.Write(data, offset)
	}
	return warehouse.Explain(err)
}

func (d *draft) SetAttrs(ctx context.Context, at Place, attrs warehouse.Attrs) error {
	info, err := d.file.Stat()
	if attrs = attrs.Beyond(info); err != nil || attrs == (warehouse.Attrs{}) {
		return err
	}
	if d.staged == nil && attrs.Size == nil && d.follow(ctx, at) == nil {
		if named, err := warehouse.Stat(d.site.path(d.name)); err == nil && named.Ino == info.Ino {
			if _, done, err := d.site.setAttrsInPlace(ctx, d.name, attrs); done || err != nil {
				return err
			}
		}
	}
	err = d.unshare(ctx, *cmp.Or(attrs.Size, new(int64(wholeFile))))
	if attrs.Size != nil {
		d.edit = rewritten
	}
	if err == nil {
		err = d.file.SetAttrs(attrs)
	}
	return warehouse.Explain(err)
}

// setAttrsInPlace does so unless the file is a symlink, or has another name, as it does in a tag.
func (s *site) setAttrsInPlace(ctx context.Context, name string, attrs warehouse.Attrs) (info warehouse.Info, done bool, _ error) {
	path := s.path(name)
	set := func(context.Context, *ledger.Tx) (err error) {
		if info, err = s.stat(name); err != nil || !info.IsRegular() {
			return err
		}
		if attrs = attrs.Beyond(info); attrs == (warehouse.Attrs{}) {
			done = true
			return nil
		}
		if done = !warehouse.IsShared(path); !done {
			return nil
		}
		defer s.tree.index.Changed(path)
		if err := warehouse.SetAttrs(path, attrs); err != nil {
			return warehouse.Explain(err)
		}
		info, err = warehouse.Stat(path)
		return err
	}
	if s.isHidden(name) { // no tag can take it meanwhile
		err := set(ctx, nil)
		return info, done, err
	}
	err := s.change(ctx, set)
	return info, done, err
}

func (d *draft) Allocate(ctx context.Context, _ Place, mode uint32, offset, length int64) error {
	err := d.unshare(ctx, wholeFile)
	if d.edit = rewritten; err == nil {
		err = d.file.Allocate(mode, offset, length)
	}
	return warehouse.Explain(err)
}
