package pages

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/catfs/catfs/internal/footer"
)

// bestRatios are the most that each format can make of a byte. Brotli has no such bound.
var bestRatios = map[compress.Compression]int64{
	compress.Codecs.Uncompressed: 1, compress.Codecs.Snappy: 22, compress.Codecs.Lz4: 255, compress.Codecs.Lz4Raw: 255,
	compress.Codecs.Gzip: 1032, compress.Codecs.Zstd: 1 << 15,
}

type unknownCodec compress.Compression

func (c unknownCodec) Error() string {
	return fmt.Sprintf("catfs cannot decompress %s: read it with an engine", compress.Compression(c))
}

func (unknownCodec) Unwrap() error { return errors.ErrUnsupported }

// decompress returns a page in a buffer. It takes no more memory than the header says, nor than the page can fill.
func decompress(buffer *[]byte, stored []byte, h footer.Page, kind compress.Compression) ([]byte, error) {
	levels := h.DefBytes + h.RepBytes
	if h.Uncompressed || h.Size == levels {
		kind, stored = compress.Codecs.Uncompressed, stored[:min(h.Stored, h.Size)]
	}
	if _, err := compress.GetCodec(kind); err != nil && kind != compress.Codecs.Lz4 {
		return nil, unknownCodec(kind)
	}
	if ratio, known := bestRatios[kind]; known && h.Size > ratio*h.Stored {
		return nil, fmt.Errorf("it has %d bytes, which cannot hold the %d that its header says", h.Stored, h.Size)
	}
	data := Resized(buffer, h.Size)
	copy(data, stored[:levels])
	into := data[levels:len(data):len(data)]
	if kind == compress.Codecs.Lz4 && unframeLZ4(into, stored[levels:]) {
		return data, nil
	}
	decoded, err := decode(kind, into, stored[levels:])
	if err == nil && len(decoded) != len(into) {
		err = fmt.Errorf("it has %d bytes where its header says %d", len(decoded), len(into))
	}
	if err == nil && len(into) > 0 && &decoded[0] != &into[0] {
		copy(into, decoded)
	}
	return data, err
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) { return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true)) })

// decode keeps within into, where arrow-go's Snappy and Zstandard would allocate whatever the data asks for.
func decode(kind compress.Compression, into, stored []byte) ([]byte, error) {
	switch kind {
	case compress.Codecs.Lz4: // with no frames, as early versions of Arrow wrote it
		kind = compress.Codecs.Lz4Raw
	case compress.Codecs.Snappy:
		if size, err := s2.DecodedLen(stored); err == nil && size > len(into) {
			return nil, fmt.Errorf("it has %d bytes where its header says %d", size, len(into))
		}
	case compress.Codecs.Zstd:
		decoder, err := zstdDecoder()
		if err != nil {
			return nil, err
		}
		return decoder.DecodeAll(stored, into[:0])
	}
	codec, err := compress.GetCodec(kind)
	if err != nil {
		return nil, err
	}
	return compress.Decode(codec, into, stored)
}

// unframeLZ4 reads Hadoop's blocks. Each has its size, and then pieces that have their compressed sizes.
func unframeLZ4(into, stored []byte) bool {
	codec, _ := compress.GetCodec(compress.Codecs.Lz4Raw)
	length := func(most int) (int, bool) {
		if len(stored) < 4 {
			return 0, false
		}
		n := int(binary.BigEndian.Uint32(stored))
		stored = stored[4:]
		return n, n <= most
	}
	for len(into) > 0 {
		size, ok := length(len(into))
		for ok && size > 0 {
			var piece int
			if piece, ok = length(len(stored) - 4); ok {
				decoded, err := compress.Decode(codec, into[:size], stored[:piece])
				into, stored, size, ok = into[len(decoded):], stored[piece:], size-len(decoded), err == nil
			}
		}
		if !ok {
			return false
		}
	}
	return true
}
