package tests

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// service plays systemd's part for one of the packaged units, as the instance "lake".
type service struct {
	*lake
	unit   string
	notify *net.UnixConn
}

func (l *lake) service(path string) service {
	unit := strings.NewReplacer("/usr/bin/catfs", binary, "/etc/catfs", l.dir, "%E/catfs", l.dir, "%i", "lake").Replace(l.read("../packaging/systemd/" + path))
	notify, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: l.dir + "/notify"})
	must(l.T, err)
	l.Cleanup(func() { _ = notify.Close() })
	return service{l, unit, notify}
}

func (s service) setting(key string) string {
	_, line, _ := strings.Cut(s.unit, "\n"+key+"=")
	line, _, _ = strings.Cut(line, "\n")
	return line
}

func (s service) restartsAfter(exitCode int) bool {
	final := strings.Fields("0 " + s.setting("SuccessExitStatus") + " " + s.setting("RestartPreventExitStatus"))
	return s.setting("Restart") == "on-failure" && !slices.Contains(final, fmt.Sprint(exitCode))
}

func (s service) exec(key string) *exec.Cmd {
	command := exec.CommandContext(s.ctx, "sh", "-c", "exec "+s.setting(key))
	command.Env = s.command().Env
	command.Env = append(command.Env, "NOTIFY_SOCKET="+s.dir+"/notify", "MOUNTPOINT="+s.point, "OPTIONS=defaults")
	return command
}

func (s service) hears(words ...string) {
	s.Helper()
	must(s.T, s.notify.SetReadDeadline(time.Now().Add(patience)))
	message := make([]byte, 4096)
	n, err := s.notify.Read(message)
	must(s.T, err)
	s.wantText(string(message[:n]), words...)
}

var units = []string{"catfs@.service", "user/catfs@.service"}

func TestTheUnitsStartReloadRestartAndStop(t *testing.T) {
	for _, unit := range units {
		s := newLake(t).add("t/f").service(unit)
		s.configure(`warehouse = "wh"`)
		crashing := s.exec("ExecStart")
		must(t, crashing.Start())
		s.hears("READY=1")
		s.wantNames(s.table("t"), "f")
		must(t, crashing.Process.Signal(unix.SIGABRT)) // Go then exits as it does for a fatal error
		_ = crashing.Wait()
		if code := crashing.ProcessState.ExitCode(); !s.restartsAfter(code) {
			t.Errorf("%s is not restarted after a crash, whose exit status is %d", unit, code)
		}

		s.serve(s.exec("ExecStart"))
		s.hears("READY=1", "STATUS=Mounted at "+s.point)
		s.wantNames(s.table("t"), "f")
		for code, config := range []string{`warehouse = "wh"`, `warehose = "wh"`} {
			s.configure(config)
			if r := s.runCommand(s.exec("ExecReload")); r.code != code {
				t.Errorf("%+v", r)
			}
			s.hears("RELOADING=1", "MONOTONIC_USEC=")
			s.hears("READY=1", []string{"Mounted", "the last reload was refused"}[code])
		}
		must(t, s.daemon.Process.Signal(unix.SIGTERM))
		s.hears("STOPPING=1")
		s.eventually("the unmount", func() bool { return !isMounted(s.point) })
	}
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	l := newLake(t).needs("systemd-analyze")
	for i, unit := range units {
		path := fmt.Sprintf("%s/catfs%d@lake.service", l.dir, i)
		must(t, os.WriteFile(path, []byte(strings.ReplaceAll(l.read("../packaging/systemd/"+unit), "/usr/bin/catfs", binary)), 0o644))
		verify := exec.CommandContext(l.ctx, "systemd-analyze", "verify", "--man=no", path)
		if r := l.runCommand(verify); r.code != 0 || strings.Contains(r.stderr, "catfs") { // an unknown key is only a warning
			t.Errorf("%s: %+v", unit, r)
		}
	}
}
