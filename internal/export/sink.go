package export

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/catfs/catfs/internal/contain"
)

const (
	// A batch ends at some rows or some bytes: those of a file's row group, or of a piece.
	groupRows, groupBytes = 1 << 16, 32 << 20
	pieceRows, pieceBytes = 1 << 13, 1 << 20
	bytesPerValue         = 8
)

type batch struct {
	vectors     []Vector
	rows, bytes int
}

func newBatch(s *schema.Schema) *batch {
	b := &batch{vectors: make([]Vector, s.NumColumns())}
	for i := range b.vectors {
		c := s.Column(i)
		b.vectors[i] = Vector{
			isList: c.MaxRepetitionLevel() > 0, isWide: c.PhysicalType() == parquet.Types.FixedLenByteArray,
			present: c.MaxDefinitionLevel(), size: &b.bytes, data: []byte{},
		}
	}
	return b
}

// Sink takes rows, a value for each column at a time. It encodes one batch while the next is filled.
type Sink struct {
	filling, spare    *batch
	maxRows, maxBytes int
	write             func(*batch) error
	written           chan error // has a value unless spare is being written
}

// Vector returns what takes a column's value in the current row.
func (s *Sink) Vector(column int) *Vector { return &s.filling.vectors[column] }

// EndRow reports whether Flush must come before the next row.
func (s *Sink) EndRow() (isFull bool) {
	b := s.filling
	b.rows, b.bytes = b.rows+1, b.bytes+len(b.vectors)*bytesPerValue
	return b.rows >= s.maxRows || b.bytes >= s.maxBytes
}

// Flush waits for whoever reads the rows.
func (s *Sink) Flush() error {
	if err := <-s.written; err != nil || s.filling.rows == 0 {
		s.written <- err
		return err
	}
	full := s.filling
	s.filling, s.spare = s.spare, full
	go func() {
		err := contain.Call(func() error { return s.write(full) })
		full.rows, full.bytes = 0, 0
		for i := range full.vectors {
			full.vectors[i].reset()
		}
		s.written <- err
	}()
	return nil
}

func (s *Sink) fill(ctx context.Context, from Source, q Query, columns *schema.Schema) error {
	s.filling, s.spare, s.written = newBatch(columns), newBatch(columns), make(chan error, 1)
	s.written <- nil
	err := from.Read(ctx, q, s)
	if err == nil {
		err = s.Flush()
	}
	return cmp.Or(err, <-s.written)
}

// WriteFile writes rows as one Parquet file. The same rows in the same order give the same bytes.
func WriteFile(ctx context.Context, to io.Writer, from Source, q Query) error {
	columns, err := schemaOf(q.Columns)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(to)
	w, err := newWriter(buffered, columns, true)
	if err != nil {
		return err
	}
	var e encoder
	sink := &Sink{maxRows: groupRows, maxBytes: groupBytes, write: func(b *batch) error { return e.writeGroup(w, b) }}
	if err = sink.fill(ctx, from, q, columns); err == nil {
		err = w.Close()
	}
	return cmp.Or(buffered.Flush(), err) // which has the disk's own error
}

// WritePieces gives rows, as they arrive, as small Parquet files.
func WritePieces(ctx context.Context, from Source, q Query, yield func([]byte) error) error {
	columns, err := schemaOf(q.Columns)
	if err != nil {
		return err
	}
	var e encoder
	return (&Sink{maxRows: pieceRows, maxBytes: pieceBytes, write: func(b *batch) error {
		piece := bytes.NewBuffer(make([]byte, 0, b.bytes))
		w, err := newWriter(piece, columns, false)
		if err != nil {
			return err
		}
		if err := e.writeGroup(w, b); err != nil {
			return err
		}
		if err := w.Close(); err != nil {
			return err
		}
		return yield(piece.Bytes())
	}}).fill(ctx, from, q, columns)
}
