package predicate

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	nameToken // in backquotes or double quotes
	stringToken
	numberToken
	symbolToken
)

type token struct {
	kind tokenKind
	// text has no quotes. The token is written from at to end.
	text    string
	at, end int
}

var (
	// There is no arithmetic, so a date needs no quotes.
	bareDate = regexp.MustCompile(`^\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?`)
	number   = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?`)
	word     = regexp.MustCompile(`^[\pL_][\pL\pM\pN_]*`)
	symbol   = regexp.MustCompile(`^(<>|[<>!=]=|[<>=(),.])`)
)

// tokenAfter passes over spaces. With an error it returns the end.
func tokenAfter(text string, at int) (token, *Error) {
	if at = len(text) - len(strings.TrimLeftFunc(text[at:], unicode.IsSpace)); at == len(text) {
		return token{at: at, end: at}, nil
	}
	return tokenAt(text, at)
}

func tokenAt(text string, at int) (token, *Error) {
	rest := text[at:]
	if strings.IndexByte("'\"`", rest[0]) >= 0 {
		return quotedAt(text, at)
	}
	for _, form := range []struct {
		*regexp.Regexp
		kind tokenKind
	}{{bareDate, stringToken}, {number, numberToken}, {word, wordToken}, {symbol, symbolToken}} {
		found := form.FindString(rest)
		if found == "" {
			continue
		}
		if form.kind == numberToken && word.MatchString(rest[len(found):]) {
			return token{}, errorAt(text, at, "this is not a number: put text in 'single quotes', and such a column's name in `backquotes`")
		}
		return token{form.kind, found, at, at + len(found)}, nil
	}
	r, _ := utf8.DecodeRuneInString(rest)
	return token{}, errorAt(text, at, "%q has no meaning here: put text in 'single quotes', and join conditions with and, or and not", r)
}

// quotedAt reads up to the closing quote. A doubled one stands for itself, and a backslash is plain text.
func quotedAt(text string, at int) (token, *Error) {
	quote, rest := text[at:at+1], text[at+1:]
	var content strings.Builder
	for {
		piece, after, closed := strings.Cut(rest, quote)
		if !closed {
			return token{}, errorAt(text, at, "this %s is never closed: add one, and double any that is part of the text", quote)
		}
		if content.WriteString(piece); strings.HasPrefix(after, quote) {
			content.WriteString(quote)
			rest = after[1:]
			continue
		}
		t := token{nameToken, content.String(), at, len(text) - len(after)}
		if quote == "'" {
			t.kind = stringToken
		}
		return t, nil
	}
}

// is reports whether the token is a keyword or a symbol.
func (t token) is(text string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && strings.EqualFold(t.text, text)
}
