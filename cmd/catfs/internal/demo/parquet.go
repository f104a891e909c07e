package demo

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// unset stands for a length or field id that a column does not have.
const unset = -1

// column is a Parquet column that has no nulls.
type column struct {
	name     string
	physical parquet.Type
	logical  schema.LogicalType
	write    func(file.ColumnChunkWriter) error
}

func int32Column(name string, values []int32) column {
	return column{name, parquet.Types.Int32, schema.NoLogicalType{}, writerOf(values)}
}

func int64Column(name string, logical schema.LogicalType, values []int64) column {
	return column{name, parquet.Types.Int64, logical, writerOf(values)}
}

func stringColumn(name string, values []parquet.ByteArray) column {
	return column{name, parquet.Types.ByteArray, schema.StringLogicalType{}, writerOf(values)}
}

func writerOf[T any](values []T) func(file.ColumnChunkWriter) error {
	return func(chunk file.ColumnChunkWriter) error {
		typed, ok := chunk.(interface {
			WriteBatch(values []T, definitions, repetitions []int16) (int64, error)
		})
		if !ok {
			return fmt.Errorf("column %s cannot hold %T", chunk.Descr().Name(), values)
		}
		_, err := typed.WriteBatch(values, nil, nil)
		return err
	}
}

// encodeParquet returns a Snappy-compressed file with one row group.
func encodeParquet(columns []column) ([]byte, error) {
	root, err := schemaOf(columns)
	if err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy))
	w, err := file.NewParquetWriterWithError(&encoded, root, file.WithWriterProps(properties))
	if err != nil {
		return nil, err
	}
	if err := errors.Join(writeRowGroup(w, columns), w.Close()); err != nil {
		return nil, err
	}
	return encoded.Bytes(), nil
}

func schemaOf(columns []column) (*schema.GroupNode, error) {
	var fields schema.FieldList
	for _, c := range columns {
		field, err := schema.NewPrimitiveNodeLogical(c.name, parquet.Repetitions.Required, c.logical, c.physical, unset, unset)
		if err != nil {
			return nil, err
		}
		fields = append(fields, field)
	}
	return schema.NewGroupNode("schema", parquet.Repetitions.Required, fields, unset)
}

func writeRowGroup(w *file.Writer, columns []column) error {
	group, err := w.AppendRowGroupChecked()
	if err != nil {
		return err
	}
	for _, c := range columns {
		chunk, err := group.NextColumn()
		if err != nil {
			return err
		}
		if err := c.write(chunk); err != nil {
			return err
		}
	}
	return group.Close()
}
