package reshape

import (
	"encoding/binary"
	"slices"
)

// Parquet keeps levels and dictionary indexes in runs, each either one value repeated or groups of eight packed to some bits.

// decodeRuns fills values. It reports false if the data ends first.
func decodeRuns(values []uint32, data []byte, width int) bool {
	for len(values) > 0 {
		header, n := binary.Uvarint(data)
		if data = data[max(n, 0):]; n <= 0 || header < 2 {
			return false
		}
		if header&1 == 0 {
			var value [4]byte
			size, count := (width+7)/8, int(min(header>>1, uint64(len(values))))
			if copy(value[:size], data) < size {
				return false
			}
			for i, repeated := 0, binary.LittleEndian.Uint32(value[:]); i < count; i++ {
				values[i] = repeated
			}
			data, values = data[size:], values[count:]
			continue
		}
		count := int(min(min(header>>1, uint64(len(values)))*8, uint64(len(values))))
		size := (count*width + 7) / 8
		if size > len(data) {
			return false
		}
		unpack(values[:count], data, width)
		data, values = data[size:], values[count:]
	}
	return true
}

func unpack(values []uint32, data []byte, width int) {
	mask := uint64(1)<<width - 1
	for i := range values {
		bit := i * width
		var word [8]byte
		if rest := data[bit>>3:]; len(rest) >= len(word) {
			word = [8]byte(rest)
		} else {
			copy(word[:], rest)
		}
		values[i] = uint32(binary.LittleEndian.Uint64(word[:]) >> (bit & 7) & mask)
	}
}

// appendRun writes values as one run. What repeats within it is left to the compression.
func appendRun(out []byte, values []uint32, width int) []byte {
	if len(values) == 0 {
		return out
	}
	if !slices.ContainsFunc(values, func(v uint32) bool { return v != values[0] }) {
		return appendRepeated(out, values[0], len(values), width)
	}
	groups := (len(values) + 7) / 8
	out = binary.AppendUvarint(out, uint64(groups)<<1|1)
	end, word, filled := len(out)+groups*width, uint64(0), 0
	for _, v := range values {
		if word, filled = word|uint64(v)<<filled, filled+width; filled >= 32 {
			out, word, filled = binary.LittleEndian.AppendUint32(out, uint32(word)), word>>32, filled-32
		}
	}
	for ; len(out) < end; word >>= 8 {
		out = append(out, byte(word))
	}
	return out
}

func appendRepeated(out []byte, value uint32, count, width int) []byte {
	out = binary.AppendUvarint(out, uint64(count)<<1)
	return binary.LittleEndian.AppendUint32(out, value)[:len(out)+(width+7)/8]
}
