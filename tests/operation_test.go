package tests

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

var namesByDepth = [][]string{{"a", "a", "b", "N"}, {"t", "t", "u", "T"}, {"p=1", "p=1", "_d", "x", "f", ".f.crc"}, {"f", "f", "g", "x", ".f.crc"}}

// operation is one call that both the model and a mount can take.
type operation struct{ verb, path, other, text string }

func pick(random *rand.Rand, names []string) string { return names[random.IntN(len(names))] }

// somePath is mostly in a directory that exists.
func (m model) somePath(random *rand.Rand) string {
	dirs := []string{"."}
	for _, p := range slices.Sorted(maps.Keys(m)) {
		if depthOf(p) < len(namesByDepth) && (m[p] == aDirectory || random.IntN(10) == 0) {
			dirs = append(dirs, p)
		}
	}
	if dir := pick(random, dirs); dir != "." {
		return dir + "/" + pick(random, namesByDepth[depthOf(dir)])
	}
	return pick(random, namesByDepth[0])
}

// someOperation never makes a directory of a checksum.
func (m model) someOperation(random *rand.Rand, step int) operation {
	for {
		o := operation{path: m.somePath(random), other: m.somePath(random), text: fmt.Sprint(step, ";")}
		o.verb = pick(random, strings.Fields("mkdir mkdir mkdir rmdir unlink write write append rename rename rename tag behind"))
		if (!strings.HasSuffix(o.path, ".crc") || o.verb != "mkdir") && (!strings.HasSuffix(o.other, ".crc") || m[o.path] != aDirectory) {
			return o
		}
	}
}

// apply changes the model, and returns what the call should.
func (o operation) apply(m model) unix.Errno {
	if errno := m.reach(o.path); errno != 0 {
		return errno
	}
	switch o.verb {
	case "mkdir":
		return m.mkdir(o.path)
	case "rmdir":
		return m.rmdir(o.path)
	case "unlink":
		return m.unlink(o.path)
	case "rename":
		if errno := m.reach(o.other); errno != 0 {
			return errno
		}
		return m.rename(o.path, o.other)
	}
	return m.write(o.path, o.text, o.verb == "append")
}

func (o operation) call(at func(string) string) unix.Errno {
	var err error
	switch o.verb {
	case "mkdir":
		err = unix.Mkdir(at(o.path), 0o755)
	case "rmdir":
		err = unix.Rmdir(at(o.path))
	case "unlink":
		err = unix.Unlink(at(o.path))
	case "rename":
		err = unix.Rename(at(o.path), at(o.other))
	default:
		err = writeTo(at(o.path), o.text, o.verb == "append")
	}
	if err == nil {
		return 0
	}
	errno, _ := errors.AsType[unix.Errno](err)
	return cmp.Or(errno, unix.EPROTO)
}

func writeTo(path, text string, appending bool) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|map[bool]int{true: os.O_APPEND, false: os.O_TRUNC}[appending], 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// changeBehind changes the warehouse itself and the model, and reports whether there was anything to do.
func (o operation) changeBehind(m model, l *lake, disk func(string) string) bool {
	switch p := o.path; {
	case m.reach(p) != 0 || !isValidObject(p):
		return false
	case m[p] == aDirectory:
		must(l.T, os.RemoveAll(disk(p)))
		m.removeAll(p)
	case depthOf(p) <= 2:
		must(l.T, os.Mkdir(disk(p), 0o755))
		m[p] = aDirectory
	default:
		next := l.disk("../next" + filepath.Base(l.dir))
		must(l.T, os.WriteFile(next, []byte(o.text), 0o644))
		must(l.T, os.Rename(next, disk(p)))
		m[p] = o.text
	}
	return true
}

// errWrong is an answer that differs from the model's, as opposed to an error.
var errWrong = errors.New("a wrong answer")

// check returns the first way in which a mount is not the model.
func (m model) check(at func(string) string) error {
	for p, content := range m {
		if content != aDirectory {
			if got, err := os.ReadFile(at(p)); err != nil {
				return err
			} else if string(got) != content {
				return fmt.Errorf("%w: %s holds %q; want %q", errWrong, p, got, content)
			}
			continue
		}
		names, err := namesIn(at(p))
		if err != nil {
			return err
		}
		if want := m.list(p); !slices.Equal(names, want) {
			return fmt.Errorf("%w: %s lists %q; want %q", errWrong, p, names, want)
		}
		if err := m.checkNames(at, p, depthOf(p)); err != nil {
			return err
		}
	}
	return m.checkNames(at, "", 0)
}

func (m model) checkNames(at func(string) string, dir string, depth int) error {
	for _, name := range namesByDepth[min(depth, len(namesByDepth)-1)] {
		p := path.Join(dir, name)
		_, err := os.Stat(at(p))
		if err == nil && strings.HasSuffix(name, ".crc") { // one that is still open somewhere may stat for a moment, but never opens
			_, err = os.ReadFile(at(p))
		}
		if err == nil && !m.has(p) {
			return fmt.Errorf("%w: %s exists", errWrong, p)
		} else if err != nil && m.has(p) {
			return err
		}
	}
	return nil
}

func namesIn(dir string) (names []string, _ error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names, err
}
