package answer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/output"
	"github.com/catfs/catfs/internal/secret"
)

// measurers is how many names are measured at once. Each walk is itself parallel.
const measurers = 4

// measuredName is a line of ls -l. The counts are null, never 0, for a view and for what cannot be listed.
type measuredName struct {
	listedName
	Format string `json:"format,omitempty"`
	Files  *int   `json:"files"`
	Bytes  *int64 `json:"bytes"`
	// Rewritten means that Bytes is the size of what the file is made from.
	Rewritten bool   `json:"rewritten,omitempty"`
	Error     string `json:"error,omitempty"`
}

func (j *job) lsLong(ctx context.Context, names []listedName) error {
	var format string // of the table that the names are in
	if len(names) > 0 && names[0].object.Kind() == tree.KindInside {
		format = j.Tree.Format(ctx, names[0].object.Parent())
	}
	lines := make([]measuredName, len(names))
	var group contain.Group
	group.SetLimit(measurers)
	var done atomic.Int64
	for i, name := range names {
		group.Go(func() error {
			lines[i] = j.measure(ctx, measuredName{listedName: name, Format: format})
			j.progress("names measured", int(done.Add(1)), len(names))
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if j.JSON {
		return errors.Join(j.printJSON(lines), unmeasured(lines))
	}
	j.printMeasured(lines)
	return unmeasured(lines)
}

func (j *job) measure(ctx context.Context, line measuredName) measuredName {
	if line.Kind == kindFile {
		line.Files, line.Bytes, line.Rewritten = new(1), &line.entry.Info.Size, line.entry.Source == nil
		return line
	}
	if line.Kind == tree.KindTable {
		line.Format = j.Tree.Format(ctx, line.object)
	}
	totals, err := j.Tree.Measure(ctx, line.object)
	if err != nil {
		line.Error = secret.URLs(err.Error())
		return line
	}
	if line.Kind != tree.KindView {
		line.Files, line.Bytes = &totals.Files, &totals.Bytes
	}
	if totals.Mtime != 0 {
		line.Time = new(timeOf(totals.Mtime))
	}
	return line
}

func unmeasured(lines []measuredName) error {
	var failed []measuredName
	for _, line := range lines {
		if line.Error != "" {
			failed = append(failed, line)
		}
	}
	switch len(failed) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("%s cannot be listed: %s", failed[0].Name, failed[0].Error)
	}
	return fmt.Errorf("%s and %s cannot be listed: their lines say why", failed[0].Name, count(len(failed)-1, "other"))
}

func (j *job) printMeasured(lines []measuredName) {
	rows := [][]string{{"FORMAT", "FILES", "SIZE", "CHANGED (UTC)", "NAME"}}
	for _, line := range lines {
		rows = append(rows, line.cells())
	}
	var widths [4]int
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], len(row[i]))
		}
	}
	for _, row := range rows {
		j.printf("%-*s  %*s  %*s  %-*s  %s\n", widths[0], row[0], widths[1], row[1], widths[2], row[2], widths[3], row[3], row[4])
	}
}

func (line measuredName) cells() []string {
	format, files, bytes, changed, name := cmp.Or(line.Format, "-"), "-", "-", "-", output.Printable(line.Name)
	if line.object.Kind() != tree.KindTable && line.object.Kind() != tree.KindInside {
		format = string(line.Kind)
	}
	if line.Files != nil {
		files, bytes = humanize.Comma(int64(*line.Files)), size(*line.Bytes)
	}
	if line.Time != nil {
		changed = line.Time.Format(time.DateTime)
	}
	if line.Error != "" {
		files, bytes, changed = "?", "?", "?"
		name += "  (cannot be listed: " + output.Printable(strings.TrimSpace(line.Error)) + ")"
	}
	return []string{output.Printable(format), files, bytes, changed, name}
}
