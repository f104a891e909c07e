// Package pages reads the pages of a Parquet file that may be corrupt.
package pages

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/catfs/catfs/internal/footer"
)

const (
	usualPageHeader = 256
	maxPageHeader   = 16 << 20
	maxPageBytes    = 1 << 30
)

// Buffers holds values of the type *[]byte.
var Buffers = sync.Pool{New: func() any { return new([]byte) }}

// widestValue is spare room after a page. arrow-go points at a value even where a page has none, which ends a build with pointer checks.
const widestValue = 12

// Resized gives a buffer a size, and keeps nothing of its content.
func Resized(buffer *[]byte, size int64) []byte {
	*buffer = slices.Grow((*buffer)[:0], int(size)+widestValue)[:size]
	return *buffer
}

// Reader stands in for arrow-go's, which verifies no checksum, lacks Hadoop's LZ4, and allocates what a corrupt dictionary asks for.
type Reader struct {
	file.PageReader // nil: a column that is only read in order calls none of the rest
	source          *io.SectionReader
	column          *pqschema.Column
	left            footer.Chunk // what is left of it

	page             file.Page
	data, dictionary *[]byte
	err              error
}

// NewReader reads one column of a row group.
func NewReader(source *io.SectionReader, column *pqschema.Column, chunk footer.Chunk) *Reader {
	return &Reader{source: source, column: column, left: chunk}
}

var decoderBuffers = sync.Pool{New: func() any { return memory.NewResizableBuffer(memory.DefaultAllocator) }}

// Values returns a decoder of the pages. Closing it closes the Reader.
func (r *Reader) Values() file.ColumnChunkReader {
	//nolint:staticcheck // there is no other way to give arrow-go's decoders a page reader of one's own
	return file.NewColumnReader(r.column, r, memory.DefaultAllocator, &decoderBuffers)
}

// Page is valid until the next call of Next.
func (r *Reader) Page() file.Page { return r.page }

// Err says why Next was false, unless that was the end.
func (r *Reader) Err() error { return r.err }

// GetDictionaryPage is called only if no dictionary came before the data.
func (r *Reader) GetDictionaryPage() (*file.DictionaryPage, error) {
	return nil, errors.New("its dictionary is missing")
}

// Close gives back the buffers.
func (r *Reader) Close() error {
	for _, buffer := range []*[]byte{r.data, r.dictionary} {
		if buffer != nil {
			Buffers.Put(buffer)
		}
	}
	r.data, r.dictionary = nil, nil
	return nil
}

// Next reads a page.
func (r *Reader) Next() bool {
	if r.page != nil {
		r.page.Release()
	}
	for r.page = nil; r.page == nil && r.err == nil && r.left.Values > 0; {
		offset := r.left.Offset
		if r.page, r.err = r.readPage(); r.err != nil && !errors.Is(r.err, errors.ErrUnsupported) {
			r.err = fmt.Errorf("the page at byte %d is corrupt: %w", offset, r.err)
		}
	}
	return r.page != nil && r.err == nil
}

func (r *Reader) readHeader(buffer *[]byte) (footer.Page, error) {
	left := r.source.Size() - r.left.Offset
	for size := int64(usualPageHeader); left > 0; size *= 16 {
		if _, err := r.source.ReadAt(Resized(buffer, min(size, left)), r.left.Offset); err != nil {
			return footer.Page{}, err
		}
		h, length, err := footer.DecodePage(*buffer)
		switch {
		case err != nil && size < min(left, maxPageHeader): // its statistics may be long
		case err == nil && (min(h.Stored, h.Size, h.Values, h.DefBytes, h.RepBytes) < 0 || h.Stored > left-int64(length) ||
			h.Values > math.MaxInt32 || h.DefBytes > min(h.Stored, h.Size)-h.RepBytes):
			return h, errors.New("its header has impossible sizes")
		case err == nil && max(h.Stored, h.Size) > maxPageBytes:
			return h, fmt.Errorf("it claims over %d GiB: write the file again with smaller pages", maxPageBytes>>30)
		default:
			r.left.Offset += int64(length)
			return h, err
		}
	}
	return footer.Page{}, errors.New("it is past the end of the file")
}

// readPage returns nil for a page that holds no rows and no dictionary.
func (r *Reader) readPage() (file.Page, error) {
	stored := Buffers.Get().(*[]byte)
	defer Buffers.Put(stored)
	h, err := r.readHeader(stored)
	if err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(io.NewSectionReader(r.source, r.left.Offset, h.Stored), Resized(stored, h.Stored)); err != nil {
		return nil, err
	}
	if r.left.Offset += h.Stored; h.Checksum != nil && *h.Checksum != crc32.ChecksumIEEE(*stored) {
		return nil, errors.New("its checksum is wrong")
	}
	into := &r.data
	switch {
	case h.Kind == footer.DictionaryPage && (r.dictionary != nil || h.Values > 8*h.Size/r.leastBits()):
		return nil, errors.New("it is a second dictionary, or has fewer values than it says")
	case h.Kind == footer.DictionaryPage:
		into = &r.dictionary
	case h.Kind != footer.DataPage && h.Kind != footer.DataPageV2, h.Values == 0:
		return nil, nil
	case h.Values > r.left.Values:
		return nil, errors.New("it has more values than the footer says")
	default:
		r.left.Values -= h.Values
	}
	if *into == nil {
		*into = Buffers.Get().(*[]byte)
	}
	data, err := decompress(*into, *stored, h, r.left.Codec)
	if err != nil {
		return nil, err
	}
	buffer := memory.NewBufferBytes(data)
	switch h.Kind {
	case footer.DictionaryPage:
		return file.NewDictionaryPage(buffer, int32(h.Values), h.Encoding), nil
	case footer.DataPage:
		return file.NewDataPageV1(buffer, int32(h.Values), h.Encoding, h.DefEncoding, h.RepEncoding, int32(h.Size)), r.checkDeltas(h, data)
	}
	return file.NewDataPageV2(buffer, int32(h.Values), int32(h.Nulls), 0, h.Encoding, int32(h.DefBytes), int32(h.RepBytes), int32(h.Size), false), r.checkDeltas(h, data)
}

// leastBits is what a value of the column takes in a dictionary.
func (r *Reader) leastBits() int64 {
	switch r.column.PhysicalType() {
	case parquet.Types.Boolean:
		return 1
	case parquet.Types.FixedLenByteArray:
		return 8 * max(int64(r.column.TypeLength()), 1)
	}
	return 32
}

// checkDeltas bounds the counts at the start of delta-encoded values, since arrow-go allocates by them.
func (r *Reader) checkDeltas(h footer.Page, data []byte) error {
	if h.Encoding != parquet.Encodings.DeltaBinaryPacked && h.Encoding != parquet.Encodings.DeltaByteArray && h.Encoding != parquet.Encodings.DeltaLengthByteArray {
		return nil
	}
	data = data[h.DefBytes+h.RepBytes:]
	for _, level := range []int16{r.column.MaxRepetitionLevel(), r.column.MaxDefinitionLevel()} {
		if h.Kind == footer.DataPage && level > 0 {
			if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
				return errors.New("its levels are longer than it is")
			}
			data = data[4+int(binary.LittleEndian.Uint32(data)):]
		}
	}
	const maxBlock, maxDeltas = 1 << 20, 1 << 26
	for _, most := range []uint64{maxBlock, maxBlock, uint64(min(h.Values, maxDeltas))} {
		count, size := binary.Uvarint(data)
		if size < 0 || count > most {
			return errors.New("its deltas have impossible sizes")
		}
		data = data[size:]
	}
	return nil
}
