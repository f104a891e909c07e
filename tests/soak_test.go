package tests

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var soakTime = flag.Duration("soak", 9*time.Second, "how long the soak runs")

const (
	soakRound = 20 * time.Second
	// A run has at least a round to warm up in, an early one and a late one.
	fewestRounds = 3
)

// soak is two mounts of one warehouse. One is killed again and again, and the other lives to show what it leaks.
type soak struct {
	*testing.T
	lasting, victim *lake
	disk            string // a small filesystem that holds the warehouse
	weather         weather
	// behind is held, shared, by whoever changes the warehouse itself and could not stand its being full or gone.
	behind sync.RWMutex

	mu     sync.Mutex
	counts map[string]int
}

// worker does one kind of work a step at a time, and checks each result.
type worker interface {
	step()
	// verify checks all of its work through a mount, when nothing else is going on.
	verify(through *lake)
}

func TestSoak(t *testing.T) {
	s := startSoak(t)
	workers := []worker{
		s.newModeller(s.lasting, "x"), s.newModeller(s.victim, "y"),
		s.newReader(s.lasting), s.newDeltaWriter(), s.newAppender(s.lasting, "x"), s.newAppender(s.victim, "y"), killedWriter{s},
	}
	faults := &faultMaker{soak: s, random: rand.New(rand.NewPCG(*seed, 0))}
	rounds := max(fewestRounds, int(*soakTime/soakRound))
	var samples []footprint
	for round := 0; round < rounds && !t.Failed(); round++ {
		s.runRound(workers, faults, *soakTime/time.Duration(rounds))
		for _, mount := range []*lake{s.lasting, s.victim} {
			mount.ok("sync")
			for _, w := range workers {
				w.verify(mount)
			}
		}
		samples = append(samples, s.lasting.footprint())
		t.Logf("round %2d: %+v", round, samples[round])
	}
	t.Log(s.counts)
	if t.Failed() {
		t.Fatalf("seed %d; the lasting mount's last errors:\n%s\nthe victim's:\n%s", *seed, s.lasting.lastErrors(), s.victim.lastErrors())
	}
	wantFlat(t, samples[1:])
	for _, what := range []string{"kill", "full disk", "overflow", "vanish", "change", "walk", "Delta commit", "Iceberg commit", "killed writer", "refusal"} {
		if s.counts[what] == 0 {
			t.Errorf("there was no %s", what)
		}
	}
	if s.lasting.status().Overflows == 0 {
		t.Error("the event queue never overflowed")
	}
}

func (l *lake) lastErrors() string {
	lines := slices.Collect(strings.Lines(l.errorsLog()))
	return strings.Join(lines[max(0, len(lines)-8):], "")
}

func startSoak(t *testing.T) *soak {
	s := &soak{T: t, disk: filepath.Join(newLake(t).dir, "disk"), counts: map[string]int{}}
	(&lake{T: t}).onTmpfs(s.disk, "size=256m")
	ctx, cancel := context.WithTimeout(context.Background(), 2**soakTime+2*testTimeout)
	t.Cleanup(cancel)
	s.lasting, s.victim = newLake(t), newLake(t)
	for _, l := range []*lake{s.lasting, s.victim} {
		l.ctx, l.warehouse = ctx, s.disk+"/all/wh"
	}
	for _, dir := range []string{"wh", "ice"} {
		must(t, os.MkdirAll(s.disk+"/all/"+dir, 0o755))
	}
	s.lasting.mountWith(append(s.flags(), "--metrics", "0", "--pprof", "0")...)
	s.mountVictim()
	return s
}

// flags makes the caches smaller than the warehouse.
func (s *soak) flags() (flags []string) {
	for _, setting := range []string{
		"layout=plain", "cache.max_size=128KiB", "cache.max_inodes=500", "cache.ttl=7s", "trash.retention=4s",
		"catalog.lake.type=iceberg", "catalog.lake.catalog_type=hadoop", "catalog.lake.warehouse=" + s.disk + "/all/ice",
	} {
		flags = append(flags, "--conf", setting)
	}
	return flags
}

func (s *soak) mountVictim() {
	s.victim.ok(append([]string{"mount", s.victim.warehouse, s.victim.point}, s.flags()...)...)
}

func (s *soak) runRound(workers []worker, faults *faultMaker, length time.Duration) {
	ctx, stop := context.WithCancel(s.lasting.ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for _, w := range workers {
		running.Go(func() {
			for w.step(); ctx.Err() == nil && !s.Failed(); {
				w.step()
			}
		})
	}
	faults.runFor(length)
}

func (s *soak) count(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[what]++
}

// excuse fails the soak unless a fault explains an error. It returns once that fault is over.
func (s *soak) excuse(through *lake, since moment, err error) {
	s.Helper()
	if why := s.weather.unexplained(since, through == s.victim, err); why != "" {
		s.Fatalf("%v, %s", err, why)
	}
	s.count("refusal")
	s.weather.awaitCalm()
}

// whenCalm repeats work until no fault has overlapped it.
func (s *soak) whenCalm(work func() error) error {
	for {
		s.weather.awaitCalm()
		began := s.weather.now()
		if err := work(); s.weather.isCalmSince(began) {
			return err
		}
	}
}
