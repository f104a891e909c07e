// Package embedded is the catalog that needs no metastore: the directories of a
// warehouse are its namespaces and tables, and a ledger holds what they cannot say.
package embedded

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

// Catalog is as fresh as its ledger's store is. With a ledger in memory, it is the memory catalog.
type Catalog struct {
	ledger *ledger.Ledger
	trash  *trash.Trash
	root   string
	layout Layout
}

// Open returns the catalog of a warehouse that exists, given its trash, which has its ledger.
func Open(ctx context.Context, bin *trash.Trash, layout Layout) (*Catalog, error) {
	l := bin.Ledger()
	if layout != Spark && layout != Plain {
		return nil, fmt.Errorf("there is no layout %q: use %s or %s", layout, Spark, Plain)
	}
	c := &Catalog{ledger: l, trash: bin, root: l.Warehouse(), layout: layout}
	if err := c.requireRoot(ctx); err != nil {
		return nil, err
	}
	return c, l.Recover(ctx)
}

// Ledger returns the ledger that the catalog's changes are made under.
func (c *Catalog) Ledger() *ledger.Ledger { return c.ledger }

// Trash returns where what is dropped goes.
func (c *Catalog) Trash() *trash.Trash { return c.trash }

// requireRoot keeps a warehouse that has vanished from passing for an empty one.
func (c *Catalog) requireRoot(ctx context.Context) error {
	_, info, err := c.ledger.Store(ctx).Resolve(ctx, c.root)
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

func errNoNamespace(name catalog.Namespace) error {
	return fmt.Errorf("%w: %s", catalog.ErrNoSuchNamespace, name)
}

func errNoTable(id catalog.Identifier) error { return fmt.Errorf("%w: %s", catalog.ErrNoSuchTable, id) }

// LoadNamespace implements catalog.Namespaces.
func (c *Catalog) LoadNamespace(ctx context.Context, name catalog.Namespace) (info catalog.NamespaceInfo, _ error) {
	location, valid := c.layout.locationOf(c.root, name)
	if !valid {
		return info, errNoNamespace(name)
	}
	// default exists with or without a directory.
	if found, err := c.hasDir(ctx, location); err != nil {
		return info, err
	} else if !found && name[0] != catalog.DefaultNamespace {
		return info, errNoNamespace(name)
	}
	records, err := c.ledger.Records(ctx)
	var record namespaceRecord
	if err == nil {
		_, err = records.Get(namespacesScope, name[0], &record)
	}
	return catalog.NamespaceInfo{Location: location, Properties: record.Properties}, err
}

// ListTables implements catalog.Tables.
func (c *Catalog) ListTables(ctx context.Context, namespace catalog.Namespace) ([]string, error) {
	info, err := c.LoadNamespace(ctx, namespace)
	if err != nil {
		return nil, err
	}
	dirs, err := c.subdirs(ctx, info.Location)
	if err != nil {
		return nil, err
	}
	records, err := c.ledger.Records(ctx)
	if err != nil {
		return nil, err
	}
	external, err := ledger.All[catalog.Table](records, externalScope+namespace[0])
	var names []string
	for name := range external {
		names = append(names, name)
	}
	for _, dir := range dirs {
		if _, shadowed := external[dir]; !shadowed && c.layout.isTable(namespace[0], dir) {
			names = append(names, strings.Clone(dir))
		}
	}
	slices.Sort(names)
	return names, err
}

// LoadTable implements catalog.Tables.
func (c *Catalog) LoadTable(ctx context.Context, id catalog.Identifier) (catalog.Table, error) {
	location, valid := c.dirOf(id)
	if !valid {
		return catalog.Table{}, errNoTable(id)
	}
	hasDir, err := c.hasDir(ctx, location)
	if err != nil {
		return catalog.Table{}, err
	}
	table, _, err := c.record(ctx, id)
	switch {
	case err != nil:
		return catalog.Table{}, err
	case table.Kind == catalog.External:
		if _, err = c.LoadNamespace(ctx, id.Namespace); catalog.IsNotFound(err) {
			err = errNoTable(id)
		}
		return table, err
	case !hasDir: // its record waits for the directory, which a job may be making again
		return catalog.Table{}, errNoTable(id)
	}
	table.Location = location
	return table, nil
}

// dirOf returns where a table of that name is, unless it is external.
func (c *Catalog) dirOf(id catalog.Identifier) (location string, valid bool) {
	parent, valid := c.layout.locationOf(c.root, id.Namespace)
	return warehouse.Join(parent, id.Name), valid && c.layout.isTable(id.Namespace[0], id.Name)
}

func (c *Catalog) hasDir(ctx context.Context, path string) (bool, error) {
	_, info, err := c.ledger.Store(ctx).Resolve(ctx, path)
	switch {
	case info.IsDir(): // even outside the roots: it shows, and listing it says why it cannot be read
		return true, nil
	case warehouse.IsUnknown(err):
		return false, err
	}
	return false, c.requireRoot(ctx)
}

func (c *Catalog) list(ctx context.Context, location string) (*warehouse.Listing, error) {
	store := c.ledger.Store(ctx)
	path, _, err := store.Resolve(ctx, location)
	if err != nil {
		return nil, err
	}
	return store.List(ctx, path)
}

// subdirs returns the names in a directory that are, or may be, directories.
func (c *Catalog) subdirs(ctx context.Context, location string) ([]string, error) {
	listing, err := c.list(ctx, location)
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
