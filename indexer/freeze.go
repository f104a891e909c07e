package indexer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/indexer/internal/dircache"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/warehouse"
)

// manifestName is the file, in each frozen directory, that has a line for each
// name: its size, its time and the name in quotes. A hard link shares its bytes
// with the table, so this is how a change made behind the mount is noticed.
const manifestName = ".manifest"

type frozenFile struct{ size, mtime int64 }

type manifest map[string]frozenFile

func (m manifest) Weight() (bytes int) {
	const perEntry = 64
	for name := range m {
		bytes += perEntry + len(name)
	}
	return bytes
}

var notFrozen = &exclusion{reason: "it is not part of the tag"}

// Freeze makes a directory with a hard link to each listed file.
func (s *Snapshot) Freeze(ctx context.Context, path string) error {
	if s.unsteady {
		return warehouse.Refuse(unix.EBUSY, "the table kept changing while it was listed: try again when its writer has finished")
	}
	group, ctx := contain.WithContext(ctx)
	group.SetLimit(walkers)
	for _, content := range s.dirs {
		to := filepath.Join(path, content.dir.inside)
		if err := errors.Join(ctx.Err(), content.copyDir(ctx, to)); err != nil {
			if failure := group.Wait(); failure != nil {
				return failure
			}
			return err
		}
		group.Go(func() error { return content.link(to) })
	}
	return group.Wait()
}

// copyDir makes a directory with the same access, but which catfs can fill and move.
func (c *Content) copyDir(ctx context.Context, to string) error {
	info, err := c.dir.Stat(ctx)
	if err != nil {
		return err
	}
	if err := warehouse.Mkdir(to, 0o700, warehouse.Self()); err != nil {
		return err
	}
	dir, _, err := warehouse.OpenDir(to)
	if err != nil {
		return err
	}
	acl, _ := warehouse.ReadACL(c.dir.path, warehouse.AccessACL) // a partition's directory may be missing
	return errors.Join(dir.SetAccess(warehouse.Owner{UID: info.UID, GID: info.GID}, info.Mode&0o777|0o700, acl), dir.Close())
}

func (c *Content) link(to string) error {
	target, _, err := warehouse.OpenDir(to)
	if err != nil {
		return err
	}
	defer func() { _ = target.Close() }()
	var source *warehouse.File
	if !c.missing {
		if source, _, err = warehouse.OpenDir(c.dir.path); err != nil {
			return err
		}
		defer func() { _ = source.Close() }()
	}
	var lines []byte
	for e := range c.listing.All() {
		if c.exclude(e) != nil {
			continue
		}
		if e.IsRegular() {
			if e.Info, err = c.linkFile(source, target, e); err != nil {
				return err
			}
		}
		lines = append(strconv.AppendInt(lines, e.Size, 10), ' ')
		lines = append(strconv.AppendInt(lines, e.Mtime, 10), ' ')
		lines = append(strconv.AppendQuote(lines, e.Name), '\n')
	}
	file, err := warehouse.Create(filepath.Join(to, manifestName), 0o600, warehouse.Self())
	if err != nil {
		return err
	}
	_, err = file.WriteAt(lines, 0)
	return errors.Join(err, file.Close())
}

func (c *Content) linkFile(source, target *warehouse.File, e warehouse.Entry) (warehouse.Info, error) {
	from := e.Name
	if e.Link != nil {
		from = e.Link.Target
	}
	err := unix.Linkat(source.Fd(), from, target.Fd(), e.Name, 0)
	var st unix.Stat_t
	if err == nil {
		err = unix.Fstatat(target.Fd(), e.Name, &st, unix.AT_SYMLINK_NOFOLLOW)
	}
	switch path := c.listing.PathOf(e); {
	case warehouse.IsMissing(err), err == nil && st.Ino != e.Ino:
		return e.Info, warehouse.Refuse(unix.EBUSY, "%s was replaced or removed while the table was being tagged: try again when its writer has finished", path)
	case errors.Is(err, unix.EPERM), errors.Is(err, unix.EOPNOTSUPP):
		return e.Info, warehouse.Refuse(unix.EPERM, "a hard link to %s was refused: a tag needs a filesystem that has them, and files that the user who runs catfs owns or may write", path)
	case err != nil:
		return e.Info, &os.PathError{Op: "link", Path: path, Err: err}
	}
	return warehouse.Info{Size: st.Size, Mtime: st.Mtim.Nano()}, nil
}

// Frozen returns the directory as one that Freeze made.
func (d *Dir) Frozen() *Dir { return &Dir{index: d.index, path: d.path, ino: d.ino, frozen: true} }

func (d *Dir) readManifest(listing *warehouse.Listing) (manifest, error) {
	path := warehouse.Join(d.path, manifestName)
	value, err := d.index.cache.Derive(listing, func() (dircache.Weighted, error) {
		file, _, err := d.index.local.Open(path)
		if err != nil {
			return nil, err
		}
		text, err := io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64))
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		return parseManifest(string(text))
	})
	if err != nil {
		if _, statErr := warehouse.Stat(d.path); warehouse.IsMissing(statErr) {
			return nil, d.changedIfMissing(statErr)
		}
		return nil, fmt.Errorf("the tag's record %s cannot be read (%s): drop the tag", path, err.Error())
	}
	return value.(manifest), nil
}

func parseManifest(text string) (manifest, error) {
	m := manifest{}
	for line := range strings.Lines(text) {
		size, rest, _ := strings.Cut(line, " ")
		mtime, quoted, _ := strings.Cut(rest, " ")
		var f frozenFile
		var sizeErr, timeErr error
		f.size, sizeErr = strconv.ParseInt(size, 10, 64)
		f.mtime, timeErr = strconv.ParseInt(mtime, 10, 64)
		name, err := strconv.Unquote(strings.TrimSuffix(quoted, "\n"))
		if err = errors.Join(sizeErr, timeErr, err); err != nil {
			return nil, err
		}
		m[name] = f
	}
	return m, nil
}

func (c *Content) requireAllFrozen() error {
	for name := range c.manifest {
		if _, found := c.listing.Lookup(name); !found {
			return fmt.Errorf("%s has been removed from the tag behind the mount: drop the tag", warehouse.Join(c.dir.path, name))
		}
	}
	return nil
}

// Open is Index.Open for a file in the directory. In a tag, it fails if the file is not as it was.
func (d *Dir) Open(name string, listed warehouse.Info) (*warehouse.File, warehouse.Info, error) {
	file, info, err := d.index.Open(warehouse.Join(d.path, name), listed)
	if err != nil || !d.frozen {
		return file, info, err
	}
	content, err := d.Read(context.Background())
	if err == nil && content.manifest[name] != (frozenFile{info.Size, info.Mtime}) {
		err = errors.New("the file was changed in place behind the mount after it was tagged, so the tag has lost it: drop the tag")
	}
	if err != nil {
		return nil, info, errors.Join(err, file.Close())
	}
	return file, info, nil
}
