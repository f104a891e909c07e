package iceberg

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"
	"github.com/cespare/xxhash/v2"

	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/internal/icebergio"
	"github.com/catfs/catfs/internal/reshape"
)

// The ids of a position delete file's columns.
const (
	pathID     = 2147483546
	positionID = 2147483545
)

var positionSchema = &reshape.Schema{Match: reshape.ByIDOrName, Fields: []reshape.Field{
	{Name: "file_path", ID: pathID, Type: reshape.Type{Kind: reshape.String}},
	{Name: "pos", ID: positionID, Type: reshape.Type{Kind: reshape.Int, Precision: 64}},
}}

// deleteFile is what a manifest says of a deletion vector, or of a file of positions or of values.
type deleteFile struct {
	// only is the one data file that it is for, if that is known.
	only        string
	equalityIDs []int

	isVector           bool
	offset, size, rows int64
}

func newDeleteFile(file iceberg.DataFile, isVector bool) (*deleteFile, error) {
	d := &deleteFile{isVector: isVector, rows: file.Count()}
	if file.ContentType() == iceberg.EntryContentEqDeletes {
		if d.equalityIDs = file.EqualityFieldIDs(); len(d.equalityIDs) == 0 {
			return nil, fmt.Errorf("the equality deletes %s name no column", file.FilePath())
		}
		return d, nil
	}
	if only := file.ReferencedDataFile(); only != nil {
		d.only = *only
	} else if lower := file.LowerBoundValues()[pathID]; bytes.Equal(lower, file.UpperBoundValues()[pathID]) {
		d.only = string(lower)
	}
	if !isVector {
		return d, nil
	}
	if d.only == "" || file.ContentOffset() == nil || file.ContentSizeInBytes() == nil {
		return nil, fmt.Errorf("a deletion vector in %s has no place or no data file", file.FilePath())
	}
	d.offset, d.size = *file.ContentOffset(), *file.ContentSizeInBytes()
	return d, nil
}

// deleteIndex finds the delete files that apply to a data file. Its lists are by the data file, or by the partition's key.
type deleteIndex struct {
	scan                        *scan
	byFile, positions, equality map[string][]entry
}

func newDeleteIndex(s *scan) *deleteIndex {
	return &deleteIndex{s, map[string][]entry{}, map[string][]entry{}, map[string][]entry{}}
}

func (x *deleteIndex) add(entries []entry) {
	for _, e := range entries {
		list, key := x.positions, e.partition.key
		if e.deletes.equalityIDs != nil {
			list = x.equality
		} else if e.deletes.only != "" {
			list, key = x.byFile, e.deletes.only
		}
		list[key] = append(list[key], e)
	}
}

func (x *deleteIndex) of(data entry) *logged.Deletes {
	since := func(sequence int64, lists ...[]entry) []entry {
		return slices.DeleteFunc(slices.Concat(lists...), func(e entry) bool { return e.sequence < sequence })
	}
	found := since(data.sequence, x.byFile[data.location], x.positions[data.partition.key])
	// A vector has all the positions that were deleted before it.
	if slices.ContainsFunc(found, func(e entry) bool { return e.deletes.isVector }) {
		found = slices.DeleteFunc(found, func(e entry) bool { return !e.deletes.isVector })
	}
	// Values delete only older rows, and those with no partition delete them everywhere.
	if found = append(found, since(data.sequence+1, x.equality[""])...); data.partition.key != "" {
		found = append(found, since(data.sequence+1, x.equality[data.partition.key])...)
	}
	if len(found) == 0 {
		return nil
	}
	deletes, sum, s := &logged.Deletes{}, uint64(0), x.scan
	for _, e := range found {
		deletes.Files, sum = append(deletes.Files, e.path), sum+xxhash.Sum64String(fmt.Sprint(e.location, "@", e.deletes.offset))
	}
	deletes.Key = fmt.Sprint(sum)
	deletes.Positions = func(file *reshape.File) (*roaring64.Bitmap, error) { return s.positions(data, file, found) }
	return deletes
}

func (s *scan) positions(data entry, file *reshape.File, deletes []entry) (*roaring64.Bitmap, error) {
	deleted, byValues := roaring64.New(), map[string][]entry{}
	for _, e := range deletes {
		var err error
		switch {
		case e.deletes.equalityIDs != nil:
			ids := fmt.Sprint(slices.Sorted(slices.Values(e.deletes.equalityIDs)))
			byValues[ids] = append(byValues[ids], e)
		case e.deletes.isVector:
			err = s.read(e, func(stored *io.SectionReader) error {
				vector, err := logged.ReadVector(stored, e.deletes.offset, e.deletes.size-logged.VectorFrame, e.deletes.rows)
				if err == nil {
					deleted.Or(vector)
				}
				return err
			})
		default:
			err = s.readKeys(e, positionSchema, func(key []byte) error {
				location, position, ok := reshape.SplitKey(key)
				if !ok {
					return errors.New("a row has no file or no position")
				}
				if string(location) == data.location {
					deleted.Add(uint64(position))
				}
				return nil
			})
		}
		if err != nil {
			return nil, err
		}
	}
	for _, group := range byValues {
		if err := s.matchValues(data, file, group, deleted); err != nil {
			return nil, err
		}
	}
	return deleted, nil
}

func (s *scan) read(e entry, use func(*io.SectionReader) error) error {
	file, _, info, err := s.files.Local.OpenPath(e.path)
	if err == nil {
		err = errors.Join(use(io.NewSectionReader(file, 0, info.Size)), file.Close())
	}
	if err != nil {
		return logged.Damaged("delete file", e.path, err)
	}
	return nil
}

func (s *scan) readKeys(e entry, schema *reshape.Schema, visit func(key []byte) error) error {
	return s.read(e, func(stored *io.SectionReader) error {
		file, err := reshape.Open(stored, stored.Size())
		if err != nil {
			return err
		}
		return file.Keys(schema, e.partition.constants, func(_ uint64, key []byte) error { return visit(key) })
	})
}

// maxKeyBytes bounds the deleted values that are in memory. With more, the data file is read once for each part of them.
var maxKeyBytes = 64 << 20

// matchValues adds the rows that have the values in some delete files, all of which compare the same columns.
func (s *scan) matchValues(data entry, file *reshape.File, deletes []entry, deleted *roaring64.Bitmap) error {
	schema, err := s.keySchema(deletes[0].deletes.equalityIDs)
	if err != nil {
		return err
	}
	keys, held := map[string]struct{}{}, 0
	match := func() error {
		defer clear(keys)
		held = 0
		return file.Keys(schema, data.partition.constants, func(row uint64, key []byte) error {
			if _, found := keys[string(key)]; found {
				deleted.Add(row)
			}
			return nil
		})
	}
	for _, e := range deletes {
		err := s.readKeys(e, schema, func(key []byte) error {
			const perKey = 48
			if keys[string(key)], held = struct{}{}, held+len(key)+perKey; held > maxKeyBytes {
				return match()
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return match()
}

// keySchema has just the fields with some ids, and the structs that hold them. They may have been dropped from the table since.
func (s *scan) keySchema(ids []int) (*reshape.Schema, error) {
	root := &iceberg.StructType{}
	for _, id := range ids {
		schema := s.schemaWith(id)
		var path []string
		if schema != nil {
			path = icebergio.PathOf(schema.Fields(), id)
		}
		if path == nil {
			return nil, logged.Unsupported("rows are deleted by the field %d, and that is in no schema, or in a list or a map", id)
		}
		from, into := schema.Fields(), root
		for _, name := range path {
			field := from[slices.IndexFunc(from, func(f iceberg.NestedField) bool { return f.Name == name })]
			nested, isStruct := field.Type.(*iceberg.StructType)
			if isStruct && field.ID == id {
				return nil, logged.Unsupported("rows are deleted by the struct %s", strings.Join(path, "."))
			}
			i := slices.IndexFunc(into.FieldList, func(f iceberg.NestedField) bool { return f.ID == field.ID })
			if isStruct {
				from, field.Type = nested.FieldList, &iceberg.StructType{}
			}
			if i < 0 {
				i, into.FieldList = len(into.FieldList), append(into.FieldList, field)
			}
			into, _ = into.FieldList[i].Type.(*iceberg.StructType)
		}
	}
	return icebergio.Schema(root.FieldList, s.meta.NameMapping())
}
