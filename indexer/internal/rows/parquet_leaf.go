package rows

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/catfs/catfs/internal/footer"
	"github.com/catfs/catfs/internal/pages"
)

// windowLevels is how many levels are decoded at a time.
const windowLevels = 1024

var (
	errFewerRows = errors.New("it has fewer rows than the footer says")
	errMoreRows  = errors.New("it has more rows than the footer says")
)

// leafReader moves a column chunk into vectors, by whole rows. It decodes into a window, whose values may point into the page.
type leafReader struct {
	index          int
	column         file.ColumnChunkReader
	maxDef, maxRep int16

	decode func() (levels int64, values int, _ error)
	// move appends some of the window's values.
	move       func(v *vector, from, to int)
	defs, reps []int16
	// The window has levels and values, of which level and value have been moved.
	levels, values, level, value int
}

func newLeafReader(source *io.SectionReader, index int, column *pqschema.Column, chunk footer.Chunk) *leafReader {
	r := &leafReader{index: index, maxDef: column.MaxDefinitionLevel(), maxRep: column.MaxRepetitionLevel()}
	r.column = pages.NewReader(source, column, chunk).Values()
	size := max(1, min(windowLevels, chunk.Values))
	if r.maxDef > 0 {
		r.defs = make([]int16, size)
	}
	if r.maxRep > 0 {
		r.reps = make([]int16, size)
	}
	switch typed := r.column.(type) {
	case *file.BooleanColumnChunkReader:
		decodeWith(r, size, typed.ReadBatchInPage, moveBooleans)
	case *file.Int32ColumnChunkReader:
		decodeWith(r, size, typed.ReadBatchInPage, moveInt32s)
	case *file.Int64ColumnChunkReader:
		decodeWith(r, size, typed.ReadBatchInPage, func(v *vector, values []int64) { v.numbers = append(v.numbers, values...) })
	case *file.Float32ColumnChunkReader:
		decodeWith(r, size, typed.ReadBatchInPage, moveFloats)
	case *file.Float64ColumnChunkReader:
		decodeWith(r, size, typed.ReadBatchInPage, moveDoubles)
	case *file.Int96ColumnChunkReader:
		decodeWith(r, size, typed.ReadBatchInPage, moveInt96s)
	case *file.ByteArrayColumnChunkReader:
		decodeWith(r, size, typed.ReadBatchInPage, moveBytes)
	case *file.FixedLenByteArrayColumnChunkReader:
		decodeWith(r, size, typed.ReadBatchInPage, moveBytes)
	}
	return r
}

func decodeWith[T any](r *leafReader, size int64, read func(int64, []T, []int16, []int16) (int64, int, error), move func(*vector, []T)) {
	window := make([]T, size)
	r.decode = func() (int64, int, error) { return read(size, window, r.defs, r.reps) }
	r.move = func(v *vector, from, to int) { move(v, window[from:to]) }
}

// extend adds room for some numbers, and returns it.
func (v *vector) extend(count int) []int64 {
	v.numbers = slices.Grow(v.numbers, count)[:len(v.numbers)+count]
	return v.numbers[len(v.numbers)-count:]
}

func moveBooleans(v *vector, values []bool) {
	numbers := v.extend(len(values))
	for i, value := range values {
		if numbers[i] = 0; value {
			numbers[i] = 1
		}
	}
}

func moveInt32s(v *vector, values []int32) {
	numbers := v.extend(len(values))
	for i, value := range values {
		numbers[i] = int64(value)
	}
}

func moveFloats(v *vector, values []float32) {
	numbers := v.extend(len(values))
	for i, value := range values {
		numbers[i] = int64(math.Float32bits(value))
	}
}

func moveDoubles(v *vector, values []float64) {
	numbers := v.extend(len(values))
	for i, value := range values {
		numbers[i] = int64(math.Float64bits(value))
	}
}

func moveInt96s(v *vector, values []parquet.Int96) {
	for i := range values {
		v.data = append(v.data, values[i][:]...)
		v.numbers = append(v.numbers, int64(len(v.data)))
	}
}

func moveBytes[T ~[]byte](v *vector, values []T) {
	data, ends := v.data, v.extend(len(values))
	for i, value := range values {
		data = append(data, value...)
		ends[i] = int64(len(data))
	}
	v.data = data
}

// refill reports whether the window has a level left.
func (r *leafReader) refill() (bool, error) {
	if r.level < r.levels {
		return true, nil
	}
	levels, values, err := r.decode()
	r.levels, r.values, r.level, r.value = int(levels), values, 0, 0
	return levels > 0, cmp.Or(err, r.column.Err())
}

func (r *leafReader) readRows(v *vector, rows int) error {
	sinceRow := 0
	for rows > 0 || r.maxRep > 0 { // only the start of the next row says that a list has ended
		switch more, err := r.refill(); {
		case err != nil:
			return err
		case !more && rows > 0:
			return errFewerRows
		case !more:
			return nil
		}
		end := min(r.level+rows, r.levels)
		if r.maxRep == 0 {
			rows -= end - r.level
		} else {
			for end = r.level; end < r.levels && (rows > 0 || r.reps[end] > 0); end++ {
				if sinceRow++; r.reps[end] == 0 {
					rows, sinceRow = rows-1, 0
				}
			}
		}
		if sinceRow > maxRowValues {
			return errHugeRow
		}
		if err := r.moveUpTo(v, end); err != nil || end < r.levels {
			return err
		}
	}
	return nil
}

func (r *leafReader) moveUpTo(v *vector, end int) error {
	values := end - r.level
	if r.maxDef > 0 {
		for _, def := range r.defs[r.level:end] {
			if def != r.maxDef {
				values--
			}
		}
		v.defs = append(v.defs, r.defs[r.level:end]...)
	}
	if r.maxRep > 0 {
		v.reps = append(v.reps, r.reps[r.level:end]...)
	}
	if r.value+values > r.values {
		return errors.New("a page has fewer values than its levels say")
	}
	r.move(v, r.value, r.value+values)
	r.level, r.value = end, r.value+values
	return nil
}

func (r *leafReader) requireEnd() error {
	more, err := r.refill()
	if more && err == nil {
		return errMoreRows
	}
	return err
}

func (r *leafReader) close() { _ = r.column.Close() }
