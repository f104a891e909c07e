package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// work is a command to time, and how to tell that it did all of its job.
type work struct {
	args  func(m *mounted) []string
	lines int // of output; 0 sends the output to /dev/null
	input string
}

// rcloneRounds keeps the slowest subject from taking most of the run.
const rcloneRounds = 3

// quiet lets an unmounted daemon exit, and its memory be freed, before the next measurement.
const quiet = 300 * time.Millisecond

func (b *bench) timeOnce(w work, m *mounted) (time.Duration, error) {
	took, _, err := b.timeOutput(w, m)
	return took, err
}

func (b *bench) timeOutput(w work, m *mounted) (time.Duration, []byte, error) {
	args := w.args(m)
	command := exec.CommandContext(b.ctx, args[0], args[1:]...)
	command.Dir, command.Stdin, command.Stderr = m.dir, strings.NewReader(w.input), os.Stderr
	// A file, because reading a pipe would compete for the cores.
	output, err := os.CreateTemp(b.dir, "output")
	if err != nil {
		return 0, nil, err
	}
	defer func() { _, _ = output.Close(), os.Remove(output.Name()) }()
	if w.lines > 0 {
		command.Stdout = output
	}
	start := time.Now()
	if err := command.Run(); err != nil {
		return 0, nil, fmt.Errorf("%q: %w", args, err)
	}
	took := time.Since(start)
	printed, err := os.ReadFile(output.Name())
	if lines := bytes.Count(printed, []byte("\n")); err == nil && lines != w.lines {
		err = fmt.Errorf("%q in %s printed %d lines, not %d", args, m.dir, lines, w.lines)
	}
	return took, printed, err
}

// medians takes the subjects in turn, each round starting with the next, so that a slow spell of the machine falls on all alike.
func (b *bench) medians(subjects []string, measure func(subject string) (time.Duration, error)) (map[string]time.Duration, error) {
	samples := map[string][]time.Duration{}
	for round := range b.rounds {
		for turn := range subjects {
			subject := subjects[(round+turn)%len(subjects)]
			if subject == rclone && round >= rcloneRounds {
				continue
			}
			took, err := measure(subject)
			if err != nil {
				return nil, err
			}
			samples[subject] = append(samples[subject], took)
		}
	}
	medians := map[string]time.Duration{}
	for subject, times := range samples {
		medians[subject] = percentile(times, 50)
	}
	return medians, nil
}

// outcome is how long a subject took, and the files or rows that it gave.
type outcome struct {
	took   time.Duration
	result []string
}

func (o outcome) matches(want outcome, subject, reference string) error {
	if len(o.result) != len(want.result) {
		return fmt.Errorf("%s gave %d lines, and %s %d", subject, len(o.result), reference, len(want.result))
	}
	for i, line := range o.result {
		if line != want.result[i] {
			return fmt.Errorf("%s gave %q where %s gave %q", subject, line, reference, want.result[i])
		}
	}
	return nil
}

// agreeing is medians for subjects that must all give what the first does. Each runs once beforehand, to fill the kernel's caches.
func (b *bench) agreeing(subjects []string, measure func(subject string) (outcome, error)) (map[string]time.Duration, error) {
	want, err := measure(subjects[0])
	if err != nil {
		return nil, err
	}
	checked := func(subject string) (time.Duration, error) {
		got, err := measure(subject)
		if err != nil {
			return 0, err
		}
		return got.took, got.matches(want, subject, subjects[0])
	}
	for _, subject := range subjects[1:] {
		if _, err := checked(subject); err != nil {
			return nil, err
		}
	}
	return b.medians(subjects, checked)
}

func percentile(times []time.Duration, p int) time.Duration {
	slices.Sort(times)
	return times[(len(times)*p+99)/100-1]
}

// warm times work that has just been done once. Without that, a subject would
// pay for whatever the one before it had pushed out of the caches.
func (b *bench) warm(w work, subjects []string) (map[string]time.Duration, error) {
	mounts := map[string]*mounted{}
	defer time.Sleep(quiet)
	for _, subject := range subjects {
		m, err := b.mount(subject)
		if err != nil {
			return nil, err
		}
		defer m.close()
		if _, err := b.timeOnce(w, m); err != nil {
			return nil, err
		}
		mounts[subject] = m
	}
	return b.medians(subjects, func(subject string) (time.Duration, error) {
		if _, err := b.timeOnce(w, mounts[subject]); err != nil {
			return 0, err
		}
		return b.timeOnce(w, mounts[subject])
	})
}

// first times work on a new mount each time. The warehouse itself is in the kernel's caches.
func (b *bench) first(w work, subjects []string) (map[string]time.Duration, error) {
	return b.medians(subjects, func(subject string) (time.Duration, error) {
		return b.firstOnce(w, subject, slices.Contains(subjects, raw))
	})
}

func (b *bench) firstOnce(w work, subject string, afterRaw bool) (time.Duration, error) {
	m, err := b.mount(subject)
	if err != nil {
		return 0, err
	}
	defer time.Sleep(quiet)
	defer m.close()
	if afterRaw { // so that all start alike
		if _, err := b.timeOnce(w, &mounted{dir: b.data.root}); err != nil {
			return 0, err
		}
	}
	return b.timeOnce(w, m)
}

// report prints times beside the first subject's, and judges those that have a limit.
func report(subjects []string, times map[string]time.Duration, limits map[string]float64) {
	for _, subject := range subjects {
		ratio, judged := times[subject].Seconds()/times[subjects[0]].Seconds(), ""
		if limit, has := limits[subject]; has {
			judged = verdict(ratio <= limit, "at most %.2fx", limit)
		}
		printRow(subject, times[subject], fmt.Sprintf("%6.2fx  %s", ratio, judged))
	}
}

func printSpeedUp(subject string, took, reference time.Duration, target float64) {
	speedUp := reference.Seconds() / took.Seconds()
	printRow(subject, took, fmt.Sprintf("%6.2fx as fast  %s", speedUp, verdict(speedUp >= target, "at least %.0fx", target)))
}

func printRow(subject string, took time.Duration, rest string) {
	fmt.Println(strings.TrimRight(fmt.Sprintf("  %-28s %9.2f ms  %s", subject, took.Seconds()*1000, rest), " "))
}
