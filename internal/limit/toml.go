package limit

import (
	"fmt"
	"strings"
)

// The TOML decoder recurses for each bracket, and writes out every key with the names of all the tables around it.
const (
	tomlDepth    = 32
	tomlKeyBytes = 16 << 20
)

var (
	errTOMLDepth = fmt.Errorf("tables, arrays and dotted keys are nested over %d deep: flatten them", tomlDepth)
	errTOMLKeys  = fmt.Errorf("the keys, each with the names of its tables, come to over %d MiB: use fewer or shorter ones", tomlKeyBytes>>20)
)

// place is how deep a key or a value is, and how long the name that leads there.
type place struct{ depth, bytes int }

type tomlScanner struct {
	at, table place
	open      []place // where each bracket was opened
	inValue   bool
	inHeader  bool
	brackets  []byte
	keyBytes  int
}

// TOML refuses a document that would exhaust its decoder, and returns the line. It leaves every other fault to that.
func TOML(text string) (line int, err error) {
	var s tomlScanner
	for i := 0; i < len(text); {
		length := tomlTokenLength(text[i:])
		switch s.take(text[i], length); {
		case s.at.depth > tomlDepth:
			err = errTOMLDepth
		case s.keyBytes > tomlKeyBytes:
			err = errTOMLKeys
		}
		if err != nil {
			return strings.Count(text[:i], "\n") + 1, err
		}
		i += length
	}
	return 0, nil
}

func (s *tomlScanner) take(c byte, length int) {
	switch last := len(s.open) - 1; {
	case c == '#', c == ' ', c == '\t':
	case c == '\n' && last < 0:
		s.at, s.inValue, s.inHeader = s.table, false, false
	case c == '[' && last < 0 && !s.inValue:
		s.at, s.inHeader = place{}, true
	case c == ']' && s.inHeader:
		s.endName()
		s.table, s.inHeader, s.inValue = s.at, false, true
	case c == '[', c == '{':
		s.endName()
		s.open, s.brackets, s.inValue = append(s.open, s.at), append(s.brackets, c), c == '['
	case (c == ']' || c == '}') && last >= 0:
		s.open, s.brackets, s.inValue = s.open[:last], s.brackets[:last], true
	case c == ',' && last >= 0:
		s.at, s.inValue = s.open[last], s.brackets[last] == '['
	case s.inValue, c == '\n':
	case c == '.', c == '=':
		s.endName()
		s.inValue = c == '='
	default:
		s.at.bytes += length
	}
}

func (s *tomlScanner) endName() {
	s.at.depth++
	s.keyBytes += s.at.bytes + s.at.depth
}

// tomlTokenLength measures the string or the comment that text starts with. Anything else is one byte.
func tomlTokenLength(text string) int {
	quote := text[:1]
	switch {
	case quote == "#":
		if end := strings.IndexAny(text, "\r\n"); end >= 0 {
			return end
		}
		return len(text)
	case quote != `"` && quote != `'`:
		return 1
	case strings.HasPrefix(text, `"""`), strings.HasPrefix(text, `'''`):
		quote = text[:3]
	}
	for i := len(quote); i < len(text); i++ {
		switch {
		case text[i] == '\\' && quote[0] == '"':
			i++
		case !strings.HasPrefix(text[i:], quote):
		case len(quote) == 1:
			return i + 1
		default: // the text itself may end with quotes
			return len(text) - len(strings.TrimLeft(text[i:], quote[:1]))
		}
	}
	return len(text)
}
