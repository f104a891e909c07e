package tests

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// parquetFile returns a file of one row, with one bigint column.
func parquetFile(t *testing.T, column string) []byte { return parquetFileOf(t, column, 1) }

func parquetFileOf(t *testing.T, column string, values ...int64) []byte {
	t.Helper()
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required,
		schema.FieldList{schema.NewInt64Node(column, parquet.Repetitions.Required, -1)}, -1)
	must(t, err)
	var out bytes.Buffer
	writer := file.NewParquetWriter(&out, root)
	rows, err := writer.AppendRowGroupChecked()
	must(t, err)
	chunk, err := rows.NextColumn()
	must(t, err)
	_, err = chunk.(*file.Int64ColumnChunkWriter).WriteBatch(values, nil, nil)
	must(t, err)
	must(t, writer.Close())
	return out.Bytes()
}

// wantIDs checks the values of the one column that the files below a directory have.
func (l *lake) wantIDs(dir, column string, want ...int64) {
	l.Helper()
	names, err := find(dir)
	must(l.T, err)
	var got []int64
	for _, name := range names {
		reader, err := file.NewParquetReader(strings.NewReader(l.read(dir + "/" + name)))
		must(l.T, err)
		if s := reader.MetaData().Schema; s.NumColumns() != 1 || s.Column(0).Name() != column {
			l.Fatalf("%s has %s; want only %s", name, s, column)
		}
		for i := range reader.NumRowGroups() {
			chunk, err := reader.RowGroup(i).Column(0)
			must(l.T, err)
			values := make([]int64, reader.RowGroup(i).NumRows())
			_, _, err = chunk.(*file.Int64ColumnChunkReader).ReadBatch(int64(len(values)), values, nil, nil)
			must(l.T, err)
			got = append(got, values...)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		l.Errorf("%s has the rows %v; want %v", dir, got, want)
	}
}

type column struct{ Name, Type string }

// tableJSON and statusJSON spell out the keys that scripts rely on.
type tableJSON struct {
	ID, Identifier, Format, Kind, Location, Freshness, Error string
	Columns                                                  []column
	PartitionColumns                                         []column `json:"partition_columns"`
	Buckets                                                  *struct{ IDs []int }
	Options, Properties                                      map[string]string
	Files, Bytes                                             *int
	Warnings                                                 []string
}

func (d tableJSON) warned() string { return strings.Join(d.Warnings, "\n") }

func (l *lake) describe(table string) tableJSON {
	l.Helper()
	return decode[tableJSON](l.T, l.read(l.table(table+"/.meta/table.json")))
}

type statusJSON struct {
	PID, Watches, Polled, Overflows int
	Socket                          string
	Warnings                        []string
	Catalogs                        []struct {
		Name, Warehouse string
		Loaded          bool
		Requests        int
	}
	Cache struct {
		Bytes, Entries, Hits, Misses, Evictions int
		MaxBytes                                int     `json:"max_bytes"`
		TTL                                     float64 `json:"ttl_seconds"`
	}
	Derived struct{ Made int }
	Trash   struct{ Bytes, Removals int }
	Kernel  struct {
		Passthrough      bool
		Inodes           int
		Requests         map[string]int
		PassthroughOpens int `json:"passthrough_opens"`
	}
}

func (l *lake) status() statusJSON {
	l.Helper()
	return decode[statusJSON](l.T, l.ok("status", "--json"))
}

// requestsFor returns the requests that reached the daemon because of work.
func (l *lake) requestsFor(work func()) map[string]int {
	l.Helper()
	before := l.status().Kernel.Requests
	work()
	caused := map[string]int{}
	for name, count := range l.status().Kernel.Requests {
		if count -= before[name]; count != 0 {
			caused[name] = count
		}
	}
	return caused
}
