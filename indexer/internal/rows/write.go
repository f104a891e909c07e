package rows

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/catfs/catfs/indexer/internal/partition"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/predicate"
)

// Form is a way to write rows.
type Form string

// The forms. Aligned is for people, and holds all of its rows in memory.
const (
	CSV     Form = "csv"
	JSONL   Form = "jsonl"
	Aligned Form = "aligned"
)

// Options says which rows to write, and how.
type Options struct {
	Form Form
	// Zone is that of instants, and of timestamps that are stored as text with no offset. nil is UTC.
	Zone *time.Location
	// Filter is bound to the table's Header, or nil.
	Filter *predicate.Filter
	// Limit is nil for all rows.
	Limit *int64
	// Width is that of the terminal that shows the rows, or 0. On one, nothing is written that could control it.
	Width int
}

const (
	maxWorkers = 8
	// A file above largeFile is not read before its turn, since its pages could take much memory.
	largeFile = 16 << 20
)

// errEnough stops a reader that has given all that was wanted.
var errEnough = errors.New("enough rows")

// piece is the text of one batch. Rows before a fault are kept.
type piece struct {
	done chan struct{}
	text []byte
	ends []int // of its rows, if there is a limit
	err  error
}

var texts = sync.Pool{New: func() any { return new(piece) }}

type writer struct {
	*Table
	Options
	workers int
	filter  *rowFilter
	rows    sync.Pool // of *[]cell
	running sync.WaitGroup
}

// Write writes the header and the rows, in the order of the files. Memory does not grow with either.
func (t *Table) Write(ctx context.Context, to io.Writer, o Options) (err error) {
	o.Zone = cmp.Or(o.Zone, time.UTC)
	t.filled = t.backfills(o.Zone)
	w := &writer{Table: t, Options: o, workers: min(runtime.GOMAXPROCS(0), maxWorkers)}
	w.rows.New = func() any { return new(make([]cell, len(t.header.fields))) }
	if w.filter, err = newRowFilter(o.Filter, t.header); err != nil {
		return err
	}
	if o.Form == Aligned {
		var lines strings.Builder
		err := w.writeAll(ctx, &lines)
		if err == nil {
			_, err = io.WriteString(to, align(lines.String(), o.Width))
		}
		return err
	}
	if o.Width > 0 {
		to = terminalWriter{to}
	}
	return w.writeAll(ctx, to)
}

func (w *writer) writeAll(ctx context.Context, to io.Writer) error {
	if w.Form != JSONL && len(w.header.fields) > 0 {
		names := make([]cell, len(w.header.fields))
		for i, f := range w.header.fields {
			names[i].setBytes(predicate.Text, []byte(f.name))
		}
		if _, err := to.Write(w.appendRow(nil, &encoder{}, names)); err != nil {
			return err
		}
	}
	left := w.wanted()
	if w.Limit != nil && left == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer w.running.Wait()
	defer cancel()
	for pieces := range w.readFiles(ctx) {
		for p := range pieces {
			<-p.done
			if w.Limit != nil && int64(len(p.ends)) >= left {
				_, err := to.Write(p.text[:p.ends[left-1]])
				return err
			}
			left -= int64(len(p.ends))
			if _, err := to.Write(p.text); err != nil || p.err != nil {
				return cmp.Or(err, p.err)
			}
			texts.Put(p)
		}
	}
	return ctx.Err()
}

func (w *writer) wanted() int64 {
	if w.Limit == nil {
		return 0
	}
	return *w.Limit
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// readFiles returns a queue of pieces for each file. The queues' lengths bound the work that is ahead of the writing.
func (w *writer) readFiles(ctx context.Context) <-chan chan *piece {
	files := make(chan chan *piece, w.workers)
	w.running.Go(func() {
		defer close(files)
		var previous chan struct{}
		all := slices.Values(w.Files)
		if w.Arriving != nil {
			all = w.Arriving(ctx)
		}
		for f := range all {
			pieces, turn, read := make(chan *piece, w.workers+1), previous, make(chan struct{})
			if previous = read; send(ctx, files, pieces) != nil {
				close(pieces)
				return
			}
			w.running.Go(func() {
				defer close(read)
				defer close(pieces)
				err := contain.Call(func() error {
					return f.use(func(file opened) error { return w.readFile(ctx, file, turn, pieces) })
				})
				if err != nil {
					failed := &piece{done: make(chan struct{}), err: err}
					close(failed.done)
					_ = send(ctx, pieces, failed)
				}
			})
		}
	})
	return files
}

func (w *writer) readFile(ctx context.Context, f opened, turn <-chan struct{}, pieces chan<- *piece) error {
	if turn != nil && f.Size() > largeFile {
		<-turn
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	constants := w.partitionValues(f.Name)
	return w.format.read(f, w.wanted(), func(b batch) error {
		p := texts.Get().(*piece)
		*p = piece{done: make(chan struct{}), text: p.text[:0], ends: p.ends[:0]}
		w.running.Go(func() {
			defer close(p.done)
			p.err = f.guard(func() error { return w.fill(p, b, constants) })
		})
		return send(ctx, pieces, p)
	})
}

// constant is the value that a directory gives a column.
type constant struct {
	place int
	cell
}

func (w *writer) partitionValues(name string) (constants []constant) {
	first := len(w.header.fields) - len(w.partitions)
	// Of two directories of one column the outer counts, so it is set last.
	for _, segment := range slices.Backward(partition.ParseLeaf(path.Dir(name)).Segments) {
		for i, column := range w.partitions {
			if !strings.EqualFold(column.Name, segment.Column) {
				continue
			}
			c := constant{place: first + i}
			if !segment.IsNull() {
				c.setText([]byte(segment.Value), w.header.fields[c.place].declared, w.Zone)
			}
			constants = append(constants, c)
		}
	}
	return constants
}

func (w *writer) fill(p *piece, b batch, constants []constant) error {
	pooled := w.rows.Get().(*[]cell)
	defer w.rows.Put(pooled)
	row, e, matches := *pooled, &encoder{zone: w.Zone}, w.filter.matcher(w.Zone)
	w.startRow(row)
	return b.each(row, w.Zone, func() error {
		if err := w.fillAbsent(row); err != nil {
			return err
		}
		for i := range constants {
			c := &constants[i]
			row[c.place].Value, row[c.place].form = c.Value, c.form
		}
		if matches != nil {
			if found, err := matches(row); !found || err != nil {
				return err
			}
		}
		if p.text = w.appendRow(p.text, e, row); w.Limit == nil {
			return nil
		}
		if p.ends = append(p.ends, len(p.text)); int64(len(p.ends)) >= *w.Limit {
			return errEnough
		}
		return nil
	})
}

func (w *writer) appendRow(out []byte, e *encoder, row []cell) []byte {
	switch w.Form {
	case JSONL:
		return append(e.jsonObject(out, w.header, row), '\n')
	case Aligned:
		return e.alignedRow(out, row, w.Width)
	default:
		return e.csvRow(out, row)
	}
}

// DependsOnType reports whether a partition's value, as a column of some type, is written as other text than a string would be.
func DependsOnType(value, sqlType string, o Options) bool {
	var typed, text cell
	e := &encoder{zone: cmp.Or(o.Zone, time.UTC)}
	typed.setText([]byte(value), textType{sqlType, predicate.KindOf(sqlType), true}, e.zone)
	text.setBytes(predicate.Text, []byte(value))
	write := e.text
	if o.Form == JSONL {
		write = e.json
	}
	return string(write(nil, &typed)) != string(write(nil, &text))
}
