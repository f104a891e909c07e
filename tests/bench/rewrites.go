package main

import (
	"fmt"
	"strconv"
)

// rewrites times pyarrow reading a file that catfs has yet to make, beside the format's own library reading the table.
func (b *bench) rewrites(python *library, l lake, f format) error {
	rows := b.shrunk(rewrittenRows)
	for _, c := range []struct {
		format       format
		table, title string
		rows         int
	}{
		{iceberg, "deleted", "a position delete file", rows - rows/100},
		{iceberg, "renamed", "a renamed column", rows},
		{delta, "deleted", "a deletion vector", rows - rows/100},
		{delta, "added", "an added column", rows},
	} {
		if c.format != f {
			continue
		}
		fmt.Printf("\nfirst read of %s, a file of %d rows with %s\n", f, rows, c.title)
		subjects := []string{f.reader(), catfs}
		times, err := b.agreeing(subjects, func(subject string) (outcome, error) {
			if subject == catfs {
				return b.onNewMount(l, func(m *mounted) (outcome, error) { return python.read("read_parquet", m.table(f, c.table)) })
			}
			own, err := python.read(l.request("read", f, c.table)...)
			// The deletes are not the library's work, and both sides would agree if both ignored them.
			if err == nil && own.result[0] != strconv.Itoa(c.rows) {
				err = fmt.Errorf("%s read %s rows, not %d", subject, own.result[0], c.rows)
			}
			return own, err
		})
		if err != nil {
			return err
		}
		report(subjects, times, map[string]float64{catfs: 2})
	}
	return nil
}
