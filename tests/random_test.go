package tests

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

var namesByDepth = [][]string{{"a", "a", "b", "N"}, {"t", "t", "u", "T"}, {"p=1", "p=1", "_d", "x", "f", ".f.crc"}, {"f", "f", "g", "x", ".f.crc"}}

// trial runs random operations on a mount and on the model.
type trial struct {
	*lake
	random *rand.Rand
	model  model
	tags   map[string]model // by path
	steps  []string
}

func TestRandomOperationsAgreeWithTheModel(t *testing.T) {
	for i, conf := range []string{"cache.ttl=5m", "cache.ttl=5m", "cache.max_size=0", "mount.kernel_cache=false"} {
		t.Run(fmt.Sprint(i, conf), func(t *testing.T) {
			tr := &trial{lake: newLake(t).mount("layout=plain", conf), random: rand.New(rand.NewPCG(*seed, uint64(i))), model: model{}, tags: map[string]model{}}
			for step := range 8 * *rounds {
				if tr.step(); step%4 == 0 {
					tr.compare()
				}
			}
			tr.compare()
		})
	}
}

// somePath is mostly in a directory that exists.
func (tr *trial) somePath() string {
	dirs := []string{"."}
	for _, p := range slices.Sorted(maps.Keys(tr.model)) {
		if depthOf(p) < len(namesByDepth) && (tr.model[p] == aDirectory || tr.random.IntN(10) == 0) {
			dirs = append(dirs, p)
		}
	}
	if dir := dirs[tr.random.IntN(len(dirs))]; dir != "." {
		return dir + "/" + tr.pick(namesByDepth[depthOf(dir)])
	}
	return tr.pick(namesByDepth[0])
}

func (tr *trial) pick(names []string) string { return names[tr.random.IntN(len(names))] }

func (tr *trial) step() {
	p, other, text := tr.somePath(), tr.somePath(), fmt.Sprint(len(tr.steps), ";")
	verb := tr.pick(strings.Fields("mkdir mkdir mkdir rmdir unlink write write append rename rename rename tag behind"))
	tr.steps = append(tr.steps, fmt.Sprint(verb, " ", p, " ", other))
	if strings.HasSuffix(p, ".crc") && verb == "mkdir" || strings.HasSuffix(other, ".crc") && tr.model[p] == aDirectory {
		return // a checksum is a file
	}
	want := tr.model.reach(p)
	expect := func(apply func() unix.Errno, got error) {
		if want == 0 {
			want = apply()
		}
		if errno, _ := errors.AsType[unix.Errno](got); errno != want {
			tr.fail("got %v; want %v", got, want)
		}
	}
	switch verb {
	case "mkdir":
		expect(func() unix.Errno { return tr.model.mkdir(p) }, unix.Mkdir(tr.at(p), 0o755))
	case "rmdir":
		expect(func() unix.Errno { return tr.model.rmdir(p) }, unix.Rmdir(tr.at(p)))
	case "unlink":
		expect(func() unix.Errno { return tr.model.unlink(p) }, unix.Unlink(tr.at(p)))
	case "write", "append":
		expect(func() unix.Errno { return tr.model.write(p, text, verb == "append") }, writeTo(tr.at(p), text, verb == "append"))
	case "rename":
		want = cmp.Or(want, tr.model.reach(other))
		expect(func() unix.Errno { return tr.model.rename(p, other) }, unix.Rename(tr.at(p), tr.at(other)))
		for tag, files := range maps.Clone(tr.tags) {
			if want == 0 && p != other && (isBelow(p, tag) || strings.HasPrefix(tag, p+"@")) {
				tr.tags[other+tag[len(p):]] = files
			}
		}
	case "tag":
		if table := strings.Join(strings.Split(p+"/t", "/")[:2], "/"); tr.model.has(table) {
			tag := fmt.Sprint(table, "@t", len(tr.steps))
			must(tr.T, os.Mkdir(tr.at(tag), 0o755))
			tr.tags[tag] = tr.model.listedFiles(table)
		}
	case "behind":
		tr.changeBehind(p, text)
	}
	maps.DeleteFunc(tr.tags, func(tag string, _ model) bool { return !tr.model.has(strings.Split(tag, "@")[0]) })
}

func writeTo(path, text string, appending bool) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|map[bool]int{true: os.O_APPEND, false: os.O_TRUNC}[appending], 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func (tr *trial) changeBehind(p, text string) {
	switch {
	case tr.model.reach(p) != 0 || !isValidObject(p):
		return
	case tr.model[p] == aDirectory:
		must(tr.T, os.RemoveAll(tr.disk(p)))
		tr.model.removeAll(p)
	case depthOf(p) <= 2:
		must(tr.T, os.Mkdir(tr.disk(p), 0o755))
		tr.model[p] = aDirectory
	default:
		tr.write("../next", []byte(text))
		must(tr.T, os.Rename(tr.disk("../next"), tr.disk(p)))
		tr.model[p] = text
	}
	tr.ok("sync")
}

func (tr *trial) fail(format string, args ...any) {
	tr.Helper()
	tr.Fatalf("seed %d: %s\nafter %d steps, the last of them:\n%s\n%s", *seed, fmt.Sprintf(format, args...),
		len(tr.steps), strings.Join(tr.steps[max(len(tr.steps)-12, 0):], "\n"), tr.errorsLog())
}

// compare does not wait: a change through the mount is visible when its call returns.
func (tr *trial) compare() {
	for p, content := range tr.model {
		if content != aDirectory {
			if got, err := os.ReadFile(tr.at(p)); string(got) != content {
				tr.fail("%s holds %q, %v; want %q", p, got, err, content)
			}
			continue
		}
		entries, err := os.ReadDir(tr.at(p))
		var names []string
		for _, e := range entries {
			names = append(names, e.Name())
		}
		if want := tr.model.list(p); err != nil || !slices.Equal(names, want) {
			tr.fail("%s lists %q, %v; want %q", p, names, err, want)
		}
		for _, name := range namesByDepth[min(depthOf(p), len(namesByDepth)-1)] {
			if _, err := os.Stat(tr.at(path.Join(p, name))); (err == nil) != tr.model.has(path.Join(p, name)) {
				tr.fail("stat of %s/%s gives %v", p, name, err)
			}
		}
	}
	for tag, want := range tr.tags {
		names, err := find(tr.at(tag))
		got := model{}
		for _, name := range names {
			got[name] = tr.read(tr.at(tag + "/" + name))
		}
		if err != nil || !maps.Equal(got, want) {
			tr.fail("%s holds %q, %v; want %q", tag, got, err, want)
		}
	}
}
