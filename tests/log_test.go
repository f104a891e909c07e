package tests

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

type recordJSON struct{ Time, Level, Msg, Path, Errno string }

// refuse causes one warning.
func (l *lake) refuse(name string) {
	if os.Mkdir(l.point+"/"+name, 0o755) == nil {
		l.Fatal("a catalog was made")
	}
}

func TestTheLogHasFieldsAndALevel(t *testing.T) {
	l := newLake(t).mountWith("--log-format", "json", "--log-file", "logs/lake.log", "--log-level", "warn")
	for range 3 {
		l.refuse("new")
	}
	record := decode[recordJSON](t, l.read(l.dir+"/logs/lake.log")) // so there is just one
	if record.Level != "WARN" || record.Path != l.point+"/new" || record.Errno != "EPERM" || record.Time == "" || !strings.Contains(l.errorsLog(), record.Msg) {
		t.Errorf("%+v", record)
	}
	if status := l.operations(); status.Log.Warnings != 3 || status.Log.File != l.dir+"/logs/lake.log" {
		t.Errorf("%+v", status)
	}
}

func TestTheLogOfTheBackgroundIsBoundedAndOutlivesLogrotate(t *testing.T) {
	l := newLake(t)
	l.ok("mount", "--conf", "log.max_size=64KiB", l.warehouse, l.point)
	file := l.operations().Log.File
	l.wantText(l.read(file), "level=INFO msg=mounted mountpoint="+l.point)
	for i := range 1000 {
		l.refuse(fmt.Sprint("n", i))
	}
	if now, before := l.stat(file).Size(), l.stat(file+".1").Size(); now > 64<<10 || before > 64<<10 || before < 63<<10 {
		t.Errorf("the files have %d and %d bytes", now, before)
	}
	l.wantText(l.read(file), "/n999 ")
	must(t, os.Rename(file, l.dir+"/rotated"))
	l.refuse("after")
	l.wantText(l.read(file), "/after ")
}

func TestTheJournalGetsPrioritiesAndNoTimes(t *testing.T) {
	l := newLake(t)
	stream, err := os.Create(l.dir + "/journal")
	must(t, err)
	defer func() { _ = stream.Close() }()
	var info unix.Stat_t
	must(t, unix.Stat(stream.Name(), &info))
	daemon := l.command("mount", "-f", l.warehouse, l.point)
	daemon.Stderr, daemon.Env = stream, append(daemon.Env, fmt.Sprintf("JOURNAL_STREAM=%d:%d", info.Dev, info.Ino))
	must(t, daemon.Start())
	l.eventually("the mount", func() bool { return strings.Contains(l.read(stream.Name()), ".meta") })
	l.refuse("new")
	l.ok("unmount", l.point)
	must(t, daemon.Wait())
	l.wantText(l.read(stream.Name()), "<6>level=INFO msg=mounted", "\n<4>level=WARN msg=", "\n<6>level=INFO msg=unmounted")
}

func TestALogThatWouldHangTheMountIsRefused(t *testing.T) {
	l := newLake(t)
	l.fails(1, "in the background has no stderr", "mount", "--log-file", "/dev/stderr", l.warehouse, l.point)
	must(t, unix.Mkfifo(l.dir+"/unread", 0o600))
	l.fails(1, "the log cannot be written", "mount", "--log-file", l.dir+"/unread", l.warehouse, l.point)
}
