package predicate

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/catfs/catfs/catalog"
)

// Error is a fault at one place in a predicate. It matches catalog.ErrInvalid.
type Error struct {
	text    string
	at      int // in bytes
	message string
}

func errorAt(text string, at int, format string, args ...any) *Error {
	return &Error{text, at, fmt.Sprintf(format, args...)}
}

// Error shows the place under the predicate.
func (e *Error) Error() string {
	before, after := e.excerpt()
	return fmt.Sprintf("%s\n  %s%s\n  %s^", e.summary(), before, after, strings.Repeat(" ", utf8.RuneCountInString(before)))
}

// Line is Error in one line, for a log.
func (e *Error) Line() string {
	before, after := e.excerpt()
	return fmt.Sprintf("%s: %s<HERE>%s", e.summary(), before, after)
}

func (e *Error) Unwrap() error { return catalog.ErrInvalid }

func (e *Error) summary() string {
	return fmt.Sprintf("the predicate, at character %d: %s", utf8.RuneCountInString(e.text[:e.at])+1, e.message)
}

func (e *Error) excerpt() (before, after string) {
	const shown, enough = 36, 40 * utf8.UTFMax
	plain := func(text string) []rune {
		return []rune(strings.Map(func(r rune) rune {
			if unicode.IsPrint(r) {
				return r
			}
			return ' '
		}, text))
	}
	head, tail := plain(e.text[max(e.at-enough, 0):e.at]), plain(e.text[e.at:min(e.at+enough, len(e.text))])
	if len(head) > shown {
		head = append([]rune("..."), head[len(head)-shown:]...)
	}
	if len(tail) > shown {
		tail = append(tail[:shown], []rune("...")...)
	}
	return string(head), string(tail)
}
