package iceberg

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/catalog/catalogtest"
	"github.com/catfs/catfs/catalog/embedded"
	"github.com/catfs/catfs/internal/delegating"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newOptions returns those of an empty catalog, whose trash is in a warehouse of that name.
func newOptions(t *testing.T, inDatabase bool, trashIn string, moreRoots ...string) (_ Options, dir string) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, name := range []string{"lake", "wh", "outside"} {
		must(t, os.Mkdir(filepath.Join(dir, name), 0o755))
	}
	local := warehouse.NewLocal(append(moreRoots, dir), "")
	l := ledger.New(ledger.Options{Warehouse: filepath.Join(dir, trashIn), Local: local})
	t.Cleanup(l.Close)
	options := Options{Disk: Disk{Local: local}, Warehouse: dir + "/lake", Name: "lake", Trash: trash.New(l)}
	if inDatabase {
		options.Database = dir + "/a b?.db"
		must(t, os.WriteFile(options.Database, nil, 0o644))
	}
	return options, dir
}

func mustOpen(t *testing.T, options Options) *Catalog {
	c, err := Open(t.Context(), options)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func fill(t *testing.T, c catalogtest.Writable, model *catalogtest.Model, format func(i int) string) catalog.Catalog {
	for _, name := range model.Namespaces {
		if _, err := c.LoadNamespace(t.Context(), name); err != nil {
			must(t, c.CreateNamespace(t.Context(), name, nil))
		}
	}
	for i, table := range model.Tables {
		must(t, c.CreateTable(t.Context(), table.ID, catalog.Table{Format: format(i)}))
	}
	return c
}

func TestConformance(t *testing.T) {
	for name, inDatabase := range map[string]bool{"hadoop": false, "sql": true} {
		t.Run(name, func(t *testing.T) {
			catalogtest.Run(t, catalogtest.BackEnd{NestedNamespaces: true, Open: func(t *testing.T, model *catalogtest.Model) catalog.Catalog {
				options, _ := newOptions(t, inDatabase, "lake")
				return fill(t, mustOpen(t, options), model, func(int) string { return "" })
			}})
			catalogtest.RunWrites(t, catalogtest.Limits{Iceberg: true, Directories: !inDatabase}, func(t *testing.T) (catalogtest.Writable, string) {
				options, dir := newOptions(t, inDatabase, "lake")
				return mustOpen(t, options), dir + "/outside"
			})
		})
		t.Run("delegating to "+name, func(t *testing.T) {
			wrap := func(t *testing.T) (catalogtest.Writable, string) {
				options, dir := newOptions(t, inDatabase, "wh")
				builtIn, err := embedded.Open(t.Context(), options.Trash, embedded.Spark)
				must(t, err)
				return delegating.Wrap(builtIn, mustOpen(t, options)), dir + "/outside"
			}
			catalogtest.Run(t, catalogtest.BackEnd{NestedNamespaces: true, Open: func(t *testing.T, model *catalogtest.Model) catalog.Catalog {
				c, _ := wrap(t)
				return fill(t, c, model, func(i int) string { return []string{catalog.Iceberg, ""}[i%2] })
			}})
			catalogtest.RunWrites(t, catalogtest.Limits{}, wrap)
		})
	}
}

func TestWrongDatabaseIsNeverAnEmptyCatalog(t *testing.T) {
	options, dir := newOptions(t, true, "lake")
	must(t, mustOpen(t, options).CreateNamespace(t.Context(), catalog.Namespace{"sales"}, nil))
	must(t, os.WriteFile(dir+"/text.db", []byte(strings.Repeat("not SQLite\n", 100)), 0o644))
	other, err := sql.Open("sqlite", dir+"/other.db")
	must(t, err)
	_, err = other.Exec("CREATE TABLE t (n int)")
	must(t, err)
	must(t, other.Close())
	for _, c := range []struct{ database, name, words string }{
		{dir + "/typo.db", "lake", "correct the catalog's uri"},
		{dir + "/text.db", "lake", "not a database"},
		{dir + "/other.db", "lake", "no such table: iceberg_tables"},
		{options.Database, "typo", `set catalog_name to one of ["lake"]`},
	} {
		options.Database, options.Name = c.database, c.name
		if _, err := Open(t.Context(), options); err == nil || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%s as %s: %v; want %q", c.database, c.name, err, c.words)
		}
	}
	if _, err := os.Stat(dir + "/typo.db"); err == nil {
		t.Error("a mistyped path was made")
	}
}

func TestFailedCascadeLeavesEveryTable(t *testing.T) {
	options, _ := newOptions(t, true, "lake")
	c, ctx, sales := mustOpen(t, options), t.Context(), catalog.Namespace{"sales"}
	orders := catalog.Identifier{Namespace: sales, Name: "orders"}
	must(t, c.CreateNamespace(ctx, sales, nil))
	must(t, c.CreateTable(ctx, orders, catalog.Table{}))
	before, err := c.LoadTable(ctx, orders)
	must(t, err)
	must(t, c.registry.(*database).update(ctx, func(e *edit) error {
		e.exec("INSERT INTO iceberg_tables VALUES ($1, 'sales', 'v', '/views/v/metadata/1.json', NULL, 'VIEW')")
		e.exec("CREATE TRIGGER stays BEFORE DELETE ON iceberg_namespace_properties WHEN (SELECT count(*) FROM iceberg_tables) = 0 BEGIN SELECT RAISE(ABORT, 'it must stay'); END")
		return nil
	}))
	if err := c.DropNamespace(ctx, sales, true); err == nil || !strings.Contains(err.Error(), "it must stay") {
		t.Errorf("dropping a namespace that the database keeps: %v", err)
	}
	if views, err := c.Views().List(ctx, sales); err != nil || len(views) != 1 {
		t.Errorf("the views are now %q, %v", views, err)
	}
	if after, err := c.LoadTable(ctx, orders); err != nil || after.ID != before.ID || after.Metadata != before.Metadata {
		t.Errorf("the table is now %+v, %v; want %+v", after, err, before)
	}
}
