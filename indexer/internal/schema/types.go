package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/limit"
)

// Spark SQL's names for the types that several formats have.
const (
	typeBoolean   = "boolean"
	typeInt       = "int"
	typeBigint    = "bigint"
	typeDouble    = "double"
	typeString    = "string"
	typeBinary    = "binary"
	typeDate      = "date"
	typeTimestamp = "timestamp"
)

const maxDecimalDigits = 38

func arrayOf(element string) string { return "array<" + element + ">" }

func mapOf(key, value string) string { return "map<" + key + "," + value + ">" }

func decimalOf(precision, scale int) string {
	return fmt.Sprintf("decimal(%d,%d)", precision, scale)
}

func structOf(fields []catalog.Column) string {
	written := make([]string, len(fields))
	for i, field := range fields {
		written[i] = catalog.JoinName(field.Name) + ":" + field.Type
	}
	return "struct<" + strings.Join(written, ",") + ">"
}

// Spark's JSON form of a schema spells these types differently from SQL.
var sqlNames = map[string]string{
	"byte": "tinyint", "short": "smallint", "integer": typeInt, "long": typeBigint, "null": "void",
}

// atomicType admits only real type names, since they end up in SQL scripts.
var atomicType = regexp.MustCompile(`^(boolean|tinyint|smallint|int|bigint|float|double|string|binary|` +
	`date|timestamp|timestamp_ntz|variant|void|decimal\(\d+,\d+\)|(char|varchar|time)\(\d+\)|` +
	`interval (year|month|day|hour|minute|second)( to (month|hour|minute|second))?)$`)

// sparkColumns reads a schema in Spark's JSON form.
func sparkColumns(text string) ([]catalog.Column, error) {
	if err := limit.JSON(text); err != nil {
		return nil, err
	}
	var root map[string]any
	if err := json.Unmarshal([]byte(text), &root); err != nil {
		return nil, err
	}
	return sparkFields(root)
}

func sparkFields(node map[string]any) ([]catalog.Column, error) {
	fields, ok := node["fields"].([]any)
	if !ok {
		return nil, errors.New("a struct has no fields")
	}
	var columns []catalog.Column
	for _, item := range fields {
		field, _ := item.(map[string]any)
		name, ok := field["name"].(string)
		if !ok {
			return nil, errors.New("a field has no name")
		}
		typ, err := sparkType(field["type"])
		if err != nil {
			return nil, err
		}
		columns = append(columns, catalog.Column{Name: name, Type: typ})
	}
	return columns, nil
}

func sparkType(value any) (string, error) {
	if name, ok := value.(string); ok {
		return sparkAtomicType(name)
	}
	node, _ := value.(map[string]any)
	switch node["type"] {
	case "struct":
		fields, err := sparkFields(node)
		return structOf(fields), err
	case "array":
		element, err := sparkType(node["elementType"])
		return arrayOf(element), err
	case "map":
		key, err := sparkType(node["keyType"])
		if err != nil {
			return "", err
		}
		element, err := sparkType(node["valueType"])
		return mapOf(key, element), err
	case "udt":
		// A user-defined type has no name in DDL, but the type that stores it has.
		return sparkType(node["sqlType"])
	default:
		return "", errors.New("a type is of no known kind")
	}
}

func sparkAtomicType(name string) (string, error) {
	if sqlName, ok := sqlNames[name]; ok {
		return sqlName, nil
	}
	if !atomicType.MatchString(name) {
		return "", fmt.Errorf("unknown type %.40q", name)
	}
	return name, nil
}

// wholeDigits are the digits of the integer types.
var wholeDigits = map[string]int{"tinyint": 3, "smallint": 5, typeInt: 10, typeBigint: bigintDigits}

// Widen returns a simple type that holds the values of two, which is string if no other does. "" is no type yet.
func Widen(a, b string) string {
	switch {
	case a == b, b == "", b == "void" && a != "":
		return a
	case a == "", a == "void":
		return b
	case a == typeString, b == typeString:
		return typeString
	case wholeDigits[a] > 0 && wholeDigits[b] > wholeDigits[a]:
		return b
	case wholeDigits[b] > 0 && wholeDigits[a] > wholeDigits[b]:
		return a
	case isMoment(a) && isMoment(b) && (a == typeTimestamp || b == typeTimestamp):
		return typeTimestamp
	case isMoment(a) && isMoment(b):
		return "timestamp_ntz"
	}
	wholeA, scaleA, exactA := digitsOf(a)
	wholeB, scaleB, exactB := digitsOf(b)
	scale := max(scaleA, scaleB)
	switch precision := max(wholeA, wholeB) + scale; {
	case exactA && exactB && precision <= maxDecimalDigits:
		return decimalOf(precision, scale)
	case (exactA || isFloat(a)) && (exactB || isFloat(b)):
		return typeDouble
	}
	return typeString
}

func isMoment(typ string) bool { return typ == typeDate || strings.HasPrefix(typ, typeTimestamp) }

func isFloat(typ string) bool { return typ == "float" || typ == typeDouble }

func digitsOf(typ string) (whole, scale int, isExact bool) {
	if wholeDigits[typ] > 0 {
		return wholeDigits[typ], 0, true
	}
	_, err := fmt.Sscanf(typ, "decimal(%d,%d)", &whole, &scale)
	return whole - scale, scale, err == nil
}
