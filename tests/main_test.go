// Package tests drives the real binary, through real mounts.
package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/catfs/catfs/tests/servers"
)

// binaryEnv names a catfs to test, in place of one built from this checkout.
const binaryEnv = "CATFS_TEST_BINARY"

var binary string

func TestMain(m *testing.M) {
	syscall.Umask(0o022)
	code, err := run(m)
	servers.CloseShared()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (int, error) {
	if _, err := os.Stat("/dev/fuse"); err != nil {
		return 0, fmt.Errorf("these tests need FUSE: %w", err)
	}
	if binary = os.Getenv(binaryEnv); binary != "" {
		return m.Run(), nil
	}
	dir, err := os.MkdirTemp("", "catfs-test-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	var flags []string
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = append(flags, "-race")
		for _, setting := range info.Settings {
			if setting.Key == "-gcflags" {
				flags = append(flags, "-gcflags="+setting.Value)
			}
		}
	}
	if binary, err = build(dir, flags...); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

// build makes a catfs in a directory.
func build(dir string, flags ...string) (string, error) {
	path := filepath.Join(dir, "catfs")
	command := exec.Command("go", slices.Concat([]string{"build", "-o", path}, flags, []string{"../cmd/catfs"})...)
	if !slices.Contains(flags, "-race") {
		command.Env = append(os.Environ(), "CGO_ENABLED=0") // as it is released
	}
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building catfs: %w\n%s", err, output)
	}
	return path, nil
}

// dependOnSource lets go test's cache see that the binary is built from the source. It counts only what a running test looks at.
var dependOnSource = sync.OnceFunc(func() {
	for _, dir := range []string{"cmd", "fs", "indexer", "catalog", "warehouse", "internal"} {
		_ = filepath.Walk("../"+dir, func(_ string, _ os.FileInfo, err error) error { return err })
	}
})

// inUserNamespace gives a process its own mounts, and no privilege over the machine.
func inUserNamespace(t *testing.T) *syscall.SysProcAttr {
	t.Helper()
	attributes := &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	trial := exec.Command("mount", "-t", "tmpfs", "none", os.TempDir())
	trial.SysProcAttr = attributes
	if output, err := trial.CombinedOutput(); err != nil {
		lacks(t, fmt.Sprintf("user namespaces (%v %s)", err, output))
	}
	return attributes
}

// lacks skips a test on a developer's machine, and fails it in CI.
func lacks(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("this machine lacks %s", what)
	}
	t.Skipf("this machine lacks %s", what)
}

// isPrivileged reports whether this is the machine's own root.
func isPrivileged() bool {
	ids, _ := os.ReadFile("/proc/self/uid_map")
	return os.Geteuid() == 0 && strings.Contains(string(ids), "4294967295")
}

// A user namespace has only one user, and crashes do not depend on privileges.
func TestEverythingAgainWithoutPrivileges(t *testing.T) {
	if !isPrivileged() {
		t.Skip("this run has none")
	}
	plain, err := build(t.TempDir()) // the race detector has been over the same code in this run
	must(t, err)
	again := exec.Command("sh", "-c", `mount --make-rprivate / && exec "$@"`, "sh", // so that it does not see this run's mounts
		os.Args[0], "-test.timeout=15m", "-test.v", "-test.skip="+t.Name()+"|TestAsRoot|TestAKilledDaemon")
	var output strings.Builder
	again.Env, again.SysProcAttr = append(os.Environ(), binaryEnv+"="+plain), inUserNamespace(t)
	again.Stdout, again.Stderr = &output, &output
	must(t, again.Start())
	t.Parallel() // the remaining tests run meanwhile
	err = again.Wait()
	passed := strings.Count(output.String(), "--- PASS")
	if err != nil || passed == 0 {
		t.Fatalf("%v\n%s", err, &output)
	}
	t.Logf("%d passed and %d were skipped in a user namespace", passed, strings.Count(output.String(), "--- SKIP"))
}
