package logging

import (
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/catfs/catfs/internal/output"
)

const (
	maxLines = 1000
	// twinLines is how far back a line looks for its twin.
	twinLines = 32
	// repeatPause is how long a line in the operator's log stands for its repetitions.
	repeatPause = time.Minute
	// stackKey is an attribute that is too long for errors.log.
	stackKey = "stack"
)

// recent is errors.log: the newest warnings and errors, in memory.
type recent struct {
	mu                 sync.Mutex
	lines              []line
	warnings, failures uint64
}

type line struct {
	at   time.Time
	text string
	// passedOn is when the operator's log last got it, and repeats how often it has come since.
	passedOn time.Time
	repeats  int
}

// add lets a line replace a recent twin, so that retrying readers cannot push out all the rest.
// It reports whether the operator's log is due to get the record, and how many like it that has missed.
func (r *recent) add(record slog.Record) (repeats int, isDue bool) {
	added := line{at: record.Time, text: textOf(record), passedOn: record.Time}
	r.mu.Lock()
	defer r.mu.Unlock()
	if record.Level >= slog.LevelError {
		r.failures++
	} else {
		r.warnings++
	}
	isDue = true
	first := max(0, len(r.lines)-twinLines)
	if i := slices.IndexFunc(r.lines[first:], func(old line) bool { return old.text == added.text }); i >= 0 {
		twin := r.lines[first+i]
		r.lines = slices.Delete(r.lines, first+i, first+i+1)
		if repeats, isDue = twin.repeats, added.at.Sub(twin.passedOn) >= repeatPause; !isDue {
			added.passedOn, added.repeats = twin.passedOn, twin.repeats+1
		}
	}
	if len(r.lines) == maxLines {
		r.lines = slices.Delete(r.lines, 0, 1)
	}
	r.lines = append(r.lines, added)
	return repeats, isDue
}

func textOf(record slog.Record) string {
	var parts []string
	for attr := range record.Attrs {
		if attr.Key != stackKey {
			parts = append(parts, output.Printable(attr.Value.String()))
		}
	}
	return strings.Join(append(parts, output.Printable(record.Message)), ": ")
}

func (r *recent) contents() (text []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.lines {
		text = append(text, l.at.UTC().Format(time.RFC3339)+" "+l.text+"\n"...)
	}
	return text
}

func (r *recent) counts() (warnings, failures uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.warnings, r.failures
}
