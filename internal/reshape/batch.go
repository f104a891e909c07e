package reshape

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
)

const batchLevels = 4096

// batch is part of a column as the new file has it. values is a slice of a physical type, without the nulls.
type batch struct {
	def, rep []int16
	values   any
}

// rowSet has a bit for each row of a row group. A nil one is empty.
type rowSet []uint64

func (s rowSet) has(row int64) bool { return s != nil && s[row>>6]&(1<<(row&63)) != 0 }

// chunkReader reads one column of a row group, and leaves out the deleted rows.
type chunkReader struct {
	*column
	stored  file.ColumnChunkReader // nil if nothing is read
	deleted rowSet
	// whole makes each batch but the last full, and keeps its values valid after the next read of another column.
	whole      bool
	rows, seen int64
	def, rep   []int16
	buffer     any
}

func (c *column) open(f *File, group int, deleted rowSet) *chunkReader {
	r := &chunkReader{column: c, deleted: deleted, rows: f.Reader.MetaData().RowGroups[group].NumRows, def: make([]int16, batchLevels), rep: make([]int16, batchLevels)}
	if c.from != nil {
		r.stored = f.pagesOf(group, c.from.column).Values()
	}
	return r
}

func (r *chunkReader) close() {
	if r.stored != nil {
		_ = r.stored.Close()
	}
}

// next returns false after the last batch.
func (r *chunkReader) next() (b batch, more bool, err error) {
	if more = r.stored == nil && r.seen < r.rows || r.stored != nil && r.stored.HasNext(); more {
		b, err = r.read()
	} else if r.stored != nil {
		err = r.stored.Err()
	}
	switch {
	case err != nil:
	case !more && r.seen != r.rows:
		err = fmt.Errorf("has %d rows where the footer says %d", r.seen, r.rows)
	case more && r.absent:
		b.values, err = r.repeated(b.def)
	case more && r.convert != nil:
		b.values, err = r.convert(b.values)
	}
	if err != nil {
		return b, false, fmt.Errorf("its column %s %w", r.path, err)
	}
	return b, more, nil
}

func (r *chunkReader) read() (batch, error) {
	if r.stored == nil {
		levels := min(r.rows-r.seen, batchLevels)
		return keep[bool](r, int(levels), nil, 1)
	}
	switch r.stored.Type() {
	case parquet.Types.Boolean:
		return read[bool](r)
	case parquet.Types.Int32:
		return read[int32](r)
	case parquet.Types.Int64:
		return read[int64](r)
	case parquet.Types.Int96:
		return read[parquet.Int96](r)
	case parquet.Types.Float:
		return read[float32](r)
	case parquet.Types.Double:
		return read[float64](r)
	case parquet.Types.ByteArray:
		return read[parquet.ByteArray](r)
	}
	return read[parquet.FixedLenByteArray](r)
}

func read[T any](r *chunkReader) (batch, error) {
	if r.buffer == nil {
		r.buffer = make([]T, batchLevels)
	}
	values := r.buffer.([]T)
	readBatch := r.stored.(interface {
		ReadBatch(int64, []T, []int16, []int16) (int64, int, error)
	}).ReadBatch
	// This one copies no bytes, and so holds one page at most.
	if paged, ok := r.stored.(interface {
		ReadBatchInPage(int64, []T, []int16, []int16) (int64, int, error)
	}); ok && !r.whole {
		readBatch = paged.ReadBatchInPage
	}
	stored := r.stored.Descriptor()
	if stored.MaxDefinitionLevel() == 0 {
		clear(r.def)
	}
	levels, count, err := readBatch(batchLevels, values, r.def, r.rep)
	if err = cmp.Or(err, r.stored.Err()); err != nil {
		return batch{}, fmt.Errorf("is corrupt: %w", err)
	}
	if levels == 0 {
		return batch{}, errCorrupt
	}
	return keep(r, int(levels), values[:count], stored.MaxDefinitionLevel())
}

var errCorrupt = errors.New("is corrupt: its levels and values do not agree")

// keep drops what is deleted from the levels that were read, and gives the rest their new definition levels.
func keep[T any](r *chunkReader, levels int, values []T, valueLevel int16) (batch, error) {
	if r.stored == nil {
		clear(r.def)
	}
	defs, reps, last := r.def[:levels], r.rep[:levels], int16(len(r.levels)-1)
	kept, taken, written := 0, 0, 0
	for i, def := range defs {
		rep := reps[i]
		if rep == 0 {
			r.seen++
		}
		hasValue := def == valueLevel
		if r.seen == 0 || r.seen > r.rows || def > valueLevel || hasValue && taken == len(values) {
			return batch{}, errCorrupt
		}
		if !r.deleted.has(r.seen-1) && (!r.absent || rep <= r.parentRep) {
			if defs[kept], reps[kept] = r.levels[min(def, last)], rep; defs[kept] == forbidden {
				return batch{}, errors.New("has a null, and the table allows none")
			}
			if kept++; hasValue {
				values[written] = values[taken]
				written++
			}
		}
		if hasValue {
			taken++
		}
	}
	return batch{defs[:kept], reps[:kept], values[:written]}, nil
}

// repeated returns the values of a column that the file lacks.
func (c *column) repeated(defs []int16) (any, error) {
	count := 0
	for _, def := range defs {
		if def == c.maxDef {
			count++
		}
	}
	switch v := c.constant.(type) {
	case bool:
		return repeat(v, count), nil
	case int32:
		return repeat(v, count), nil
	case int64:
		return repeat(v, count), nil
	case float32:
		return repeat(v, count), nil
	case float64:
		return repeat(v, count), nil
	case decimal128.Num:
		return decimalsAs(c.leaf)(repeat(v, count))
	case []byte:
		if c.leaf.PhysicalType() == parquet.Types.ByteArray {
			return repeat(parquet.ByteArray(v), count), nil
		}
		return repeat(parquet.FixedLenByteArray(v), count), nil
	}
	return nil, nil
}

func repeat[T any](value T, count int) []T { return slices.Repeat([]T{value}, count) }

func (b batch) writeTo(w file.ColumnChunkWriter) error {
	switch w.Type() {
	case parquet.Types.Boolean:
		return write[bool](w, b)
	case parquet.Types.Int32:
		return write[int32](w, b)
	case parquet.Types.Int64:
		return write[int64](w, b)
	case parquet.Types.Float:
		return write[float32](w, b)
	case parquet.Types.Double:
		return write[float64](w, b)
	case parquet.Types.ByteArray:
		return write[parquet.ByteArray](w, b)
	}
	return write[parquet.FixedLenByteArray](w, b)
}

func write[T any](w file.ColumnChunkWriter, b batch) error {
	values, fits := b.values.([]T)
	if !fits && b.values != nil {
		return fmt.Errorf("a %T cannot be written as %s", b.values, w.Type())
	}
	if len(b.def) == 0 {
		return nil
	}
	if values == nil {
		values = []T{}
	}
	_, err := w.(interface {
		WriteBatch([]T, []int16, []int16) (int64, error)
	}).WriteBatch(values, b.def, b.rep)
	return err
}
