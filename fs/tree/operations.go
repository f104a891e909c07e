package tree

import (
	"context"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

// The operations here take their user, process and mode from the context's caller.

// objectAt returns the namespace, table or tag that a place names. It is false for a place in a table or in .meta.
func (t *Tree) objectAt(ctx context.Context, at Place) (_ Object, isObject bool, _ error) {
	dir, err := settled(ctx, at.Dir)
	var parent Object
	switch d := dir.(type) {
	case rootDir:
		return Object{}, true, warehouse.Refuse(unix.EPERM, "catalogs come from the config: change its [catalog.NAME] tables, and run `catfs reload`")
	case catalogDir:
		parent = d.object
	case namespaceDir:
		parent = d.object
	default:
		return Object{}, false, err
	}
	o, valid := parent.Child(at.Name)
	switch {
	case at.Name == metaDirName:
		err = warehouse.Refuse(unix.EPERM, "%s is catfs's own: leave it as it is", metaDirName)
	case o.isGlobalTemp():
		err = warehouse.Refuse(unix.EPERM, "%s is kept for global temporary views: leave it as it is", globalTempName)
	case o.Kind() == KindView:
		err = catalog.Invalidf("%s is the name of a view, which is a file: write its query to it, or leave out %s for a table", at.Name, viewSuffix)
	case !valid:
		err = catalog.Invalidf("%q cannot name a namespace or a table: use only a-z, 0-9 and _", at.Name)
	default:
		err = t.permitChange(ctx, dir)
	}
	return o, true, err
}

// Mkdir creates a session, a namespace, a table, a tag, a partition or a plain directory.
func (t *Tree) Mkdir(ctx context.Context, at Place) error {
	if _, ok := at.Dir.(sessionsDir); ok {
		return t.NewSession(at.Name)
	}
	o, isObject, err := t.objectAt(ctx, at)
	switch {
	case err != nil:
		return err
	case isObject:
		return t.Create(ctx, o, catalog.Table{})
	}
	s, err := t.siteToChange(ctx, at.Dir)
	if err != nil {
		return err
	}
	return s.mkdir(ctx, at.Name)
}

// Rmdir drops a tag, or anything else that lists nothing.
func (t *Tree) Rmdir(ctx context.Context, at Place) error {
	switch d := at.Dir.(type) {
	case sessionsDir:
		return d.rmdir(at.Name)
	case sessionDir:
		return d.rmdir(at.Name)
	}
	o, isObject, err := t.objectAt(ctx, at)
	switch {
	case err != nil:
		return err
	case isObject:
		return t.dropEmpty(ctx, o)
	}
	s, err := t.siteToChange(ctx, at.Dir)
	if err != nil {
		return err
	}
	return s.rmdir(ctx, at.Name)
}

// Unlink moves a file, a view or a function to the trash.
func (t *Tree) Unlink(ctx context.Context, at Place) error {
	if e, ok := t.editingAt(ctx, at); ok {
		return e.remove(ctx, at.Name)
	}
	s, err := t.siteToChange(ctx, at.Dir)
	if err != nil {
		return err
	}
	path := s.path(at.Name)
	if s.isScratch(at.Name) {
		return notFoundIfMissing(s.directly(func() error { return warehouse.Unlink(path) }, path))
	}
	return s.change(ctx, func(ctx context.Context, _ *ledger.Tx) error {
		if info, err := s.stat(at.Name); err != nil {
			return err
		} else if info.IsDir() {
			return warehouse.Refuse(unix.EISDIR, "%s is a directory: use rmdir", path)
		}
		if err := s.discard(ctx, at.Name, path, trash.File, trash.Removed, nil); err != nil {
			return err
		}
		return s.discardChecksum(ctx, at.Name, trash.Removed)
	})
}

func notFoundIfMissing(err error) error {
	if warehouse.IsMissing(err) {
		return ErrNotFound
	}
	return err
}

// Rename moves a namespace, a table, or anything in one. Only a file, or a directory in a table that lists nothing, is ever replaced.
func (t *Tree) Rename(ctx context.Context, from, to Place, mayReplace bool) error {
	if e, ok := t.editingAt(ctx, from); ok {
		return e.rename(ctx, from.Name, to, mayReplace)
	}
	source, fromObject, err := t.objectAt(ctx, from)
	if err != nil {
		return err
	}
	if e, ok := t.editingAt(ctx, to); ok && !fromObject && e.isDefinition(to.Name) {
		return errCopyInstead
	}
	target, toObject, err := t.objectAt(ctx, to)
	switch {
	case err != nil:
		return err
	case fromObject && toObject:
		return t.Move(ctx, source, target)
	case fromObject || toObject:
		return warehouse.Refuse(unix.EPERM, "the depth is fixed at catalog/namespace/table, so nothing can move to another level: make the table with mkdir, and move files into it")
	}
	origin, destination, err := t.sitesOfMove(ctx, from, to)
	if err != nil {
		return err
	}
	return origin.rename(ctx, from.Name, destination, to.Name, mayReplace)
}

// CheckDraftMove says whether a file that is still being written may be published at another place.
func (t *Tree) CheckDraftMove(ctx context.Context, from, to Place) error {
	if e, ok := t.editingAt(ctx, from); ok {
		return e.checkTarget(ctx, to)
	}
	_, destination, err := t.sitesOfMove(ctx, from, to)
	if err != nil {
		return err
	}
	return destination.checkNewFile(to.Name)
}

func (t *Tree) sitesOfMove(ctx context.Context, from, to Place) (origin, destination *site, err error) {
	if origin, err = t.siteToChange(ctx, from.Dir); err != nil {
		return nil, nil, err
	}
	if _, ok := t.editingAt(ctx, to); ok {
		return nil, nil, errCopyInstead
	}
	if destination, err = t.siteToChange(ctx, to.Dir); err != nil {
		return nil, nil, err
	}
	if origin.object.Catalog != destination.object.Catalog {
		if info, err := origin.stat(from.Name); err == nil && info.IsDir() {
			return nil, nil, errAcrossCatalogs
		}
		return nil, nil, errCopyInstead
	}
	return origin, destination, nil
}

var (
	// On EXDEV mv copies and deletes, which suits a file, but would lose a definition and its history.
	errCopyInstead    = warehouse.Refuse(unix.EXDEV, "a file cannot be renamed into another catalog, or to or from a definition elsewhere: copy it, as mv does")
	errAcrossCatalogs = warehouse.Refuse(unix.EOPNOTSUPP, "a directory cannot move to another catalog: create a table there, and copy the files")
)

// SetDirAttrs changes the mode, owner or time of a directory on disk.
func (t *Tree) SetDirAttrs(ctx context.Context, dir Dir, attrs warehouse.Attrs) error {
	dir, err := settled(ctx, dir)
	if err != nil {
		return err
	}
	var path string
	switch d := dir.(type) {
	case namespaceDir:
		path, err = t.namespacePath(ctx, d)
	case tableDir, *dataDir:
		var s *site
		if s, err = t.siteOf(ctx, dir); err == nil {
			path = s.dir.Path()
			_, err = s.makeDir(ctx)
		}
	default:
		err = warehouse.Refuse(unix.EPERM, "this directory is not on disk: change the warehouse's own instead")
	}
	if err != nil {
		return err
	}
	defer t.index.Touched(path)
	return warehouse.Explain(warehouse.SetAttrs(path, attrs))
}

func (t *Tree) namespacePath(ctx context.Context, d namespaceDir) (string, error) {
	if _, err := t.writer(ctx, d.object.Catalog); err != nil {
		return "", err
	}
	_, info, err := d.load(ctx)
	if err != nil {
		return "", err
	}
	if info.Location == "" {
		return "", warehouse.Refuse(unix.EPERM, "this namespace has no directory: change those of its tables instead")
	}
	path, _, err := t.index.Of(d.object.Catalog).Resolve(ctx, info.Location)
	return path, err
}

// SyncDir makes the names in a table's directory durable.
func (t *Tree) SyncDir(ctx context.Context, dir Dir) error {
	s, _ := t.siteOf(ctx, dir)
	if s.dir == nil || warehouse.IsObject(s.dir.Path()) {
		return nil // the catalog's changes are durable already
	}
	if err := warehouse.SyncDir(s.dir.Path()); !warehouse.IsMissing(err) {
		return err
	}
	return nil
}
