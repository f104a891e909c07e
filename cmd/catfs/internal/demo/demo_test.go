package demo

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// written calls Write and returns the files that it made, by relative path.
func written(t *testing.T, warehouse string) map[string][]byte {
	t.Helper()
	must(t, Write(warehouse))
	root, files := os.DirFS(warehouse), map[string][]byte{}
	must(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name], err = fs.ReadFile(root, name)
		}
		return err
	}))
	return files
}

func orderIDs(t *testing.T, data []byte) []int64 {
	t.Helper()
	r, err := file.NewParquetReader(bytes.NewReader(data))
	must(t, err)
	chunk, err := r.RowGroup(0).Column(r.MetaData().Schema.ColumnIndexByName("order_id"))
	must(t, err)
	ids := make([]int64, r.NumRows())
	_, _, err = chunk.(*file.Int64ColumnChunkReader).ReadBatch(r.NumRows(), ids, nil, nil)
	must(t, err)
	must(t, r.Close())
	return ids
}

func TestLayout(t *testing.T) {
	want := []string{
		"regions/regions.csv",
		"sales.db/customers/_SUCCESS",
		"sales.db/customers/part-00000.snappy.parquet",
		"sales.db/orders/_SUCCESS",
		"sales.db/orders/_temporary/0/_temporary/attempt_0001_m_000000_0/dt=2026-01-03/part-00000.snappy.parquet",
		"sales.db/orders/dt=2026-01-01/part-00000.snappy.parquet",
		"sales.db/orders/dt=2026-01-01/part-00001.snappy.parquet",
		"sales.db/orders/dt=2026-01-02/part-00000.snappy.parquet",
		"sales.db/orders/dt=2026-01-02/part-00001.snappy.parquet",
		"sales.db/orders/dt=2026-01-03/part-00000.snappy.parquet",
		"sales.db/orders/dt=2026-01-03/part-00001.snappy.parquet",
	}
	if got := slices.Sorted(maps.Keys(written(t, t.TempDir()))); !slices.Equal(got, want) {
		t.Errorf("files are %q, want %q", got, want)
	}
}

func TestOrdersAreNumberedInFileOrder(t *testing.T) {
	files := written(t, t.TempDir())
	var ids []int64
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasPrefix(name, "sales.db/orders/dt=") {
			ids = append(ids, orderIDs(t, files[name])...)
		}
	}
	if len(ids) != 360 {
		t.Fatalf("there are %d orders, want 360", len(ids))
	}
	for i, id := range ids {
		if id != int64(i+1) {
			t.Fatalf("order %d has id %d", i+1, id)
		}
	}
}

func TestEveryWarehouseIsTheSame(t *testing.T) {
	inEmpty, inMissing := written(t, t.TempDir()), written(t, filepath.Join(t.TempDir(), "new", "warehouse"))
	if !maps.EqualFunc(inEmpty, inMissing, bytes.Equal) {
		t.Error("two warehouses differ")
	}
}

func TestDirectoryInUseIsLeftAlone(t *testing.T) {
	warehouse := t.TempDir()
	must(t, os.Mkdir(filepath.Join(warehouse, "mine"), 0o755))
	if err := Write(warehouse); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("error is %v, want one that says not empty", err)
	}
	entries, err := os.ReadDir(warehouse)
	must(t, err)
	if len(entries) != 1 {
		t.Errorf("the directory has %d entries, want 1", len(entries))
	}
}
