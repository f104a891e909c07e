package iceberg

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/twmb/avro/ocf"

	"github.com/catfs/catfs/internal/icebergio"
	"github.com/catfs/catfs/internal/reshape"
)

// This file steers iceberg-go's writer around its faults.

// writersView is metadata that is never stored.
type writersView struct {
	table.Metadata
	specs []iceberg.PartitionSpec
}

func (v writersView) PartitionSpecs() []iceberg.PartitionSpec { return v.specs }

func newWritersView(m table.Metadata) (table.Metadata, error) {
	m, err := table.UpdateTableMetadata(m, []table.Update{table.NewSetPropertiesUpdate(iceberg.Properties{
		table.CommitNumRetriesKey:     strconv.Itoa(maxAttempts - 1),
		table.CommitMinRetryWaitMsKey: strconv.FormatInt(minBackoff.Milliseconds(), 10),
		table.CommitMaxRetryWaitMsKey: strconv.FormatInt(maxBackoff.Milliseconds(), 10),
		table.WriteFormatDefaultKey:   "parquet",
		table.ManifestMergeEnabledKey: "false", // other writers' manifests stay as they wrote them
	})}, "")
	if err != nil {
		return nil, err
	}
	view := writersView{m, m.PartitionSpecs()}
	for i, spec := range view.specs {
		var fields []iceberg.PartitionField
		for _, f := range spec.Fields() {
			field := iceberg.PartitionField{SourceIDs: f.SourceIDs, FieldID: f.FieldID, Name: avroName(f.Name), Transform: f.Transform}
			if hasBytes(m, f) {
				field.Transform = distinctNull{f.Transform}
			}
			fields = append(fields, field)
		}
		view.specs[i] = iceberg.NewPartitionSpecID(spec.ID(), fields...)
	}
	return view, nil
}

var notInAvroName = regexp.MustCompile(`^[0-9]|[^A-Za-z0-9_]`)

// avroName is needed because iceberg-go puts a partition field's name in a manifest as it is. Readers go by its id.
func avroName(name string) string {
	return notInAvroName.ReplaceAllStringFunc(name, func(r string) string {
		if r[0] >= '0' && r[0] <= '9' {
			return "_" + r
		}
		return fmt.Sprintf("_x%X", []rune(r)[0])
	})
}

// hasBytes reports whether a partition field's values are strings or binary.
func hasBytes(m table.Metadata, f iceberg.PartitionField) bool {
	if _, isVoid := f.Transform.(iceberg.VoidTransform); isVoid {
		return false
	}
	for _, schema := range m.Schemas() {
		if source, found := schema.FindTypeByID(f.SourceID()); found {
			kind := icebergio.TypeOf(f.Transform.ResultType(source)).Kind
			return kind == reshape.String || kind == reshape.Binary
		}
	}
	return false
}

// distinctNull gives the text "null" a directory of its own, since iceberg-go takes one directory for one partition.
type distinctNull struct{ iceberg.Transform }

func (t distinctNull) ToHumanStrType(of iceberg.Type, value any) string {
	text := t.Transform.ToHumanStrType(of, value)
	if value != nil && strings.TrimRight(text, "_") == "null" {
		text += "_"
	}
	return text
}

// keepEmptyBounds mends a new manifest list. iceberg-go writes an empty bound as none, which engines take for "only nulls", and skip the rows.
// Where there are only nulls, an empty bound does no harm.
func keepEmptyBounds(files icebergio.Files, m table.Metadata, location string) error {
	file, err := files.Open(location)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	reader, err := ocf.NewReader(file)
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }()
	header := maps.Clone(reader.Metadata())
	maps.DeleteFunc(header, func(key string, _ []byte) bool { return strings.HasPrefix(key, "avro.") })
	var mended bytes.Buffer
	writer, err := ocf.NewWriter(&mended, reader.Schema(), ocf.WithSchema(string(reader.Metadata()["avro.schema"])), ocf.WithMetadata(header), ocf.WithCodec(ocf.DeflateCodec(-1)))
	changed := false
	for err == nil {
		var manifest map[string]any
		if err = reader.Decode(&manifest); err == nil {
			changed = fillBounds(m, manifest) || changed
			err = writer.Encode(manifest)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if err = writer.Close(); err != nil || !changed {
		return err
	}
	if err = files.Remove(location); err != nil {
		return err
	}
	return files.WriteFile(location, mended.Bytes())
}

func fillBounds(m table.Metadata, manifest map[string]any) (changed bool) {
	spec := m.PartitionSpecByID(int(manifest["partition_spec_id"].(int32)))
	summaries, _ := manifest["partitions"].([]any)
	for i, summary := range summaries {
		for _, bound := range []string{"lower_bound", "upper_bound"} {
			if summary := summary.(map[string]any); summary[bound] == nil && hasBytes(m, spec.Field(i)) {
				summary[bound], changed = []byte{}, true
			}
		}
	}
	return changed
}
