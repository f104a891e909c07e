package iceberg

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/icebergio"
	"github.com/catfs/catfs/internal/reshape"
)

// merger turns columns into Iceberg's fields. One that the table has keeps its id, and so its values.
type merger struct {
	lastID  int
	hasRows bool
	// byPlace is for a rename, which leaves every field where it was.
	byPlace bool
}

func (m *merger) newID() int {
	m.lastID++
	return m.lastID
}

func (m *merger) match(old []iceberg.NestedField, columns []catalog.Column, i int) int {
	c := columns[i]
	if m.byPlace {
		return i
	}
	return slices.IndexFunc(old, func(f iceberg.NestedField) bool {
		isClaimed := slices.ContainsFunc(columns, func(other catalog.Column) bool { return other.FieldID == f.ID })
		return c.FieldID == f.ID || c.FieldID == 0 && !isClaimed && strings.EqualFold(c.Name, f.Name)
	})
}

// fields merges a struct. path is its own, with a dot after it.
func (m *merger) fields(old []iceberg.NestedField, columns []catalog.Column, path string) ([]iceberg.NestedField, error) {
	fields, kept, added := make([]iceberg.NestedField, len(columns)), map[int]bool{}, ""
	for i, c := range columns {
		name, f := path+catalog.JoinName(c.Name), iceberg.NestedField{}
		switch j := m.match(old, columns, i); {
		case c.Default != "":
			return nil, catalog.Invalidf("catfs cannot give an Iceberg column a default: set that of %s with an engine", name)
		case j >= 0 && !kept[j]:
			f, kept[j] = old[j], true
		case c.FieldID != 0:
			return nil, catalog.Invalidf("%s has the id %d, which is another's or no column's: a new column has no id", name, c.FieldID)
		default:
			f.ID, added = m.newID(), name
		}
		if isInNewStruct := old == nil && path != ""; c.NotNull && !f.Required && m.hasRows && !isInNewStruct {
			return nil, catalog.Invalidf("%s cannot become NOT NULL, as the table's rows may have nulls there: leave it nullable", name)
		}
		var err error
		if f.Type, err = m.merge(f.Type, c, name); err != nil {
			return nil, err
		}
		f.Name, f.Required, f.Doc = c.Name, c.NotNull, c.Comment
		fields[i] = f
	}
	if m.hasRows && added != "" && len(kept) < len(old) {
		return nil, catalog.Invalidf("%s is new and a column beside it is gone, which may be a rename that would lose its values: "+
			"keep the column's id or use `catfs alter --rename-column`, or drop and add in two steps", added)
	}
	return fields, nil
}

var sqlTypes = map[string]iceberg.Type{
	"boolean": iceberg.BooleanType{}, "tinyint": iceberg.Int32Type{}, "smallint": iceberg.Int32Type{}, "int": iceberg.Int32Type{}, "bigint": iceberg.Int64Type{},
	"float": iceberg.Float32Type{}, "double": iceberg.Float64Type{}, "string": iceberg.StringType{}, "binary": iceberg.BinaryType{}, "date": iceberg.DateType{},
	"timestamp": iceberg.TimestampTzType{}, "timestamp_ntz": iceberg.TimestampType{}, "time(6)": iceberg.TimeType{},
}

// merge returns a column's type. old is nil for a new one.
func (m *merger) merge(old iceberg.Type, c catalog.Column, name string) (_ iceberg.Type, err error) {
	kind, parts := c.Parts()
	var was reshape.Field
	if old != nil {
		was.Type = icebergio.TypeOf(old)
	}
	var next iceberg.Type
	switch kind {
	case "struct":
		next, err = m.mergeStruct(old, parts, name)
	case "array":
		list := iceberg.ListType{}
		if stored, ok := old.(*iceberg.ListType); ok {
			list = *stored
		} else {
			list.ElementID = m.newID()
		}
		list.Element, err = m.merge(list.Element, parts[0], name+".element")
		next = &list
	case "map":
		next, err = m.mergeMap(old, parts, name)
	default:
		var precision, scale int
		if next = sqlTypes[catalog.StoredType(kind)]; was.Kind > reshape.Void && was.Kind < reshape.Struct && was.SQL() == kind {
			return old, nil // it may be one that Spark has no name for
		} else if _, err := fmt.Sscanf(kind, "decimal(%d,%d)", &precision, &scale); err == nil {
			next = iceberg.DecimalTypeOf(precision, scale)
		} else if next == nil {
			return nil, catalog.Invalidf("%s is %s, which catfs cannot put in an Iceberg table: choose another type", name, kind)
		}
	}
	if err == nil && old != nil && !widens(was.Type, icebergio.TypeOf(next)) {
		err = catalog.Invalidf("%s cannot change from %s to %s: Iceberg only widens int, float and a decimal's precision, so add a new column", name, old, c.Type)
	}
	return next, err
}

func (m *merger) mergeStruct(old iceberg.Type, parts []catalog.Column, name string) (iceberg.Type, error) {
	var fields []iceberg.NestedField
	if stored, ok := old.(*iceberg.StructType); ok {
		fields = stored.FieldList
	}
	if len(parts) == 0 {
		return nil, catalog.Invalidf("%s is a struct with no fields: give it one", name)
	}
	fields, err := m.fields(fields, parts, name+".")
	return &iceberg.StructType{FieldList: fields}, err
}

func (m *merger) mergeMap(old iceberg.Type, parts []catalog.Column, name string) (_ iceberg.Type, err error) {
	next := iceberg.MapType{}
	if stored, ok := old.(*iceberg.MapType); ok {
		next = *stored
	} else {
		next.KeyID, next.ValueID = m.newID(), m.newID()
	}
	oldKey := next.KeyType
	if next.KeyType, err = m.merge(oldKey, parts[0], name+".key"); err != nil {
		return nil, err
	}
	if oldKey != nil && !oldKey.Equals(next.KeyType) {
		return nil, catalog.Invalidf("the keys of %s cannot change: add a new column", name)
	}
	next.ValueType, err = m.merge(next.ValueType, parts[1], name+".value")
	return &next, err
}

func widens(from, to reshape.Type) bool {
	return from == to || from.Kind == reshape.Float && to.Kind == reshape.Double ||
		from.Kind == to.Kind && (from.Kind == reshape.Int || from.Kind == reshape.Decimal) && from.Precision < to.Precision && from.Scale == to.Scale
}

var (
	transformCall = regexp.MustCompile(`(?s)^(\w+)\s*\(\s*(?:(\d{1,9})\s*,\s*)?(.*?)(?:\s*,\s*(\d{1,9}))?\s*\)$`)
	// The names that Spark gives partition fields end so.
	transformSuffixes = map[string]string{"identity": "", "year": "_year", "month": "_month", "day": "_day", "hour": "_hour", "bucket": "_bucket", "truncate": "_trunc"}
)

// parseTransforms reads "column", "day(column)", "bucket(16, column)" and their like. The fields have no ids yet.
func parseTransforms(texts []string, schema *iceberg.Schema) (fields []iceberg.PartitionField, _ error) {
	for _, text := range texts {
		function, column, width := "identity", strings.TrimSpace(text), ""
		if match := transformCall.FindStringSubmatch(column); match != nil {
			function, column, width = strings.TrimSuffix(strings.ToLower(match[1]), "s"), match[3], match[2]+match[4]
		}
		suffix, known := transformSuffixes[function]
		if number, _ := strconv.Atoi(width); number > 0 {
			function += "[" + strconv.Itoa(number) + "]"
		}
		transform, err := iceberg.ParseTransform(function)
		path, pathErr := catalog.SplitName(column)
		if takesWidth := suffix == "_bucket" || suffix == "_trunc"; !known || err != nil || pathErr != nil || takesWidth != strings.HasSuffix(function, "]") {
			return nil, catalog.Invalidf("%q is not a partition transform: write a column, year(c), month(c), day(c), hour(c), bucket(N, c) or truncate(N, c)", text)
		}
		source, found := schema.FindFieldByNameCaseInsensitive(strings.Join(path, "."))
		if path = icebergio.PathOf(schema.Fields(), source.ID); !found || path == nil {
			return nil, catalog.Invalidf("the table cannot be partitioned by %s, as it has no such column: declare that first", text)
		}
		field := iceberg.PartitionField{SourceIDs: []int{source.ID}, Name: strings.Join(path, ".") + suffix, Transform: transform}
		if !transform.CanTransform(source.Type) || hasField(fields, field) {
			return nil, catalog.Invalidf("the table cannot be partitioned by %s, which is there twice or does not take a %s: choose another transform", text, source.Type)
		}
		fields = append(fields, field)
	}
	return fields, nil
}
