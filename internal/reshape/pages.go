package reshape

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/klauspost/compress/s2"
)

// pageFilter cuts deleted rows out of a chunk's pages without decoding the other values, which takes a fraction of the time.
// It knows the usual encodings of a column that is in no list. For all else, a corrupt page too, it gives errNotPlain, and the chunk is decoded.
type pageFilter struct {
	*column
	to      io.Writer
	deleted rowSet
	width   int // of a value in bytes, or 0 if each has its length before it
	row     int64
	filtered

	// bounds are the chunk's least and greatest value, and entries their places in its dictionary.
	bounds        [2][]byte
	entries       [2]uint32
	cut, retained [2]bool

	levels, indexes []uint32
	gone            []int
	page, packed    []byte
}

// filtered is how a chunk differs from the one that it was cut from.
type filtered struct {
	dataOffset, size, uncompressed, rows, nulls int64
	boundsHold                                  bool
}

var errNotPlain = errors.New("the chunk has to be decoded")

const (
	maxPageValues = 1 << 22
	noEntry       = ^uint32(0)
)

var valueWidths = map[parquet.Type]int{parquet.Types.Int32: 4, parquet.Types.Float: 4, parquet.Types.Int64: 8, parquet.Types.Double: 8}

func (f *File) filterPages(to io.Writer, c *column, index int, deleted rowSet) (_ *filtered, err error) {
	if !c.isUnchanged() || c.maxRep > 0 || c.leaf.PhysicalType() == parquet.Types.Boolean {
		return nil, errNotPlain
	}
	group, pages := f.Reader.RowGroup(index), f.pagesOf(index, c.from.column)
	defer func() { _ = pages.Close() }()
	p := &pageFilter{column: c, to: to, deleted: deleted, width: valueWidths[c.leaf.PhysicalType()], entries: [2]uint32{noEntry, noEntry}}
	if c.leaf.PhysicalType() == parquet.Types.FixedLenByteArray {
		p.width = c.leaf.TypeLength()
	}
	if statistics := f.Reader.MetaData().RowGroups[index].Columns[c.from.column].MetaData.Statistics; statistics != nil {
		p.bounds = [2][]byte{statistics.MinValue, statistics.MaxValue}
	}
	for err == nil && p.row < group.NumRows() && pages.Next() {
		if page := pages.Page(); page.NumValues() < 0 || page.NumValues() > maxPageValues {
			err = errNotPlain
		} else if dictionary, ok := page.(*file.DictionaryPage); ok {
			err = p.copyDictionary(dictionary)
		} else if err = errNotPlain; p.row+int64(page.NumValues()) <= group.NumRows() {
			err = p.filter(page)
		}
	}
	if err == nil && p.row != group.NumRows() {
		err = errNotPlain
	}
	// Engines answer min and max from the bounds, so each must still be some row's.
	p.boundsHold = p.nulls < p.rows && (!p.cut[0] || p.retained[0]) && (!p.cut[1] || p.retained[1])
	return &p.filtered, err
}

// next splits off the first of some plain values. value is without its length.
func (p *pageFilter) next(data []byte) (value []byte, size int, ok bool) {
	if p.width > 0 {
		return data[:min(p.width, len(data))], p.width, len(data) >= p.width
	}
	if len(data) < 4 || uint64(binary.LittleEndian.Uint32(data)) > uint64(len(data)-4) {
		return nil, 0, false
	}
	size = 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:size], size, true
}

// skip returns the bytes of the first count values.
func (p *pageFilter) skip(data []byte, count int) (size int, ok bool) {
	if p.width > 0 {
		return count * p.width, count*p.width <= len(data)
	}
	for range count {
		_, more, ok := p.next(data[size:])
		if size += more; !ok {
			return 0, false
		}
	}
	return size, true
}

func (p *pageFilter) copyDictionary(page *file.DictionaryPage) error {
	if p.size > 0 {
		return errNotPlain
	}
	data := page.Data()
	for entry := range uint32(page.NumValues()) {
		value, size, ok := p.next(data)
		if !ok {
			return errNotPlain
		}
		for i, bound := range p.bounds {
			if bytes.Equal(value, bound) {
				p.entries[i] = entry
			}
		}
		data = data[size:]
	}
	err := p.write(dictionaryPage, page.Data(), page.NumValues(), int32(page.Encoding()))
	p.dataOffset = p.size
	return err
}

// split returns a data page's definition levels and its values.
func (p *pageFilter) split(page file.Page) (levels, values []byte, ok bool) {
	data := page.Data()
	switch page := page.(type) {
	case *file.DataPageV1:
		if p.maxDef == 0 {
			return nil, data, true
		}
		if len(data) >= 4 && page.DefinitionLevelEncoding() == parquet.Encodings.RLE && uint64(binary.LittleEndian.Uint32(data)) <= uint64(len(data)-4) {
			end := 4 + int(binary.LittleEndian.Uint32(data))
			return data[4:end], data[end:], true
		}
	case *file.DataPageV2:
		if start, size := int(page.RepetitionLevelByteLen()), int(page.DefinitionLevelByteLen()); start >= 0 && size >= 0 && start+size <= len(data) {
			return data[start : start+size], data[start+size:], true
		}
	}
	return nil, nil, false
}

func (p *pageFilter) filter(page file.Page) error {
	encodedLevels, values, ok := p.split(page)
	rows := int(page.NumValues())
	p.gone, p.page = p.deleted.appendIn(p.gone[:0], p.row, rows), p.page[:0]
	kept, count := rows-len(p.gone), rows
	if p.row += int64(rows); ok && p.maxDef > 0 && kept > 0 {
		count, ok = p.filterLevels(encodedLevels, rows)
	} else if kept == 0 {
		p.cut = [2]bool{true, true} // as the values are not looked at
	}
	switch encoding := parquet.Encoding(page.Encoding()); {
	case !ok || kept == 0:
	case encoding == parquet.Encodings.Plain:
		ok = p.filterPlain(values, count)
	case encoding == parquet.Encodings.PlainDict, encoding == parquet.Encodings.RLEDict:
		ok = p.filterIndexes(values, count)
	default:
		ok = false
	}
	if !ok {
		return errNotPlain
	} else if kept == 0 {
		return nil
	}
	p.rows, p.nulls = p.rows+int64(kept), p.nulls+int64(kept-(count-len(p.gone)))
	return p.write(dataPage, p.page, int32(kept), int32(page.Encoding()), int32(parquet.Encodings.RLE), int32(parquet.Encodings.RLE))
}

// filterLevels returns how many values the page has, and turns the deleted rows into their places among those.
func (p *pageFilter) filterLevels(encoded []byte, rows int) (count int, ok bool) {
	width, full := bits.Len16(uint16(p.maxDef)), uint32(p.maxDef)
	p.page = append(p.page, 0, 0, 0, 0)
	if count = rows; bytes.Equal(encoded, appendRepeated(p.packed[:0], full, rows, width)) {
		p.page = appendRepeated(p.page, full, rows-len(p.gone), width)
	} else {
		if p.levels = slices.Grow(p.levels[:0], rows)[:rows]; !decodeRuns(p.levels, encoded, width) {
			return 0, false
		}
		goneRows, kept := p.gone, 0
		p.gone, count = p.gone[:0], 0
		for row, level := range p.levels {
			if len(goneRows) == 0 || goneRows[0] != row {
				p.levels[kept] = level
				kept++
			} else if goneRows = goneRows[1:]; level == full {
				p.gone = append(p.gone, count)
			}
			if level > full {
				return 0, false
			} else if level == full {
				count++
			}
		}
		p.page = appendRun(p.page, p.levels[:kept], width)
	}
	binary.LittleEndian.PutUint32(p.page, uint32(len(p.page)-4))
	return count, true
}

func (p *pageFilter) filterPlain(data []byte, count int) bool {
	passed := 0
	for _, place := range p.gone {
		before, ok := p.skip(data, place-passed)
		if !ok {
			return false
		}
		value, size, ok := p.next(data[before:])
		if !ok {
			return false
		}
		for i, bound := range p.bounds {
			p.cut[i] = p.cut[i] || bytes.Equal(value, bound)
		}
		p.page, data, passed = append(p.page, data[:before]...), data[before+size:], place+1
	}
	rest, ok := p.skip(data, count-passed)
	if ok {
		p.page = append(p.page, data[:rest]...)
	}
	return ok
}

func (p *pageFilter) filterIndexes(data []byte, count int) bool {
	if count == 0 {
		p.page = append(p.page, data...)
		return true
	}
	if p.indexes = slices.Grow(p.indexes[:0], count)[:count]; len(data) == 0 || data[0] > 32 || !decodeRuns(p.indexes, data[1:], int(data[0])) {
		return false
	}
	kept, passed := p.indexes[:0], 0
	for _, place := range p.gone {
		for i, entry := range p.entries {
			p.cut[i] = p.cut[i] || p.indexes[place] == entry
		}
		kept, passed = append(kept, p.indexes[passed:place]...), place+1
	}
	kept = append(kept, p.indexes[passed:]...)
	for i, entry := range p.entries {
		p.retained[i] = p.retained[i] || entry != noEntry && slices.Contains(kept, entry)
	}
	p.page = appendRun(append(p.page, data[0]), kept, int(data[0]))
	return true
}

// pageKind is a page's type, and the field of its header that has the rest.
type pageKind struct{ number, field byte }

var dataPage, dictionaryPage = pageKind{0, 5}, pageKind{2, 7}

// write compresses a page. Its header is in Thrift's compact form, where each field here is an i32 that follows the last.
func (p *pageFilter) write(kind pageKind, content []byte, details ...int32) error {
	const nextInt32, structType, sizesField = 0x15, 0x0C, 3
	p.packed = s2.EncodeSnappy(p.packed[:cap(p.packed)], content)
	var header []byte
	for _, number := range []int{int(kind.number), len(content), len(p.packed)} {
		header = binary.AppendVarint(append(header, nextInt32), int64(number))
	}
	header = append(header, (kind.field-sizesField)<<4|structType)
	for _, number := range details {
		header = binary.AppendVarint(append(header, nextInt32), int64(number))
	}
	header = append(header, 0, 0)
	p.size, p.uncompressed = p.size+int64(len(header)+len(p.packed)), p.uncompressed+int64(len(header)+len(content))
	_, headerErr := p.to.Write(header)
	_, err := p.to.Write(p.packed)
	return cmp.Or(headerErr, err)
}

// appendIn appends the members among some rows, counted from the first of those.
func (s rowSet) appendIn(found []int, first int64, count int) []int {
	for row, end := first, first+int64(count); row < end; row++ {
		word := s[row>>6] >> (row & 63)
		if word == 0 {
			row |= 63
		} else if row += int64(bits.TrailingZeros64(word)); row < end {
			found = append(found, int(row-first))
		}
	}
	return found
}
