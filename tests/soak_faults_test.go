package tests

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// weather records the faults, so that a worker can tell whether one explains an error.
type weather struct {
	mu     sync.Mutex
	faults []string
	ended  int
	raging sync.RWMutex // held during a fault
}

// moment is the number of faults that had ended.
type moment int

func (w *weather) now() moment {
	w.mu.Lock()
	defer w.mu.Unlock()
	return moment(w.ended)
}

func (w *weather) since(then moment) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.faults[then:])
}

func (w *weather) isCalmSince(then moment) bool { return len(w.since(then)) == 0 }

func (w *weather) awaitCalm() {
	w.raging.RLock()
	defer w.raging.RUnlock()
}

func (w *weather) during(name string, fault func()) {
	w.raging.Lock()
	defer w.raging.Unlock()
	w.mu.Lock()
	w.faults = append(w.faults, name)
	w.mu.Unlock()
	fault()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended++
}

// unexplained says why no fault accounts for an error, or nothing if one does. None excuses a wrong answer, and
// only a mountpoint with nothing mounted on it may say that something is missing.
func (w *weather) unexplained(then moment, isVictim bool, err error) string {
	faults := w.since(then)
	switch {
	case errors.Is(err, errWrong):
	case isVictim && slices.Contains(faults, "kill"):
		return ""
	case errors.Is(err, unix.ENOENT):
	case slices.Contains(faults, "vanish"):
		return ""
	case slices.Contains(faults, "full disk") && errors.Is(err, unix.ENOSPC):
		return ""
	}
	return fmt.Sprintf("which the faults %q do not explain", faults)
}

// faultMaker takes each kind of fault in turn, at random times.
type faultMaker struct {
	*soak
	random *rand.Rand
	made   int
}

func (f *faultMaker) pause(most time.Duration) {
	time.Sleep(most/4 + time.Duration(f.random.Int64N(int64(most*3/4))))
}

func (f *faultMaker) runFor(length time.Duration) {
	kinds := []struct {
		name string
		make func()
	}{{"kill", f.kill}, {"full disk", f.fill}, {"vanish", f.vanish}, {"overflow", f.lasting.overflow}}
	end := time.Now().Add(length)
	for least := f.made + 2; (f.made < least || time.Now().Before(end)) && !f.Failed(); f.made++ {
		f.pause(2 * time.Second)
		kind := kinds[f.made%len(kinds)]
		if kind.name == "full disk" || kind.name == "vanish" {
			f.behind.Lock()
			f.weather.during(kind.name, kind.make)
			f.behind.Unlock()
		} else {
			f.weather.during(kind.name, kind.make)
		}
		f.count(kind.name)
	}
}

func (f *faultMaker) kill() {
	must(f.T, unix.Kill(f.victim.status().PID, unix.SIGKILL))
	f.victim.eventually("the daemon to die", func() bool { return f.victim.run("status").code != 0 })
	f.pause(200 * time.Millisecond)
	f.mountVictim()
}

// fill leaves a little room at first, so that some changes run out of it halfway.
func (f *faultMaker) fill() {
	filler, err := os.Create(f.disk + "/filler")
	must(f.T, err)
	var disk unix.Statfs_t
	must(f.T, unix.Statfs(f.disk, &disk))
	size := max(0, int64(disk.Bavail)*disk.Bsize-64<<10)
	for unix.Fallocate(int(filler.Fd()), 0, 0, size) == unix.ENOSPC {
		size -= 64 << 10
	}
	for end := time.Now().Add(500 * time.Millisecond); time.Now().Before(end); f.pause(10 * time.Millisecond) {
		if unix.Fallocate(int(filler.Fd()), 0, size, disk.Bsize) == nil {
			size += disk.Bsize
		}
	}
	must(f.T, errors.Join(filler.Close(), os.Remove(filler.Name())))
}

func (f *faultMaker) vanish() {
	must(f.T, os.Rename(f.disk+"/all", f.disk+"/away"))
	f.pause(500 * time.Millisecond)
	if err := unix.Renameat2(unix.AT_FDCWD, f.disk+"/away", unix.AT_FDCWD, f.disk+"/all", unix.RENAME_NOREPLACE); err != nil {
		made, _ := find(f.disk + "/all")
		f.Errorf("the warehouse cannot return (%v), as something has made it anew, with %q", err, made)
	}
}

// overflow is a script, as this process may itself be waiting for the daemon that is stopped.
func (l *lake) overflow() {
	script := exec.CommandContext(l.ctx, "sh", "-ec", `touch .a .b; kill -STOP $0; trap 'kill -CONT $0' EXIT
		yes .a .b | head -n $(($(cat /proc/sys/fs/inotify/max_queued_events) / 2 + 2500)) | xargs chmod 644; sleep 0.1`, fmt.Sprint(l.daemon.Process.Pid))
	script.Dir = l.warehouse
	if r := l.runCommand(script); r.code != 0 {
		l.Errorf("%+v", r)
	}
}
