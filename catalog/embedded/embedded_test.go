package embedded

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/catalog/catalogtest"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

// open makes a warehouse of the given paths; one that ends in a slash is a directory.
func open(t *testing.T, layout Layout, paths ...string) *Catalog {
	t.Helper()
	root := t.TempDir()
	for _, path := range paths {
		dir, file := filepath.Split(path)
		err := os.MkdirAll(filepath.Join(root, dir), 0o755)
		if err == nil && file != "" {
			err = os.WriteFile(filepath.Join(root, path), nil, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return openAt(t, ledger.Options{Warehouse: root, Local: warehouse.NewLocal([]string{root}, "")}, layout)
}

func openAt(t *testing.T, options ledger.Options, layout Layout) *Catalog {
	t.Helper()
	c, err := Open(t.Context(), trash.New(ledger.New(options)), layout)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// eachKind runs a test on the embedded catalog in each layout, and on the memory catalog.
func eachKind(t *testing.T, test func(t *testing.T, open func(*testing.T) (_ *Catalog, outside string))) {
	for name, layout := range map[string]Layout{"spark": Spark, "plain": Plain, "memory": Spark} {
		t.Run(name, func(t *testing.T) {
			test(t, func(t *testing.T) (*Catalog, string) {
				root, outside := t.TempDir(), t.TempDir()
				local := warehouse.NewLocal([]string{root, outside}, "")
				return openAt(t, ledger.Options{Warehouse: root, Local: local, InMemory: name == "memory"}, layout), outside
			})
		})
	}
}

func TestChangesConform(t *testing.T) {
	eachKind(t, func(t *testing.T, open func(*testing.T) (*Catalog, string)) {
		catalogtest.RunWrites(t, catalogtest.Limits{}, func(t *testing.T) (catalogtest.Writable, string) { return open(t) })
	})
}

func TestWhatWasCreatedConforms(t *testing.T) {
	eachKind(t, func(t *testing.T, open func(*testing.T) (*Catalog, string)) {
		catalogtest.Run(t, catalogtest.BackEnd{TrackedPartitions: true, Open: func(t *testing.T, model *catalogtest.Model) catalog.Catalog {
			c, _ := open(t)
			var err error
			for _, namespace := range model.Namespaces[1:] {
				err = errors.Join(err, c.CreateNamespace(t.Context(), namespace, nil))
			}
			for _, table := range model.Tables {
				if !table.TracksPartitions {
					err = errors.Join(err, c.CreateTable(t.Context(), table.ID, table.Table))
					continue
				}
				table.PartitionColumns = []catalog.Column{{Name: "day", Type: "string"}, {Name: "city", Type: "string"}}
				err = errors.Join(err, c.CreateTable(t.Context(), table.ID, table.Table), c.CreatePartitions(t.Context(), table.ID, table.Partitions...))
			}
			if err != nil {
				t.Fatal(err)
			}
			return c
		}})
	})
}

func TestConforms(t *testing.T) {
	for layout, dirOf := range map[Layout]func(string) string{
		Plain: func(namespace string) string { return namespace + "/" },
		Spark: func(namespace string) string { return strings.TrimPrefix(namespace+".db/", "default.db/") },
	} {
		t.Run(string(layout), func(t *testing.T) {
			catalogtest.Run(t, catalogtest.BackEnd{AnyNames: true, Open: func(t *testing.T, model *catalogtest.Model) catalog.Catalog {
				var paths []string
				for _, namespace := range model.Namespaces {
					paths = append(paths, dirOf(namespace[0]))
				}
				for _, table := range model.Tables {
					paths = append(paths, dirOf(table.ID.Namespace[0])+table.ID.Name+"/")
				}
				return open(t, layout, paths...)
			}})
		})
	}
}

func TestWhatIsATable(t *testing.T) {
	c := open(t, Spark, "t/", "_t/", "x.db/", "default.db/", "global_temp.db/", ".catfs/", ".Trash-1000/", "_temporary/", "lost+found/", "loose.parquet", "file.db")
	tables, err := c.ListTables(t.Context(), catalog.Namespace{"default"})
	if want := []string{"_t", "default.db", "global_temp.db", "t"}; err != nil || !slices.Equal(tables, want) {
		t.Errorf("tables = %q, %v; want %q", tables, err, want)
	}
	if namespaces, err := c.ListNamespaces(t.Context(), nil); err != nil || len(namespaces) != 2 || namespaces[1][0] != "x" {
		t.Errorf("namespaces = %q, %v", namespaces, err)
	}
}

func TestDefaultExistsWithoutItsDirectory(t *testing.T) {
	if tables, err := open(t, Plain, "sales/t/").ListTables(t.Context(), catalog.Namespace{"default"}); err != nil || len(tables) > 0 {
		t.Errorf("tables = %q, %v", tables, err)
	}
}

func TestVanishedWarehouseIsNeitherEmptyNorNotFound(t *testing.T) {
	c := open(t, Spark, "x.db/t/")
	if err := os.RemoveAll(c.root); err != nil {
		t.Fatal(err)
	}
	_, listNamespaces := c.ListNamespaces(t.Context(), nil)
	_, listTables := c.ListTables(t.Context(), catalog.Namespace{"default"})
	_, loadNamespace := c.LoadNamespace(t.Context(), catalog.Namespace{"x"})
	_, loadTable := c.LoadTable(t.Context(), catalog.Identifier{Namespace: catalog.Namespace{"x"}, Name: "t"})
	for i, err := range []error{listNamespaces, listTables, loadNamespace, loadTable} {
		if err == nil || catalog.IsNotFound(err) || !strings.Contains(err.Error(), "does not exist") {
			t.Errorf("call %d: %v", i, err)
		}
	}
}

func TestLooksPlain(t *testing.T) {
	for want, layouts := range map[string][][]string{
		"sales": {{"sales/orders/f"}, {"events/f", "sales/orders/dt=1/f"}},
		"":      {{}, {"t/f"}, {"t/dt=1/f"}, {"t/"}, {"t/data/f", "t/metadata/v1.metadata.json"}, {"t/HIVE_UNION_SUBDIR_1/f"}, {"a/b/f", "x.db/"}},
	} {
		for _, paths := range layouts {
			if got := open(t, Spark, paths...).LooksPlain(t.Context()); got != want {
				t.Errorf("%q: got %q, want %q", paths, got, want)
			}
		}
	}
}
