package main

import (
	"fmt"
	"os"
	"time"
)

const (
	baseline = "baseline"
	// startupRepeats multiplies the rounds, because each takes a few milliseconds.
	startupRepeats = 5
)

// startup times two commands on an empty warehouse. Each program asks a mount of its own.
func (b *bench) startup() error {
	subjects := []string{catfs}
	if b.baseline != "" {
		subjects = []string{baseline, catfs}
	}
	programs, mounts := map[string]*bench{}, map[string]*mounted{}
	for _, subject := range subjects {
		scratch, err := b.withEmptyWarehouse()
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(scratch.data.root) }()
		if subject == baseline {
			scratch.catfs = b.baseline
		}
		m, err := scratch.mount(catfs)
		if err != nil {
			return err
		}
		defer m.close()
		programs[subject], mounts[subject] = scratch, m
	}
	repeated := *b
	repeated.rounds *= startupRepeats
	for _, command := range []struct {
		name    string
		measure func(subject string) (time.Duration, error)
	}{
		{"status", func(subject string) (time.Duration, error) {
			return b.timeOnce(work{args: always(programs[subject].catfs, "status", mounts[subject].mountpoint)}, &mounted{dir: b.dir})
		}},
		{"mount", func(subject string) (time.Duration, error) { return programs[subject].timeEmptyMount() }},
	} {
		fmt.Printf("\ncatfs %s, from start to exit (the median of %d)\n", command.name, repeated.rounds)
		times, err := repeated.medians(subjects, command.measure)
		if err != nil {
			return err
		}
		report(subjects, times, nil)
	}
	return nil
}

func (b *bench) timeEmptyMount() (time.Duration, error) {
	scratch, err := b.withEmptyWarehouse()
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(scratch.data.root) }()
	return scratch.timeMount()
}

func (b *bench) timeMount() (time.Duration, error) {
	start := time.Now()
	m, err := b.mount(catfs)
	if err != nil {
		return 0, err
	}
	defer time.Sleep(quiet)
	defer m.close()
	return time.Since(start), nil
}
