package icebergio

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/reshape"
)

var simpleTypes = map[string]reshape.Type{
	"boolean": {Kind: reshape.Boolean}, "int": {Kind: reshape.Int, Precision: 32}, "long": {Kind: reshape.Int, Precision: 64},
	"float": {Kind: reshape.Float}, "double": {Kind: reshape.Double}, "string": {Kind: reshape.String}, "binary": {Kind: reshape.Binary},
	"uuid": {Kind: reshape.UUID}, "date": {Kind: reshape.Date}, "time": {Kind: reshape.Time, Precision: reshape.Micros},
	"timestamp":      {Kind: reshape.Timestamp, Precision: reshape.Micros},
	"timestamptz":    {Kind: reshape.Timestamp, Precision: reshape.Micros, UTC: true},
	"timestamp_ns":   {Kind: reshape.Timestamp, Precision: reshape.Nanos},
	"timestamptz_ns": {Kind: reshape.Timestamp, Precision: reshape.Nanos, UTC: true},
}

// Converter turns Iceberg's fields into those that a file is rewritten with.
type Converter struct {
	// Names holds what files with no ids call each field. If it is nil, fields are found by their own names.
	Names map[int][]string
	// ForNewRows takes the defaults that writers use, not those of old files.
	ForNewRows bool
}

// Schema returns the schema that a table's files are read with.
func Schema(fields []iceberg.NestedField, mapping iceberg.NameMapping) (*reshape.Schema, error) {
	s, c := &reshape.Schema{Match: reshape.ByID}, Converter{}
	var add func([]iceberg.MappedField)
	add = func(mapped []iceberg.MappedField) {
		for _, m := range mapped {
			if add(m.Fields); m.FieldID != nil {
				c.Names[*m.FieldID] = m.Names
			}
		}
	}
	if mapping != nil {
		s.Match, c.Names = reshape.ByIDOrName, map[int][]string{}
		add(mapping)
	}
	var err error
	s.Fields, err = c.Fields(fields)
	return s, err
}

// Fields converts some fields.
func (c Converter) Fields(fields []iceberg.NestedField) ([]reshape.Field, error) {
	converted := make([]reshape.Field, len(fields))
	for i, field := range fields {
		f := reshape.Field{Name: field.Name, ID: int32(field.ID), Required: field.Required, Comment: field.Doc, Type: TypeOf(field.Type)}
		if c.Names != nil {
			f.Stored = append([]string{}, c.Names[field.ID]...)
		}
		value := field.InitialDefault
		if c.ForNewRows {
			value = field.WriteDefault
		}
		var err error
		if f.Default, err = parseDefault(value, field.Type); err != nil {
			return nil, unsupported("the column %q has the default %v", field.Name, value)
		}
		if nested, ok := field.Type.(iceberg.NestedType); ok {
			f.Fields, err = c.Fields(nested.Fields())
		} else if f.Kind == reshape.Unknown {
			err = unsupported("the column %q has the type %s", field.Name, field.Type)
		}
		if converted[i] = f; err != nil {
			return nil, err
		}
	}
	return converted, nil
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%s, which catfs cannot handle exactly: use an engine: %w", fmt.Sprintf(format, args...), errors.ErrUnsupported)
}

// TypeOf returns the zero Type for one that catfs does not know.
func TypeOf(t iceberg.Type) reshape.Type {
	switch t := t.(type) {
	case iceberg.DecimalType:
		return reshape.Type{Kind: reshape.Decimal, Precision: int32(t.Precision()), Scale: int32(t.Scale())}
	case iceberg.FixedType:
		return reshape.Type{Kind: reshape.Fixed, Precision: int32(t.Len())}
	case *iceberg.StructType:
		return reshape.Type{Kind: reshape.Struct}
	case *iceberg.ListType:
		return reshape.Type{Kind: reshape.List}
	case *iceberg.MapType:
		return reshape.Type{Kind: reshape.Map}
	}
	return simpleTypes[t.Type()]
}

// parseDefault reads a value as metadata has it in JSON.
func parseDefault(value any, t iceberg.Type) (any, error) {
	kind := TypeOf(t).Kind
	switch v := value.(type) {
	case float64:
		if kind == reshape.Int && math.Abs(v) >= 1<<53 { // it has lost digits in being parsed
			return nil, iceberg.ErrBadLiteral
		} else if kind == reshape.Int {
			value = int64(v)
		}
	case string:
		if kind == reshape.Binary || kind == reshape.Fixed {
			return hex.DecodeString(v)
		}
		return Parse(v, t)
	}
	return Physical(value, t)
}

// Parse reads a value from its text, and returns it as Physical does.
func Parse(text string, t iceberg.Type) (any, error) {
	if TypeOf(t).Kind == reshape.Timestamp {
		text = strings.Replace(text, " ", "T", 1)
	}
	literal, err := iceberg.StringLiteral(text).To(t)
	if err != nil {
		return nil, err
	}
	if _, overflows := literal.(iceberg.AboveMaxLiteral); overflows {
		return nil, iceberg.ErrBadLiteral
	} else if _, overflows = literal.(iceberg.BelowMinLiteral); overflows {
		return nil, iceberg.ErrBadLiteral
	}
	return Physical(literal.Any(), t)
}

// Physical returns one of iceberg-go's values as reshape.Field.Default takes it. It may have a narrower type than t.
func Physical(value any, t iceberg.Type) (any, error) {
	to, v := TypeOf(t), reflect.ValueOf(value)
	if decimal, ok := value.(iceberg.DecimalLiteral); ok {
		value = iceberg.Decimal(decimal)
	}
	switch decimal, isDecimal := value.(iceberg.Decimal); {
	case value == nil:
		return nil, nil
	case isDecimal && to.Kind == reshape.Decimal:
		return decimal.Val.Rescale(int32(decimal.Scale), to.Scale)
	case v.Kind() == reflect.Bool && to.Kind == reshape.Boolean:
		return v.Bool(), nil
	case v.CanFloat() && to.Kind == reshape.Float:
		return float32(v.Float()), nil
	case v.CanFloat() && to.Kind == reshape.Double:
		return v.Float(), nil
	case v.CanInt() && (to.Kind == reshape.Date || to == simpleTypes["int"]):
		return int32(v.Int()), nil
	case v.CanInt() && (to.Kind == reshape.Int || to.Kind == reshape.Time || to.Kind == reshape.Timestamp && v.Kind() == reflect.Int64):
		return v.Int(), nil
	case v.Kind() == reflect.String && to.Kind == reshape.String:
		return []byte(v.String()), nil
	case (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && v.Type().Elem().Kind() == reflect.Uint8:
		bytes := make([]byte, v.Len())
		reflect.Copy(reflect.ValueOf(bytes), v)
		return bytes, nil
	}
	return nil, fmt.Errorf("%v is not a value of the type %s", value, t)
}

// Partitioning returns a table's partition transforms as Spark's SQL has them.
func Partitioning(spec iceberg.PartitionSpec, schema *iceberg.Schema) (transforms []string) {
	for _, field := range spec.Fields() {
		column := catalog.JoinName(PathOf(schema.Fields(), field.SourceID())...)
		switch t := field.Transform.(type) {
		case iceberg.VoidTransform:
		case iceberg.IdentityTransform:
			transforms = append(transforms, column)
		case iceberg.BucketTransform:
			transforms = append(transforms, fmt.Sprintf("bucket(%d, %s)", t.NumBuckets, column))
		case iceberg.TruncateTransform:
			transforms = append(transforms, fmt.Sprintf("truncate(%d, %s)", t.Width, column))
		default:
			transforms = append(transforms, fmt.Sprintf("%s(%s)", t, column))
		}
	}
	return transforms
}

// PathOf returns the names that lead through structs to the field with an id, or nil.
func PathOf(fields []iceberg.NestedField, id int) []string {
	for _, f := range fields {
		if f.ID == id {
			return []string{f.Name}
		}
		if nested, ok := f.Type.(*iceberg.StructType); ok {
			if rest := PathOf(nested.FieldList, id); rest != nil {
				return append([]string{f.Name}, rest...)
			}
		}
	}
	return nil
}
