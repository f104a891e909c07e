// Package iceberg is the Iceberg catalogs: a directory tree as Hadoop's, a SQLite or PostgreSQL database as pyiceberg's
// and Spark's JDBC catalog, a Hive Metastore, or a REST catalog.
//
// iceberg-go reads and writes the tables. Its catalogs are not used, since a listing must go through
// the store that notices changes, a dropped table must go to the trash, and a commit must be synced.
package iceberg

import (
	"context"
	"os"
	"strings"

	"github.com/catfs/catfs/catalog"
	jdbc "github.com/catfs/catfs/internal/database"
	"github.com/catfs/catfs/internal/icebergio"
	"github.com/catfs/catfs/internal/icebergrest"
	"github.com/catfs/catfs/internal/keep"
	"github.com/catfs/catfs/internal/metastore"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

// Disk is how the tables are reached.
type Disk struct {
	Local *warehouse.Local
	// Store may add a cache, and Changed, if set, is how that hears of each change.
	Store   warehouse.Store
	Changed func(paths ...string)
	// Grant, if set, lets what is at and below a location on S3 be read, as a catalog service says: with the keys, endpoint
	// and region in some Iceberg properties, if they have any. renew is called when those keys expire, and calls Grant again.
	Grant func(location string, properties map[string]string, renew func(context.Context) error)
}

func (d Disk) changed(paths ...string) {
	if d.Changed != nil {
		d.Changed(paths...)
	}
}

// Options says where a catalog is.
type Options struct {
	Disk
	// Warehouse may be empty for a REST catalog.
	Warehouse string
	// Database is the path of a SQLite file. With none, and no Server, Metastore or REST, it is a Hadoop catalog.
	Database string
	// Server is a PostgreSQL database, which the catalog closes.
	Server    *jdbc.DB
	Metastore *metastore.Client
	REST      *icebergrest.Client
	// Name is the catalog's name in its database, and in its views.
	Name string
	// NoLocks commits without the metastore's lock, unless a table asks for it.
	NoLocks  bool
	ReadOnly bool
	// Trash takes what is dropped.
	Trash *trash.Trash
	// StateDir, if set, is a private directory that holds the trash, and is made when it is first needed.
	StateDir string
}

func (o Options) ledger() *ledger.Ledger {
	if o.StateDir != "" && !o.ReadOnly {
		_ = os.MkdirAll(o.StateDir, 0o700) // a change then says what is wrong with it
	}
	return o.Trash.Ledger()
}

// kindOf says whose files a table has. Where catfs knows of no warehouse, the catalog chooses the locations.
func (o Options) kindOf(location string) catalog.Kind {
	if o.Warehouse == "" || warehouse.Within(o.Warehouse, location) {
		return catalog.Managed
	}
	return catalog.External
}

// registry is where a catalog keeps its namespaces, and which metadata is each table's.
type registry interface {
	catalog.Namespaces
	ListTables(ctx context.Context, namespace catalog.Namespace) ([]string, error)
	// find returns a table's kind and place. Its error is ErrNoSuchTable if there is none.
	find(ctx context.Context, id catalog.Identifier) (catalog.Table, pointer, error)

	CreateNamespace(ctx context.Context, name catalog.Namespace, properties map[string]string) error
	AlterNamespace(ctx context.Context, name catalog.Namespace, changes ...catalog.PropertyChange) error
	RenameNamespace(ctx context.Context, from, to catalog.Namespace) error
	RenameTable(ctx context.Context, from, to catalog.Identifier) error
	createTable(ctx context.Context, id catalog.Identifier, definition catalog.Table) error

	// These are steps of a change under the ledger. A namespace that is dropped has no tables or namespaces left.
	dropTable(ctx context.Context, tx *ledger.Tx, id catalog.Identifier, discard discarder) error
	dropNamespace(ctx context.Context, tx *ledger.Tx, name catalog.Namespace, cascade bool, discard discarder) error
	restoreTable(ctx context.Context, tx *ledger.Tx, id catalog.Identifier, record dropped, item trash.Item) error
	restoreNamespace(ctx context.Context, tx *ledger.Tx, name catalog.Namespace, record dropped, item trash.Item) error
	close()
}

// Catalog is as fresh as its store is.
type Catalog struct {
	registry
	options Options
}

// Open returns a catalog whose warehouse, or SQLite file, exists. It contacts no server.
func Open(ctx context.Context, options Options) (*Catalog, error) {
	if options.Store == nil {
		options.Store = options.Local
	}
	c := &Catalog{registry: hadoop{options}, options: options}
	var err error
	switch {
	case options.REST != nil:
		c.registry = &rest{Options: options}
	case options.Metastore != nil:
		c.registry = newHive(options)
	case options.Server != nil:
		c.registry = &database{options, &postgres{db: options.Server, name: options.Name}}
	case options.Database != "":
		c.registry = &database{options, &sqlite{Options: options}}
		fallthrough
	default:
		_, err = c.ListNamespaces(ctx, nil)
	}
	if err == nil {
		err = options.Trash.Ledger().Recover(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close lets go of the database.
func (c *Catalog) Close() { c.close() }

// Ledger returns the ledger that drops are made under.
func (c *Catalog) Ledger() *ledger.Ledger { return c.options.ledger() }

// Trash returns where what is dropped goes.
func (c *Catalog) Trash() *trash.Trash { return c.options.Trash }

// LoadTable implements catalog.Tables. A table whose metadata cannot be read has only its place, and listing it says why.
func (c *Catalog) LoadTable(ctx context.Context, id catalog.Identifier) (catalog.Table, error) {
	table, p, err := c.find(ctx, id)
	if err != nil {
		return table, err
	}
	table.Format = catalog.Iceberg
	if m, err := p.last(ctx); err == nil {
		if table.Metadata != "" {
			table.Location = pathOf(m.Location())
		}
		table, _ = define(table, m)
	}
	table.Kind = c.options.kindOf(table.Location)
	return table, nil
}

// lister is a registry that can tell from a namespace's names alone whether it has a table.
type lister interface {
	lists(ctx context.Context, id catalog.Identifier) (bool, error)
}

// FindTable implements keep.Finder.
func (c *Catalog) FindTable(ctx context.Context, id catalog.Identifier) error {
	l, ok := c.registry.(lister)
	if !ok {
		_, _, err := c.find(ctx, id)
		return err
	}
	listed, err := l.lists(ctx, id)
	if catalog.IsNotFound(err) || err == nil && !listed {
		return errNoTable(id)
	}
	return err
}

// IsOnServer reports whether it has a database server, a metastore or a REST catalog.
func (c *Catalog) IsOnServer() bool {
	return c.options.Server != nil || c.options.Metastore != nil || c.options.REST != nil
}

// Log implements catalog.Logs.
func (c *Catalog) Log(ctx context.Context, id catalog.Identifier) (catalog.Log, error) {
	_, p, err := c.find(ctx, id)
	return log{c.options.Disk, p}, err
}

// CreateTable implements catalog.Writer. A table with no columns takes those of the first file that is appended.
func (c *Catalog) CreateTable(ctx context.Context, id catalog.Identifier, definition catalog.Table) error {
	if err := checkName("table", id.Name); err != nil {
		return err
	}
	ctx = remote.Uncached(ctx)
	if _, err := c.LoadNamespace(ctx, id.Namespace); err != nil {
		return err
	}
	if _, _, err := c.find(ctx, id); err == nil {
		return errTableExists(id)
	}
	return c.createTable(ctx, id, definition)
}

// AlterTable implements catalog.Writer.
func (c *Catalog) AlterTable(ctx context.Context, id catalog.Identifier, changes ...catalog.TableChange) error {
	l, err := c.Log(remote.Uncached(ctx), id)
	if err != nil {
		return err
	}
	return l.Alter(ctx, changes...)
}

// RequireUnused fails if a location overlaps the warehouse, or in a metastore, whose warehouse others use too, one of its tables.
func (c *Catalog) RequireUnused(ctx context.Context, location string) error {
	if h, isHive := c.registry.(*hive); isHive {
		return keep.AskBystander(ctx, c, func() error { return h.requireUnused(ctx, location) })
	}
	if c.options.Warehouse == "" {
		return nil
	}
	path, _, _ := c.options.Local.Resolve(ctx, location)
	if root, _, _ := c.options.Local.Resolve(ctx, c.options.Warehouse); overlaps(path, root) {
		return catalog.Invalidf("%s overlaps the Iceberg warehouse %s: choose another location", location, c.options.Warehouse)
	}
	return nil
}

func overlaps(a, b string) bool { return warehouse.Within(a, b) || warehouse.Within(b, a) }

// tableDirOf returns the directory that a metadata file is usually two levels below.
func tableDirOf(metadata string) string {
	path, err := icebergio.Path(metadata)
	if err != nil {
		dir, _, _ := strings.Cut(metadata, "/"+icebergio.MetadataDir+"/")
		return dir
	}
	return warehouse.Parent(warehouse.Parent(path))
}
