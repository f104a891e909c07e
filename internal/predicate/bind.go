package predicate

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/catfs/catfs/catalog"
)

// Column is a column that a filter tests, or a field in one, spelled as the table has it.
type Column struct {
	Path []string
	Type string
}

// Filter is a predicate on one table's columns. It is safe for concurrent use.
type Filter struct {
	predicate *Predicate
	columns   []Column
	kinds     []Kind // theirs
	guessed   []string
	zone      *time.Location
	usesZone  bool
	root      condition
}

// Columns returns those that the filter tests.
func (f *Filter) Columns() []Column { return f.columns }

// Bind checks the predicate's names and types against a table's columns. Times with no offset are in the zone.
// The types of the guessed columns come from directories' names, so a reader may take them for others.
func (p *Predicate) Bind(columns []catalog.Column, zone *time.Location, guessed ...string) (*Filter, error) {
	b := &binder{Filter: &Filter{predicate: p, zone: cmp.Or(p.zone, zone), guessed: guessed}, table: columns, places: map[string]int{}}
	if b.root = b.bind(p.root); b.err != nil {
		return nil, b.err
	}
	if p.other != nil {
		b.predicate = p.other
		if other := b.bind(p.other.root); b.err == nil {
			b.root = anyOf{b.root, other}
		}
		b.predicate = p
	}
	return b.Filter, nil
}

// binder keeps its first error, after which what it returns is not used.
type binder struct {
	*Filter
	table []catalog.Column
	// places has the columns that have been found, by how they were written.
	places map[string]int
	err    *Error
}

func (b *binder) fail(o operand, format string, args ...any) {
	if b.err == nil {
		b.err = errorAt(b.predicate.text, o.at, format, args...)
	}
}

func (b *binder) bind(n *node) condition {
	if b.err != nil {
		return truth(0)
	}
	var children []condition
	for _, child := range n.children {
		children = append(children, b.bind(child))
	}
	switch o := n.operands; n.op {
	case opAnd:
		return allOf(children)
	case opOr:
		return anyOf(children)
	case opNot:
		return negation{children[0]}
	case opBetween:
		return allOf{b.comparison(opGreaterOrEqual, o[0], o[1]), b.comparison(opLessOrEqual, o[0], o[2])}
	case opIn:
		return b.in(o[0], o[1:])
	case opLike:
		return b.like(o[0], o[1:])
	case opIsNull:
		return nullTest(b.column(o[0]))
	case opIsTrue:
		return b.truthOf(o[0])
	default:
		return b.comparison(n.op, o[0], o[1])
	}
}

// column returns an operand's place among the filter's columns.
func (b *binder) column(o operand) int {
	if o.path == nil {
		b.fail(o, "a column is needed here, and this is a value: put a column's name in `backquotes`, or in none")
	}
	written := catalog.JoinName(o.path...)
	if i, known := b.places[written]; known {
		return i
	}
	found, fields := Column{Type: "void"}, b.table
	for _, name := range o.path {
		if b.err != nil && found.Path != nil {
			break
		}
		field := b.find(o, fields, name, found.Path)
		found.Path, found.Type = append(found.Path, field.Name), field.Type
		if kind, parts := field.Parts(); kind == "struct" {
			fields = parts
		} else {
			fields = nil
		}
	}
	i := slices.IndexFunc(b.columns, func(c Column) bool { return slices.Equal(c.Path, found.Path) })
	if i < 0 {
		i, b.columns, b.kinds = len(b.columns), append(b.columns, found), append(b.kinds, KindOf(found.Type))
	}
	b.places[written] = i
	return i
}

// find lets case decide only between two names that differ in nothing else.
func (b *binder) find(o operand, columns []catalog.Column, name string, above []string) catalog.Column {
	if i := slices.IndexFunc(columns, func(c catalog.Column) bool { return c.Name == name }); i >= 0 {
		return columns[i]
	}
	if i := slices.IndexFunc(columns, func(c catalog.Column) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
		return columns[i]
	}
	const shown = 30
	names := catalog.ColumnNames(columns[:min(len(columns), shown)])
	if len(columns) > shown {
		names += ", and more"
	}
	switch {
	case above != nil && len(columns) == 0:
		b.fail(o, "%s is not a struct, so it has no fields: put a name that has a dot in `backquotes`", catalog.JoinName(above...))
	case above != nil:
		b.fail(o, "%s has no field %.80s: it has %s", catalog.JoinName(above...), catalog.JoinName(name), names)
	case len(columns) == 0:
		b.fail(o, "there is no column %.80s, as the table has none that catfs can find: declare them in its table.toml", catalog.JoinName(name))
	default:
		b.fail(o, "there is no column %.80s (text goes in 'single quotes'): the table has %s", catalog.JoinName(name), names)
	}
	return catalog.Column{Name: name, Type: "void"}
}

func (b *binder) nameOf(column int) string { return catalog.JoinName(b.columns[column].Path...) }

func (b *binder) truthOf(o operand) condition {
	switch {
	case o.path != nil:
	case o.is("null"):
		return truth(0)
	case o.is("true"), o.is("false"):
		return truthOf(o.is("true"))
	}
	column := b.column(o)
	if kind := b.kinds[column]; kind != Boolean && kind != Null {
		b.fail(o, "%s is of the type %.80s, not a condition: compare it with a value", b.nameOf(column), b.columns[column].Type)
	}
	return b.comparison(opEqual, o, operand{token: token{kind: wordToken, text: "true", at: o.at}})
}

func (b *binder) comparison(by op, left, right operand) condition {
	switch {
	case left.path == nil && right.path == nil:
		return b.betweenLiterals(by, left, right)
	case left.path == nil:
		return b.comparison(by.mirrored(), right, left)
	case right.path != nil:
		return b.betweenColumns(by, left, right)
	}
	column := b.column(left)
	readings := b.readings(column, right)
	if len(readings) == 0 {
		return truth(0)
	}
	return &comparison{column, by, readings, b.zone}
}

// betweenLiterals is for scripts that start from 1 = 1.
func (b *binder) betweenLiterals(by op, left, right operand) condition {
	x, xOK := parseExact(left.text)
	y, yOK := parseExact(right.text)
	if left.kind != numberToken || right.kind != numberToken || !xOK || !yOK {
		b.column(left)
		return truth(0)
	}
	return truthOf(by.holds(compare(x, y)))
}

func (b *binder) betweenColumns(by op, left, right operand) condition {
	c := columnComparison{by, b.column(left), b.column(right)}
	if x, y := family(b.kinds[c.left]), family(b.kinds[c.right]); x != Null && y != Null && (x != y || x == Nested) {
		b.fail(right, "%s, of the type %.80s, cannot be compared with %s, of the type %.80s: compare each with a value",
			b.nameOf(c.left), b.columns[c.left].Type, b.nameOf(c.right), b.columns[c.right].Type)
	}
	return c
}

func (b *binder) in(left operand, list []operand) condition {
	m := &membership{}
	for _, o := range list {
		if m.anyOf = append(m.anyOf, b.comparison(opEqual, left, o)); b.err != nil {
			return truth(0)
		}
	}
	return m.indexed()
}
