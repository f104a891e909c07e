// Package catalog is the contract between catfs and the catalogs it mounts,
// and the manager that names, loads and resolves them.
package catalog

import (
	"context"
	"errors"
)

// Sentinel errors. Back ends wrap them, and callers test with errors.Is.
// Any other error means that the answer is unknown, never that it is empty.
var (
	ErrNoSuchCatalog   = errors.New("no such catalog")
	ErrNoSuchNamespace = errors.New("no such namespace")
	ErrNoSuchTable     = errors.New("no such table")
)

// Catalog is what every back end implements. Its methods are safe for
// concurrent use, match names exactly, and return values the caller may keep.
type Catalog interface {
	Namespaces
	Tables
}

// Namespaces reads a catalog's namespaces.
type Namespaces interface {
	// ListNamespaces returns the full names of parent's direct children, in any
	// order. An empty parent is the top level; a missing one is ErrNoSuchNamespace.
	ListNamespaces(ctx context.Context, parent Namespace) ([]Namespace, error)
	// LoadNamespace returns ErrNoSuchNamespace if there is no such namespace.
	LoadNamespace(ctx context.Context, name Namespace) (NamespaceInfo, error)
}

// Tables reads a catalog's tables.
type Tables interface {
	// ListTables returns the names of the tables directly in a namespace, in any
	// order, or ErrNoSuchNamespace. It includes tables that cannot be loaded.
	ListTables(ctx context.Context, namespace Namespace) ([]string, error)
	// LoadTable returns ErrNoSuchTable if the table or its namespace is missing.
	LoadTable(ctx context.Context, id Identifier) (Table, error)
}

// Partitions is implemented by a catalog that has tables with TracksPartitions set.
type Partitions interface {
	// ListPartitions returns the partitions that have every value in match, in
	// any order, or ErrNoSuchTable. Column names match without case; values never do.
	ListPartitions(ctx context.Context, id Identifier, match PartitionSpec) ([]Partition, error)
}

// NamespaceInfo describes a namespace.
type NamespaceInfo struct {
	// Location is the directory that holds its managed tables, if it has one.
	Location   string
	Properties map[string]string
}
