package rows

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/catfs/catfs/internal/footer"
	"github.com/catfs/catfs/internal/pages"
)

const (
	// smallFile is the size up to which one read of all of a file beats one for each page.
	smallFile    = 128 << 10
	maxBatchRows = 8192
	// maxStep is how many rows are added to a batch before it is weighed again. Only reading tells how large they are.
	maxStep = 32
)

type parquetFormat struct {
	table   *Table
	layouts layouts
}

func (p *parquetFormat) readFooter(file *io.SectionReader) ([]byte, *layout, error) {
	encoded, err := footer.Read(file)
	if err != nil {
		return nil, nil, err
	}
	l, err := p.layouts.of(encoded)
	return encoded, l, err
}

func (p *parquetFormat) survey(_ context.Context, f opened, wanted int64) (*record, int64, error) {
	encoded, l, err := p.readFooter(f.SectionReader)
	if err != nil {
		return nil, 0, err
	}
	var contents footer.Contents
	if wanted > 0 {
		contents, err = footer.DecodeContents(encoded)
	}
	return l.root.members, contents.Rows, err
}

// parquetFile is a file that is being read.
type parquetFile struct {
	*io.SectionReader
	layout *layout
	root   *binding
	// columns are the places in root of those that are read.
	columns []int
	// These say whether its dates and timestamps, and its INT96 values, are in the calendar of Spark 2.
	julian, julian96 bool
	batchRows, step  int64
}

func (p *parquetFormat) read(f opened, wanted int64, yield func(batch) error) error {
	file := &parquetFile{SectionReader: f.SectionReader, batchRows: maxBatchRows, step: 1}
	if size := f.Size(); size <= smallFile {
		whole := pages.Buffers.Get().(*[]byte)
		defer pages.Buffers.Put(whole)
		if _, err := io.ReadFull(f, pages.Resized(whole, size)); err != nil {
			return err
		}
		file.SectionReader = io.NewSectionReader(bytes.NewReader(*whole), 0, size)
	}
	encoded, l, err := p.readFooter(file.SectionReader)
	if err != nil {
		return err
	}
	contents, err := footer.DecodeContents(encoded)
	if err != nil {
		return err
	}
	if file.layout, file.root = l, l.bound.Load(); file.root == nil {
		if file.root, err = p.table.bindParquet(l.root, &field{members: p.table.header}); err != nil {
			return err
		}
		l.bound.Store(file.root)
	}
	file.chooseColumns()
	file.julian, file.julian96 = usesJulian(contents.Values)
	if wanted > 0 {
		file.batchRows = min(file.batchRows, wanted)
	}
	for _, group := range contents.Groups {
		if err := file.readGroup(group, yield); err != nil {
			return err
		}
	}
	return nil
}

// chooseColumns takes at least one, so that the footer's count of rows is checked.
func (f *parquetFile) chooseColumns() {
	for i, place := range f.root.places {
		if place >= 0 || i == len(f.root.places)-1 && len(f.columns) == 0 {
			f.columns = append(f.columns, i)
		}
	}
}

func (f *parquetFile) readGroup(group footer.Group, yield func(batch) error) error {
	if group.Rows == 0 && !slices.ContainsFunc(group.Chunks, func(c footer.Chunk) bool { return c.Values > 0 }) {
		return nil
	}
	if len(group.Chunks) != f.root.end || len(f.columns) == 0 {
		return errors.New("its Parquet footer is corrupt: a row group does not have the schema's columns")
	}
	var leaves []*leafReader
	defer func() {
		for _, leaf := range leaves {
			leaf.close()
		}
	}()
	for _, column := range f.columns {
		for i := f.root.parts[column].first; i < f.root.parts[column].end; i++ {
			leaves = append(leaves, newLeafReader(f.SectionReader, i, f.layout.leaves.Column(i), group.Chunks[i]))
		}
	}
	for left := group.Rows; left > 0; {
		b, err := f.readBatch(leaves, min(left, f.batchRows))
		if err != nil {
			return err
		}
		left -= b.rows
		if err := yield(b); err != nil {
			return err
		}
	}
	for _, leaf := range leaves {
		if err := leaf.requireEnd(); err != nil {
			return fmt.Errorf("column %s: %w", leaf.column.Descriptor().Path(), err)
		}
	}
	return nil
}

func (f *parquetFile) readBatch(leaves []*leafReader, mostRows int64) (*parquetBatch, error) {
	b := newParquetBatch(f)
	for size := int64(0); size < batchBytes && b.rows < mostRows; {
		rows, before := min(f.step, mostRows-b.rows), size
		size = 0
		for _, leaf := range leaves {
			v := &b.vectors[leaf.index]
			if err := leaf.readRows(v, int(rows)); err != nil {
				return nil, fmt.Errorf("column %s: %w", leaf.column.Descriptor().Path(), err)
			}
			size += v.size()
		}
		b.rows, f.step = b.rows+rows, max(1, min(batchBytes*rows/max(size-before, 1), 2*f.step, maxStep))
	}
	return b, nil
}
