package partition

import (
	"strings"
	"testing"

	"github.com/catfs/catfs/catalog"
)

func leaves(paths ...string) []Leaf {
	parsed := make([]Leaf, len(paths))
	for i, path := range paths {
		parsed[i] = ParseLeaf(path)
	}
	return parsed
}

func TestUnescape(t *testing.T) {
	for name, want := range map[string]string{
		"k=foo%2Fbar": "foo/bar", "k=a%3db": "a=b", "k=a=b": "a=b", "k=a+b c": "a+b c", "k=%25%32%46": "%2F",
		"k=100%": "100%", "k=%2": "%2", "k=%zz%41": "%zzA", "k=%+1": "%+1",
		"k=caf%C3%A9%20x": "café x", "k=caf%E9": "café", "k=%C3%A9%E9": "éé", "k=é%0A": "é\n",
	} {
		if got, ok := ParseSegment(name); !ok || got.Value != want {
			t.Errorf("%s: got %q, want %q", name, got.Value, want)
		}
	}
	if got, _ := ParseSegment("a%3Ab=1"); got.Column != "a:b" {
		t.Errorf("the column is %q", got.Column)
	}
}

func TestTypes(t *testing.T) {
	for want, valueSets := range map[string][]string{
		"int":           {"1", "-2147483648", "+7", "007", "1|" + catalog.NullPartitionValue, "١٢"},
		"bigint":        {"2147483648", "1|9223372036854775807"},
		"decimal(19,0)": {"9223372036854775808", "1|9223372036854775808"},
		"decimal(20,0)": {"2147483648|9223372036854775808"},
		"decimal(38,0)": {strings.Repeat("9", 38)},
		"decimal(4,0)":  {"1e3"},
		"double":        {"1.0", "1|1.5", strings.Repeat("9", 39), "NaN", "-Infinity", "1d", "0x1p3", ".5", "1e-3"},
		"date":          {"2024-02-29", "+12024-02-29", "-0001-01-05"},
		"time(6)":       {"10%3A00%3A00", "10:00:00.5"},
		"timestamp":     {"2024-01-01 10%3A00%3A00", "2024-01-01 10:00:00.5", "2024-01-01|2024-01-01 10%3A00%3A00"},
		"void":          {catalog.NullPartitionValue},
		"string": {"true", "", "01001|2A001", "2147483648|1.5", "9223372036854775808|1.5", "1|2024-01-01", "2023-02-29", "2024-1-5",
			"0x10", "1_000", "inf", "e", "%31", "2024-01-01T10%3A00%3A00"},
	} {
		for _, values := range valueSets {
			paths := strings.Split("p="+strings.ReplaceAll(values, "|", "|p="), "|")
			if got := Columns(leaves(paths...)); len(got) != 1 || got[0].Type != want {
				t.Errorf("%s: got %v, want %s", values, got, want)
			}
		}
	}
}

func TestColumnNamesIgnoreCase(t *testing.T) {
	parsed := leaves("Year=1/m=a", "year=2/m=A")
	columns := Columns(parsed)
	if len(columns) != 2 || columns[0].Name != "Year" || len(Conflicts(parsed)) > 0 {
		t.Fatalf("columns %v, conflicts %v", columns, Conflicts(parsed))
	}
	if spec := parsed[1].Spec(columns); spec[0].Value != "2" || spec[1].Value != "A" {
		t.Errorf("spec %v", spec)
	}
}

func TestNotes(t *testing.T) {
	for _, c := range []struct {
		find        func([]Leaf) []Note
		paths       []string
		path, words string
	}{
		{Conflicts, []string{"a=1", "a=2/b=1", "a=3"}, "a=2/b=1", "(a, b) and a=3 has (a)"},
		{Conflicts, []string{"a=1/b=1", "b=1/a=1"}, "b=1/a=1", "same order"},
		{Conflicts, []string{"x/a=1", "y/a=1", "z"}, "y/a=1", "(2 directories"},
		{Conflicts, []string{"a=1/x/b=1"}, "a=1/x/b=1", "stops looking for partition columns at a=1/x"},
		{Conflicts, []string{"a=1/a=2"}, "a=1/a=2", "twice"},
		{Conflicts, []string{"=1"}, "=1", "no column name"},
		{Undeclarable, []string{"", "x", "p=1/q=1", "p=1/sub", "x/p=1"}, "p=1/sub", "(2 directories"},
		{Misreads, []string{"a=0", "a=0.5", "a=007", "b=007", "b=x"}, "a=007", "leading zeros"},
		{Misreads, []string{"a=1.5E-10", "a=1d"}, "a=1d", "for a number"},
		{Misreads, []string{"a=x%2Fy", "a=%C3%A9"}, "a=%C3%A9", "garbles"},
		{Misreads, []string{"a=1", "A=2"}, "A=2", "spell them alike"},
	} {
		if got := c.find(leaves(c.paths...)); len(got) != 1 || got[0].Path != c.path || !strings.Contains(got[0].Message, c.words) {
			t.Errorf("%q: got %v, want one note of %s with %q", c.paths, got, c.path, c.words)
		}
	}
}

func TestBucketDigits(t *testing.T) {
	for name, want := range map[string]string{
		"part-00000-ab12_00003.c000.snappy.parquet": "00003", "a_1_2": "2", "a_1.b_x": "1", "part-00000-ab12.parquet": "", "a_.x": "", "a_1b": "",
	} {
		if got := BucketDigits(name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
