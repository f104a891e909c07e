package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/catalog/embedded"
	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/indexer/delta"
	"github.com/catfs/catfs/indexer/iceberg"
	"github.com/catfs/catfs/internal/delegating"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

// formats are read in this order: a Delta table may keep Iceberg metadata too, which follows its log.
var formats = []indexer.Format{delta.Format(), iceberg.Format()}

// openCatalog opens a catalog of each type that the config allows.
func (d *Daemon) openCatalog(ctx context.Context, c config.Catalog) (catalog.Catalog, error) {
	if c.Type == catalog.Iceberg {
		return d.openIceberg(ctx, c)
	}
	if c.Type == catalog.Hive {
		return d.openHive(ctx, c)
	}
	if c.Type == "jdbc" {
		return d.openJDBC(c)
	}
	builtIn, err := embedded.Open(ctx, d.stores[c.Name], embedded.Layout(c.Layout)) // a memory catalog differs only in its ledger
	if err != nil || c.Extension == "" {
		return builtIn, err
	}
	extension, err := d.openIceberg(ctx, c)
	return delegating.Wrap(builtIn, extension), err
}

func (d *Daemon) newStores() map[string]*trash.Trash {
	stores := map[string]*trash.Trash{}
	for _, c := range d.config.Catalogs {
		if c.Warehouse == "" {
			continue
		}
		stores[c.Name] = trash.New(ledger.New(ledger.Options{
			Warehouse: c.Warehouse, Local: d.index.Of(c.Name).Local(), Store: d.index.Of(c.Name), Changed: d.index.Changed,
			ReadOnly: d.options.ReadOnly, InMemory: c.Type == "memory", Tenant: tenantOf(d.config, c),
		}))
	}
	return stores
}

// tenantOf gives a catalog on a server a ledger of its own if its warehouse is another catalog's too, as Spark's often is.
func tenantOf(cfg *config.Config, c config.Catalog) string {
	isShared := slices.ContainsFunc(cfg.Catalogs, func(other config.Catalog) bool { return other.Name != c.Name && other.Warehouse == c.Warehouse })
	if isShared && c.Name != catalog.SessionCatalog && serverAddress(c) != "" {
		return c.Name
	}
	return ""
}

func (d *Daemon) newManager() (*catalog.Manager, error) {
	loaders := map[string]catalog.Loader{}
	for _, c := range d.config.Catalogs {
		loaders[c.Name] = func(ctx context.Context) (catalog.Catalog, error) {
			if c.Unsupported != "" {
				return nil, warehouse.Refuse(unix.EOPNOTSUPP, "%s", c.Unsupported)
			}
			opened, err := d.openCatalog(ctx, c)
			d.faults.Store(c.Name, faultText(err))
			return opened, err
		}
		d.faults.Store(c.Name, cmp.Or(c.Unsupported, faultText(checkDatabase(c))))
	}
	return catalog.NewManager(loaders, d.config.DefaultCatalog)
}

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
