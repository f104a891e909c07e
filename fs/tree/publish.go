package tree

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/caller"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

func (d *draft) Publish(ctx context.Context, at Place) error {
	info, err := d.file.Stat()
	if err != nil {
		return warehouse.Explain(err)
	}
	if err := d.follow(ctx, at); err != nil {
		return err
	}
	s := d.site
	if d.edit != attrsOnly && !s.isHidden(d.name) && indexer.IsUnfinished(d.file, info.Size) {
		return errUnfinished
	}
	err = s.change(ctx, func(ctx context.Context, tx *ledger.Tx) error {
		if _, err := s.makeDir(ctx); err != nil {
			return err
		}
		return d.takeName(ctx, tx, info.Size)
	})
	if err != nil {
		return err
	}
	d.staged.Release()
	d.staged, d.exclusive, d.published = nil, false, true
	s.keeper.Trash().NoteWrite(ctx)
	s.warnIfMisfit(ctx, d.name)
	if d.synced {
		return warehouse.SyncDir(s.dir.Path())
	}
	return nil
}

// takeName puts the staged file in its place. The old file skips the trash if all its bytes are in the new one.
func (d *draft) takeName(ctx context.Context, tx *ledger.Tx, size int64) error {
	s, path := d.site, d.site.path(d.name)
	old, err := warehouse.Stat(path)
	if err != nil || d.exclusive || !old.IsRegular() {
		return s.put(ctx, tx, d.staged.Path, d.name, !d.exclusive)
	}
	if old.Ino != d.base.Ino { // its caller has not been checked against this one
		if err := caller.Of(ctx).Require(path, unix.W_OK); err != nil {
			return err
		}
	}
	if d.edit != rewritten && (old.Ino != d.base.Ino || old.Size != d.base.Size || old.Mtime != d.base.Mtime) {
		if err := d.rebase(ctx, size); err != nil {
			return err
		}
	}
	if d.edit == rewritten || d.edit == appended && s.hasChecksum(d.name) {
		return s.put(ctx, tx, d.staged.Path, d.name, true)
	}
	defer s.tree.index.Changed(path)
	return warehouse.MoveOver(d.staged.Path, path)
}

func (d *draft) Close(ctx context.Context, at Place) (trashed bool, err error) {
	// After a failed write its writer has been told, and a full disk needs the space back.
	if info, failure := d.file.Stat(); d.staged != nil && failure == nil && info.Size > 0 && d.edit != attrsOnly {
		_ = d.follow(ctx, at)
		item := trashItem(d.site.child(d.name), trash.File, trash.Unpublished, d.site.table.ID)
		err = d.site.keeper.Trash().Put(ctx, item, d.staged.Path)
		if trashed = err == nil; !trashed && !errors.Is(err, unix.ENOSPC) {
			d.staged = nil // it stays in staging, from where the next mount rescues it
		}
	}
	d.abandon()
	return trashed, err
}

// abandon closes the draft, and deletes what is pending.
func (d *draft) abandon() {
	defer d.release()
	_ = d.file.Close()
	if d.staged != nil {
		_ = warehouse.Unlink(d.staged.Path)
		d.staged.Release()
	}
}
