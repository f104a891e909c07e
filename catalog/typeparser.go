package catalog

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/catfs/catfs/internal/limit"
)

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
