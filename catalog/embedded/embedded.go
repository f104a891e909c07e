// Package embedded is the catalog that needs no metastore: the directories of
// a warehouse are its namespaces and tables.
package embedded

import (
	"context"
	"fmt"
	"strings"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/warehouse"
)

// Catalog reads a warehouse through a Store, and is as fresh as that store is.
type Catalog struct {
	store  warehouse.Store
	root   string
	layout Layout
}

// Open returns the catalog of the warehouse at an absolute path, which must exist.
func Open(ctx context.Context, store warehouse.Store, root string, layout Layout) (*Catalog, error) {
	if layout != Spark && layout != Plain {
		return nil, fmt.Errorf("there is no layout %q: use %s or %s", layout, Spark, Plain)
	}
	c := &Catalog{store: store, root: root, layout: layout}
	return c, c.requireRoot(ctx)
}

// requireRoot keeps a warehouse that has vanished from passing for an empty one.
func (c *Catalog) requireRoot(ctx context.Context) error {
	_, info, err := c.store.Resolve(ctx, c.root)
	switch {
	case warehouse.IsMissing(err):
		return fmt.Errorf("the warehouse %s does not exist: create it, or name another", c.root)
	case err == nil && !info.IsDir():
		return fmt.Errorf("the warehouse %s is not a directory: name the directory that holds the tables", c.root)
	}
	return err
}

// ListNamespaces implements catalog.Namespaces. Namespaces here do not nest.
func (c *Catalog) ListNamespaces(ctx context.Context, parent catalog.Namespace) ([]catalog.Namespace, error) {
	if len(parent) > 0 {
		_, err := c.LoadNamespace(ctx, parent)
		return nil, err
	}
	dirs, err := c.subdirs(ctx, c.root)
	if err != nil {
		return nil, err
	}
	namespaces := []catalog.Namespace{{catalog.DefaultNamespace}}
	for _, dir := range dirs {
		if name, ok := c.layout.namespaceAt(dir); ok {
			namespaces = append(namespaces, catalog.Namespace{name})
		}
	}
	return namespaces, nil
}

// LoadNamespace implements catalog.Namespaces.
func (c *Catalog) LoadNamespace(ctx context.Context, name catalog.Namespace) (catalog.NamespaceInfo, error) {
	location, valid := c.layout.locationOf(c.root, name)
	missing := fmt.Errorf("%w: %s", catalog.ErrNoSuchNamespace, name)
	switch {
	case !valid:
		return catalog.NamespaceInfo{}, missing
	case name[0] == catalog.DefaultNamespace: // it exists with or without a directory
		return catalog.NamespaceInfo{Location: location}, c.requireRoot(ctx)
	}
	return catalog.NamespaceInfo{Location: location}, c.requireDir(ctx, location, missing)
}

// ListTables implements catalog.Tables.
func (c *Catalog) ListTables(ctx context.Context, namespace catalog.Namespace) ([]string, error) {
	info, err := c.LoadNamespace(ctx, namespace)
	if err != nil {
		return nil, err
	}
	dirs, err := c.subdirs(ctx, info.Location)
	var names []string
	for _, dir := range dirs {
		if c.layout.isTable(namespace[0], dir) {
			names = append(names, strings.Clone(dir))
		}
	}
	return names, err
}

// LoadTable implements catalog.Tables.
func (c *Catalog) LoadTable(ctx context.Context, id catalog.Identifier) (catalog.Table, error) {
	parent, valid := c.layout.locationOf(c.root, id.Namespace)
	missing := fmt.Errorf("%w: %s", catalog.ErrNoSuchTable, id)
	if !valid || !c.layout.isTable(id.Namespace[0], id.Name) {
		return catalog.Table{}, missing
	}
	table := catalog.Table{Kind: catalog.Discovered, Location: warehouse.Join(parent, id.Name)}
	return table, c.requireDir(ctx, table.Location, missing)
}

func (c *Catalog) requireDir(ctx context.Context, path string, missing error) error {
	_, info, err := c.store.Resolve(ctx, path)
	switch {
	case info.IsDir(): // even outside the roots: it shows, and listing it says why it cannot be read
		return nil
	case warehouse.IsUnknown(err):
		return err
	}
	if err := c.requireRoot(ctx); err != nil {
		return err
	}
	return missing
}

// subdirs returns the names in a directory that are, or may be, directories.
func (c *Catalog) subdirs(ctx context.Context, location string) ([]string, error) {
	var listing *warehouse.Listing
	path, _, err := c.store.Resolve(ctx, location)
	if err == nil {
		listing, err = c.store.List(ctx, path)
	}
	if warehouse.IsMissing(err) {
		return nil, c.requireRoot(ctx)
	}
	if err != nil {
		return nil, err
	}
	var names []string
	for e := range listing.All() {
		if e.IsDir() || warehouse.IsUnknown(e.LinkErr()) {
			names = append(names, e.Name)
		}
	}
	return names, nil
}
