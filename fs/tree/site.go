package tree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/caller"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

// site is a directory in a table, whose files may be changed.
type site struct {
	tree   *Tree
	keeper keeper
	object Object
	table  catalog.Table
	dir    *indexer.Dir
	// roster is as it was before the site was read.
	roster *rosterState
}

// isOutdated reports whether a reload has since given its catalog's name to another, or to none.
func (s *site) isOutdated() bool {
	return s.roster.generations[s.object.Catalog] != s.tree.generationOf(s.object.Catalog)
}

// siteOf returns a directory as a site, or says why it cannot be one.
func (t *Tree) siteOf(ctx context.Context, dir Dir) (*site, error) {
	dir, err := settled(ctx, dir)
	s := &site{tree: t, roster: t.roster.now.Load()}
	switch d := dir.(type) {
	case nil:
	case tableDir:
		s.object = d.object
		s.table, s.dir, err = d.locate(ctx)
	case *dataDir:
		s.object, s.dir = d.table, d.dir
		s.object.Inside = d.dir.Inside()
		s.table, err = tableDir{t, d.table}.load(ctx)
	case metaDir:
		err = warehouse.Refuse(unix.EPERM, "what is in %s is generated: only table.toml and namespace.toml can be saved", metaDirName)
	case sessionsDir:
		err = warehouse.Refuse(unix.EPERM, "a session is a directory that keeps its name: make one with mkdir, or copy one with `catfs session clone`")
	case folder:
		err = warehouse.Refuse(unix.EPERM, "%s holds only definitions, which are files: make directories in a catalog", d.home())
	default:
		err = warehouse.Refuse(unix.EPERM, "a file must be in a table, unless it is a view named NAME.sql: make a table with mkdir in a namespace, and put the file there")
	}
	if err == nil {
		s.keeper, err = t.writer(ctx, s.object.Catalog)
	}
	if err == nil {
		err = s.requireWritable(ctx)
	}
	return s, err
}

// siteToChange is siteOf, for a caller that adds or removes a name.
func (t *Tree) siteToChange(ctx context.Context, dir Dir) (*site, error) {
	s, err := t.siteOf(ctx, dir)
	if err == nil {
		err = t.permitChange(ctx, dir)
	}
	return s, err
}

// findAgain follows a table that a command or another mount has renamed.
func (s *site) findAgain(ctx context.Context) (*site, error) {
	names, err := s.keeper.NamesByID(ctx)
	if err != nil {
		return nil, err
	}
	if name, found := names[s.table.ID]; found {
		o := s.object
		o.Namespace, o.Table = name.Namespace, name.Name
		if e, err := s.tree.Find(ctx, o); err == nil {
			if again, err := s.tree.siteOf(ctx, e.Dir); err == nil && again.dir.IsSame(s.dir) {
				return again, nil
			}
		}
	}
	return nil, warehouse.Refuse(unix.ESTALE, "its directory was removed or renamed meanwhile: write the file again")
}

func (s *site) requireWritable(ctx context.Context) error {
	switch {
	case s.dir.IsFiltered():
		return warehouse.Refuse(unix.EROFS, "a where/ directory only shows some of a table's files: change them in the table itself")
	case s.object.Tag != "":
		return warehouse.Refuse(unix.EROFS, "a tag never changes: write to the table, or drop the whole tag with rmdir")
	case warehouse.IsObject(s.dir.Path()):
		return warehouse.RequireOnDisk(s.dir.Path())
	case s.dir.LogFormat() != "":
		return errLogged(s.dir.LogFormat())
	case !s.table.IsWritable():
		return errNotWritable(s.object)
	case indexer.IsHidden(s.object.Inside):
		return nil
	}
	content, err := s.dir.Read(ctx)
	if err == nil && content.IsSink() {
		err = warehouse.Refuse(unix.EROFS, "a streaming log decides this table's files: write with the streaming job, or remove it all with `catfs drop`")
	}
	return err
}

func errNotWritable(o Object) error {
	return warehouse.Refuse(unix.EROFS, "the files of the external table %s are read-only: set its property %s to true", o.Identifier(), catalog.WritableProperty)
}

func (s *site) path(name string) string   { return warehouse.Join(s.dir.Path(), name) }
func (s *site) inside(name string) string { return path.Join(s.object.Inside, name) }
func (s *site) isHidden(name string) bool { return indexer.IsHidden(s.inside(name)) }

// isScratch marks what needs neither the lock nor the trash.
func (s *site) isScratch(name string) bool { return indexer.IsScratch(s.inside(name)) }

func (s *site) child(name string) Object {
	o := s.object
	o.Inside = s.inside(name)
	return o
}

// change runs a change under the warehouse's lock, if the directory is still this one.
func (s *site) change(ctx context.Context, change func(context.Context, *ledger.Tx) error) error {
	return s.keeper.Ledger().Update(ctx, func(ctx context.Context, tx *ledger.Tx) error {
		if _, _, err := s.dir.Verify(); err != nil {
			return err
		}
		return change(ctx, tx)
	})
}

// directly makes a change that is one system call, and tells the index of the paths.
func (s *site) directly(change func() error, paths ...string) error {
	if _, _, err := s.dir.Verify(); err != nil {
		return err
	}
	err := change()
	s.tree.index.Changed(paths...)
	return warehouse.Explain(err)
}

// makeDir makes the directory of a tracked partition that has none yet.
func (s *site) makeDir(ctx context.Context) (warehouse.Info, error) {
	info, exists, err := s.dir.Verify()
	if exists || err != nil {
		return info, err
	}
	err = s.change(ctx, func(ctx context.Context, tx *ledger.Tx) error {
		return tx.MkdirAll(s.dir.Path(), 0o755, caller.Of(ctx).Owner)
	})
	info, statErr := warehouse.Stat(s.dir.Path())
	return info, cmp.Or(err, statErr)
}

// checkNewFile refuses a file that the table would not list, or that would change what it is.
func (s *site) checkNewFile(name string) error {
	if s.dir.IsLevel() && !s.isHidden(name) {
		return catalog.Invalidf("the catalog tracks this table's partitions, by %s, and a file outside them would not be listed: put it in one", catalog.ColumnNames(s.table.PartitionColumns))
	}
	return s.checkNewName(name, "")
}

func (s *site) checkNewName(name, movedFrom string) error {
	if s.inside(name) == metaDirName {
		return warehouse.Refuse(unix.EEXIST, "%s is catfs's own: choose another name", metaDirName)
	}
	return indexer.RequireNoMarker(s.path(name), movedFrom)
}

// tableID gives a discovered table an id, by which what leaves it can follow it through renames.
func (s *site) tableID(ctx context.Context) (string, error) {
	if s.table.ID != "" {
		return s.table.ID, nil
	}
	id, err := s.keeper.Identify(ctx, s.object.tableID())
	return id, droppedIfNotFound(err)
}

// discard moves to the trash what had a name here and is now at path.
func (s *site) discard(ctx context.Context, name, path string, kind trash.Kind, cause trash.Cause, definition []byte) error {
	id, err := s.tableID(ctx)
	if err != nil {
		return err
	}
	item := trashItem(s.child(name), kind, cause, id)
	item.Definition = definition
	return s.keeper.Trash().Put(ctx, item, path)
}

// ChecksumOf returns the name of the file in which Hadoop keeps a file's checksum.
func ChecksumOf(name string) string { return "." + name + ".crc" }

// IsChecksum reports whether ChecksumOf gives such a name.
func IsChecksum(name string) bool {
	return strings.HasPrefix(name, ".") && strings.HasSuffix(name[1:], ".crc")
}

// hasChecksum reports whether a listed file has one. It must go with the file, or the next of that name would fail to read.
func (s *site) hasChecksum(name string) bool {
	if s.isHidden(name) {
		return false // there it is listed, and whoever removes the file removes it too
	}
	info, err := warehouse.Stat(s.path(ChecksumOf(name)))
	return err == nil && !info.IsDir()
}

func (s *site) discardChecksum(ctx context.Context, name string, cause trash.Cause) error {
	if !s.hasChecksum(name) {
		return nil
	}
	return s.discard(ctx, ChecksumOf(name), s.path(ChecksumOf(name)), trash.File, cause, nil)
}

// put moves a file to a name here. What had that name goes to the trash.
func (s *site) put(ctx context.Context, tx *ledger.Tx, from, name string, mayReplace bool) error {
	to := s.path(name)
	old, err := warehouse.Stat(to)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return tx.Move(from, to)
	case err != nil:
		return err
	case old.IsDir():
		return warehouse.Refuse(unix.EISDIR, "%s is a directory: choose another name", to)
	case !mayReplace:
		return warehouse.Refuse(unix.EEXIST, "%s was made by another writer first: choose another name", to)
	case old.IsRegular() && old.Size == 0 && !s.hasChecksum(name):
		// Polars empties a file before it writes it. In the trash, that would hide the real old file from a restore.
		defer s.tree.index.Changed(from, to)
		return warehouse.MoveOver(from, to)
	}
	if from != s.path(ChecksumOf(name)) {
		if err := s.discardChecksum(ctx, name, trash.Replaced); err != nil {
			return err
		}
	}
	return tx.Replace(from, to, func(old string) error { return s.discard(ctx, name, old, trash.File, trash.Replaced, nil) })
}

// stat describes a name on disk. Where there is none, the mount was behind.
func (s *site) stat(name string) (warehouse.Info, error) {
	info, err := warehouse.Stat(s.path(name))
	if warehouse.IsMissing(err) {
		s.tree.index.Changed(s.path(name))
		return info, ErrNotFound
	}
	return info, err
}
