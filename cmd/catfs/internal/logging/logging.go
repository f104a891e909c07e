// Package logging is the daemon's log. Each record goes, with its secrets masked, to errors.log and to the operator's log.
package logging

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/cmd/catfs/internal/control"
	"github.com/catfs/catfs/internal/secret"
	"github.com/catfs/catfs/warehouse"
)

// Log is the log of one mount. It is safe for concurrent use.
type Log struct {
	mountpoint string
	stream     io.Writer
	settings   atomic.Pointer[config.Log]
	recent     recent

	mu     sync.Mutex    // held while a record is written, which a full pipe can block
	file   *rotatingFile // nil if the log goes to the stream
	output slog.Handler
}

// Open starts a log, which goes to stream unless the settings name a file. Close must follow.
func Open(settings config.Log, mountpoint string, stream io.Writer) (*Log, error) {
	l := &Log{mountpoint: mountpoint, stream: stream}
	return l, l.Configure(settings)
}

// Configure changes the settings, and opens the file anew. If that fails, nothing has changed.
func (l *Log) Configure(settings config.Log) (err error) {
	var file *rotatingFile
	out := l.stream
	if settings.File != "" {
		if file, err = openRotating(settings.File, settings.MaxSize); err != nil {
			return fmt.Errorf("the log cannot be written: %w: set log.file to a file that you can write to", err)
		}
		out = file
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.file.close()
	l.file, l.output = file, newOutput(out, settings.Format)
	l.settings.Store(&settings)
	return nil
}

// Close closes the file. Later records reach only errors.log.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.file.close()
	l.file, l.output = nil, slog.DiscardHandler
}

// Logger returns a logger that writes here. An attribute "path" may be relative to the mountpoint.
func (l *Log) Logger() *slog.Logger { return slog.New(handler{log: l}) }

// Recent returns the content of errors.log.
func (l *Log) Recent() ([]byte, error) { return l.recent.contents(), nil }

// Status describes the log.
func (l *Log) Status() control.LogStatus {
	warnings, failures := l.recent.counts()
	settings := l.settings.Load()
	return control.LogStatus{
		Level: strings.ToLower(settings.Level.String()), Format: settings.Format, File: settings.File, Warnings: warnings, Errors: failures,
	}
}

// handler flattens groups, since errors.log shows no keys.
type handler struct {
	log   *Log
	attrs []slog.Attr
}

func (h handler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= min(slog.LevelWarn, h.log.settings.Load().Level)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.log, slices.Concat(h.attrs, attrs)}
}

func (h handler) WithGroup(string) slog.Handler { return h }

func (h handler) Handle(ctx context.Context, given slog.Record) error {
	l := h.log
	given = given.Clone()
	given.AddAttrs(h.attrs...)
	record := l.clean(given)
	if record.Level >= slog.LevelWarn {
		repeats, isDue := l.recent.add(record)
		if !isDue {
			return nil
		}
		if repeats > 0 {
			record.AddAttrs(slog.Int("repeats", repeats))
		}
	}
	if record.Level < l.settings.Load().Level {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.output.Handle(ctx, record)
}

// clean masks a record's secrets, and makes its path absolute.
func (l *Log) clean(given slog.Record) slog.Record {
	record := slog.NewRecord(given.Time, given.Level, secret.URLs(given.Message), 0)
	for attr := range given.Attrs {
		value := attr.Value.Resolve()
		switch text := value.String(); {
		case secret.IsKey(attr.Key):
			value = slog.StringValue(secret.Mask)
		case attr.Key == "path" && !path.IsAbs(text) && !warehouse.IsObject(text):
			value = slog.StringValue(secret.URLs(path.Join(l.mountpoint, text)))
		case value.Kind() == slog.KindString, value.Kind() == slog.KindAny, value.Kind() == slog.KindGroup:
			value = slog.StringValue(secret.URLs(text))
		}
		record.AddAttrs(slog.Attr{Key: attr.Key, Value: value})
	}
	return record
}
