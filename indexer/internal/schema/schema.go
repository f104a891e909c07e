// Package schema finds a table's format and columns from its data files, and
// tells whether another file fits. It reads only footers and bounded samples.
package schema

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/catfs/catfs/catalog"
)

// maxFiles is how many of a table's files Infer opens.
const maxFiles = 8

// Reader is an open data file.
type Reader interface {
	io.ReaderAt
	io.Closer
}

// File is one of a table's data files.
type File struct {
	// Name is the path relative to the table.
	Name string
	// Size is the length in bytes, above zero.
	Size int64
	// Open opens the file. This package closes what it opens.
	Open func() (Reader, error)
}

// Table is what a table's data files say about it.
type Table struct {
	// Format is "parquet", "orc", "avro", "csv", "json", "text" or "binaryFile".
	// It is empty when no file says.
	Format string
	// Columns have Spark SQL types that are valid in DDL. There are none when
	// they cannot be read, and then a warning says why.
	Columns []catalog.Column
	// Options are the Spark reader options that the files need.
	Options map[string]string
	// Warnings name each guess, and each sampled file that does not fit.
	Warnings []string
	// TypeGuesses are those of them that declared columns make untrue.
	TypeGuesses []string
	// Mixture is how far the files among those differ.
	Mixture Mixture
	// Unreachable is why a sampled file could not be fetched. The rest is then not to be trusted, as that file may be well, and differ.
	Unreachable error

	typed         []typedFile
	declaredNames []string
}

// Mixture is how far a table's files differ from each other.
type Mixture int

// The mixtures, from the mildest.
const (
	Uniform Mixture = iota
	// MixedHeaders is CSV files that agree but for the names in their headers, or the order of those.
	MixedHeaders
	MixedOtherwise
)

// Infer describes the table that files, sorted by name, make up. It opens a few
// of them, spread from the first to the last, and skips with a warning those
// that are corrupt or unlike the rest.
func Infer(files []File) Table { return InferFor(files, catalog.Table{}) }

// InferFor is Infer for a table whose declared columns may tell whether a CSV file has a header.
func InferFor(files []File, declared catalog.Table) Table {
	var sampled []content
	for _, f := range spread(files, maxFiles) {
		sampled = append(sampled, inspect(f))
	}
	t := Table{Format: commonestFormat(sampled)}
	if _, isSettled := (Declared{Options: declared.ReadOptions()}).get("header"); !isSettled {
		t.declaredNames = columnNames(declared.Columns)
	}
	for _, c := range sampled {
		t.Unreachable = cmp.Or(t.Unreachable, c.unreachable)
	}
	usable := slices.DeleteFunc(sampled, func(c content) bool { return !t.admit(c) })
	if len(usable) > 0 {
		t.describe(usable)
	}
	return t
}

// spread picks at most n evenly spaced files. The first and last are among
// them, because a schema that changed over time differs most between the two.
func spread(files []File, n int) []File {
	if len(files) <= n {
		return files
	}
	picked := make([]File, n)
	for i := range picked {
		picked[i] = files[i*(len(files)-1)/(n-1)]
	}
	return picked
}

// commonestFormat counts corrupt files too, so that a stray README does not
// turn a table of broken Parquet files into text.
func commonestFormat(files []content) string {
	votes := map[string]int{}
	for _, c := range files {
		votes[c.format]++
	}
	best, most := "", 0
	for _, format := range formatsByRank {
		if votes[format] > most {
			best, most = format, votes[format]
		}
	}
	return best
}

// admit reports whether c can contribute columns, and warns if it cannot.
func (t *Table) admit(c content) bool {
	err := c.readableAs(t.Format)
	if err != nil {
		t.skip(c.name, err)
	}
	return err == nil
}

func (t *Table) describe(files []content) {
	switch t.Format {
	case formatParquet, formatAvro:
		t.describeTyped(files)
	case formatCSV:
		t.describeCSV(files)
	case formatJSON:
		t.describeJSON(files)
	case formatText:
		t.Columns = []catalog.Column{{Name: "value", Type: typeString}}
	case formatBinary:
		t.Columns = []catalog.Column{
			{Name: "path", Type: typeString},
			{Name: "modificationTime", Type: typeTimestamp},
			{Name: "length", Type: typeBigint},
			{Name: "content", Type: typeBinary},
		}
	default:
		t.warnf("catfs does not read the columns of %s files: ask an engine that reads the format", t.Format)
	}
}

// describeTyped takes the first file's columns, as Spark does without mergeSchema.
func (t *Table) describeTyped(files []content) {
	t.Columns = files[0].footer.columns
	t.Warnings = append(t.Warnings, files[0].footer.warnings...)
	t.typed = []typedFile{{files[0].name, t.Columns}}
	for _, c := range files[1:] {
		if err := compareTyped(t.Columns, c.footer.columns); err != nil {
			t.typed = append(t.typed, typedFile{c.name, c.footer.columns})
			t.skip(c.name, err)
		}
	}
}

func (t *Table) skip(name string, why error) {
	if errors.Is(why, errNotSampled) {
		t.warnf("%s: %v; some columns may be missing", name, why)
		return
	}
	if _, onlyHeader := errors.AsType[otherHeader](why); onlyHeader {
		t.Mixture = max(t.Mixture, MixedHeaders)
	} else if errors.Is(why, ErrOtherColumns) {
		t.Mixture = MixedOtherwise
	}
	t.warnf("%s: %v", name, why)
}

func (t *Table) warnf(format string, args ...any) {
	t.Warnings = append(t.Warnings, fmt.Sprintf(format, args...))
}

func (t *Table) setOption(key, value string) {
	if t.Options == nil {
		t.Options = map[string]string{}
	}
	t.Options[key] = value
}
