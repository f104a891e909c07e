package delegating

import (
	"context"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/keep"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

// Metastore is a catalog that lists Iceberg tables among its own, but cannot commit to them.
type Metastore interface {
	keep.Tracker
	keep.Finder
	catalog.PartitionFilterer
}

// shared has the metastore's namespaces and names. What it does not define is the metastore's alone.
type shared struct {
	Metastore
	iceberg Extension
}

// Share returns a metastore's catalog in which an Iceberg catalog of the same metastore serves the Iceberg tables and views.
func Share(metastore Metastore, iceberg Extension) keep.Tracker { return shared{metastore, iceberg} }

func isIceberg(table catalog.Table) bool {
	return table.Format == catalog.Iceberg && table.Metadata != ""
}

// owner returns the catalog to ask about a table. If the metastore cannot say, asking it gives the reason.
func (c shared) owner(ctx context.Context, id catalog.Identifier) keep.Catalog {
	if table, _ := c.Metastore.LoadTable(ctx, id); isIceberg(table) {
		return c.iceberg
	}
	return c.Metastore
}

func (c shared) LoadTable(ctx context.Context, id catalog.Identifier) (catalog.Table, error) {
	table, err := c.Metastore.LoadTable(ctx, id)
	if err != nil || !isIceberg(table) {
		return table, err
	}
	return c.iceberg.LoadTable(ctx, id)
}

func (c shared) Log(ctx context.Context, id catalog.Identifier) (catalog.Log, error) {
	return c.iceberg.Log(ctx, id)
}

func (c shared) LoadEvenIfMissing(ctx context.Context, id catalog.Identifier) (catalog.Table, error) {
	return c.owner(ctx, id).LoadEvenIfMissing(ctx, id)
}

func (c shared) Identify(ctx context.Context, id catalog.Identifier) (string, error) {
	return c.owner(ctx, id).Identify(ctx, id)
}

func (c shared) RequireUnused(ctx context.Context, location string) error {
	return keep.AskBystander(ctx, c.Metastore, func() error { return c.Metastore.RequireUnused(ctx, location) })
}

func (c shared) CreateTable(ctx context.Context, id catalog.Identifier, definition catalog.Table) error {
	if strings.EqualFold(definition.Format, catalog.Iceberg) {
		return c.iceberg.CreateTable(ctx, id, definition)
	}
	return c.Metastore.CreateTable(ctx, id, definition)
}

func (c shared) AlterTable(ctx context.Context, id catalog.Identifier, changes ...catalog.TableChange) error {
	return c.owner(remote.Uncached(ctx), id).AlterTable(ctx, id, changes...)
}

func (c shared) RenameTable(ctx context.Context, from, to catalog.Identifier) error {
	return c.owner(remote.Uncached(ctx), from).RenameTable(ctx, from, to)
}

func (c shared) DropTable(ctx context.Context, id catalog.Identifier) error {
	return c.owner(remote.Uncached(ctx), id).DropTable(ctx, id)
}

func (c shared) RestoreTable(ctx context.Context, id catalog.Identifier, item trash.Item) error {
	if c.iceberg.Dropped(item) {
		return c.iceberg.RestoreTable(ctx, id, item)
	}
	return c.Metastore.RestoreTable(ctx, id, item)
}

// DropNamespace drops the Iceberg tables first, or their files would stay behind.
func (c shared) DropNamespace(ctx context.Context, name catalog.Namespace, cascade bool) error {
	if !cascade || slices.Equal(name, catalog.Namespace{catalog.DefaultNamespace}) {
		return c.Metastore.DropNamespace(ctx, name, cascade)
	}
	return c.Ledger().Update(remote.Uncached(ctx), func(ctx context.Context, _ *ledger.Tx) error {
		tables, err := c.iceberg.ListTables(ctx, name)
		for i := 0; i < len(tables) && err == nil; i++ {
			err = c.DropTable(ctx, catalog.Identifier{Namespace: name, Name: tables[i]})
		}
		if err != nil {
			return err
		}
		return c.Metastore.DropNamespace(ctx, name, true)
	})
}

// Views reads an Iceberg view from its metadata, since the metastore has at most a copy of its text.
func (c shared) Views() catalog.Definitions[catalog.View] {
	return sharedViews{c.Metastore.Views(), c.iceberg.Views()}
}

type sharedViews struct {
	catalog.Definitions[catalog.View]
	iceberg catalog.Definitions[catalog.View]
}

func (v sharedViews) owner(ctx context.Context, id catalog.Identifier) (catalog.Definitions[catalog.View], error) {
	if all, err := v.List(ctx, id.Namespace); err != nil || !slices.Contains(all, id.Name) {
		return v.Definitions, nil //nolint:nilerr // asking the metastore gives the reason
	}
	names, err := v.iceberg.List(ctx, id.Namespace)
	if slices.Contains(names, id.Name) {
		return v.iceberg, nil
	}
	return v.Definitions, err
}

func (v sharedViews) Load(ctx context.Context, id catalog.Identifier) (catalog.View, error) {
	part, err := v.owner(ctx, id)
	if err != nil {
		return catalog.View{}, err
	}
	return part.Load(ctx, id)
}

func (v sharedViews) Rename(ctx context.Context, from, to catalog.Identifier, replace bool) error {
	part, err := v.owner(remote.Uncached(ctx), from)
	if err != nil {
		return err
	}
	return part.Rename(ctx, from, to, replace)
}
