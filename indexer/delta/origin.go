package delta

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/internal/predicate"
	"github.com/catfs/catfs/internal/reshape"
	"github.com/catfs/catfs/warehouse"
)

// logFile is a commit, or a part of a checkpoint, as the logged.Origin of the files that it adds.
type logFile struct {
	local      *warehouse.Local
	root, path string
}

func (l *log) file(path string) *logFile { return &logFile{l.Local, l.Root, path} }

func (f *logFile) Narrow(ctx context.Context, columns []logged.Column, files map[string][]predicate.Range) error {
	seen := map[string]bool{}
	visit := func(uri string, read func() statistics) {
		path, _ := resolve(f.root, uri)
		if files[path] == nil {
			return
		}
		if seen[path] { // with two vectors, and there is no knowing here which is live
			clear(files[path])
			return
		}
		seen[path] = true
		s := read()
		for i, c := range columns {
			if c != nil {
				files[path][i].Narrow(s.rangeOf(c))
			}
		}
	}
	return readFile(f.local, f.path, func(file *io.SectionReader) error {
		if strings.HasSuffix(f.path, ".json") {
			return visitCommit(file, visit)
		}
		return visitCheckpoint(ctx, file, visit)
	})
}

// addVisitor decodes a file's statistics only if it wants them.
type addVisitor func(uri string, read func() statistics)

func visitCommit(file *io.SectionReader, visit addVisitor) error {
	return readActions(file, func(a *struct{ Add *struct{ Path, Stats string } }) error {
		if a.Add != nil {
			visit(a.Add.Path, func() statistics { return parseStatistics(a.Add.Stats) })
		}
		return nil
	})
}

func visitCheckpoint(ctx context.Context, source *io.SectionReader, visit addVisitor) (err error) {
	defer reshape.Recover(&err)
	file, err := reshape.Open(source, source.Size())
	if err != nil {
		return err
	}
	var wanted []int
	for i, column := range file.Reader.MetaData().Schema.Columns() {
		if path := column.ColumnPath(); len(path) > 1 && path[0] == "add" && slices.Contains([]string{"path", "stats", "stats_parsed"}, path[1]) {
			wanted = append(wanted, i)
		}
	}
	return file.Records(ctx, wanted, func(batch arrow.RecordBatch) error {
		adds := batch.Column(0).(*array.Struct)
		paths, encoded, parsed := fieldOf(adds, "path"), fieldOf(adds, "stats"), fieldOf(adds, "stats_parsed")
		for row := range adds.Len() {
			if adds.IsNull(row) {
				continue
			}
			visit(text(paths, row), func() statistics {
				if encoded != nil && encoded.IsValid(row) {
					return parseStatistics(text(encoded, row))
				}
				s, _ := asText(parsed, row).(map[string]any)
				return s
			})
		}
		return nil
	})
}

// asText returns parsed statistics in the form of those that come as JSON. What it does not know is nil.
func asText(values arrow.Array, row int) any {
	if values == nil || values.IsNull(row) {
		return nil
	}
	switch values := values.(type) {
	case *array.Struct:
		fields := map[string]any{}
		for i, field := range values.DataType().(*arrow.StructType).Fields() {
			fields[field.Name] = asText(values.Field(i), row)
		}
		return fields
	case *array.Timestamp:
		return values.Value(row).ToTime(values.DataType().(*arrow.TimestampType).Unit).UTC().Format(time.RFC3339Nano)
	case *array.Float32:
		return strconv.FormatFloat(float64(values.Value(row)), 'g', -1, 64)
	case *array.Decimal128:
		return values.Value(row).BigInt().String() + "e-" + strconv.Itoa(int(values.DataType().(*arrow.Decimal128Type).Scale))
	case *array.String, *array.Boolean, *array.Int8, *array.Int16, *array.Int32, *array.Int64, *array.Float64, *array.Date32:
		return values.ValueStr(row)
	}
	return nil
}
