package reshape

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
)

const (
	// maxRecordBytes bounds a batch of records, and so one row.
	maxRecordBytes = 256 << 20
	// levelBytes is about what Arrow takes for a value or a null, apart from its text.
	levelBytes = 32
)

var errHeavyRow = fmt.Errorf("it has a row of over %d MiB", maxRecordBytes>>20)

// batchRows returns how many rows of some columns fit in a batch. It reads them once before arrow-go's reader of records does,
// as that takes the pages on trust, and writes out all that a dictionary or a run stands for.
func (f *File) batchRows(leaves []int) (int64, error) {
	stored, total := f.Reader.MetaData(), int64(1)
	for i := 0; leaves == nil && i < stored.Schema.NumColumns() || i < len(leaves); i++ {
		column, heaviest := i, int64(0)
		if leaves != nil {
			column = leaves[i]
		}
		for group := range stored.RowGroups {
			// That reader opens a struct's chunks in goroutines of its own, where a panic would end the process.
			trial, err := f.Reader.RowGroup(group).GetColumnPageReader(column)
			if err != nil {
				return 0, err
			}
			_ = trial.Close()
			weight, err := heaviestRow(f.pagesOf(group, column).Values())
			if err != nil {
				return 0, fmt.Errorf("its column %s: %w", stored.Schema.Column(column).Path(), err)
			}
			heaviest = max(heaviest, weight)
		}
		if total += heaviest; total > maxRecordBytes {
			return 0, errHeavyRow
		}
	}
	return min(maxRecordBytes/total, 2*batchLevels), nil
}

func heaviestRow(chunk file.ColumnChunkReader) (int64, error) {
	defer func() { _ = chunk.Close() }()
	switch chunk := chunk.(type) {
	case *file.BooleanColumnChunkReader:
		return weigh(chunk, chunk.ReadBatchInPage, nil)
	case *file.Int32ColumnChunkReader:
		return weigh(chunk, chunk.ReadBatchInPage, nil)
	case *file.Int64ColumnChunkReader:
		return weigh(chunk, chunk.ReadBatchInPage, nil)
	case *file.Int96ColumnChunkReader:
		return weigh(chunk, chunk.ReadBatchInPage, nil)
	case *file.Float32ColumnChunkReader:
		return weigh(chunk, chunk.ReadBatchInPage, nil)
	case *file.Float64ColumnChunkReader:
		return weigh(chunk, chunk.ReadBatchInPage, nil)
	case *file.ByteArrayColumnChunkReader:
		return weigh(chunk, chunk.ReadBatchInPage, parquet.ByteArray.Len)
	}
	return weigh(chunk, chunk.(*file.FixedLenByteArrayColumnChunkReader).ReadBatchInPage, nil)
}

func weigh[T any](chunk file.ColumnChunkReader, read func(int64, []T, []int16, []int16) (int64, int, error), length func(T) int) (heaviest int64, _ error) {
	const window = 256
	column, row := chunk.Descriptor(), int64(0)
	values, defs, reps := make([]T, window), make([]int16, window), make([]int16, window)
	perLevel := int64(levelBytes)
	if column.PhysicalType() == parquet.Types.FixedLenByteArray {
		perLevel += int64(column.TypeLength())
	}
	for chunk.HasNext() {
		levels, _, err := read(window, values, defs, reps)
		if err != nil || levels == 0 {
			return 0, cmp.Or(err, chunk.Err(), fmt.Errorf("it %w", errCorrupt))
		}
		next := values
		for i := range levels {
			if reps[i] == 0 {
				row = 0
			}
			if row += perLevel; length != nil && defs[i] == column.MaxDefinitionLevel() {
				row, next = row+int64(length(next[0])), next[1:]
			}
			heaviest = max(heaviest, row)
		}
		if heaviest > maxRecordBytes {
			return 0, errHeavyRow
		}
	}
	return heaviest, chunk.Err()
}
