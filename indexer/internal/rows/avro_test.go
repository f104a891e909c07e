package rows

import (
	"bytes"
	"errors"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/catfs/catfs/catalog"
)

// avroOf writes each row in a block of its own.
func avroOf(t testing.TB, fields string, rows ...map[string]any) string {
	var out bytes.Buffer
	w, err := ocf.NewWriter(&out, avro.MustParse(`{"type":"record","name":"r","namespace":"n","fields":[`+fields+`]}`))
	must(t, err)
	for _, row := range rows {
		must(t, errors.Join(w.Encode(row), w.Flush()))
	}
	must(t, w.Close())
	return out.String()
}

func TestAvroTypes(t *testing.T) {
	q := query{Options: asJSON, files: files{"a.avro": avroOf(t, `
		{"name":"e","type":{"type":"enum","name":"E","symbols":["A","B"]}}, {"name":"again","type":["null","E"]},
		{"name":"wide","type":["int","long"]}, {"name":"either","type":["null","string","double"]},
		{"name":"d","type":{"type":"bytes","logicalType":"decimal","precision":5,"scale":2}},
		{"name":"u","type":{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}},
		{"name":"t","type":{"type":"long","logicalType":"timestamp-nanos"}}, {"name":"c","type":{"type":"int","logicalType":"time-millis"}},
		{"name":"m","type":{"type":"map","values":{"type":"array","items":"bytes"}}}`,
		map[string]any{
			"e": "B", "again": "A", "wide": int64(1) << 40, "either": 2.5, "d": big.NewRat(-5, 100), "u": [16]byte{15: 1},
			"t": time.Unix(0, -1), "c": time.Second, "m": map[string]any{"k": []any{[]byte{0}}},
		})}}
	q.gives(t, `{"e":"B","again":"A","wide":1099511627776,"either":{"member0":null,"member1":2.5},"d":-0.05,`+
		`"u":"00000000-0000-0000-0000-000000000001","t":"1969-12-31T23:59:59.999999999Z","c":"00:00:01","m":{"k":["\\x00"]}}`)
	table, err := q.open(t.Context())
	must(t, err)
	want, err := catalog.ParseColumns("e string, again string, wide bigint, either struct<member0:string,member1:double>, d decimal(5,2), " +
		"u string, t timestamp, c time(6), m map<string,array<binary>>")
	must(t, err)
	for i, column := range want {
		if table.Sampled.Columns[i] != column || table.Header()[i] != column {
			t.Errorf("sampled as %v and read as %v; want %v", table.Sampled.Columns[i], table.Header()[i], column)
		}
	}
}

func TestAvroFilesShareAHeader(t *testing.T) {
	query{files: files{
		"a.avro": avroOf(t, `{"name":"id","type":"int"}`, map[string]any{"id": 1}),
		"b.avro": avroOf(t, `{"name":"s","type":"string"},{"name":"ID","type":"long"}`, map[string]any{"s": "x", "ID": 2}),
	}}.gives(t, "id,s", "1,", "2,x")
	query{files: files{"a.avro": avroOf(t, `{"name":"next","type":["null","r"]}`)}}.fails(t, "holds itself")
}

func TestCutAvroIsAnErrorUnlessItIsAWholeFile(t *testing.T) {
	whole := avroOf(t, `{"name":"s","type":"string"}`, map[string]any{"s": "one"}, map[string]any{"s": "two"})
	for size := 1; size < len(whole); size++ {
		if cut := whole[:size]; !strings.HasSuffix(cut, whole[len(whole)-16:]) {
			query{files: files{"a.avro": cut}}.fails(t, "a.avro")
		}
	}
	for _, count := range []string{"\x00", "\x04"} {
		query{files: files{"a.avro": strings.Replace(whole, "\x02\x08\x06two", count+"\x08\x06two", 1)}}.fails(t, "does not hold the rows that it claims")
	}
}

func TestAvroRecordNeedsNoName(t *testing.T) {
	named := avroOf(t, `{"name":"id","type":"int"}`, map[string]any{"id": 1})
	unnamed := strings.NewReplacer(`"name":"r"`, `"name":"" `, `"namespace":"n"`, `"namespace":"" `, `"name":"n.r"`, `"name":""   `).Replace(named)
	if !strings.Contains(unnamed, `"name":""`) {
		t.Fatalf("the record still has a name: %q", unnamed)
	}
	query{files: files{"a.avro": unnamed}}.gives(t, "id", "1")
}

func TestAvroDatesInTheOldCalendarOfSpark(t *testing.T) {
	const schema = `{"type":"record","name":"r","fields":[{"name":"d","type":{"type":"int","logicalType":"date"}},{"name":"n","type":"int"}]}`
	for version, want := range map[string]string{"2.4.8": "1000-01-01,-354280", "3.5.0": "1000-01-06,-354280"} {
		var out bytes.Buffer
		w, err := ocf.NewWriter(&out, avro.MustParse(schema), ocf.WithMetadata(map[string][]byte{"org.apache.spark.version": []byte(version)}))
		must(t, err)
		must(t, errors.Join(w.Encode(map[string]any{"d": -354280, "n": -354280}), w.Close()))
		query{files: files{"a.avro": out.String()}}.gives(t, "d,n", want)
	}
}
