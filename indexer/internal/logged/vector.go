package logged

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/catfs/catfs/internal/footer"
	"github.com/catfs/catfs/internal/reshape"
)

// Delta and Iceberg store a deletion vector alike: its length, a magic number and a bitmap, and the checksum of those two.
const (
	vectorMagic = 1681511377
	// VectorFrame is the bytes of the length and the checksum.
	VectorFrame = 8
	// maxVectorBytes has a bit for each of two billion rows.
	maxVectorBytes = 256 << 20
)

// ReadVector reads a deletion vector. size leaves out its frame.
func ReadVector(file *io.SectionReader, offset, size, cardinality int64) (*roaring64.Bitmap, error) {
	if offset < 0 || size < 0 || size > file.Size() || offset > file.Size()-VectorFrame-size {
		return nil, errors.New("it is shorter than the table says")
	}
	if size > maxVectorBytes {
		return nil, fmt.Errorf("it is over %d MiB", maxVectorBytes>>20)
	}
	framed, err := footer.ReadExactly(file, offset, size+VectorFrame)
	if err != nil {
		return nil, err
	}
	data := framed[4:][:size]
	if int64(binary.BigEndian.Uint32(framed)) != size || binary.BigEndian.Uint32(framed[4+size:]) != crc32.ChecksumIEEE(data) {
		return nil, errors.New("its length or its checksum is wrong")
	}
	return DecodeVector(data, cardinality)
}

// DecodeVector reads a deletion vector that has no frame.
func DecodeVector(data []byte, cardinality int64) (positions *roaring64.Bitmap, err error) {
	defer reshape.Recover(&err)
	if len(data) < 12 || binary.LittleEndian.Uint32(data) != vectorMagic {
		return nil, errors.New("it is not a deletion vector")
	}
	if !isBitmap(data[4:]) {
		return nil, errors.New("its bitmap is cut short, or out of order")
	}
	positions = roaring64.New()
	if _, err := positions.ReadFrom(bytes.NewReader(data[4:])); err != nil {
		return nil, err
	}
	if found := positions.GetCardinality(); found != uint64(cardinality) {
		return nil, fmt.Errorf("it deletes %d rows where the table says %d", found, cardinality)
	}
	return positions, nil
}
