// Package footer reads the footer of a Parquet file that may be corrupt.
package footer

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/parquet/metadata"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/catfs/catfs/internal/limit"
)

// A file starts with a magic. It ends with the footer and a trailer: the footer's length, and the magic again.
const (
	Magic          = "PAR1"
	EncryptedMagic = "PARE"
	TrailerBytes   = 8
)

// ErrOutOfReach means that a file may be sound, but its columns cannot be read.
var ErrOutOfReach = errors.New("columns not read")

const maxFooterBytes = 64 << 20

// Read reads the footer, which is followed by its length and the magic.
func Read(file *io.SectionReader) ([]byte, error) {
	end := file.Size() - TrailerBytes
	trailer, err := ReadExactly(file, max(end, 0), min(TrailerBytes, file.Size()))
	if err != nil {
		return nil, err
	}
	magic := string(trailer[min(4, len(trailer)):])
	if magic == EncryptedMagic {
		return nil, fmt.Errorf("%w: its Parquet footer is encrypted", ErrOutOfReach)
	}
	if magic != Magic {
		return nil, errors.New("it has no Parquet footer, so it was cut short or is still being written")
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	if length > end-int64(len(Magic)) {
		return nil, fmt.Errorf("its Parquet footer claims %d bytes of a %d-byte file", length, file.Size())
	}
	if length > maxFooterBytes {
		return nil, fmt.Errorf("%w: its Parquet footer is over %d MiB", ErrOutOfReach, maxFooterBytes>>20)
	}
	return ReadExactly(file, end-length, length)
}

// ReadExactly fails unless the file has all of those bytes.
func ReadExactly(file io.ReaderAt, offset, length int64) ([]byte, error) {
	data := make([]byte, length)
	if _, err := io.ReadFull(io.NewSectionReader(file, offset, length), data); err != nil {
		return nil, fmt.Errorf("reading %d bytes at %d: %w", length, offset, err)
	}
	return data, nil
}

// Footer is all of a footer but its row groups, which are most of it.
type Footer struct {
	Root   *pqschema.GroupNode
	Values metadata.KeyValueMetadata
	// SchemaEnd is how many bytes decide Root: a footer that starts with the same has the same columns.
	SchemaEnd int
}

// Decode checks every length in a footer, and returns its schema.
func Decode(encoded []byte) (f Footer, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fmt.Errorf("its Parquet footer is corrupt: %w", err)
		}
	}()
	var meta metadata.FileMetaData
	if f.SchemaEnd, err = decodeSchemaFields(&meta, encoded); err != nil {
		return f, err
	}
	if err := checkShape(meta.GetSchema()); err != nil {
		return f, err
	}
	node, err := pqschema.FromParquet(meta.GetSchema())
	if err != nil {
		return f, err
	}
	root, ok := node.(*pqschema.GroupNode)
	if !ok {
		return f, errors.New("the schema's root is not a group")
	}
	f.Root, f.Values = root, meta.KeyValueMetadata()
	return f, nil
}

func decodeSchemaFields(meta *metadata.FileMetaData, encoded []byte) (schemaEnd int, _ error) {
	const schemaField, keyValueField = 2, 5
	ctx, in := context.Background(), newBoundedProtocol(encoded)
	allocate(&meta.FileMetaData)
	if _, err := in.ReadStructBegin(ctx); err != nil {
		return 0, err
	}
	for {
		_, kind, id, err := in.ReadFieldBegin(ctx)
		switch {
		case err != nil, kind == thrift.STOP:
			return schemaEnd, err
		case kind == thrift.LIST && id == schemaField:
			err = meta.ReadField2(ctx, in)
			schemaEnd = len(encoded) - in.unread.Len()
		case kind == thrift.LIST && id == keyValueField:
			err = meta.ReadField5(ctx, in)
		default:
			err = in.Skip(ctx, kind)
		}
		if err != nil {
			return 0, err
		}
	}
}

// allocate makes a value of a type that arrow-go exposes but does not let us name.
func allocate[T any](pointer **T) { *pointer = new(T) }

// boundedProtocol refuses lengths that would make the decoder allocate too much.
type boundedProtocol struct {
	thrift.TProtocol
	unread *bytes.Buffer
}

func newBoundedProtocol(encoded []byte) boundedProtocol {
	buffer := thrift.NewTMemoryBuffer()
	buffer.Buffer = bytes.NewBuffer(encoded)
	limits := &thrift.TConfiguration{MaxMessageSize: int32(len(encoded))}
	return boundedProtocol{thrift.NewTCompactProtocolConf(buffer, limits), buffer.Buffer}
}

func (p boundedProtocol) ReadListBegin(ctx context.Context) (thrift.TType, int, error) {
	kind, size, err := p.TProtocol.ReadListBegin(ctx)
	if err == nil && size > limit.Fields {
		err = fmt.Errorf("a list has %d entries, over the limit of %d", size, limit.Fields)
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
		if awaited = append(awaited, children); len(awaited) > limit.Depth {
			return fmt.Errorf("the schema is nested over %d deep", limit.Depth)
		}
		for len(awaited) > 0 && awaited[len(awaited)-1] == 0 {
			awaited = awaited[:len(awaited)-1]
		}
	}
	return nil
}
