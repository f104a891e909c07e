package logging

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/catfs/catfs/cmd/catfs/internal/config"
)

func open(t *testing.T, level slog.Level) (*Log, *strings.Builder) {
	var out strings.Builder
	l, err := Open(config.Log{Level: level}, "/mnt", &out)
	if err != nil {
		t.Fatal(err)
	}
	return l, &out
}

func TestSecretsAreMaskedAndStacksAreOnlyForTheOperator(t *testing.T) {
	l, out := open(t, slog.LevelDebug)
	l.Logger().With("token", "hunter2").Error("no mysql://ada:hunter2@db", "path", "c/t", "url", "jdbc:postgresql://db/d?password=hunter2", "stack", "main.go:7")
	l.Logger().Debug("detail")
	recent, _ := l.Recent()
	if both := out.String() + string(recent); strings.Contains(both, "hunter2") || strings.Count(both, "/mnt/c/t") != 2 {
		t.Errorf("the logs have %s", both)
	}
	for _, word := range []string{"main.go:7", "detail"} {
		if !strings.Contains(out.String(), word) || strings.Contains(string(recent), word) {
			t.Errorf("the log has %q, and errors.log %q", out, recent)
		}
	}
}

func TestARepeatedWarningIsLoggedOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, out := open(t, slog.LevelInfo)
		for range 61 {
			l.Logger().Warn("again")
			time.Sleep(time.Second)
		}
		recent, _ := l.Recent()
		if strings.Count(out.String(), "\n") != 2 || !strings.HasSuffix(out.String(), "repeats=59\n") || strings.Count(string(recent), "\n") != 1 || l.Status().Warnings != 61 {
			t.Errorf("the log has %q, and errors.log %q", out, recent)
		}
	})
}
