package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	hms "github.com/beltran/gohive/hive_metastore"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/metastore"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/caller"
	"github.com/catfs/catfs/warehouse/ledger"
)

// resolve returns where a location leads, whether or not it exists. It fails for one that catfs may not touch.
func (c *Catalog) resolve(ctx context.Context, location string) (string, warehouse.Info, error) {
	if err := warehouse.RequireOnDisk(location); err != nil {
		return "", warehouse.Info{}, err
	}
	if !filepath.IsAbs(location) {
		return "", warehouse.Info{}, fmt.Errorf("%s is not on this machine's disk, so catfs cannot change its files: use an engine: %w", location, errors.ErrUnsupported)
	}
	path, info, err := c.ledger.Store(ctx).Resolve(ctx, location)
	if warehouse.IsMissing(err) {
		err = nil
	}
	return path, info, err
}

// onDisk is resolve for what is to be moved. Of a symlink, that is the link.
func (c *Catalog) onDisk(ctx context.Context, location string) (string, error) {
	path, _, err := c.resolve(ctx, location)
	if err != nil {
		return "", err
	}
	if parent, _, err := c.resolve(ctx, filepath.Dir(location)); err == nil {
		path = warehouse.Join(parent, filepath.Base(location))
	}
	return path, nil
}

// makeDirIfOurs makes a directory before the metastore does, so that it is the caller's, and goes if the change fails.
func (ch *change) makeDirIfOurs(ctx context.Context, location string) error {
	path, info, err := ch.resolve(ctx, location)
	if err != nil || info.Mode != 0 {
		return nil //nolint:nilerr // it is left to the metastore
	}
	who := caller.Of(ctx)
	return ch.tx.MkdirAll(path, who.Mode|0o700, who.Owner)
}

func (ch *change) moveTo(ctx context.Context, from, to string) error {
	if err := ch.makeDirIfOurs(ctx, filepath.Dir(to)); err != nil {
		return err
	}
	return ch.tx.Move(from, to)
}

// requireTrashable foresees the usual failures of a move to the trash, as a table that is dropped and made again loses its grants.
func (c *Catalog) requireTrashable(path string) error {
	var parent, home unix.Stat_t
	if err := cmp.Or(unix.Stat(filepath.Dir(path), &parent), unix.Stat(c.ledger.Warehouse(), &home), unix.Access(filepath.Dir(path), unix.W_OK)); err != nil {
		return &fs.PathError{Op: "move", Path: path, Err: err}
	}
	if parent.Dev != home.Dev {
		return &fs.PathError{Op: "move", Path: path, Err: unix.EXDEV}
	}
	return nil
}

// managedLocation returns the directory for a managed table. As in Spark, it must hold nothing yet.
func (c *Catalog) managedLocation(ctx context.Context, id catalog.Identifier) (string, error) {
	info, err := c.LoadNamespace(ctx, id.Namespace)
	if err != nil {
		return "", err
	}
	location := warehouse.Join(info.Location, id.Name)
	return location, c.requireVacant(ctx, location)
}

func (c *Catalog) requireVacant(ctx context.Context, location string) error {
	path, info, err := c.resolve(ctx, location)
	if err != nil || info.Mode == 0 {
		return err
	}
	if entries, err := os.ReadDir(path); err != nil || len(entries) > 0 {
		return fmt.Errorf("%s %w, and is not an empty directory: make it an external table with `catfs create --location`, or choose another name", location, catalog.ErrExists)
	}
	return nil
}

// checkLocation checks one that was given for a table or a partition. It need not exist.
func (c *Catalog) checkLocation(ctx context.Context, location string) (path string, _ error) {
	if !warehouse.IsClean(location) || !utf8.ValidString(location) {
		return "", catalog.Invalidf("the location %q is not a plain absolute path: write one such as /data/events or s3://bucket/events, with no slash at its end", location)
	}
	path, info, err := c.ledger.Store(ctx).Resolve(ctx, location)
	switch {
	case warehouse.IsMissing(err):
		return path, nil
	case errors.Is(err, warehouse.ErrOutsideRoots):
		return "", catalog.Invalidf("the location %s is outside the warehouse: add it to allowed_roots, and run `catfs reload`", path)
	case err == nil && info.Mode != 0 && !info.IsDir():
		return "", catalog.Invalidf("the location %s is not a directory: name the directory that holds the files", location)
	}
	return path, err
}

// RequireUnused fails if a location overlaps that of any table of the metastore. One that is down shows no tables.
func (c *Catalog) RequireUnused(ctx context.Context, location string) error {
	return ignoring(c.requireUnused(ctx, "", location), remote.ErrUnavailable)
}

// requireUnused passes over the table that has some id.
func (c *Catalog) requireUnused(ctx context.Context, except string, locations ...string) error {
	var wanted nest
	for _, location := range locations {
		if path := c.placeOf(ctx, location); path != "" {
			wanted.add(path)
		}
	}
	check := func(location, owner string) error {
		if path := c.placeOf(ctx, location); path != "" && wanted.overlaps(path) {
			return catalog.Invalidf("the location %s overlaps %s, which is %s, and no two tables may share files: choose another", locations[0], path, owner)
		}
		return nil
	}
	if len(wanted) == 0 {
		return nil
	}
	if err := check(warehouse.Join(c.ledger.Warehouse(), ledger.DirName), "catfs's own"); err != nil {
		return err
	}
	return c.eachTable(ctx, func(t *hms.Table) error {
		if idOf(t) == except {
			return nil
		}
		return check(locationOf(t), "the table "+metastore.IdentifierOf(t).String())
	})
}

// placeOf returns a path by which two locations can be compared, or "".
func (c *Catalog) placeOf(ctx context.Context, location string) string {
	if key, isObject := strings.CutPrefix(location, warehouse.ObjectScheme); isObject {
		return "\x00s3/" + key // as no path on disk starts
	}
	path, _, _ := c.resolve(ctx, location)
	return path
}

// eachTable asks the metastore for all of its tables, in batches.
func (c *Catalog) eachTable(ctx context.Context, visit func(*hms.Table) error) error {
	ctx = remote.Uncached(ctx)
	namespaces, err := c.client.ListNamespaces(ctx, nil)
	if err != nil {
		return err
	}
	for _, namespace := range namespaces {
		names, err := c.client.Names(ctx, namespace)
		var tables []*hms.Table
		if err == nil {
			tables, err = c.client.FetchTables(ctx, namespace[0], names.Tables)
		}
		for _, t := range tables {
			if err == nil {
				err = visit(t)
			}
		}
		if err = ignoring(err, catalog.ErrNoSuchNamespace); err != nil {
			return err
		}
	}
	return nil
}

// nest holds paths as true, and their ancestors as false.
type nest map[string]bool

func (n *nest) add(path string) {
	if *n == nil {
		*n = nest{}
	}
	path = filepath.Clean(path) // as Dir does to s3://
	for above := filepath.Dir(path); len(above) > 1 && !(*n)[above]; above = filepath.Dir(above) {
		(*n)[above] = false
	}
	(*n)[path] = true
}

func (n nest) overlaps(path string) bool {
	path = filepath.Clean(path)
	_, overlaps := n[path]
	for above := filepath.Dir(path); len(above) > 1 && !overlaps; above = filepath.Dir(above) {
		overlaps = n[above]
	}
	return overlaps || path == "/" && len(n) > 0
}
