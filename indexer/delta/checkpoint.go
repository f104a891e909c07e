package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/internal/reshape"
	"github.com/catfs/catfs/warehouse"
)

// checkpointColumns leaves out the statistics, which are most of a checkpoint, and the tombstones.
var checkpointColumns = map[string][]string{
	"add":      {"path", "partitionValues", "size", "deletionVector"},
	"metaData": {"format", "schemaString", "partitionColumns", "configuration"},
	"protocol": {"minReaderVersion", "readerFeatures"},
	"sidecar":  {"path"},
}

// loadCheckpoint returns the state at a version that has one.
func (l *log) loadCheckpoint(ctx context.Context, version int64) (*state, error) {
	s := newState(l.Root)
	s.version = version
	var sidecars []string
	var origin *logFile
	rowsLeft := int64(maxActions)
	visit := func(a *action) error {
		if a.Remove = nil; a.Sidecar != nil {
			sidecars = append(sidecars, a.Sidecar.Path)
		}
		return s.apply(a, origin)
	}
	for _, part := range l.checkpoints[version] {
		origin = l.file(l.listing.PathOf(part))
		err := l.open(part, func(file *io.SectionReader) error {
			if strings.HasSuffix(part.Name, ".json") {
				return readActions(file, visit)
			}
			return readRows(ctx, file, &rowsLeft, visit)
		})
		if s.inputs[part.Name] = part.Info; err != nil {
			return nil, damagedCheckpoint(l.listing.PathOf(part), err)
		}
	}
	if s.metadata == nil || s.protocol == nil {
		return nil, damagedCheckpoint(l.listing.PathOf(l.checkpoints[version][0]), errors.New("it lacks the table's metadata or protocol"))
	}
	for _, sidecar := range slices.Compact(slices.Sorted(slices.Values(sidecars))) {
		path, err := resolve(warehouse.Join(l.listing.Dir(), "_sidecars"), sidecar)
		if err != nil {
			return nil, err
		}
		origin = l.file(path)
		if err := readFile(l.Local, path, func(file *io.SectionReader) error { return readRows(ctx, file, &rowsLeft, visit) }); err != nil {
			return nil, logged.Damaged("checkpoint's sidecar", path, err)
		}
	}
	return s, nil
}

func damagedCheckpoint(path string, cause error) error {
	return fmt.Errorf("%w; if the commits before it are still there, removing it will do", logged.Damaged("checkpoint", path, cause))
}

func readRows(ctx context.Context, source *io.SectionReader, rowsLeft *int64, visit func(*action) error) (err error) {
	defer reshape.Recover(&err)
	file, err := reshape.Open(source, source.Size())
	if err != nil {
		return err
	}
	if *rowsLeft -= file.Reader.NumRows(); *rowsLeft < 0 {
		return errManyActions
	}
	var wanted []int
	for i, column := range file.Reader.MetaData().Schema.Columns() {
		if path := column.ColumnPath(); len(path) > 1 && slices.Contains(checkpointColumns[path[0]], path[1]) {
			wanted = append(wanted, i)
		}
	}
	if len(wanted) == 0 {
		return errors.New("it has none of a checkpoint's columns")
	}
	rows := int64(0)
	err = file.Records(ctx, wanted, func(batch arrow.RecordBatch) error {
		if rows += batch.NumRows(); rows > file.Reader.NumRows() {
			return errors.New("it has more rows than its footer says")
		}
		for i, column := range batch.Columns() {
			if err := visitColumn(batch.ColumnName(i), column.(*array.Struct), visit); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && rows != file.Reader.NumRows() {
		err = fmt.Errorf("it has %d rows where its footer says %d", rows, file.Reader.NumRows())
	}
	return err
}

func visitColumn(name string, column *array.Struct, visit func(*action) error) error {
	decode := func(row int) (*action, error) {
		a := &action{}
		return a, reencode(map[string]any{name: column.GetOneForMarshal(row)}, a)
	}
	if name == "add" {
		decode = newAddReader(column).action
	}
	for row := range column.Len() {
		if column.IsNull(row) {
			continue
		}
		a, err := decode(row)
		if err == nil {
			err = visit(a)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func reencode(value, into any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// addReader reads the one kind of action that there are many of without going through JSON.
type addReader struct {
	paths, sizes, vectors arrow.Array
	partitions            *array.Map
	encoded               map[string]rawJSON
	key                   []byte
}

func newAddReader(adds *array.Struct) *addReader {
	return &addReader{
		paths: fieldOf(adds, "path"), sizes: fieldOf(adds, "size"), vectors: fieldOf(adds, "deletionVector"),
		partitions: fieldOf(adds, "partitionValues").(*array.Map), encoded: map[string]rawJSON{},
	}
}

func fieldOf(values *array.Struct, name string) arrow.Array {
	if i, found := values.DataType().(*arrow.StructType).FieldIdx(name); found {
		return values.Field(i)
	}
	return nil
}

func text(values arrow.Array, i int) string {
	if values.IsNull(i) {
		return ""
	}
	if binary, ok := values.(*array.Binary); ok {
		return binary.ValueString(i)
	}
	return values.ValueStr(i)
}

func (r *addReader) action(row int) (_ *action, err error) {
	add := &fileAction{Path: strings.Clone(text(r.paths, row)), Size: r.sizes.(*array.Int64).Value(row)}
	start, end := r.partitions.ValueOffsets(row)
	keys, items := r.partitions.Keys(), r.partitions.Items()
	r.key = r.key[:0]
	for i := int(start); i < int(end); i++ {
		r.key = fmt.Appendf(r.key, "%q%q", text(keys, i), text(items, i))
	}
	if add.PartitionValues = r.encoded[string(r.key)]; add.PartitionValues == "" {
		values := map[string]string{}
		for i := int(start); i < int(end); i++ {
			values[text(keys, i)] = text(items, i)
		}
		err = reencode(values, &add.PartitionValues)
		r.encoded[string(r.key)] = add.PartitionValues
	}
	if r.vectors != nil && r.vectors.IsValid(row) {
		err = errors.Join(err, reencode(r.vectors.GetOneForMarshal(row), &add.DeletionVector))
	}
	return &action{Add: add}, err
}
