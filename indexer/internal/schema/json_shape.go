package schema

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
)

type jsonKind int

// The numeric kinds are in the order in which they widen.
const (
	jsonNull jsonKind = iota
	jsonBigint
	jsonDecimal
	jsonDouble
	jsonBoolean
	jsonString
	jsonArray
	jsonObject
)

// bigintDigits is the precision that Spark gives a bigint when it meets a decimal.
const bigintDigits = 20

// shape is the type of the JSON values seen at one place, by Spark's rules.
type shape struct {
	kind    jsonKind
	digits  int               // of an integer
	element *shape            // of an array
	fields  map[string]*shape // of an object
}

func shapeOf(value any) *shape {
	switch value := value.(type) {
	case bool:
		return &shape{kind: jsonBoolean}
	case json.Number:
		return shapeOfNumber(value)
	case string:
		// Spark takes an empty string as no evidence, since some writers use it for null.
		if value != "" {
			return &shape{kind: jsonString}
		}
	case []any:
		s := &shape{kind: jsonArray, element: &shape{}}
		for _, element := range value {
			s.element.merge(shapeOf(element))
		}
		return s
	case map[string]any:
		s := &shape{kind: jsonObject, fields: map[string]*shape{}}
		for key, field := range value {
			s.fields[key] = shapeOf(field)
		}
		return s
	}
	return &shape{}
}

func shapeOfNumber(number json.Number) *shape {
	if _, err := number.Int64(); err == nil {
		return &shape{kind: jsonBigint, digits: bigintDigits}
	}
	digits := strings.TrimPrefix(number.String(), "-")
	if strings.ContainsAny(digits, ".eE") || len(digits) > maxDecimalDigits {
		return &shape{kind: jsonDouble}
	}
	return &shape{kind: jsonDecimal, digits: len(digits)}
}

// JSONNumberType returns the type that Spark gives a number.
func JSONNumberType(number []byte) string { return shapeOfNumber(json.Number(number)).sqlType() }

// merge widens s to hold other's values too, and may take over parts of other.
func (s *shape) merge(other *shape) {
	switch {
	case other.kind == jsonNull:
	case s.kind == jsonNull:
		*s = *other
	case s.kind <= jsonDouble && other.kind <= jsonDouble:
		s.kind, s.digits = max(s.kind, other.kind), max(s.digits, other.digits)
	case s.kind != other.kind:
		*s = shape{kind: jsonString}
	case s.kind == jsonArray:
		s.element.merge(other.element)
	case s.kind == jsonObject:
		for key, field := range other.fields {
			if s.fields[key] == nil {
				s.fields[key] = &shape{}
			}
			s.fields[key].merge(field)
		}
	}
}

func (s *shape) depth() (levels int) {
	if s.element != nil {
		return 1 + s.element.depth()
	}
	for _, field := range s.fields {
		levels = max(levels, 1+field.depth())
	}
	return levels
}

// columns returns an object's fields, sorted by name.
func (s *shape) columns() []catalog.Column {
	var columns []catalog.Column
	for _, key := range slices.Sorted(maps.Keys(s.fields)) {
		if typ := s.fields[key].sqlType(); typ != "" {
			columns = append(columns, catalog.Column{Name: key, Type: typ})
		}
	}
	return columns
}

// sqlType is empty for what holds only empty objects, which Spark leaves out.
func (s *shape) sqlType() string {
	switch s.kind {
	case jsonBigint:
		return typeBigint
	case jsonDecimal:
		return decimalOf(s.digits, 0)
	case jsonDouble:
		return typeDouble
	case jsonBoolean:
		return typeBoolean
	case jsonArray:
		if element := s.element.sqlType(); element != "" {
			return arrayOf(element)
		}
	case jsonObject:
		if fields := s.columns(); len(fields) > 0 {
			return structOf(fields)
		}
	default:
		return typeString
	}
	return ""
}
