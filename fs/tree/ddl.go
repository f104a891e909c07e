package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/caller"
	"github.com/catfs/catfs/warehouse/ledger"
)

// Create makes a namespace, a table, a tag or a partition. A namespace takes only
// the definition's properties, and a partition only its location.
func (t *Tree) Create(ctx context.Context, o Object, definition catalog.Table) error {
	if o.isInGlobalTemp() {
		return catalog.Invalidf("%s is kept for global temporary views: choose another namespace", globalTempName)
	}
	if editor := t.editorOf(ctx, o.Catalog); editor != nil {
		return editor.create(ctx, o, definition)
	}
	if err := t.requireUnusedElsewhere(ctx, o, definition.Location); err != nil {
		return err
	}
	k, err := t.writer(ctx, o.Catalog)
	switch {
	case err != nil:
		return err
	case o.Kind() == KindInside:
		return t.createPartition(ctx, k, o, definition.Location)
	case o.Tag != "":
		return t.createTag(ctx, k, o)
	case o.Kind() == KindNamespace:
		return k.CreateNamespace(ctx, o.Namespace, definition.Properties)
	case o.Kind() != KindTable:
		return fmt.Errorf("catalogs come from the config: name a namespace or a table")
	case definition.Format == catalog.Iceberg && !t.hasLogs(ctx, o.Catalog):
		return t.createAtPath(ctx, k, o, definition)
	case definition.Location == "":
		return k.CreateTable(ctx, o.tableID(), definition)
	}
	return k.Ledger().Update(ctx, func(ctx context.Context, tx *ledger.Tx) error {
		if err := k.CreateTable(ctx, o.tableID(), definition); err != nil {
			return err
		}
		return t.adoptLocation(ctx, k, tx, o, definition.TracksPartitions)
	})
}

// adoptLocation makes a table's location if it is missing, and may register the partitions in it.
func (t *Tree) adoptLocation(ctx context.Context, k keeper, tx *ledger.Tx, o Object, register bool) error {
	table, err := k.LoadTable(ctx, o.tableID())
	if err != nil {
		return err
	}
	if warehouse.IsObject(table.Location) && table.Metadata != "" {
		return nil
	}
	if path, _, err := t.index.Of(o.Catalog).Local().Resolve(ctx, table.Location); warehouse.IsMissing(err) {
		who := caller.Of(ctx)
		return tx.MkdirAll(path, who.Mode, who.Owner)
	}
	if register {
		_, err = t.repair(ctx, k, o)
	}
	return err
}

// requireUnusedElsewhere asks the other catalogs, all at once. It comes before any lock, as two could wait for each other.
func (t *Tree) requireUnusedElsewhere(ctx context.Context, o Object, location string) error {
	names := t.catalogs.Names()
	failures := make([]error, len(names))
	var asked contain.Group
	for i, name := range names {
		if name == o.Catalog || location == "" {
			continue
		}
		if k, err := t.keeperOf(ctx, name); err == nil { // one that cannot be loaded shows no tables
			asked.Go(func() error {
				if err := k.RequireUnused(ctx, location); err != nil {
					failures[i] = fmt.Errorf("in the catalog %s, %w", name, err)
				}
				return nil
			})
		}
	}
	_ = asked.Wait()
	return cmp.Or(failures...)
}

func (t *Tree) createPartition(ctx context.Context, k keeper, o Object, location string) error {
	return k.Ledger().Update(ctx, func(ctx context.Context, _ *ledger.Tx) error {
		table, err := tableDir{t, o}.load(ctx)
		if err != nil {
			return err
		}
		if _, dir := t.loggedDir(ctx, o); dir != nil {
			return errLogged(dir.LogFormat())
		}
		if o.Tag == "" && (location != "" || table.TracksPartitions) {
			partition, err := partitionAt(ctx, k, o, location)
			if err != nil {
				return err
			}
			return k.CreatePartitions(ctx, o.tableID(), partition)
		}
		return t.mkdirAll(ctx, o)
	})
}

// mkdirAll makes a directory in a table, and those above it.
func (t *Tree) mkdirAll(ctx context.Context, o Object) error {
	at, err := t.placeOf(ctx, o)
	if errors.Is(err, ErrNotFound) && o.Parent().Kind() == KindInside {
		if err = t.mkdirAll(ctx, o.Parent()); err == nil {
			at, err = t.placeOf(ctx, o)
		}
	}
	if err != nil {
		return err
	}
	return t.Mkdir(ctx, at)
}

func (t *Tree) placeOf(ctx context.Context, o Object) (Place, error) {
	parent, err := t.Find(ctx, o.Parent())
	if err == nil && parent.Dir == nil {
		err = warehouse.Refuse(unix.ENOTDIR, "%s is a file: name a directory", o.Parent().Path())
	}
	return Place{parent.Dir, path.Base(o.Path())}, err
}

// Move renames a namespace, a view, a function, a table or something in one.
func (t *Tree) Move(ctx context.Context, from, to Object) error {
	if from.IsDefinition() {
		return t.moveDefinition(ctx, from, to, false)
	}
	if editor := t.editorOf(ctx, from.Catalog); editor != nil {
		return editor.move(ctx, from, to)
	}
	k, err := t.writer(ctx, from.Catalog)
	switch {
	case err != nil:
		return err
	case from.Catalog != to.Catalog:
		return errAcrossCatalogs
	case from.Tag != "" || to.Tag != "":
		return warehouse.Refuse(unix.EPERM, "a tag cannot be renamed, and a table's name cannot hold @: make tags with mkdir, and drop them with rmdir")
	case from.Kind() != to.Kind() || from.Kind() == KindCatalog:
		return warehouse.Refuse(unix.EPERM, "a %s cannot become a %s: keep it at its level", from.Kind(), to.Kind())
	case from.Kind() == KindNamespace:
		if err = t.requireMovable(ctx, k, from); err == nil {
			err = k.RenameNamespace(ctx, from.Namespace, to.Namespace)
		}
	case from.Kind() == KindTable:
		if err = t.requireMovable(ctx, k, from); err == nil {
			err = k.RenameTable(ctx, from.tableID(), to.tableID())
		}
	default:
		source, fromErr := t.placeOf(ctx, from)
		target, toErr := t.placeOf(ctx, to)
		if err = errors.Join(fromErr, toErr); err == nil {
			err = t.Rename(ctx, source, target, false)
		}
	}
	if errors.Is(err, unix.EXDEV) { // or mv would copy the files, and lose the definition
		return warehouse.Refuse(unix.EOPNOTSUPP, "%v", err)
	}
	return err
}
