package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/catfs/catfs/catalog"
)

// jsonCatalog reads its file for each question. The mount keeps the answers.
type jsonCatalog struct{ file string }

// read returns the directory of each table of each namespace.
func (c jsonCatalog) read() (namespaces map[string]map[string]string, err error) {
	text, err := os.ReadFile(c.file)
	if err == nil {
		err = json.Unmarshal(text, &namespaces)
	}
	if err != nil { // which must not look like an empty catalog
		return nil, fmt.Errorf("cannot read %s: %w", c.file, err)
	}
	return namespaces, nil
}

// tablesOf gives the error missing if there is no such namespace.
func (c jsonCatalog) tablesOf(name catalog.Namespace, missing error) (map[string]string, error) {
	namespaces, err := c.read()
	if err != nil {
		return nil, err
	}
	if len(name) == 1 {
		if tables, found := namespaces[name[0]]; found {
			return tables, nil
		}
	}
	return nil, missing
}

func (c jsonCatalog) ListNamespaces(ctx context.Context, parent catalog.Namespace) (names []catalog.Namespace, err error) {
	if len(parent) > 0 { // none is nested
		_, err := c.LoadNamespace(ctx, parent)
		return nil, err
	}
	namespaces, err := c.read()
	for name := range namespaces {
		names = append(names, catalog.Namespace{name})
	}
	return names, err
}

func (c jsonCatalog) LoadNamespace(_ context.Context, name catalog.Namespace) (catalog.NamespaceInfo, error) {
	_, err := c.tablesOf(name, catalog.ErrNoSuchNamespace)
	return catalog.NamespaceInfo{}, err
}

func (c jsonCatalog) ListTables(_ context.Context, namespace catalog.Namespace) ([]string, error) {
	tables, err := c.tablesOf(namespace, catalog.ErrNoSuchNamespace)
	return slices.Collect(maps.Keys(tables)), err
}

// LoadTable leaves the format, the columns and the partitions to be found from the files.
func (c jsonCatalog) LoadTable(_ context.Context, id catalog.Identifier) (catalog.Table, error) {
	tables, err := c.tablesOf(id.Namespace, catalog.ErrNoSuchTable)
	if err != nil {
		return catalog.Table{}, err
	}
	dir, found := tables[id.Name]
	if !found {
		return catalog.Table{}, catalog.ErrNoSuchTable
	}
	return catalog.Table{Kind: catalog.External, Location: filepath.Join(filepath.Dir(c.file), dir)}, nil
}
