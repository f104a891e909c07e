package indexer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer/internal/partition"
	"github.com/catfs/catfs/indexer/internal/schema"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/predicate"
	"github.com/catfs/catfs/warehouse"
)

// Filter is a predicate on one table. It tells the directories and files that hold no matching row. It is safe for concurrent use.
type Filter struct {
	rows *predicate.Filter
	// key and its hash are the same only for two that keep the same files.
	key  string
	hash uint64
	// isPartition marks those of the predicate's columns that directories give.
	isPartition []bool
	buckets     *bucketFilter // nil unless the predicate rules some out
	// ownColumns holds the columns of the files that lie above a partition column's directories, by their Info.
	ownColumns sync.Map
}

// Name returns the predicate as a directory's name that is safe in a shell, in SQL and for every reader.
func (f *Filter) Name() (string, error) { return f.rows.Name() }

func newFilter(rows *predicate.Filter, partitionColumns []catalog.Column, buckets *bucketFilter) *Filter {
	f := &Filter{rows: rows, buckets: buckets}
	for _, c := range rows.Columns() {
		f.isPartition = append(f.isPartition, hasColumn(partitionColumns, c.Path[0]))
	}
	f.key = fmt.Sprint(rows.Key(), f.isPartition, buckets)
	f.hash = xxhash.Sum64String(f.key)
	return f
}

func hasColumn(columns []catalog.Column, name string) bool {
	return slices.ContainsFunc(columns, func(c catalog.Column) bool { return strings.EqualFold(c.Name, name) })
}

// FilteredLister returns the partitions that a catalog tracks and a filter admits.
type FilteredLister func(context.Context, catalog.PartitionFilter) ([]catalog.Partition, error)

// Where returns the directory, less what cannot match. list is used only if a catalog tracks the table's partitions.
func (d *Dir) Where(f *Filter, list FilteredLister) *Dir {
	filtered := d.copy()
	filtered.noted.Store(true) // its siblings are not filtered, and not wanted
	if d.export != nil {
		filtered.export = &exportRef{d.export.database, d.export.source, d.export.place, f}
		return filtered
	}
	if d.log != nil {
		filtered.log = new(*d.log)
		filtered.log.filter = f
		return filtered
	}
	if filtered.filter = f.below(d.inside); d.level != nil {
		filtered.level = new(*d.level)
		filtered.level.list = func(ctx context.Context, match catalog.PartitionSpec) ([]catalog.Partition, error) {
			return list(ctx, catalog.PartitionFilter{Match: f.withPinned(match, d.level.columns), Admits: func(spec catalog.PartitionSpec) bool { return f.below(spec.Path()).mayMatch() }})
		}
	}
	return filtered
}

// withPinned adds the string columns that can have just one value, which a catalog can look for by its text.
func (f *Filter) withPinned(match catalog.PartitionSpec, columns []catalog.Column) catalog.PartitionSpec {
	var pinned catalog.PartitionSpec
	for i, c := range f.rows.Columns() {
		place := slices.IndexFunc(columns, func(p catalog.Column) bool { return strings.EqualFold(p.Name, c.Path[0]) })
		if place < len(match) || len(c.Path) > 1 || c.Type != "string" || columns[place].Type != "string" {
			continue
		}
		if points, listed := f.rows.Points(i); listed && len(points) == 1 && points[0].Kind == predicate.Text && len(points[0].Bytes) > 0 {
			pinned = append(pinned, catalog.PartitionValue{Column: columns[place].Name, Value: string(points[0].Bytes)})
		}
	}
	return slices.Concat(match, pinned)
}

// IsFiltered reports whether the directory leaves out what cannot match a predicate.
func (d *Dir) IsFiltered() bool {
	return d.filter != nil || d.log != nil && d.log.filter != nil || d.export != nil && d.export.filter != nil
}

// scope is a filter in one directory, whose path gives the values of some of its columns.
type scope struct {
	*Filter
	ranges []predicate.Range
}

func (f *Filter) below(path string) *scope {
	s := &scope{f, make([]predicate.Range, len(f.isPartition))}
	for name := range strings.SplitSeq(path, "/") {
		s = s.in(name)
	}
	return s
}

func isGiven(r predicate.Range) bool { return r.NoValues || r.NoNulls || r.Text != nil }

// in returns the scope of a subdirectory. Of two directories of one column, the outer counts.
func (s *scope) in(name string) *scope {
	if s == nil {
		return nil
	}
	segment, isPartition := partition.ParseSegment(name)
	for i, c := range s.rows.Columns() {
		if isPartition && len(c.Path) == 1 && strings.EqualFold(c.Path[0], segment.Column) && !isGiven(s.ranges[i]) {
			s = &scope{s.Filter, slices.Clone(s.ranges)}
			s.ranges[i] = rangeOf(segment, c.Type)
		}
	}
	return s
}

func rangeOf(segment partition.Segment, sqlType string) predicate.Range {
	kind := predicate.KindOf(sqlType)
	switch {
	case segment.IsNull():
		return predicate.Range{NoValues: true}
	case kind == predicate.Binary, strings.HasPrefix(sqlType, "char("): // which writers encode, or pad, in different ways
		return predicate.Range{NoNulls: true}
	}
	// DuckDB reads these as null.
	mayBeNull := strings.EqualFold(segment.Value, "null") || segment.Value == "" && kind != predicate.Text
	return predicate.Range{Text: &segment.Value, NoNulls: !mayBeNull}
}

func (s *scope) mayMatch() bool { return s.rows.MayMatch(s.ranges) }

// withNulls returns the scope of a file, for which a partition column that has no directory is null unless the file has it.
func (s *scope) withNulls(has func(column string) bool) *scope {
	file := &scope{s.Filter, slices.Clone(s.ranges)}
	for i, c := range s.rows.Columns() {
		if s.isPartition[i] && !isGiven(s.ranges[i]) && !has(c.Path[0]) {
			file.ranges[i].NoValues = true
		}
	}
	return file
}

var cannotMatch = &exclusion{reason: "it cannot hold a matching row"}

// verdict is what a filter says of the files in one directory.
type verdict struct {
	once contain.Once
	// If they may match only by having a partition column of their own, each has to be opened.
	mayMatch, onlyIfOwn bool
	byBucket            bool
}

// prunes reports whether a name that is not hidden cannot lead to a matching row.
func (c *Content) prunes(e warehouse.Entry) bool {
	s, v := c.dir.filter, &c.verdict
	if e.IsDir() || e.LinkErr() != nil {
		return !s.in(e.Name).mayMatch()
	}
	v.once.Do(func() {
		v.mayMatch, v.onlyIfOwn = s.mayMatch(), !s.withNulls(func(string) bool { return false }).mayMatch()
		v.byBucket = s.buckets != nil && s.buckets.fits(c)
	})
	switch {
	case !v.mayMatch, v.byBucket && s.buckets.prunes(File{e, c}):
		return true
	case !v.onlyIfOwn:
		return false
	case !e.IsRegular() || e.Size == 0:
		return true
	}
	own := s.columnsOf(File{e, c})
	return len(own) > 0 && !s.withNulls(func(column string) bool { return hasColumn(own, column) }).mayMatch()
}

// columnsOf returns nil unless it knows them all.
func (f *Filter) columnsOf(file File) []catalog.Column {
	if known, found := f.ownColumns.Load(file.Info); found {
		return known.([]catalog.Column)
	}
	inferred := file.infer()
	if inferred.Format == "json" { // any row may have another key
		inferred.Columns = nil
	}
	f.ownColumns.Store(file.Info, inferred.Columns)
	return inferred.Columns
}

func (f File) infer() schema.Table {
	return schema.Infer([]schema.File{f.content.dir.index.schemaFile(f.Path(), f.content.listing.PathOf(f.Entry), f.Size)})
}
