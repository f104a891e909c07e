package indexer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"time"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer/internal/rows"
	"github.com/catfs/catfs/indexer/internal/schema"
	"github.com/catfs/catfs/internal/predicate"
	"github.com/catfs/catfs/internal/reshape"
	"github.com/catfs/catfs/warehouse"
)

// RowQuery says which of a directory's rows to write, and how.
type RowQuery struct {
	// File names one file in the directory. If it is empty, all files at and below the directory are read.
	File string
	// Where is a predicate, or empty.
	Where string
	// Partitions is needed with Where, if a catalog tracks the table's partitions.
	Partitions FilteredLister
	// Limit is nil for all rows. With a limit and no predicate, only as much of the table is listed as holds those rows.
	Limit *int64
	// Form is "csv", "jsonl", or "aligned", which is a table for a terminal.
	Form string
	// Zone is that of timestamps. nil is UTC.
	Zone *time.Location
	// Width is that of the terminal that shows the rows, or 0.
	Width int
	// Progress may be nil.
	Progress Progress
}

func (q RowQuery) options() rows.Options {
	return rows.Options{Form: rows.Form(q.Form), Zone: cmp.Or(q.Zone, time.UTC), Limit: q.Limit, Width: q.Width}
}

// WriteRows writes rows as text. declared is the definition of the directory's table. It returns the files that it may have read.
func (d *Dir) WriteRows(ctx context.Context, to io.Writer, declared catalog.Table, q RowQuery) (_ []RowSource, err error) {
	var where *predicate.Predicate
	if q.Where != "" {
		if where, err = predicate.Parse(q.Where); err != nil {
			return nil, err
		}
	}
	var table *rowTable
	switch {
	case d.export != nil:
		table, err = d.exportedRows(ctx, q, where)
	case q.File != "" || q.Limit != nil && where == nil:
		table, err = d.firstRows(ctx, declared, q)
	case where != nil:
		table, err = d.rowsWhere(ctx, declared, q, where)
	default:
		table, err = d.allRows(ctx, declared, q)
	}
	if err != nil {
		return nil, err
	}
	options := q.options()
	if where != nil {
		if options.Filter, err = where.Bind(table.Header(), options.Zone); err != nil {
			return nil, err
		}
	}
	return sourcesOf(table.read), table.Write(ctx, to, options)
}

// rowTable is a table whose header is known.
type rowTable struct {
	*rows.Table
	// read are its files, and any others that were sampled.
	read []rowFile
}

func (d *Dir) allRows(ctx context.Context, declared catalog.Table, q RowQuery) (*rowTable, error) {
	s, err := d.Walk(ctx, q.Progress)
	if err != nil {
		return nil, err
	}
	if d.parent != nil && d.log == nil && len(declared.PartitionColumns) == 0 {
		// The types of one partition's values are those that they have in the table.
		if declared.PartitionColumns, err = d.partitionColumns(ctx, s.leaves, q.options()); err != nil {
			return nil, err
		}
	}
	return s.rowTable(ctx, declared, q.Progress)
}

// rowTable finds the header of all of a snapshot's files. Its Files are the DataFiles, in order and named by their paths.
func (s *Snapshot) rowTable(ctx context.Context, declared catalog.Table, progress Progress) (*rowTable, error) {
	files := s.rowFiles()
	return s.openRows(ctx, declared, defineRows(declared, s.version, files), files, progress)
}

func (s *Snapshot) openRows(ctx context.Context, declared catalog.Table, d rows.Definition, files []rowFile, progress Progress) (*rowTable, error) {
	table, err := rows.Open(ctx, d, toRead(files), progress)
	if err != nil {
		return nil, err
	}
	if s.version != nil || len(declared.PartitionColumns) == 0 {
		declared.PartitionColumns = s.PartitionColumns
	}
	table.SetPartitionColumns(declared.PartitionColumns)
	return &rowTable{table, files}, nil
}

// defineRows samples a few of some files. A log, if v is of one, overrules the catalog.
func defineRows(declared catalog.Table, v *version, files []rowFile) rows.Definition {
	if v != nil {
		return rows.Definition{Sampled: schema.Table{Format: "parquet"}, Columns: reshape.Columns(v.Schema.Fields)}
	}
	sampled := make([]schema.File, len(files))
	for i := range files {
		sampled[i] = schema.File{Name: files[i].name, Size: files[i].info.Size, Open: files[i].openSample}
	}
	d := rows.Definition{Sampled: schema.InferFor(sampled, declared), Columns: declared.Columns, Backfill: declared.Backfill}
	d.Declared = schema.Declared{Format: declared.Format, Options: declared.ReadOptions()}
	d.Sampled.Format = cmp.Or(declared.Format, d.Sampled.Format)
	return d
}

// RequirePreview fails if the table's format is known to be one whose rows cannot be shown. It opens no file.
func (d *Dir) RequirePreview(ctx context.Context, declared catalog.Table) error {
	if d.log != nil {
		return nil
	}
	if declared.Format == "" && d.Extension(ctx) == ".orc" {
		declared.Format = "orc"
	}
	return rows.RequirePreview(schema.Declared{Format: declared.Format, Options: declared.Options})
}

// rowFile is a data file as it was listed.
type rowFile struct {
	name   string // below the table
	path   string // on disk
	info   warehouse.Info
	dir    *Dir
	logged *LoggedFile
	export *Export
}

func (c *Content) rowFile(f File) rowFile {
	if logged := f.logged(); logged != nil {
		return c.dir.loggedRowFile(f.Name, logged)
	}
	return rowFile{name: f.Path(), path: c.listing.PathOf(f.Entry), info: f.Info, dir: c.dir, export: c.export}
}

func (d *Dir) loggedRowFile(name string, f *LoggedFile) rowFile {
	return rowFile{name: warehouse.Join(d.inside, name), path: f.path, info: f.info, dir: d, logged: f}
}

func (s *Snapshot) rowFiles() []rowFile {
	files := make([]rowFile, 0, s.Files)
	for f := range s.DataFiles() {
		files = append(files, f.content.rowFile(f))
	}
	return files
}

func toRead(files []rowFile) []*rows.File {
	read := make([]*rows.File, len(files))
	for i := range files {
		read[i] = files[i].toRead()
	}
	return read
}

func (f *rowFile) toRead() *rows.File { return &rows.File{Name: f.name, Open: f.open} }

func (f *rowFile) openSample() (schema.Reader, error) {
	file, _, err := f.open()
	return file, err
}

func (f *rowFile) open() (_ schema.Reader, size int64, err error) {
	var file *warehouse.File
	var info warehouse.Info
	switch {
	case f.logged != nil:
		if file, info, err = f.logged.Open(); err != nil {
			return nil, 0, err
		}
		return file, info.Size, nil
	case f.export != nil:
		file, info, err = f.export.Open()
		return file, info.Size, err
	case f.dir.frozen:
		file, info, err = f.dir.Open(path.Base(f.name), f.info)
	default:
		file, info, err = f.dir.index.Open(f.path, f.info)
	}
	if err != nil {
		return nil, 0, err
	}
	return steadyFile{file, f.path, info}, info.Size, nil
}

// steadyFile fails to close if it was written over while it was open, since what was read may then be a mix. It may grow.
type steadyFile struct {
	*warehouse.File
	path   string
	opened warehouse.Info
}

func (f steadyFile) Close() error {
	now, err := f.Stat()
	if err == nil && now.Mtime != f.opened.Mtime && now.Size <= f.opened.Size {
		err = fmt.Errorf("%s: %w", f.path, ErrChanged)
	}
	return cmp.Or(err, f.File.Close())
}

// RowSource is a file on disk whose rows are in some text.
type RowSource struct {
	Path string
	Ino  uint64
	// InTag means that it lies in a private directory, which says nothing of who may read it.
	InTag bool
}

func sourcesOf(files []rowFile) []RowSource {
	sources := make([]RowSource, len(files))
	for i, f := range files {
		sources[i] = RowSource{f.path, f.info.Ino, f.dir.frozen}
	}
	return sources
}
