package iceberg

import (
	"context"
	"os"
	"testing"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/warehouse"
)

// steppingStore calls step before each read.
type steppingStore struct {
	warehouse.Store
	step func()
}

func (s steppingStore) Resolve(ctx context.Context, path string) (string, warehouse.Info, error) {
	s.step()
	return s.Store.Resolve(ctx, path)
}

func (s steppingStore) List(ctx context.Context, dir string) (*warehouse.Listing, error) {
	s.step()
	return s.Store.List(ctx, dir)
}

func TestAWarehouseThatVanishesAtAnyStepIsNoMissingTable(t *testing.T) {
	options, dir := newOptions(t, false, "lake")
	ctx, id, left := t.Context(), catalog.Identifier{Namespace: catalog.Namespace{"n"}, Name: "t"}, -1
	options.Store = steppingStore{options.Local, func() {
		if left--; left == 0 {
			must(t, os.Rename(options.Warehouse, dir+"/away"))
		}
	}}
	c := mustOpen(t, options)
	must(t, c.CreateNamespace(ctx, id.Namespace, nil))
	must(t, c.CreateTable(ctx, id, catalog.Table{Columns: []catalog.Column{{Name: "n", Type: "bigint"}}}))
	for name, read := range map[string]func() (whole bool, _ error){
		"LoadTable": func() (bool, error) {
			_, err := c.LoadTable(ctx, id)
			return true, err
		},
		"ListTables": func() (bool, error) {
			names, err := c.ListTables(ctx, id.Namespace)
			return len(names) == 1, err
		},
		"ListNamespaces": func() (bool, error) {
			nested, err := c.ListNamespaces(ctx, id.Namespace)
			return len(nested) == 0, err
		},
	} {
		for step := 1; ; step++ {
			left = step
			if whole, err := read(); catalog.IsNotFound(err) || err == nil && !whole {
				t.Errorf("%s, with the warehouse gone at step %d, gave a wrong answer: %v", name, step, err)
			}
			if left > 0 {
				break
			}
			must(t, os.Rename(dir+"/away", options.Warehouse))
		}
	}
}
