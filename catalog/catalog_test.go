package catalog_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/catalog/catalogtest"
)

func TestNames(t *testing.T) {
	for name, parts := range map[string][]string{
		"a":                  {"a"},
		"a.B._c":             {"a", "B", "_c"},
		"`a.b`.`it``s`.`1x`": {"a.b", "it`s", "1x"},
		"````":               {"`"},
	} {
		if got, err := catalog.SplitName(name); err != nil || !slices.Equal(got, parts) {
			t.Errorf("SplitName(%q) = %q, %v", name, got, err)
		}
		if got := catalog.JoinName(parts...); got != name {
			t.Errorf("JoinName(%q) = %q", parts, got)
		}
	}
	for _, bad := range []string{"", ".", "a.", ".a", "a..b", "`a", "`a`b", "a`b`", "``"} {
		if parts, err := catalog.SplitName(bad); err == nil {
			t.Errorf("SplitName(%q) = %q", bad, parts)
		}
	}
}

func newManager(t *testing.T, loaders map[string]catalog.Loader, defaultName string) *catalog.Manager {
	t.Helper()
	m, err := catalog.NewManager(loaders, defaultName)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestLoadIsLazySharedAndTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		loads, results, down := 0, make(chan error), errors.New("down")
		m := newManager(t, map[string]catalog.Loader{"c": func(context.Context) (catalog.Catalog, error) {
			loads++
			return &catalogtest.Model{}, <-results
		}}, "c")
		for round, want := range []error{down, nil} {
			if m.Loaded("c") || loads != round {
				t.Fatalf("round %d began with %d loads", round, loads)
			}
			impatient, cancel := context.WithCancel(t.Context())
			var callers sync.WaitGroup
			for i := range 5 {
				ctx, want := t.Context(), want
				if i == 0 {
					ctx, want = impatient, context.Canceled
				}
				callers.Go(func() {
					if _, err := m.Catalog(ctx, "c"); !errors.Is(err, want) {
						t.Errorf("round %d, caller %d: %v, want %v", round, i, err, want)
					}
				})
				synctest.Wait()
			}
			cancel()
			synctest.Wait()
			results <- want
			callers.Wait()
		}
		if _, err := m.Catalog(t.Context(), "c"); err != nil || loads != 2 || !m.Loaded("c") {
			t.Errorf("after %d loads: %v", loads, err)
		}
	})
}

func TestBadManagers(t *testing.T) {
	load := func(context.Context) (catalog.Catalog, error) { return nil, nil }
	if _, err := catalog.NewManager(map[string]catalog.Loader{"a": load}, "b"); !errors.Is(err, catalog.ErrNoSuchCatalog) {
		t.Errorf("a missing default: %v", err)
	}
	if _, err := catalog.NewManager(map[string]catalog.Loader{"a.b": load}, "a.b"); err == nil {
		t.Error("a name with a dot was accepted")
	}
}

func holding(tables ...string) catalog.Loader {
	model := &catalogtest.Model{}
	for _, name := range tables {
		parts := strings.Split(name, ".")
		namespace := catalog.Namespace(parts[:len(parts)-1])
		for depth := range namespace {
			if _, err := model.LoadNamespace(context.Background(), namespace[:depth+1]); err != nil {
				model.Namespaces = append(model.Namespaces, namespace[:depth+1])
			}
		}
		model.Tables = append(model.Tables, catalogtest.ModelTable{ID: catalog.Identifier{Namespace: namespace, Name: parts[len(parts)-1]}})
	}
	return func(context.Context) (catalog.Catalog, error) { return model, nil }
}

func TestResolveTable(t *testing.T) {
	m := newManager(t, map[string]catalog.Loader{
		"main": holding("default.t", "default.lake", "a.b.t", "lake.db.shadowed", "db.Twin", "db.twin"),
		"lake": holding("db.t", "default.t"),
	}, "main")
	for name, want := range map[string]string{
		"t":                     "main default.t",
		"lake":                  "main default.lake",
		"a.b.t":                 "main a.b.t",
		"A.B.T":                 "main a.b.t",
		"LAKE.db.t":             "lake db.t",
		"lake.t":                "lake default.t",
		"main.lake.db.shadowed": "main lake.db.shadowed",
		"db.Twin":               "main db.Twin",
		"lake.db.shadowed":      "no such table",
		"nowhere.t":             "no such namespace",
		"db.TWIN":               "TWIN could be Twin or twin: write it in the exact case",
	} {
		catalogName, id, err := m.ResolveTable(t.Context(), strings.Split(name, "."))
		got := catalogName + " " + id.String()
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
