package mount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/remote"
)

// polled makes a catalog's answers those of a server. Otherwise the kernel would keep the first for ever.
type polled struct {
	inner  catalog.Catalog
	server *remote.Server
}

// ask returns the answer to a question. own copies it, in an order that lets two answers be compared.
func ask[T any](ctx context.Context, server *remote.Server, own func(T) T, fetch func(context.Context) (T, error), question ...any) (T, error) {
	shared, err := remote.Get(ctx, server, fmt.Sprintf("%#v", question), func(ctx context.Context) (answer T, err error) {
		err = server.Call(ctx, func(ctx context.Context) (err error) {
			answer, err = fetch(ctx)
			return err
		})
		return own(answer), err
	})
	return own(shared), err
}

func ownNames(names []string) []string { return slices.Sorted(slices.Values(names)) }

func (p polled) ListNamespaces(ctx context.Context, parent catalog.Namespace) ([]catalog.Namespace, error) {
	own := func(names []catalog.Namespace) (copies []catalog.Namespace) {
		for _, name := range names {
			copies = append(copies, slices.Clone(name))
		}
		slices.SortFunc(copies, slices.Compare)
		return copies
	}
	return ask(ctx, p.server, own, func(ctx context.Context) ([]catalog.Namespace, error) { return p.inner.ListNamespaces(ctx, parent) }, "namespaces", parent)
}

func (p polled) LoadNamespace(ctx context.Context, name catalog.Namespace) (catalog.NamespaceInfo, error) {
	own := func(info catalog.NamespaceInfo) catalog.NamespaceInfo {
		info.Properties = maps.Clone(info.Properties)
		return info
	}
	return ask(ctx, p.server, own, func(ctx context.Context) (catalog.NamespaceInfo, error) { return p.inner.LoadNamespace(ctx, name) }, "namespace", name)
}

func (p polled) ListTables(ctx context.Context, namespace catalog.Namespace) ([]string, error) {
	return ask(ctx, p.server, ownNames, func(ctx context.Context) ([]string, error) { return p.inner.ListTables(ctx, namespace) }, "tables", namespace)
}

func (p polled) LoadTable(ctx context.Context, id catalog.Identifier) (catalog.Table, error) {
	return ask(ctx, p.server, catalog.Table.Clone, func(ctx context.Context) (catalog.Table, error) { return p.inner.LoadTable(ctx, id) }, "table", id)
}

func (p polled) ListPartitions(ctx context.Context, id catalog.Identifier, match catalog.PartitionSpec) ([]catalog.Partition, error) {
	tracker, tracks := p.inner.(catalog.Partitions)
	if !tracks {
		return nil, fmt.Errorf("%s says that it tracks the partitions of %s: give it the method ListPartitions: %w", p.server.Name(), id, errors.ErrUnsupported)
	}
	own := func(partitions []catalog.Partition) (copies []catalog.Partition) {
		for _, partition := range partitions {
			partition.Spec = slices.Clone(partition.Spec)
			copies = append(copies, partition)
		}
		slices.SortFunc(copies, func(a, b catalog.Partition) int { return cmp.Compare(a.Spec.Path(), b.Spec.Path()) })
		return copies
	}
	return ask(ctx, p.server, own, func(ctx context.Context) ([]catalog.Partition, error) { return tracker.ListPartitions(ctx, id, match) }, "partitions", id, match)
}

// Views is nil for a catalog that has none, which the tree takes to mean that.
func (p polled) Views() catalog.Definitions[catalog.View] {
	with, has := p.inner.(catalog.Views)
	if !has {
		return nil
	}
	return polledDefinitions[catalog.View]{with.Views(), p.server, "view", func(v catalog.View) catalog.View {
		v.Columns, v.Current.Namespace, v.Record = slices.Clone(v.Columns), slices.Clone(v.Current.Namespace), slices.Clone(v.Record)
		return v
	}}
}

func (p polled) Functions() catalog.Definitions[catalog.Function] {
	with, has := p.inner.(catalog.Functions)
	if !has {
		return nil
	}
	return polledDefinitions[catalog.Function]{with.Functions(), p.server, "function", func(f catalog.Function) catalog.Function {
		f.Resources = slices.Clone(f.Resources)
		return f
	}}
}

type polledDefinitions[T catalog.Definition] struct {
	catalog.Definitions[T]
	server *remote.Server
	kind   string
	own    func(T) T
}

func (p polledDefinitions[T]) List(ctx context.Context, namespace catalog.Namespace) ([]string, error) {
	return ask(ctx, p.server, ownNames, func(ctx context.Context) ([]string, error) { return p.Definitions.List(ctx, namespace) }, p.kind, namespace)
}

func (p polledDefinitions[T]) Load(ctx context.Context, id catalog.Identifier) (T, error) {
	return ask(ctx, p.server, p.own, func(ctx context.Context) (T, error) { return p.Definitions.Load(ctx, id) }, p.kind, id)
}
