package caller

import (
	"bytes"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Process is a thread group. The zero value is one that cannot be told.
type Process struct {
	PID int `json:"pid"`
	// Started tells it from an earlier process with the same id.
	Started uint64 `json:"started"`
	Name    string `json:"name"`
}

// Is reports whether both are one process, which may have changed its name.
func (p Process) Is(other Process) bool { return p.PID == other.PID && p.Started == other.Started }

// IsRunning reports whether the process has not yet exited.
func (p Process) IsRunning() bool {
	s := readStat(p.PID)
	return p.PID != 0 && s.number(startTimeField) == p.Started && s.field(stateField) != "Z"
}

// IsWithin reports whether the process is another, or a descendant of it.
func (p Process) IsWithin(ancestor Process) bool {
	for pid := p.PID; pid > 1 && !p.Is(ancestor); {
		pid = int(readStat(pid).number(parentField))
		p = Process{PID: pid, Started: readStat(pid).number(startTimeField)}
		if pid == 0 {
			return false
		}
	}
	return p.Is(ancestor)
}

// IsKilled reports whether the caller is dying of a signal.
func (c *Caller) IsKilled() bool {
	const exiting, signalMask = 0x4, 0x7f
	s := readStat(int(c.thread))
	return s.number(flagsField)&exiting != 0 && s.number(exitCodeField)&signalMask != 0
}

func inspect(thread uint32) (p Process, groups []uint32) {
	for line := range strings.Lines(string(readProc(int(thread), "status"))) {
		switch key, value, _ := strings.Cut(line, ":"); key {
		case "Tgid":
			p.PID, _ = strconv.Atoi(strings.TrimSpace(value))
		case "Groups":
			for word := range strings.FieldsSeq(value) {
				if group, err := strconv.ParseUint(word, 10, 32); err == nil {
					groups = append(groups, uint32(group))
				}
			}
		}
	}
	s := readStat(p.PID)
	p.Started, p.Name = s.number(startTimeField), s.name
	return p, groups
}

// Fields of /proc/PID/stat, numbered as in proc(5).
const (
	stateField     = 3
	parentField    = 4
	flagsField     = 9
	startTimeField = 22
	exitCodeField  = 52
)

type stat struct {
	name   string
	fields []string // from the state on
}

func readStat(pid int) stat {
	text := readProc(pid, "task/"+strconv.Itoa(pid)+"/stat") // the process's own sums up all its threads
	open, end := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
	if open < 0 || end < open {
		return stat{}
	}
	return stat{strings.ToValidUTF8(string(text[open+1:end]), "?"), strings.Fields(string(text[end+1:]))}
}

func (s stat) field(n int) string {
	if n -= stateField; n < len(s.fields) {
		return s.fields[n]
	}
	return ""
}

func (s stat) number(n int) uint64 {
	value, _ := strconv.ParseUint(s.field(n), 10, 64)
	return value
}

// readProc returns nothing for a process that has gone or is hidden. It skips os.File, as this is done for each file written.
func readProc(pid int, name string) []byte {
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/"+name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = unix.Close(fd) }()
	for size := 2 << 10; ; size *= 8 {
		text := make([]byte, size)
		if n, _ := unix.Pread(fd, text, 0); n < size {
			return text[:max(n, 0)]
		}
	}
}
