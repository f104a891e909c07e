// Package reshape writes a Parquet file again with a table's columns, and without its deleted rows.
//
// It works on one column chunk at a time, in Parquet's own levels, so memory does not grow with
// the file and values keep every bit. A chunk that needs no change is copied as it is.
package reshape

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
)

// Kind is a type without its parameters.
type Kind uint8

// The kinds. Unknown and Int96 are found only in files.
const (
	Unknown Kind = iota
	Void
	Boolean
	Int
	Float
	Double
	Decimal
	String
	Binary
	Fixed
	UUID
	Date
	Time
	Timestamp
	Int96
	Struct
	List
	Map
)

// Type is a type without what is nested in it.
type Type struct {
	Kind Kind
	// Precision is an Int's bits, a Decimal's digits, a Fixed's bytes, or the digits of a second.
	Precision int32
	Scale     int32
	// UTC marks a Timestamp that is an instant.
	UTC bool
}

// The digits of a second.
const (
	Millis = 3
	Micros = 6
	Nanos  = 9
)

// Field is a column, or a part of one.
type Field struct {
	Name string
	Type
	// Fields holds a Struct's fields, a List's element, or a Map's key and value.
	Fields   []Field
	Required bool
	Comment  string

	// ID and Stored, its names in files, find it there. With no Stored it has its own name.
	ID     int32
	Stored []string
	// Default is its value in a file that lacks it: a bool, int32, int64, float32, float64, []byte or decimal128.Num.
	Default any
}

// Match is how a field is found in a file.
type Match uint8

// The ways to match.
const (
	ByName Match = iota
	ByID
	// ByIDOrName goes by name in a file that has no ids.
	ByIDOrName
)

// Schema is the columns that a file should have.
type Schema struct {
	Fields []Field
	Match  Match
}

// Fingerprint is the same for two schemas only if they rewrite every file in the same way.
func (s *Schema) Fingerprint() string {
	var out strings.Builder
	var add func([]Field)
	add = func(fields []Field) {
		for _, f := range fields {
			fmt.Fprintf(&out, "(%q %d %d %d %t %t %d %q %v", f.Name, f.Kind, f.Precision, f.Scale, f.UTC, f.Required, f.ID, f.Stored, f.Default)
			add(f.Fields)
			out.WriteByte(')')
		}
	}
	add(s.Fields)
	return fmt.Sprint(s.Match, out.String())
}

// Columns returns fields with the names that Spark has for their types.
func Columns(fields []Field) []catalog.Column {
	columns := make([]catalog.Column, len(fields))
	for i, f := range fields {
		columns[i] = catalog.Column{Name: f.Name, Type: f.SQL(), NotNull: f.Required, Comment: f.Comment}
	}
	return columns
}

// SQL returns the field's type as Spark prints it.
func (f Field) SQL() string {
	switch f.Kind {
	case List:
		return "array<" + f.Fields[0].SQL() + ">"
	case Map:
		return "map<" + f.Fields[0].SQL() + "," + f.Fields[1].SQL() + ">"
	case Struct:
		var parts []string
		for _, c := range Columns(f.Fields) {
			parts = append(parts, catalog.JoinName(c.Name)+":"+c.Declaration())
		}
		return "struct<" + strings.Join(parts, ",") + ">"
	}
	return f.name()
}

var (
	intNames  = map[int32]string{8: "tinyint", 16: "smallint", 32: "int", 64: "bigint"}
	kindNames = map[Kind]string{
		Void: "void", Boolean: "boolean", Float: "float", Double: "double", String: "string", Binary: "binary", Fixed: "binary", UUID: "string",
		Date: "date", Time: "time(6)", Timestamp: "timestamp", Int96: "timestamp", Struct: "a struct", List: "an array", Map: "a map",
	}
)

func (t Type) name() string {
	switch {
	case t.Kind == Int:
		return intNames[t.Precision]
	case t.Kind == Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case t.Kind == Timestamp && !t.UTC:
		return "timestamp_ntz"
	}
	return cmp.Or(kindNames[t.Kind], "unsigned, or of another type that Spark lacks")
}

// LacksSparkType reports whether the SQL of the field's type would not take its values.
func (f Field) LacksSparkType() bool {
	return f.Kind == Unknown || f.Kind == UUID || slices.ContainsFunc(f.Fields, Field.LacksSparkType)
}

// exactName tells apart the types for which Spark has one name.
func (t Type) exactName() string {
	switch t.Kind {
	case UUID:
		return "uuid"
	case Fixed:
		return fmt.Sprintf("fixed(%d)", t.Precision)
	}
	return t.name()
}

func (t Type) isNested() bool { return t.Kind >= Struct }
