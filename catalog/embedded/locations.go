package embedded

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/ledger"
)

// claimant is the table, or one partition of it, that wants a location.
type claimant struct {
	table     catalog.Identifier
	partition string
}

func (c claimant) is(id catalog.Identifier, partition string) bool {
	return c.partition == partition && c.table.Name == id.Name && c.table.Namespace.String() == id.Namespace.String()
}

// claimLocation checks the location of an external table or a partition. It need not exist.
func (c *Catalog) claimLocation(ctx context.Context, location string, by claimant) error {
	if !warehouse.IsClean(location) || !utf8.ValidString(location) {
		return catalog.Invalidf("the location %q is not a plain absolute path: write one such as /data/events or s3://bucket/events, with no slash at its end", location)
	}
	path, info, err := c.ledger.Store(ctx).Resolve(ctx, location)
	switch {
	case errors.Is(err, warehouse.ErrOutsideRoots):
		return catalog.Invalidf("the location %s is outside the warehouse: add it to allowed_roots, and run `catfs reload`", path)
	case err == nil && !info.IsDir():
		return catalog.Invalidf("the location %s is not a directory: name the directory that holds the files", location)
	case warehouse.IsUnknown(err):
		return err
	}
	return c.requireUnused(ctx, path, by)
}

// RequireUnused fails if a location overlaps that of any table of this catalog.
func (c *Catalog) RequireUnused(ctx context.Context, location string) error {
	path, _, _ := c.ledger.Store(ctx).Resolve(ctx, location)
	return c.requireUnused(ctx, path, claimant{})
}

func (c *Catalog) requireUnused(ctx context.Context, path string, by claimant) error {
	store := c.ledger.Store(ctx)
	check := func(location, owner string) error {
		if other, _, _ := store.Resolve(ctx, location); warehouse.Within(other, path) || warehouse.Within(path, other) {
			return catalog.Invalidf("the location %s overlaps %s, which is %s, and no two tables may share files: choose another", path, other, owner)
		}
		return nil
	}
	root, _, _ := store.Resolve(ctx, c.root)
	// Only a directory whose name starts with a dot is in the warehouse and no table.
	if below := strings.TrimPrefix(path, root+"/"); below[0] != '.' {
		if err := check(root, "a warehouse, where every directory is a table"); err != nil {
			return err
		}
	}
	if err := check(warehouse.Join(root, ledger.DirName), "catfs's own"); err != nil {
		return err
	}
	if err := c.eachLink(ctx, check); err != nil {
		return err
	}
	records, err := c.ledger.Records(ctx)
	if err != nil {
		return err
	}
	return eachTable(records, func(id catalog.Identifier, table catalog.Table) error {
		if table.Kind == catalog.External && !by.is(id, "") {
			if err := check(table.Location, "the table "+id.String()); err != nil {
				return err
			}
		}
		partitions, err := partitionsOf(records, table)
		for name, p := range partitions {
			if err == nil && p.isElsewhere() && !by.is(id, name) {
				err = check(p.Location, "a partition of "+id.String())
			}
		}
		return err
	})
}

// eachLink visits the namespaces and tables that are symlinks, and so may be anywhere.
func (c *Catalog) eachLink(ctx context.Context, visit func(location, owner string) error) error {
	namespaces, err := c.ListNamespaces(ctx, nil)
	if err != nil {
		return err
	}
	dirs := map[string]bool{c.root: true}
	for _, name := range namespaces {
		location, _ := c.layout.locationOf(c.root, name)
		dirs[location] = true
	}
	for dir := range dirs {
		listing, err := c.list(ctx, dir)
		if err != nil {
			continue // it shows no tables either
		}
		for e := range listing.Links() {
			if e.IsDir() && isObjectName(e.Name) {
				if err := visit(e.Link.Target, "linked as "+warehouse.Join(dir, e.Name)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
