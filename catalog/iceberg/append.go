package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/icebergio"
	"github.com/catfs/catfs/internal/reshape"
	"github.com/catfs/catfs/warehouse"
)

// Append writes the rows once, in the table's partitions and with its field ids. Only the commit is tried again.
func (l log) Append(ctx context.Context, inputs []catalog.Input) (version int64, err error) {
	err = l.attempt(ctx, func(files icebergio.Files) error {
		from, err := l.current(ctx)
		if err != nil {
			return err
		}
		planned, err := withColumns(from.Metadata, inputs[0])
		if err != nil {
			return err
		}
		var written []iceberg.DataFile
		for _, input := range inputs {
			more, err := writeRows(ctx, open(planned.Metadata, files), files, input)
			if written = append(written, more...); err != nil {
				return fmt.Errorf("%s cannot be appended, so nothing was: %w", input.Name, err)
			}
		}
		committed, err := l.commit(ctx, func(now base, files icebergio.Files) ([]table.Update, error) {
			next, err := withColumns(now.Metadata, inputs[0])
			if err != nil {
				return nil, err
			}
			if next.TableUUID() != planned.TableUUID() || !next.CurrentSchema().Equals(planned.CurrentSchema()) || next.DefaultPartitionSpec() != planned.DefaultPartitionSpec() {
				return nil, warehouse.Refuse(unix.EBUSY, "the table was replaced or altered meanwhile, so nothing was appended: run this again")
			}
			tx := open(next.Metadata, files).NewTransaction()
			if err := tx.AddDataFiles(ctx, written, nil, table.WithoutAutoNameMapping(), table.WithoutDuplicateCheck()); err != nil {
				return nil, err
			}
			commit, err := tx.TableCommit()
			return append(next.updates, commit.Updates...), err
		})
		if err == nil && committed.CurrentSnapshot() != nil {
			version = committed.CurrentSnapshot().SnapshotID
		}
		return err
	})
	return version, err
}

// withColumns gives a table that has no columns those of a file.
func withColumns(m table.Metadata, first catalog.Input) (*evolution, error) {
	e := &evolution{Metadata: m}
	if m.CurrentSchema().NumFields() > 0 {
		return e, nil
	}
	file, err := reshape.Open(first, first.Size())
	if err == nil {
		err = e.apply(evolve(m, []catalog.TableChange{catalog.Redefine(func(t *catalog.Table) error {
			t.Columns = reshape.Columns(file.Layout.Fields())
			return nil
		})}))
	}
	if err != nil {
		return nil, fmt.Errorf("the table cannot take its columns from %s: %w", first.Name, err)
	}
	return e, nil
}

// writeRows first gives a copy of the file exactly the table's columns, so that iceberg-go has nothing to convert.
func writeRows(ctx context.Context, t *table.Table, files icebergio.Files, input catalog.Input) (written []iceberg.DataFile, _ error) {
	fields, err := icebergio.Converter{ForNewRows: true}.Fields(t.Schema().Fields())
	if err != nil {
		return nil, err
	}
	source, err := reshape.Open(input, input.Size())
	if err != nil {
		return nil, fmt.Errorf("%w: give a whole Parquet file", err)
	}
	scratch, dir, err := newScratch(t, files)
	if err != nil {
		return nil, err
	}
	defer func() { _ = scratch.Close() }()
	if err := source.Write(scratch, &reshape.Schema{Fields: fields}, reshape.Options{Strict: true, TempDir: dir}); err != nil {
		return nil, fmt.Errorf("%w: change the file, or the table with `catfs alter`", err)
	}
	size, _ := scratch.Seek(0, io.SeekCurrent)
	fitted, err := reshape.Open(scratch, size)
	if err != nil || fitted.Reader.NumRows() == 0 {
		return nil, err
	}
	schema, err := fitted.ArrowSchema()
	if err != nil {
		return nil, err
	}
	stopped := errors.New("the writer wants no more")
	records := func(yield func(arrow.RecordBatch, error) bool) {
		err := fitted.Records(ctx, nil, func(batch arrow.RecordBatch) error {
			if batch.Retain(); !yield(batch, nil) { // the writer releases it
				return stopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, stopped) {
			yield(nil, err)
		}
	}
	rows := int64(0)
	for file, err := range table.WriteRecords(ctx, t, schema, records) {
		if err != nil {
			return nil, err
		}
		written, rows = append(written, file), rows+file.Count()
	}
	if rows != fitted.Reader.NumRows() {
		return nil, fmt.Errorf("%d of its %d rows were written: it may be corrupt", rows, fitted.Reader.NumRows())
	}
	return written, nil
}

// newScratch returns a file with no name on the table's disk, where its rows must fit anyway.
func newScratch(t *table.Table, files icebergio.Files) (_ *os.File, dir string, _ error) {
	path, err := files.Real(t.Location() + "/scratch")
	if dir = filepath.Dir(path); err == nil {
		_, err = files.MakeDir(dir)
	}
	if err != nil {
		return nil, "", err
	}
	file, err := os.CreateTemp(dir, ".append-")
	if err != nil {
		return nil, "", err
	}
	_ = os.Remove(file.Name())
	return file, dir, nil
}
