package logging

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/coreos/go-systemd/v22/journal"
)

// newOutput returns the handler that formats the operator's log. Its callers take turns.
func newOutput(out io.Writer, format string) slog.Handler {
	var options slog.HandlerOptions
	var toJournal *journalLines
	if isJournal, _ := journal.StderrIsJournalStream(); isJournal && out == os.Stderr {
		toJournal = &journalLines{out: out}
		out, options.ReplaceAttr = toJournal, withoutTime
	}
	var formatter slog.Handler = slog.NewTextHandler(out, &options)
	if format == "json" {
		formatter = slog.NewJSONHandler(out, &options)
	}
	if toJournal == nil {
		return formatter
	}
	toJournal.Handler = formatter
	return toJournal
}

// withoutTime leaves the time to the journal.
func withoutTime(_ []string, attr slog.Attr) slog.Attr {
	if attr.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return attr
}

// journalLines starts each line with its priority, which systemd takes off again.
type journalLines struct {
	slog.Handler
	out      io.Writer
	priority journal.Priority
}

func (j *journalLines) Handle(ctx context.Context, record slog.Record) error {
	switch {
	case record.Level >= slog.LevelError:
		j.priority = journal.PriErr
	case record.Level >= slog.LevelWarn:
		j.priority = journal.PriWarning
	case record.Level >= slog.LevelInfo:
		j.priority = journal.PriInfo
	default:
		j.priority = journal.PriDebug
	}
	return j.Handler.Handle(ctx, record)
}

func (j *journalLines) Write(line []byte) (int, error) {
	_, err := fmt.Fprintf(j.out, "<%d>%s", j.priority, line)
	return len(line), err
}
