package schema

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/avro"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/limit"
)

const (
	avroMagic = "Obj\x01"
	// maxAvroEntry bounds each value in a header, of which the schema is one.
	maxAvroEntry     = 16 << 20
	maxAvroTypeBytes = 32 << 20
)

// AvroHeader is the start of an Avro file.
type AvroHeader struct {
	Schema, Codec string
	Sync          [16]byte
	// Spark holds the entries that Spark adds.
	Spark map[string]string
}

// AvroType is an Avro type with its references resolved.
type AvroType struct {
	// Kind is Avro's name for it, such as "long" or "record". SQL is Spark's.
	Kind, Logical, SQL string
	Size, Scale        int
	// Names are a record's fields, an enum's symbols, or what Spark calls the branches of a union that it reads as a struct.
	Names []string
	// Parts are a record's fields, a union's branches, or the one type in an array or a map.
	Parts []*AvroType
}

// ReadAvroHeader reads up to the first block.
func ReadAvroHeader(in *bufio.Reader) (h AvroHeader, err error) {
	h.Spark = map[string]string{}
	number := func() (n int64) {
		if err == nil {
			n, err = binary.ReadVarint(in)
		}
		return n
	}
	text := func(length int64) string {
		if err == nil && (length < 0 || length > maxAvroEntry) {
			err = fmt.Errorf("an entry claims %d bytes", length)
		}
		var out strings.Builder
		if err == nil {
			_, err = io.CopyN(&out, in, length)
		}
		return out.String()
	}
	if text(int64(len(avroMagic))) != avroMagic {
		return h, errors.New("it does not start as an Avro file does")
	}
	for count := number(); count != 0 && err == nil; count = number() {
		if count < 0 { // the size in bytes follows
			count, _ = -count, number()
		}
		for ; count > 0 && err == nil; count-- {
			switch key, value := text(number()), text(number()); key {
			case "avro.schema":
				h.Schema = value
			case "avro.codec":
				h.Codec = value
			case "org.apache.spark.version", "org.apache.spark.legacyDateTime":
				h.Spark[key] = value
			}
		}
	}
	if copy(h.Sync[:], text(int64(len(h.Sync)))); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return h, fmt.Errorf("its Avro header is corrupt: %w", err)
	}
	return h, nil
}

// ParseAvro returns the record that each row is. Any other type becomes the column "value".
func ParseAvro(text string) (*AvroType, error) {
	parsed, err := avro.Parse(text, avro.WithLaxNames(func(string) error { return nil })) // Polars gives its record no name
	if err != nil {
		return nil, fmt.Errorf("its Avro schema is corrupt: %w", err)
	}
	r := avroResolver{named: map[string]*avro.SchemaNode{}}
	root := r.resolve(parsed.Root(), "")
	if root.Kind != "record" {
		root = &AvroType{Kind: "record", Names: []string{"value"}, Parts: []*AvroType{root}}
	}
	return root, r.err
}

func readAvroColumns(file io.Reader) ([]catalog.Column, error) {
	header, err := ReadAvroHeader(bufio.NewReader(file))
	if err != nil {
		return nil, err
	}
	root, err := ParseAvro(header.Schema)
	if err != nil {
		return nil, err
	}
	return root.columns(), nil
}

type avroResolver struct {
	named map[string]*avro.SchemaNode
	open  []*avro.SchemaNode
	nodes int
	// written counts the bytes of the types so far. A named one is written out at each use.
	written int
	err     error
}

var avroTypes = map[string]string{
	"null": "void", "boolean": typeBoolean, "int": typeInt, "long": typeBigint, "float": "float", "double": typeDouble,
	"string": typeString, "enum": typeString, "bytes": typeBinary, "fixed": typeBinary,
	"int date": typeDate, "int time-millis": "time(6)", "long time-micros": "time(6)",
	"long timestamp-millis": typeTimestamp, "long timestamp-micros": typeTimestamp, "long timestamp-nanos": typeTimestamp,
	"long local-timestamp-millis": "timestamp_ntz", "long local-timestamp-micros": "timestamp_ntz", "long local-timestamp-nanos": "timestamp_ntz",
}

func (r *avroResolver) resolve(node *avro.SchemaNode, namespace string) *AvroType {
	if avroTypes[node.Type] == "" && node.Name == "" {
		node = cmp.Or(r.named[namespace+"."+node.Type], r.named[node.Type], node)
	}
	if name := node.Name; name != "" {
		if !strings.Contains(name, ".") {
			name = node.Namespace + "." + name
		}
		namespace = name[:strings.LastIndexByte(name, '.')]
		r.named[strings.TrimPrefix(name, ".")] = node
	}
	switch r.nodes++; {
	case slices.Contains(r.open, node):
		r.err = fmt.Errorf("%w: its Avro type %q holds itself, as no column can", errNotSampled, node.Name)
	case r.nodes > limit.Fields:
		r.err = fmt.Errorf("%w: its Avro schema has over %d fields", errNotSampled, limit.Fields)
	case len(r.open) > limit.Depth:
		r.err = fmt.Errorf("%w: its Avro schema is nested over %d deep", errNotSampled, limit.Depth)
	case r.written > maxAvroTypeBytes:
		r.err = fmt.Errorf("%w: its Avro schema comes to over %d MiB with its named types written out", errNotSampled, maxAvroTypeBytes>>20)
	}
	if r.err != nil {
		return &AvroType{}
	}
	r.open = append(r.open, node)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	t := &AvroType{Kind: node.Type, Size: node.Size, Scale: node.Scale, Names: node.Symbols, SQL: avroTypes[node.Type]}
	switch node.Type {
	case "record", "error":
		t.Kind, t.Names = "record", nil
		for i, field := range node.Fields {
			t.Names, t.Parts = append(t.Names, field.Name), append(t.Parts, r.resolve(&node.Fields[i].Type, namespace))
		}
		t.SQL = structOf(t.columns())
	case "array":
		t.Parts = []*AvroType{r.resolve(node.Items, namespace)}
		t.SQL = arrayOf(t.Parts[0].SQL)
	case "map":
		t.Parts = []*AvroType{r.resolve(node.Values, namespace)}
		t.SQL = mapOf(typeString, t.Parts[0].SQL)
	case "union":
		for i := range node.Branches {
			t.Parts = append(t.Parts, r.resolve(&node.Branches[i], namespace))
		}
		t.nameUnion()
	default:
		t.adoptLogical(node)
	}
	if r.written += len(t.SQL); t.SQL == "" && r.err == nil {
		r.err = fmt.Errorf("its Avro schema is corrupt: it has no type %q", node.Type)
	}
	return t
}

func (t *AvroType) adoptLogical(node *avro.SchemaNode) {
	switch logical := avroTypes[node.Type+" "+node.LogicalType]; {
	case logical != "":
		t.Logical, t.SQL = node.LogicalType, logical
	case node.LogicalType == "uuid" && node.Size == 16:
		t.Logical, t.SQL = node.LogicalType, typeString
	case node.LogicalType == "decimal" && t.SQL == typeBinary && node.Precision > maxDecimalDigits:
		t.Logical, t.SQL = node.LogicalType, typeDouble
	case node.LogicalType == "decimal" && t.SQL == typeBinary && node.Precision > 0:
		t.Logical, t.SQL = node.LogicalType, decimalOf(node.Precision, node.Scale)
	}
}

// nameUnion follows Spark: a union is its one type, the wider of two numbers, or else a struct with a member for each branch.
func (t *AvroType) nameUnion() {
	var types []string
	names := make([]string, len(t.Parts))
	for i, branch := range t.Parts {
		if branch.Kind != "null" {
			names[i], types = "member"+strconv.Itoa(len(types)), append(types, branch.SQL)
		}
	}
	slices.Sort(types)
	switch joined := strings.Join(types, " "); {
	case len(types) <= 1:
		t.SQL = cmp.Or(joined, "void")
	case joined == "bigint int", joined == "double float":
		t.SQL = types[0]
	default:
		t.Names = names
		t.SQL = structOf(t.columns())
	}
}

func (t *AvroType) columns() (columns []catalog.Column) {
	for i, name := range t.Names {
		if name != "" {
			columns = append(columns, catalog.Column{Name: name, Type: t.Parts[i].SQL})
		}
	}
	return columns
}
