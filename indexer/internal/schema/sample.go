package schema

import (
	"compress/bzip2"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"
)

// A sample of a text file ends at the first of these limits.
const (
	sampleBytes   = 1 << 20 // after decompression
	sampleRecords = 1000
)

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

// isBinary allows for the stray zero that some exports leave in text.
func isBinary(head []byte) bool { return countControls(head) > 1+len(head)/50 }

// countControls counts the bytes that text does not have. It may have bytes 1
// to 3, by which Hive separates fields, and the terminal escapes of a log.
func countControls(head []byte) int {
	const textControls = "\x01\x02\x03\t\n\v\f\r\x1a\x1b"
	controls := 0
	for _, b := range head {
		if b < ' ' && strings.IndexByte(textControls, b) < 0 {
			controls++
		}
	}
	return controls
}
