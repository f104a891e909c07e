package hive

import (
	"slices"
	"strings"
	"testing"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/limit/limittest"
)

// FuzzSparkSchema checks that any declared columns come back from the parameters in which Spark keeps them.
func FuzzSparkSchema(f *testing.F) {
	f.Add("id bigint not null comment 'é', `a b` struct<x:map<string,array<decimal(5,2)>> comment 'c'>, c varchar(3) default 'x', t timestamp_ntz")
	f.Add("a int comment '" + strings.Repeat("é", maxParameter) + "'")
	f.Fuzz(func(t *testing.T, text string) {
		want, err := catalog.ParseColumns(text)
		if err != nil {
			return
		}
		parameters := map[string]string{}
		writeSchema(parameters, want[1:], want[:1])
		if columns, partitions, err := sparkColumns(parameters); err != nil || !slices.Equal(append(partitions, columns...), want) {
			t.Errorf("%v comes back as %v and %v, %v", want, partitions, columns, err)
		}
	})
}

func TestASchemaThatNestsWithoutEnd(t *testing.T) {
	parameters := map[string]string{schemaKey: limittest.Nest(`{"type":"struct","fields":[{"name":"a","type":`, `"long"`, "}]}", 3000)}
	limittest.Refused(t, limittest.MiB, func() error { _, _, err := sparkColumns(parameters); return err }, "nested over 500 deep")
}
