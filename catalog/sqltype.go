package catalog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/catfs/catfs/internal/limit"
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

// typeParser reads nothing more after its first error.
type typeParser struct {
	text, rest string
	depth      int
	err        error
	// rewrite, if set, gives the text of each type, from the innermost out. So no level is read twice.
	rewrite func(sqlType) (string, error)
}

func token(pattern string) *regexp.Regexp { return regexp.MustCompile(`^\s*(?is:` + pattern + `)`) }

const quotedString = `'(?:[^'\\]|\\.)*'`

var (
	nameToken    = token("([^\\s:,<>()`']+|`(?:[^`]|``)+`)\\s*:?")
	nestedToken  = token(`(struct|array|map)\s*<`)
	simpleToken  = token(`(interval\s+[a-z]+(?:\s+to\s+[a-z]+)?|[a-z_]+)(?:\s*\(\s*(\d{1,9})\s*(?:,\s*(\d{1,9})\s*)?\))?`)
	notNullToken = token(`not\s+null\b`)
	commentToken = token(`comment\s*(` + quotedString + `)`)
	defaultToken = token(`default\s+((?:[a-z_]+ ?)?` + quotedString + `|[\w.+-]+)`)
	commaToken   = token(`,`)
	closeToken   = token(`>`)

	simpleType = regexp.MustCompile(`^(boolean|tinyint|smallint|int|bigint|float|double|string|binary|date|timestamp|timestamp_ntz|variant|void|` +
		`decimal\(\d+,\d+\)|(char|varchar)\(\d+\)|time\([0-6]\)|` +
		`interval (year( to month)?|month|day( to (hour|minute|second))?|hour( to (minute|second))?|minute( to second)?|second))$`)
	typeAliases = map[string]string{
		"byte": "tinyint", "short": "smallint", "integer": "int", "long": "bigint", "real": "float",
		"dec": "decimal", "numeric": "decimal", "character": "char", "timestamp_ltz": "timestamp",
	}
)

func (p *typeParser) take(t *regexp.Regexp) []string {
	if p.err != nil {
		return nil
	}
	match := t.FindStringSubmatch(p.rest)
	if match != nil {
		p.rest = p.rest[len(match[0]):]
	}
	return match
}

func (p *typeParser) fail(wanted string) {
	if p.err == nil {
		p.err = Invalidf("%.200q needs %s at %.30q", p.text, wanted, strings.TrimSpace(p.rest))
	}
}

func (p *typeParser) finish() error {
	if strings.TrimSpace(p.rest) != "" {
		p.fail("a comma or its end")
	}
	return p.err
}

func (p *typeParser) fields() (fields []Column) {
	for more := true; more; more = p.take(commaToken) != nil {
		name := p.take(nameToken)
		if name == nil {
			p.fail("a name")
			return nil
		}
		field := Column{Type: p.typeText()}
		field.Name, _, _ = cutNamePart(name[1])
		for p.attribute(&field) {
			continue
		}
		fields = append(fields, field)
	}
	return fields
}

func (p *typeParser) attribute(c *Column) (found bool) {
	if p.take(notNullToken) != nil {
		c.NotNull = true
	} else if match := p.take(commentToken); match != nil {
		c.Comment = stringUnescaper.Replace(match[1][1 : len(match[1])-1])
	} else if match := p.take(defaultToken); match != nil {
		c.Default = match[1]
	} else {
		return false
	}
	return true
}

// typeText passes over a type, and returns it as written, or rewritten.
func (p *typeParser) typeText() (text string) {
	start := p.rest
	if t := p.sqlType(); p.rewrite != nil && p.err == nil {
		text, p.err = p.rewrite(t)
		return text
	}
	return strings.TrimSpace(start[:len(start)-len(p.rest)])
}

func (p *typeParser) sqlType() sqlType {
	match := p.take(nestedToken)
	if match == nil {
		return sqlType{name: p.simpleType()}
	}
	if p.depth++; p.depth > limit.Depth {
		p.fail(fmt.Sprint("no more than ", limit.Depth, " levels"))
	}
	t := sqlType{name: strings.ToLower(match[1])}
	for i, name := range typeParameters[t.name] {
		if i > 0 && p.take(commaToken) == nil {
			p.fail("a comma")
		}
		t.fields = append(t.fields, Column{Name: name, Type: p.typeText()})
	}
	if t.name == "struct" && !closeToken.MatchString(p.rest) {
		t.fields = p.fields()
	}
	if p.depth--; p.take(closeToken) == nil {
		p.fail("a >")
	}
	return t
}

func (p *typeParser) simpleType() string {
	const maxDecimalDigits = 38
	start, match := p.rest, p.take(simpleToken)
	if match == nil {
		match = make([]string, 4)
	}
	name := strings.Join(strings.Fields(strings.ToLower(match[1])), " ")
	name = cmp.Or(typeAliases[name], name)
	precision, _ := strconv.Atoi(cmp.Or(match[2], map[string]string{"decimal": "10", "time": "6"}[name]))
	scale, _ := strconv.Atoi(match[3])
	switch {
	case name == "decimal" && (precision < 1 || precision > maxDecimalDigits || scale > precision):
		name = ""
	case name == "decimal" || match[3] != "":
		name = fmt.Sprintf("%s(%d,%d)", name, precision, scale)
	case name == "time" || match[2] != "":
		name = fmt.Sprintf("%s(%d)", name, precision)
	}
	if !simpleType.MatchString(name) && p.err == nil {
		p.rest = start
		p.fail("a Spark SQL type, such as int, bigint, double, string, date, timestamp, decimal(10,2) or array<string>,")
	}
	return name
}
