package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/catalog/embedded"
	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

func sessionCatalog(cfg *config.Config) config.Catalog {
	return cfg.Catalogs[slices.IndexFunc(cfg.Catalogs, func(c config.Catalog) bool { return c.Name == catalog.SessionCatalog })]
}

// allowedRoots returns those on disk.
func allowedRoots(cfg *config.Config) []string {
	roots := slices.Clone(cfg.AllowedRoots)
	for _, c := range cfg.Catalogs {
		for _, dir := range c.Dirs() {
			if !slices.Contains(roots, dir) {
				roots = append(roots, dir)
			}
		}
	}
	return slices.DeleteFunc(roots, warehouse.IsObject)
}

// requireWarehouse fails early for the session catalog's warehouse. Another catalog's may come later.
func requireWarehouse(cfg *config.Config, mountpoint string) error {
	c := sessionCatalog(cfg)
	if !c.IsDiscovered() || cfg.FromSpark && len(cfg.Catalogs) > 1 { // Spark makes it with its first table, and may use only the others
		return nil
	}
	path := c.Warehouse
	if warehouse.IsObject(path) { // mounting contacts no server
		return nil
	}
	dir, err := os.Open(path)
	if err == nil {
		defer func() { _ = dir.Close() }()
		var info os.FileInfo
		if info, err = dir.Stat(); err == nil && !info.IsDir() {
			return fmt.Errorf("the warehouse %s (from %s) is not a directory: name the directory that holds the tables", path, cfg.WarehouseSource)
		}
	}
	switch {
	case errors.Is(err, os.ErrNotExist):
		return fmt.Errorf("the warehouse %s (from %s) does not exist: create it, name another before the mountpoint %s, or try `catfs demo`",
			path, cfg.WarehouseSource, mountpoint)
	case err != nil:
		return fmt.Errorf("the warehouse (from %s) cannot be read: %w: mount as a user who can read it", cfg.WarehouseSource, err)
	}
	return nil
}

// mountHints returns what is worth saying about a mount that works, but perhaps not as meant.
func mountHints(ctx context.Context, cfg *config.Config, local *warehouse.Local, mountpoint string) []string {
	var hints []string
	for name := range strings.SplitSeq(mountpoint, "/") {
		if column, _, found := strings.Cut(name, "="); found && column != "" {
			hints = append(hints, fmt.Sprintf("the mountpoint's path has %s in it, so DuckDB adds the column %s to every table: mount at a path with no =", name, column))
		}
	}
	c := sessionCatalog(cfg)
	if !c.IsDiscovered() || warehouse.IsObject(c.Warehouse) {
		return hints
	}
	store := trash.New(ledger.New(ledger.Options{Warehouse: c.Warehouse, Local: local, ReadOnly: true, InMemory: true}))
	if opened, err := embedded.Open(ctx, store, embedded.Layout(c.Layout)); err == nil {
		if example := opened.LooksPlain(ctx); example != "" {
			hints = append(hints, fmt.Sprintf("%s holds only directories and is shown as a table of default: if it is a namespace, mount with --layout plain",
				warehouse.Join(c.Warehouse, example)))
		}
	}
	if sign := signOfTable(c.Warehouse); sign != "" {
		hints = append(hints, fmt.Sprintf("%s holds %s, so it looks like one table: mount the directory above it", c.Warehouse, sign))
	}
	return hints
}

// maxSignNames bounds the names that signOfTable reads, so that mounting stays quick.
const maxSignNames = 200

func signOfTable(root string) string {
	dir, err := os.Open(root)
	if err != nil {
		return ""
	}
	defer func() { _ = dir.Close() }()
	names, _ := dir.Readdirnames(maxSignNames)
	for _, name := range names {
		if name == "_SUCCESS" || name == "_delta_log" || name == "_spark_metadata" || name == ".hoodie" || strings.Contains(name, "=") {
			return name
		}
	}
	return ""
}
