package catalog

import (
	"errors"
	"strings"
	"testing"
)

func TestTypesAreSpelledAsSparkPrintsThem(t *testing.T) {
	for given, want := range map[string]string{
		"LONG": "bigint", "Decimal": "decimal(10,0)", "numeric( 5 , 2 )": "decimal(5,2)", "VARCHAR(3)": "varchar(3)", "time": "time(6)",
		"interval  DAY to second": "interval day to second", "MAP< string, ARRAY<integer> >": "map<string,array<int>>", "struct<>": "struct<>",
		"struct<a int not null, `b``c`: struct<é:date comment 'x\\'>y'>>": "struct<a:int NOT NULL,`b``c`:struct<`é`:date COMMENT 'x\\'>y'>>",
	} {
		for _, text := range []string{given, want} {
			if columns, err := ParseColumns("c " + text); err != nil || len(columns) != 1 || columns[0].Type != want {
				t.Errorf("%s: %+v, %v; want %s", text, columns, err, want)
			}
		}
	}
}

func TestWhatIsNoTypeIsRefused(t *testing.T) {
	for _, text := range []string{
		"", "c", "c nmber", "c int,", "c int d", "c decimal(39)", "c decimal(2,3)", "c varchar", "c int(3)", "c array<int", "c map<int>", "c array<int,int>",
		"c struct<a:int,A:int>", "c int, C int", "c int default now()", "c int comment 'open", "c int); DROP TABLE t", "c \xff",
		"c " + strings.Repeat("array<", 1000) + "int" + strings.Repeat(">", 1000),
	} {
		if columns, err := ParseColumns(text); !errors.Is(err, ErrInvalid) {
			t.Errorf("%.40q: %+v, %v", text, columns, err)
		}
	}
}
