package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxResident = 500 << 20
	// idleTime is longer than the default cache.ttl, at which all that the kernel holds is read again.
	idleTime = 330 * time.Second
)

// shape is a way to lay files out. They are sparse, as nothing here reads them.
type shape struct {
	name, namespace string
	files, dirs     int
	dir             func(i int) string
}

var (
	usual    = shape{"100,000 in 2,000 partitions", "usual", 100_000, 2000, func(i int) string { return fmt.Sprint("t/day=", i) }}
	million  = shape{"1,000,000 in 20,000", "million", 1_000_000, 20_000, usual.dir}
	flat     = shape{"100,000 in one directory", "flat", 100_000, 1, func(int) string { return "t" }}
	numerous = shape{"100,000 in 10,000 tables", "numerous", 100_000, 10_000, func(i int) string { return fmt.Sprint("t", i) }}
	shapes   = []shape{usual, million, flat, numerous}
)

func (s shape) make(root string) error {
	marker := filepath.Join(root, "."+s.namespace)
	if _, err := os.Stat(marker); err == nil {
		return nil
	}
	fmt.Fprintln(os.Stderr, "making", s.name, "in", root)
	each := s.files / s.dirs
	for d := range s.dirs {
		dir := filepath.Join(root, s.namespace+".db", s.dir(d))
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		for i := range each {
			path := filepath.Join(dir, fileName(i, d*each+i))
			if err := os.WriteFile(path, nil, 0o644); err != nil {
				return err
			}
			if err := os.Truncate(path, smallSize); err != nil {
				return err
			}
		}
	}
	unix.Sync()
	return os.WriteFile(marker, nil, 0o644)
}

func (s shape) find() work {
	return work{lines: s.files, args: func(m *mounted) []string {
		dir := filepath.Join(m.dir, s.namespace+".db")
		if m.mountpoint != "" {
			dir = filepath.Join(m.dir, "..", s.namespace)
		}
		return []string{"find", dir, "-type", "f", "-printf", `%s\n`}
	}}
}

// onLarge runs a part that needs a warehouse of all the shapes.
func (b *bench) onLarge(part func() error) func() error {
	return func() error {
		b.data.root = filepath.Join(b.dir, "large")
		for _, s := range shapes {
			if err := s.make(b.data.root); err != nil {
				return err
			}
		}
		return part()
	}
}

func (b *bench) scale() error {
	for _, walk := range []struct {
		title, subject string
		earlier        int
		limits         map[string]float64
	}{
		{"on the disk", raw, 1, nil},
		{"first after mounting", catfs, 0, map[string]float64{million.name: 1.5}},
		{"the second time", catfs, 1, nil},
	} {
		fmt.Printf("\nfind -printf %%s, %s; the time for each 100,000 files\n", walk.title)
		var names []string
		byName := map[string]shape{}
		for _, s := range shapes {
			names, byName[s.name] = append(names, s.name), s
		}
		times, err := b.medians(names, func(name string) (took time.Duration, _ error) {
			m, err := b.mount(walk.subject)
			if err != nil {
				return 0, err
			}
			defer m.closeAndWait()
			for i := 0; i <= walk.earlier && err == nil; i++ {
				took, err = b.timeOnce(byName[name].find(), m)
			}
			return took / time.Duration(byName[name].files/usual.files), err
		})
		if err != nil {
			return err
		}
		report(names, times, walk.limits)
	}
	return nil
}

func (b *bench) resident() error {
	fmt.Println("\nthe daemon's resident memory at its peak, over three passes of 1,000,000 files")
	files := work{lines: million.files, args: func(m *mounted) []string {
		return []string{b.catfs, "files", filepath.Join(m.dir, "..", million.namespace, "t")}
	}}
	for _, trial := range []struct {
		title    string
		work     work
		conf     []string
		isJudged bool
	}{
		{"find", million.find(), nil, true},
		{"catfs files", files, nil, false},
		{"find, with small caches", million.find(), []string{"cache.max_size=16MiB", "cache.max_inodes=20000"}, false},
		{"find, with every inode kept", million.find(), []string{"cache.max_inodes=1100000"}, false},
	} {
		m, err := b.mount(catfs, trial.conf...)
		if err != nil {
			return err
		}
		var took time.Duration
		for i := 0; i < 3 && err == nil; i++ {
			took, err = b.timeOnce(trial.work, m)
		}
		var used usage
		if err == nil {
			used, err = m.usage()
		}
		if m.closeAndWait(); err != nil {
			return err
		}
		judged := ""
		if trial.isJudged {
			judged = verdict(used.peak <= maxResident, "at most %d MiB", maxResident>>20)
		}
		fmt.Printf("  %-28s %4d MiB, %7d inodes, the last pass in %4.1f s  %s\n", trial.title, used.peak>>20, used.inodes, took.Seconds(), judged)
	}
	return nil
}

func (b *bench) largeMount() error {
	const empty, large = "an empty warehouse", "1,300,000 files"
	repeated := *b
	repeated.rounds *= startupRepeats
	fmt.Printf("\ncatfs mount, from start to exit (the median of %d)\n", repeated.rounds)
	times, err := repeated.medians([]string{empty, large}, func(subject string) (time.Duration, error) {
		if subject == empty {
			return b.timeEmptyMount()
		}
		return b.timeMount()
	})
	if err == nil {
		report([]string{empty, large}, times, map[string]float64{large: 1.1})
		fmt.Println("  " + verdict(times[large] < time.Second, "under a second"))
	}
	return err
}

func (b *bench) idle() error {
	m, err := b.mount(catfs)
	if err != nil {
		return err
	}
	defer m.closeAndWait()
	if _, err := b.timeOnce(million.find(), m); err != nil {
		return err
	}
	time.Sleep(quiet)
	before, err := m.usage()
	if err != nil {
		return err
	}
	select {
	case <-time.After(idleTime):
	case <-b.ctx.Done():
		return b.ctx.Err()
	}
	after, err := m.usage()
	share := 100 * (after.processor - before.processor).Seconds() / idleTime.Seconds()
	fmt.Printf("\nidle for %v after find has seen 1,000,000 files\n  %.2f%% of a core  %s\n", idleTime, share, verdict(share < 1, "under 1%%"))
	return err
}
