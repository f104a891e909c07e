package indexer

import (
	"bytes"
	"context"
	"io"
	"iter"
	"time"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer/internal/rows"
	"github.com/catfs/catfs/indexer/internal/schema"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/export"
	"github.com/catfs/catfs/internal/predicate"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/warehouse"
)

// exportRef is a table of a database, and which of its rows are meant.
type exportRef struct {
	database export.Catalog
	source   export.Source
	place    string
	filter   *Filter // nil for the whole table
}

// Exported returns the directory of a table that has rows and no files. place is its path in the mount.
func (x *Index) Exported(database export.Catalog, id catalog.Identifier, place, location string) *Dir {
	return &Dir{index: x, path: location, export: &exportRef{database: database, source: database.Source(id), place: place}}
}

// IsExported reports whether the directory lists a snapshot of a database's table.
func (d *Dir) IsExported() bool { return d.export != nil }

// ShownAt returns such a directory with the path that it has below its table.
func (d *Dir) ShownAt(inside string) *Dir {
	shown := d.copy()
	shown.inside = inside
	return shown
}

func (r *exportRef) key() string {
	if r.filter == nil {
		return r.place
	}
	return r.place + "\x00" + r.filter.key
}

// ExportView is such a directory at one moment.
type ExportView struct {
	// Current is nil for a table with no columns, which Parquet cannot hold.
	Current *Export
	state   *export.State
	record  *exportRecord
}

// ReadExport returns what the directory lists now. It exports nothing.
func (d *Dir) ReadExport(ctx context.Context) (ExportView, error) {
	return d.index.exports.get(d.index, d.export).read(ctx)
}

// Lookup finds the current snapshot, or one that was until recently.
func (v ExportView) Lookup(name string) *Export {
	if v.Current != nil && v.Current.Name == name {
		return v.Current
	}
	return v.record.findRetired(name)
}

// walkExported gives the snapshot the form of a directory on disk. With taken, it is exported first.
func (d *Dir) walkExported(ctx context.Context, taken bool) (*Snapshot, error) {
	view, err := d.ReadExport(ctx)
	if err == nil && taken && view.Current != nil {
		err = view.Current.Make()
	}
	if err != nil {
		return nil, err
	}
	var entries []warehouse.Entry
	if e := view.Current; e != nil {
		info, _ := e.Info()
		entries = append(entries, warehouse.Entry{Name: e.Name, Info: info})
	}
	s := newSnapshot(&walked{content: &Content{dir: d, listing: warehouse.Compose(d.path, entries), export: view.Current}}, "", false)
	s.Export = &view
	return s, nil
}

func (v *ExportView) describe() Description {
	d := Description{Format: "parquet", Columns: v.state.Columns}
	for _, warning := range v.state.Warnings {
		d.Findings = append(d.Findings, Finding{Kind: "columns", Message: warning})
	}
	return d
}

// checkExported takes the snapshot, since only that finds a value that Parquet cannot hold.
func (d *Dir) checkExported(ctx context.Context) (findings []Finding, _ *Snapshot, _ error) {
	s, err := d.walkExported(ctx, false)
	if err != nil || s.Export.Current == nil {
		return nil, s, err
	}
	if err := s.Export.Current.Make(); err != nil {
		findings = append(findings, Finding{Path: s.Export.Current.Name, Kind: "unreadable", Message: err.Error(), Severe: true})
	}
	return findings, s, nil
}

func (d *Dir) bindExported(ctx context.Context, p *predicate.Predicate, zone *time.Location) (*Filter, error) {
	state, err := d.export.source.State(ctx)
	if err != nil {
		return nil, err
	}
	bound, err := p.Bind(state.Columns, zone)
	if err != nil {
		return nil, err
	}
	return newFilter(bound, nil, nil), nil
}

// exportedRows is a table whose rows come straight from the database while they are written, unless the query names a snapshot.
func (d *Dir) exportedRows(ctx context.Context, q RowQuery, where *predicate.Predicate) (*rowTable, error) {
	if q.File != "" {
		view, err := d.ReadExport(ctx)
		if err != nil {
			return nil, err
		}
		e := view.Lookup(q.File)
		if e == nil {
			return nil, ErrChanged
		}
		return openExported(ctx, e.columns, toRead([]rowFile{{name: e.Name, dir: d, export: e}}))
	}
	state, err := d.export.source.State(remote.Since(ctx, time.Now()))
	if err != nil {
		return nil, err
	}
	query := export.Query{Columns: state.Columns, Limit: q.Limit}
	if where != nil {
		bound, err := where.Bind(state.Columns, q.options().Zone)
		if err != nil {
			return nil, err
		}
		query.Filter, query.Limit = bound, nil // the database may send rows that do not match
	}
	table, err := openExported(ctx, state.Columns, nil)
	if err == nil && len(state.Columns) > 0 {
		table.Arriving = func(ctx context.Context) iter.Seq[*rows.File] { return pieces(ctx, d.export.source, query) }
	}
	return table, err
}

func openExported(ctx context.Context, columns []catalog.Column, files []*rows.File) (*rowTable, error) {
	table, err := rows.Open(ctx, rows.Definition{Sampled: schema.Table{Format: "parquet"}, Columns: columns}, files, nil)
	return &rowTable{Table: table}, err
}

type piece struct{ *bytes.Reader }

func (piece) Close() error { return nil }

// pieces ends with a file that does not open, if the read fails.
func pieces(ctx context.Context, source export.Source, q export.Query) iter.Seq[*rows.File] {
	return func(yield func(*rows.File) bool) {
		wanted := true
		offer := func(data []byte, err error) error {
			open := func() (schema.Reader, int64, error) { return piece{bytes.NewReader(data)}, int64(len(data)), err }
			if wanted = yield(&rows.File{Name: "the table", Open: open}); !wanted {
				return io.ErrClosedPipe
			}
			return nil
		}
		err := contain.Call(func() error {
			return export.WritePieces(ctx, source, q, func(data []byte) error { return offer(data, nil) })
		})
		if err != nil && wanted {
			_ = offer(nil, err)
		}
	}
}
