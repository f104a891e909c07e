// Package delegating wraps the session catalog in an extension, which serves the tables that it knows and passes on the rest.
package delegating

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/keep"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

// Extension is a catalog of Iceberg tables that shares the built-in catalog's trash.
type Extension interface {
	keep.Catalog
	keep.Finder
	catalog.Logs
	// Dropped reports whether it was the one that put an item in the trash.
	Dropped(item trash.Item) bool
}

// wrapped has the namespaces of both. What it does not define is the built-in catalog's alone.
type wrapped struct {
	keep.Tracker
	extension Extension
}

// Wrap returns one catalog with the tables of both. Of two with one name, it has the extension's.
func Wrap(builtIn keep.Catalog, extension Extension) keep.Tracker {
	return wrapped{keep.AsTracker(builtIn), extension}
}

func (c wrapped) both() []keep.Catalog { return []keep.Catalog{c.Tracker, c.extension} }

// union lists something in each catalog that has the namespace.
func union[T any](c wrapped, list func(keep.Catalog) ([]T, error), compare func(a, b T) int) (all []T, err error) {
	missing := 0
	for _, part := range c.both() {
		found, err := list(part)
		if errors.Is(err, catalog.ErrNoSuchNamespace) && missing == 0 {
			missing++
		} else if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	slices.SortFunc(all, compare)
	return slices.CompactFunc(all, func(a, b T) bool { return compare(a, b) == 0 }), nil
}

func (c wrapped) ListNamespaces(ctx context.Context, parent catalog.Namespace) ([]catalog.Namespace, error) {
	return union(c, func(part keep.Catalog) ([]catalog.Namespace, error) { return part.ListNamespaces(ctx, parent) }, slices.Compare)
}

func (c wrapped) ListTables(ctx context.Context, namespace catalog.Namespace) ([]string, error) {
	return union(c, func(part keep.Catalog) ([]string, error) { return part.ListTables(ctx, namespace) }, strings.Compare)
}

func (c wrapped) LoadNamespace(ctx context.Context, name catalog.Namespace) (catalog.NamespaceInfo, error) {
	info, err := c.Tracker.LoadNamespace(ctx, name)
	if catalog.IsNotFound(err) {
		return c.extension.LoadNamespace(ctx, name)
	}
	return info, err
}

func (c wrapped) LoadTable(ctx context.Context, id catalog.Identifier) (catalog.Table, error) {
	table, err := c.extension.LoadTable(ctx, id)
	if catalog.IsNotFound(err) {
		return c.Tracker.LoadTable(ctx, id)
	}
	return table, err
}

// FindTable implements keep.Finder.
func (c wrapped) FindTable(ctx context.Context, id catalog.Identifier) error {
	if err := c.extension.FindTable(ctx, id); !catalog.IsNotFound(err) {
		return err
	}
	if finder, ok := c.Tracker.(keep.Finder); ok {
		return finder.FindTable(ctx, id)
	}
	_, err := c.Tracker.LoadTable(ctx, id)
	return err
}

// IsOnServer goes by the built-in catalog, as only its tables can be mere directories.
func (c wrapped) IsOnServer() bool { return keep.IsOnServer(c.Tracker) }

// owner returns the catalog to ask about a table. If the extension cannot say, asking it gives the reason.
func (c wrapped) owner(ctx context.Context, id catalog.Identifier) keep.Catalog {
	if _, err := c.extension.LoadTable(ctx, id); catalog.IsNotFound(err) {
		return c.Tracker
	}
	return c.extension
}

// FilterPartitions implements catalog.PartitionFilterer. Only the built-in catalog tracks partitions.
func (c wrapped) FilterPartitions(ctx context.Context, id catalog.Identifier, filter catalog.PartitionFilter) ([]catalog.Partition, error) {
	if filterer, ok := c.Tracker.(catalog.PartitionFilterer); ok {
		return filterer.FilterPartitions(ctx, id, filter)
	}
	partitions, err := c.ListPartitions(ctx, id, filter.Match)
	return slices.DeleteFunc(partitions, func(p catalog.Partition) bool { return !filter.Admits(p.Spec) }), err
}

func (c wrapped) Log(ctx context.Context, id catalog.Identifier) (catalog.Log, error) {
	log, err := c.extension.Log(ctx, id)
	if logs, hasLogs := c.Tracker.(catalog.Logs); hasLogs && catalog.IsNotFound(err) {
		return logs.Log(ctx, id)
	}
	return log, err
}

func (c wrapped) LoadEvenIfMissing(ctx context.Context, id catalog.Identifier) (catalog.Table, error) {
	return c.owner(ctx, id).LoadEvenIfMissing(ctx, id)
}

func (c wrapped) Identify(ctx context.Context, id catalog.Identifier) (string, error) {
	return c.owner(ctx, id).Identify(ctx, id)
}

func (c wrapped) NamesByID(ctx context.Context) (map[string]catalog.Identifier, error) {
	names := map[string]catalog.Identifier{}
	for _, part := range c.both() {
		found, err := part.NamesByID(ctx)
		if err != nil {
			return nil, err
		}
		maps.Copy(names, found)
	}
	return names, nil
}

func (c wrapped) RequireUnused(ctx context.Context, location string) error {
	return errors.Join(c.Tracker.RequireUnused(ctx, location), c.extension.RequireUnused(ctx, location))
}

// change keeps a change to one catalog from racing with a change of that name in the other.
func (c wrapped) change(ctx context.Context, change func(context.Context) error) error {
	return c.Ledger().Update(remote.Uncached(ctx), func(ctx context.Context, _ *ledger.Tx) error { return change(ctx) })
}

// claim puts a table at a name that is free in both.
func (c wrapped) claim(ctx context.Context, part keep.Catalog, id catalog.Identifier, put func(context.Context) error) error {
	return c.change(ctx, func(ctx context.Context) error {
		if err := cmp.Or(keep.RequireNoTable(ctx, c, id), keep.RequireNoView(ctx, c, id)); err != nil {
			return err
		}
		return c.into(ctx, part, id.Namespace, put)
	})
}

// into puts something in a namespace that its catalog may not have yet.
func (c wrapped) into(ctx context.Context, part keep.Catalog, namespace catalog.Namespace, put func(context.Context) error) error {
	return c.change(ctx, func(ctx context.Context) error {
		if _, err := c.LoadNamespace(ctx, namespace); err != nil {
			return err
		}
		_, err := part.LoadNamespace(ctx, namespace)
		if catalog.IsNotFound(err) {
			err = part.CreateNamespace(ctx, namespace, nil)
		}
		if err != nil {
			return err
		}
		return put(ctx)
	})
}

// CreateTable gives the extension the tables of its format, and those in the nested namespaces that only it can have.
func (c wrapped) CreateTable(ctx context.Context, id catalog.Identifier, definition catalog.Table) error {
	part := keep.Catalog(c.Tracker)
	if strings.EqualFold(definition.Format, catalog.Iceberg) || len(id.Namespace) > 1 {
		part = c.extension
	} else if definition.Location != "" {
		if err := c.extension.RequireUnused(ctx, definition.Location); err != nil {
			return err
		}
	}
	return c.claim(ctx, part, id, func(ctx context.Context) error { return part.CreateTable(ctx, id, definition) })
}

func (c wrapped) AlterTable(ctx context.Context, id catalog.Identifier, changes ...catalog.TableChange) error {
	return c.owner(remote.Uncached(ctx), id).AlterTable(ctx, id, changes...)
}

func (c wrapped) RenameTable(ctx context.Context, from, to catalog.Identifier) error {
	return c.change(ctx, func(ctx context.Context) error {
		if _, err := c.LoadTable(ctx, from); err != nil {
			return err
		}
		part := c.owner(ctx, from)
		return c.claim(ctx, part, to, func(ctx context.Context) error { return part.RenameTable(ctx, from, to) })
	})
}

func (c wrapped) DropTable(ctx context.Context, id catalog.Identifier) error {
	return c.owner(remote.Uncached(ctx), id).DropTable(ctx, id)
}

func (c wrapped) dropper(item trash.Item) keep.Catalog {
	if c.extension.Dropped(item) {
		return c.extension
	}
	return c.Tracker
}

func (c wrapped) RestoreNamespace(ctx context.Context, name catalog.Namespace, item trash.Item) error {
	return c.dropper(item).RestoreNamespace(ctx, name, item)
}

func (c wrapped) RestoreTable(ctx context.Context, id catalog.Identifier, item trash.Item) error {
	part := c.dropper(item)
	return c.claim(ctx, part, id, func(ctx context.Context) error { return part.RestoreTable(ctx, id, item) })
}
