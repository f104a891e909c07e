package main

import (
	"time"

	"github.com/prometheus/procfs"
)

// usage is what a daemon has cost so far.
type usage struct {
	peak      uint64 // bytes of resident memory
	processor time.Duration
	inodes    int
}

func (m *mounted) usage() (usage, error) {
	s, err := m.status()
	if err != nil {
		return usage{}, err
	}
	daemon, err := procfs.NewProc(s.PID)
	if err != nil {
		return usage{}, err
	}
	memory, err := daemon.NewStatus()
	if err != nil {
		return usage{}, err
	}
	times, err := daemon.Stat()
	return usage{memory.VmHWM, time.Duration(times.CPUTime() * float64(time.Second)), s.Kernel.Inodes}, err
}

// closeAndWait gives a daemon that held much the time to exit.
func (m *mounted) closeAndWait() {
	m.close()
	time.Sleep(3 * quiet)
}
