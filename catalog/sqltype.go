package catalog

import (
	"slices"
	"strings"
)

// sqlType is a Spark SQL type, taken apart by one level.
type sqlType struct {
	// name is all of a simple type, or else "struct", "array" or "map".
	name   string
	fields []Column
}

// The fields that stand for the types inside an array and a map.
var typeParameters = map[string][]string{"array": {"element"}, "map": {"key", "value"}}

func (t sqlType) isNested() bool { return t.name == "struct" || typeParameters[t.name] != nil }

// format checks the fields, and writes the type as Spark prints it.
func (t sqlType) format() (string, error) {
	if !t.isNested() {
		return t.name, nil
	}
	if err := normalizeColumns(t.fields); err != nil {
		return "", err
	}
	return t.write()
}

// write is format for a nested type whose fields are normal already.
func (t sqlType) write() (string, error) {
	parameters := typeParameters[t.name]
	if parameters != nil && !slices.EqualFunc(t.fields, parameters, func(c Column, name string) bool { return c == Column{Name: name, Type: c.Type} }) {
		return "", Invalidf("only the types inside an array or a map can change: name a struct's field")
	}
	written := make([]string, len(t.fields))
	for i, field := range t.fields {
		if written[i] = field.Type; parameters == nil {
			written[i] = JoinName(field.Name) + ":" + field.Declaration()
		}
		if field.Default != "" {
			return "", Invalidf("the field %s cannot have a default: only a column can", JoinName(field.Name))
		}
	}
	return t.name + "<" + strings.Join(written, ",") + ">", nil
}

// StoredType returns a declared type as a file has it: with string for char and varchar, and no constraints or comments.
func StoredType(declared string) string {
	stored, err := normalType(declared, func(t *sqlType) {
		if strings.HasPrefix(t.name, "char(") || strings.HasPrefix(t.name, "varchar(") {
			t.name = "string"
		}
		for i, field := range t.fields {
			t.fields[i] = Column{Name: field.Name, Type: field.Type}
		}
	})
	if err != nil {
		return declared
	}
	return stored
}

// Parts takes the column's type apart by one level. kind is "struct", "array" or "map", or else all of a simple type.
func (c Column) Parts() (kind string, parts []Column) {
	t, _ := parseType(c.Type)
	return t.name, t.fields
}

// Declaration returns what follows the column's name in SQL.
func (c Column) Declaration() string {
	text := c.Type
	if c.NotNull {
		text += " NOT NULL"
	}
	if c.Default != "" {
		text += " DEFAULT " + c.Default
	}
	if c.Comment != "" {
		text += " COMMENT " + QuoteString(c.Comment)
	}
	return text
}

var (
	stringEscaper   = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, "\t", `\t`)
	stringUnescaper = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\n`, "\n", `\r`, "\r", `\t`, "\t")
)

// QuoteString writes text as a Spark SQL string.
func QuoteString(text string) string { return "'" + stringEscaper.Replace(text) + "'" }

// ParseColumns reads columns as in CREATE TABLE: "id bigint NOT NULL, tags array<string> COMMENT 'free text'".
func ParseColumns(text string) ([]Column, error) {
	p := &typeParser{text: text, rest: text}
	columns := p.fields()
	if err := p.finish(); err != nil {
		return nil, err
	}
	return columns, normalizeColumns(columns)
}

func parseType(text string) (sqlType, error) {
	p := &typeParser{text: text, rest: text}
	parsed := p.sqlType()
	return parsed, p.finish()
}

// normalType checks a type, and writes it as Spark prints it. change, if set, sees each level first.
func normalType(text string, change func(*sqlType)) (string, error) {
	p := &typeParser{text: text, rest: text, rewrite: func(t sqlType) (string, error) {
		if change != nil {
			change(&t)
		}
		if !t.isNested() {
			return t.name, nil
		}
		if err := checkColumns(t.fields); err != nil {
			return "", err
		}
		return t.write()
	}}
	normal := p.typeText()
	return normal, p.finish()
}
