package tests

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// command runs catfs, and makes an error of its failure.
func (s *soak) command(through *lake, args ...string) error {
	command := through.command(args...)
	command.Env = append(command.Env, "CATFS_MOUNT="+through.point)
	switch r := through.runCommand(command); {
	case r.code == 0:
		return nil
	case strings.Contains(r.stderr, "no space left") || strings.Contains(r.stderr, "disk is full"):
		return fmt.Errorf("catfs %q: %s: %w", args, r.stderr, unix.ENOSPC)
	default:
		return fmt.Errorf("catfs %q: %s", args, r.stderr)
	}
}

// insist repeats work for as long as faults explain its failing.
func (s *soak) insist(through *lake, work func() error) {
	s.Helper()
	for {
		began := s.weather.now()
		err := work()
		if err == nil {
			return
		}
		s.excuse(through, began, err)
	}
}

// modeller makes files, tables and namespaces of its own, through a mount and behind it.
type modeller struct {
	*soak
	mount  *lake
	prefix string
	random *rand.Rand
	model  model
	steps  int
}

func (s *soak) newModeller(mount *lake, prefix string) *modeller {
	return &modeller{soak: s, mount: mount, prefix: prefix, random: rand.New(rand.NewPCG(*seed, uint64(prefix[0]))), model: model{}}
}

func (m *modeller) in(mount *lake) func(string) string {
	return func(p string) string { return mount.at(m.prefix + p) }
}

func (m *modeller) step() {
	m.steps++
	o := m.model.someOperation(m.random, m.steps)
	switch {
	case o.verb == "tag":
	case o.verb == "behind":
		m.behind.RLock()
		changed := o.changeBehind(m.model, m.mount, func(p string) string { return m.mount.disk(m.prefix + p) })
		if m.behind.RUnlock(); changed {
			m.insist(m.mount, func() error { return m.command(m.mount, "sync") })
		}
	case (o.verb == "write" || o.verb == "append") && isHiddenPath(o.path): // written in place, and so not whole or absent
	default:
		m.change(o)
	}
	m.insist(m.mount, func() error {
		if err := m.model.check(m.in(m.mount)); err != nil {
			return fmt.Errorf("after %v: %w", o, err)
		}
		return nil
	})
}

// change requires that what was acknowledged is there, and that what a fault cut short is whole or absent.
func (m *modeller) change(o operation) {
	began, after := m.weather.now(), maps.Clone(m.model)
	got, want := o.call(m.in(m.mount)), o.apply(after)
	switch got {
	case want:
		m.model = after
		m.count("change")
		return
	case 0:
		m.Fatalf("%v succeeded; want %v", o, want)
	}
	m.excuse(m.mount, began, fmt.Errorf("%v should give errno %d: %w", o, int(want), got))
	isWhole := false
	err := m.whenCalm(func() error {
		if err := m.command(m.mount, "sync"); err != nil {
			return err
		}
		if isWhole = got != unix.ENOSPC && after.check(m.in(m.mount)) == nil; isWhole {
			return nil
		}
		return m.model.check(m.in(m.mount))
	})
	if err != nil {
		m.Fatalf("%v gave %v, and is neither whole nor absent: %v", o, got, err)
	}
	if isWhole {
		m.model = after
	}
}

func (m *modeller) verify(through *lake) { must(m.T, m.model.check(m.in(through))) }

// reader walks a table that never changes, and is larger than the caches.
type reader struct {
	*soak
	mount *lake
	files []string
}

func (s *soak) newReader(mount *lake) *reader {
	r := &reader{soak: s, mount: mount}
	for i := range 1500 {
		r.files = append(r.files, fmt.Sprintf("p=%d/%d.csv", i%50, i))
		mount.write("fixed/t/"+r.files[i], []byte(r.files[i]))
	}
	slices.Sort(r.files)
	mount.ok("sync")
	return r
}

func (r *reader) walk(through *lake) error {
	files, err := find(through.at("fixed/t"))
	if err == nil && !slices.Equal(files, r.files) {
		return fmt.Errorf("%w: the table lists %d files of %d", errWrong, len(files), len(r.files))
	}
	for i := 0; i < len(files) && err == nil; i += 7 {
		var content []byte
		if content, err = os.ReadFile(through.at("fixed/t/" + files[i])); err == nil && string(content) != files[i] {
			err = fmt.Errorf("%w: %s holds %q", errWrong, files[i], content)
		}
	}
	return err
}

func (r *reader) step() {
	r.insist(r.mount, func() error { return r.walk(r.mount) })
	r.count("walk")
}

func (r *reader) verify(through *lake) { must(r.T, r.walk(through)) }

// deltaWriter overwrites a Delta table behind the mounts. It starts a new table now and then, so that a flat memory can be expected.
type deltaWriter struct {
	*soak
	commits int
}

const commitsPerTable = 25

func (s *soak) newDeltaWriter() *deltaWriter { return &deltaWriter{soak: s} }

func deltaTable(commit int) string { return fmt.Sprint("delta/t", commit/commitsPerTable) }

func deltaFiles(commit int) (names []string) {
	for _, part := range "abc" {
		names = append(names, fmt.Sprintf("%d%c.parquet", commit, part))
	}
	return names
}

func (d *deltaWriter) commit() {
	d.behind.RLock()
	defer d.behind.RUnlock()
	l, table, version := d.lasting, deltaTable(d.commits), d.commits%commitsPerTable
	actions := []string{flatDelta}
	if version == 0 {
		must(d.T, os.RemoveAll(l.disk(deltaTable(d.commits-1))))
	} else {
		actions = nil
		for _, name := range deltaFiles(d.commits - 1) {
			actions = append(actions, removeAction(name))
		}
	}
	for _, name := range deltaFiles(d.commits) {
		actions = append(actions, l.data(table, name, "", int64(d.commits)))
	}
	l.commitDelta(table, version, actions...)
	d.commits++
}

// lists requires one of the last commits' files, and nothing else.
func (d *deltaWriter) lists(through *lake, lastCommits int) error {
	names, err := namesIn(through.at(deltaTable(d.commits - 1)))
	for back := 1; back <= lastCommits && err == nil; back++ {
		if slices.Equal(names, deltaFiles(d.commits-back)) {
			return nil
		}
	}
	if err == nil {
		err = fmt.Errorf("%w: after commit %d, the Delta table lists %q", errWrong, d.commits-1, names)
	}
	return err
}

func (d *deltaWriter) step() {
	if d.commit(); d.commits%commitsPerTable != 1 {
		d.insist(d.lasting, func() error { return d.lists(d.lasting, 2) }) // while the commit is on its way
	}
	d.insist(d.lasting, func() error { return d.command(d.lasting, "sync") })
	d.insist(d.lasting, func() error { return d.lists(d.lasting, 1) })
	d.count("Delta commit")
	time.Sleep(50 * time.Millisecond)
}

func (d *deltaWriter) verify(through *lake) { must(d.T, d.lists(through, 1)) }

// appender commits to an Iceberg table through a mount.
type appender struct {
	*soak
	mount     *lake
	namespace string
	tries     int64
	ids       []int64
}

func (s *soak) newAppender(mount *lake, namespace string) *appender {
	must(s.T, os.Mkdir(filepath.Join(mount.point, "lake", namespace), 0o755))
	return &appender{soak: s, mount: mount, namespace: namespace}
}

func (a *appender) table(through *lake) string {
	return filepath.Join(through.point, "lake", a.namespace, "t")
}

func (a *appender) startTable() {
	a.insist(a.mount, func() error {
		if _, err := os.Stat(a.table(a.mount)); err == nil {
			if err := a.command(a.mount, "drop", "--purge", "lake."+a.namespace+".t"); err != nil {
				return err
			}
		}
		return a.command(a.mount, "create", "lake."+a.namespace+".t", "--format", "iceberg", "--columns", "id bigint")
	})
	a.ids = nil
}

func (a *appender) step() {
	if a.tries++; a.tries%commitsPerTable == 1 {
		a.startTable()
	}
	rows := a.mount.outside() + "/rows.parquet"
	must(a.T, os.WriteFile(rows, parquetFileOf(a.T, "id", a.tries), 0o644))
	began := a.weather.now()
	err := a.command(a.mount, "append", "lake."+a.namespace+".t", rows)
	if err != nil {
		a.excuse(a.mount, began, err)
	}
	var names []string
	a.insist(a.mount, func() error { return a.command(a.mount, "sync") })
	a.insist(a.mount, func() (err error) {
		names, err = namesIn(a.table(a.mount))
		return err
	})
	switch {
	case len(names) == len(a.ids)+1:
		a.ids = append(a.ids, a.tries)
		a.count("Iceberg commit")
	case err == nil || len(names) != len(a.ids):
		a.Fatalf("an append gave %v, and the table went from %d files to %d", err, len(a.ids), len(names))
	}
	time.Sleep(100 * time.Millisecond)
}

func (a *appender) verify(through *lake) { through.wantIDs(a.table(through), "id", a.ids...) }

// killedWriter dies with a file half written, which must never show.
type killedWriter struct{ *soak }

func (k killedWriter) step() {
	l := k.lasting
	k.insist(l, func() error { return os.MkdirAll(l.at("killed/t"), 0o755) })
	writer := exec.CommandContext(l.ctx, "dd", "bs=4", "status=none", "of="+l.at("killed/t/half.csv"))
	input, err := writer.StdinPipe()
	must(k.T, err)
	must(k.T, writer.Start())
	_, _ = input.Write([]byte("half")) // a fault may have ended it already
	time.Sleep(200 * time.Millisecond)
	if output, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/1", writer.Process.Pid)); strings.HasPrefix(string(output), "pos:\t4\n") {
		k.count("killed writer")
	}
	_, _ = writer.Process.Kill(), writer.Wait()
	k.insist(l, func() error { return k.isEmpty(l) })
}

func (k killedWriter) isEmpty(through *lake) error {
	names, err := namesIn(through.at("killed/t"))
	if err == nil && len(names) > 0 {
		err = fmt.Errorf("%w: a killed writer left %q", errWrong, names)
	}
	return err
}

func (k killedWriter) verify(through *lake) { must(k.T, k.isEmpty(through)) }
