package tree

import (
	"bytes"
	"context"
	"iter"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/warehouse"
)

// metaDirName is never listed, since DuckDB and Polars read into dot-directories.
const metaDirName = ".meta"

// metaFile is a generated file or symlink.
type metaFile struct {
	fileType uint32
	generate func(context.Context) ([]byte, error)
}

// metaDir holds generated files, which have the owner and access of what they describe.
type metaDir struct {
	described Dir
	files     map[string]metaFile
}

func (t *Tree) rootMeta() metaDir {
	files := map[string]metaFile{}
	for name, generate := range t.rootFiles {
		files[name] = metaFile{unix.S_IFREG, func(context.Context) ([]byte, error) { return generate() }}
	}
	return metaDir{t.Root(), files}
}

func (d metaDir) Stat(ctx context.Context) (warehouse.Info, error) {
	info, err := d.described.Stat(ctx)
	info.Mode = unix.S_IFDIR | info.Mode&0o555
	return info, err
}

func (d metaDir) View(context.Context) (View, error) { return d, nil }

// Lookup makes the file, so that it has its true size, and a new identity when its content is new.
func (d metaDir) Lookup(ctx context.Context, name string) (Entry, error) {
	file, found := d.files[name]
	if !found {
		return Entry{}, ErrNotFound
	}
	owner, err := d.Stat(ctx)
	if err != nil {
		return Entry{}, err
	}
	content, err := file.generate(ctx)
	if err != nil {
		return Entry{}, err
	}
	info := warehouse.Info{Mode: file.fileType | owner.Mode&0o444, UID: owner.UID, GID: owner.GID, Size: int64(len(content))}
	if file.fileType == unix.S_IFLNK {
		info.Mode |= 0o777
	}
	info.Ino = xxhash.Sum64(content) + uint64(info.Mode) + uint64(info.UID)<<16 + uint64(info.GID)<<40
	info.Mtime = time.Now().UnixNano()
	info.Ctime = info.Mtime
	return Entry{Name: name, Info: info, Source: generated(content), Volatile: true}, nil
}

func (d metaDir) Entries(_ context.Context, after uint64) iter.Seq2[Entry, error] {
	var entries []Entry
	for name, file := range d.files {
		entries = append(entries, Entry{Name: name, Info: warehouse.Info{Mode: file.fileType}, Cursor: warehouse.Cursor(name)})
	}
	return entriesAfter(sortByCursor(entries), nil, after)
}

// generated is the Source and the Handle of content that is in memory.
type generated []byte

func (g generated) Open(_ string, listed warehouse.Info) (Handle, warehouse.Info, error) {
	return g, listed, nil
}

func (g generated) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(g).ReadAt(p, offset)
}

func (generated) Close() error { return nil }
