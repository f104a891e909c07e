package rows

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/catfs/catfs/internal/limit/limittest"
)

// FuzzDamagedFiles overwrites part of a Parquet or Avro file. It must be refused cheaply, or give as many rows as before, each of them JSON.
func FuzzDamagedFiles(f *testing.F) {
	const count = 6
	fields := []arrow.Field{column("id", longs), column("s", strs), column("l", arrow.ListOf(arrow.StructOf(column("a", strs))))}
	rows := "[" + strings.Repeat(`{"id":1,"s":"abc","l":[{"a":"x"},null]},`, count-1) + "{}]"
	record := map[string]any{"id": int64(1), "m": map[string]any{"k": []any{"x"}}}
	sound := [][2]string{
		{"a.parquet", parquetOf(f, fields, rows, noStats)},
		{"a.parquet", parquetOf(f, fields, rows, noStats, parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDataPageVersion(parquet.DataPageV2))},
		{"a.parquet", parquetOf(f, fields, rows, noStats, parquet.WithDictionaryDefault(false),
			parquet.WithEncodingFor("id", parquet.Encodings.DeltaBinaryPacked), parquet.WithEncodingFor("s", parquet.Encodings.DeltaByteArray))},
		{"a.avro", avroOf(f, `{"name":"id","type":["null","long"]},{"name":"m","type":{"type":"map","values":{"type":"array","items":"string"}}}`,
			record, record, record, record, record, record)},
	}
	for i := range sound {
		f.Add(uint8(i), uint16(0), []byte{})
		f.Add(uint8(i), uint16(30), []byte{0xfe, 0xff, 0xff, 0xff, 0x07})
	}
	f.Fuzz(func(t *testing.T, which uint8, at uint16, patch []byte) {
		file := sound[int(which)%len(sound)]
		data := []byte(file[1])
		copy(data[int(at)%len(data):], patch[:min(len(patch), 8)]) // more could write another file that is sound
		limittest.Bounded(t, 256*limittest.MiB, func() {
			text, err := query{files: files{file[0]: string(data)}, Options: asJSON}.run()
			if err == nil && strings.Count(text, "\n") != count || err != nil && len(patch) == 0 {
				t.Fatalf("got %.2000q, %v", text, err)
			}
			for line := range strings.Lines(text) {
				if err == nil && !json.Valid([]byte(line)) {
					t.Errorf("%q is not JSON", line)
				}
			}
		})
	})
}

// FuzzText checks that values which the standard library writes as CSV or JSON come back.
func FuzzText(f *testing.F) {
	f.Add("a,\"b\"\n c", `\é `)
	f.Fuzz(func(t *testing.T, one, other string) {
		one, other = "x"+one+"x", "y"+other
		if !utf8.ValidString(one+" "+other) || strings.ContainsFunc(one+other, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' }) {
			return
		}
		var asCSV bytes.Buffer
		object, err := json.Marshal(map[string]string{"a": one, "b": other})
		must(t, errors.Join(err, csv.NewWriter(&asCSV).WriteAll([][]string{{"a", "b"}, {one, other}})))
		for _, q := range []query{
			{files: files{"t.csv": asCSV.String()}, declared: map[string]string{"header": "true", "sep": ",", "quote": `"`, "escape": `"`, "multiLine": "true"}},
			{files: files{"t.json": string(object)}},
		} {
			q.Options, q.columns = asJSON, "a string, b string"
			text, err := q.run()
			var got struct{ A, B string }
			if err = errors.Join(err, json.Unmarshal([]byte(text), &got)); err != nil || got.A != one || got.B != other {
				t.Errorf("%q gives %q, %v", q.files, text, err)
			}
		}
	})
}

func TestARecordThatNestsWithoutEnd(t *testing.T) {
	q := query{files: files{"t.json": limittest.Nest(`{"`+strings.Repeat("k", 100)+`":`, "1", "}", 9000)}}
	limittest.Refused(t, 64*limittest.MiB, func() error { _, err := q.run(); return err }, "nested over 500 deep: flatten it")
}
