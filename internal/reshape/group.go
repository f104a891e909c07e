package reshape

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// maxEncoders bounds the columns of one file that are in memory at once.
const maxEncoders = 4

// snappy is that codec's number in a footer.
const snappy = 1

// output is the new file so far.
type output struct {
	*bufio.Writer
	meta   *metadata.FileMetaData
	offset int64
}

// chunk is a column chunk in some file.
type chunk struct {
	source        io.ReaderAt
	meta          *metadata.FileMetaData
	group, column int
	// filtered is set if source has only the pages, which were cut from the chunk that meta describes.
	filtered *filtered
	err      error
}

func (c chunk) close() {
	if s, ok := c.source.(*spool); ok {
		s.close()
	}
}

// writeGroup encodes a few columns ahead of the one that it is writing.
func (f *File) writeGroup(out *output, p *plan, index int, deleted rowSet, rows int64) (err error) {
	group := *f.Reader.MetaData().RowGroups[index]
	group.Columns, group.NumRows, group.TotalByteSize, group.SortingColumns, group.Ordinal = nil, rows, 0, nil, nil
	group.FileOffset = new(out.offset)
	out.meta.RowGroups, out.meta.NumRows = append(out.meta.RowGroups, &group), out.meta.NumRows+rows

	pending := make(chan chan chunk, min(runtime.GOMAXPROCS(0), maxEncoders))
	go func() {
		defer close(pending)
		for _, c := range p.columns {
			result := make(chan chunk, 1)
			if pending <- result; deleted == nil && c.isUnchanged() {
				result <- chunk{source: f.source, meta: f.Reader.MetaData(), group: index, column: c.from.column}
			} else {
				go func() { result <- f.encode(c, index, deleted, p.TempDir) }()
			}
		}
	}()
	for result := range pending {
		c := <-result
		if err = cmp.Or(err, c.err); err == nil {
			err = out.add(c)
		}
		c.close()
	}
	group.TotalCompressedSize = new(out.offset - *group.FileOffset)
	return err
}

// add copies a chunk to the end of the last row group.
func (out *output) add(c chunk) (err error) {
	defer Recover(&err)
	group := out.meta.RowGroups[len(out.meta.RowGroups)-1]
	column := *c.meta.RowGroups[c.group].Columns[c.column]
	if column.GetFilePath() != "" {
		return fmt.Errorf("it keeps a column in another file: %w", errors.ErrUnsupported)
	}
	meta := *column.MetaData
	start := meta.DataPageOffset
	if dictionary := meta.GetDictionaryPageOffset(); dictionary > 0 && dictionary < start {
		start = dictionary
	}
	if f := c.filtered; f != nil {
		start, meta.DataPageOffset, meta.TotalCompressedSize, meta.TotalUncompressedSize = 0, f.dataOffset, f.size, f.uncompressed
		meta.NumValues, meta.Codec, meta.EncodingStats, meta.SizeStatistics = f.rows, snappy, nil, nil
	}
	if meta.DictionaryPageOffset = nil; start < meta.DataPageOffset {
		meta.DictionaryPageOffset = new(out.offset)
	}
	meta.DataPageOffset += out.offset - start
	meta.PathInSchema = out.meta.Schema.Column(len(group.Columns)).ColumnPath()
	// The indexes and the filter lie outside the chunk.
	meta.IndexPageOffset, meta.BloomFilterOffset, meta.BloomFilterLength = nil, nil, nil
	column.OffsetIndexOffset, column.OffsetIndexLength, column.ColumnIndexOffset, column.ColumnIndexLength = nil, nil, nil, nil
	if meta.Statistics != nil { // readers trust these two by who wrote the file
		statistics := *meta.Statistics
		statistics.Min, statistics.Max, meta.Statistics = nil, nil, &statistics
		if f := c.filtered; f != nil {
			if statistics.NullCount, statistics.DistinctCount, statistics.NanCount = &f.nulls, nil, nil; !f.boundsHold {
				statistics.MinValue, statistics.MaxValue, statistics.IsMinValueExact, statistics.IsMaxValueExact = nil, nil, nil, nil
			}
		}
	}
	column.MetaData, column.FileOffset = &meta, 0
	group.Columns, group.TotalByteSize = append(group.Columns, &column), group.TotalByteSize+meta.TotalUncompressedSize
	copied, err := io.Copy(out, io.NewSectionReader(c.source, start, meta.TotalCompressedSize))
	if out.offset += copied; err == nil && copied != meta.TotalCompressedSize {
		err = errors.New("it is corrupt: a column ends beyond the file")
	}
	return err
}

// encode returns a column's new chunk: cut from the old one if it can be, or else written as a file of its own.
func (f *File) encode(c *column, index int, deleted rowSet, tempDir string) (encoded chunk) {
	defer Recover(&encoded.err)
	to := newSpool(tempDir)
	encoded = chunk{source: to, meta: f.Reader.MetaData(), group: index}
	if encoded.filtered, encoded.err = f.filterPages(to, c, index, deleted); !errors.Is(encoded.err, errNotPlain) {
		encoded.column = c.from.column
		return encoded
	}
	to.close()
	to = newSpool(tempDir)
	encoded = chunk{source: to}
	r := c.open(f, index, deleted)
	defer r.close()
	encoded.meta, encoded.err = r.encodeTo(to, c.absent || f.hasDictionary(index, c))
	return encoded
}

// hasDictionary reports whether the file's writer found a dictionary enough for a column of text. For numbers one saves less than it costs.
func (f *File) hasDictionary(group int, c *column) bool {
	meta := f.Reader.MetaData().RowGroups[group].Columns[c.from.column].MetaData
	const bytesPerIndex = 3
	return c.leaf.PhysicalType() == parquet.Types.ByteArray && meta.TotalUncompressedSize < bytesPerIndex*meta.NumValues
}

func (r *chunkReader) encodeTo(to io.Writer, dictionary bool) (*metadata.FileMetaData, error) {
	root, err := r.alone()
	if err != nil {
		return nil, err
	}
	w, err := file.NewParquetWriterWithError(to, root, file.WithWriterProps(parquet.NewWriterProperties(
		parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(dictionary),
	)))
	if err != nil {
		return nil, err
	}
	group, err := w.AppendRowGroupChecked()
	if err != nil {
		return nil, err
	}
	out, err := group.NextColumn()
	for more := err == nil; more && err == nil; {
		var b batch
		if b, more, err = r.next(); more {
			err = b.writeTo(out)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return w.FileMetadata()
}

// alone returns a schema with only this column. Its pages depend on no more than its type and its highest levels.
func (c *column) alone() (*schema.GroupNode, error) {
	var n schema.Node
	n, err := schema.NewPrimitiveNodeLogical("v", parquet.Repetitions.Required, c.leaf.LogicalType(), c.leaf.PhysicalType(), c.leaf.TypeLength(), -1)
	for level := int16(0); level < c.maxDef && err == nil; level++ {
		repetition := parquet.Repetitions.Optional
		if level < c.maxRep {
			repetition = parquet.Repetitions.Repeated
		}
		n, err = schema.NewGroupNode("v", repetition, schema.FieldList{n}, -1)
	}
	if err != nil {
		return nil, err
	}
	return schema.NewGroupNode("schema", parquet.Repetitions.Required, schema.FieldList{n}, -1)
}
