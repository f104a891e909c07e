package schema

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// Java's names for encodings.
const (
	encodingASCII   = "US-ASCII"
	encodingUTF8    = "UTF-8"
	encodingUTF16   = "UTF-16" // with a byte-order mark
	encodingUTF16LE = "UTF-16LE"
	encodingUTF16BE = "UTF-16BE"
	encodingLatin1  = "ISO-8859-1"
	encodingWindows = "windows-1252"
)

var encodings = map[string]encoding.Encoding{
	encodingASCII:   encoding.Nop,
	encodingUTF8:    unicode.UTF8BOM,
	encodingUTF16:   unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM),
	encodingUTF16LE: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	encodingUTF16BE: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	encodingLatin1:  charmap.ISO8859_1,
	encodingWindows: charmap.Windows1252,
}

func detectEncoding(raw []byte) string {
	switch {
	case bytes.HasPrefix(raw, []byte("\xff\xfe")), bytes.HasPrefix(raw, []byte("\xfe\xff")):
		return encodingUTF16
	case len(raw) > 1 && isLatinUTF16(raw[1:]):
		return encodingUTF16LE
	case isLatinUTF16(raw):
		return encodingUTF16BE
	case !hasByteIn(raw, 0x80, 0xff):
		return encodingASCII
	case utf8.Valid(raw), bytes.HasPrefix(raw, []byte("\ufeff")):
		return encodingUTF8
	case hasByteIn(raw, 0x80, 0x9f):
		return encodingWindows
	default:
		// The two differ only in the range above, and Spark 4 takes this one as it is.
		return encodingLatin1
	}
}

// isLatinUTF16 reports whether raw starts with a few pairs of a zero and a character.
func isLatinUTF16(raw []byte) bool {
	const pairs = 4
	for i := range pairs {
		if len(raw) < 2*pairs || raw[2*i] != 0 || raw[2*i+1] == 0 {
			return false
		}
	}
	return true
}

func hasByteIn(raw []byte, low, high byte) bool {
	for _, b := range raw {
		if low <= b && b <= high {
			return true
		}
	}
	return false
}

// adoptEncoding sets the encoding option from the first file that is not plain
// ASCII, and warns of files that need another.
func (t *Table) adoptEncoding(files []content) {
	lead := files[0]
	for _, c := range files[1:] {
		have, next := lead.sample.encoding, c.sample.encoding
		switch {
		case isSubset(next, have):
		case isSubset(have, next):
			lead = c
		default:
			t.warnf("%s is %s but %s is %s: save every file as UTF-8", c.name, next, lead.name, have)
		}
	}
	switch name := lead.sample.encoding; name {
	case encodingASCII, encodingUTF8:
		return
	case encodingLatin1:
		t.warnf("%s is not UTF-8, so %s is a guess: save it as UTF-8 to be sure", lead.name, name)
	case encodingWindows:
		t.warnf("%s is not UTF-8, so %s is a guess, and Spark 4 reads that only with spark.sql.legacy.javaCharsets=true: save it as UTF-8", lead.name, name)
	}
	t.setOption("encoding", lead.sample.encoding)
}

// isSubset reports whether text in one encoding reads the same in another.
func isSubset(narrow, wide string) bool {
	return narrow == wide ||
		narrow == encodingASCII && !isUTF16(wide) ||
		narrow == encodingLatin1 && wide == encodingWindows
}

func isUTF16(name string) bool { return strings.HasPrefix(name, encodingUTF16) }
