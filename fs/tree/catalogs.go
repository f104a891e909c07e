package tree

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/keep"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/warehouse"
)

// rootDir lists the catalogs, and loads none.
type rootDir struct{ tree *Tree }

func (d rootDir) Stat(context.Context) (warehouse.Info, error) { return d.tree.synthetic, nil }

func (d rootDir) View(ctx context.Context) (View, error) {
	d.tree.roster.changed.Listen(ctx)
	return d, nil
}

func (d rootDir) Lookup(_ context.Context, name string) (Entry, error) {
	if name == metaDirName {
		return d.tree.dirEntry(name, d.tree.rootMeta()), nil
	}
	if o, valid := (Object{}).Child(name); valid && d.tree.catalogs.Has(o.Catalog) {
		return d.tree.objectEntry(o), nil
	}
	return Entry{}, ErrNotFound
}

func (d rootDir) Entries(_ context.Context, after uint64) iter.Seq2[Entry, error] {
	var entries []Entry
	for _, name := range d.tree.catalogs.Names() {
		entries = append(entries, d.tree.objectEntry(Object{Catalog: name}))
	}
	return entriesAfter(sortByCursor(entries), nil, after)
}

// objectEntry returns the entry of a catalog, namespace or table.
func (t *Tree) objectEntry(o Object) Entry {
	var dir Dir
	switch {
	case o.Kind() == KindCatalog:
		e := t.dirEntry(path.Base(o.Path()), catalogDir{t, o})
		e.Info.Ino = t.generationOf(o.Catalog)
		return e
	case o.isGlobalTemp():
		dir = viewForm.in(t, o)
	case o.Kind() == KindNamespace:
		dir = namespaceDir{t, o}
	default:
		dir = tableDir{t, o}
	}
	return t.dirEntry(path.Base(o.Path()), dir)
}

// childrenView is the view of a catalog or a namespace. It asks the catalog for
// one child to look it up, and for all of them only to list them.
type childrenView struct {
	tree   *Tree
	parent Object
	load   func(context.Context, Object) error
	list   func(context.Context) ([]Object, error)
	// files, if it is set, gives what else is listed.
	files func(context.Context) ([]Entry, error)

	listOnce contain.Once
	entries  []Entry
	listErr  error
}

func (v *childrenView) Lookup(ctx context.Context, name string) (Entry, error) {
	child, valid := v.parent.Child(name)
	if !valid {
		return Entry{}, ErrNotFound
	}
	err := v.load(ctx, child)
	if catalog.IsNotFound(err) {
		// Renaming a table brings tags to names that the rename does not mention.
		return Entry{Volatile: child.Tag != ""}, ErrNotFound
	}
	if err != nil && child.Tag == "" {
		// What is listed but cannot be loaded still shows. Entering it says why.
		if entries, _ := v.listed(ctx); !slices.ContainsFunc(entries, func(e Entry) bool { return e.Name == name }) {
			return Entry{}, err
		}
	}
	return v.tree.objectEntry(child), nil
}

func (v *childrenView) Entries(ctx context.Context, after uint64) iter.Seq2[Entry, error] {
	entries, err := v.listed(ctx)
	return entriesAfter(entries, err, after)
}

func (v *childrenView) listed(ctx context.Context) ([]Entry, error) {
	v.listOnce.Do(func() {
		var children []Object
		children, v.listErr = v.list(ctx)
		if v.files != nil && v.listErr == nil {
			v.entries, v.listErr = v.files(ctx)
		}
		for _, child := range children {
			v.entries = append(v.entries, v.tree.objectEntry(child))
		}
		sortByCursor(v.entries)
	})
	return v.entries, droppedIfNotFound(v.listErr)
}

// droppedIfNotFound is for an object that was found earlier.
func droppedIfNotFound(err error) error {
	if catalog.IsNotFound(err) {
		return fmt.Errorf("%w: %w", err, indexer.ErrChanged)
	}
	return err
}

// catalogDir lists a catalog's namespaces, nested ones beside their parents.
type catalogDir struct {
	tree   *Tree
	object Object
}

func (d catalogDir) Stat(ctx context.Context) (warehouse.Info, error) {
	info := d.tree.synthetic
	if d.tree.options.Shared {
		root := d.tree.statLocation(ctx, d.tree.warehouseOf(d.object.Catalog))
		info.Mode, info.UID, info.GID = root.Mode, root.UID, root.GID
		if d.tree.warehouseOf(d.object.Catalog) == "" { // a database is read with the password of the mount's owner
			info.Mode &^= 0o077
		}
	}
	return info, nil
}

func (d catalogDir) View(ctx context.Context) (View, error) {
	c, err := d.tree.catalogs.Catalog(ctx, d.object.Catalog)
	if err != nil {
		return nil, err
	}
	return &childrenView{
		tree: d.tree, parent: d.object,
		load: func(ctx context.Context, child Object) error {
			if child.isGlobalTemp() {
				return nil
			}
			_, err := c.LoadNamespace(ctx, child.Namespace)
			return err
		},
		list: func(ctx context.Context) ([]Object, error) { return d.descendants(ctx, c, nil) },
	}, nil
}

func (d catalogDir) descendants(ctx context.Context, c catalog.Catalog, parent catalog.Namespace) ([]Object, error) {
	children, err := c.ListNamespaces(ctx, parent)
	if err != nil {
		return nil, err
	}
	var found []Object
	for _, child := range children {
		below, err := d.descendants(ctx, c, child)
		if errors.Is(err, catalog.ErrNoSuchNamespace) {
			continue // dropped meanwhile
		}
		if err != nil {
			return nil, err
		}
		found = append(append(found, Object{Catalog: d.object.Catalog, Namespace: child}), below...)
	}
	return found, nil
}

// namespaceDir lists a namespace's tables and views.
type namespaceDir struct {
	tree   *Tree
	object Object
}

func (d namespaceDir) load(ctx context.Context) (catalog.Catalog, catalog.NamespaceInfo, error) {
	c, err := d.tree.catalogs.Catalog(ctx, d.object.Catalog)
	if err != nil {
		return nil, catalog.NamespaceInfo{}, err
	}
	info, err := c.LoadNamespace(ctx, d.object.Namespace)
	return c, info, droppedIfNotFound(err)
}

func (d namespaceDir) Stat(ctx context.Context) (warehouse.Info, error) {
	_, info, err := d.load(ctx)
	if errors.Is(err, indexer.ErrChanged) || errors.Is(err, remote.ErrUnavailable) {
		return warehouse.Info{}, err
	}
	return d.tree.statLocation(ctx, info.Location), nil
}

func (d namespaceDir) View(ctx context.Context) (View, error) {
	c, info, err := d.load(ctx)
	// A server's tables are not found in its namespace's directory, which on S3 would be polled for nothing.
	if err == nil && info.Location != "" && (!warehouse.IsObject(info.Location) || !keep.IsOnServer(c)) {
		err = d.tree.index.Of(d.object.Catalog).RequireNotTable(ctx, info.Location)
	}
	if err != nil {
		return nil, err
	}
	return withMeta{meta: d.meta, View: withViews{dir: d, View: &childrenView{
		tree: d.tree, parent: d.object, files: d.views().entries,
		load: func(ctx context.Context, child Object) error {
			if finder, ok := c.(keep.Finder); ok && child.Tag == "" {
				return finder.FindTable(ctx, child.tableID())
			}
			_, err := d.tree.loadTable(ctx, child)
			return err
		},
		list: func(ctx context.Context) ([]Object, error) {
			names, err := c.ListTables(ctx, d.object.Namespace)
			tables := make([]Object, len(names))
			for i, name := range names {
				tables[i] = Object{Catalog: d.object.Catalog, Namespace: d.object.Namespace, Table: name}
			}
			return tables, err
		},
	}}}, nil
}

func (d namespaceDir) meta() metaDir {
	return metaDir{
		tree: d.tree, object: d.object, described: d, definition: namespaceDefinition, save: d.saveTOML,
		files:    map[string]metaFile{namespaceDefinition: {unix.S_IFREG, d.namespaceTOML}},
		children: map[string]metaChild{functionsName: d.tree.metaSubdir(functionsName, functionForm.in(d.tree, d.object))},
	}
}
