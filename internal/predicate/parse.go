package predicate

import (
	"slices"
	"strings"
	"time"
)

// The limits on a predicate.
const (
	MaxLength  = 1 << 20
	MaxDepth   = 100
	maxPattern = 64 << 10
)

// Predicate is a condition that has been read, and knows nothing of a table yet.
type Predicate struct {
	text string
	root *node
	// zone is set if the predicate names its own.
	zone *time.Location
	// other is what else a directory's name may have meant.
	other *Predicate
}

type op uint8

const (
	opEqual op = iota
	opNotEqual
	opLess
	opGreaterOrEqual
	opGreater
	opLessOrEqual
	opIn
	opBetween
	opLike
	opIsNull
	opIsTrue // an operand alone
	opNot
	opAnd
	opOr
)

// opposite is true of two values just when a comparison is false.
func (o op) opposite() op { return o ^ 1 }

// mirrored is the comparison with its sides swapped.
func (o op) mirrored() op {
	return [...]op{opEqual, opNotEqual, opGreater, opLessOrEqual, opLess, opGreaterOrEqual}[o]
}

func (o op) holds(order int) bool {
	return [...]bool{order == 0, order != 0, order < 0, order >= 0, order > 0, order <= 0}[o]
}

// comparisonWords are in the order of the ops.
var (
	comparisonWords   = []string{"eq", "ne", "lt", "ge", "gt", "le"}
	comparisonSymbols = map[string]op{
		"=": opEqual, "==": opEqual, "!=": opNotEqual, "<>": opNotEqual, "<": opLess, ">=": opGreaterOrEqual, ">": opGreater, "<=": opLessOrEqual,
	}
	reservedWords = []string{"and", "or", "not", "null", "true", "false"}
	literalTypes  = []string{"date", "timestamp", "timestamp_ntz", "time", "x"}
)

// node joins children, or tests operands. Those of a like are the column, the pattern, and perhaps its escape.
type node struct {
	op       op
	children []*node
	operands []operand
}

// operand is a column if it has a path, and otherwise a literal. prefix is the type before a string.
type operand struct {
	token
	path   []string
	prefix string
}

// Parse reads a predicate. Its errors are of the type *Error.
func Parse(text string) (*Predicate, error) {
	if len(text) > MaxLength {
		return nil, errorAt(text, MaxLength, "it is longer than %d MiB: shorten it, or run several", MaxLength>>20)
	}
	p := &parser{text: text}
	p.advance()
	parsed := &Predicate{text: text, root: p.anyOf()}
	if p.take("at") {
		parsed.zone = p.zone()
	}
	if p.next().kind != endToken {
		p.fail("and, or, or the end is needed here")
	}
	if p.err != nil {
		return nil, p.err
	}
	return parsed, nil
}

// parser reads one token ahead, and sees only the end after its first error.
type parser struct {
	text  string
	ahead token
	depth int
	err   *Error
}

func (p *parser) next() token { return p.ahead }

func (p *parser) advance() { p.ahead, p.err = tokenAfter(p.text, p.ahead.end) }

func (p *parser) pop() token {
	t := p.next()
	if t.kind != endToken {
		p.advance()
	}
	return t
}

func (p *parser) take(text string) bool {
	found := p.next().is(text)
	if found {
		p.pop()
	}
	return found
}

func (p *parser) need(text string) {
	if !p.take(text) {
		p.fail("%q is needed here", text)
	}
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err, p.ahead = errorAt(p.text, p.next().at, format, args...), token{}
	}
}

func (p *parser) zone() *time.Location {
	p.need("time")
	p.need("zone")
	zone, known := loadZone(p.next().text)
	if !known || p.next().kind != stringToken {
		p.fail("a time zone is needed here, such as 'Europe/Paris' or '+02:00'")
	}
	p.pop()
	return zone
}

func (p *parser) anyOf() *node { return p.joined(opOr, "or", p.allOf) }
func (p *parser) allOf() *node { return p.joined(opAnd, "and", p.condition) }

func (p *parser) joined(by op, word string, part func() *node) *node {
	parts := []*node{part()}
	for p.take(word) {
		parts = append(parts, part())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return &node{op: by, children: parts}
}

func (p *parser) condition() *node {
	if !p.next().is("not") && !p.next().is("(") {
		return p.test()
	}
	if p.depth++; p.depth > MaxDepth {
		p.fail("it is nested more than %d deep: flatten it, for example with in", MaxDepth)
		return nil
	}
	defer func() { p.depth-- }()
	if p.pop().is("not") {
		return negatedIf(true, p.condition())
	}
	inner := p.anyOf()
	p.need(")")
	return inner
}

func negatedIf(negated bool, n *node) *node {
	if negated {
		return &node{op: opNot, children: []*node{n}}
	}
	return n
}

func (p *parser) test() *node {
	n := &node{op: opIsTrue}
	add := func() { n.operands = append(n.operands, p.operand()) }
	add()
	if comparison, found := p.next().comparison(); found {
		p.pop()
		n.op = comparison
		add()
		return n
	}
	if p.take("is") {
		negated := p.take("not")
		p.need("null")
		n.op = opIsNull
		return negatedIf(negated, n)
	}
	negated := p.take("not")
	switch {
	case p.take("in"):
		p.need("(")
		for n.op = opIn; len(n.operands) == 1 || p.take(","); {
			add()
		}
		p.need(")")
	case p.take("between"):
		n.op = opBetween
		add()
		p.need("and")
		add()
	case p.take("like"):
		n.op = opLike
		if add(); p.take("escape") {
			add()
		}
	case negated:
		p.fail("in, between or like is needed here")
	case p.next().is("("):
		p.fail("a predicate has no functions: compare the column itself")
	case !slices.ContainsFunc([]string{"and", "or", ")", "at"}, p.next().is) && p.next().kind != endToken:
		p.fail("a comparison is needed here: one of eq ne lt le gt ge or their symbols, in, between, like, or is null")
	}
	return negatedIf(negated, n)
}

func (t token) comparison() (op, bool) {
	if t.kind == symbolToken {
		found, known := comparisonSymbols[t.text]
		return found, known
	}
	i := slices.IndexFunc(comparisonWords, t.is)
	return op(i), i >= 0
}

func (p *parser) operand() operand {
	switch t := p.next(); {
	case t.kind == stringToken, t.kind == numberToken, t.is("null"), t.is("true"), t.is("false"):
		return operand{token: p.pop()}
	case t.kind == endToken, t.kind == symbolToken, slices.ContainsFunc(reservedWords, t.is):
		p.fail("a column or a value is needed here")
		return operand{}
	}
	o := operand{token: p.pop()}
	if slices.ContainsFunc(literalTypes, o.is) && p.next().kind == stringToken {
		value := p.pop()
		value.at = o.at
		return operand{token: value, prefix: strings.ToLower(o.text)}
	}
	for o.path = []string{o.text}; p.take("."); {
		if kind := p.next().kind; kind != wordToken && kind != nameToken {
			p.fail("a field's name is needed here")
		}
		field := p.pop()
		o.path, o.end = append(o.path, field.text), field.end
	}
	return o
}

// Names returns the columns that the predicate names, without their fields.
func (p *Predicate) Names() (names []string) {
	seen := map[string]bool{}
	var visit func(*node)
	visit = func(n *node) {
		for _, o := range n.operands {
			if o.path != nil && !seen[o.path[0]] {
				names, seen[o.path[0]] = append(names, o.path[0]), true
			}
		}
		for _, child := range n.children {
			visit(child)
		}
	}
	visit(p.root)
	return names
}
