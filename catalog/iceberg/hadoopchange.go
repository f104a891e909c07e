package iceberg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

// CreateNamespace makes the namespaces above it too.
func (h hadoop) CreateNamespace(ctx context.Context, name catalog.Namespace, properties map[string]string) error {
	if err := checkNamespace(name); err != nil {
		return err
	}
	if len(properties) > 0 {
		return errNoProperties
	}
	parent, err := h.makeParent(ctx, name)
	if err != nil {
		return err
	}
	made := false
	files := h.files(ctx, func(string) { made = true })
	path := warehouse.Join(parent, name[len(name)-1])
	defer h.changed(path)
	if _, err = warehouse.Stat(path); err != nil {
		_, err = files.MakeDir(path)
	}
	if err == nil && !made {
		return fmt.Errorf("a namespace or a table named %s %w: choose another name", name, catalog.ErrExists)
	}
	return warehouse.Explain(err)
}

func (h hadoop) makeParent(ctx context.Context, name catalog.Namespace) (string, error) {
	parent := name[:len(name)-1]
	dir, err := h.dirOf(ctx, parent)
	if !catalog.IsNotFound(err) {
		return dir, err
	}
	if err := h.CreateNamespace(ctx, parent, nil); err != nil && !errors.Is(err, catalog.ErrExists) {
		return "", err
	}
	if dir, err = h.dirOf(ctx, parent); catalog.IsNotFound(err) {
		err = catalog.Invalidf("%s is a table or a file, and cannot hold a namespace: choose another name", parent)
	}
	return dir, err
}

func (h hadoop) AlterNamespace(ctx context.Context, name catalog.Namespace, changes ...catalog.PropertyChange) error {
	if _, err := h.LoadNamespace(ctx, name); err != nil || len(changes) == 0 {
		return err
	}
	return errNoProperties
}

// errFixedPlace is why a table that only its directory knows cannot be renamed.
var errFixedPlace = fmt.Errorf("an Iceberg table's metadata names its files by their full paths, so its directory cannot move: "+
	"only a sql catalog can rename one: %w", errors.ErrUnsupported)

func (h hadoop) RenameTable(ctx context.Context, from, _ catalog.Identifier) error {
	if _, _, err := h.find(ctx, from); err != nil {
		return err
	}
	return errFixedPlace
}

func (h hadoop) RenameNamespace(ctx context.Context, from, to catalog.Namespace) error {
	source, err := h.dirOf(ctx, from)
	if err = errors.Join(err, checkNamespace(to)); err == nil {
		err = eachTable(ctx, h, from, func(catalog.Identifier) error { return errFixedPlace })
	}
	if err == nil && len(to) > len(from) && slices.Equal(to[:len(from)], from) {
		err = catalog.Invalidf("%s cannot move into itself: choose another name", from)
	}
	if err != nil {
		return err
	}
	parent, err := h.makeParent(ctx, to)
	if err != nil {
		return err
	}
	target := warehouse.Join(parent, to[len(to)-1])
	defer h.changed(source, target)
	if err = warehouse.Move(source, target); errors.Is(err, fs.ErrExist) {
		return errNamespaceExists(to)
	}
	return warehouse.Explain(err)
}

// createTable fills the directory under a hidden name, so that it is never seen as a namespace.
func (h hadoop) createTable(ctx context.Context, id catalog.Identifier, definition catalog.Table) error {
	if err := warehouse.RequireOnDisk(h.Warehouse); err != nil {
		return err
	}
	parent, err := h.dirOf(ctx, id.Namespace)
	location := filepath.Join(h.Warehouse, filepath.Join(id.Namespace...), id.Name)
	if err == nil && definition.Location != "" && definition.Location != location {
		err = catalog.Invalidf("a Hadoop catalog's tables are where their names say: leave out the location")
	}
	if err != nil {
		return err
	}
	hidden, path := warehouse.Join(parent, ".new-"+rand.Text()), warehouse.Join(parent, id.Name)
	defer h.changed(hidden, path)
	defer func() { _ = warehouse.RemoveAll(hidden) }()
	if err := (log{h.Disk, directory{h.Disk, hidden}}).create(ctx, location, definition); err != nil {
		return err
	}
	if err = warehouse.Move(hidden, path); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("a table or a namespace named %s %w: choose another name", id, catalog.ErrExists)
	}
	return errors.Join(err, warehouse.SyncDir(parent))
}

func (h hadoop) dropTable(ctx context.Context, _ *ledger.Tx, id catalog.Identifier, discard discarder) error {
	parent, err := h.dirOf(ctx, id.Namespace)
	if err != nil {
		return err
	}
	return discard(dropped{Directory: warehouse.Join(parent, id.Name)})
}

func (h hadoop) dropNamespace(ctx context.Context, _ *ledger.Tx, name catalog.Namespace, cascade bool, discard discarder) error {
	dir, err := h.dirOf(ctx, name)
	var entries []os.DirEntry
	if err == nil {
		entries, err = os.ReadDir(dir)
	}
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return isName(e.Name()) }); i >= 0 && !cascade {
		return warehouse.Refuse(unix.ENOTEMPTY, "%s holds %s, which is not an Iceberg table: use `catfs drop --cascade`", dir, entries[i].Name())
	}
	return discard(dropped{Directory: dir})
}

func (h hadoop) restoreTable(ctx context.Context, tx *ledger.Tx, id catalog.Identifier, _ dropped, item trash.Item) error {
	parent, err := h.dirOf(ctx, id.Namespace)
	if err != nil {
		return err
	}
	return tx.Move(item.Path, warehouse.Join(parent, id.Name))
}

func (h hadoop) restoreNamespace(ctx context.Context, tx *ledger.Tx, name catalog.Namespace, _ dropped, item trash.Item) error {
	if _, err := h.dirOf(ctx, name); err == nil {
		return trash.Retire(tx, item)
	}
	parent, err := h.makeParent(ctx, name)
	if err != nil {
		return err
	}
	return tx.Move(item.Path, warehouse.Join(parent, name[len(name)-1]))
}
