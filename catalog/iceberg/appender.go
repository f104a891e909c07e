package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/apache/iceberg-go"
	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/icebergio"
	"github.com/catfs/catfs/internal/reshape"
	"github.com/catfs/catfs/warehouse"
)

// appender is the catalog that iceberg-go sees during one append. After a lost race that loads the table again, and rebases its snapshot.
type appender struct {
	log
	files icebergio.Files
	first catalog.Input

	from    base
	planned *evolution // what the rows are written for
}

// LoadTable implements table.CatalogIO.
func (a *appender) LoadTable(ctx context.Context, _ table.Identifier) (_ *table.Table, err error) {
	if a.from, err = a.writable(ctx); err != nil {
		return nil, err
	}
	now, err := withColumns(a.from.Metadata, a.first)
	if err != nil {
		return nil, err
	}
	if was := a.planned; was != nil && (now.TableUUID() != was.TableUUID() || now.Version() != was.Version() ||
		!now.CurrentSchema().Equals(was.CurrentSchema()) || now.DefaultPartitionSpec() != was.DefaultPartitionSpec()) {
		return nil, warehouse.Refuse(unix.EBUSY, "the table was replaced or altered meanwhile, so nothing was appended: run this again")
	}
	a.planned = now
	view, err := writersView(now.Metadata)
	if err != nil {
		return nil, err
	}
	return table.New(nil, view, a.from.location, func(context.Context) (iceio.IO, error) { return a.files, nil }, a), nil
}

// CommitTable implements table.CatalogIO. It needs no requirements, since it commits only onto the very metadata that was loaded.
func (a *appender) CommitTable(ctx context.Context, _ table.Identifier, _ []table.Requirement, updates []table.Update) (table.Metadata, string, error) {
	next, err := table.UpdateTableMetadata(a.from.Metadata, append(a.planned.updates, updates...), a.from.location)
	if err == nil {
		err = a.attempt(ctx, func(files icebergio.Files) error { return a.swap(ctx, files, a.from, next) })
	}
	if errors.Is(err, errLostRace) {
		err = errors.Join(err, table.ErrCommitFailed)
	}
	return next, "", err
}

// withColumns gives a table that has no columns those of a file.
func withColumns(m table.Metadata, first catalog.Input) (*evolution, error) {
	e := &evolution{Metadata: m}
	if m.CurrentSchema().NumFields() > 0 {
		return e, nil
	}
	file, err := reshape.Open(first, first.Size())
	var updates []table.Update
	if err == nil {
		updates, err = evolve(m, []catalog.TableChange{catalog.Redefine(func(t *catalog.Table) error {
			t.Columns = reshape.Columns(file.Layout.Fields())
			return nil
		})})
	}
	if err != nil {
		return nil, fmt.Errorf("the table cannot take its columns from %s: %w", first.Name, err)
	}
	return e, e.apply(updates, nil)
}

var notInAvroName = regexp.MustCompile(`^[0-9]|[^A-Za-z0-9_]`)

// writersView returns metadata that is never stored. It has catfs's patience in a race, and partition
// fields with names that Avro allows, since iceberg-go puts them in a manifest as they are. Readers go by their ids.
func writersView(m table.Metadata) (table.Metadata, error) {
	m, err := table.UpdateTableMetadata(m, []table.Update{table.NewSetPropertiesUpdate(iceberg.Properties{
		table.CommitNumRetriesKey:     strconv.Itoa(maxAttempts - 1),
		table.CommitMinRetryWaitMsKey: strconv.FormatInt(minBackoff.Milliseconds(), 10),
		table.CommitMaxRetryWaitMsKey: strconv.FormatInt(maxBackoff.Milliseconds(), 10),
	})}, "")
	if err != nil {
		return nil, err
	}
	specs, renamed := m.PartitionSpecs(), false
	for i, spec := range specs {
		var fields []iceberg.PartitionField
		for _, f := range spec.Fields() {
			name := notInAvroName.ReplaceAllStringFunc(f.Name, func(r string) string {
				if r[0] >= '0' && r[0] <= '9' {
					return "_" + r
				}
				return fmt.Sprintf("_x%X", []rune(r)[0])
			})
			fields, renamed = append(fields, iceberg.PartitionField{SourceIDs: f.SourceIDs, FieldID: f.FieldID, Name: name, Transform: f.Transform}), renamed || name != f.Name
		}
		specs[i] = iceberg.NewPartitionSpecID(spec.ID(), fields...)
	}
	if !renamed {
		return m, nil
	}
	var document map[string]json.RawMessage
	text, err := json.Marshal(m)
	if err = errors.Join(err, json.Unmarshal(text, &document)); err == nil {
		document["partition-specs"], err = json.Marshal(specs)
	}
	if err == nil {
		text, err = json.Marshal(document)
	}
	if err != nil {
		return nil, err
	}
	return table.ParseMetadataBytes(text)
}
