// Package rows reads a table's data files, and writes their rows as text under one header.
//
// A file is read on one goroutine, into batches that own their data. Any other then turns a batch into
// cells, a row at a time, and those into text. So formats differ only in how they fill a cell.
package rows

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer/internal/schema"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/footer"
	"github.com/catfs/catfs/internal/reshape"
)

// Edition changes whenever the same files would be written as other text.
const Edition = 2

// File is one of a table's data files.
type File struct {
	// Name is its path below the table, which has its partition values.
	Name string
	// Open returns the file and its size. An error from Close means that it changed while it was read.
	Open func() (schema.Reader, int64, error)

	dialect *schema.Dialect
}

// Definition is what is known of a table before all of its files are opened.
type Definition struct {
	// Sampled is what a few files say. Its Format is the one that all are read in.
	Sampled schema.Table
	// Columns decide the header, if there are any.
	Columns  []catalog.Column
	Declared schema.Declared
	// Backfill is that of catalog.Table.
	Backfill map[string]string
	// Foresee, if it is set, is told of bytes that the text is sure to have, by a format that must read every row for the header. It may fail.
	Foresee func(bytes int64) error
}

// Table is some files, and the header that all of them fit.
type Table struct {
	// Files may lose some before Write, which leaves the header as it is.
	Files []*File
	// Arriving, if it is set, takes the place of Files. It must end when its context does.
	Arriving func(context.Context) iter.Seq[*File]

	Definition
	format format
	header *record
	// partitions are the last of the header's fields.
	partitions []catalog.Column
	filled     []backfill
}

// format reads the files of one table. It is safe for concurrent use.
type format interface {
	// survey returns a file's columns. If wanted is above 0 it counts rows, and need look no further than that many.
	survey(ctx context.Context, f opened, wanted int64) (_ *record, rows int64, _ error)
	// read yields all of a file's rows, or those before the fault and then fails. About wanted of them may be enough, unless that is 0.
	read(f opened, wanted int64, yield func(batch) error) error
}

// batch is some rows that need their file no more.
type batch interface {
	// each puts one row after another into the same cells, which start as null, until emit fails. It can be called once.
	each(row []cell, zone *time.Location, emit func() error) error
}

// batchBytes is about how much data a batch holds.
const batchBytes = 256 << 10

type opened struct {
	*File
	*io.SectionReader
}

// RequirePreview fails for a format whose rows cannot be shown.
func RequirePreview(declared schema.Declared) error {
	_, err := newTable(Definition{Sampled: schema.Table{Format: declared.Format}, Declared: declared})
	return err
}

func newTable(d Definition) (*Table, error) {
	if d.Sampled.Unreachable != nil {
		return nil, d.Sampled.Unreachable
	}
	t := &Table{Definition: d, header: recordOf(d.Columns)}
	switch strings.ToLower(d.Sampled.Format) {
	case "parquet", "": // there is no format if there are no files, or none that can be read
		t.format = &parquetFormat{table: t}
	case "avro":
		t.format = &avroFormat{table: t}
	case "csv":
		t.format = csvFormat{t}
	case "json":
		t.format = jsonFormat{t}
	case "text":
		t.format = textFormat{t}
	case catalog.Hive:
		var err error
		if t.format, err = newSerDeFormat(t); err != nil {
			return nil, err
		}
	case "orc":
		return nil, unsupported("ORC has no preview, as catfs cannot read its rows: give the table's directory to an engine that can, such as Spark or pyarrow")
	default:
		return nil, unsupported(fmt.Sprintf("%s files have no preview: catfs shows the rows of Parquet, Avro, CSV, JSON and text", d.Sampled.Format))
	}
	return t, nil
}

// unsupported matches errors.ErrUnsupported without saying so.
type unsupported string

func (u unsupported) Error() string { return string(u) }

func (unsupported) Unwrap() error { return errors.ErrUnsupported }

// Open finds the header of some files. Unless columns are declared, that opens them all. progress may be nil.
func Open(ctx context.Context, d Definition, files []*File, progress func(what string, done, total int)) (*Table, error) {
	t, err := newTable(d)
	if err != nil {
		return nil, err
	}
	if t.Files = files; len(d.Columns) > 0 {
		return t, nil
	}
	const window = 256
	done := 0
	for some := range slices.Chunk(files, window) {
		found, faults := make([]*record, len(some)), make([]error, len(some))
		var group contain.Group
		group.SetLimit(2 * runtime.GOMAXPROCS(0))
		for i, f := range some {
			group.Go(func() error {
				found[i], _, faults[i] = t.survey(ctx, f, 0)
				return nil
			})
		}
		if err := cmp.Or(group.Wait(), cmp.Or(faults...)); err != nil {
			return nil, err
		}
		for _, columns := range slices.Compact(found) {
			t.header.merge(columns)
		}
		if done += len(some); progress != nil {
			progress("files opened for their columns", done, len(files))
		}
	}
	return t, nil
}

// OpenFirst is Open for only as many of the files as hold some rows. It takes at least one, for the header.
func OpenFirst(ctx context.Context, d Definition, files iter.Seq2[*File, error], wanted int64) (*Table, error) {
	t, err := newTable(d)
	if err != nil {
		return nil, err
	}
	for f, err := range files {
		if err != nil {
			return nil, err
		}
		columns, count, err := t.survey(ctx, f, max(wanted, 1))
		if err != nil {
			return nil, err
		}
		if t.Files = append(t.Files, f); len(d.Columns) == 0 {
			t.header.merge(columns)
		}
		if wanted -= count; wanted <= 0 {
			break
		}
	}
	return t, nil
}

func (t *Table) survey(ctx context.Context, f *File, wanted int64) (columns *record, count int64, _ error) {
	if err := ctx.Err(); err != nil {
		return nil, 0, err
	}
	err := f.use(func(file opened) (err error) {
		columns, count, err = t.format.survey(ctx, file, wanted)
		return err
	})
	return columns, count, err
}

// SetPartitionColumns completes the header. It comes once, before Header and Write.
func (t *Table) SetPartitionColumns(columns []catalog.Column) {
	if _, isJSON := t.format.(jsonFormat); isJSON && len(t.Columns) == 0 {
		t.header.sort()
	}
	header, last := &record{}, recordOf(columns)
	places := t.header.place(last)
	for i, f := range t.header.fields {
		if !slices.Contains(places, i) {
			header.add(f)
		}
	}
	for _, f := range last.fields {
		header.add(f)
	}
	t.header, t.partitions = header, columns
}

// Header returns the columns that Write writes. One whose type differs between files has a type that holds them all.
func (t *Table) Header() []catalog.Column { return t.header.columns() }

// FileError is what is wrong with the content of one file.
type FileError struct {
	Name  string
	Cause error
}

func (e *FileError) Error() string {
	if _, advises := errors.AsType[advice](e.Cause); advises || errors.Is(e.Cause, errors.ErrUnsupported) || schema.IsUnreachable(e.Cause) {
		return fmt.Sprintf("the rows of %s cannot be read: %v", e.Name, e.Cause)
	}
	return fmt.Sprintf("the rows of %s cannot be read: %v: write the file again, or remove it", e.Name, e.Cause)
}

func (e *FileError) Unwrap() error { return e.Cause }

// advice is an error that names its own remedy.
type advice string

func (a advice) Error() string { return string(a) }

func advisef(format string, args ...any) error { return advice(fmt.Sprintf(format, args...)) }

// errOtherColumns is for a file that no longer fits the header that it helped to make.
const errOtherColumns = advice("its columns changed while the table was being read: try again")

func (f *File) use(read func(opened) error) error {
	file, size, err := f.Open()
	if err != nil {
		return err
	}
	err = f.guard(func() error { return read(opened{f, io.NewSectionReader(file, 0, size)}) })
	return cmp.Or(file.Close(), err)
}

// guard names the file in an error, and makes one of a panic.
func (f *File) guard(run func() error) error {
	err := func() (err error) {
		defer reshape.Recover(&err)
		return run()
	}()
	switch {
	case err == nil, errors.Is(err, context.Canceled), errors.Is(err, errEnough), errors.Is(err, syscall.EFBIG):
		return err
	case errors.Is(err, footer.ErrOutOfReach) && !errors.Is(err, errors.ErrUnsupported):
		err = unsupported(err.Error() + ": read it with an engine")
	}
	return &FileError{f.Name, err}
}
