package tests

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	testTimeout = 2 * time.Minute
	// patience is how long something that takes milliseconds may take on a loaded machine.
	patience = 20 * time.Second
)

// lake is a warehouse, and a place to mount it.
type lake struct {
	*testing.T
	ctx                   context.Context
	dir, warehouse, point string
	daemon                *exec.Cmd
	// mayOverrideModes leaves the daemon all of root's rights.
	mayOverrideModes bool
}

func newLake(t *testing.T) *lake {
	dependOnSource()
	dir, err := os.MkdirTemp("", "catfs-lake-") // t.TempDir would put the "=" of a subtest's name in the path
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	dir, err = filepath.EvalSymlinks(dir)
	must(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), testTimeout)
	l := &lake{T: t, ctx: ctx, dir: dir, warehouse: dir + "/wh", point: dir + "/mnt"}
	must(t, os.Mkdir(l.warehouse, 0o755))
	t.Cleanup(func() {
		defer cancel()
		if isMounted(l.point) {
			l.ok("unmount", "--force", l.point)
		}
	})
	return l
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func isMounted(path string) bool {
	table, _ := os.ReadFile("/proc/self/mountinfo")
	return bytes.Contains(table, []byte(" "+path+" "))
}

// command is killed when the test times out, which also frees whatever hangs on its mount.
func (l *lake) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(l.ctx, binary, args...)
	command.Dir = l.dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.dir, "XDG_RUNTIME_DIR=" + l.dir, "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
	if isMounted(l.point) {
		command.Env = append(command.Env, "CATFS_MOUNT="+l.point)
	}
	return command
}

type result struct {
	stdout, stderr string
	code           int
}

func (l *lake) runCommand(command *exec.Cmd) result {
	l.Helper()
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		l.Fatal(err)
	}
	return result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func (l *lake) run(args ...string) result { return l.runCommand(l.command(args...)) }

// ok runs a command that must succeed, and returns its output.
func (l *lake) ok(args ...string) string {
	l.Helper()
	r := l.run(args...)
	if r.code != 0 {
		l.Fatalf("catfs %q: %+v", args, r)
	}
	return r.stdout
}

// fails runs a command that must exit with the code, and say the words.
func (l *lake) fails(code int, words string, args ...string) result {
	l.Helper()
	r := l.run(args...)
	if r.code != code || !strings.Contains(r.stderr, words) {
		l.Errorf("catfs %q: %+v; want exit %d and %q", args, r, code, words)
	}
	return r
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

// mount mounts in the foreground with the given config keys.
func (l *lake) mount(conf ...string) *lake {
	l.Helper()
	var flags []string
	for _, setting := range conf {
		flags = append(flags, "--conf", setting)
	}
	return l.mountWith(flags...)
}

func (l *lake) mountWith(flags ...string) *lake {
	l.Helper()
	return l.serve(l.command(append([]string{"mount", "-f", l.warehouse, l.point}, flags...)...))
}

// explainedErrors matches the log's lines for refused requests, which may quote a library.
var explainedErrors = regexp.MustCompile(`(?m)^.* errno=EIO\b.*$`)

// serve runs a daemon until the test ends, and fails the test unless it then exits cleanly.
func (l *lake) serve(daemon *exec.Cmd) *lake {
	l.Helper()
	log, err := os.CreateTemp(l.dir, "stderr")
	must(l.T, err)
	defer func() { _ = log.Close() }()
	daemon.Stderr, l.daemon = log, daemon
	if l.mayOverrideModes {
		must(l.T, daemon.Start())
	} else {
		must(l.T, startBoundByPermissions(daemon))
	}
	exited := make(chan error, 1)
	go func() { exited <- daemon.Wait() }()
	l.Cleanup(func() {
		if len(exited) == 0 {
			l.eventually("the warehouse's files to be closed", func() bool { return l.openFiles(daemon.Process.Pid) == 0 })
		}
		_ = daemon.Process.Signal(unix.SIGTERM)
		if err, said := <-exited, l.read(log.Name()); err != nil || strings.Contains(said, "panic") || strings.Contains(explainedErrors.ReplaceAllString(said, ""), "failed") {
			l.Errorf("the daemon ended with %v, and said:\n%s", err, said)
		}
	})
	l.eventually("the mount", func() bool { return len(exited) > 0 || strings.Contains(l.read(log.Name()), ".meta") })
	return l
}

// startBoundByPermissions starts a process that file modes apply to, even as root.
func startBoundByPermissions(command *exec.Cmd) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so the thread goes with its reduced rights
		for _, capability := range []uintptr{unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH} {
			_ = unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0) // an ordinary user has neither
		}
		started <- command.Start()
	}()
	return <-started
}

func (l *lake) openFiles(pid int) (count int) {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, l.warehouse) && filepath.Base(target) != "notes" { // the staging lock
			count++
		}
	}
	return count
}

func (l *lake) eventually(what string, done func() bool) {
	l.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			l.Errorf("gave up waiting for %s", what)
			return
		}
	}
}

// disk returns a path in the warehouse, and table one in the mount's default namespace.
func (l *lake) disk(path string) string { return filepath.Join(l.warehouse, path) }
func (l *lake) table(path string) string {
	return filepath.Join(l.point, "spark_catalog/default", path)
}

func (l *lake) write(path string, content []byte) {
	l.Helper()
	must(l.T, os.MkdirAll(filepath.Dir(l.disk(path)), 0o755))
	must(l.T, os.WriteFile(l.disk(path), content, 0o644))
}

// add writes Parquet files with one column, id. A path that ends in a slash is a directory.
func (l *lake) add(paths ...string) *lake {
	l.Helper()
	for _, path := range paths {
		if strings.HasSuffix(path, "/") {
			must(l.T, os.MkdirAll(l.disk(path), 0o755))
		} else {
			l.write(path, parquetFile(l.T, "id"))
		}
	}
	return l
}

func (l *lake) read(path string) string {
	l.Helper()
	content, err := os.ReadFile(path)
	must(l.T, err)
	return string(content)
}

func (l *lake) stat(path string) os.FileInfo {
	l.Helper()
	info, err := os.Stat(path)
	must(l.T, err)
	return info
}

// find returns the files below a directory, relative to it and sorted.
func find(dir string) (files []string, _ error) {
	err := filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, strings.TrimPrefix(path, dir+"/"))
		}
		return err
	})
	slices.Sort(files)
	return files, err
}

// wantFiles checks what a table lists, with no sync.
func (l *lake) wantFiles(table string, want ...string) {
	l.Helper()
	var got []string
	var err error
	l.eventually(table, func() bool {
		got, err = find(l.table(table))
		return err == nil && slices.Equal(got, want)
	})
	if err != nil || !slices.Equal(got, want) {
		l.Fatalf("%s lists %q, %v; want %q", table, got, err, want)
	}
}

func (l *lake) wantNames(dir string, want ...string) {
	l.Helper()
	if got, err := namesIn(dir); err != nil || !slices.Equal(got, want) {
		l.Errorf("%s lists %q, %v; want %q", dir, got, err, want)
	}
}

func (l *lake) wantText(text string, words ...string) {
	l.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			l.Errorf("no %q in:\n%s", word, text)
		}
	}
}

func (l *lake) errorsLog() string { return l.read(l.point + "/.meta/errors.log") }
