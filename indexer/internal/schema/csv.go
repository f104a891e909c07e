package schema

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/catfs/catfs/catalog"
)

func (t *Table) describeCSV(contents []content) {
	files := t.parseCSVFiles(contents)
	if len(files) == 0 {
		t.warnf("no sampled CSV file has a row, so the columns are unknown")
		return
	}
	// A file with a single row says little, so the first longer one sets the layout.
	at := max(0, slices.IndexFunc(files, func(f csvFile) bool { return len(f.rows) > 1 }))
	lead := files[at]
	first := detectHeader(lead, slices.Delete(slices.Clone(files), at, at+1))
	if !first.sure && len(t.declaredNames) > 0 {
		first = lead.headerByNames(t.declaredNames, first)
	}
	t.adoptLayout(lead, first)
	t.adoptEncoding(contents)
	names := lead.names(first.header)
	files = slices.DeleteFunc(files, func(f csvFile) bool {
		err := t.compareLayout(f, names)
		if err != nil {
			t.skip(f.name, err)
		}
		return err != nil
	})
	t.adoptQuoting(files)
	for _, f := range files {
		t.adoptTitles(f)
		t.warnOfRows(f)
	}
	t.adoptColumns(names, files, first.header)
}

// parseCSVFiles leaves out the files that have no rows.
func (t *Table) parseCSVFiles(contents []content) []csvFile {
	var files []csvFile
	for _, c := range contents {
		file, err := parseCSV(c, 0)
		if err != nil {
			t.skip(c.name, err)
		} else if len(file.rows) > 0 {
			files = append(files, file)
		}
	}
	return files
}

func (t *Table) adoptLayout(lead csvFile, first verdict) {
	t.setOption("header", strconv.FormatBool(first.header))
	if lead.separator != ',' {
		t.setOption("sep", string(lead.separator))
	}
	if lead.rival != 0 {
		t.warnf("%s: the separator %q is a guess, since %q fits too: quote the values that hold either", lead.name, lead.separator, lead.rival)
	}
	if !first.sure {
		role := "data"
		if first.header {
			role = "a header"
		}
		t.warnf("%s: taking line %d as %s is a guess: set your reader's header option if it is wrong", lead.name, lead.rows[0].line, role)
	}
}

func (t *Table) adoptQuoting(files []csvFile) {
	anyFile := func(test func(csvFile) bool) bool { return slices.ContainsFunc(files, test) }
	// Spark finds line ends in the raw bytes, which works for UTF-16 only if it need not.
	if isUTF16(t.Options["encoding"]) || anyFile(func(f csvFile) bool { return f.anyCellHas("\n") }) {
		t.setOption("multiLine", "true")
	}
	if anyFile(func(f csvFile) bool { return f.spacedQuotes }) {
		t.setOption("ignoreLeadingWhiteSpace", "true")
	}
	backslashes := anyFile(func(f csvFile) bool { return f.backslashes })
	doubled := anyFile(func(f csvFile) bool { return !f.backslashes && f.anyCellHas(`"`) })
	if backslashes && doubled {
		t.warnf(`some files escape a quote as \" and others do not, so Spark misreads one kind: write them all alike`)
	}
	if !backslashes && (doubled || anyFile(csvFile.hasLiteralBackslashes)) {
		t.setOption("escape", `"`)
	}
}

// hasLiteralBackslashes finds values such as "C:\", which Spark would take for
// escapes. In Spark's own output they are.
func (f csvFile) hasLiteralBackslashes() bool {
	return !f.isEngineOutput() && f.anyCell(func(cell string) bool {
		return strings.HasSuffix(cell, `\`) || strings.Contains(cell, `\\`)
	})
}

func (t *Table) adoptTitles(f csvFile) {
	switch {
	case len(f.titles) == 0:
	case allComments(f.titles) && !slices.ContainsFunc(f.rows, isComment):
		t.setOption("comment", "#")
	default:
		t.warnf("%s: the table starts on line %d, but Spark cannot skip the lines above it and misreads the file: remove them", f.name, f.rows[0].line)
	}
}

func (t *Table) warnOfRows(f csvFile) {
	if f.badQuote > 0 {
		t.warnf(`%s: a quoted value on line %d does not end properly: close it, and write a quote inside it as ""`, f.name, f.badQuote)
	}
	first := f.rows[0]
	if at := slices.IndexFunc(f.rows, func(r row) bool { return len(r.cells) != len(first.cells) }); at >= 0 {
		t.warnf("%s: line %d has %d fields but line %d has %d: quote values that hold %q, and remove lines that are not data",
			f.name, f.rows[at].line, len(f.rows[at].cells), first.line, len(first.cells), f.separator)
	}
}

func (t *Table) adoptColumns(names []string, files []csvFile, header bool) {
	for i, name := range names {
		values := tallyColumn(files, i, header)
		typ, doubt := values.sqlType(t.separator())
		t.Columns = append(t.Columns, catalog.Column{Name: name, Type: typ})
		if doubt != "" {
			t.warnf("column %s is a string because %s", catalog.JoinName(name), doubt)
			t.TypeGuesses = append(t.TypeGuesses, t.Warnings[len(t.Warnings)-1])
		}
		if values.hiveNull {
			t.setOption("nullValue", hiveNull)
		}
		if values.padded && typ != typeString {
			t.setOption("ignoreLeadingWhiteSpace", "true")
			t.setOption("ignoreTrailingWhiteSpace", "true")
		}
	}
}

func tallyColumn(files []csvFile, index int, header bool) *tally {
	var values tally
	for _, f := range files {
		for i, r := range f.rows {
			if (i > 0 || !header) && index < len(r.cells) {
				values.add(sighting{file: f.name, line: r.line, value: r.cells[index]})
			}
		}
	}
	return &values
}

func (t Table) separator() rune {
	separator, _ := utf8.DecodeRuneInString(cmp.Or(t.Options["sep"], ","))
	return separator
}
