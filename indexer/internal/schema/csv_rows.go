package schema

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
)

// asDoubledQuotes turns Spark's escapes into those that encoding/csv reads.
var asDoubledQuotes = strings.NewReplacer(`\\`, `\\`, `\"`, `""`)

// row is one CSV record, and the line that it starts on.
type row struct {
	line  int
	cells []string
}

// filled counts the cells that are not blank.
func (r row) filled() int {
	count := 0
	for _, cell := range r.cells {
		if strings.TrimSpace(cell) != "" {
			count++
		}
	}
	return count
}

// grid is a sample split with one separator.
type grid struct {
	separator rune
	// rows leaves out those with only blank cells.
	rows []row
	// backslashes means that a quote in a value is written \" and not "".
	backslashes bool
	// spacedQuotes means that a space stands between a separator and a quote.
	spacedQuotes bool
	// badQuote is the first line with a quoted value that does not end properly, or 0.
	badQuote int
}

func splitRows(s sample, separator rune) grid {
	g := grid{
		separator:    separator,
		spacedQuotes: separator != '\t' && strings.Contains(s.text, string(separator)+` "`),
	}
	faults := g.quoteFaults(s)
	if len(faults) > 0 && strings.Contains(s.text, `\"`) {
		escaped := sample{text: asDoubledQuotes.Replace(s.text), cut: s.cut}
		if fewer := g.quoteFaults(escaped); len(fewer) < len(faults) {
			s, faults, g.backslashes = escaped, fewer, true
		}
	}
	for _, fault := range faults {
		// A quote inside an unquoted value, as in 3.5" disk, is only a character.
		if g.badQuote == 0 && errors.Is(fault, csv.ErrQuote) {
			g.badQuote = fault.StartLine
		}
	}
	g.rows = g.readRows(s)
	return g
}

func (g grid) newReader(text string) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = g.separator, -1, g.spacedQuotes
	return r
}

// quoteFaults returns the errors that a strict reading gives.
func (g grid) quoteFaults(s sample) []*csv.ParseError {
	var faults []*csv.ParseError
	r := g.newReader(s.text)
	for range sampleRecords {
		_, err := r.Read()
		if errors.Is(err, io.EOF) || s.endsAt(r) {
			break
		}
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			faults = append(faults, fault)
		}
	}
	return faults
}

func (g grid) readRows(s sample) []row {
	var rows []row
	r := g.newReader(s.text)
	r.LazyQuotes = true
	for range sampleRecords {
		cells, err := r.Read()
		if err != nil || s.endsAt(r) {
			break
		}
		line, _ := r.FieldPos(0)
		if next := (row{line, cells}); next.filled() > 0 {
			rows = append(rows, next)
		}
	}
	return rows
}

// endsAt reports whether the record just read runs into the cut at the sample's end.
func (s sample) endsAt(r *csv.Reader) bool {
	return s.cut && r.InputOffset() == int64(len(s.text))
}

// anyCellHas reports whether some value holds one of chars.
func (g grid) anyCellHas(chars string) bool {
	return g.anyCell(func(cell string) bool { return strings.ContainsAny(cell, chars) })
}

func (g grid) anyCell(test func(cell string) bool) bool {
	return slices.ContainsFunc(g.rows, func(r row) bool { return slices.ContainsFunc(r.cells, test) })
}

// usualWidth returns the commonest number of cells above one, and how many rows have it.
func (g grid) usualWidth() (width, rows int) {
	counts := map[int]int{}
	width = 1
	for _, r := range g.rows {
		if n := len(r.cells); n > 1 {
			counts[n]++
			if counts[n] > rows || counts[n] == rows && n > width {
				width, rows = n, counts[n]
			}
		}
	}
	return width, rows
}
