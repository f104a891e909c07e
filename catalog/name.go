package catalog

import (
	"fmt"
	"slices"
	"strings"
)

// Namespace is a namespace's levels, outermost first.
type Namespace []string

// String returns the name as SQL.
func (n Namespace) String() string { return JoinName(n...) }

// Identifier names a table within one catalog.
type Identifier struct {
	Namespace Namespace
	Name      string
}

// String returns the name as SQL.
func (id Identifier) String() string {
	return JoinName(append(slices.Clone(id.Namespace), id.Name)...)
}

// JoinName writes a multi-part SQL name, quoting the parts that need it.
func JoinName(parts ...string) string {
	written := make([]string, len(parts))
	for i, part := range parts {
		written[i] = part
		if part == "" || part[0] >= '0' && part[0] <= '9' || strings.ContainsFunc(part, needsQuotes) {
			written[i] = QuoteName(part)
		}
	}
	return strings.Join(written, ".")
}

// QuoteName puts one part of a name in backquotes, so that SQL takes it as text.
func QuoteName(part string) string {
	return "`" + strings.ReplaceAll(part, "`", "``") + "`"
}

func needsQuotes(r rune) bool {
	return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}

// SplitName reads a multi-part SQL name, such as "sales.`my.table`".
func SplitName(name string) ([]string, error) {
	var parts []string
	for rest, more := name, true; more; {
		part, after, ok := cutNamePart(rest)
		if ok && after != "" {
			ok = after[0] == '.'
		}
		if !ok || part == "" {
			return nil, fmt.Errorf("%q is not a name: write catalog.namespace.table, with `backquotes` around a part that holds a dot", name)
		}
		parts = append(parts, part)
		rest, more = strings.CutPrefix(after, ".")
	}
	return parts, nil
}

func cutNamePart(text string) (part, rest string, ok bool) {
	rest, quoted := strings.CutPrefix(text, "`")
	if !quoted {
		if end := strings.IndexAny(text, ".`"); end >= 0 {
			return text[:end], text[end:], true
		}
		return text, "", true
	}
	for unquoted := []byte(nil); ; {
		piece, after, closed := strings.Cut(rest, "`")
		unquoted = append(unquoted, piece...)
		if !closed || !strings.HasPrefix(after, "`") {
			return string(unquoted), after, closed
		}
		unquoted, rest = append(unquoted, '`'), after[1:]
	}
}
