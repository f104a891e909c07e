package delta

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/internal/reshape"
	"github.com/catfs/catfs/warehouse"
)

const maxReaderVersion = 3

// readerFeatures are those that catfs implements. With the variant ones, a table is read as long as it has no such column.
var readerFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview", "v2Checkpoint", "vacuumProtocolCheck",
	"variantType", "variantType-preview", "variantShredding", "variantShredding-preview",
}

func (h head) Load(ctx context.Context, at string, other *logged.Version) (*logged.Version, error) {
	l, err := h.index()
	if err != nil {
		return nil, err
	}
	number, err := l.find(at)
	if err != nil {
		return nil, err
	}
	var earlier *state
	if other != nil {
		earlier, _ = other.State.(*state)
	}
	s, err := l.stateAt(ctx, number, earlier)
	switch {
	case err != nil:
		return nil, err
	case s == earlier:
		return other, nil
	case s.unfinished != "" && logged.ParseSelector(at).Number != nil:
		return nil, logged.Damaged("Delta commit", s.unfinished, errUnfinished)
	}
	return l.versionOf(s)
}

func (s *state) requireReadable() error {
	switch {
	case s.protocol == nil || s.metadata == nil:
		return fmt.Errorf("the Delta log of %s has no metadata or no protocol: restore its first commit", s.root)
	case s.protocol.MinReaderVersion > maxReaderVersion:
		return logged.Unsupported("the Delta table at %s needs reader version %d", s.root, s.protocol.MinReaderVersion)
	case !strings.EqualFold(s.metadata.Format.Provider, "parquet"):
		return logged.Unsupported("the Delta table at %s has files in the format %q", s.root, s.metadata.Format.Provider)
	}
	for _, feature := range s.protocol.ReaderFeatures {
		if !slices.Contains(readerFeatures, feature) {
			return logged.Unsupported("the Delta table at %s needs the reader feature %q", s.root, feature)
		}
	}
	return nil
}

func (l *log) versionOf(s *state) (*logged.Version, error) {
	if err := s.requireReadable(); err != nil {
		return nil, err
	}
	schema, partitionFields, err := s.schema()
	if err != nil {
		return nil, err
	}
	v := &logged.Version{
		Number: &s.version, Schema: schema, PartitionColumns: reshape.Columns(partitionFields), Properties: s.metadata.Configuration,
		HasHistory: true, Files: make([]logged.File, 0, len(s.files)), State: s, Warnings: l.hintWarning(),
	}
	if s.unfinished != "" {
		v.Warnings = append(v.Warnings, "the commit "+s.unfinished+" is half written, and is not shown: wait for its writer, or remove it")
	}
	for _, f := range partitionFields {
		if f.Kind == reshape.Binary {
			v.Warnings = append(v.Warnings, "the partition column "+f.Name+" is binary, which writers encode in different ways, and its directories have the log's text: decode it as its writer does")
		}
	}
	dirs := map[rawJSON]string{}
	for _, add := range s.files {
		if !warehouse.IsPath(add.Path) {
			_, err := resolve(s.root, add.Path)
			return nil, err
		}
		dir, known := dirs[add.PartitionValues]
		if !known {
			if dir, err = partitionDir(partitionFields, add.PartitionValues); err != nil {
				return nil, fmt.Errorf("the file %s %w", add.Path, err)
			}
			dirs[add.PartitionValues] = dir
		}
		file := logged.File{Path: add.Path, Size: add.Size, Partition: dir, Origin: add.origin, InPlace: isInPlace(s.root, add.Path, len(partitionFields))}
		if add.DeletionVector != nil {
			if file.Deletes, err = add.DeletionVector.deletes(l.Local, s.root); err != nil {
				return nil, fmt.Errorf("the deletion vector of %s: %w", add.Path, err)
			}
		}
		v.Files = append(v.Files, file)
	}
	return v, nil
}

// isInPlace reports whether a file is below the table in column=value directories, one for each partition column.
func isInPlace(root, file string, depth int) bool {
	rest, below := strings.CutPrefix(file, root)
	return below && strings.HasPrefix(rest, "/") && strings.Count(rest, "/") == depth+1 && strings.Count(rest, "=") >= depth
}

func partitionDir(fields []reshape.Field, encoded rawJSON) (string, error) {
	if len(fields) == 0 {
		return "", nil
	}
	var values textMap
	if err := json.Unmarshal([]byte(encoded), &values); err != nil {
		return "", fmt.Errorf("has no readable partition values in the log (%w): restore the log", err)
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		value, found := values[f.Stored[0]]
		if !found {
			value = values.inAnyCase(f.Stored[0])
		}
		if value == catalog.NullPartitionValue && f.Kind == reshape.String {
			return "", logged.Unsupported("has the text %s as a partition value, and in a directory's name that is a null", value)
		}
		names[i] = catalog.PartitionValue{Column: f.Name, Value: value, Null: value == ""}.DirName()
		if rest, hidden := strings.CutPrefix(names[i], "."); hidden {
			names[i] = "%2E" + rest
		}
	}
	return strings.Join(names, "/"), nil
}
