package tree

import (
	"context"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

// plainFile is the Writer of a hidden name, which is written in place.
type plainFile struct {
	tree *Tree
	file *warehouse.File
	// original is how many of its bytes are from before it was opened, and not yet in the trash.
	original int64
	// published means that it has been renamed to a listed name.
	published bool
}

func (s *site) openPlain(ctx context.Context, at Place, listed warehouse.Info) (Writer, error) {
	path := s.path(at.Name)
	if info, err := warehouse.Stat(path); err == nil && (!info.IsRegular() || warehouse.IsShared(path)) {
		// It may be a tagged file that was renamed, or a link to one, so it first becomes a copy.
		d, err := s.openDraft(ctx, at.Name)
		if err != nil {
			return nil, err
		}
		defer d.abandon()
		if err := d.unshare(ctx, wholeFile); err != nil {
			return nil, err
		}
		if err := d.Publish(ctx, at); err != nil {
			return nil, err
		}
	}
	file, info, err := warehouse.OpenFile(path, unix.O_RDWR)
	if err == nil && info.Ino != listed.Ino {
		_, err = file.Close(), unix.ENOENT
	}
	if warehouse.IsMissing(err) {
		s.tree.index.Changed(path)
		return nil, fmt.Errorf("%s: %w", path, indexer.ErrChanged)
	}
	if err != nil {
		return nil, err
	}
	if s.isScratch(at.Name) {
		info.Size = 0
	}
	return &plainFile{tree: s.tree, file: file, original: info.Size}, nil
}

// prepare comes before a change from an offset on. It copies to the trash what that would destroy.
func (p *plainFile) prepare(ctx context.Context, at Place, offset int64) error {
	if shared, _ := p.file.Shared(); shared {
		return warehouse.Refuse(unix.EROFS, "the file was published and tagged while it was open: open it again")
	}
	if !p.published && at.Dir != nil && p.tree.IsStaged(ctx, at) {
		info, err := p.file.Stat()
		if p.published, p.original = true, info.Size; err != nil {
			return err
		}
	}
	if offset < 0 || offset >= p.original || at.Dir == nil {
		return nil
	}
	s, err := p.tree.siteOf(ctx, at.Dir)
	if err != nil {
		return err
	}
	d, err := s.openDraft(ctx, at.Name)
	if err != nil {
		return err
	}
	defer d.abandon()
	if err = d.unshare(ctx, wholeFile); err == nil {
		err = s.change(ctx, func(ctx context.Context, _ *ledger.Tx) error {
			return s.discard(ctx, at.Name, d.staged.Path, trash.File, trash.Replaced, nil)
		})
	}
	if err == nil {
		p.original = 0
	}
	return err
}

func (p *plainFile) ReadAt(data []byte, offset int64) (int, error) {
	return p.file.ReadAt(data, offset)
}
func (p *plainFile) Stat() (warehouse.Info, error)        { return p.file.Stat() }
func (p *plainFile) Sync() error                          { return warehouse.Explain(p.file.Sync()) }
func (p *plainFile) IsPending() bool                      { return false }
func (p *plainFile) Publish(context.Context, Place) error { return nil }

func (p *plainFile) Write(ctx context.Context, at Place, data []byte, offset int64) error {
	err := p.prepare(ctx, at, offset)
	if err == nil {
		err = writeAt(p.file, data, offset)
	}
	return warehouse.Explain(err)
}

func (p *plainFile) SetAttrs(ctx context.Context, at Place, attrs warehouse.Attrs) error {
	from := int64(-1)
	if attrs.Size != nil {
		from = *attrs.Size
	}
	err := p.prepare(ctx, at, from)
	if err == nil {
		err = p.file.SetAttrs(attrs)
	}
	return warehouse.Explain(err)
}

func (p *plainFile) Allocate(ctx context.Context, at Place, mode uint32, offset, length int64) error {
	err := p.prepare(ctx, at, offset)
	if err == nil {
		err = p.file.Allocate(mode, offset, length)
	}
	return warehouse.Explain(err)
}

// Close tells the index, so that the size is right without waiting for an event.
func (p *plainFile) Close(ctx context.Context, at Place) (bool, error) {
	err := p.file.Close()
	switch dir, _ := settled(ctx, at.Dir); d := dir.(type) {
	case *dataDir:
		p.tree.index.Changed(warehouse.Join(d.dir.Path(), at.Name))
	case tableDir:
		if _, located, err := d.locate(ctx); err == nil {
			p.tree.index.Changed(warehouse.Join(located.Path(), at.Name))
		}
	}
	return false, err
}
