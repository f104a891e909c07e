package schema

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/metadata"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/catfs/catfs/catalog"
)

const (
	parquetMagic          = "PAR1"
	parquetEncryptedMagic = "PARE"
	sparkSchemaKey        = "org.apache.spark.sql.parquet.row.metadata"
)

// Limits on a footer. Running out of memory or stack cannot be recovered from,
// so they are checked before arrow-go acts on a number that the file gave it.
const (
	maxFooterBytes = 64 << 20
	maxSchemaNodes = 100_000
	maxSchemaDepth = 200
)

// footer is what a Parquet file says about its columns.
type footer struct {
	columns  []catalog.Column
	warnings []string
}

func readFooter(file *io.SectionReader) (footer, error) {
	encoded, err := footerBytes(file)
	if err != nil {
		return footer{}, err
	}
	root, sparkSchema, err := decodeFooter(encoded)
	if err != nil {
		return footer{}, fmt.Errorf("its Parquet footer is corrupt: %w", err)
	}
	var stored parquetConverter
	f := footer{columns: stored.fields(root)}
	f.warnings = stored.warnings
	if sparkSchema != nil {
		f.preferSparkSchema(*sparkSchema)
	}
	return f, nil
}

// preferSparkSchema takes the schema that Spark wrote, which knows types that
// Parquet does not. Spark too falls back to Parquet's if it cannot parse its own.
func (f *footer) preferSparkSchema(text string) {
	columns, err := sparkColumns(text)
	if err != nil {
		f.warnings = append(f.warnings, fmt.Sprintf("Spark's schema in the footer is ignored: %v", err))
		return
	}
	f.warnings = nil
	if stored := columnNames(f.columns); !slices.Equal(stored, columnNames(columns)) {
		f.warnings = []string{"Spark's schema in the footer is stale, and other readers see the columns " +
			listNames(stored) + ": write the file again without the key " + sparkSchemaKey}
	}
	f.columns = columns
}

// footerBytes reads the footer, which is followed by its length and the magic.
func footerBytes(file *io.SectionReader) ([]byte, error) {
	const trailerBytes = 8
	end := file.Size() - trailerBytes
	trailer, err := readExactly(file, max(end, 0), min(trailerBytes, file.Size()))
	if err != nil {
		return nil, err
	}
	magic := string(trailer[min(4, len(trailer)):])
	if magic == parquetEncryptedMagic {
		return nil, fmt.Errorf("%w: its Parquet footer is encrypted", errNotSampled)
	}
	if magic != parquetMagic {
		return nil, errors.New("it has no Parquet footer, so it was cut short or is still being written")
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	if length > end-int64(len(parquetMagic)) {
		return nil, fmt.Errorf("its Parquet footer claims %d bytes of a %d-byte file", length, file.Size())
	}
	if length > maxFooterBytes {
		return nil, fmt.Errorf("%w: its Parquet footer is over %d MiB", errNotSampled, maxFooterBytes>>20)
	}
	return readExactly(file, end-length, length)
}

func readExactly(file io.ReaderAt, offset, length int64) ([]byte, error) {
	data := make([]byte, length)
	if _, err := io.ReadFull(io.NewSectionReader(file, offset, length), data); err != nil {
		return nil, fmt.Errorf("reading %d bytes at %d: %w", length, offset, err)
	}
	return data, nil
}

func decodeFooter(encoded []byte) (root *pqschema.GroupNode, sparkSchema *string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	var meta metadata.FileMetaData
	if err := decodeSchemaFields(&meta, encoded); err != nil {
		return nil, nil, err
	}
	if err := checkShape(meta.GetSchema()); err != nil {
		return nil, nil, err
	}
	node, err := pqschema.FromParquet(meta.GetSchema())
	if err != nil {
		return nil, nil, err
	}
	root, ok := node.(*pqschema.GroupNode)
	if !ok {
		return nil, nil, errors.New("the schema's root is not a group")
	}
	return root, meta.KeyValueMetadata().FindValue(sparkSchemaKey), nil
}

// decodeSchemaFields decodes the schema and the key-value pairs. It passes over
// the row groups, which are most of a footer.
func decodeSchemaFields(meta *metadata.FileMetaData, encoded []byte) error {
	const schemaField, keyValueField = 2, 5
	ctx, in := context.Background(), newBoundedProtocol(encoded)
	allocate(&meta.FileMetaData)
	if _, err := in.ReadStructBegin(ctx); err != nil {
		return err
	}
	for {
		_, kind, id, err := in.ReadFieldBegin(ctx)
		switch {
		case err != nil, kind == thrift.STOP:
			return err
		case kind == thrift.LIST && id == schemaField:
			err = meta.ReadField2(ctx, in)
		case kind == thrift.LIST && id == keyValueField:
			err = meta.ReadField5(ctx, in)
		default:
			err = in.Skip(ctx, kind)
		}
		if err != nil {
			return err
		}
	}
}

// allocate makes a value of a type that arrow-go exposes but does not let us name.
func allocate[T any](pointer **T) { *pointer = new(T) }

// boundedProtocol refuses lengths that would make the decoder allocate too much.
type boundedProtocol struct{ thrift.TProtocol }

func newBoundedProtocol(encoded []byte) boundedProtocol {
	buffer := thrift.NewTMemoryBuffer()
	buffer.Buffer = bytes.NewBuffer(encoded)
	limits := &thrift.TConfiguration{MaxMessageSize: int32(len(encoded))}
	return boundedProtocol{thrift.NewTCompactProtocolConf(buffer, limits)}
}

func (p boundedProtocol) ReadListBegin(ctx context.Context) (thrift.TType, int, error) {
	kind, size, err := p.TProtocol.ReadListBegin(ctx)
	if err == nil && size > maxSchemaNodes {
		err = fmt.Errorf("a list has %d entries, over the limit of %d", size, maxSchemaNodes)
	}
	return kind, size, err
}

// checkShape checks the child counts of a tree that is listed depth first.
func checkShape[Node interface{ GetNumChildren() int32 }](nodes []Node) error {
	var awaited []int32 // for each open group, the children still to come
	for i, node := range nodes {
		if len(awaited) > 0 {
			awaited[len(awaited)-1]--
		}
		children := node.GetNumChildren()
		if children < 0 || int(children) >= len(nodes)-i {
			return fmt.Errorf("a group claims %d fields in a schema of %d", children, len(nodes))
		}
		if awaited = append(awaited, children); len(awaited) > maxSchemaDepth {
			return fmt.Errorf("the schema is nested over %d deep", maxSchemaDepth)
		}
		for len(awaited) > 0 && awaited[len(awaited)-1] == 0 {
			awaited = awaited[:len(awaited)-1]
		}
	}
	return nil
}
