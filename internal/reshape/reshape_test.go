package reshape

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var (
	int32Type  = Type{Kind: Int, Precision: 32}
	int64Type  = Type{Kind: Int, Precision: 64}
	stringType = Type{Kind: String}
)

func encode(t *testing.T, fields []arrow.Field, rows string, groupRows int64, properties ...parquet.WriterProperty) *File {
	t.Helper()
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	must(t, err)
	var out bytes.Buffer
	must(t, pqarrow.WriteTable(array.NewTableFromRecords(batch.Schema(), []arrow.RecordBatch{batch}), &out, groupRows, parquet.NewWriterProperties(properties...), pqarrow.DefaultWriterProps()))
	return open(t, out.Bytes())
}

func open(t *testing.T, content []byte) *File {
	t.Helper()
	f, err := Open(bytes.NewReader(content), int64(len(content)))
	must(t, err)
	return f
}

func rowsOf(t *testing.T, f *File) []any {
	t.Helper()
	rows := []any{}
	must(t, f.Records(t.Context(), nil, func(batch arrow.RecordBatch) error {
		text, err := batch.MarshalJSON()
		rows = append(rows, parse(t, string(text))...)
		return err
	}))
	return rows
}

func parse(t *testing.T, text string) (rows []any) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &rows))
	return rows
}

func toJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// generator makes random nested fields and rows, and evolves them as a table would.
type generator struct {
	*rand.Rand
	names int
}

func (g *generator) field(depth int) Field {
	g.names++
	f := Field{Name: fmt.Sprint("f", g.names), Required: g.IntN(3) == 0}
	switch g.IntN(2 + 3*min(depth, 1)) {
	case 0:
		f.Type = int32Type
	case 1:
		f.Type = stringType
	case 2:
		f.Kind, f.Fields = List, []Field{g.field(depth - 1)}
	case 3:
		f.Kind, f.Fields = Map, []Field{{Type: stringType, Required: true}, g.field(depth - 1)}
		f.Fields[1].Required = false
	default:
		f.Kind = Struct
		for range 1 + g.IntN(3) {
			f.Fields = append(f.Fields, g.field(depth-1))
		}
	}
	return f
}

func arrowField(f Field) arrow.Field {
	var parts []arrow.Field
	for _, part := range f.Fields {
		parts = append(parts, arrowField(part))
	}
	field := arrow.Field{Name: f.Name, Nullable: !f.Required, Type: arrow.BinaryTypes.String}
	switch f.Kind {
	case Int:
		field.Type = arrow.PrimitiveTypes.Int32
	case List:
		field.Type = arrow.ListOfField(parts[0])
	case Map:
		field.Type = arrow.MapOf(parts[0].Type, parts[1].Type)
	case Struct:
		field.Type = arrow.StructOf(parts...)
	}
	return field
}

func (g *generator) value(f Field) any {
	if !f.Required && g.IntN(4) == 0 {
		return nil
	}
	switch f.Kind {
	case Int:
		return g.IntN(1000) - 500
	case String:
		return fmt.Sprint("s", g.IntN(20))
	case Struct:
		row := map[string]any{}
		for _, part := range f.Fields {
			row[part.Name] = g.value(part)
		}
		return row
	}
	items := []any{}
	for range g.IntN(4) {
		item := g.value(f.Fields[0])
		if f.Kind == Map {
			item = map[string]any{"key": item, "value": g.value(f.Fields[1])}
		}
		items = append(items, item)
	}
	return items
}

func (g *generator) evolve(f Field) Field {
	f.Required, f.Fields = f.Required && g.IntN(2) == 0, slices.Clone(f.Fields)
	if f.Type == int32Type && g.IntN(2) == 0 {
		f.Type = int64Type
	}
	for i, part := range f.Fields {
		if f.Fields[i] = g.evolve(part); f.Kind == Struct {
			f.Fields[i].Name, f.Fields[i].Stored = part.Name+strings.Repeat("x", g.IntN(2)), []string{part.Name}
		}
	}
	if f.Kind != Struct {
		return f
	}
	f.Fields = slices.DeleteFunc(f.Fields, func(Field) bool { return g.IntN(4) == 0 })
	for len(f.Fields) == 0 || g.IntN(3) == 0 {
		added := g.field(2)
		if added.Required = false; added.Kind == String && g.IntN(2) == 0 {
			added.Default = []byte("default")
		}
		f.Fields = append(f.Fields, added)
	}
	g.Shuffle(len(f.Fields), func(i, j int) { f.Fields[i], f.Fields[j] = f.Fields[j], f.Fields[i] })
	return f
}

// project is the model: what a value becomes under an evolved field.
func project(value any, f Field) any {
	switch value := value.(type) {
	case map[string]any:
		row := map[string]any{}
		for _, part := range f.Fields {
			if row[part.Name] = nil; part.Stored != nil {
				row[part.Name] = project(value[part.Stored[0]], part)
			} else if part.Default != nil {
				row[part.Name] = "default"
			}
		}
		return row
	case []any:
		items := []any{}
		for _, item := range value {
			if pair, _ := item.(map[string]any); f.Kind == Map {
				items = append(items, map[string]any{"key": pair["key"], "value": project(pair["value"], f.Fields[1])})
			} else {
				items = append(items, project(item, f.Fields[0]))
			}
		}
		return items
	}
	return value
}

func TestRandomEvolutionsAndDeletesMatchTheModel(t *testing.T) {
	for seed := range uint64(120) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
		root := Field{Type: Type{Kind: Struct}, Required: true, Fields: []Field{g.field(3), g.field(2), g.field(1)}}
		evolved, deleted := g.evolve(root), roaring64.New()
		count, groupRows := 1+g.IntN(40), int64(1+g.IntN(20))
		if seed%40 == 0 { // more than a batch
			count, groupRows = batchLevels+500, 2*batchLevels
		}
		rows, want := []any{}, []any{}
		for i := range count {
			if rows = append(rows, g.value(root)); g.Uint64N(4) < seed%3 {
				deleted.Add(uint64(i))
			} else {
				want = append(want, project(rows[i], evolved))
			}
		}
		source := encode(t, arrowField(root).Type.(*arrow.StructType).Fields(), toJSON(rows), groupRows,
			parquet.WithDictionaryDefault(g.IntN(2) == 0), parquet.WithDictionaryPageSizeLimit(1+g.Int64N(400)), parquet.WithDataPageVersion(parquet.DataPageVersion(g.IntN(2))),
			parquet.WithBatchSize(1+g.Int64N(30)), parquet.WithDataPageSize(1+g.Int64N(int64(count)*4)))
		var first, second bytes.Buffer
		s := &Schema{Fields: evolved.Fields}
		must(t, source.Write(&first, s, Options{Deleted: deleted}))
		must(t, source.Write(&second, s, Options{Deleted: deleted}))
		written := open(t, first.Bytes())
		if got := rowsOf(t, written); !reflect.DeepEqual(got, parse(t, toJSON(want))) {
			t.Fatalf("seed %d: %s as %s\ngot  %.600s\nwant %.600s", seed, root.SQL(), evolved.SQL(), toJSON(got), toJSON(want))
		}
		if !bytes.Equal(first.Bytes(), second.Bytes()) {
			t.Fatalf("seed %d: two rewrites differ", seed)
		}
		if fits, err := source.Layout.Fits(&Schema{Fields: root.Fields}); !fits || err != nil {
			t.Fatalf("seed %d: a file does not fit its own schema %s: %v", seed, root.SQL(), err)
		}
	}
}

// Deletes alone take the path that cuts pages. Decoding the same chunk gives the statistics to compare with.
func TestCutPagesHaveTheRowsAndStatisticsOfDecodedOnes(t *testing.T) {
	held := map[bool]int{}
	for seed := range uint64(150) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 2))}
		inner := []Field{{Name: "n", Type: int32Type, Required: g.IntN(2) == 0}, {Name: "s", Type: stringType, Required: g.IntN(2) == 0}}
		root := Field{Type: Type{Kind: Struct}, Required: true, Fields: append([]Field{{Name: "in", Type: Type{Kind: Struct}, Fields: inner}}, inner...)}
		rows, want, deleted, share := []any{}, []any{}, roaring64.BitmapOf(0), g.Float64()
		for i := range 2 + g.Uint64N(300) {
			if rows = append(rows, g.value(root)); i == 0 || i > 1 && g.Float64() < share*share {
				deleted.Add(i)
			} else {
				want = append(want, rows[i])
			}
		}
		fields := arrowField(root).Type.(*arrow.StructType).Fields()
		source := encode(t, fields, toJSON(rows), 1000, parquet.WithDictionaryDefault(seed%2 == 0), parquet.WithDictionaryPageSizeLimit(1+g.Int64N(2000)),
			parquet.WithDataPageVersion(parquet.DataPageVersion(g.IntN(2))), parquet.WithBatchSize(1+g.Int64N(100)), parquet.WithDataPageSize(1+g.Int64N(300)))
		var out bytes.Buffer
		must(t, source.Write(&out, &Schema{Fields: root.Fields}, Options{Deleted: deleted}))
		cut, plain := open(t, out.Bytes()), encode(t, fields, toJSON(want), 1000)
		if got := rowsOf(t, cut); !reflect.DeepEqual(got, parse(t, toJSON(want))) {
			t.Fatalf("seed %d\ngot  %.600s\nwant %.600s", seed, toJSON(got), toJSON(want))
		}
		for i, column := range cut.Reader.MetaData().RowGroups[0].Columns {
			got, want := column.MetaData.Statistics, plain.Reader.MetaData().RowGroups[0].Columns[i].MetaData.Statistics
			if held[got.MinValue != nil]++; column.MetaData.EncodingStats != nil {
				t.Fatalf("seed %d: the column %d was decoded", seed, i)
			}
			if got.GetNullCount() != want.GetNullCount() || got.MinValue != nil && (!bytes.Equal(got.MinValue, want.MinValue) || !bytes.Equal(got.MaxValue, want.MaxValue)) {
				t.Fatalf("seed %d: the column %d has %v; want %v", seed, i, got, want)
			}
		}
	}
	if held[true] == 0 || held[false] == 0 {
		t.Errorf("the bounds were kept or dropped: %v", held)
	}
}

func TestConversions(t *testing.T) {
	decimal := func(precision, scale int32) Type { return Type{Kind: Decimal, Precision: precision, Scale: scale} }
	micros, nanos := Type{Kind: Timestamp, Precision: Micros}, &arrow.TimestampType{Unit: arrow.Nanosecond}
	for _, c := range []struct {
		from        arrow.DataType
		to          Type
		strict      bool
		value, want string
	}{
		{arrow.PrimitiveTypes.Int8, int64Type, true, `-128`, `-128`},
		{arrow.PrimitiveTypes.Int32, Type{Kind: Double}, true, `2147483647`, `2147483647`},
		{arrow.PrimitiveTypes.Float32, Type{Kind: Double}, true, `0.1`, `0.10000000149011612`},
		{arrow.PrimitiveTypes.Int64, decimal(25, 3), true, `-9223372036854775807`, `"-9223372036854775807"`},
		{&arrow.Decimal128Type{Precision: 5, Scale: 2}, decimal(12, 4), true, `"-1.25"`, `"-1.25"`},
		{&arrow.Decimal128Type{Precision: 5, Scale: 2}, decimal(38, 2), true, `"-999.75"`, `"-999.75"`},
		{arrow.FixedWidthTypes.Date32, micros, true, `"1969-12-31"`, `"1969-12-31T00:00:00"`},
		{nanos, micros, false, `"1969-12-31 23:59:59.999999999"`, `"1969-12-31T23:59:59.999999"`},
		{nanos, micros, true, `"1969-12-31 23:59:59.999999999"`, `has nanoseconds`},
		{&arrow.Decimal128Type{Precision: 5, Scale: 2}, decimal(3, 2), true, `"10.00"`, `too large for decimal(3,2)`},
		{&arrow.Decimal128Type{Precision: 5, Scale: 2}, decimal(9, 1), false, `"1.25"`, `is decimal(5,2), not decimal(9,1)`},
		{arrow.PrimitiveTypes.Int64, int32Type, false, `1`, `is bigint, not int`},
		{arrow.PrimitiveTypes.Int64, Type{Kind: Double}, false, `1`, `is bigint, not double`},
		{arrow.FixedWidthTypes.Timestamp_us, micros, true, `1`, `is timestamp, not timestamp_ntz`},
		{arrow.BinaryTypes.String, int32Type, false, `"1"`, `is string, not int`},
	} {
		var out bytes.Buffer
		source := encode(t, []arrow.Field{{Name: "V", Type: c.from, Nullable: true}}, `[{"V":`+c.value+`},{"V":null}]`, 10)
		if err := source.Write(&out, &Schema{Fields: []Field{{Name: "v", Type: c.to}}}, Options{Strict: c.strict}); err != nil {
			if json.Valid([]byte(c.want)) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s to %s: %v; want %s", c.from, c.to.name(), err, c.want)
			}
		} else if got := toJSON(rowsOf(t, open(t, out.Bytes()))); got != `[{"v":`+c.want+`},{"v":null}]` {
			t.Errorf("%s to %s: %s; want %s", c.from, c.to.name(), got, c.want)
		}
	}
}

func TestInt96BeyondNanosecondsKeepsItsYear(t *testing.T) {
	root := schema.MustGroup(schema.NewGroupNode("schema", parquet.Repetitions.Required, schema.FieldList{schema.NewInt96Node("v", parquet.Repetitions.Required, -1)}, -1))
	var stored, out bytes.Buffer
	w := file.NewParquetWriter(&stored, root)
	group, err := w.AppendRowGroupChecked()
	must(t, err)
	chunk, err := group.NextColumn()
	must(t, err)
	const lastJulianDay = 5373484
	value := parquet.Int96(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, 1000), lastJulianDay))
	_, err = chunk.(*file.Int96ColumnChunkWriter).WriteBatch([]parquet.Int96{value}, nil, nil)
	must(t, err)
	must(t, w.Close())
	must(t, open(t, stored.Bytes()).Write(&out, &Schema{Fields: []Field{{Name: "v", Type: Type{Kind: Timestamp, Precision: Micros, UTC: true}}}}, Options{}))
	if got := toJSON(rowsOf(t, open(t, out.Bytes()))); got != `[{"v":"9999-12-31T00:00:00.000001Z"}]` {
		t.Error(got)
	}
}

func TestRowsThatEnterATableLoseNothing(t *testing.T) {
	source := encode(t, []arrow.Field{{Name: "a", Type: arrow.PrimitiveTypes.Int32, Nullable: true}}, `[{"a":null}]`, 10)
	for words, fields := range map[string][]Field{
		"has no column a": {{Name: "b", Type: int32Type}},
		"a has a null":    {{Name: "a", Type: int32Type, Required: true}},
		"lacks b":         {{Name: "a", Type: int32Type}, {Name: "b", Type: int32Type, Required: true}},
	} {
		if err := source.Write(io.Discard, &Schema{Fields: fields}, Options{Strict: true}); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%v; want %q", err, words)
		}
	}
}

func TestCorruptFileIsAnErrorOrKeepsItsRowCount(t *testing.T) {
	g := &generator{Rand: rand.New(rand.NewPCG(7, 1))}
	root := Field{Type: Type{Kind: Struct}, Required: true, Fields: []Field{g.field(3), g.field(2)}}
	var rows []any
	for range 30 {
		rows = append(rows, g.value(root))
	}
	source := encode(t, arrowField(root).Type.(*arrow.StructType).Fields(), toJSON(rows), 10)
	sound, err := io.ReadAll(io.NewSectionReader(source.source, 0, source.size))
	must(t, err)
	refused := 0
	for range 300 {
		content := bytes.Clone(sound)
		content[g.IntN(len(content))] ^= byte(1 + g.IntN(255))
		var out bytes.Buffer
		f, err := Open(bytes.NewReader(content), int64(len(content)))
		if err == nil {
			err = f.Write(&out, &Schema{Fields: root.Fields}, Options{Deleted: roaring64.BitmapOf(0, 10, 20)})
		}
		if err != nil {
			refused++
		} else if got := open(t, out.Bytes()).Reader.NumRows(); got != 27 {
			t.Errorf("a corrupt file gave %d rows, and no error", got)
		}
	}
	if refused == 0 {
		t.Error("no corruption was noticed")
	}
}
