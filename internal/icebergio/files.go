// Package icebergio is what the Iceberg catalogs and the Iceberg reader share: a table's files, its metadata and its types.
package icebergio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	iceio "github.com/apache/iceberg-go/io"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/caller"
	"github.com/catfs/catfs/warehouse/locate"
)

// Path returns where a location in a table's metadata is.
func Path(location string) (string, error) {
	path, isLocal := locate.Literal(location)
	if !isLocal {
		return "", fmt.Errorf("%s is neither on this machine nor on S3: read the table with an engine: %w", location, errors.ErrUnsupported)
	}
	return path, nil
}

// Files gives iceberg-go the disk. Its own takes a % in a path for an escape, leaves the allowed roots, and syncs nothing.
type Files struct {
	Local *warehouse.Local
	// From and To, if set, move the paths of a table that is no longer where its metadata says.
	From, To string
	// By makes the new files. Made hears of each, so that they can be removed if the commit fails.
	By   *caller.Caller
	Made func(path string)
}

var _ iceio.WriteFileIO = Files{}

// Path returns where a location is now.
func (f Files) Path(location string) (string, error) {
	path, err := Path(location)
	if f.From != "" && warehouse.Within(f.From, path) {
		path = f.To + path[len(f.From):]
	}
	return path, err
}

// Open implements iceberg-go's IO.
func (f Files) Open(location string) (iceio.File, error) {
	path, err := f.Path(location)
	if err != nil {
		return nil, err
	}
	file, _, info, err := f.Local.OpenPath(path)
	if err != nil {
		return nil, err
	}
	return &readFile{io.NewSectionReader(file, 0, info.Size), sync.OnceValue(file.Close), path}, nil
}

// readFile is a file on disk or on S3. iceberg-go closes some files twice.
type readFile struct {
	*io.SectionReader
	close func() error
	path  string
}

func (f *readFile) Close() error               { return f.close() }
func (f *readFile) Stat() (fs.FileInfo, error) { return f, nil }
func (f *readFile) Name() string               { return filepath.Base(f.path) }
func (*readFile) Mode() fs.FileMode            { return 0o444 }
func (*readFile) ModTime() time.Time           { return time.Time{} }
func (*readFile) IsDir() bool                  { return false }
func (*readFile) Sys() any                     { return nil }

// Real returns the path of a location that is to be changed, with no symlink above its last name.
func (f Files) Real(location string) (string, error) {
	path, err := f.Path(location)
	if err = cmp.Or(err, warehouse.RequireOnDisk(path)); err != nil {
		return "", err
	}
	dir, _, err := f.Local.Resolve(context.Background(), filepath.Dir(path))
	if warehouse.IsMissing(err) {
		err = nil
	}
	return warehouse.Join(dir, filepath.Base(path)), err
}

// Remove implements iceberg-go's IO.
func (f Files) Remove(location string) error {
	path, err := f.Real(location)
	if err == nil {
		err = f.By.Require(filepath.Dir(path), unix.W_OK|unix.X_OK)
	}
	if err != nil {
		return err
	}
	return warehouse.Unlink(path)
}

// MakeDir makes a directory and those above it, each with the access of its parent, and checks that the caller may write in it.
func (f Files) MakeDir(path string) (warehouse.Info, error) {
	info, err := warehouse.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && f.Local.Allows(path) {
		if err := f.Local.RequireBelowRoots(path); err != nil {
			return info, err
		}
		if info, err = f.MakeDir(filepath.Dir(path)); err != nil {
			return info, err
		}
		if err = warehouse.Mkdir(path, info.Mode&0o777&^stickyWrite(info), f.By.Owner); err == nil {
			f.Made(path)
			err = warehouse.SyncDir(filepath.Dir(path))
		}
		if err == nil || errors.Is(err, fs.ErrExist) {
			info, err = warehouse.Stat(path)
		}
	}
	if err != nil {
		return info, err
	}
	return info, f.By.Require(path, unix.W_OK|unix.X_OK)
}

// stickyWrite is the access not to hand down from a directory in which users are kept from each other's files.
func stickyWrite(dir warehouse.Info) uint32 {
	if dir.Mode&unix.S_ISVTX != 0 {
		return 0o022
	}
	return 0
}

// Create implements iceberg-go's WriteFileIO. It never replaces a file, and what it wrote is durable once it is closed.
func (f Files) Create(location string) (iceio.FileWriter, error) {
	path, err := f.Real(location)
	if err != nil {
		return nil, err
	}
	dir, err := f.MakeDir(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	file, err := warehouse.Create(path, dir.Mode&0o666&^stickyWrite(dir), f.By.Owner)
	if err != nil {
		return nil, err
	}
	f.Made(path)
	return durableFile{os.NewFile(uintptr(file.Fd()), path)}, nil
}

// WriteFile implements iceberg-go's WriteFileIO.
func (f Files) WriteFile(location string, content []byte) error {
	file, err := f.Create(location)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

type durableFile struct{ *os.File }

func (f durableFile) Close() error {
	err := f.Sync()
	if errors.Is(err, os.ErrClosed) { // iceberg-go closes some files twice
		return nil
	}
	return errors.Join(err, f.File.Close(), warehouse.SyncDir(filepath.Dir(f.Name())))
}

func readAll(file *warehouse.File, size int64) ([]byte, error) {
	content := make([]byte, size)
	n, err := file.ReadAt(content, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return content[:n], err
}
