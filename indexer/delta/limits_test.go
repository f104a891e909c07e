package delta

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	pqmetadata "github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/catfs/catfs/internal/footer"
	"github.com/catfs/catfs/internal/limit"
	"github.com/catfs/catfs/internal/limit/limittest"
)

func nestedSchema(depth int) string {
	return limittest.Nest(`{"type":"struct","fields":[{"name":"a","type":`, `"long"`, `}]}`, depth)
}

func withFooter(t *testing.T, checkpoint string, change func(*pqmetadata.FileMetaData)) string {
	encoded, err := footer.Read(io.NewSectionReader(strings.NewReader(checkpoint), 0, int64(len(checkpoint))))
	must(t, err)
	meta, err := pqmetadata.NewFileMetaData(encoded, nil)
	must(t, err)
	change(meta)
	out := bytes.NewBufferString(checkpoint)
	length, err := meta.WriteTo(out, nil)
	must(t, err)
	return string(binary.LittleEndian.AppendUint32(out.Bytes(), uint32(length))) + footer.Magic
}

func TestLogsPastTheLimits(t *testing.T) {
	sound := opening(idAndP)
	manyRows := withFooter(t, checkpointOf(t, sound), func(meta *pqmetadata.FileMetaData) { meta.NumRows = maxActions + 1 })
	commit := func(text string) map[string]string { return map[string]string{commitName(0): text} }
	for name, test := range map[string]struct {
		files     map[string]string
		mebibytes uint64
		cause     string
	}{
		"deep action": {commit(sound + `{"commitInfo":{"operation":` + strings.Repeat("[", 1<<20)), 4, "exceeded max depth: restore it"},
		"long path":   {commit(sound + `{"add":{"path":"` + strings.Repeat("a/", 1<<19) + `"}}`), 16, "over 4096 bytes: restore"},
		"deep schema": {commit(opening(nestedSchema(3000))), 4, "nested over 500 deep"},
		"deep lists":  {commit(opening(structOf(fieldJSON("a", limittest.Nest(`{"type":"array","elementType":`, `"long"`, "}", limit.Depth+1))))), 4, "nested over 500 deep"},
		"wide schema": {commit(opening(structOf(slices.Repeat([]string{"{}"}, 8*limit.Fields)...))), 32, "over 100000 fields"},
		"huge scale":  {commit(opening(structOf(fieldJSON("d", `"decimal(9,2000000000)"`)))), 4, "has the type decimal(9,2000000000)"},
		"partitions":  {commit(opening(idAndP, slices.Repeat([]string{"p"}, 101)...)), 4, "over 100 partition columns"},
		"rows":        {map[string]string{firstCheckpoint: manyRows}, 4, "over 100 million actions: restore it"},
	} {
		t.Run(name, func(t *testing.T) {
			root := newTable(t).write(t, test.files)
			limittest.Refused(t, test.mebibytes*limittest.MiB, func() error { _, err := root.load(t, "", nil); return err }, test.cause)
		})
	}
	t.Run("sparse", func(t *testing.T) {
		root := newTable(t)
		limittest.Sparse(t, root.logFile(commitName(0)), sound)
		limittest.Refused(t, limittest.MiB, func() error { _, err := root.load(t, "", nil); return err }, "over 16 GiB: restore it")
	})
}

func TestAChunkOfNegativeSizeDoesNotEndTheProcess(t *testing.T) {
	damaged := withFooter(t, checkpointOf(t, opening(idAndP)), func(meta *pqmetadata.FileMetaData) {
		meta.RowGroups[0].Columns[0].MetaData.TotalCompressedSize = -128
	})
	root := newTable(t).write(t, map[string]string{firstCheckpoint: damaged})
	limittest.Refused(t, 4*limittest.MiB, func() error { _, err := root.load(t, "", nil); return err }, "is corrupt", "restore it")
}

func TestArrowsOwnSchemaInACheckpointIsIgnored(t *testing.T) {
	adds := checkpointSchema.Field(0).Type.(*arrow.StructType).Fields()
	adds[2].Type = arrow.BinaryTypes.LargeString
	other := arrow.NewSchema(append([]arrow.Field{nullable("add", arrow.StructOf(adds...))}, checkpointSchema.Fields()[1:]...), nil)
	checkpoint := withFooter(t, checkpointOf(t, opening(idAndP)+`{"add":{"path":"f"}}`), func(meta *pqmetadata.FileMetaData) {
		values := meta.KeyValueMetadata()
		must(t, values.Append("ARROW:schema", base64.StdEncoding.EncodeToString(flight.SerializeSchema(other, memory.DefaultAllocator))))
		meta.FileMetaData.KeyValueMetadata = values
	})
	root := newTable(t).write(t, map[string]string{firstCheckpoint: checkpoint})
	if v, err := root.load(t, "", nil); err != nil || !slices.Equal(root.filesOf(v), []string{"f "}) {
		t.Error(v, err)
	}
}

func TestTheLimitIsForEachAction(t *testing.T) {
	defer func(usual int64) { maxActionBytes = usual }(maxActionBytes)
	maxActionBytes = limittest.MiB
	padding := func(bytes int) string { return `{"txn":"` + strings.Repeat("x", bytes) + `"}` + "\n" }
	root := newTable(t).write(t, map[string]string{
		commitName(0): opening(idAndP) + strings.Repeat(padding(limittest.MiB-20), 2) + `{"add":{"path":"last"}}`, commitName(1): padding(16 * limittest.MiB),
	})
	v, err := root.load(t, "v0", nil)
	if err != nil || len(v.Files) != 1 {
		t.Fatal(v, err)
	}
	limittest.Refused(t, 5*limittest.MiB, func() error { _, err := root.load(t, "", v); return err }, "action 1 is over 1 MiB: restore it")
}

func TestLogsWithinTheLimits(t *testing.T) {
	fields := make([]string, 5000)
	for i := range fields {
		fields[i] = fieldJSON(fmt.Sprint("c", i), `"long"`)
	}
	deepAndWide := strings.Replace(nestedSchema(limit.Depth-1), `"long"`, structOf(fields...), 1)
	root := newTable(t).write(t, map[string]string{commitName(0): opening(deepAndWide) + `{"add":{"path":"last"}}`})
	limittest.Bounded(t, 64*limittest.MiB, func() {
		if v, err := root.load(t, "", nil); err != nil || len(v.Files) != 1 {
			t.Error(v, err)
		}
	})
}

func TestACheckpointThatRepeatsALongValueIsReadInSmallBatches(t *testing.T) {
	const rows = 4000
	long, short := strings.Repeat("a", 1<<20), `{"add":{"path":"f"}}`
	// The long path is the dictionary's first entry, and the rows all use its second, until the two change places.
	data := checkpointOf(t, `{"add":{"path":"`+long+`"}}`+strings.Repeat(short, rows)+opening(idAndP), parquet.WithStats(false), parquet.WithDictionaryPageSizeLimit(1<<30))
	entry := func(text string) string {
		return string(binary.LittleEndian.AppendUint32(nil, uint32(len(text)))) + text
	}
	root := newTable(t).write(t, map[string]string{firstCheckpoint: strings.Replace(data, entry(long)+entry("f"), entry("f")+entry(long), 1)})
	limittest.Refused(t, 1100*limittest.MiB, func() error { _, err := root.load(t, "", nil); return err }, "over 4096 bytes")
}
