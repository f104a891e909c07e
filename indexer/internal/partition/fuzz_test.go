package partition

import (
	"fmt"
	"math/big"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/limit"
	"github.com/catfs/catfs/internal/limit/limittest"
)

// FuzzEscapes checks that any column and value make one directory that reads back, whether Spark or Arrow escapes them.
func FuzzEscapes(f *testing.F) {
	f.Add("dt", "2026-01-01 12:00:00")
	f.Add("a=b/%", "../%41%zz\x00é\xff")
	f.Add("", catalog.NullPartitionValue)
	f.Fuzz(func(t *testing.T, column, value string) {
		v := catalog.PartitionValue{Column: column, Value: value}
		if value == catalog.NullPartitionValue {
			v = catalog.PartitionValue{Column: column, Null: true}
		}
		columns, want := []catalog.Column{{Name: column}, {Name: "n"}}, catalog.PartitionSpec{v, {Column: "n", Null: true}}
		if got, err := Parse(want.Path(), columns); err != nil || !slices.Equal(got, want) || !IsSpelledAs(want.Path(), columns) {
			t.Errorf("%q is read as %v, %v", want.Path(), got, err)
		}
		if name := v.DirName(); strings.ContainsAny(name, "/\x00") || strings.Count(name, "=") != 1 {
			t.Errorf("%q is not one partition", name)
		}
		if s, _ := ParseSegment("c=" + url.PathEscape(value)); utf8.ValidString(value) && s.Value != value {
			t.Errorf("%q is read as %q", url.PathEscape(value), s.Value)
		}
		if decoded, err := url.PathUnescape(value); err == nil && utf8.ValidString(value) && utf8.ValidString(decoded) && unescape(value) != decoded {
			t.Errorf("%q is read as %q", value, unescape(value))
		}
	})
}

var (
	plainDecimal = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)
	bucketName   = regexp.MustCompile(`(?s)^.*_(\d+)(?:\..*)?$`)
)

// FuzzValues checks that the type of some directories does not depend on their order, and holds each of their values.
func FuzzValues(f *testing.F) {
	for _, seed := range [][2]string{{"007", "1e30"}, {"1.5", "0x1p3d"}, {"2026-02-28", "2026-02-28 12%3A00%3A00.5"}, {"٣", catalog.NullPartitionValue}, {"part_00012.c000_x.parquet", "12:00:00"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, one, other string) {
		if strings.Contains(one+other, "/") {
			return
		}
		a, b := ParseLeaf("c="+one), ParseLeaf("c="+other)
		columns := Columns([]Leaf{a, b})
		if reversed := Columns([]Leaf{b, a}); !slices.Equal(columns, reversed) {
			t.Fatalf("%v in one order, and %v in the other", columns, reversed)
		}
		if _, err := catalog.ParseColumns("c " + columns[0].Type); err != nil {
			t.Fatal(err)
		}
		// Java takes other scripts' digits for a number's, and a declared column does not.
		if err := CheckTypes(a.Spec(columns), columns); err != nil && strings.Map(asciiDigit, one) == one {
			t.Error(err)
		}
		if plainDecimal.MatchString(one) {
			number, _ := new(big.Rat).SetString(one)
			if fits(one, "decimal(7,2)") && number.Abs(number).Cmp(big.NewRat(100_000, 1)) >= 0 {
				t.Errorf("%s fits decimal(7,2)", one)
			}
		}
		if want := append(bucketName.FindStringSubmatch(one), "", "")[1]; BucketDigits(one) != want {
			t.Errorf("its bucket is %q, not %q", want, BucketDigits(one))
		}
	})
}

func TestAnExponentPastAnyIntegerFitsNoDecimal(t *testing.T) {
	if value := "1e99999999999999999999"; fits(value, "decimal(7,2)") {
		t.Errorf("%s fits", value)
	}
}

// Names in Base64 end with =, so each is a partition column of its own.
func TestDirectoriesThatEachNameAColumn(t *testing.T) {
	leaves := make([]Leaf, 20_000)
	for i := range leaves {
		leaves[i] = ParseLeaf(fmt.Sprintf("k%d=1", i))
	}
	limittest.Bounded(t, 64*limittest.MiB, func() {
		if columns := Columns(leaves); len(columns) != limit.PartitionColumns || len(Misreads(leaves)) > 0 {
			t.Errorf("there are %d columns", len(columns))
		}
		if notes := Conflicts(leaves); !strings.Contains(notes[len(notes)-1].Message, "over 100 partition columns") {
			t.Errorf("no warning tells of the rest: %v", notes[len(notes)-1])
		}
	})
}
