package pages

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/catfs/catfs/internal/footer"
	"github.com/catfs/catfs/internal/limit/limittest"
)

var codecs = []compress.Compression{
	compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Gzip, compress.Codecs.Brotli, compress.Codecs.Zstd, compress.Codecs.Lz4Raw, compress.Codecs.Lz4,
}

// compressed writes LZ4 as Hadoop does, in blocks of several pieces.
func compressed(kind compress.Compression, data []byte) (stored []byte) {
	if codec, err := compress.GetCodec(kind); err == nil && kind != compress.Codecs.Lz4 {
		return codec.Encode(make([]byte, codec.CompressBound(int64(len(data)))), data)
	}
	for block := range slices.Chunk(data, 50) {
		stored = binary.BigEndian.AppendUint32(stored, uint32(len(block)))
		for piece := range slices.Chunk(block, 20) {
			piece = compressed(compress.Codecs.Lz4Raw, piece)
			stored = append(binary.BigEndian.AppendUint32(stored, uint32(len(piece))), piece...)
		}
	}
	return stored
}

// header writes a page's in Thrift's compact form.
func header(kind, size, stored, values int64) (encoded []byte) {
	const nextNumber = 0x15
	for _, number := range []int64{kind, size, stored} {
		encoded = binary.AppendVarint(append(encoded, nextNumber), number)
	}
	details := map[int64]byte{footer.DataPage: 0x2C, footer.DictionaryPage: 0x4C}[kind]
	return append(binary.AppendVarint(append(encoded, details, nextNumber), values), 0, 0)
}

func pageOf(size int, stored []byte) []byte {
	return append(header(footer.DataPage, int64(size), int64(len(stored)), 1), stored...)
}

// endless is a sparse file.
type endless []byte

func (e endless) ReadAt(into []byte, offset int64) (int, error) {
	clear(into)
	copy(into, e[min(offset, int64(len(e))):])
	return len(into), nil
}

// readValue returns the data of a chunk that has one value.
func readValue(source io.ReaderAt, size int, kind compress.Compression) (data []byte, _ error) {
	column := pqschema.NewColumn(pqschema.NewByteArrayNode("c", parquet.Repetitions.Optional, -1), 1, 0)
	r := NewReader(io.NewSectionReader(source, 0, int64(size)), column, footer.Chunk{Codec: kind, Values: 1})
	for r.Next() {
		data = slices.Clone(r.Page().Data())
	}
	return data, errors.Join(r.Err(), r.Close())
}

func TestPagesThatClaimTooMuch(t *testing.T) {
	zeros := compressed(compress.Codecs.Zstd, make([]byte, 8<<20))
	for name, test := range map[string]struct {
		page  []byte
		kind  compress.Compression
		cause string
	}{
		"stored":     {header(footer.DataPage, 1, 1<<39, 1), compress.Codecs.Snappy, "over 1 GiB: write the file again"},
		"size":       {pageOf(1<<31-1, zeros), compress.Codecs.Zstd, "over 1 GiB: write the file again"},
		"ratio":      {pageOf(1<<30, []byte("short")), compress.Codecs.Gzip, "cannot hold"},
		"dictionary": {append(header(footer.DictionaryPage, 8, 8, 64), make([]byte, 8)...), compress.Codecs.Uncompressed, "fewer values than it says"},
		"snappy":     {pageOf(10, binary.AppendUvarint(nil, 1<<31)), compress.Codecs.Snappy, "where its header says 10"},
		"zstd":       {pageOf(10, bytes.Repeat(zeros, 500)), compress.Codecs.Zstd, "exceeds"},
	} {
		t.Run(name, func(t *testing.T) {
			limittest.Refused(t, 4*limittest.MiB, func() error { _, err := readValue(endless(test.page), 1<<40, test.kind); return err }, test.cause)
		})
	}
}

func TestTheBestCompressionIsTaken(t *testing.T) {
	zeros := make([]byte, 1<<20)
	for _, kind := range codecs[:len(codecs)-1] {
		page := pageOf(len(zeros), compressed(kind, zeros))
		if data, err := readValue(bytes.NewReader(page), len(page), kind); err != nil || !bytes.Equal(data, zeros) {
			t.Errorf("%s: %v", kind, err)
		}
	}
}

// FuzzPages checks that data comes back from each codec, and never with another size than its header's. As a chunk, it must give a page or an error.
func FuzzPages(f *testing.F) {
	for i, kind := range codecs {
		f.Add(pageOf(90, compressed(kind, bytes.Repeat([]byte("abc"), 30))), uint8(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, which uint8) {
		kind := codecs[int(which)%len(codecs)]
		read := func(chunk []byte) ([]byte, error) { return readValue(bytes.NewReader(chunk), len(chunk), kind) }
		if got, err := read(data); err == nil && got == nil {
			t.Error("its value is missing, with no error")
		}
		if got, err := read(pageOf(90, data)); err == nil && len(got) != 90 {
			t.Errorf("it has %d bytes", len(got))
		}
		if len(data) == 0 {
			return
		}
		stored := compressed(kind, data)
		if got, err := read(pageOf(len(data), stored)); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%s gives %x, %v", kind, got, err)
		}
		if _, err := read(pageOf(len(data)+1, stored)); err == nil {
			t.Errorf("%s makes up a byte", kind)
		}
	})
}
