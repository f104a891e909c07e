package predicate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/limit/limittest"
)

// sampleValues are tried in each column that can hold them.
var sampleValues = []string{"0", "1", "-2", "1.5", "0.1", "NaN", "", "a", "a%", "ab", "true", "false", "2026-01-01", "2026-01-01 12:00:00"}

func sampleRow(f *Filter, n int) []Value {
	row := make([]Value, len(f.Columns()))
	for i, c := range f.Columns() {
		if v, ok := ParseValue(sampleValues[(n+i*(1+n/len(sampleValues)))%len(sampleValues)], c.Type, time.UTC); ok {
			row[i] = v
		}
	}
	return row
}

// FuzzParse checks that a fault has a place, that a filter means the same when it is written as a path, and that it prunes no row that it matches.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"n in (1, 2) and not s like 'a%' escape '!'", "r.a between 1e3 and -.5 or ts > date '2026-01-01' at time zone '+01'",
		"`not` is not null or (d %3D 1.50 and f ne 0.1) or x lt 'NaN' or b eq x'61'", `date ge 2026-01-01 and ok and m < n and r."b.c" like 'a%25'`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []func(string) (*Predicate, error){Parse, ParseName} {
			p, err := parse(text)
			var filter *Filter
			if err == nil {
				filter, err = p.Bind(columns, time.UTC, "n")
			}
			if err == nil {
				checkFilter(t, filter)
			} else if fault, ok := errors.AsType[*Error](err); !ok || strings.Contains(fault.Line(), "%!") && !strings.Contains(text, "%") {
				t.Fatal(err)
			}
		}
	})
}

func checkFilter(t *testing.T, f *Filter) {
	twin := bound(t, f.String(), "n")
	if name, err := f.Name(); err == nil {
		p, err := ParseName(name)
		if err != nil || p.text != f.String() || p.other != nil || strings.ContainsAny(name, "=/ '*") {
			t.Fatalf("the name %s does not read back: %v", name, err)
		}
	}
	for n := range 3 * len(sampleValues) {
		row, other := sampleRow(f, n), sampleRow(f, n+1)
		matches, err := f.Matches(row)
		if err != nil {
			t.Fatal(err)
		}
		if again, _ := twin.Matches(sampleRow(twin, n)); again != matches && f.predicate.other == nil {
			t.Fatalf("%s differs on %v", f, row)
		}
		exact, wide := make([]Range, len(row)), make([]Range, len(row))
		for i, v := range row {
			if exact[i] = Exactly(v); v.Kind != Null && other[i].Kind != Null {
				wide[i].Bound(v, other[i])
				wide[i].Bound(other[i], v)
			}
			points, listed := f.Points(i)
			if matches && listed && !slices.ContainsFunc(points, func(p Value) bool { return (p.Kind == Null) == (v.Kind == Null) && compare(p, v) == 0 }) && f.kinds[i] != Null {
				t.Fatalf("%v matches, and is not among %v", v, points)
			}
		}
		if matches && (!f.MayMatch(exact) || !f.MayMatch(wide)) {
			t.Fatalf("%v matches, and its file is pruned", row)
		}
	}
}

// FuzzLike holds patterns against a matcher that uses no regular expression.
func FuzzLike(f *testing.F) {
	f.Add("a%b_!%.*'é", "axx\nb?%.*'é")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if !utf8.ValidString(pattern) || !utf8.ValidString(text) || strings.HasSuffix(pattern, "!") || len(pattern) > 1000 {
			return
		}
		runes := []rune(text)
		ends := append([]bool{true}, make([]bool, len(runes))...) // whether the pattern so far matches the first i runes
		escaped := false
		for _, r := range pattern {
			if r == '!' && !escaped {
				escaped = true
				continue
			}
			next := make([]bool, len(ends))
			for i := range next {
				if r == '%' && !escaped {
					next[i] = ends[i] || i > 0 && next[i-1]
				} else {
					next[i] = i > 0 && ends[i-1] && (runes[i-1] == r || r == '_' && !escaped)
				}
			}
			ends, escaped = next, false
		}
		filter, want := bound(t, "s like '"+strings.ReplaceAll(pattern, "'", "''")+"' escape '!'"), ends[len(runes)]
		between := Range{Lower: Value{Kind: Text, Bytes: []byte(text[:len(text)/2])}, Upper: Prefixed(text)}
		if got := holds(t, filter, map[string]string{"s": text}); got != want || want && !filter.MayMatch([]Range{between}) {
			t.Errorf("it is %t, and should be %t, or its file is pruned", got, want)
		}
	})
}

func listOf(count int, format, separator string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, separator)
}

func parseAndBind(text string, table []catalog.Column) (*Filter, error) {
	p, err := Parse(text)
	if err != nil {
		return nil, err
	}
	p.Names()
	return p.Bind(table, time.UTC)
}

func TestPredicatesPastTheLimits(t *testing.T) {
	for name, test := range map[string]struct{ text, cause string }{
		"long":          {strings.Repeat("(", 16<<20), "longer than 1 MiB: shorten it"},
		"deep":          {strings.Repeat("(", MaxLength), "nested more than 100 deep: flatten it"},
		"negated":       {strings.Repeat("not ", MaxLength/4), "nested more than 100 deep: flatten it"},
		"pattern":       {"s like '" + strings.Repeat("%a", MaxLength/4) + "'", "longer than 64 KiB: shorten it"},
		"unknown names": {"n in (" + listOf(20_000, "c%d", ",") + ")", "there is no column c0"},
	} {
		t.Run(name, func(t *testing.T) {
			limittest.Refused(t, 64*limittest.MiB, func() error { _, err := parseAndBind(test.text, columns); return err }, test.cause)
		})
	}
}

func TestLargePredicatesAreQuick(t *testing.T) {
	table := []catalog.Column{{Name: "r", Type: "struct<" + listOf(2000, "f%d:string", ",") + ">"}, {Name: "d", Type: "decimal(9,2000000000)"}}
	for text, value := range map[string]string{"r.f1999 in (" + listOf(25_000, "'%036d'", ",") + ")": fmt.Sprintf("%036d", 24_999), "d = 1.5": "1.5"} {
		limittest.Bounded(t, 128*limittest.MiB, func() {
			if f, err := parseAndBind(text, table); err != nil || !holds(t, f, map[string]string{"r.f1999": value, "d": value}) {
				t.Errorf("%.20s does not find %s: %v", text, value, err)
			}
		})
	}
}
