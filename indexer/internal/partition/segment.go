// Package partition reads partition directories as Spark does: their escapes,
// their types, and the layouts that Spark or another reader gets wrong.
package partition

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/catfs/catfs/catalog"
)

// Segment is one column=value directory.
type Segment struct {
	Column string
	Value  string // unescaped
	raw    string // the value as written
}

// IsNull reports whether the value is null.
func (s Segment) IsNull() bool { return s.raw == catalog.NullPartitionValue }

// ParseSegment reads a directory name, which splits at its first "=".
func ParseSegment(name string) (Segment, bool) {
	column, raw, found := strings.Cut(name, "=")
	return Segment{Column: unescape(column), Value: unescape(raw), raw: raw}, found
}

// unescape decodes %XX and leaves a malformed % alone. Spark never escapes a
// byte above 0x7F, so a run of those that is valid UTF-8 came from DuckDB or
// Arrow and is decoded as such. Any other is one character a byte, as in Spark.
func unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	var out strings.Builder
	for text != "" {
		run, rest := cutEscapes(text)
		if len(run) == 0 {
			out.WriteByte(text[0])
			rest = text[1:]
		}
		for len(run) > 0 {
			r, size := utf8.DecodeRune(run)
			if size == 1 {
				r = rune(run[0])
			}
			out.WriteRune(r)
			run = run[size:]
		}
		text = rest
	}
	return out.String()
}

func cutEscapes(text string) (run []byte, rest string) {
	for len(text) >= 3 && text[0] == '%' {
		b, err := strconv.ParseUint(text[1:3], 16, 8)
		if err != nil {
			break
		}
		run, text = append(run, byte(b)), text[3:]
	}
	return run, text
}

var escapedHighByte = regexp.MustCompile(`%[89A-Fa-f][0-9A-Fa-f]`)

// BucketDigits returns a file's bucket id as written: the digits after the last
// "_" that has only digits between it and a dot or the end of the name.
func BucketDigits(name string) string {
	for end := len(name); ; {
		if end = strings.LastIndexByte(name[:end], '_'); end < 0 {
			return ""
		}
		digits, _, _ := strings.Cut(name[end+1:], ".")
		if digits != "" && strings.Trim(digits, "0123456789") == "" {
			return digits
		}
	}
}
