package delta

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/warehouse"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func structOf(fields ...string) string {
	return `{"type":"struct","fields":[` + strings.Join(fields, ",") + `]}`
}

func fieldJSON(name, kind string) string { return `{"name":` + quoted(name) + `,"type":` + kind + `}` }

// opening returns the actions that make a table.
func opening(schema string, partitionColumns ...string) string {
	columns, _ := json.Marshal(append([]string{}, partitionColumns...))
	return fmt.Sprintf(`{"protocol":{"minReaderVersion":1}}
{"metaData":{"format":{"provider":"parquet"},"schemaString":%s,"partitionColumns":%s}}
`, quoted(schema), columns)
}

var idAndP = structOf(fieldJSON("id", `"long"`), fieldJSON("p", `"string"`))

// table is a directory whose log can be replaced.
type table string

func newTable(t testing.TB) table {
	root := table(t.TempDir())
	must(t, os.Mkdir(root.logFile(""), 0o755))
	return root
}

func (root table) logFile(name string) string { return filepath.Join(string(root), "_delta_log", name) }

func (root table) write(t testing.TB, files map[string]string) table {
	old, err := os.ReadDir(root.logFile(""))
	must(t, err)
	for _, e := range old {
		must(t, os.Remove(root.logFile(e.Name())))
	}
	for name, content := range files {
		must(t, os.WriteFile(root.logFile(name), []byte(content), 0o644))
	}
	return root
}

func (root table) load(t testing.TB, at string, earlier *logged.Version) (*logged.Version, error) {
	local := warehouse.NewLocal([]string{string(root)}, "")
	head, err := Format().Head(t.Context(), logged.Table{Root: string(root), Store: local, Local: local})
	must(t, err)
	return head.Load(t.Context(), at, earlier)
}

// filesOf returns each live file with its partition, sorted.
func (root table) filesOf(v *logged.Version) []string {
	files := map[string]bool{}
	for _, f := range v.Files {
		files[strings.TrimPrefix(f.Path, string(root)+"/")+" "+f.Partition] = true
	}
	return slices.Sorted(maps.Keys(files))
}

func nullable(name string, kind arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: kind, Nullable: true}
}

var (
	textType         = arrow.BinaryTypes.String
	checkpointSchema = arrow.NewSchema([]arrow.Field{
		nullable("add", arrow.StructOf(nullable("path", textType), nullable("partitionValues", arrow.MapOf(textType, textType)), nullable("size", arrow.PrimitiveTypes.Int64))),
		nullable("metaData", arrow.StructOf(nullable("format", arrow.StructOf(nullable("provider", textType))),
			nullable("schemaString", textType), nullable("partitionColumns", arrow.ListOf(textType)))),
		nullable("protocol", arrow.StructOf(nullable("minReaderVersion", arrow.PrimitiveTypes.Int32))),
	}, nil)
)

// checkpointOf writes lines of actions as Parquet.
func checkpointOf(t testing.TB, actions string, properties ...parquet.WriterProperty) string {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, checkpointSchema, strings.NewReader(actions), array.WithMultipleDocs())
	must(t, err)
	var out bytes.Buffer
	w, err := pqarrow.NewFileWriter(checkpointSchema, &out, parquet.NewWriterProperties(properties...), pqarrow.DefaultWriterProps())
	must(t, err)
	must(t, errors.Join(w.Write(batch), w.Close()))
	return out.String()
}

const firstCheckpoint = "00000000000000000000.checkpoint.parquet"
