package indexer

import (
	"context"
	"path"
	"runtime"
	"slices"
	"sync"

	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/predicate"
	"github.com/catfs/catfs/internal/reshape"
)

// sieve is a filter's verdict on each file of a version. The next version asks only about its new files.
type sieve struct {
	schema string
	kept   map[addedFile]bool
}

type addedFile struct {
	path   string
	origin logged.Origin
}

func addedAs(f *logged.File) addedFile { return addedFile{f.Path, f.Origin} }

// weight is that of the verdicts, and of the format's state, which has the files that were left out too.
func (s *sieve) weight() int { return 400 * len(s.kept) }

// sift looks at partitions first, and reads statistics only for the files that those leave.
func (f *Filter) sift(ctx context.Context, v *logged.Version, earlier *sieve) *sieve {
	s := &sieve{v.Schema.Fingerprint(), make(map[addedFile]bool, len(v.Files))}
	if earlier == nil || earlier.schema != s.schema {
		earlier = &sieve{}
	}
	columns := f.columnsIn(v.Schema)
	hasStatistics := slices.ContainsFunc(columns, func(c logged.Column) bool { return c != nil })
	pending := map[logged.Origin]map[string][]predicate.Range{}
	for i := range v.Files {
		file := &v.Files[i]
		kept, known := earlier.kept[addedAs(file)]
		if !known {
			ranges := f.partitionRanges(file, columns)
			if kept = f.rows.MayMatch(ranges); kept && hasStatistics {
				if pending[file.Origin] == nil {
					pending[file.Origin] = map[string][]predicate.Range{}
				}
				pending[file.Origin][file.Path] = ranges
			}
		}
		s.kept[addedAs(file)] = kept
	}
	var mu sync.Mutex
	var group contain.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for origin, files := range pending {
		group.Go(func() error {
			// A part of the log that has been cleaned up since it was read only leaves its files in.
			if origin.Narrow(ctx, columns, files) != nil {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			for path, ranges := range files {
				s.kept[addedFile{path, origin}] = f.rows.MayMatch(ranges)
			}
			return nil
		})
	}
	_ = group.Wait()
	return s
}

// columnsIn finds the predicate's columns in a schema. One that is not there, or has another type by now, is nil.
func (f *Filter) columnsIn(schema *reshape.Schema) []logged.Column {
	columns := make([]logged.Column, len(f.rows.Columns()))
	for i, c := range f.rows.Columns() {
		var found logged.Column
		fields := schema.Fields
		for _, name := range c.Path {
			if at := slices.IndexFunc(fields, func(f reshape.Field) bool { return f.Name == name }); at >= 0 {
				found, fields = append(found, fields[at]), fields[at].Fields
			}
		}
		if len(found) == len(c.Path) && found.Leaf().SQL() == c.Type && predicate.KindOf(c.Type) != predicate.Nested {
			columns[i] = found
		}
	}
	return columns
}

func (f *Filter) partitionRanges(file *logged.File, columns []logged.Column) []predicate.Range {
	if file.Transforms == nil {
		return f.below(file.Partition).ranges
	}
	ranges := make([]predicate.Range, len(columns))
	for i, c := range columns {
		if c != nil {
			ranges[i] = file.Transforms.Range(c.Leaf())
		}
	}
	return ranges
}

// apply returns the version with the files that are kept. Two of one name stay together, so that they are named as in the table.
func (s *sieve) apply(v *logged.Version) *logged.Version {
	type place struct{ dir, name string }
	places := map[place]bool{}
	for i := range v.Files {
		if f := &v.Files[i]; f.InPlace && s.kept[addedAs(f)] {
			places[place{f.Partition, path.Base(f.Path)}] = true
		}
	}
	filtered := *v
	filtered.Files = nil
	for _, f := range v.Files {
		if s.kept[addedAs(&f)] || f.InPlace && places[place{f.Partition, path.Base(f.Path)}] {
			filtered.Files = append(filtered.Files, f)
		}
	}
	return &filtered
}
