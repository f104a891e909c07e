package indexer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer/internal/foreign"
	"github.com/catfs/catfs/indexer/internal/schema"
	"github.com/catfs/catfs/indexer/internal/sink"
	"github.com/catfs/catfs/warehouse"
)

// Inside returns the directory's path below its table.
func (d *Dir) Inside() string { return d.inside }

// IsSame reports whether both are one directory on disk, which may have moved.
func (d *Dir) IsSame(other *Dir) bool { return d.ino == other.ino }

// IsHidden reports whether a path below a table has a name in it that a listing leaves out.
func IsHidden(inside string) bool {
	for name := range strings.FieldsFuncSeq(inside, isSlash) {
		if hiddenName(name) != nil {
			return true
		}
	}
	return false
}

// IsScratch reports whether a path below a table is, or lies in, a committer's scratch directory.
func IsScratch(inside string) bool {
	for name := range strings.FieldsFuncSeq(inside, isSlash) {
		if isJobScratch(name) {
			return true
		}
	}
	return false
}

func isSlash(r rune) bool { return r == '/' }

// Verify fails with ErrChanged unless the directory on disk is still this one. A tracked partition's may be missing.
func (d *Dir) Verify() (info warehouse.Info, exists bool, _ error) {
	info, err := warehouse.Stat(d.path)
	switch {
	case d.tracked && warehouse.IsMissing(err):
		return info, false, nil
	case err == nil && (!info.IsDir() || !d.tracked && info.Ino != d.ino):
		err = unix.ENOENT
	}
	if warehouse.IsMissing(err) {
		d.index.cache.Invalidate(d.path)
	}
	return info, err == nil, d.changedIfMissing(err)
}

// ReadUncached is Read for one who is about to act on the answer, and cannot wait for events.
func (d *Dir) ReadUncached(ctx context.Context) (*Content, error) { return d.read(ctx, d.index.local) }

// IsSink reports whether a streaming log decides what is listed.
func (c *Content) IsSink() bool { return c.log != nil }

// RequireNoMarker refuses a new name that would turn a directory into a table of another
// format. from is where a directory is being moved from, or empty.
func RequireNoMarker(path, from string) error {
	marker := path
	if !foreign.IsMarker(path) && filepath.Base(path) != sink.LogDir {
		if marker = foreign.MarkerAfterMove(from, path); marker == "" {
			return nil
		}
	}
	return warehouse.Refuse(unix.EPERM, "%s would change the table's format in the middle of a write: write that format at the table's .meta/location", marker)
}

// IsUnfinished reports whether a file is Parquet with no footer.
func IsUnfinished(file io.ReaderAt, size int64) bool {
	const smallest = 12 // the magic twice, and the footer's length
	var tail [4]byte
	_, _ = file.ReadAt(tail[:], max(size-4, 0))
	return IsParquet(file) && (size < smallest || !schema.IsParquetMagic(tail))
}

// IsParquet reports whether a file starts as Parquet does.
func IsParquet(file io.ReaderAt) bool {
	var head [5]byte
	n, _ := file.ReadAt(head[:], 0)
	// What follows is a page's header, or a footer. Text may start with the same letters.
	return schema.IsParquetMagic([4]byte(head[:])) && (n < len(head) || head[4] < ' ' && !strings.ContainsRune("\t\r\n", rune(head[4])))
}

// Shape is the format and the columns that a table's files should have.
type Shape struct{ table schema.Table }

// ShapeOf returns what is declared, with the rest taken from one of the table's files, if path is not empty.
func (x *Index) ShapeOf(declared catalog.Table, path string) Shape {
	var files []schema.File
	if info, err := warehouse.Stat(path); err == nil {
		files = append(files, x.schemaFile(path, path, info.Size))
	}
	return Shape{withDeclared(schema.InferFor(files, declared), declared)}
}

// Misfit says how a file differs from a shape, or returns nil.
func (x *Index) Misfit(shape Shape, path string, size int64) error {
	err := shape.table.Check(x.schemaFile(path, path, size))
	if warehouse.IsMissing(err) {
		return nil
	}
	if err != nil && !errors.Is(err, schema.ErrOtherColumns) {
		return fmt.Errorf("is %w", err)
	}
	return err
}

// RequireColumns fails unless some Parquet files have a table's columns, or if it has none, each other's.
func RequireColumns(columns []catalog.Column, inputs []catalog.Input) error {
	files := make([]schema.File, len(inputs))
	for i, input := range inputs {
		files[i] = schema.File{Name: input.Name, Size: input.Size(), Open: func() (schema.Reader, error) { return unclosed{input}, nil }}
	}
	table := withDeclared(schema.Infer(files[:1]), catalog.Table{Format: "parquet", Columns: columns})
	for _, file := range files {
		if err := table.Check(file); err != nil {
			return catalog.Invalidf("%s cannot be appended, so nothing was: %v: change the file, or the table with `catfs alter`", file.Name, err)
		}
	}
	return nil
}

type unclosed struct{ io.ReaderAt }

func (unclosed) Close() error { return nil }

// maxSampleListings bounds the search for a file to compare with.
const maxSampleListings = 12

// SampleFile returns the path of some data file below the directory other than skip, or "".
func (d *Dir) SampleFile(ctx context.Context, skip string) string {
	for pending, listed := []*Dir{d}, 0; len(pending) > 0 && listed < maxSampleListings; listed++ {
		content, err := pending[len(pending)-1].Read(ctx)
		if pending = pending[:len(pending)-1]; err != nil {
			continue
		}
		for e := range content.After(0) {
			switch path := content.listing.PathOf(e); {
			case e.LinkErr() != nil || path == skip:
			case e.IsRegular() && e.Size > 0:
				return path
			case e.IsDir() && len(pending) < maxSampleListings:
				pending = append(pending, content.Subdir(e))
			}
		}
	}
	return ""
}
