package tree

import (
	"context"
	"errors"
	"fmt"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/warehouse"
)

// tableDir is a table's own directory, or a tag's. It asks the catalog each time, so it
// follows the table through an overwrite or a change of location.
type tableDir struct {
	tree   *Tree
	object Object
}

func (d tableDir) load(ctx context.Context) (catalog.Table, error) {
	table, err := d.tree.loadTable(ctx, d.object)
	return table, droppedIfNotFound(err)
}

func (t *Tree) loadTable(ctx context.Context, o Object) (catalog.Table, error) {
	if o.Tag != "" {
		return t.loadTag(ctx, o)
	}
	c, err := t.catalogs.Catalog(ctx, o.Catalog)
	if err != nil {
		return catalog.Table{}, err
	}
	return c.LoadTable(ctx, o.tableID())
}

// locate returns the table's definition, even when its directory cannot be had.
func (d tableDir) locate(ctx context.Context) (catalog.Table, *indexer.Dir, error) {
	table, err := d.load(ctx)
	if err != nil {
		return table, nil, err
	}
	dir, err := d.tree.index.Locate(ctx, table.Location)
	switch {
	case warehouse.IsMissing(err) && (table.Kind != catalog.External || d.object.Tag != ""):
		err = fmt.Errorf("%s: %w", table.Location, indexer.ErrChanged)
	case warehouse.IsMissing(err):
		err = fmt.Errorf("%s: bring the table's location back, or change it", err.Error())
	case err != nil:
	case d.object.Tag != "":
		dir = dir.Frozen()
	case table.TracksPartitions:
		dir = dir.Tracking(table, d.partitions)
	}
	return table, dir, err
}

func (d tableDir) partitions(ctx context.Context, match catalog.PartitionSpec) ([]catalog.Partition, error) {
	c, err := d.tree.catalogs.Catalog(ctx, d.object.Catalog)
	if err != nil {
		return nil, err
	}
	tracker, ok := c.(catalog.Partitions)
	if !ok {
		return nil, fmt.Errorf("its catalog tracks its partitions, and cannot list them: read it with an engine: %w", errors.ErrUnsupported)
	}
	partitions, err := tracker.ListPartitions(ctx, d.object.tableID(), match)
	return partitions, droppedIfNotFound(err)
}

func (d tableDir) data(dir *indexer.Dir) *dataDir {
	d.object.Inside = ""
	return &dataDir{d.tree, d.object, dir}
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
		return withMeta{brokenView{d.tree, d, err}, d.meta}, nil
	}
	view, err := d.data(dir).View(ctx)
	return withMeta{view, d.meta}, err
}
