package tests

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// filesPerVersion makes a listing take several requests.
const filesPerVersion = 300

// overwrite commits a version whose files are all new, and named after it.
func (l *lake) overwrite(table string, version int) {
	actions := []string{flatDelta}
	name := func(version, i int) string {
		return fmt.Sprintf("%d-%s-%d.parquet", version, strings.Repeat("x", 150), i)
	}
	l.write(table+"/seed", parquetFile(l.T, "id"))
	for i := range filesPerVersion {
		must(l.T, os.Link(l.disk(table+"/seed"), l.disk(table+"/"+name(version, i))))
		actions = append(actions, removeAction(name(version-1, i)), addAction(name(version, i), ""))
	}
	must(l.T, os.Remove(l.disk(table+"/seed")))
	l.commitDelta(table, version, actions...)
}

// versionOf returns the one version that all of a listing is from.
func versionOf(names []string) (string, error) {
	slices.Sort(names)
	if len(slices.Compact(slices.Clone(names))) != filesPerVersion || len(names) != filesPerVersion {
		return "", fmt.Errorf("a listing has %d names", len(names))
	}
	first, _, _ := strings.Cut(names[0], "-")
	if last, _, _ := strings.Cut(names[len(names)-1], "-"); first != last {
		return "", fmt.Errorf("a listing has the versions %s and %s", first, last)
	}
	return first, nil
}

func TestAPassGoesOnInTheVersionThatItBeganIn(t *testing.T) {
	for _, conf := range []string{"layout=spark", "mount.kernel_cache=false", "cache.max_size=0"} {
		t.Run(conf, func(t *testing.T) {
			l := newLake(t)
			l.overwrite("t", 0)
			l.mount(conf)
			for version := range 3 {
				dir, err := os.Open(l.table("t"))
				must(t, err)
				names, err := dir.Readdirnames(1)
				must(t, err)
				l.overwrite("t", version+1)
				l.ok("sync")
				if version > 0 { // another reader fills the kernel's cache with the new version
					_, err = os.ReadDir(l.table("t"))
				}
				rest, restErr := dir.Readdirnames(-1)
				must(t, errors.Join(err, restErr, dir.Close()))
				if got, err := versionOf(append(names, rest...)); err != nil || got != fmt.Sprint(version) {
					t.Fatalf("a pass that began in version %d ended in %s: %v", version, got, err)
				}
				l.read(l.table("t/" + rest[len(rest)-1]))
			}
		})
	}
}

func TestReadersDuringAStreamOfCommits(t *testing.T) {
	const commits = 15
	l := newLake(t)
	l.overwrite("t", 0)
	l.mount()
	var readers sync.WaitGroup
	var ended atomic.Bool
	var seen sync.Map
	for range 3 {
		readers.Go(func() {
			for !ended.Load() {
				names, err := find(l.table("t"))
				version, mixed := versionOf(names)
				if err = errors.Join(err, mixed); err == nil {
					_, err = os.ReadFile(l.table("t/" + names[0]))
				}
				if seen.Store(version, nil); err != nil {
					log, _ := os.ReadFile(l.point + "/.meta/errors.log")
					t.Errorf("%v\n%s", err, log)
					return
				}
			}
		})
	}
	for version := 1; version <= commits && !t.Failed(); version++ {
		l.overwrite("t", version)
		if version%3 == 0 {
			l.eventually("a reader to see the commit", func() bool {
				_, found := seen.Load(fmt.Sprint(version))
				return found || t.Failed()
			})
		}
	}
	ended.Store(true)
	readers.Wait()
}

func TestAPathOutlivesItsCommitWhileItsFileDoes(t *testing.T) {
	l := newLake(t)
	l.commitDelta("t", 0, partitionedDelta, l.data("t", "p=1/a.parquet", inPartition(`"1"`), 1), l.data("t", "p=1/b.parquet", inPartition(`"1"`), 2))
	l.mount("mount.kernel_cache=false").wantFiles("t", "p=1/a.parquet", "p=1/b.parquet")
	l.commitDelta("t", 1, removeAction("p=1/a.parquet"), removeAction("p=1/b.parquet"), l.data("t", "p=2/c.parquet", inPartition(`"2"`), 3))
	l.wantFiles("t", "p=2/c.parquet")
	l.wantNames(l.table("t/p=1"))
	must(t, os.Remove(l.disk("t/p=1/b.parquet")))
	if _, err := os.Stat(l.table("t/p=1/b.parquet")); !errors.Is(err, unix.ENOENT) || l.read(l.table("t/p=1/a.parquet")) == "" {
		t.Errorf("a file that was vacuumed: %v", err)
	}
}

func TestAPathOutlivesItsCommitAfterEviction(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.commitDelta("t", 0, flatDelta, l.data("t", "a.parquet", "", 1))
	l.mount("cache.max_size=0").wantFiles("t", "a.parquet")
	time.Sleep(11 * time.Second) // a version that the cache has no room for is held for ten
	l.commitDelta("t", 1, removeAction("a.parquet"), l.data("t", "b.parquet", "", 2))
	l.wantFiles("t", "b.parquet")
	l.read(l.table("t/a.parquet"))
}

func TestAnOffsetOfNoVersionIsAnError(t *testing.T) {
	l := newLake(t)
	l.overwrite("t", 0)
	fd, err := unix.Open(l.mount().table("t"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	must(t, err)
	defer func() { _ = unix.Close(fd) }()
	_, err = unix.Seek(fd, 1<<40, io.SeekStart)
	must(t, err)
	buffer := make([]byte, 4096)
	n, err := unix.Getdents(fd, buffer)
	must(t, err)
	l.wantText(string(buffer[:n]), "CANNOT-LIST")
	if _, err := unix.Getdents(fd, buffer); !errors.Is(err, unix.ESTALE) {
		t.Errorf("the listing goes on with %v", err)
	}
}
