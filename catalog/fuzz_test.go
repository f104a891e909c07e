package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/catfs/catfs/internal/limit"
	"github.com/catfs/catfs/internal/limit/limittest"
)

// FuzzSQLName checks that any parts survive being written as a name, and that a name which is read survives too.
func FuzzSQLName(f *testing.F) {
	f.Add("sales.`my.``table`", "1 x")
	f.Fuzz(func(t *testing.T, one, other string) {
		parts, err := SplitName(one)
		if err != nil {
			parts = []string{one + "."}
		}
		parts = append(parts, other+"`")
		if got, err := SplitName(JoinName(parts...)); err != nil || !slices.Equal(got, parts) {
			t.Errorf("%q comes back as %q, %v", parts, got, err)
		}
	})
}

// FuzzColumns checks that columns read back as they are printed, and that a type is the same whether it is taken whole or by levels.
func FuzzColumns(f *testing.F) {
	f.Add("id LONG not null default 0 comment 'it\\'s', `a b` struct<x:map<char(3),array<dec(5)>> COMMENT 'c\\n'>, i interval day to second")
	f.Fuzz(func(t *testing.T, text string) {
		columns, err := ParseColumns(text)
		if err != nil {
			if !errors.Is(err, ErrInvalid) {
				t.Fatal(err)
			}
			return
		}
		var written []string
		for _, c := range columns {
			written = append(written, JoinName(c.Name)+" "+c.Declaration())
			parsed, _ := parseType(c.Type)
			if again, err := parsed.format(); again != c.Type || err != nil {
				t.Errorf("%s becomes %s, %v", c.Type, again, err)
			}
			if stored := StoredType(c.Type); StoredType(stored) != stored || !strings.Contains(stored, "`") && strings.Contains(stored, "char(") {
				t.Errorf("%s is stored as %s", c.Type, stored)
			}
		}
		if again, err := ParseColumns(strings.Join(written, ", ")); err != nil || !slices.Equal(again, columns) {
			t.Errorf("%q is read as %v, %v", written, again, err)
		}
	})
}

func TestLargeTypes(t *testing.T) {
	limittest.Refused(t, 16*limittest.MiB, func() error {
		_, err := ParseColumns("c " + strings.Repeat("array<", 1<<19))
		return err
	}, "no more than 500 levels")
	fields := make([]string, 2000)
	for i := range fields {
		fields[i] = fmt.Sprintf("f%d:int", i)
	}
	deepAndWide := limittest.Nest("array<", "struct<"+strings.Join(fields, ",")+">", ">", limit.Depth-1)
	limittest.Bounded(t, 256*limittest.MiB, func() {
		if columns, err := ParseColumns("c " + deepAndWide); err != nil || StoredType(columns[0].Type) != deepAndWide {
			t.Error(err)
		}
	})
	limittest.Bounded(t, 16*limittest.MiB, func() {
		if parts, err := SplitName(QuoteName(strings.Repeat("`", 1<<19))); err != nil || len(parts[0]) != 1<<19 {
			t.Error(err)
		}
	})
}
