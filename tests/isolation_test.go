package tests

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// The disk that hangs is another catfs mount, whose daemon is stopped.
func TestADiskThatHangsStallsOnlyItsOwnTables(t *testing.T) {
	const partitions = 200
	inner := newLake(t)
	for p := range partitions {
		inner.add(fmt.Sprintf("t/p=%d/f", p), fmt.Sprintf("other.db/t/p=%d/f", p))
	}
	inner.mount("mount.kernel_cache=false")
	l := newLake(t).add("near/f", "cold/f")
	must(t, os.Symlink(l.warehouse, l.dir+"/link")) // which is followed for each path, unlike the roots on that disk
	l.warehouse = l.dir + "/link"
	l.mount("catalog.slow.type=embedded", "catalog.slow.warehouse="+inner.at("default"), "allowed_roots="+inner.at("other"),
		"cache.poll=100ms", "cache.max_watches=0")
	l.ok("create", "default.far", "--location", inner.at("other/t"))
	slow := []string{l.table("far"), l.point + "/slow/default/t"}
	wantWhole := func(table string) {
		if files, err := find(table); err != nil || len(files) != partitions {
			t.Errorf("%s lists %d files, %v", table, len(files), err)
		}
	}
	for _, table := range slow {
		wantWhole(table)
	}
	l.wantFiles("near", "f")

	must(t, inner.daemon.Process.Signal(unix.SIGSTOP))
	resume := func() { must(t, inner.daemon.Process.Signal(unix.SIGCONT)) }
	defer resume()
	defer time.AfterFunc(3*patience, func() { t.Error("something waited for the disk"); resume() }).Stop()
	stuck := make(chan error, 2*partitions)
	for p := range partitions {
		for _, table := range slow {
			go func() {
				_, err := os.ReadFile(fmt.Sprintf("%s/p=%d/f", table, p))
				stuck <- err
			}()
		}
	}
	// Every directory is polled, so each of these needs the sweep to have come round again.
	files := []string{"f"}
	for _, name := range []string{"g", "h", "i"} {
		files = append(files, name)
		l.add("near/"+name).wantFiles("near", files...)
	}
	l.wantFiles("cold", "f")
	must(t, os.WriteFile(l.table("cold/g"), parquetFile(t, "id"), 0o644))
	l.wantFiles("cold", "f", "g")
	l.wantText(l.ok("files", "default.near"), "near/i")
	l.sh(`cd default; mkdir near@tag new; mv new newer; rmdir newer; rm cold/g`)
	for _, command := range []string{"restore", "check", "refresh", "describe", "drop"} {
		l.ok(command, "default.cold")
	}
	l.ok("create", "default.made")
	l.wantNames(l.table(""), "far", "made", "near")
	l.wantText(l.ok("status"), "see if a disk hangs")
	if len(stuck) > 0 {
		t.Errorf("%d reads did not wait for the disk", len(stuck))
	}

	resume()
	for range cap(stuck) {
		must(t, <-stuck)
	}
	for _, table := range slow {
		wantWhole(table)
	}
}

func TestManyTablesThatHangLeaveTheirCatalogsOthersFresh(t *testing.T) {
	const tables, partitions = 20, 10 // more directories than a catalog reads again at once
	inner := newLake(t)
	for i := range tables * partitions {
		inner.add(fmt.Sprintf("t%d/p=%d/f", i/partitions, i%partitions))
	}
	inner.mount("mount.kernel_cache=false")
	l := newLake(t).add("near/f").mount("allowed_roots=" + inner.at("default"))
	for i := range tables {
		l.ok("create", fmt.Sprint("far", i), "--location", inner.table(fmt.Sprint("t", i)))
	}
	l.shows("find . -type f | wc -l; catfs sync; [ ! -e default/near/g ]", fmt.Sprint(tables*partitions+1))
	must(t, inner.daemon.Process.Signal(unix.SIGSTOP))
	defer func() { must(t, inner.daemon.Process.Signal(unix.SIGCONT)) }()
	l.overflow()
	l.eventually("the overflow", func() bool { return strings.Contains(l.errorsLog(), "faster than they were read") })
	time.Sleep(200 * time.Millisecond) // for the others to take the turns
	l.add("near/g").eventually("the kernel's miss to be taken back", func() bool {
		_, err := os.Stat(l.table("near/g"))
		return err == nil
	})
}
