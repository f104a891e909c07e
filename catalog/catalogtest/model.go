// Package catalogtest is the conformance suite that every catalog back end runs.
package catalogtest

import (
	"context"
	"slices"

	"github.com/catfs/catfs/catalog"
)

// Model is what a catalog holds, as plain data. It is also the simplest catalog
// that passes the suite. It must not change while it is in use.
type Model struct {
	// Namespaces lists parents too.
	Namespaces []catalog.Namespace
	Tables     []ModelTable
}

// ModelTable is one table of a Model.
type ModelTable struct {
	ID catalog.Identifier
	catalog.Table
	Partitions []catalog.Partition
}

// ListNamespaces implements catalog.Namespaces.
func (m *Model) ListNamespaces(ctx context.Context, parent catalog.Namespace) ([]catalog.Namespace, error) {
	if _, err := m.LoadNamespace(ctx, parent); err != nil && len(parent) > 0 {
		return nil, err
	}
	var children []catalog.Namespace
	for _, name := range m.Namespaces {
		if slices.Equal(name[:len(name)-1], parent) {
			children = append(children, slices.Clone(name))
		}
	}
	return children, nil
}

// LoadNamespace implements catalog.Namespaces.
func (m *Model) LoadNamespace(_ context.Context, name catalog.Namespace) (catalog.NamespaceInfo, error) {
	if !slices.ContainsFunc(m.Namespaces, func(n catalog.Namespace) bool { return slices.Equal(n, name) }) {
		return catalog.NamespaceInfo{}, catalog.ErrNoSuchNamespace
	}
	return catalog.NamespaceInfo{}, nil
}

// ListTables implements catalog.Tables.
func (m *Model) ListTables(ctx context.Context, namespace catalog.Namespace) ([]string, error) {
	var names []string
	for _, table := range m.Tables {
		if slices.Equal(table.ID.Namespace, namespace) {
			names = append(names, table.ID.Name)
		}
	}
	_, err := m.LoadNamespace(ctx, namespace)
	return names, err
}

// LoadTable implements catalog.Tables.
func (m *Model) LoadTable(_ context.Context, id catalog.Identifier) (catalog.Table, error) {
	table, err := m.find(id)
	return table.Table, err
}

// ListPartitions implements catalog.Partitions.
func (m *Model) ListPartitions(_ context.Context, id catalog.Identifier, match catalog.PartitionSpec) ([]catalog.Partition, error) {
	table, err := m.find(id)
	return slices.DeleteFunc(slices.Clone(table.Partitions), func(p catalog.Partition) bool { return !p.Spec.Has(match) }), err
}

func (m *Model) find(id catalog.Identifier) (ModelTable, error) {
	for _, table := range m.Tables {
		if table.ID.Name == id.Name && slices.Equal(table.ID.Namespace, id.Namespace) {
			return table, nil
		}
	}
	return ModelTable{}, catalog.ErrNoSuchTable
}
