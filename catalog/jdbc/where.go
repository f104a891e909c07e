package jdbc

import (
	"encoding/hex"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/catfs/catfs/internal/database"
	"github.com/catfs/catfs/internal/predicate"
)

// maxParameters is well within every database's limit. Tests past it are not sent.
const maxParameters = 4000

// where writes a filter as SQL. It keeps every row that catfs would, and leaves out what the database might judge otherwise.
type where struct {
	*Catalog
	table *relation
	args  []any
}

func (w *where) clause(f *predicate.Filter) string {
	if f == nil {
		return ""
	}
	return " WHERE " + f.SQL(func(test predicate.Test) string { return w.test(f.Columns(), test) })
}

// find returns nil if the column has been altered since the filter was bound.
func (w *where) find(bound predicate.Column) *column {
	if c := w.table.column(bound.Path[0]); c != nil && c.Type == bound.Type {
		return c
	}
	return nil
}

func (w *where) test(columns []predicate.Column, test predicate.Test) string {
	c := w.find(columns[test.Column])
	if c == nil || len(w.args) >= maxParameters {
		return predicate.Always
	}
	switch kind := predicate.KindOf(c.Type); {
	case test.Op == "IS NULL" && w.db.ZeroDatesAreNull && slices.Contains([]predicate.Kind{predicate.Date, predicate.Local, predicate.Instant}, kind):
		return "(" + c.value + " IS NULL OR " + c.value + " = 0)"
	case strings.HasPrefix(test.Op, "IS"):
		return c.value + " " + test.Op
	case test.Other >= 0:
		return betweenColumns(c, test.Op, w.find(columns[test.Other]))
	case kind == predicate.Text || kind == predicate.Binary:
		return w.onBytes(c, test)
	case kind == predicate.Exact && test.Value.Kind != kind: // the column would have to be rounded as catfs rounds it
		return predicate.Always
	}
	if value := w.parameter(test.Value); value != "" {
		return c.value + " " + test.Op + " " + value
	}
	return predicate.Always
}

func (w *where) parameter(value predicate.Value) string {
	text, arg := w.dialect.parameter(len(w.args)+1, value)
	if text != "" {
		w.args = append(w.args, arg)
	}
	return text
}

func betweenColumns(left *column, op string, right *column) string {
	switch kind := predicate.KindOf(left.Type); {
	case right == nil || kind != predicate.KindOf(right.Type):
	case left.bytes != "" && right.bytes != "":
		return left.bytes + " " + op + " " + right.bytes
	case kind != predicate.Text && kind != predicate.Binary && kind != predicate.Float:
		return left.value + " " + op + " " + right.value
	}
	return predicate.Always
}

// indexable has, for each column.indexed, the texts that the database is sure to take.
var indexable = map[string]*regexp.Regexp{
	"ascii": regexp.MustCompile(`^[ -~]*$`),
	"text":  regexp.MustCompile(`^[^\x00\x{FFFD}]*$`),
	"uuid":  regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`),
}

// onBytes compares bytes, whatever the column's collation says of case, accents or trailing spaces.
func (w *where) onBytes(c *column, test predicate.Test) string {
	switch {
	case c.bytes == "" || test.Op == "NOT LIKE" && slices.Contains(test.Pattern, predicate.AnyCharacter):
		return predicate.Always
	case strings.HasSuffix(test.Op, "LIKE"):
		return w.like(c, test)
	}
	narrowed := ""
	if fits := indexable[c.indexed]; test.Op == "=" && fits != nil && fits.Match(test.Value.Bytes) {
		narrowed = w.db.Dialect.Quote(c.Name) + " = " + w.parameter(predicate.Value{Kind: predicate.Text, Bytes: test.Value.Bytes}) + " AND "
	}
	return "(" + narrowed + c.bytes + " " + test.Op + " " + w.parameter(predicate.Value{Kind: predicate.Binary, Bytes: test.Value.Bytes}) + ")"
}

func (w *where) like(c *column, test predicate.Test) string {
	const maxPattern = 10_000
	operator, pattern, suffix := w.dialect.like(test.Pattern)
	if len(pattern) > maxPattern || strings.ContainsAny(pattern, "\x00\uFFFD") {
		return predicate.Always
	}
	operator = strings.TrimSuffix(test.Op, "LIKE") + operator
	if w.db.Dialect == database.SQLite { // whose patterns are of text, and end at a NUL
		return fmt.Sprintf("(CAST(%s AS TEXT) %s %s OR instr(%[1]s, x'00'))", c.bytes, operator, w.parameter(predicate.Value{Kind: predicate.Text, Bytes: []byte(pattern)}))
	}
	return c.bytes + " " + operator + " " + w.parameter(predicate.Value{Kind: predicate.Binary, Bytes: []byte(pattern)}) + suffix
}

// likeBytes is a pattern with the escape !, in which a character is one byte or more.
func likeBytes(pattern []rune) string {
	var out strings.Builder
	for _, r := range pattern {
		switch r {
		case predicate.AnyText:
			out.WriteString("%")
		case predicate.AnyCharacter:
			out.WriteString("_%")
		case '%', '_', '!':
			out.WriteString("!" + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// plainParameter is for the values that MySQL and SQLite both take without a cast.
func plainParameter(v predicate.Value) (string, any) {
	switch v.Kind {
	case predicate.Boolean:
		return "?", v.Int
	case predicate.Exact:
		if whole, fits := wholeOf(v); fits {
			return "?", whole
		}
	case predicate.Float:
		if isFinite(v) {
			return "?", v.Float
		}
	case predicate.Text:
		return "?", string(v.Bytes)
	case predicate.Binary:
		return "UNHEX(?)", hexOf(v)
	}
	return "", nil
}

func hexOf(v predicate.Value) string { return hex.EncodeToString(v.Bytes) }

func isFinite(v predicate.Value) bool { return !math.IsNaN(v.Float) && !math.IsInf(v.Float, 0) }

// wholeOf returns an Exact if it is a bigint.
func wholeOf(v predicate.Value) (int64, bool) {
	digits, isWhole := v.Digits(0)
	return digits.Int64(), isWhole && digits.IsInt64()
}

// digitsOf writes an Exact with 30 digits after the point, if it has at most those, and 35 before. That is MySQL's widest decimal.
func digitsOf(v predicate.Value) (string, bool) {
	const before, after = 35, 30
	digits, fits := v.Digits(after)
	text, sign := strings.TrimPrefix(digits.String(), "-"), ""
	if digits.Sign() < 0 {
		sign = "-"
	}
	text = strings.Repeat("0", max(0, after+1-len(text))) + text
	return sign + text[:len(text)-after] + "." + text[len(text)-after:], fits && len(text) <= before+after
}

// momentOf writes a date or a timestamp in UTC, if every database can read it without rounding.
func momentOf(v predicate.Value) (string, bool) {
	moment := time.Unix(v.Int, int64(v.Nanos)).UTC()
	return moment.Format("2006-01-02 15:04:05.000000"), v.Nanos%1000 == 0 && moment.Year() >= 1000 && moment.Year() <= 9999
}
