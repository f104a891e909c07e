// Package limittest measures what bad input costs.
package limittest

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// MiB is the unit of the caps.
const MiB = 1 << 20

// Cap gives a cap on memory the room that the race detector needs, if that is on.
func Cap(bytes uint64) uint64 { return bytes * raceBytes }

// Bounded fails the test if work allocates more than a cap, counting what it frees, or is slow.
// Its time is the processor's, so a busy machine does not fail it. No other test may run beside it.
func Bounded(t testing.TB, maxBytes uint64, work func()) {
	t.Helper()
	bytesBefore, timeBefore := spent()
	work()
	bytes, used := spent()
	bytes, used = bytes-bytesBefore, used-timeBefore
	t.Logf("%.1f MiB in %v", float64(bytes)/MiB, used.Round(time.Millisecond))
	if bytes > Cap(maxBytes) || used > 5*time.Second*raceTime {
		t.Errorf("it allocated %d MiB, of %d allowed, and took %v", bytes/MiB, maxBytes/MiB, used)
	}
}

// Refused is Bounded for work that must fail with a short message that has some words: the cause, and the fix.
func Refused(t testing.TB, maxBytes uint64, work func() error, words ...string) {
	t.Helper()
	var err error
	if Bounded(t, maxBytes, func() { err = work() }); err == nil {
		t.Fatalf("it was not refused with %q", words)
	}
	for _, word := range words {
		if message := err.Error(); !strings.Contains(message, word) || len(message) > 2000 {
			t.Errorf("the refusal, of %d bytes, should be short and have %q: %.2000s", len(message), word, message)
		}
	}
}

func spent() (bytes uint64, processor time.Duration) {
	var stats runtime.MemStats
	var usage unix.Rusage
	runtime.ReadMemStats(&stats)
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // which fails only for bad arguments
	return stats.TotalAlloc, time.Duration(usage.Utime.Nano())
}

// Nest puts text inside some levels.
func Nest(open, text, closing string, levels int) string {
	return strings.Repeat(open, levels) + text + strings.Repeat(closing, levels)
}

// Sparse makes a file of a terabyte, which takes no more room than its start.
func Sparse(t testing.TB, path, start string) string {
	t.Helper()
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, []byte(start), 0o644)
	}
	if err == nil {
		err = os.Truncate(path, 1<<40)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}
