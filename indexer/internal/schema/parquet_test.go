package schema

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	pqfooter "github.com/catfs/catfs/internal/footer"

	"github.com/catfs/catfs/internal/limit"
)

var (
	optional, repeated = parquet.Repetitions.Optional, parquet.Repetitions.Repeated
	plainType          = pqschema.NoLogicalType{}
)

func leaf(name string, physical parquet.Type, logical pqschema.LogicalType) pqschema.Node {
	return pqschema.Must(pqschema.NewPrimitiveNodeLogical(name, optional, logical, physical, 16, -1))
}

func intLeaf(name string) pqschema.Node { return leaf(name, parquet.Types.Int32, plainType) }

func group(name string, repetition parquet.Repetition, logical pqschema.LogicalType, fields ...pqschema.Node) *pqschema.GroupNode {
	if logical.IsNone() {
		return pqschema.MustGroup(pqschema.NewGroupNode(name, repetition, fields, -1))
	}
	return pqschema.MustGroup(pqschema.NewGroupNodeLogical(name, repetition, fields, logical, -1))
}

// parquetFile has no rows. Its footer has sparkSchema unless that is empty.
func parquetFile(t testing.TB, sparkSchema string, fields ...pqschema.Node) string {
	t.Helper()
	var data bytes.Buffer
	w := file.NewParquetWriter(&data, group("schema", parquet.Repetitions.Required, plainType, fields...))
	if sparkSchema != "" {
		must(t, w.AppendKeyValueMetadata(sparkSchemaKey, sparkSchema))
	}
	must(t, w.Close())
	return data.String()
}

func TestParquetTypes(t *testing.T) {
	int32s, int64s, fixed := parquet.Types.Int32, parquet.Types.Int64, parquet.Types.FixedLenByteArray
	list := func(element pqschema.Node) pqschema.Node {
		return group("c", optional, pqschema.ListLogicalType{}, element)
	}
	entries := func(fields ...pqschema.Node) pqschema.Node { return group("key_value", repeated, plainType, fields...) }
	oldMap := pqschema.MustGroup(pqschema.NewGroupNodeConverted("c", optional,
		pqschema.FieldList{entries(intLeaf("key"), intLeaf("value"))}, pqschema.ConvertedTypes.MapKeyValue, -1))
	for _, c := range []struct {
		field        pqschema.Node
		typ, warning string
	}{
		{leaf("c", int32s, pqschema.NewIntLogicalType(8, true)), "tinyint", ""},
		{leaf("c", int32s, pqschema.NewIntLogicalType(8, false)), "smallint", ""},
		{leaf("c", int32s, pqschema.NewIntLogicalType(32, false)), "bigint", ""},
		{leaf("c", int64s, pqschema.NewIntLogicalType(64, false)), "decimal(20,0)", ""},
		{leaf("c", int32s, pqschema.DateLogicalType{}), "date", ""},
		{leaf("c", fixed, pqschema.NewDecimalLogicalType(30, 2)), "decimal(30,2)", ""},
		{leaf("c", parquet.Types.ByteArray, pqschema.NewDecimalLogicalType(50, 2)), "double", "cannot read"},
		{leaf("c", parquet.Types.Int96, plainType), "timestamp", ""},
		{leaf("c", int64s, pqschema.NewTimestampLogicalType(true, pqschema.TimeUnitMillis)), "timestamp", ""},
		{leaf("c", int64s, pqschema.NewTimestampLogicalType(false, pqschema.TimeUnitMicros)), "timestamp_ntz", ""},
		{leaf("c", int64s, pqschema.NewTimestampLogicalType(true, pqschema.TimeUnitNanos)), "timestamp", "nanoseconds"},
		{leaf("c", fixed, pqschema.UUIDLogicalType{}), "binary", "column c is Parquet's UUID"},
		{group("c", optional, plainType, intLeaf("a`b c")), "struct<`a``b c`:int>", ""},
		{group("c", repeated, plainType, intLeaf("x")), "array<struct<x:int>>", ""},
		{list(group("list", repeated, plainType, intLeaf("element"))), "array<int>", ""},
		{list(pqschema.NewInt32Node("element", repeated, -1)), "array<int>", ""},
		{list(group("array", repeated, plainType, intLeaf("x"))), "array<struct<x:int>>", ""},
		{list(group("list", repeated, plainType, pqschema.NewInt32Node("x", repeated, -1))), "array<struct<x:array<int>>>", ""},
		{list(group("c_tuple", repeated, plainType, intLeaf("x"))), "array<struct<x:int>>", ""},
		{list(entries(intLeaf("x"), intLeaf("y"))), "array<struct<x:int,y:int>>", ""},
		{group("c", optional, pqschema.MapLogicalType{}, entries(intLeaf("key"), intLeaf("value"))), "map<int,int>", ""},
		{oldMap, "map<int,int>", ""},
		{group("c", optional, pqschema.MapLogicalType{}, entries(intLeaf("key"))), "struct<key_value:array<struct<key:int>>>", "cannot read"},
	} {
		testInference(t, "t.parquet", []inference{{c.typ, parquetFile(t, "", c.field), "c " + c.typ, "", c.warning}})
	}
}

func TestSparkSchemaInFooter(t *testing.T) {
	with := func(name, typ string) string {
		return parquetFile(t, `{"type":"struct","fields":[{"name":"`+name+`","type":`+typ+`}]}`, intLeaf("c"))
	}
	testInference(t, "t.parquet", []inference{
		{"preferred", with("c", `"interval year to month"`), "c interval year to month", "", ""},
		{"nested", with("c", `{"type":"map","keyType":"long","valueType":{"type":"array","elementType":"byte"}}`), "c map<bigint,array<tinyint>>", "", ""},
		{"user-defined", with("c", `{"type":"udt","sqlType":"short"}`), "c smallint", "", ""},
		{"stale", with("old", `"integer"`), "old int", "", "other readers see the columns c"},
		{"SQL for a type", with("c", `"int); DROP TABLE t"`), "c int", "", "is ignored"},
		{"not JSON", with("c", "}"), "c int", "", "is ignored"},
	})
}

func withFooter(footer string) string {
	return pqfooter.Magic + "\x00" + footer + string(binary.LittleEndian.AppendUint32(nil, uint32(len(footer)))) + pqfooter.Magic
}

func TestBadParquetFooters(t *testing.T) {
	// In Thrift's compact form: field 2 as a long list of structs, and a node with a name and a child count.
	schemaOf := func(count int, nodes string) string {
		return withFooter("\x29\xfc" + string(binary.AppendUvarint(nil, uint64(count))) + nodes + "\x00")
	}
	node := func(children int64) string {
		return "\x48\x01n\x15" + string(binary.AppendVarint(nil, children)) + "\x00"
	}
	good := parquetFile(t, "", intLeaf("a"))
	for want, data := range map[string]string{
		"does not start like":     "a,b\n1,2\n",
		"cut short":               good[:len(good)/2],
		"claims 4294967295 bytes": "PAR1\x00\xff\xff\xff\xffPAR1",
		"exceeded max":            schemaOf(1<<30, ""),
		"over the limit":          schemaOf(limit.Fields+1, strings.Repeat(node(0), limit.Fields+1)),
		"claims 2147483647":       schemaOf(2, node(1<<31-1)+node(0)),
		"nested over":             schemaOf(1001, strings.Repeat(node(1), 1000)+node(0)),
		"invalid logical type":    schemaOf(2, node(1)+"\x48\x01n\x6c\x00\x00"),
	} {
		wantError(t, Table{Format: formatParquet}.Check(memoryFile("t.parquet", data)), ErrUnreadable, want)
	}
	wantWarnings(t, infer("t.parquet", "PARE\x00\x01\x00\x00\x00PARE"), "encrypted")
}

func TestCheckParquet(t *testing.T) {
	table := infer("t.parquet", parquetFile(t, "", intLeaf("a"), intLeaf("b")))
	must(t, table.Check(memoryFile("u", parquetFile(t, "", intLeaf("B"), intLeaf("a")))))
	other := parquetFile(t, "", leaf("a", parquet.Types.Int64, plainType), intLeaf("c"))
	wantError(t, table.Check(memoryFile("u", other)), ErrOtherColumns, "lacks b; adds c; a is bigint, not int")
	wantError(t, table.Check(memoryFile("u.csv", "a,b\n1,2\n")), ErrOtherColumns, "it is csv, not parquet")
}
