package indexer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer/internal/dircache"
	"github.com/catfs/catfs/indexer/internal/foreign"
	"github.com/catfs/catfs/indexer/internal/sink"
	"github.com/catfs/catfs/warehouse"
)

// Dir is a table's directory or one below it. It holds no listing, and is safe for concurrent use.
type Dir struct {
	index  *Index
	parent *Dir
	path   string // on disk, with no symlink in it
	inside string // below the table, as shown
	ino    uint64
	linked bool // its name is a symlink
	hidden bool // it, or a directory above it, has a hidden name

	level   *level // set above a catalog's partitions
	tracked bool   // it is or leads to one of those, so it is empty if it is missing
	frozen  bool   // it is in a tag

	filter *scope // set if it leaves out what cannot match, unless it has a log

	log *logRef // set if a table's log says what it lists; path is then the table's

	export *exportRef // set for a table of a database; path is then its location, which is not on disk

	sinkRoot   string // the streaming sink that it lies in, if any
	insideSink string

	cursor uint64      // of its name
	noted  atomic.Bool // its parent's read-ahead has counted it
	ahead  readAhead
}

// Locate returns the directory at a table's location.
func (x *Index) Locate(ctx context.Context, location string) (*Dir, error) {
	path, info, err := x.cache.Resolve(ctx, location)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, &fs.PathError{Op: "list", Path: location, Err: unix.ENOTDIR}
	}
	d := &Dir{index: x, path: path, ino: info.Ino}
	if path != location && !warehouse.IsObject(path) {
		parent, _, _ := x.local.Unconfined().Follow(filepath.Dir(location), nil) // it may lie above the roots
		d.linked = parent != filepath.Dir(path)
	}
	return d, nil
}

// At is Locate for a table whose catalog names its metadata. On S3 that says all, and the directory is not looked for.
func (x *Index) At(ctx context.Context, location string) (*Dir, error) {
	if warehouse.IsObject(location) {
		return &Dir{index: x, path: location}, nil
	}
	return x.Locate(ctx, location)
}

// copy has read nothing ahead.
func (d *Dir) copy() *Dir {
	return &Dir{
		index: d.index, parent: d.parent, path: d.path, inside: d.inside, ino: d.ino, linked: d.linked, hidden: d.hidden,
		level: d.level, tracked: d.tracked, frozen: d.frozen, filter: d.filter, log: d.log, export: d.export, sinkRoot: d.sinkRoot, insideSink: d.insideSink,
	}
}

// Path returns where the directory is on disk.
func (d *Dir) Path() string { return d.path }

// ID differs between two Dirs of one name unless they list the same thing in the same way.
func (d *Dir) ID() uint64 {
	if d.filter != nil {
		return mix(d.unfilteredID(), d.filter.hash)
	}
	return d.unfilteredID()
}

func (d *Dir) unfilteredID() uint64 {
	if d.export != nil {
		return xxhash.Sum64String(d.export.key())
	}
	if d.log != nil {
		return xxhash.Sum64String(d.log.key().String() + "\x00" + d.inside)
	}
	if d.level != nil {
		return xxhash.Sum64String(d.path + "\x00" + catalog.ColumnNames(d.level.columns))
	}
	if d.tracked {
		return xxhash.Sum64String(d.path)
	}
	return xxhash.Sum64String(d.path + "\x00" + d.sinkRoot + "\x00" + strconv.FormatUint(d.ino, 36))
}

// Stat describes the directory without listing it.
func (d *Dir) Stat(ctx context.Context) (warehouse.Info, error) {
	if warehouse.IsObject(d.path) {
		return d.index.cache.objects.DirInfo(), nil
	}
	info, err := d.index.cache.StatDir(ctx, d.path)
	if err == nil && !info.IsDir() {
		err = unix.ENOTDIR
	}
	if d.tracked && warehouse.IsMissing(err) {
		info, err = d.parent.Stat(ctx)
		info.Ino = 0
		return info, err
	}
	// If the kernel refused to open it, DuckDB would pass it over. Listing it fails for all alike.
	const listable = 0o555
	if err == nil && info.Mode&listable != listable && unix.Faccessat(unix.AT_FDCWD, d.path, unix.R_OK|unix.X_OK, unix.AT_EACCESS) != nil {
		info.Mode |= listable
	}
	return info, d.changedIfMissing(err)
}

func (d *Dir) list(ctx context.Context, store warehouse.Store) (*warehouse.Listing, error) {
	listing, err := store.List(ctx, d.path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w: let the user who runs catfs read it", err)
	}
	return listing, d.changedIfMissing(err)
}

// listsOnDisk bypasses the cache. A stat would not do: on some filesystems it ignores case.
func (d *Dir) listsOnDisk(ctx context.Context, name string) bool {
	listing, err := d.index.local.List(ctx, d.path)
	if err != nil {
		return false
	}
	_, found := listing.Lookup(name)
	return found
}

// changedIfMissing keeps a directory that has gone from passing for an empty one.
func (d *Dir) changedIfMissing(err error) error {
	if warehouse.IsMissing(err) {
		return fmt.Errorf("%s: %w", d.path, ErrChanged)
	}
	return err
}

// Read returns what is in the directory now.
func (d *Dir) Read(ctx context.Context) (*Content, error) { return d.read(ctx, d.index.cache) }

func (d *Dir) read(ctx context.Context, store warehouse.Store) (*Content, error) {
	listing, err := d.list(ctx, store)
	missing := d.tracked && errors.Is(err, ErrChanged)
	if missing {
		listing = warehouse.Compose(d.path, nil)
	} else if err != nil {
		return nil, err
	}
	c := &Content{dir: d, listing: listing, missing: missing, sinkRoot: d.sinkRoot, insideSink: d.insideSink}
	if d.frozen {
		c.manifest, err = d.readManifest(listing)
		return c, err
	}
	if d.hidden {
		return c, nil
	}
	if err := d.index.requirePlain(ctx, listing, "read that location with an engine that knows the format"); err != nil {
		return nil, err
	}
	if d.linked && !missing && !warehouse.IsObject(d.path) {
		if err := d.index.requireNoTableAt(ctx, filepath.Dir(d.path), "link to the whole table, not to "+d.path); err != nil {
			return nil, err
		}
	}
	if foreign.HasLog(listing, sink.LogDir) {
		c.sinkRoot, c.insideSink = d.path, ""
	} else if d.level != nil {
		return c, c.register(ctx)
	}
	if c.sinkRoot != "" {
		if c.log, err = d.index.readSinkLog(ctx, c.sinkRoot); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (x *Index) readSinkLog(ctx context.Context, root string) (*sink.Log, error) {
	logDir, err := x.Locate(ctx, warehouse.Join(root, sink.LogDir))
	if err != nil {
		return nil, fmt.Errorf("the streaming log cannot be read: %w", err)
	}
	batches, err := logDir.list(ctx, x.cache)
	if err != nil {
		return nil, err
	}
	log, err := x.cache.Derive(batches, func() (dircache.Weighted, error) {
		return sink.Read(root, batches, func(batch warehouse.Entry) (io.ReadCloser, error) {
			if err := batch.LinkErr(); err != nil {
				return nil, err
			}
			file, info, err := x.local.OpenListed(batches.PathOf(batch), batch.Info, nil)
			if err != nil {
				return nil, err
			}
			return struct {
				io.Reader
				io.Closer
			}{io.NewSectionReader(file, 0, info.Size), file}, nil
		})
	})
	if err != nil {
		return nil, err
	}
	return log.(*sink.Log), nil
}
