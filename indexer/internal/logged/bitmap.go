package logged

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// The numbers of Roaring's portable format.
const (
	cookieWithRuns    = 12347
	cookieWithoutRuns = 12346
	maxArrayValues    = 4096
	bitsetBytes       = 8192
	minOffsets        = 4
)

// isBitmap checks the counts and the order in a 64-bit Roaring bitmap. The library allocates by the first, and with the second wrong
// it passes over rows. Its own check comes after allocating, takes quadratic time, and refuses the empty buckets that Delta writes.
func isBitmap(data []byte) bool {
	r := &bitmapReader{data: data[8:], ok: true}
	last := -1
	for buckets := binary.LittleEndian.Uint64(data); buckets > 0 && r.ok; buckets-- {
		r.ascend(&last, r.uint32())
		r.bucket()
	}
	return r.ok
}

// bitmapReader reads zeros after its first fault.
type bitmapReader struct {
	data []byte
	ok   bool
}

func (r *bitmapReader) next(size int) (data []byte) {
	if r.ok = r.ok && size <= len(r.data); r.ok {
		data, r.data = r.data[:size], r.data[size:]
	}
	return data
}

func (r *bitmapReader) uint16() int {
	if data := r.next(2); r.ok {
		return int(binary.LittleEndian.Uint16(data))
	}
	return 0
}

func (r *bitmapReader) uint32() int { return r.uint16() | r.uint16()<<16 }

func (r *bitmapReader) ascend(last *int, value int) { r.ok, *last = r.ok && value > *last, value }

func (r *bitmapReader) bucket() {
	var containers int
	var areRuns []byte
	switch cookie := r.uint32(); {
	case cookie&math.MaxUint16 == cookieWithRuns:
		containers = cookie>>16 + 1
		areRuns = r.next((containers + 7) / 8)
	case cookie == cookieWithoutRuns:
		containers = r.uint32()
	default:
		r.ok = false
	}
	headers := bitmapReader{data: r.next(4 * containers), ok: true}
	if areRuns == nil || containers >= minOffsets {
		r.next(4 * containers)
	}
	for i, last := 0, -1; i < containers && r.ok; i++ {
		r.ascend(&last, headers.uint16())
		values := headers.uint16() + 1
		if areRuns != nil && areRuns[i/8]>>(i%8)&1 != 0 {
			values -= r.runs()
		} else {
			values -= r.values(values)
		}
		r.ok = r.ok && values == 0
	}
}

// runs and values read a container, and return how many values it has.
func (r *bitmapReader) runs() (found int) {
	for left, last := r.uint16(), -1; left > 0 && r.ok; left-- {
		r.ascend(&last, r.uint16())
		more := r.uint16()
		last, found = last+more, found+1+more
		r.ok = r.ok && last <= math.MaxUint16
	}
	return found
}

func (r *bitmapReader) values(claimed int) (found int) {
	if claimed > maxArrayValues {
		for _, b := range r.next(bitsetBytes) {
			found += bits.OnesCount8(b)
		}
		return found
	}
	for last := -1; found < claimed && r.ok; found++ {
		r.ascend(&last, r.uint16())
	}
	return found
}
