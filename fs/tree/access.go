package tree

import (
	"cmp"
	"context"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/caller"
)

// Permit fails unless the caller has some access on disk to what is at a place, or to its
// directory if it has no name. The kernel knows only the modes that the mount shows: not
// ACLs, nor the directories above a warehouse, a location or a symlink's target.
func (t *Tree) Permit(ctx context.Context, at Place, access uint32) error {
	if !t.options.Shared || caller.Of(ctx).IsTrusted() {
		return nil
	}
	dir, err := settled(ctx, at.Dir)
	if err != nil {
		return err
	}
	switch d := dir.(type) {
	case metaDir:
		return t.Permit(ctx, Place{Dir: d.described}, access|unix.X_OK)
	case catalogDir:
		return t.permitPath(ctx, t.options.Warehouses[d.object.Catalog], access)
	case namespaceDir:
		_, info, err := d.load(ctx)
		return cmp.Or(err, t.permitPath(ctx, info.Location, access))
	case tableDir:
		table, err := d.load(ctx)
		if err != nil {
			return err
		}
		return t.permitInTable(ctx, d.object, filepath.Join(table.Location, at.Name), access)
	case *dataDir:
		return t.permitInTable(ctx, d.table, filepath.Join(d.dir.Path(), at.Name), access)
	}
	return nil
}

// permitInTable gives a tag, which lies in a private directory, the access of its table.
func (t *Tree) permitInTable(ctx context.Context, o Object, path string, access uint32) error {
	if o.Tag == "" {
		return t.permitPath(ctx, path, access)
	}
	k, err := t.keeperOf(ctx, o.Catalog)
	if err != nil {
		return err
	}
	table, err := k.LoadEvenIfMissing(ctx, o.tableID())
	if err != nil {
		return droppedIfNotFound(err)
	}
	return cmp.Or(t.permitPath(ctx, table.Location, unix.R_OK|unix.X_OK), caller.Of(ctx).Require(path, access))
}

// permitPath follows a path as the caller would. For one that is missing, its nearest parent decides.
func (t *Tree) permitPath(ctx context.Context, path string, access uint32) error {
	if path == "" {
		return nil
	}
	who, last := caller.Of(ctx), "/"
	var denied error
	target, _, err := t.index.Local().Follow(path, func(next string) {
		if last = filepath.Dir(next); denied == nil {
			denied = who.Require(last, unix.X_OK)
		}
	})
	switch {
	case denied != nil:
		return denied
	case warehouse.IsMissing(err):
		return who.Require(last, access)
	case err != nil:
		return err
	}
	return who.Require(target, access)
}

// permitChange is Permit for adding or removing a name.
func (t *Tree) permitChange(ctx context.Context, dir Dir) error {
	return t.Permit(ctx, Place{Dir: dir}, unix.W_OK|unix.X_OK)
}
