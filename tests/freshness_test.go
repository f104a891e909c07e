package tests

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
)

func TestChangesShowWithNoRefresh(t *testing.T) {
	l := newLake(t).add("t/f").mount("cache.ttl=0", "cache.poll=1h")
	l.wantFiles("t", "f")
	l.add("t/g")
	l.wantFiles("t", "f", "g")
	must(t, os.Rename(l.disk("t/g"), l.disk("t/h")))
	must(t, os.Remove(l.disk("t/f")))
	l.wantFiles("t", "h")

	// Spark's overwrite: the directory goes, and partitions arrive whole, with no event for their files.
	must(t, os.RemoveAll(l.disk("t")))
	l.add("t/_temporary/0/task/p=1/f")
	l.wantFiles("t")
	must(t, os.Rename(l.disk("t/_temporary/0/task/p=1"), l.disk("t/p=1")))
	l.wantFiles("t", "p=1/f")

	l.add("u/p=1/other")
	l.wantFiles("u", "p=1/other")
	must(t, unix.Renameat2(unix.AT_FDCWD, l.disk("t"), unix.AT_FDCWD, l.disk("u"), unix.RENAME_EXCHANGE))
	l.wantFiles("t", "p=1/other")
	l.add("t/p=1/later")
	l.wantFiles("t", "p=1/later", "p=1/other")
	l.wantFiles("u", "p=1/f")
}

func TestAnAncestorOfTheWarehouseIsSwapped(t *testing.T) {
	l := newLake(t).add("../v1/wh/t/old", "../v2/wh/t/new", "../v3/wh/t/newest")
	must(t, os.Symlink("v1", l.dir+"/current"))
	l.warehouse = l.dir + "/current/wh"
	l.mount("cache.ttl=0").wantFiles("t", "old")
	must(t, unix.Renameat2(unix.AT_FDCWD, l.dir+"/v1", unix.AT_FDCWD, l.dir+"/v2", unix.RENAME_EXCHANGE))
	l.wantFiles("t", "new")
	must(t, os.Symlink("v3", l.dir+"/next"))
	must(t, os.Rename(l.dir+"/next", l.dir+"/current"))
	l.wantFiles("t", "newest")
}

// spin keeps calling work from a few goroutines until the returned function is called.
func spin(work func()) (stop func()) {
	var stopped atomic.Bool
	var spinners sync.WaitGroup
	for range 3 {
		spinners.Go(func() {
			for !stopped.Load() {
				work()
			}
		})
	}
	return func() {
		stopped.Store(true)
		spinners.Wait()
	}
}

// Each change races with replies that it makes out of date.
func TestNoStaleAnswerSurvivesSpinningReaders(t *testing.T) {
	l := newLake(t).add("t/0").mount("cache.ttl=0")
	var next atomic.Int32
	defer spin(func() {
		_, _ = os.ReadDir(l.table("t"))
		_, _ = os.Stat(l.table(fmt.Sprint("t/", next.Load())))
	})()
	for i := 1; i <= 1000 && !t.Failed(); i++ {
		next.Store(int32(i))
		old, name := fmt.Sprint("t/", i-1), fmt.Sprint("t/", i)
		must(t, os.Rename(l.disk(old), l.disk(name)))
		must(t, os.Truncate(l.disk(name), int64(i)))
		l.eventually(name, func() bool {
			info, err := os.Stat(l.table(name))
			_, oldErr := os.Stat(l.table(old))
			files, _ := find(l.table("t"))
			return err == nil && info.Size() == int64(i) && oldErr != nil && slices.Equal(files, []string{fmt.Sprint(i)})
		})
	}
}

func TestAChangeDuringAWalk(t *testing.T) {
	l := newLake(t)
	for p := range 40 {
		l.add(fmt.Sprintf("t/p=%d/f", p))
	}
	l.mount("cache.max_size=0")
	var turn atomic.Int32
	stop := spin(func() {
		dir := l.disk(fmt.Sprint("t/q=", turn.Add(1)%5))
		_ = os.MkdirAll(dir+"/r=1", 0o755)
		_ = os.RemoveAll(dir)
	})
	defer stop()
	for range 10 {
		if r := l.run("files", "t"); r.code == 0 && strings.Count(r.stdout, "\n") != 40 || r.code != 0 && !strings.Contains(r.stderr, "try again") {
			t.Fatalf("%+v", r)
		}
	}
}

func (l *lake) wantPolling(reason string) {
	l.Helper()
	d, status := l.describe("t"), l.status()
	if d.Freshness != "polled" || status.Polled == 0 {
		l.Errorf("the table is %s, and %d directories are polled", d.Freshness, status.Polled)
	}
	for _, said := range []string{d.warned(), strings.Join(status.Warnings, "\n"), l.errorsLog()} {
		l.wantText(said, reason)
	}
}

// FUSE is as silent as NFS, and needs no server: here the warehouse is another catfs mount.
func TestAFilesystemThatReportsNoChangesIsPolled(t *testing.T) {
	inner := newLake(t).add("t/p=1/f").mount()
	l := newLake(t)
	l.warehouse = inner.point + "/spark_catalog"
	l.mount("layout=plain", "cache.poll=50ms", "cache.ttl=0").wantFiles("t", "p=1/f")
	l.wantPolling("it is on FUSE")
	inner.add("t/p=1/g", "t/p=2/f", "u/f")
	l.wantFiles("t", "p=1/f", "p=1/g", "p=2/f")
	l.wantFiles("u", "f")
}

func TestTheKernelsWatchLimit(t *testing.T) {
	l := newLake(t)
	// The limit is per user namespace, so the mount and all that looks at it run in one.
	script := exec.CommandContext(l.ctx, "sh", "-ec", `echo 8 >/proc/sys/user/max_inotify_watches
		for p in 1 2 3 4 5 6 7 8 9; do mkdir -p wh/t/p=$p; done
		"$0" mount wh mnt --conf cache.poll=1h; trap '"$0" unmount mnt' EXIT
		find mnt -type f; for p in wh/t/*; do echo x >$p/f; done
		"$0" sync mnt; find mnt -type f | wc -l; "$0" status mnt`, binary)
	script.Dir, script.Env, script.SysProcAttr = l.dir, l.command().Env, inUserNamespace(t)
	if r := l.runCommand(script); r.code != 0 || !strings.HasPrefix(r.stdout, "9\n") || !strings.Contains(r.stdout, "fs.inotify.max_user_watches") {
		t.Errorf("%+v", r)
	}
}

func TestADiskThatIsUnmountedAndMountedAgain(t *testing.T) {
	l := newLake(t)
	script := exec.CommandContext(l.ctx, "sh", "-ec", `mount -t tmpfs none wh; mkdir wh/t; touch wh/t/old
		"$0" mount wh mnt --conf cache.poll=1h --conf cache.ttl=0; trap '"$0" unmount mnt' EXIT
		ls mnt/*/*/t; umount wh; mount -t tmpfs none wh; mkdir wh/t; touch wh/t/new
		"$0" sync mnt; ls mnt/*/*/t; touch wh/t/newer; "$0" sync mnt; ls mnt/*/*/t`, binary)
	script.Dir, script.Env, script.SysProcAttr = l.dir, l.command().Env, inUserNamespace(t)
	if r := l.runCommand(script); r.code != 0 || r.stdout != "old\nnew\nnew\nnewer\n" {
		t.Errorf("%+v", r)
	}
}

func TestAChangeThatRaisesNoEvent(t *testing.T) {
	for name, notice := range map[string]func(*lake){
		"ttl":     func(*lake) {},
		"refresh": func(l *lake) { l.ok("refresh", "t") },
		"open":    func(l *lake) { l.wantText(l.read(l.table("t/p=1/f")), "through a link") },
		"check": func(l *lake) {
			l.wantText(l.fails(1, "error", "check", "t").stdout, "p=1: the cache differed from the disk")
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t).add("t/p=1/f", "../elsewhere/")
			must(t, os.Link(l.disk("t/p=1/f"), l.dir+"/elsewhere/link"))
			l.mount(map[bool]string{true: "cache.ttl=100ms", false: "cache.ttl=0"}[name == "ttl"]).browse()
			l.write("../elsewhere/link", []byte("through a link"))
			notice(l)
			l.eventually("the new size", func() bool {
				info, err := os.Stat(l.table("t/p=1/f"))
				return err == nil && info.Size() == int64(len("through a link"))
			})
		})
	}
}

func TestRefreshLeavesOtherTablesCached(t *testing.T) {
	l := newLake(t).add("t/p=1/f", "u/p=1/f").mount()
	missesFor := func(table string) int {
		before := l.status().Cache.Misses
		l.ok("files", table)
		return l.status().Cache.Misses - before
	}
	missesFor("t")
	missesFor("u")
	l.ok("refresh", "t")
	if refreshed, other := missesFor("t"), missesFor("u"); refreshed < 2 || other != 0 {
		t.Errorf("%d directories of t and %d of u were listed again", refreshed, other)
	}
}
