package tree

import (
	"context"
	"errors"
	"io"

	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

// appendInPlace holds the lock, so that no tag can take the file between the check and the write.
func (d *draft) appendInPlace(ctx context.Context, at Place, data []byte, offset int64) (done bool, _ error) {
	if offset >= 0 && !d.published || d.follow(ctx, at) != nil {
		return false, nil
	}
	s := d.site
	err := s.change(ctx, func(ctx context.Context, _ *ledger.Tx) error {
		named, err := warehouse.Stat(s.path(d.name))
		if err != nil || !named.IsRegular() {
			return nil
		}
		if open, err := d.file.Stat(); err != nil || open.Ino != named.Ino {
			if offset >= 0 {
				return err
			}
			file, err := s.openPublished(ctx, d.name) // it was replaced, and an append goes to what has the name now
			if err != nil {
				return err
			}
			_ = d.file.Close()
			d.file = newSpooledFile(file)
		}
		if done, err = d.mayAppend(named.Size, offset); !done || err != nil {
			return err
		}
		defer s.tree.index.Changed(s.path(d.name))
		if err := s.discardChecksum(ctx, d.name, trash.Replaced); err != nil {
			return err
		}
		if _, err := d.file.WriteAt(data, named.Size); err != nil {
			return errors.Join(err, d.file.SetAttrs(warehouse.Attrs{Size: &named.Size}))
		}
		return nil
	})
	return done, err
}

// mayAppend is false for an empty file, which is as good as new, and for Parquet, which would be unreadable meanwhile.
func (d *draft) mayAppend(size, offset int64) (bool, error) {
	shared, err := d.file.Shared()
	return !shared && size > 0 && (offset < 0 || offset == size) && d.file.IsWritable() && !indexer.IsParquet(d.file), err
}

// rebase stages what was appended after the file that has the name now, which others may have added to. The lock is held.
func (d *draft) rebase(ctx context.Context, size int64) error {
	current, err := d.site.openDraft(ctx, d.name)
	if err != nil {
		return err
	}
	if err = current.unshare(ctx, wholeFile); err == nil {
		_, err = io.Copy(io.NewOffsetWriter(current.file, current.base.Size), io.NewSectionReader(d.file, d.base.Size, size-d.base.Size))
	}
	if err == nil && d.synced {
		err = current.file.Sync()
	}
	if err == nil {
		d.file, current.file = current.file, d.file
		d.staged, current.staged, d.base = current.staged, d.staged, current.base
	}
	current.abandon()
	return err
}
