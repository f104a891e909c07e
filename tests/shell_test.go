package tests

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// shell runs bash in the mount's spark_catalog, with catfs on the PATH. $WH is the warehouse, and $OUT a directory outside it.
func (l *lake) shell(script string) *exec.Cmd {
	command := exec.CommandContext(l.ctx, "bash", "-euo", "pipefail", "-c", `cd "$CATFS_MOUNT/spark_catalog"; `+script)
	command.Dir, command.Env = l.dir, l.command().Env
	command.Env = append(command.Env, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"), "LC_ALL=C", "WH="+l.warehouse, "OUT="+l.outside())
	return command
}

func (l *lake) outside() string {
	must(l.T, os.MkdirAll(l.dir+"/out", 0o755))
	return l.dir + "/out"
}

// sh runs a script that must succeed, and returns its output as words with one space between.
func (l *lake) sh(script string) string {
	l.Helper()
	r := l.runCommand(l.shell(script))
	if r.code != 0 {
		l.Fatalf("%s\n%+v\n%s", script, r, l.errorsLog())
	}
	return strings.Join(strings.Fields(r.stdout), " ")
}

func (l *lake) shows(script, want string) {
	l.Helper()
	if got := l.sh(script); got != want {
		l.Errorf("%s\ngave %q\nwant %q", script, got, want)
	}
}

func (l *lake) shFails(script, words string) {
	l.Helper()
	if r := l.runCommand(l.shell(script)); r.code == 0 || !strings.Contains(r.stderr, words) {
		l.Errorf("%s\n%+v; want %q", script, r, words)
	}
}

// refused checks a call's errno, and that the log's last line explains it.
func (l *lake) refused(err error, errno unix.Errno, words string) {
	l.Helper()
	lines := strings.Split(strings.TrimSpace(l.errorsLog()), "\n")
	if last := lines[len(lines)-1]; !errors.Is(err, errno) || !strings.Contains(last, words) {
		l.Errorf("got %v, and the log ends %q; want %v and %q", err, last, errno, words)
	}
}

// at returns a path in the mount's spark_catalog.
func (l *lake) at(path string) string { return filepath.Join(l.point, "spark_catalog", path) }

func (l *lake) needs(programs ...string) *lake {
	l.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			lacks(l.T, program)
		}
	}
	return l
}

// mountOutside mounts with $OUT as an allowed root.
func (l *lake) mountOutside(conf ...string) *lake {
	l.Helper()
	return l.mount(append(conf, "allowed_roots="+l.outside())...)
}

// twin returns a second place to mount the same warehouse.
func (l *lake) twin() *lake {
	other := newLake(l.T)
	other.warehouse = l.warehouse
	return other
}

// onTmpfs puts a filesystem of its own at a directory, until the test's mounts are gone.
func (l *lake) onTmpfs(dir, options string) *lake {
	l.Helper()
	must(l.T, os.MkdirAll(dir, 0o755))
	if err := unix.Mount("none", dir, "tmpfs", 0, options); err != nil {
		lacks(l.T, "the right to mount a tmpfs: "+err.Error())
	}
	l.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
	return l
}

type removalJSON struct {
	ID, Process string
	Bytes       int
	Items       []struct {
		Path, Kind, Cause string
		KeptAt            string `json:"kept_at"`
	}
}

func (l *lake) trash() []removalJSON {
	l.Helper()
	return decode[[]removalJSON](l.T, l.ok("trash", "list", "--json"))
}

// trashed lists the trash as cause:path, oldest first, with | between removals.
func (l *lake) trashed() string {
	l.Helper()
	var removals []string
	for _, r := range l.trash() {
		var items []string
		for _, item := range r.Items {
			items = append(items, item.Cause+":"+strings.TrimPrefix(item.Path, l.at("")+"/"))
		}
		removals = append(removals, strings.Join(items, " "))
	}
	return strings.Join(removals, " | ")
}

// wantTrash waits, since what was never published gets there after its last close has returned.
func (l *lake) wantTrash(want string) {
	l.Helper()
	got := ""
	l.eventually("the trash", func() bool {
		got = l.trashed()
		return got == want
	})
	if got != want {
		l.Errorf("the trash has %q; want %q", got, want)
	}
}
