package iceberg

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/icebergio"
	"github.com/catfs/catfs/internal/reshape"
)

// scan finds a snapshot's live files.
type scan struct {
	meta    *icebergio.Metadata
	files   icebergio.Files
	schema  *iceberg.Schema
	earlier manifests
}

// manifests holds the live entries of each manifest. A manifest never changes, so a commit costs only its new ones.
type manifests map[manifestKey][]entry

type manifestKey struct {
	location, movedTo string
	length, sequence  int64
	schema            int // which types the partitions' values
}

// entry is a data file or a delete file.
type entry struct {
	location, path string
	size, sequence int64
	partition      *partition
	deletes        *deleteFile // nil for a data file
	origin         *manifest
}

// partition is the values that some files have under one spec.
type partition struct {
	// key is the same just for the same spec and values. It is empty if the spec has no partitions.
	key       string
	dir       string
	constants map[int32]any
	spec      *iceberg.PartitionSpec
	values    map[int]any // by the id of the spec's field
}

func (s *scan) liveFiles(ctx context.Context, snapshot *table.Snapshot) ([]logged.File, manifests, error) {
	list, err := s.manifestList(snapshot)
	if err != nil {
		return nil, nil, logged.Damaged("Iceberg manifest list", snapshot.ManifestList, err)
	}
	entries, keys := make([][]entry, len(list)), make([]manifestKey, len(list))
	group, ctx := contain.WithContext(ctx)
	group.SetLimit(logged.Workers(s.meta.Path, runtime.GOMAXPROCS(0)))
	for i, m := range list {
		var known bool
		keys[i] = manifestKey{m.FilePath(), s.files.To, m.Length(), m.SequenceNum(), s.schema.ID}
		if entries[i], known = s.earlier[keys[i]]; known {
			continue
		}
		group.Go(func() (err error) {
			if entries[i], err = s.readManifest(m); err != nil {
				return logged.Damaged("Iceberg manifest", m.FilePath(), err)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	read, deletes, count := manifests{}, newDeleteIndex(s), 0
	for i, key := range keys {
		if read[key], count = entries[i], count+len(entries[i]); list[i].ManifestContent() == iceberg.ManifestContentDeletes {
			deletes.add(entries[i])
		}
	}
	files := make([]logged.File, 0, count)
	for _, listed := range entries {
		for _, e := range listed {
			if e.deletes == nil {
				files = append(files, logged.File{
					Path: e.path, Size: e.size, Partition: e.partition.dir, Constants: e.partition.constants, Deletes: deletes.of(e),
					Transforms: e.partition, Origin: e.origin,
				})
			}
		}
	}
	return files, read, requireAll(snapshot, len(files), count-len(files))
}

func (s *scan) manifestList(snapshot *table.Snapshot) (list []iceberg.ManifestFile, err error) {
	defer reshape.Recover(&err)
	if snapshot.ManifestList == "" && snapshot.ManifestLocations == nil {
		return nil, errors.New("the snapshot names none")
	}
	return snapshot.Manifests(s.files)
}

// requireAll compares the files that were found with the snapshot's totals, since Avro that is cut after a block is still Avro.
func requireAll(snapshot *table.Snapshot, dataFiles, deleteFiles int) error {
	if snapshot.Summary == nil {
		return nil
	}
	for kind, found := range map[string]int{"data": dataFiles, "delete": deleteFiles} {
		if wanted := snapshot.Summary.Properties.GetInt("total-"+kind+"-files", 0); found < wanted {
			return logged.Damaged("Iceberg manifest list", snapshot.ManifestList, fmt.Errorf("it leads to %d %s files where the snapshot says %d", found, kind, wanted))
		}
	}
	return nil
}

func (s *scan) readManifest(m iceberg.ManifestFile) (entries []entry, err error) {
	defer reshape.Recover(&err)
	spec := s.meta.PartitionSpecByID(int(m.PartitionSpecID()))
	switch {
	case len(m.KeyMetadata()) > 0:
		return nil, logged.Unsupported("it is encrypted")
	case spec == nil:
		return nil, fmt.Errorf("the table has no partition spec %d", m.PartitionSpecID())
	}
	partitions, origin := map[string]*partition{}, &manifest{m, s.files}
	// The bounds of a delete file tell which data file it is for.
	projection := iceberg.ManifestEntryProjection{IncludePruningStats: m.ManifestContent() == iceberg.ManifestContentDeletes}
	for stored, err := range iceberg.EntriesWithProjection(s.files, m, true, projection) {
		if err != nil {
			return nil, err
		}
		e, err := s.entryOf(stored, spec, partitions)
		if err != nil {
			return nil, err
		}
		e.origin = origin
		entries = append(entries, e)
	}
	if wanted := int(max(m.AddedDataFiles(), 0) + max(m.ExistingDataFiles(), 0)); len(entries) < wanted {
		return nil, fmt.Errorf("it has %d files where the manifest list says %d", len(entries), wanted)
	}
	return entries, nil
}

func (s *scan) entryOf(stored iceberg.ManifestEntry, spec *iceberg.PartitionSpec, partitions map[string]*partition) (e entry, err error) {
	file := stored.DataFile()
	e = entry{location: file.FilePath(), size: file.FileSizeBytes(), sequence: max(stored.SequenceNum(), 0)}
	isVector := file.FileFormat() == iceberg.PuffinFile && file.ContentType() == iceberg.EntryContentPosDeletes
	switch {
	case len(file.KeyMetadata()) > 0:
		return e, logged.Unsupported("its file %s is encrypted", e.location)
	case !isVector && !strings.EqualFold(string(file.FileFormat()), string(iceberg.ParquetFile)):
		return e, logged.Unsupported("its file %s is %s, not Parquet", e.location, file.FileFormat())
	case file.ContentType() != iceberg.EntryContentData:
		if e.deletes, err = newDeleteFile(file, isVector); err != nil {
			return e, err
		}
	}
	if e.path, err = s.files.Path(e.location); err != nil {
		return e, err
	}
	var values map[int]any
	if spec.NumFields() > 0 {
		values = file.Partition()
	}
	key := partitionKey(spec, values)
	if e.partition = partitions[key]; e.partition == nil {
		e.partition, err = s.newPartition(key, spec, values)
		partitions[key] = e.partition
	}
	return e, err
}

// partitionKey is the same for a value before and after its type was widened.
func partitionKey(spec *iceberg.PartitionSpec, values map[int]any) string {
	if spec.IsUnpartitioned() {
		return ""
	}
	key := fmt.Append(nil, spec.ID())
	for i := range spec.NumFields() {
		value := values[spec.Field(i).FieldID]
		switch v := reflect.ValueOf(value); {
		case v.CanInt():
			value = v.Int()
		case v.CanFloat():
			value = v.Float()
		}
		key = fmt.Appendf(key, " %#v", value)
	}
	return string(key)
}

func (s *scan) newPartition(key string, spec *iceberg.PartitionSpec, values map[int]any) (*partition, error) {
	p := &partition{key: key, spec: spec, values: values}
	var dirs []string
	for _, field := range spec.Fields() {
		if _, isVoid := field.Transform.(iceberg.VoidTransform); isVoid {
			continue
		}
		value, text := values[field.FieldID], ""
		source, known := s.field(field.SourceID())
		if value != nil && known {
			text = field.Transform.ToHumanStrType(source.Type, value)
		} else if value != nil {
			text = fmt.Sprint(value)
		}
		dirs = append(dirs, catalog.PartitionValue{Column: field.Name, Value: text, Null: value == nil}.DirName())
		// A file that came from a directory table lacks its partition columns.
		if _, isIdentity := field.Transform.(iceberg.IdentityTransform); isIdentity && known {
			constant, err := icebergio.Physical(value, source.Type)
			if err != nil {
				return nil, fmt.Errorf("the partition %s: %w", field.Name, err)
			}
			if p.constants == nil {
				p.constants = map[int32]any{}
			}
			p.constants[int32(source.ID)] = constant
		}
	}
	p.dir = strings.Join(dirs, "/")
	return p, nil
}

// schemaWith returns the schema that is being read, or for a field that it lacks, the newest that has it.
func (s *scan) schemaWith(id int) (found *iceberg.Schema) {
	if _, has := s.schema.FindFieldByID(id); has {
		return s.schema
	}
	for _, schema := range s.meta.Schemas() {
		if _, has := schema.FindFieldByID(id); has && (found == nil || schema.ID > found.ID) {
			found = schema
		}
	}
	return found
}

func (s *scan) field(id int) (iceberg.NestedField, bool) {
	if schema := s.schemaWith(id); schema != nil {
		return schema.FindFieldByID(id)
	}
	return iceberg.NestedField{}, false
}
