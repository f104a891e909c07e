package schema

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
)

type memoryReader struct{ *strings.Reader }

func (memoryReader) Close() error { return nil }

func memoryFile(name, data string) File {
	return File{Name: name, Size: int64(len(data)), Open: func() (Reader, error) {
		return memoryReader{strings.NewReader(data)}, nil
	}}
}

// infer takes each file's name and then its content.
func infer(namesAndData ...string) Table {
	var files []File
	for pair := range slices.Chunk(namesAndData, 2) {
		files = append(files, memoryFile(pair[0], pair[1]))
	}
	return Infer(files)
}

func columnsOf(table Table) string {
	var written []string
	for _, column := range table.Columns {
		written = append(written, column.Name+" "+column.Type)
	}
	return strings.Join(written, ", ")
}

func optionsOf(table Table) string {
	var written []string
	for _, key := range slices.Sorted(maps.Keys(table.Options)) {
		written = append(written, key+"="+table.Options[key])
	}
	return strings.Join(written, " ")
}

// inference is a one-file table and what it should give.
type inference struct {
	name, data       string
	columns, options string
	// warnings has a part of each warning, with " | " between them.
	warnings string
}

func testInference(t *testing.T, fileName string, cases []inference) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			table := infer(fileName, c.data)
			equal(t, "columns", columnsOf(table), c.columns)
			equal(t, "options", optionsOf(table), c.options)
			wantWarnings(t, table, warningParts(c.warnings)...)
			if c.warnings == "" {
				must(t, table.Check(memoryFile(fileName, c.data)))
			}
		})
	}
}

func warningParts(joined string) []string {
	if joined == "" {
		return nil
	}
	return strings.Split(joined, " | ")
}

func wantWarnings(t *testing.T, table Table, parts ...string) {
	t.Helper()
	if !slices.EqualFunc(table.Warnings, parts, strings.Contains) {
		t.Errorf("warnings are %q, want them to hold %q", table.Warnings, parts)
	}
}

func wantError(t *testing.T, err, kind error, part string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), part) {
		t.Errorf("error is %v, want %q holding %q", err, kind, part)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
