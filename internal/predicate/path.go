package predicate

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/catfs/catfs/catalog"
)

// MaxName is the longest name that the kernel passes to a FUSE filesystem.
const MaxName = 1024

var (
	escapes = regexp.MustCompile(`(%[[:xdigit:]]{2})+`)
	// rawPattern is a like whose quotes are not escaped, so its writer may not have escaped its % either.
	rawPattern = regexp.MustCompile(`(?i)like(?:\s|%20)*'(?:[^']|'')*'`)
)

// ParseName reads a predicate from a directory's name, in which %XX is an escape.
func ParseName(name string) (*Predicate, error) {
	if at := strings.IndexByte(name, '='); at >= 0 {
		return nil, errorAt(name, at, "DuckDB would take a name with = for a partition, and change that column's values: "+
			"write eq, ne, le, ge or %%3D, or let `catfs path --where` write the path")
	}
	p, err := Parse(unescape(name))
	// '%25%' could be meant as it stands, and a file that may be wanted is never dropped.
	asWritten := unescape(rawPattern.ReplaceAllStringFunc(name, func(like string) string {
		keyword, pattern, _ := strings.Cut(like, "'")
		return keyword + "'" + strings.ReplaceAll(pattern, "%", "%25")
	}))
	other, otherErr := Parse(asWritten)
	switch {
	case otherErr != nil || asWritten == unescape(name):
	case err != nil:
		return other, nil
	default:
		p.other = other
	}
	return p, err
}

// unescape leaves alone a % that starts no escape, and escapes that are not UTF-8.
func unescape(name string) string {
	return escapes.ReplaceAllStringFunc(name, func(run string) string {
		if text, _ := url.PathUnescape(run); utf8.ValidString(text) {
			return text
		}
		return run
	})
}

// String returns the filter as a predicate with no symbol for a comparison, and with its zone if that matters.
func (f *Filter) String() string {
	text := f.predicate.text
	var out strings.Builder
	var last token
	for t, _ := tokenAfter(text, 0); t.kind != endToken; t, _ = tokenAfter(text, t.end) {
		if out.Len() > 0 && !slices.ContainsFunc([]string{"(", ",", "."}, last.is) && !slices.ContainsFunc([]string{")", ",", "."}, t.is) {
			out.WriteByte(' ')
		}
		if by, found := t.comparison(); found && t.kind == symbolToken {
			out.WriteString(comparisonWords[by])
		} else {
			out.WriteString(text[t.at:t.end])
		}
		last = t
	}
	if f.predicate.zone == nil && f.zone != time.UTC && f.usesZone {
		fmt.Fprintf(&out, " at time zone '%s'", f.zone)
	}
	return out.String()
}

// Key is the same for two filters only if they keep the same files.
func (f *Filter) Key() string {
	key := fmt.Sprintf("%q %q %q", f.predicate.text, f.zone, f.columns)
	if other := f.predicate.other; other != nil {
		key += other.text
	}
	return fmt.Sprintf("%s %q", key, f.guessed)
}

// Name returns the filter as a directory's name that no shell, SQL string or reader takes for more than text.
func (f *Filter) Name() (string, error) {
	var out strings.Builder
	text := f.String()
	for _, b := range []byte(text) {
		// Spark passes over a name that starts with _ or a dot.
		if b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z' || out.Len() > 0 && strings.IndexByte("_.-", b) >= 0 {
			out.WriteByte(b)
		} else {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	switch {
	case !utf8.ValidString(text):
		return "", catalog.Invalidf("a predicate in a path must be UTF-8: use `catfs files --where`")
	case out.Len() > MaxName:
		return "", catalog.Invalidf("the predicate takes %d bytes in a path, which has room for %d: shorten it, or use `catfs files --where`", out.Len(), MaxName)
	}
	return out.String(), nil
}
