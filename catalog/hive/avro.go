package hive

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/limit"
)

// The Avro SerDe reads every file with the schema in a parameter, if there is one. The stored columns do not follow its changes.

func avroParameter(t *hms.Table, name string) string {
	key := "avro.schema." + name
	if value := cmp.Or(t.Parameters[key], t.Sd.SerdeInfo.Parameters[key]); value != "none" {
		return value
	}
	return ""
}

// avroType is a type in an Avro schema, or a field of a record.
type avroType struct {
	Name, Doc, LogicalType string
	Type, Items, Values    *avroType
	Fields                 []avroType
	Precision, Scale       json.Number
	Default                json.RawMessage

	word     string
	branches []*avroType
}

func (a *avroType) UnmarshalJSON(text []byte) error {
	switch {
	case bytes.HasPrefix(text, []byte(`"`)):
		return json.Unmarshal(text, &a.word)
	case bytes.HasPrefix(text, []byte(`[`)):
		return json.Unmarshal(text, &a.branches)
	}
	type object avroType
	return json.Unmarshal(text, (*object)(a))
}

var avroTypes = map[string]string{
	"boolean": "boolean", "int": "int", "long": "bigint", "float": "float", "double": "double", "string": "string", "enum": "string",
	"bytes": "binary", "fixed": "binary", "date": "date", "timestamp-millis": "timestamp", "timestamp-micros": "timestamp",
}

// sql has a "?" in place of a union, or of a type that is only named.
func (a *avroType) sql() string {
	if a == nil {
		return "?"
	}
	branches := slices.DeleteFunc(slices.Clone(a.branches), func(b *avroType) bool { return b != nil && b.word == "null" })
	switch {
	case len(branches) == 1:
		return branches[0].sql()
	case a.Type == nil:
		return cmp.Or(avroTypes[a.word], "?")
	case a.LogicalType == "decimal":
		return fmt.Sprintf("decimal(%s,%s)", a.Precision, cmp.Or(a.Scale, "0"))
	case a.Items != nil:
		return "array<" + a.Items.sql() + ">"
	case a.Values != nil:
		return "map<string," + a.Values.sql() + ">"
	case a.Fields == nil:
		return cmp.Or(avroTypes[a.LogicalType], a.Type.sql())
	}
	fields := make([]string, len(a.Fields))
	for i, f := range a.Fields {
		fields[i] = catalog.JoinName(f.Name) + ":" + f.Type.sql()
	}
	return "struct<" + strings.Join(fields, ",") + ">"
}

// readAvroSchema leaves the columns to the files where it cannot tell them, so that none is hidden.
func (t *table) readAvroSchema() {
	literal := avroParameter(t.stored, "literal")
	if literal+avroParameter(t.stored, "url") == "" {
		return
	}
	var record avroType
	stored, backfill := t.Columns, map[string]string{}
	if t.Columns = nil; limit.JSON(literal) != nil || json.Unmarshal([]byte(literal), &record) != nil {
		return
	}
	for _, f := range record.Fields {
		column := catalog.Column{Name: f.Name, Type: f.Type.sql(), Comment: f.Doc}
		at := slices.IndexFunc(stored, func(c catalog.Column) bool { return strings.EqualFold(c.Name, f.Name) })
		switch isUnknown := strings.Contains(column.Type, "?"); {
		case at >= 0 && (isUnknown || strings.EqualFold(catalog.StoredType(stored[at].Type), column.Type)):
			column = stored[at]
		case isUnknown:
			t.Columns = nil
			return
		}
		if t.Columns = append(t.Columns, column); f.Default != nil && string(f.Default) != "null" {
			backfill[column.Name] = avroConstant(f.Default, column.Type)
		}
	}
	t.Backfill = nilIfEmpty(backfill)
}

// avroConstant gives no SQL for a type whose JSON means something else, such as a date, so the rows that need it are refused.
func avroConstant(value json.RawMessage, sqlType string) string {
	var text string
	switch {
	case catalog.StoredType(sqlType) == "string" && json.Unmarshal(value, &text) == nil:
		return catalog.QuoteString(text)
	case slices.Contains([]string{"boolean", "int", "bigint", "float", "double"}, sqlType):
		return string(value)
	}
	return "Avro's " + string(value)
}
