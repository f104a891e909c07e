package reshape

import (
	"bytes"
	"encoding/binary"
	"io"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/catfs/catfs/internal/footer"
)

// Layout is the columns that a file has.
type Layout struct {
	root *node
	// prefix starts the footer of every file with this layout.
	prefix []byte
}

// node is a field of a file, with the several ways to write a list made one.
type node struct {
	name string
	id   int32
	Type
	children []*node
	required bool
	// def is the definition level from which it is not null, and rep counts the lists and maps above it.
	def, rep int16
	// column is the first leaf at or below it.
	column int
	leaf   *schema.PrimitiveNode
}

func newLayout(encoded []byte) (*Layout, error) {
	decoded, err := footer.Decode(encoded)
	if err != nil {
		return nil, err
	}
	var r layoutReader
	return &Layout{root: r.value(decoded.Root, &node{required: true}), prefix: bytes.Clone(encoded[:decoded.SchemaEnd])}, nil
}

// Fields returns the file's own columns.
func (l *Layout) Fields() []Field { return l.root.field().Fields }

func (n *node) field() Field {
	f := Field{Name: n.name, Type: n.Type}
	for _, child := range n.children {
		f.Fields = append(f.Fields, child.field())
	}
	return f
}

type layoutReader struct{ columns int }

// field reads a child of what is present from the level def.
func (r *layoutReader) field(stored schema.Node, def, rep int16) *node {
	n := &node{name: stored.Name(), id: stored.FieldID(), def: def, rep: rep, required: true, column: r.columns}
	switch stored.RepetitionType() {
	case parquet.Repetitions.Repeated: // a list that does not say so
		n.Kind, n.children = List, []*node{r.value(stored, &node{required: true, def: def + 1, rep: rep + 1})}
		return n
	case parquet.Repetitions.Optional:
		n.def, n.required = def+1, false
	}
	return r.value(stored, n)
}

func (r *layoutReader) value(stored schema.Node, n *node) *node {
	n.column = r.columns
	group, isGroup := stored.(*schema.GroupNode)
	if !isGroup {
		n.leaf = stored.(*schema.PrimitiveNode)
		n.Type = leafType(n.leaf)
		r.columns++
		return n
	}
	def, rep := n.def, n.rep
	var entry *schema.GroupNode
	wraps := group.NumFields() == 1 && group.Field(0).RepetitionType() == parquet.Repetitions.Repeated
	if wraps {
		entry, _ = group.Field(0).(*schema.GroupNode)
	}
	switch converted := group.ConvertedType(); {
	case wraps && converted == schema.ConvertedTypes.List:
		// Older writers repeated the element itself, under these names.
		if n.Kind = List; entry == nil || entry.NumFields() != 1 || entry.Name() == "array" || entry.Name() == group.Name()+"_tuple" {
			n.children = r.field(group.Field(0), def, rep).children
			return n
		}
		group, def, rep = entry, def+1, rep+1
	case entry != nil && entry.NumFields() == 2 && (converted == schema.ConvertedTypes.Map || converted == schema.ConvertedTypes.MapKeyValue):
		n.Kind, group, def, rep = Map, entry, def+1, rep+1
	case group.NumFields() > 0 && (group.LogicalType() == nil || group.LogicalType().IsNone()):
		n.Kind = Struct
	}
	for i := range group.NumFields() {
		n.children = append(n.children, r.field(group.Field(i), def, rep))
	}
	return n
}

var (
	plainTypes = map[parquet.Type]Type{
		parquet.Types.Boolean: {Kind: Boolean}, parquet.Types.Int32: {Kind: Int, Precision: 32}, parquet.Types.Int64: {Kind: Int, Precision: 64},
		parquet.Types.Int96: {Kind: Int96}, parquet.Types.Float: {Kind: Float}, parquet.Types.Double: {Kind: Double}, parquet.Types.ByteArray: {Kind: Binary},
	}
	unitDigits = map[schema.TimeUnitType]int32{schema.TimeUnitMillis: Millis, schema.TimeUnitMicros: Micros, schema.TimeUnitNanos: Nanos}
)

func leafType(leaf *schema.PrimitiveNode) Type {
	switch logical := leaf.LogicalType().(type) {
	case schema.NoLogicalType:
		if leaf.PhysicalType() == parquet.Types.FixedLenByteArray {
			return Type{Kind: Fixed, Precision: int32(leaf.TypeLength())}
		}
		return plainTypes[leaf.PhysicalType()]
	case schema.NullLogicalType:
		return Type{Kind: Void}
	case schema.StringLogicalType:
		return Type{Kind: String}
	case schema.EnumLogicalType, schema.JSONLogicalType, schema.BSONLogicalType:
		return Type{Kind: Binary}
	case schema.UUIDLogicalType:
		return Type{Kind: UUID}
	case schema.DateLogicalType:
		return Type{Kind: Date}
	case schema.IntLogicalType:
		if logical.IsSigned() {
			return Type{Kind: Int, Precision: int32(logical.BitWidth())}
		}
	case schema.DecimalLogicalType:
		return Type{Kind: Decimal, Precision: logical.Precision(), Scale: logical.Scale()}
	case schema.TimeLogicalType:
		return Type{Kind: Time, Precision: unitDigits[logical.TimeUnit()]}
	case schema.TimestampLogicalType:
		return Type{Kind: Timestamp, Precision: unitDigits[logical.TimeUnit()], UTC: logical.IsAdjustedToUTC()}
	}
	return Type{}
}

// Layouts reads the layouts of a table's files. Most files share one, and then no footer is decoded. It is safe for concurrent use.
type Layouts struct{ known atomic.Pointer[[]*Layout] }

const (
	maxKnownLayouts = 32
	// tailBytes holds the whole footer of most files.
	tailBytes = 8 << 10
)

var tails = sync.Pool{New: func() any { return new([tailBytes]byte) }}

// Of returns a file's layout.
func (l *Layouts) Of(file io.ReaderAt, size int64) (*Layout, error) {
	buffer := tails.Get().(*[tailBytes]byte)
	defer tails.Put(buffer)
	encoded := footerIn(buffer[:min(size, tailBytes)], file, size)
	if encoded == nil {
		var err error
		if encoded, err = footer.Read(io.NewSectionReader(file, 0, size)); err != nil {
			return nil, err
		}
	}
	var known []*Layout
	if list := l.known.Load(); list != nil {
		known = *list
	}
	for _, layout := range known {
		if bytes.HasPrefix(encoded, layout.prefix) {
			return layout, nil
		}
	}
	layout, err := newLayout(encoded)
	if err == nil {
		l.known.Store(new(append([]*Layout{layout}, known[:min(len(known), maxKnownLayouts-1)]...)))
	}
	return layout, err
}

// footerIn returns the footer if one read of the file's tail has it, and otherwise nil.
func footerIn(tail []byte, file io.ReaderAt, size int64) []byte {
	end := len(tail) - footer.TrailerBytes
	if n, _ := file.ReadAt(tail, size-int64(len(tail))); n < len(tail) || end < 0 || !bytes.HasSuffix(tail, []byte(footer.Magic)) {
		return nil
	}
	if length := int64(binary.LittleEndian.Uint32(tail[end:])); length <= int64(end) {
		return tail[end-int(length) : end]
	}
	return nil
}
