package tree

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/caller"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

// keeper is a catalog whose changes share a ledger with its tables' files, so that the two change together.
type keeper interface {
	catalog.Catalog
	catalog.Partitions
	catalog.Writer
	catalog.PartitionWriter

	Ledger() *ledger.Ledger
	Trash() *trash.Trash
	Identify(ctx context.Context, id catalog.Identifier) (string, error)
	NamesByID(ctx context.Context) (map[string]catalog.Identifier, error)
	Knows(ctx context.Context, tableID string) (bool, error)
	LoadEvenIfMissing(ctx context.Context, id catalog.Identifier) (catalog.Table, error)
	RequireUnused(ctx context.Context, location string) error
	RestoreNamespace(ctx context.Context, name catalog.Namespace, item trash.Item) error
	RestoreTable(ctx context.Context, id catalog.Identifier, item trash.Item) error
	Tidy(ctx context.Context) error
}

func (t *Tree) keeperOf(ctx context.Context, name string) (keeper, error) {
	c, err := t.catalogs.Catalog(ctx, name)
	if err != nil {
		return nil, err
	}
	k, ok := c.(keeper)
	if !ok {
		return nil, fmt.Errorf("catfs cannot change the catalog %s: use an engine: %w", name, errors.ErrUnsupported)
	}
	return k, nil
}

// writer is keeperOf, for a caller that is about to change something.
func (t *Tree) writer(ctx context.Context, name string) (keeper, error) {
	switch {
	case t.options.ReadOnly:
		return nil, warehouse.Refuse(unix.EROFS, "the mount is read-only: mount it again without --read-only")
	case warehouse.Self().UID != 0 && !caller.Of(ctx).IsTrusted():
		return nil, warehouse.Refuse(unix.EACCES, "only a mount that root made can write for other users: make a mount of your own")
	}
	return t.keeperOf(ctx, name)
}

// change runs a change to a catalog, all or nothing.
func (t *Tree) change(ctx context.Context, name string, change func(context.Context, keeper, *ledger.Tx) error) error {
	k, err := t.writer(ctx, name)
	if err != nil {
		return err
	}
	return k.Ledger().Update(ctx, func(ctx context.Context, tx *ledger.Tx) error { return change(ctx, k, tx) })
}

// trashItem returns an item that was at an object.
func trashItem(o Object, kind trash.Kind, cause trash.Cause, tableID string) trash.Item {
	return trash.Item{
		Kind: kind, Cause: cause, Namespace: trash.Texts(o.Namespace), Table: trash.Text(o.Table), TableID: tableID,
		Tag: o.Tag, Inside: trash.Text(o.Inside),
	}
}
