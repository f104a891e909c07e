package reshape

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/parquet"
)

// Keys visits each row's values in some columns, none of them in a list or a map. Two rows' keys
// are the same bytes just if their values are equal, with null equal to null. A key is valid only during its visit.
func (f *File) Keys(s *Schema, constants map[int32]any, visit func(row uint64, key []byte) error) (err error) {
	defer Recover(&err)
	p, err := f.plan(s, Options{Constants: constants}, true)
	if err != nil {
		return err
	}
	row, keys := uint64(0), make([][]byte, batchLevels)
	for i := range f.Reader.NumRowGroups() {
		readers := make([]*chunkReader, len(p.columns))
		for j, c := range p.columns {
			if c.maxRep > 0 || c.from != nil && c.absent && f.Reader.MetaData().Schema.Column(c.from.column).MaxRepetitionLevel() > 0 {
				return fmt.Errorf("rows cannot be compared by %s, which is in or beside a list or a map", c.path)
			}
			readers[j] = c.open(f, i, nil)
			readers[j].whole = true
		}
		for count := 1; count > 0 && err == nil; {
			count, err = nextKeys(readers, keys)
			for j := 0; j < count && err == nil; j, row = j+1, row+1 {
				err = visit(row, keys[j])
			}
		}
		for _, r := range readers {
			r.close()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func nextKeys(readers []*chunkReader, keys [][]byte) (count int, _ error) {
	for i := range keys {
		keys[i] = keys[i][:0]
	}
	for i, r := range readers {
		b, _, err := r.next()
		if err == nil && i > 0 && len(b.def) != count {
			err = fmt.Errorf("its column %s %w", r.path, errCorrupt)
		}
		if err != nil {
			return 0, err
		}
		count = len(b.def)
		taken := 0
		for row, def := range b.def {
			if def != r.maxDef {
				keys[row] = append(keys[row], 0)
				continue
			}
			keys[row] = appendValue(keys[row], b.values, taken)
			taken++
		}
	}
	return count, nil
}

func appendValue(key []byte, values any, i int) []byte {
	var bits uint64
	switch values := values.(type) {
	case []parquet.ByteArray:
		return appendBytes(key, values[i])
	case []parquet.FixedLenByteArray:
		return appendBytes(key, values[i])
	case []bool:
		if values[i] {
			bits = 1
		}
	case []int32:
		bits = uint64(values[i])
	case []int64:
		bits = uint64(values[i])
	case []float32:
		bits = uint64(math.Float32bits(values[i]))
	case []float64:
		bits = math.Float64bits(values[i])
	}
	return binary.BigEndian.AppendUint64(append(key, 1), bits)
}

func appendBytes(key, value []byte) []byte {
	return append(binary.AppendUvarint(append(key, 1), uint64(len(value))), value...)
}

// SplitKey returns the values in the key of a string and a bigint, or false if either is null.
func SplitKey(key []byte) (text []byte, number int64, ok bool) {
	if key[0] == 0 {
		return nil, 0, false
	}
	length, n := binary.Uvarint(key[1:])
	text, key = key[1+n:][:length], key[1+n:][length:]
	if key[0] == 0 {
		return nil, 0, false
	}
	return text, int64(binary.BigEndian.Uint64(key[1:])), true
}
