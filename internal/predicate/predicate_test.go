package predicate

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/catfs/catfs/catalog"
)

var columns, _ = catalog.ParseColumns("n int, m bigint, d decimal(5,2), f float, x double, s string, b binary, ok boolean, date date, " +
	"ts timestamp, local timestamp_ntz, r struct<a:int,`b.c`:string>, tags array<string>, `not` int, nothing void")

func bound(t *testing.T, text string, guessed ...string) *Filter {
	t.Helper()
	p, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	f, err := p.Bind(columns, time.UTC, guessed...)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// holds tests a row that is given as the text of its columns. The others are null.
func holds(t *testing.T, f *Filter, row map[string]string) bool {
	t.Helper()
	values := make([]Value, len(f.Columns()))
	for i, c := range f.Columns() {
		if text, set := row[strings.Join(c.Path, ".")]; set {
			values[i], _ = ParseValue(text, c.Type, time.UTC)
		}
	}
	matches, err := f.Matches(values)
	if err != nil {
		t.Fatal(err)
	}
	return matches
}

func TestRows(t *testing.T) {
	row := map[string]string{
		"n": "5", "d": "1.50", "f": "0.1", "x": "NaN", "s": `it's 50%_\é`, "b": "\x00\xff", "ok": "true", "date": "2026-01-31",
		"ts": "2026-01-31 23:00:00.5", "local": "2026-01-31 00:00", "r.a": "1", "r.b.c": "z", "not": "1",
	}
	for _, text := range []string{
		"n = 5", "N eq 5", "5 == n", "n <> 6", "n != 6", "4 < n", "n >= 5.0", "n lt 5.5", "n = '5'", "n = 5e0", "n > -99999999999999999999999", "n>4 and n<6",
		"n in (1, 5)", "n in (5, null)", "n not in (1, 2)", "n between 5 and 5 and ok", "n not between 6 and 7", "not not ok", "n = 1 or n = 2 or n = 5 and ok",
		"m is null", "n is not null", "m = 1 or ok", "not (m = 1 and n = 1)", "d = 1.5", "d < n", "f = 0.1", "f > 1e-1", "f < n", "x = 'NaN'", "x > 1e308", "x > n",
		`s = 'it''s 50%_\é'`, "s like 'it%'", `s like '%\_'`, "s like '%50!%!_%' escape '!'", "s not like 'IT%'", "s > 'it'", "b = x'00FF'",
		"date = '2026-01-31'", "date = 2026-01-31", "date = date '2026-01-31'", "date < timestamp '2026-01-31 00:00:01'", "date = local",
		"ts > 2026-01-31", "ts = '2026-02-01T00:00:00.500+01:00'", "ts = '2026-02-01 08:00:00.5' at time zone 'Asia/Tokyo'",
		"r.a = 1 and R.`b.c` = 'z'", `"not" = 1`, "tags is null", "1 = 1", "true", "ok = 'TRUE'",
	} {
		if !holds(t, bound(t, text), row) {
			t.Errorf("%s is not true", text)
		}
	}
	for _, unknown := range []string{"m = 1", "m in (1)", "n = null", "n in (1, null)", "m between 1 and 2", "m < n", "null", "m = 1 and ok", "s like null"} {
		if holds(t, bound(t, unknown), row) || holds(t, bound(t, "not ("+unknown+")"), row) {
			t.Errorf("%s is not unknown", unknown)
		}
	}
}

func TestErrorsPointAtThePlace(t *testing.T) {
	for marked, words := range map[string]string{
		"@": "a column or a value", "n = @": "a column or a value", "n @5": "a comparison", "(n = 5@": `")" is needed`, "n = 5@)": "or the end",
		"n = 5 @; drop": "no meaning", "s = @'abc": "never closed", "n = @5abc": "not a number", "n is @5": `"null"`, "n in (@)": "a value",
		"n not @5": "in, between or like", "year@(date) = 1": "no functions", "n between 1 @or 2": `"and"`, "n = 1 at time zone @'Mars'": "a time zone",
		"s = 'é' and @nope = 1": "no column nope", `s = @"abc"`: "single quotes", "@r.z = 1": "r has no field z", "@n.a = 1": "not a struct", "@'n' = 1": "a column is needed",
		"n = @'abc'": "write a number", "n = @'5.5'": "write a number", "s = @5": "single quotes", "n = @true": "of the type int", "tags = @'a'": "cannot be compared",
		"date = @'2026-02-30'": "a date such as", "date < @'2026-01-01 12:00'": "a date such as", "local = @'2026-01-01T00:00Z'": "no offset", "date = @date 'x'": "not a date",
		"@n like '1%'": "needs text", "s like @5": "UTF-8 text", "s like @'a!' escape '!'": "ends with", "n = @s": "cannot be compared with", "@n": "not a condition",
		strings.Repeat("(", MaxDepth) + "@(ok": "nested more than", strings.Repeat("not ", MaxDepth) + "@not ok": "nested more than",
		strings.Repeat(" ", MaxLength) + "@ok": "longer than",
	} {
		p, err := Parse(strings.Replace(marked, "@", "", 1))
		if err == nil {
			_, err = p.Bind(columns, time.UTC)
		}
		fault, _ := errors.AsType[*Error](err)
		if fault == nil || fault.at != strings.Index(marked, "@") || !strings.Contains(err.Error(), words) || !errors.Is(err, catalog.ErrInvalid) {
			t.Errorf("%.60s: %v", marked, err)
		}
	}
	_, err := Parse("s = 'é'\tand ?")
	if !strings.HasSuffix(err.Error(), "\n  s = 'é' and ?\n              ^") {
		t.Error(err)
	}
}

func TestNames(t *testing.T) {
	for _, text := range []string{"n>=5 and s in ('a=b', '/%41 \"*')", "r.`b.c` like '%25_'", "-1 <= n", "ts < '2026-07-01'", "n between .5 and 6."} {
		paris, _ := time.LoadLocation("Europe/Paris")
		p, _ := Parse(text)
		f, _ := p.Bind(columns, paris)
		name, err := f.Name()
		if err != nil || strings.ContainsAny(name, "=/ '\"*?[<>(") {
			t.Fatalf("%s is named %s, %v", text, name, err)
		}
		p, _ = ParseName(name)
		again, err := p.Bind(columns, time.UTC)
		if err != nil || again.String() != f.String() || strings.HasPrefix(text, "ts") != (again.zone != time.UTC) {
			t.Errorf("%s reads as %s, %v", name, again, err)
		}
	}
	if _, err := ParseName("n=5"); err == nil || !strings.Contains(err.Error(), "DuckDB") {
		t.Error(err)
	}
	if _, err := bound(t, "s = '"+strings.Repeat("a", MaxName)+"'").Name(); err == nil {
		t.Error("a name may be too long")
	}
	for name, values := range map[string][]string{"s like '%50%'": {"a50b", "Pa"}, "s like '%de%'": {"odes"}, "s like '%27a'": {"x27a"}, "s%3D'a%2Fb'": {"a/b"}} {
		p, _ := ParseName(name)
		f, _ := p.Bind(columns, time.UTC)
		for _, value := range append(values, "other") {
			if f.MayMatch([]Range{{Text: &value}}) != (value != "other") {
				t.Errorf("%s is wrong about %s", name, value)
			}
		}
	}
}

func TestAGuessedTypeKeepsWhatAnyReaderWouldMatch(t *testing.T) {
	for _, c := range []struct {
		predicate, value  string
		declared, guessed bool
	}{
		{"n = '4'", "04", true, true}, {"n > '10'", "9", false, true}, {"n > 10", "9", false, false}, {"n = 1", "abc", true, true},
		{"s = '4'", "04", false, false}, {"d = 1.26", "1.255", true, true}, {"not x > 1", "NaN", true, true}, {"x < 1", "NaN", false, false},
		{"s = '2026-01-01 10:00:00'", "2026-01-01 10:00:00.000000", false, true}, {"s <= '2026-01-01 10:00'", "2026-01-01 10:00:00+00", false, true},
		{"s = '2026-01-01 10:00:00'", "2026-01-01 11:00:00.000000Z", false, false}, {"s = '2026-01-01'", "other", false, false},
		{"s = 'true'", "True", false, true}, {"s = 'true'", "False", false, false},
		{"nothing = 1", "1", true, true}, {"nothing", "true", true, true},
	} {
		ranges := []Range{{Text: &c.value}}
		if bound(t, c.predicate).MayMatch(ranges) != c.declared || bound(t, c.predicate, "n", "s", "d", "x").MayMatch(ranges) != c.guessed {
			t.Errorf("%+v", c)
		}
	}
}

var pool = map[string][]string{
	"n": {"-1", "0", "1", "2"}, "x": {"-Infinity", "-0.0", "0", "1.5", "NaN"}, "s": {"", "a", "ab", "a%", "b", "é"},
}

func randomPredicate(random *rand.Rand, depth int) string {
	column := []string{"n", "x", "s"}[random.IntN(3)]
	value := func() string { return "'" + pool[column][random.IntN(len(pool[column]))] + "'" }
	switch choice := random.IntN(4 + 3*min(depth, 2)); choice {
	case 0:
		return column + " " + comparisonWords[random.IntN(6)] + " " + value()
	case 1:
		return column + " in (" + value() + ", " + []string{value(), "null"}[random.IntN(2)] + ")"
	case 2:
		return column + " is null"
	case 3:
		column = "s"
		return "s like " + strings.TrimSuffix(value(), "'") + []string{"'", "%'", "_'"}[random.IntN(3)]
	case 4, 7:
		return "not (" + randomPredicate(random, depth-1) + ")"
	default:
		return fmt.Sprintf("(%s %s %s)", randomPredicate(random, depth-1), []string{"and", "or"}[choice%2], randomPredicate(random, depth-1))
	}
}

func rangeOf(values []Value) Range {
	numbers := slices.DeleteFunc(slices.Clone(values), func(v Value) bool { return v.Kind == Null || v.isNaN() })
	isNull := func(v Value) bool { return v.Kind == Null }
	r := Range{NoNulls: !slices.ContainsFunc(values, isNull), NoNaNs: !slices.ContainsFunc(values, Value.isNaN)}
	if r.NoValues = len(numbers) == 0 && r.NoNaNs; len(numbers) > 0 {
		r.Bound(slices.MinFunc(numbers, compare), slices.MaxFunc(numbers, compare))
	}
	return r
}

func TestNoMatchingRowIsOutsideItsRangesOrPoints(t *testing.T) {
	random, pruned := rand.New(rand.NewPCG(1, 2)), 0
	const rounds = 5000
	for range rounds {
		f := bound(t, randomPredicate(random, 3))
		rows, ranges := make([][]Value, 1+random.IntN(3)), []Range{}
		for _, c := range f.Columns() {
			values, texts := make([]Value, len(rows)), pool[c.Path[0]]
			for i := range rows {
				if pick := random.IntN(len(texts) + 1); pick < len(texts) {
					values[i], _ = ParseValue(texts[pick], c.Type, time.UTC)
				}
				rows[i] = append(rows[i], values[i])
			}
			ranges = append(ranges, rangeOf(values))
		}
		if !f.MayMatch(ranges) {
			pruned++
		}
		for _, row := range rows {
			matches, _ := f.Matches(row)
			points, listed := f.Points(0)
			isPoint := slices.ContainsFunc(points, func(v Value) bool { return v.Kind == row[0].Kind && compare(v, row[0]) == 0 })
			if matches && (!f.MayMatch(ranges) || listed && !isPoint) {
				t.Fatalf("%s matches %v, which is dropped by %+v or %v", f, row, ranges, points)
			}
		}
	}
	if pruned < rounds/4 {
		t.Errorf("only %d were pruned", pruned)
	}
}

func TestValues(t *testing.T) {
	for n, want := range map[int64]string{0: "00", 127: "7f", 128: "0080", -1: "ff", -128: "80", -129: "ff7f", math.MinInt64: "8000000000000000"} {
		if got := fmt.Sprintf("%x", TwosComplement(big.NewInt(n))); got != want {
			t.Errorf("%d is %s", n, got)
		}
	}
	newYork, _ := time.LoadLocation("America/New_York")
	for local, want := range map[string]string{"2026-03-08 02:30": "07:30", "2026-11-01 01:30": "05:30", "2026-11-01 02:00": "07:00"} {
		if v, _ := ParseValue(local, "timestamp", newYork); time.Unix(v.Int, 0).UTC().Format("15:04") != want {
			t.Errorf("%s is %v", local, time.Unix(v.Int, 0).UTC())
		}
	}
	if _, err := bound(t, "n = 1").Matches([]Value{{Kind: Text}}); err == nil {
		t.Error("text was compared with a number")
	}
}
