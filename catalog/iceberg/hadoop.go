package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/icebergio"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/warehouse"
)

// hadoop is a registry in which a directory with metadata is a table, and any other is a namespace.
type hadoop struct{ Options }

func (hadoop) close() {}

// store does not let a change rely on the cache.
func (h hadoop) store(ctx context.Context) warehouse.Store {
	if h.Trash.Ledger().IsChanging(ctx) {
		return h.Local
	}
	return h.Store
}

func (h hadoop) isTable(ctx context.Context, dir string) (bool, error) {
	store, metadata := h.store(ctx), warehouse.Join(dir, icebergio.MetadataDir)
	var err error
	if warehouse.IsObject(dir) { // a hint that was found there is not looked for again
		_, _, err = store.Resolve(ctx, dir)
	}
	if err == nil {
		_, _, err = store.Resolve(ctx, warehouse.Join(metadata, icebergio.HintName))
	}
	if !warehouse.IsMissing(err) {
		return true, ifUnavailable(err) // if it cannot be read, listing it says why
	}
	path, _, err := store.Resolve(ctx, metadata)
	var listing *warehouse.Listing
	if err == nil {
		listing, err = store.List(ctx, path)
	}
	if err != nil {
		return !warehouse.IsMissing(err), cmp.Or(ifUnavailable(err), ctx.Err())
	}
	for e := range listing.All() {
		if !e.IsDir() && icebergio.IsMetadata(e.Name) {
			return true, nil
		}
	}
	return false, nil
}

// ifUnavailable keeps the failure of a server, which says nothing of what a directory is.
func ifUnavailable(err error) error {
	if errors.Is(err, remote.ErrUnavailable) {
		return err
	}
	return nil
}

func (h hadoop) root(ctx context.Context) (string, error) {
	dir, info, err := h.store(ctx).Resolve(ctx, h.Warehouse)
	if warehouse.IsMissing(err) || err == nil && !info.IsDir() {
		return "", fmt.Errorf("the warehouse %s is missing, or is not a directory: create it, or name another", h.Warehouse)
	}
	return dir, err
}

// unlessGone follows a search that found something missing, which may be all of the warehouse since it began.
func (h hadoop) unlessGone(ctx context.Context, outcome error) error {
	_, err := h.root(ctx)
	return cmp.Or(err, outcome)
}

// dirOf returns a namespace's directory. A symlink is never a namespace, or a loop would make endless names.
func (h hadoop) dirOf(ctx context.Context, name catalog.Namespace) (string, error) {
	dir, err := h.root(ctx)
	for i := 0; i < len(name) && err == nil; i++ {
		if dir = warehouse.Join(dir, name[i]); !isName(name[i]) {
			return "", errNoNamespace(name)
		}
		var resolved string
		var info warehouse.Info
		isTable := false
		if resolved, info, err = h.store(ctx).Resolve(ctx, dir); err == nil && info.IsDir() {
			isTable, err = h.isTable(ctx, dir)
		}
		if !warehouse.IsUnknown(err) && (resolved != dir || !info.IsDir() || isTable) {
			return "", h.unlessGone(ctx, errNoNamespace(name))
		}
	}
	return dir, err
}

func (h hadoop) children(ctx context.Context, name catalog.Namespace, tables bool) (names []string, _ error) {
	dir, err := h.dirOf(ctx, name)
	var listing *warehouse.Listing
	if err == nil {
		listing, err = h.store(ctx).List(ctx, dir)
	}
	if warehouse.IsMissing(err) {
		err = h.unlessGone(ctx, errNoNamespace(name))
	}
	if err != nil {
		return nil, err
	}
	for e := range listing.All() {
		if e.IsDir() && isName(e.Name) && (e.Link == nil || tables) {
			names = append(names, strings.Clone(e.Name))
		}
	}
	keep := func(i int) error {
		isTable, err := h.isTable(ctx, warehouse.Join(dir, names[i]))
		if isTable != tables {
			names[i] = ""
		}
		return err
	}
	const farAskers = 32 // on S3 each is a request
	var far contain.Group
	far.SetLimit(farAskers)
	for i := 0; i < len(names) && err == nil; i++ {
		if warehouse.IsObject(dir) {
			far.Go(func() error { return keep(i) })
		} else {
			err = keep(i)
		}
	}
	if err = h.unlessGone(ctx, cmp.Or(err, far.Wait())); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), nil
}

func (h hadoop) ListNamespaces(ctx context.Context, parent catalog.Namespace) (found []catalog.Namespace, _ error) {
	names, err := h.children(ctx, parent, false)
	for _, name := range names {
		found = append(found, append(slices.Clone(parent), name))
	}
	return found, err
}

func (h hadoop) LoadNamespace(ctx context.Context, name catalog.Namespace) (catalog.NamespaceInfo, error) {
	if len(name) == 0 {
		return catalog.NamespaceInfo{}, errNoNamespace(name)
	}
	_, err := h.dirOf(ctx, name)
	return catalog.NamespaceInfo{Location: warehouse.Join(h.Warehouse, filepath.Join(name...))}, err
}

func (h hadoop) ListTables(ctx context.Context, namespace catalog.Namespace) ([]string, error) {
	if len(namespace) == 0 {
		return nil, errNoNamespace(namespace)
	}
	return h.children(ctx, namespace, true)
}

func (h hadoop) find(ctx context.Context, id catalog.Identifier) (catalog.Table, pointer, error) {
	info, err := h.LoadNamespace(ctx, id.Namespace)
	location, isTable := warehouse.Join(info.Location, id.Name), false
	if err == nil && isName(id.Name) {
		isTable, err = h.isTable(ctx, location)
	}
	if !isTable && (err == nil || catalog.IsNotFound(err)) {
		err = h.unlessGone(ctx, errNoTable(id))
	}
	disk := h.Disk
	disk.Store = h.store(ctx)
	return catalog.Table{Location: location}, directory{disk, location}, err
}

var errNoProperties = fmt.Errorf("a Hadoop catalog's namespaces have no properties: use a sql catalog: %w", errors.ErrUnsupported)
