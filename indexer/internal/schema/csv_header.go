package schema

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// engineFileName matches the names of Spark's and Hive's output, which has no header by default.
	engineFileName = regexp.MustCompile(`^(part-|\d{6}_\d)`)
	year           = regexp.MustCompile(`^(19|20)\d\d$`)
)

// verdict says whether the first row is a header.
type verdict struct {
	header bool
	// sure means that the data shows it, and it is not only likely.
	sure bool
}

// detectHeader tries the kinds of evidence from the strongest to the weakest.
func detectHeader(lead csvFile, others []csvFile) verdict {
	byType, hasTypes := lead.headerByType()
	if byType.sure {
		return byType
	}
	if len(others) > 0 {
		return headerByRepetition(lead, others)
	}
	if hasTypes {
		return byType
	}
	return verdict{header: !lead.isEngineOutput() && lead.rows[0].couldBeHeader() && !lead.firstRowRecurs()}
}

func (f csvFile) isEngineOutput() bool { return engineFileName.MatchString(path.Base(f.name)) }

// headerByType compares the first row with the columns of numbers and dates
// below it. It returns false if there are no such columns.
func (f csvFile) headerByType() (verdict, bool) {
	labels, years, values, gaps := 0, 0, 0, 0
	for i, cell := range f.rows[0].cells {
		below := f.column(i)
		switch kind := kindOf(cell); {
		case !mostlyValues(below):
		case kind == kindText:
			labels++
		case year.MatchString(cell) && !slices.ContainsFunc(below, year.MatchString):
			years++ // A report may have a column for each year.
		case kind.isValue():
			values++
		case i > 0: // pandas leaves its index, the first column, unnamed.
			gaps++
		}
	}
	switch {
	case labels+years+values+gaps == 0:
		return verdict{}, false
	case values == 0:
		return verdict{header: labels > 0 || years > 1, sure: labels > 0}, true
	default:
		return verdict{header: labels >= values, sure: labels == 0}, true
	}
}

// headerByRepetition relies on a header being the same in every file.
func headerByRepetition(lead csvFile, others []csvFile) verdict {
	first := lead.rows[0].cells
	same, similar := 0, 0
	for _, other := range others {
		missing := len(namesNotIn(other.rows[0].cells, first))
		if missing == 0 {
			same++
		}
		// An engine's files are likelier to share some values than to rename a column.
		renames := missing > 0 && len(namesNotIn(first, other.rows[0].cells)) > 0
		if 2*missing <= len(first) && (!renames || !lead.isEngineOutput()) {
			similar++
		}
	}
	if lead.firstRowRecurs() {
		return verdict{}
	}
	return verdict{header: 2*similar >= len(others), sure: same == len(others) || similar == 0}
}

// headerByNames improves a guess. A line with none of the declared names is a row, as it is to Spark.
func (f csvFile) headerByNames(declared []string, guess verdict) verdict {
	own := f.names(true)
	switch len(namesNotIn(declared, own)) {
	case 0:
		return verdict{header: true, sure: true}
	case len(own):
		return verdict{}
	}
	return guess
}

// firstRowRecurs reports whether a cell of the first row is also a value in its column.
func (f csvFile) firstRowRecurs() bool {
	for i, cell := range f.rows[0].cells {
		if cell != "" && slices.Contains(f.column(i), cell) {
			return true
		}
	}
	return false
}

// column returns the cells at an index, below the first row.
func (f csvFile) column(index int) []string {
	var cells []string
	for _, r := range f.rows[1:] {
		if index < len(r.cells) {
			cells = append(cells, r.cells[index])
		}
	}
	return cells
}

func mostlyValues(cells []string) bool {
	values, texts := 0, 0
	for _, cell := range cells {
		if kind := kindOf(cell); kind.isValue() {
			values++
		} else if kind == kindText {
			texts++
		}
	}
	return values > texts
}

// names returns the column names as Spark makes them: a missing one is _c and
// its index, and a repeated one gets its index added.
func (f csvFile) names(header bool) []string {
	names := make([]string, len(f.rows[0].cells))
	uses := map[string]int{}
	if header {
		for i, cell := range f.rows[0].cells {
			names[i] = strings.TrimSpace(cell)
			uses[strings.ToLower(names[i])]++
		}
	}
	for i, name := range names {
		if name == "" {
			names[i] = "_c" + strconv.Itoa(i)
		} else if uses[strings.ToLower(name)] > 1 {
			names[i] = name + strconv.Itoa(i)
		}
	}
	return names
}
