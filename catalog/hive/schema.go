package hive

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/limit"
)

const (
	schemaKey = "spark.sql.sources.schema"
	// maxParameter is the longest value that every metastore's database takes.
	maxParameter = 4000

	rawTypeKey = "__CHAR_VARCHAR_TYPE_STRING"
	// defaultKey is for the rows to come, and backfillKey for those that were stored without the column.
	defaultKey  = "CURRENT_DEFAULT"
	backfillKey = "EXISTS_DEFAULT"
)

// series is a list that Spark keeps as a count and numbered parameters.
type series struct{ count, prefix string }

var (
	schemaParts      = series{schemaKey + ".numParts", schemaKey + ".part."}
	partitionColumns = series{schemaKey + ".numPartCols", schemaKey + ".partCol."}
	bucketColumns    = series{schemaKey + ".numBucketCols", schemaKey + ".bucketCol."}
	sortColumns      = series{schemaKey + ".numSortCols", schemaKey + ".sortCol."}
)

// read gives "" for a value that is missing.
func (s series) read(parameters map[string]string) (values []string) {
	count, _ := strconv.Atoi(parameters[s.count])
	for i := range min(count, len(parameters)) {
		values = append(values, parameters[s.prefix+strconv.Itoa(i)])
	}
	return values
}

func (s series) write(parameters map[string]string, values []string) {
	maps.DeleteFunc(parameters, func(key, _ string) bool { return key == s.count || strings.HasPrefix(key, s.prefix) })
	for i, value := range values {
		parameters[s.prefix+strconv.Itoa(i)], parameters[s.count] = value, strconv.Itoa(len(values))
	}
}

// sparkType is a type in Spark's JSON, where a simple one is only its name.
type sparkType struct {
	Type                                     string
	Fields                                   []sparkField
	ElementType, KeyType, ValueType, SQLType *sparkType
}

func (t *sparkType) UnmarshalJSON(text []byte) error {
	if bytes.HasPrefix(text, []byte(`"`)) {
		return json.Unmarshal(text, &t.Type)
	}
	type nested sparkType
	return json.Unmarshal(text, (*nested)(t))
}

// sparkField keeps its type as text, so that a column that is not altered loses nothing.
type sparkField struct {
	Name     string                     `json:"name"`
	Type     json.RawMessage            `json:"type"`
	Nullable bool                       `json:"nullable"`
	Metadata map[string]json.RawMessage `json:"metadata"`
}

func (t *sparkType) sql() string {
	switch {
	case t == nil:
		return "void"
	case t.Type == "udt":
		return t.SQLType.sql()
	case t.Type == "array":
		return "array<" + t.ElementType.sql() + ">"
	case t.Type == "map":
		return "map<" + t.KeyType.sql() + "," + t.ValueType.sql() + ">"
	case t.Type == "null":
		return "void"
	case t.Type != "struct":
		return usualSpelling(t.Type)
	}
	fields := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		column := f.column()
		column.Default = ""
		fields[i] = catalog.JoinName(f.Name) + ":" + column.Declaration()
	}
	return "struct<" + strings.Join(fields, ",") + ">"
}

func (f sparkField) text(key string) (value string) {
	_ = json.Unmarshal(f.Metadata[key], &value) // what is no string says nothing to catfs
	return value
}

func (f sparkField) column() catalog.Column {
	var parsed *sparkType
	_ = json.Unmarshal(f.Type, &parsed)
	column := catalog.Column{Name: f.Name, Type: parsed.sql(), NotNull: !f.Nullable, Comment: f.text("comment")}
	if raw := f.text(rawTypeKey); raw != "" {
		column.Type = usualSpelling(raw)
	}
	if literal := f.text(defaultKey); literal != "" { // Spark also takes expressions, which a definition here cannot hold
		if _, err := (catalog.Table{Columns: []catalog.Column{{Name: "c", Type: "int", Default: literal}}}).Apply(); err == nil {
			column.Default = literal
		}
	}
	return column
}

func sparkFields(parameters map[string]string) ([]sparkField, error) {
	text, whole := parameters[schemaKey]
	if !whole {
		parts := schemaParts.read(parameters)
		if slices.Contains(parts, "") {
			return nil, errors.New("a part of it is missing")
		}
		text = cmp.Or(strings.Join(parts, ""), "{}")
	}
	if err := limit.JSON(text); err != nil {
		return nil, err
	}
	var root sparkType
	err := json.Unmarshal([]byte(text), &root)
	return root.Fields, err
}

// sparkColumns returns the schema in a table's parameters. It has no columns if Spark finds them from the files.
func sparkColumns(parameters map[string]string) (columns, partitions []catalog.Column, _ error) {
	fields, err := sparkFields(parameters)
	if err != nil {
		return nil, nil, err
	}
	for _, f := range fields {
		columns = append(columns, f.column())
	}
	for _, name := range partitionColumns.read(parameters) {
		i := slices.IndexFunc(columns, func(c catalog.Column) bool { return c.Name == name })
		if i < 0 {
			return nil, nil, fmt.Errorf("it lacks the partition column %q", name)
		}
		partitions, columns = append(partitions, columns[i]), slices.Delete(columns, i, i+1)
	}
	if len(columns) == 0 {
		columns = nil
	}
	return columns, partitions, nil
}

func toJSON(value any) json.RawMessage {
	text, _ := json.Marshal(value) // which cannot fail for texts, and maps and lists of them
	return text
}

var jsonNames = map[string]string{"tinyint": "byte", "smallint": "short", "int": "integer", "bigint": "long"}

func typeJSON(c catalog.Column) json.RawMessage {
	switch kind, parts := c.Parts(); kind {
	case "array":
		return toJSON(map[string]any{"type": kind, "elementType": typeJSON(parts[0]), "containsNull": true})
	case "map":
		return toJSON(map[string]any{"type": kind, "keyType": typeJSON(parts[0]), "valueType": typeJSON(parts[1]), "valueContainsNull": true})
	case "struct":
		return structJSON(parts, nil)
	default:
		return toJSON(cmp.Or(jsonNames[kind], kind))
	}
}

// structJSON keeps what else some earlier fields of the same names say.
func structJSON(columns []catalog.Column, earlier []sparkField) json.RawMessage {
	fields := make([]sparkField, len(columns))
	for i, c := range columns {
		f := sparkField{Name: c.Name, Nullable: !c.NotNull, Metadata: map[string]json.RawMessage{}}
		var was catalog.Column
		if at := slices.IndexFunc(earlier, func(f sparkField) bool { return f.Name == c.Name }); at >= 0 {
			was, f.Type = earlier[at].column(), earlier[at].Type
			maps.Copy(f.Metadata, earlier[at].Metadata)
		}
		if c.Type != was.Type {
			f.Type = typeJSON(c)
			delete(f.Metadata, rawTypeKey)
			delete(f.Metadata, "__COLLATIONS")
		}
		for key, change := range map[string][2]string{"comment": {was.Comment, c.Comment}, defaultKey: {was.Default, c.Default}} {
			if now := change[1]; now != change[0] {
				if f.Metadata[key] = toJSON(now); now == "" {
					delete(f.Metadata, key)
				}
			}
		}
		fields[i] = f
	}
	return toJSON(map[string]any{"type": "struct", "fields": fields})
}

// writeSchema puts columns in a table's parameters, in the form that every version of Spark reads.
func writeSchema(parameters map[string]string, columns, partitions []catalog.Column) {
	earlier, _ := sparkFields(parameters)
	var parts, names []string
	for rest := structJSON(slices.Concat(columns, partitions), earlier); len(rest) > 0; {
		end := min(maxParameter, len(rest))
		for end < len(rest) && !utf8.RuneStart(rest[end]) {
			end--
		}
		parts, rest = append(parts, string(rest[:end])), rest[end:]
	}
	for _, c := range partitions {
		names = append(names, c.Name)
	}
	delete(parameters, schemaKey)
	schemaParts.write(parameters, parts)
	partitionColumns.write(parameters, names)
}
