package reshape

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/catfs/catfs/internal/footer"
	"github.com/catfs/catfs/internal/pages"
)

// Edition changes whenever the same input would be written as other bytes.
const Edition = "1 " + parquet.DefaultCreatedBy

// maxGroupRows bounds a rowSet.
const maxGroupRows = math.MaxInt32

// File is a Parquet file to read from.
type File struct {
	Layout *Layout
	Reader *file.Reader
	source io.ReaderAt
	size   int64
}

// Open reads a file's footer. The caller closes the source.
func Open(source io.ReaderAt, size int64) (f *File, err error) {
	defer Recover(&err)
	section := io.NewSectionReader(source, 0, size)
	encoded, err := footer.Read(section)
	if err != nil {
		return nil, err
	}
	f = &File{source: source, size: size}
	if f.Layout, err = newLayout(encoded); err != nil {
		return nil, err
	}
	properties := parquet.NewReaderProperties(nil)
	properties.BufferedStreamEnabled, properties.BufferSize = true, 256<<10
	if f.Reader, err = file.NewParquetReader(section, file.WithReadProps(properties)); err != nil {
		return nil, fmt.Errorf("its Parquet footer is corrupt: %w", err)
	}
	if f.Reader.MetaData().IsSetEncryptionAlgorithm() {
		return nil, fmt.Errorf("it is encrypted: %w", errors.ErrUnsupported)
	}
	for _, value := range f.Reader.MetaData().KeyValueMetadata() {
		if value.Key == "ARROW:schema" { // arrow-go would build its readers by this, and panics if it contradicts the columns
			value.Key = ""
		}
	}
	for _, group := range f.Reader.MetaData().RowGroups {
		if group.NumRows > maxGroupRows {
			return nil, fmt.Errorf("a row group claims over %d rows: write the file again with smaller ones", maxGroupRows)
		}
	}
	return f, nil
}

// pagesOf returns the pages of one column in a row group.
func (f *File) pagesOf(group, column int) *pages.Reader {
	stored := f.Reader.MetaData()
	meta := stored.RowGroups[group].Columns[column].MetaData
	chunk := footer.Chunk{Codec: compress.Compression(meta.Codec), Offset: meta.DataPageOffset, Values: meta.NumValues}
	if dictionary := meta.GetDictionaryPageOffset(); dictionary > 0 && (chunk.Offset <= 0 || dictionary < chunk.Offset) {
		chunk.Offset = dictionary
	}
	return pages.NewReader(io.NewSectionReader(f.source, 0, f.size), stored.Schema.Column(column), chunk)
}

// Recover makes an error of the panic with which a library meets a corrupt file. It must be deferred.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("it is corrupt: %v", cause)
	}
}

// Options says what to write besides the columns.
type Options struct {
	// Deleted holds the positions of the rows to leave out.
	Deleted *roaring64.Bitmap
	// Constants beat the defaults of the fields with those ids.
	Constants map[int32]any
	// Strict is for rows that enter a table. It refuses to lose a column or a digit, enforces Required, and writes field ids.
	Strict bool
	// TempDir takes the chunks that are too large for memory.
	TempDir string

	legacyInt96 bool
}

// Spark reads these to know the calendar of a file's dates.
var calendarKeys = []string{sparkVersionKey, "org.apache.spark.legacyDateTime", "org.apache.spark.timeZone"}

const sparkVersionKey = "org.apache.spark.version"

func (f *File) plan(s *Schema, options Options, canonical bool) (*plan, error) {
	values := f.Reader.MetaData().KeyValueMetadata()
	version := values.FindValue(sparkVersionKey)
	options.legacyInt96 = values.FindValue("org.apache.spark.legacyINT96") != nil || version != nil && *version < "3.1"
	p := &plan{Options: options, canonical: canonical}
	return p, p.make(f.Layout, s)
}

// Write writes the file with a schema's columns. The same input always gives the same bytes.
func (f *File) Write(to io.Writer, s *Schema, options Options) (err error) {
	defer Recover(&err)
	p, err := f.plan(s, options, false)
	if err != nil {
		return err
	}
	stored := f.Reader.MetaData()
	values := stored.KeyValueMetadata()[:0:0]
	for _, value := range stored.KeyValueMetadata() {
		if slices.Contains(calendarKeys, value.Key) {
			values = append(values, value)
		}
	}
	meta, err := metadata.NewFileMetadataBuilder(schema.NewSchema(p.root), parquet.NewWriterProperties(), values).Finish()
	if err != nil {
		return err
	}
	out := &output{Writer: bufio.NewWriterSize(to, 256<<10), meta: meta, offset: int64(len(footer.Magic))}
	_, _ = out.WriteString(footer.Magic) // Flush has the error
	first := int64(0)
	for i, group := range stored.RowGroups {
		if group.NumRows < 0 {
			return errors.New("its Parquet footer is corrupt: a row group has fewer than no rows")
		}
		deleted, count := deletedIn(options.Deleted, first, group.NumRows)
		if first += group.NumRows; count < group.NumRows {
			if err := f.writeGroup(out, p, i, deleted, group.NumRows-count); err != nil {
				return err
			}
		}
	}
	length, err := meta.WriteTo(out, nil)
	_, _ = out.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(length)), footer.Magic...))
	return errors.Join(err, out.Flush())
}

func deletedIn(positions *roaring64.Bitmap, first, rows int64) (set rowSet, count int64) {
	if positions == nil {
		return nil, 0
	}
	it := positions.Iterator()
	for it.AdvanceIfNeeded(uint64(first)); it.HasNext() && it.PeekNext() < uint64(first+rows); {
		if set == nil {
			set = make(rowSet, rows/64+1)
		}
		row := it.Next() - uint64(first)
		set[row>>6] |= 1 << (row & 63)
	}
	for _, word := range set {
		count += int64(bits.OnesCount64(word))
	}
	return set, count
}
