package reshape

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// Records visits the file's rows as Arrow has them, with some of its leaf columns, or all if leaves is nil.
func (f *File) Records(ctx context.Context, leaves []int, visit func(arrow.RecordBatch) error) (err error) {
	defer Recover(&err)
	if f.Reader.NumRows() == 0 {
		return nil
	}
	rows, err := f.batchRows(leaves)
	if err != nil {
		return err
	}
	reader, err := f.arrowReader(rows)
	if err != nil {
		return err
	}
	records, err := reader.GetRecordReader(ctx, leaves, nil)
	if err != nil {
		return err
	}
	defer records.Release()
	for records.Next() {
		if err := visit(records.RecordBatch()); err != nil {
			return err
		}
	}
	return records.Err()
}

func (f *File) arrowReader(batchRows int64) (*pqarrow.FileReader, error) {
	return pqarrow.NewFileReader(f.Reader, pqarrow.ArrowReadProperties{BatchSize: batchRows}, memory.DefaultAllocator)
}

// ArrowSchema returns the schema of all of the file's Records.
func (f *File) ArrowSchema() (*arrow.Schema, error) {
	reader, err := f.arrowReader(1)
	if err != nil {
		return nil, err
	}
	return reader.Schema()
}
