package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	changeSamples = 1000
	// A subject that has not shown a change after giveUp is waiting for a timeout.
	giveUp = 5 * time.Second
	// A subject is sampled for no longer than this.
	changeBudget = 20 * time.Second
)

var errGaveUp = errors.New("not seen")

func (b *bench) changes() error {
	for _, change := range []struct {
		title string
		time  func(m *mounted, file string) (time.Duration, error)
	}{
		{"a new file behind the mount, until it is listed", b.untilListed},
		{"a file grown behind the mount, until stat shows it", b.untilResized},
	} {
		fmt.Printf("\n%s (p99)\n", change.title)
		for _, subject := range installed(catfs, bindfs, rclone) {
			if err := b.sampleChanges(subject, change.time); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) sampleChanges(subject string, timeChange func(*mounted, string) (time.Duration, error)) error {
	m, err := b.mount(subject)
	if err != nil {
		return err
	}
	defer m.close()
	// The whole table is in use, as it would be after a query.
	if _, err := b.timeOnce(work{args: always("find", tablePath, "-size", "+1G")}, m); err != nil {
		return err
	}
	var times []time.Duration
	for start := time.Now(); len(times) < changeSamples && time.Since(start) < changeBudget; {
		took, err := timeChange(m, filePath(len(times)*97%tableFiles))
		if errors.Is(err, errGaveUp) {
			fmt.Printf("  %-24s not within %s\n", subject, giveUp)
			return nil
		}
		if err != nil {
			return err
		}
		times = append(times, took)
	}
	p99 := percentile(times, 99)
	rest := fmt.Sprintf("median %.2f ms of %d", percentile(times, 50).Seconds()*1000, len(times))
	if subject == catfs {
		rest += "  " + verdict(p99 <= 10*time.Millisecond, "at most 10 ms")
	}
	printRow(subject, p99, rest)
	return nil
}

// timeUntil looks once before the change, so that the old answer is in every cache.
func timeUntil(change func() error, seen func() (bool, error)) (time.Duration, error) {
	if already, err := seen(); already || err != nil {
		return 0, errors.Join(err, errors.New("the change shows before it was made"))
	}
	start := time.Now()
	if err := change(); err != nil {
		return 0, err
	}
	for time.Since(start) < giveUp {
		if shown, err := seen(); shown || err != nil {
			return time.Since(start), err
		}
	}
	return 0, errGaveUp
}

func (b *bench) untilListed(m *mounted, file string) (time.Duration, error) {
	added := filepath.Join(b.data.root, file+".new")
	defer func() { _ = os.Remove(added) }()
	return timeUntil(func() error { return os.WriteFile(added, []byte("x"), 0o644) }, func() (bool, error) {
		entries, err := os.ReadDir(filepath.Join(m.dir, filepath.Dir(file)))
		return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == filepath.Base(added) }), err
	})
}

func (b *bench) untilResized(m *mounted, file string) (time.Duration, error) {
	onDisk := filepath.Join(b.data.root, file)
	defer func() { _ = os.Truncate(onDisk, smallSize) }()
	return timeUntil(func() error { return os.Truncate(onDisk, smallSize+1) }, func() (bool, error) {
		info, err := os.Stat(filepath.Join(m.dir, file))
		return err == nil && info.Size() == smallSize+1, err
	})
}
