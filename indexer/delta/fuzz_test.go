package delta

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/indexer/internal/partition"
	"github.com/catfs/catfs/internal/limit/limittest"
	"github.com/catfs/catfs/internal/predicate"
	"github.com/catfs/catfs/internal/reshape"
	"github.com/catfs/catfs/warehouse"
)

// FuzzCommits puts any text after a sound commit. Unless that is refused, the table must be what a plain replay makes of it.
func FuzzCommits(f *testing.F) {
	const first = `{"add":{"path":"a","partitionValues":{"p":"x"}}}` + "\n" + `{"add":{"path":"b%20c","partitionValues":{"p":null}}}`
	for _, seed := range []string{
		`{"remove":{"path":"./a"}}{"add":{"path":"d/../e","size":1,"partitionValues":{"P":"a/.."}}}`,
		`{"add":{"path":"a","partitionValues":{"p":"y"},"deletionVector":{"storageType":"u","pathOrInlineDv":"ab^-aqEH.-t@S}K{vb[*k^","offset":4}}}` + "\n" + `{"remove":{"path":"a"}}`,
		`{"add":{"path":"s3a://b/k","partitionValues":[{"key":"p","value":"."}]}} {"add":{"path":"file:/t/f","partitionValues":{}}}`,
		`{"commitInfo":{"operation":1}} {"add":{"path":"hdfs://h/f"}} {"remove":{"path":"hdfs://h/f"}}`,
		`{"add":{"path":"a%00","partitionValues":{}}}`, `{"add":{"path":"n","size":-1,"partitionValues":{}}}`, `{"remove":{"path":"a"}}{"remove":{"pa`,
		opening(structOf(fieldJSON(".", `"date"`), fieldJSON("m", `{"type":"map","keyType":"string","valueType":"decimal(5,2)"}`)), "."),
	} {
		f.Add(seed)
	}
	root := newTable(f)
	f.Fuzz(func(t *testing.T, second string) {
		root.write(t, map[string]string{commitName(0): opening(idAndP, "p") + first, commitName(1): second})
		before, err := root.load(t, "v0", nil)
		must(t, err)
		v, err := root.load(t, "", nil)
		advanced, advanceErr := root.load(t, "", before)
		if (err == nil) != (advanceErr == nil) || len(before.Files) != 2 {
			t.Fatalf("from the start: %v; from the version before, which now has %d files: %v", err, len(before.Files), advanceErr)
		}
		if err != nil {
			return
		}
		if !slices.Equal(root.filesOf(v), root.filesOf(advanced)) {
			t.Fatalf("%q from the start, and %q from the version before", root.filesOf(v), root.filesOf(advanced))
		}
		if *v.Number == 0 {
			if second = ""; len(v.Warnings) == 0 {
				t.Fatal("a commit is left out in silence")
			}
		}
		var got []string
		for _, file := range v.Files {
			got = append(got, file.Path)
			checkFile(t, v, file)
		}
		if slices.Sort(got); !slices.Equal(got, replayPlainly(t, string(root), first+second)) {
			t.Fatalf("got %q, want %q", got, replayPlainly(t, string(root), first+second))
		}
	})
}

func checkFile(t *testing.T, v *logged.Version, file logged.File) {
	if !warehouse.IsObject(file.Path) && !warehouse.IsClean(file.Path) || strings.ContainsRune(file.Path, 0) || file.Size < 0 {
		t.Fatalf("the file %q has %d bytes", file.Path, file.Size)
	}
	if len(v.PartitionColumns) == 0 {
		return
	}
	if spec, err := partition.Parse(file.Partition, v.PartitionColumns); err != nil || len(spec) != len(v.PartitionColumns) || strings.Contains("/"+file.Partition, "/.") {
		t.Fatalf("the partition %q is not one visible directory for each of %v: %v", file.Partition, v.PartitionColumns, err)
	}
}

// replayPlainly keeps the last add of each file, unless a remove with the same vector follows.
func replayPlainly(t *testing.T, root, actions string) []string {
	type file struct {
		Path           string
		DeletionVector *struct {
			StorageType, PathOrInlineDv string
			Offset                      int64
		}
	}
	place := func(f *file) (where, vector string) {
		if where, _ = resolve(root, f.Path); where == "" {
			where = f.Path
		}
		if v := f.DeletionVector; v != nil {
			vector = fmt.Sprint(v.StorageType+v.PathOrInlineDv, "@", v.Offset)
		}
		return where, vector
	}
	live := map[string]string{}
	for decoder := json.NewDecoder(strings.NewReader(actions)); decoder.More(); {
		var a struct{ Add, Remove *file }
		must(t, decoder.Decode(&a))
		if a.Remove != nil {
			if where, vector := place(a.Remove); live[where] == vector {
				delete(live, where)
			}
		}
		if a.Add != nil {
			where, vector := place(a.Add)
			live[where] = vector
		}
	}
	return slices.Sorted(maps.Keys(live))
}

// FuzzFilePath checks that a name which a writer has escaped leads back to it.
func FuzzFilePath(f *testing.F) {
	f.Add("p=a%20b/é +:?#.parquet")
	f.Fuzz(func(t *testing.T, name string) {
		if !warehouse.IsClean("/"+name) || name == "" || strings.ContainsRune(name, 0) || len(name) > 1000 {
			return
		}
		escaped := (&url.URL{Path: name}).String()
		for uri, want := range map[string]string{
			escaped: path.Join("/t", name), (&url.URL{Scheme: "file", Path: "/" + name}).String(): "/" + name,
			(&url.URL{Scheme: "s3a", Host: "b", Path: "/" + name}).String(): "s3://b/" + name,
		} {
			if got, err := resolve("/t", uri); got != want || err != nil {
				t.Errorf("%q leads to %q, %v", uri, got, err)
			}
		}
	})
}

// FuzzLogNames lays out a log whose version N has the files 0 to N, less some of its files and with strays. It must be whole or refused.
func FuzzLogNames(f *testing.F) {
	f.Add(uint16(0), "_last_checkpoint")
	f.Add(uint16(0b100_0111), "00000000000000000002.checkpoint.0000000003.0000000002.parquet")
	f.Add(uint16(0b100_0111), "00000000000000000002.checkpoint.0000000000.0000000002.parquet")
	f.Add(uint16(0b10), "00000000000000000001.00000000000000000002.compacted.json")
	add := func(n int) string { return fmt.Sprintf(`{"add":{"path":"%d"}}`, n) + "\n" }
	empty := checkpointOf(f, "{}")
	all := [][2]string{
		{commitName(0), opening(idAndP) + add(0)}, {commitName(1), add(1)}, {commitName(2), add(2)}, {commitName(3), add(3)}, {commitName(4), add(4)},
		{"00000000000000000002.checkpoint.0000000001.0000000002.parquet", checkpointOf(f, opening(idAndP)+add(0))},
		{"00000000000000000002.checkpoint.0000000002.0000000002.parquet", checkpointOf(f, add(1)+add(2))},
		{"00000000000000000001.checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json", opening(idAndP) + add(0) + add(1)},
	}
	root := newTable(f)
	f.Fuzz(func(t *testing.T, missing uint16, stray string) {
		files := map[string]string{}
		if stray != "" && len(stray) < 200 && !strings.ContainsAny(stray, "/\x00") && stray[0] != '.' {
			files[stray] = empty
		}
		for i, file := range all {
			if delete(files, file[0]); missing>>i&1 == 0 {
				files[file[0]] = file[1]
			}
		}
		v, err := root.write(t, files).load(t, "", nil)
		if err != nil {
			if missing == 0 && !strings.HasPrefix(stray, "0") {
				t.Fatal(err)
			}
			return
		}
		if _, hasNext := files[commitName(*v.Number+1)]; int64(len(v.Files)) != *v.Number+1 || hasNext {
			t.Fatalf("the version %d has %q", *v.Number, root.filesOf(v))
		}
	})
}

// FuzzCheckpoint damages a checkpoint. No page has a checksum, so a value may change, but it must be refused cheaply or give well-formed files.
func FuzzCheckpoint(f *testing.F) {
	actions := opening(idAndP, "p")
	for i := range 20 {
		actions += fmt.Sprintf(`{"add":{"path":"f%d","size":%[1]d,"partitionValues":[{"key":"p","value":"%d"}]}}`, i, i%3)
	}
	sound := []string{
		checkpointOf(f, actions, parquet.WithStats(false)),
		checkpointOf(f, actions, parquet.WithStats(false), parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(false)),
		checkpointOf(f, actions, parquet.WithStats(false), parquet.WithCompression(compress.Codecs.Zstd), parquet.WithDataPageVersion(parquet.DataPageV2)),
	}
	for i := range sound {
		f.Add(uint8(i), uint16(0), []byte{})
		f.Add(uint8(i), uint16(7), []byte{0xfe, 0xff, 0xff, 0xff, 0x07})
	}
	root := newTable(f)
	f.Fuzz(func(t *testing.T, which uint8, at uint16, patch []byte) {
		data := []byte(sound[int(which)%len(sound)])
		copy(data[int(at)%len(data):], patch)
		root.write(t, map[string]string{firstCheckpoint: string(data)})
		var v *logged.Version
		var err error
		limittest.Bounded(t, 256*limittest.MiB, func() { v, err = root.load(t, "", nil) })
		if len(patch) == 0 && (err != nil || len(v.Files) != 20) {
			t.Fatal(v, err)
		}
		for i := 0; err == nil && i < len(v.Files); i++ {
			checkFile(t, v, v.Files[i])
		}
	})
}

// FuzzSchema checks that the types of a schema that is taken are SQL, with its columns in their order.
func FuzzSchema(f *testing.F) {
	f.Add(idAndP)
	f.Add(structOf(fieldJSON("a`b", structOf(fieldJSON("c", `{"type":"array","elementType":"varchar(3)","containsNull":true}`))), fieldJSON("d", `"decimal(38, 2)"`)))
	f.Add(structOf(fieldJSON("d", `"decimal(2000000000,2000000000)"`)))
	f.Add(structOf(fieldJSON("l", `{"type":"array","elementType":"long","fields":[`+fieldJSON("x", `"long"`)+`]}`)))
	f.Fuzz(func(t *testing.T, text string) {
		s := &state{protocol: &protocol{}, metadata: &metadata{SchemaString: text}}
		schema, _, err := s.schema()
		if err != nil {
			return
		}
		if !json.Valid([]byte(text)) {
			t.Fatal("it is not JSON")
		}
		var check func(fields []reshape.Field)
		check = func(fields []reshape.Field) {
			for _, field := range fields {
				if parts, fixed := map[reshape.Kind]int{reshape.List: 1, reshape.Map: 2}[field.Kind], field.Kind != reshape.Struct; fixed && len(field.Fields) != parts {
					t.Fatalf("%s has %d parts", field.SQL(), len(field.Fields))
				}
				if check(field.Fields); len(field.Fields) == 0 {
					_, err := catalog.ParseColumns("c " + field.SQL())
					must(t, err)
				}
			}
		}
		check(schema.Fields)
	})
}

// FuzzStatistics writes one value's statistics as writers do, cut and rounded. A filter for that value must keep the file.
func FuzzStatistics(f *testing.F) {
	f.Add("it's long\uFFFD?", int64(1767225600123456), 0.1, uint8(4), `{"minValues":{"c":1e999},"maxValues":{"c":"x"},"nullCount":{"c":[]}}`)
	f.Fuzz(func(t *testing.T, word string, whole int64, fraction float64, cut uint8, anything string) {
		if !utf8.ValidString(word) || math.IsNaN(fraction) || math.IsInf(fraction, 0) {
			return
		}
		prefix := string([]rune(word)[:min(int(cut), utf8.RuneCountInString(word))])
		moment, double := time.UnixMicro(whole%(1<<55)).UTC(), strconv.FormatFloat(fraction, 'g', -1, 64)
		millis := quoted(moment.Format("2006-01-02T15:04:05.000Z"))
		rounded := strconv.FormatFloat(float64(whole)/100, 'g', -1, 64)
		for _, c := range []struct {
			reshape.Type
			literal, least, most string
		}{
			{simpleTypes["string"], "'" + strings.ReplaceAll(word, "'", "''") + "'", quoted(prefix), quoted(prefix + "\uFFFD")},
			{simpleTypes["long"], fmt.Sprint(whole), fmt.Sprint(whole), fmt.Sprint(whole)},
			{simpleTypes["double"], double, double, double},
			{simpleTypes["timestamp"], "'" + moment.Format(time.RFC3339Nano) + "'", millis, millis},
			{reshape.Type{Kind: reshape.Decimal, Precision: 22, Scale: 2}, fmt.Sprint(whole, "e-2"), rounded, rounded},
		} {
			column := logged.Column{{Name: "c", Stored: []string{"c"}, Type: c.Type}}
			p, err := predicate.Parse("c = " + c.literal)
			must(t, err)
			filter, err := p.Bind(reshape.Columns(column), time.UTC)
			must(t, err)
			written := fmt.Sprintf(`{"numRecords":1,"nullCount":{"c":0},"minValues":{"c":%s},"maxValues":{"c":%s}}`, c.least, c.most)
			if !filter.MayMatch([]predicate.Range{parseStatistics(written).rangeOf(column)}) {
				t.Errorf("%s is not found in %s", c.literal, written)
			}
			if !filter.MayMatch([]predicate.Range{parseStatistics(anything).rangeOf(column)}) && !strings.Contains(anything, "{") {
				t.Errorf("%q rules out %s", anything, c.literal)
			}
		}
	})
}

func encodeZ85(data []byte) (text string) {
	for word := range slices.Chunk(data, 4) {
		var digits [5]byte
		for i, n := 4, binary.BigEndian.Uint32(word); i >= 0; i, n = i-1, n/85 {
			digits[i] = z85Digits[n%85]
		}
		text += string(digits[:])
	}
	return text
}

// FuzzZ85 checks that text and bytes map one to one, and that a vector's descriptor names a file of that UUID or is refused.
func FuzzZ85(f *testing.F) {
	if data, err := decodeZ85("HelloWorld"); string(data) != "\x86\x4f\xd2\x6f\xb5\x59\xf7\x5b" || err != nil {
		f.Fatalf("the specification's example is %x, %v", data, err)
	}
	for _, seed := range []string{"HelloWorld", "%nSc0", "%nSc1", "ab^-aqEH.-t@S}K{vb[*k^", "^Bg9^0rr910000000000iXQKl0rr91000005c8Xg0rr91"} {
		f.Add(seed, int64(34))
	}
	f.Fuzz(func(t *testing.T, text string, size int64) {
		if data, err := decodeZ85(text); err == nil && encodeZ85(data) != text {
			t.Errorf("%q gives %x", text, data)
		}
		words := []byte(text[:len(text)&^3])
		if data, err := decodeZ85(encodeZ85(words)); err != nil || !slices.Equal(data, words) {
			t.Errorf("%x comes back as %x, %v", words, data, err)
		}
		if positions, err := (&vector{PathOrInlineDv: text, SizeInBytes: size, Cardinality: 1}).inline(); err == nil && len(positions.ToArray()) != 1 {
			t.Errorf("one row is claimed, and it has %v", positions)
		}
		if file, err := (&vector{StorageType: "u", PathOrInlineDv: text}).path("/t"); err == nil {
			id, _ := decodeZ85(text[len(text)-20:])
			if !warehouse.IsClean(file) || strings.ReplaceAll(path.Base(file), "-", "") != fmt.Sprintf("deletion_vector_%x.bin", id) {
				t.Errorf("%q names %s", text, file)
			}
		}
	})
}
