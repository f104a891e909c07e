package delta

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/internal/limit"
	"github.com/catfs/catfs/internal/reshape"
)

// dataType is a type in Spark's JSON, where a simple one is only its name.
type dataType struct {
	Type                            string
	Fields                          []*structField
	ElementType, KeyType, ValueType *dataType
	ContainsNull, ValueContainsNull bool
}

// UnmarshalJSONFrom reads on in the same decoder, so a deep schema is not read again at each level.
func (t *dataType) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '"' {
		return json.UnmarshalDecode(decoder, &t.Type)
	}
	type nested dataType
	return json.UnmarshalDecode(decoder, (*nested)(t))
}

type structField struct {
	Name     string
	Type     *dataType
	Nullable bool
	Metadata struct {
		ID           *int32 `json:"delta.columnMapping.id"`
		PhysicalName string `json:"delta.columnMapping.physicalName"`
		Comment      any    `json:"comment"`
	}
}

var simpleTypes = map[string]reshape.Type{
	"boolean": {Kind: reshape.Boolean}, "float": {Kind: reshape.Float}, "double": {Kind: reshape.Double}, "void": {Kind: reshape.Void},
	"byte": {Kind: reshape.Int, Precision: 8}, "short": {Kind: reshape.Int, Precision: 16},
	"integer": {Kind: reshape.Int, Precision: 32}, "long": {Kind: reshape.Int, Precision: 64},
	"string": {Kind: reshape.String}, "binary": {Kind: reshape.Binary}, "date": {Kind: reshape.Date},
	"timestamp": {Kind: reshape.Timestamp, Precision: reshape.Micros, UTC: true}, "timestamp_ntz": {Kind: reshape.Timestamp, Precision: reshape.Micros},
	"struct": {Kind: reshape.Struct}, "array": {Kind: reshape.List}, "map": {Kind: reshape.Map},
}

const maxDecimalDigits = 38

// mapping is how a table's columns are found in its files.
type mapping struct {
	mode    string
	allowed bool
	// These count what has been read.
	fields, depth int
}

// schema returns the columns that are in the files, and those that are in the log.
func (s *state) schema() (_ *reshape.Schema, partition []reshape.Field, _ error) {
	m := mapping{
		mode:    cmp.Or(strings.ToLower(s.metadata.Configuration["delta.columnMapping.mode"]), "none"),
		allowed: s.protocol.MinReaderVersion == 2 || slices.Contains(s.protocol.ReaderFeatures, "columnMapping"),
	}
	if !slices.Contains([]string{"none", "name", "id"}, m.mode) {
		return nil, nil, logged.Unsupported("the Delta table at %s maps its columns by %q", s.root, m.mode)
	}
	if len(s.metadata.PartitionColumns) > limit.PartitionColumns {
		return nil, nil, logged.Unsupported("the Delta table at %s has over %d partition columns", s.root, limit.PartitionColumns)
	}
	root, err := m.parse(s.metadata.SchemaString)
	for _, name := range s.metadata.PartitionColumns {
		i := slices.IndexFunc(root.Fields, func(f reshape.Field) bool { return strings.EqualFold(f.Name, name) })
		if i < 0 {
			err = cmp.Or(err, fmt.Errorf("it lacks the partition column %.200q", name))
			break
		}
		partition, root.Fields = append(partition, root.Fields[i]), slices.Delete(root.Fields, i, i+1)
	}
	if err == nil && (root.Kind != reshape.Struct || len(root.Fields) == 0 && len(s.files) > 0) {
		err = errors.New("it has no columns for the files")
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, nil, err
	} else if err != nil {
		return nil, nil, fmt.Errorf("the schema in the Delta log of %s cannot be read: %w: restore the log", s.root, err)
	}
	schema := &reshape.Schema{Fields: root.Fields}
	if m.mode == "id" && m.allowed {
		schema.Match = reshape.ByID
	}
	return schema, partition, nil
}

var errLargeSchema = logged.Unsupported("the Delta table's schema has over %d fields, or is nested over %d deep", limit.Fields, limit.Depth)

func (m *mapping) parse(text string) (reshape.Field, error) {
	// A field takes a few objects, and each is much larger in memory than as text.
	if limit.JSON(text) != nil || strings.Count(text, "{") > 8*limit.Fields {
		return reshape.Field{}, errLargeSchema
	}
	var parsed dataType
	err := json.Unmarshal([]byte(text), &parsed, json.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return reshape.Field{}, err
	}
	return m.field("", &parsed)
}

func (m *mapping) field(name string, t *dataType) (reshape.Field, error) {
	m.fields, m.depth = m.fields+1, m.depth+1
	defer func() { m.depth-- }()
	switch {
	case t == nil:
		return reshape.Field{}, fmt.Errorf("%.200q has no type", name)
	case m.fields > limit.Fields+1, m.depth > limit.Depth+1: // the root is no field
		return reshape.Field{}, errLargeSchema
	}
	f := reshape.Field{Name: name, Type: simpleTypes[t.Type]}
	if _, err := fmt.Sscanf(strings.ReplaceAll(t.Type, " ", ""), "decimal(%d,%d)", &f.Precision, &f.Scale); err == nil {
		if f.Precision >= 1 && f.Precision <= maxDecimalDigits && f.Scale >= 0 && f.Scale <= f.Precision {
			f.Kind = reshape.Decimal
		}
	} else if strings.HasPrefix(t.Type, "char(") || strings.HasPrefix(t.Type, "varchar(") {
		f.Kind = reshape.String
	}
	if f.Kind == reshape.Unknown {
		return f, logged.Unsupported("the column %.200q has the type %.200s", name, t.Type)
	}
	if f.Kind != reshape.Struct && len(t.Fields) > 0 {
		return f, fmt.Errorf("%.200q has fields, and is no struct", name)
	}
	for _, part := range map[reshape.Kind][]*dataType{reshape.List: {t.ElementType}, reshape.Map: {t.KeyType, t.ValueType}}[f.Kind] {
		child, err := m.field(name, part)
		if err != nil {
			return f, err
		}
		child.Required = !t.ContainsNull && !t.ValueContainsNull
		f.Fields = append(f.Fields, child)
	}
	for _, stored := range t.Fields {
		child, err := m.structField(stored)
		if err != nil {
			return f, err
		}
		f.Fields = append(f.Fields, child)
	}
	return f, nil
}

func (m *mapping) structField(stored *structField) (reshape.Field, error) {
	if stored == nil {
		return reshape.Field{}, errors.New("a field is null")
	}
	f, err := m.field(stored.Name, stored.Type)
	f.Required, f.Stored = !stored.Nullable, []string{stored.Name}
	f.Comment, _ = stored.Metadata.Comment.(string)
	switch physical := stored.Metadata.PhysicalName; {
	case err != nil, m.mode == "none", !m.allowed && cmp.Or(physical, stored.Name) == stored.Name:
	case !m.allowed:
		err = fmt.Errorf("%q is mapped to another name, and the protocol does not allow that", stored.Name)
	case physical == "" || stored.Metadata.ID == nil:
		err = fmt.Errorf("columns are mapped, and %q has no physical name or no id", stored.Name)
	default:
		f.Stored, f.ID = []string{physical}, *stored.Metadata.ID
	}
	return f, err
}
