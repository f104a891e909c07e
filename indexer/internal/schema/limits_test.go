package schema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/catfs/catfs/internal/limit/limittest"
)

func TestAvroSchemasPastTheLimits(t *testing.T) {
	doubling := `{"type":"record","name":"r0","fields":[{"name":"` + strings.Repeat("n", 1<<20) + `","type":"int"}]}`
	for i := range 14 {
		doubling = fmt.Sprintf(`{"type":"record","name":"r%d","fields":[{"name":"a","type":%s},{"name":"b","type":"r%d"}]}`, i+1, doubling, i)
	}
	for cause, text := range map[string]string{
		"over 32 MiB": doubling,
		"deep":        limittest.Nest(`{"type":"array","items":`, `"int"`, "}", 100_000),
		"over 500":    limittest.Nest(`{"type":"array","items":`, `"int"`, "}", 501),
	} {
		limittest.Refused(t, 512*limittest.MiB, func() error { _, err := ParseAvro(text); return err }, cause)
	}
}

func TestDeepJSONIsNotSampled(t *testing.T) {
	text := limittest.Nest(`{"`+strings.Repeat("k", 100)+`":`, "1", "}", 9000)
	limittest.Bounded(t, 64*limittest.MiB, func() { wantWarnings(t, infer("t.json", text), "nested over 500 deep") })
}
