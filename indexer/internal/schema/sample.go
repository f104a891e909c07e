package schema

import (
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// A sample of a text file ends at the first of these limits.
const (
	sampleBytes   = 1 << 20 // after decompression
	sampleRecords = 1000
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

// codecs go by extension, as in Hadoop. A nil one is known but not readable:
// Hadoop frames Snappy and LZ4 in a way of its own.
var codecs = map[string]func(io.Reader) (io.ReadCloser, error){
	".gz":      func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
	".bz2":     func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil },
	".deflate": zlib.NewReader,
	".zst":     openZstd,
	".snappy":  nil, ".lz4": nil, ".lzo": nil, ".xz": nil, ".br": nil,
}

var errBinary = errors.New("it holds binary data, not text; if it is compressed, add the codec's extension to its name")

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// sample is the start of a text file.
type sample struct {
	// text is UTF-8 with "\n" for every line ending.
	text     string
	encoding string
	// cut means that the file goes on, so the last record may be incomplete.
	cut bool
}

func readSample(file io.Reader, codec string) (sample, error) {
	raw, err := decompress(file, codec)
	if err != nil {
		return sample{}, err
	}
	s := sample{cut: len(raw) > sampleBytes}
	if s.cut {
		raw = trimLastRune(raw)
	}
	s.encoding = detectEncoding(raw)
	text, err := encodings[s.encoding].NewDecoder().Bytes(raw)
	if err != nil {
		return sample{}, fmt.Errorf("decoding %s: %w", s.encoding, err)
	}
	if isBinary(text[:min(headBytes, len(text))]) {
		return sample{}, errBinary
	}
	s.text = lineEndings.Replace(string(text))
	return s, nil
}

// decompress returns one byte more than a sample if the file has more.
func decompress(file io.Reader, codec string) ([]byte, error) {
	if codec == "" {
		return io.ReadAll(io.LimitReader(file, sampleBytes+1))
	}
	open := codecs[codec]
	if open == nil {
		return nil, fmt.Errorf("%w: catfs cannot decompress %s files", errNotSampled, codec)
	}
	r, err := open(file)
	if err != nil {
		return nil, fmt.Errorf("decompressing %s: %w", codec, err)
	}
	raw, err := decompress(r, "")
	_ = r.Close() // It only repeats the error of the last read.
	if err != nil {
		return nil, fmt.Errorf("decompressing %s: %w", codec, err)
	}
	return raw, nil
}

func openZstd(r io.Reader) (io.ReadCloser, error) {
	const maxWindow = 128 << 20 // what the zstd command accepts by default
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

// trimLastRune keeps a character that was cut in two from looking like bad UTF-8.
func trimLastRune(raw []byte) []byte {
	end := len(raw) - 1
	for end > len(raw)-utf8.UTFMax && !utf8.RuneStart(raw[end]) {
		end--
	}
	return raw[:end]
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

// isBinary looks for a zero byte, or for more control characters than text has.
// Hive separates fields with bytes 1 to 3, and logs hold terminal escapes.
func isBinary(head []byte) bool {
	const textControls = "\x01\x02\x03\t\n\v\f\r\x1a\x1b"
	controls := 0
	for _, b := range head {
		if b < ' ' && strings.IndexByte(textControls, b) < 0 {
			controls++
		}
	}
	return bytes.IndexByte(head, 0) >= 0 || controls > len(head)/50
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
