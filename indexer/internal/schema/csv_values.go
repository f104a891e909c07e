package schema

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// cellKind is what one CSV value looks like.
type cellKind int

// Within numbers, and within dates, a later kind holds the earlier ones.
const (
	kindEmpty       cellKind = iota
	kindPlaceholder          // a word for a missing value, such as NA
	kindText
	kindInt
	kindBigint
	kindDouble
	kindDate
	kindTimestamp
	kindBoolean
	kindCode  // digits that a number would not preserve, such as 007
	kindLocal // a number or date in a spelling that depends on the country
	kindCount
)

// hiveNull is how Hive writes null in text files.
const hiveNull = `\N`

var cellTypes = map[cellKind]string{
	kindInt: typeInt, kindBigint: typeBigint, kindDouble: typeDouble,
	kindDate: typeDate, kindTimestamp: typeTimestamp, kindBoolean: typeBoolean,
}

var wordKinds = map[string]cellKind{
	"true": kindBoolean, "false": kindBoolean,
	"na": kindPlaceholder, "n/a": kindPlaceholder, "#n/a": kindPlaceholder, "nan": kindPlaceholder,
	"null": kindPlaceholder, "none": kindPlaceholder, "-": kindPlaceholder,
}

var (
	codePattern      = regexp.MustCompile(`^(-?0\d+(\.\d+)?|\+\d+)$`)
	integerPattern   = regexp.MustCompile(`^-?\d+$`)
	doublePattern    = regexp.MustCompile(`^([-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|NaN|-?Inf(inity)?)$`)
	timestampPattern = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)([T ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,9})?(Z|[-+]\d\d(:?\d\d)?)?)?)?$`)
	localNumber      = regexp.MustCompile(`^[-−+(]?\p{Sc}? ?[-−]?\d[\d.,'’\p{Zs}]*[\p{Sc}%)-]?$`)
	localDate        = regexp.MustCompile(`^(\d{1,4}[-/. ]+(\d{1,2}|\pL{3,9})[-/. ]+\d{1,4}|\pL{3,9}\.? \d{1,2},? \d{4})([T ,]+\d{1,2}:\d\d.*)?$`)
	groupedByDot     = regexp.MustCompile(`^-?[1-9]\d{0,2}\.\d{3}$`)
)

// isValue reports whether the cell is something other than words or a gap.
func (k cellKind) isValue() bool { return k > kindText }

func kindOf(cell string) cellKind {
	const longestValue = 64
	cell = strings.Trim(cell, " \t")
	switch {
	case cell == "", cell == hiveNull:
		return kindEmpty
	case len(cell) > longestValue:
		return kindText
	case codePattern.MatchString(cell):
		return kindCode
	case integerPattern.MatchString(cell):
		return integerKind(cell)
	case doublePattern.MatchString(cell):
		return kindDouble
	case timestampPattern.MatchString(cell):
		return timeKind(cell)
	case localNumber.MatchString(cell), localDate.MatchString(cell):
		return kindLocal
	}
	if kind, ok := wordKinds[strings.ToLower(cell)]; ok {
		return kind
	}
	return kindText
}

func integerKind(cell string) cellKind {
	if _, err := strconv.ParseInt(cell, 10, 32); err == nil {
		return kindInt
	}
	if _, err := strconv.ParseInt(cell, 10, 64); err == nil {
		return kindBigint
	}
	return kindCode
}

func timeKind(cell string) cellKind {
	if _, err := time.Parse(time.DateOnly, cell[:len(time.DateOnly)]); err != nil {
		return kindText
	}
	if len(cell) == len(time.DateOnly) {
		return kindDate
	}
	return kindTimestamp
}

// sighting is a value and where it was seen.
type sighting struct {
	file  string
	line  int
	value string
}

func (s sighting) String() string { return fmt.Sprintf("%.40q (%s, line %d)", s.value, s.file, s.line) }

// tally sums up the values of one column.
type tally struct {
	counts [kindCount]int
	first  [kindCount]sighting
	// grouped counts doubles such as 1.234, where the dot may separate thousands.
	grouped  int
	padded   bool
	hiveNull bool
}

func (t *tally) add(cell sighting) {
	kind, trimmed := kindOf(cell.value), strings.Trim(cell.value, " \t")
	if t.counts[kind]++; t.counts[kind] == 1 {
		t.first[kind] = cell
	}
	if kind == kindDouble && groupedByDot.MatchString(trimmed) {
		t.grouped++
	}
	t.padded = t.padded || trimmed != cell.value
	t.hiveNull = t.hiveNull || trimmed == hiveNull
}

// sqlType returns the column's type. If that is string for a reason that the
// user may want to fix, doubt gives the reason.
func (t *tally) sqlType(separator rune) (typ, doubt string) {
	numbers := t.counts[kindInt] + t.counts[kindBigint] + t.counts[kindDouble]
	dates := t.counts[kindDate] + t.counts[kindTimestamp]
	typed := numbers + dates + t.counts[kindBoolean]
	switch {
	case t.counts[kindCode] > 0, t.counts[kindText] >= typed+t.counts[kindLocal]:
		return typeString, ""
	case t.counts[kindLocal] > 0:
		return typeString, fmt.Sprintf("the meaning of %v depends on the country: write numbers as 1234.5 and dates as 2026-01-31", t.first[kindLocal])
	case t.counts[kindText] > 0:
		return typeString, fmt.Sprintf("it holds %v among other types: correct that value", t.first[kindText])
	case t.counts[kindPlaceholder] > 0:
		return typeString, fmt.Sprintf("it holds %v: leave a missing value empty", t.first[kindPlaceholder])
	case max(numbers, dates, t.counts[kindBoolean]) < typed:
		return typeString, fmt.Sprintf("it mixes %v with values of another type", t.first[t.widest()])
	case separator == ';' && t.grouped > 0 && t.grouped == t.counts[kindDouble]:
		// Semicolons are the mark of countries that write a thousand as 1.000.
		return typeString, fmt.Sprintf("the dot in %v may separate thousands: give your reader the type if it is a decimal point", t.first[kindDouble])
	default:
		return cellTypes[t.widest()], ""
	}
}

func (t *tally) widest() cellKind {
	kind := kindBoolean
	for kind > kindEmpty && t.counts[kind] == 0 {
		kind--
	}
	return kind
}
