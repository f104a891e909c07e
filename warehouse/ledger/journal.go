package ledger

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/warehouse"
)

const (
	moveStep     = "move"
	exchangeStep = "exchange"
	mkdirStep    = "mkdir"

	stepFormat = "%d %s %d %q %q\n"
	// keptJournal is what stays allocated, so that the trash can be emptied on a full disk.
	keptJournal = 4 << 10
)

// ErrNotUndone means that part of a change that failed is still on the disk.
var ErrNotUndone = errors.New("a change that failed could not be undone")

// step is one thing done to the disk. ino is that of what was at from.
type step struct {
	kind     string
	ino      uint64
	from, to string
}

// undo does nothing unless the disk shows that the step was taken.
func (s step) undo() error {
	now, err := warehouse.Stat(s.to)
	switch {
	case warehouse.IsMissing(err):
		return nil
	case err != nil:
		return err
	case s.kind == mkdirStep:
		if err := warehouse.Rmdir(s.to); !errors.Is(err, unix.ENOTEMPTY) {
			return err
		}
		return nil // somebody has put it to use
	case now.Ino != s.ino:
		return nil
	case s.kind == exchangeStep:
		err = warehouse.Exchange(s.to, s.from)
	default:
		err = warehouse.Move(s.to, s.from)
	}
	if warehouse.IsMissing(err) || errors.Is(err, unix.EEXIST) {
		return nil // its old place was taken or removed behind the mount, so it stays where it is
	}
	return err
}

// journal is the steps of the change in progress, a line each, and then a NUL.
// Its paths are relative to home, so a warehouse can be moved after a crash.
type journal struct {
	file    *warehouse.File
	home    string
	changed func(paths ...string)
	// sequence is the number that the change's records commit under. It is 0 if they are in memory.
	sequence int64
	steps    []step
	size     int64
}

func (j *journal) take(s step, do func() error) error {
	from, fromErr := filepath.Rel(j.home, s.from)
	to, toErr := filepath.Rel(j.home, s.to)
	line := fmt.Appendf(nil, stepFormat+"\x00", j.sequence, s.kind, s.ino, from, to)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	before := j.size
	j.size += int64(len(line) - 1)
	_, err := j.file.WriteAt(line, before)
	if err == nil {
		crashPoint()
		err = do()
	}
	if err != nil {
		_, _ = j.file.WriteAt([]byte{0}, before)
		j.size = before
		return err
	}
	crashPoint()
	j.steps = append(j.steps, s)
	j.changed(s.from, s.to)
	return nil
}

func (j *journal) rollBack() error {
	for _, s := range slices.Backward(j.steps) {
		if err := cmp.Or(s.undo(), j.requireInPlace()); err != nil {
			return fmt.Errorf("%w, and the next one will try again: %w", ErrNotUndone, err)
		}
		j.changed(s.from, s.to)
		crashPoint()
	}
	return j.clear()
}

// requireInPlace tells a warehouse that has gone away from one in which a step left no trace.
func (j *journal) requireInPlace() error {
	own, err := j.file.Stat()
	named, namedErr := warehouse.Stat(filepath.Join(j.home, journalName))
	if err == nil && (namedErr != nil || named.Ino != own.Ino) {
		return fmt.Errorf("%s has gone: bring it back", j.home)
	}
	return err
}

func (j *journal) clear() error {
	if j.size == 0 {
		return nil
	}
	_, err := j.file.WriteAt([]byte{0}, 0)
	if err == nil && j.size > keptJournal {
		err = j.file.SetAttrs(warehouse.Attrs{Size: new(int64(keptJournal))})
	}
	j.steps, j.size = nil, 0
	return err
}

// recover finishes with what a dead mount left in the journal.
func (j *journal) recover(database string) error {
	if isBlank(j.file) {
		return nil
	}
	text, err := bufio.NewReader(io.NewSectionReader(j.file, 0, math.MaxInt64)).ReadString(0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var sequence int64
	j.size = int64(len(text))
	for line := range strings.Lines(text) {
		var s step
		if _, err := fmt.Sscanf(line, stepFormat, &sequence, &s.kind, &s.ino, &s.from, &s.to); err != nil {
			break // the end, or a line that was cut short before its step
		}
		s.from, s.to = filepath.Join(j.home, s.from), filepath.Join(j.home, s.to)
		j.steps = append(j.steps, s)
	}
	committed, err := readSequence(database)
	switch {
	case err != nil:
		return err
	case sequence != 0 && committed >= sequence:
		return j.clear()
	}
	return j.rollBack()
}

func isBlank(journal *warehouse.File) bool {
	var first [1]byte
	_, err := journal.ReadAt(first[:], 0)
	return first[0] == 0 && (err == nil || errors.Is(err, io.EOF))
}

func hasSteps(path string) bool {
	journal, _, err := warehouse.OpenFile(path, unix.O_RDONLY)
	if err != nil {
		return false
	}
	defer func() { _ = journal.Close() }()
	return !isBlank(journal)
}
