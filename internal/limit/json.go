package limit

import "fmt"

// ErrTooDeep is a schema that nests further than Depth.
var ErrTooDeep = fmt.Errorf("it is nested over %d deep", Depth)

// jsonDepth has room for a schema of Depth structs, each of which takes three levels, and for a document around it.
const jsonDepth = 3*Depth + 16

// JSON refuses a document that is too deep to hold a schema within Depth. Decoders of schemas read each level anew.
func JSON[Text string | []byte](text Text) error {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '[', c == '{':
			if depth++; depth > jsonDepth {
				return ErrTooDeep
			}
		case c == ']', c == '}':
			depth--
		}
	}
	return nil
}
