package tree

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/caller"
	"github.com/catfs/catfs/warehouse/locate"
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
		if err := t.Permit(ctx, Place{Dir: d.described}, access|unix.X_OK); err != nil || at.Name == "" || d.object.Table == "" {
			return err
		}
		return t.permitAllOf(ctx, d.object)
	case catalogDir:
		return t.permitPath(ctx, t.warehouseOf(d.object.Catalog), access)
	case namespaceDir:
		_, info, err := d.load(ctx)
		return cmp.Or(err, t.permitPath(ctx, info.Location, access), d.permitView(ctx, at.Name))
	case shelf[catalog.Function]:
		return d.permit(ctx, access)
	case tableDir:
		table, dir, err := d.locate(ctx)
		if dir != nil && dir.LogFormat() != "" {
			return t.permitLogged(ctx, dir, at.Name, access)
		}
		if err != nil && table.Kind == "" {
			return err
		}
		return t.permitInTable(ctx, d.object, within(table.Location, at.Name), access)
	case *dataDir:
		if d.dir.LogFormat() != "" {
			return t.permitLogged(ctx, d.dir, at.Name, access)
		}
		return t.permitInTable(ctx, d.table, within(d.dir.Path(), at.Name), access)
	}
	return nil
}

func within(dir, name string) string { return strings.TrimSuffix(warehouse.Join(dir, name), "/") }

// permitView is for an Iceberg view, whose text is in a file of its own.
func (d namespaceDir) permitView(ctx context.Context, name string) error {
	if o, isView := d.views().objectNamed(name); isView {
		view, _ := d.tree.LoadView(ctx, o)
		if path, isLocal := locate.Literal(view.Metadata); isLocal {
			return d.tree.permitPath(ctx, path, unix.R_OK)
		}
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
	tag, _, err := t.findTag(ctx, o)
	if err != nil {
		return droppedIfNotFound(err)
	}
	record, err := readTag(tag)
	for _, dir := range record.Elsewhere {
		err = cmp.Or(err, t.permitPath(ctx, string(dir), unix.X_OK))
	}
	return cmp.Or(err, t.permitPath(ctx, table.Location, unix.R_OK|unix.X_OK), caller.Of(ctx).Require(path, access))
}

// permitAllOf is for a generated file, which tells of every directory and file in its table.
func (t *Tree) permitAllOf(ctx context.Context, o Object) error {
	snapshot, err := t.Snapshot(ctx, o, nil)
	if err != nil {
		return nil // then the file tells of none
	}
	for _, dir := range snapshot.Elsewhere() {
		if err := t.permitPath(ctx, dir, unix.X_OK); err != nil {
			return err
		}
	}
	for path, isDir := range snapshot.Paths() {
		access := uint32(unix.R_OK)
		if isDir {
			access |= unix.X_OK
		}
		if err := caller.Of(ctx).Require(path, access); err != nil && !warehouse.IsMissing(err) {
			return err
		}
	}
	return nil
}

// PermitSource is Permit for a file of rows, which may be older than the table's listing, or have been made where there is none.
func (t *Tree) PermitSource(ctx context.Context, source Source) error {
	file, hasRows := source.(*rowFile)
	if !hasRows || !t.options.Shared || caller.Of(ctx).IsTrusted() {
		return nil
	}
	if file.table.Tag != "" { // only a whole listing lets Permit check a tag's directories
		if _, err := t.Snapshot(ctx, file.table, nil); err != nil {
			return err
		}
	}
	for _, from := range file.sources {
		if warehouse.IsObject(from.Path) {
			continue
		}
		var err error
		if from.InTag {
			err = caller.Of(ctx).Require(from.Path, unix.R_OK)
		} else {
			err = t.permitPath(ctx, from.Path, unix.R_OK)
		}
		if now, statErr := warehouse.Stat(from.Path); statErr != nil || now.Ino != from.Ino {
			return indexer.ErrChanged
		} else if err != nil {
			return err
		}
	}
	return nil
}

// permitPath follows a path as the caller would. For one that is missing, its nearest parent decides.
func (t *Tree) permitPath(ctx context.Context, path string, access uint32) error {
	if !filepath.IsAbs(path) {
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
