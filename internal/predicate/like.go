package predicate

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// pattern is a like.
type pattern struct {
	column int
	*regexp.Regexp
	// prefix is what every match starts with. If isPrefix is set, all that starts so is a match.
	prefix   string
	isPrefix bool
	runes    []rune // as a Test has them
}

func (b *binder) like(left operand, right []operand) condition {
	p := &pattern{column: b.column(left)}
	c := b.columns[p.column]
	if kind := KindOf(c.Type); kind != Text && kind != Null {
		b.fail(left, "%s is of the type %.80s, and like needs text: use a comparison or between", b.nameOf(p.column), c.Type)
	}
	if right[0].is("null") {
		return truth(0)
	}
	for _, o := range right {
		if o.kind != stringToken || o.prefix != "" || !utf8.ValidString(o.text) {
			b.fail(o, "UTF-8 text in 'single quotes' is needed here")
			return truth(0)
		}
	}
	if len(right[0].text) > maxPattern {
		b.fail(right[0], "the pattern is longer than %d KiB: shorten it", maxPattern>>10)
		return truth(0)
	}
	escape := rune(-1)
	if len(right) > 1 {
		if escape, _ = utf8.DecodeRuneInString(right[1].text); utf8.RuneCountInString(right[1].text) != 1 {
			b.fail(right[1], "an escape is one character: write one such as '!'")
		}
	}
	if !p.compile(right[0].text, escape) {
		b.fail(right[0], "the pattern ends with its escape character: double it")
	}
	return p
}

func (p *pattern) compile(text string, escape rune) bool {
	var fixed, rest strings.Builder
	escaped := false
	for _, r := range text {
		switch {
		case !escaped && r == escape:
			escaped = true
			continue
		case !escaped && r == '%':
			rest.WriteString(".*")
			r = AnyText
		case !escaped && r == '_':
			rest.WriteByte('.')
			r = AnyCharacter
		case rest.Len() == 0:
			fixed.WriteRune(r)
		default:
			rest.WriteString(regexp.QuoteMeta(string(r)))
		}
		escaped, p.runes = false, append(p.runes, r)
	}
	p.prefix, p.isPrefix = fixed.String(), rest.String() == ".*"
	var err error
	p.Regexp, err = regexp.Compile(`(?s)^` + regexp.QuoteMeta(p.prefix) + rest.String() + `$`)
	return err == nil && !escaped
}

func (p *pattern) onRow(values []Value) truth {
	if values[p.column].Kind == Null {
		return 0
	}
	return truthOf(p.Match(values[p.column].Bytes))
}

func (p *pattern) onRanges(ranges []Range) truth {
	r := &ranges[p.column]
	switch {
	case r.NoValues:
		return 0
	case r.Text != nil:
		return truthOf(p.MatchString(*r.Text))
	case r.Lower.Kind == Text && r.Upper.Kind == Text && compare(r.Lower, r.Upper) == 0:
		return truthOf(p.Match(r.Lower.Bytes))
	}
	against := func(bound Value) int {
		return strings.Compare(string(bound.Bytes[:min(len(bound.Bytes), len(p.prefix))]), p.prefix)
	}
	switch {
	case r.Lower.Kind == Text && against(r.Lower) > 0, r.Upper.Kind == Text && against(r.Upper) < 0:
		return mayFail
	case p.isPrefix && r.Lower.Kind == Text && r.Upper.Kind == Text && against(r.Lower) == 0 && against(r.Upper) == 0:
		return mayHold
	}
	return mayHold | mayFail
}
