package tree

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/internal/keep"
	"github.com/catfs/catfs/internal/remote"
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
	table, _, err := t.loadVersion(ctx, o)
	return table, err
}

// loadVersion also reports whether the object is a directory table's tag, which has a directory of its own.
func (t *Tree) loadVersion(ctx context.Context, o Object) (_ catalog.Table, isFrozen bool, _ error) {
	if o.Tag == "" {
		table, err := t.loadCurrent(ctx, o)
		return table, false, err
	}
	table, err := t.loadTag(ctx, o)
	if !catalog.IsNotFound(err) {
		return table, true, err
	}
	table, loadErr := t.loadCurrent(ctx, o)
	if loadErr != nil {
		return table, false, loadErr
	}
	dir, openErr := tableDir{t, o}.open(ctx, table)
	if dir == nil && table.Metadata != "" { // it has versions, and listing one says why that cannot be read
		return table, false, nil
	} else if errors.Is(openErr, remote.ErrUnavailable) {
		return table, false, openErr
	}
	if dir == nil || dir.LogFormat() == "" {
		return catalog.Table{}, false, err
	}
	// If the log cannot be read, the version shows, and listing it says why.
	if err := dir.FindVersion(ctx); errors.Is(err, indexer.ErrNoVersion) {
		return catalog.Table{}, false, noVersion{err}
	}
	return table, false, nil
}

// noVersion is a missing table, in the words of its log.
type noVersion struct{ error }

func (noVersion) Is(target error) bool { return target == catalog.ErrNoSuchTable }

func (t *Tree) loadCurrent(ctx context.Context, o Object) (catalog.Table, error) {
	c, err := t.catalogs.Catalog(ctx, o.Catalog)
	if err != nil {
		return catalog.Table{}, err
	}
	table, err := c.LoadTable(ctx, o.tableID())
	if finder, ok := c.(keep.Finder); ok && catalog.IsNotFound(err) && finder.FindTable(ctx, o.tableID()) == nil {
		// The table and its namespace's names are polled apart. Until they agreed, its path would give ESTALE.
		ctx = remote.Since(ctx, time.Now())
		_ = finder.FindTable(ctx, o.tableID())
		return c.LoadTable(ctx, o.tableID())
	}
	return table, err
}

// locate returns the table's definition, even when its directory cannot be had.
func (d tableDir) locate(ctx context.Context) (catalog.Table, *indexer.Dir, error) {
	table, isFrozen, err := d.tree.loadVersion(ctx, d.object)
	if err != nil {
		return table, nil, droppedIfNotFound(err)
	}
	if !isFrozen {
		dir, err := d.open(ctx, table)
		return table, dir, err
	}
	dir, err := d.tree.index.Locate(ctx, table.Location)
	if warehouse.IsMissing(err) {
		err = fmt.Errorf("%s: %w", table.Location, indexer.ErrChanged)
	} else if err == nil {
		dir = dir.Frozen()
	}
	return table, dir, err
}

// open returns the directory at a table's location, as its log or its catalog has it.
func (d tableDir) open(ctx context.Context, table catalog.Table) (*indexer.Dir, error) {
	if table.Refusal != "" {
		return nil, fmt.Errorf("the table cannot be listed, as %s: read it with an engine: %w", table.Refusal, errors.ErrUnsupported)
	}
	if database := d.tree.databaseOf(ctx, d.object.Catalog); database != nil {
		o := Object{Catalog: d.object.Catalog, Namespace: d.object.Namespace, Table: d.object.Table}
		return d.tree.index.Exported(database, o.tableID(), o.Path(), table.Location), nil
	}
	if !warehouse.IsPath(table.Location) {
		return nil, fmt.Errorf("the table is at %s, neither on this machine nor on S3: read it with an engine: %w", table.Location, errors.ErrUnsupported)
	}
	index := d.tree.index.Of(d.object.Catalog)
	locate := index.Locate
	if table.Metadata != "" {
		locate = index.At
	}
	dir, err := locate(ctx, table.Location)
	switch {
	case warehouse.IsMissing(err) && table.Kind != catalog.External && table.Metadata == "" && !d.isOnServer(ctx):
		return nil, fmt.Errorf("%s: %w", table.Location, indexer.ErrChanged)
	case warehouse.IsMissing(err):
		return nil, fmt.Errorf("%s: bring the table's location back, or change it", err.Error())
	case err != nil:
		return nil, err
	}
	dir, err = dir.Logged(ctx, table, d.object.Tag, func(ctx context.Context) (catalog.Table, error) {
		table, err := d.tree.loadCurrent(ctx, d.object)
		return table, droppedIfNotFound(err)
	})
	if err == nil && table.Format == "delta" && dir.LogFormat() == "" {
		return nil, fmt.Errorf("the catalog has a Delta table at %s, and there is no _delta_log there: bring that back", table.Location)
	}
	if table.TracksPartitions && dir.LogFormat() == "" {
		dir = dir.Tracking(table, d.partitions)
	}
	return dir, err
}

// isOnServer reports whether the table outlasts its directory.
func (d tableDir) isOnServer(ctx context.Context) bool {
	c, _ := d.tree.catalogs.Catalog(ctx, d.object.Catalog)
	return keep.IsOnServer(c)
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
	if errors.Is(err, indexer.ErrChanged) || errors.Is(err, remote.ErrUnavailable) {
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
