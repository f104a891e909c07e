package tree

import (
	"context"
	"errors"
	"fmt"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/warehouse"
)

// tableDir is a table's own directory. It asks the catalog each time, so it
// follows the table through an overwrite or a change of location.
type tableDir struct {
	tree   *Tree
	object Object
}

func (d tableDir) load(ctx context.Context) (catalog.Table, error) {
	c, err := d.tree.catalogs.Catalog(ctx, d.object.Catalog)
	if err != nil {
		return catalog.Table{}, err
	}
	table, err := c.LoadTable(ctx, d.object.tableID())
	return table, droppedIfNotFound(err)
}

// locate returns the table's definition, even when its directory cannot be had.
func (d tableDir) locate(ctx context.Context) (catalog.Table, *indexer.Dir, error) {
	table, err := d.load(ctx)
	if err != nil {
		return table, nil, err
	}
	if table.TracksPartitions {
		return table, nil, fmt.Errorf("its catalog tracks its partitions, and catfs lists only directories: read it with an engine: %w", errors.ErrUnsupported)
	}
	dir, err := d.tree.index.Locate(ctx, table.Location)
	if warehouse.IsMissing(err) && table.Kind == catalog.Discovered {
		err = fmt.Errorf("%s: %w", table.Location, indexer.ErrChanged)
	}
	return table, dir, err
}

func (d tableDir) Stat(ctx context.Context) (warehouse.Info, error) {
	table, err := d.load(ctx)
	if errors.Is(err, indexer.ErrChanged) {
		return warehouse.Info{}, err
	}
	return d.tree.statLocation(ctx, table.Location), nil
}

func (d tableDir) View(ctx context.Context) (View, error) {
	_, dir, err := d.locate(ctx)
	if errors.Is(err, indexer.ErrChanged) {
		return nil, err
	}
	if err != nil {
		return tableView{brokenView{d.tree, d, err}, d}, nil
	}
	view, err := (&dataDir{d.tree, dir}).View(ctx)
	return tableView{view, d}, err
}

// tableView adds the unlisted .meta, which opens even when the table cannot be listed.
type tableView struct {
	View
	table tableDir
}

func (v tableView) Lookup(ctx context.Context, name string) (Entry, error) {
	if name == metaDirName {
		return v.table.tree.dirEntry(name, v.table.meta()), nil
	}
	return v.View.Lookup(ctx, name)
}
