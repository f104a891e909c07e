package tests

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// fill makes empty files whose names take 32 bytes in the kernel's cache, as do "." and "..".
func (l *lake) fill(dir, prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprintf("%s%0*d", prefix, 8-len(prefix), i))
		l.write(dir+"/"+names[i], nil)
	}
	return names
}

// openDir opens a directory of the mount, once the kernel has cached it if warm is set.
func (l *lake) openDir(dir string, warm bool) *os.File {
	if warm {
		_, err := os.ReadDir(l.table(dir))
		must(l.T, err)
	}
	opened, err := os.Open(l.table(dir))
	must(l.T, err)
	l.Cleanup(func() { _ = opened.Close() })
	return opened
}

// nextNames makes one getdents call.
func nextNames(dir *os.File) ([]string, error) {
	buffer := make([]byte, 8192)
	n, err := unix.Getdents(int(dir.Fd()), buffer)
	if errors.Is(err, unix.EINTR) {
		return nextNames(dir)
	}
	if n <= 0 {
		return nil, errors.Join(err, io.EOF)
	}
	_, _, names := unix.ParseDirent(buffer[:n], -1, nil)
	return names, nil
}

// The name that the reader stopped at is removed, and another reader refills the kernel's cache.
// One of the sizes makes that cache end on a page boundary.
func TestAPassSeesEachLastingNameOnce(t *testing.T) {
	l := newLake(t).mount()
	for size := 638; size <= 640; size++ {
		for _, warm := range []bool{false, true} {
			table := fmt.Sprint("t", size, warm)
			lasting := l.fill(table, "f", size)
			l.ok("sync")
			dir, seen := l.openDir(table, warm), map[string]int{}
			names, err := nextNames(dir)
			for ; err == nil; names, err = nextNames(dir) {
				for _, name := range names {
					seen[name]++
				}
				if len(names) > 0 {
					last := names[len(names)-1]
					must(t, os.Rename(l.disk(table+"/"+last), l.disk(table+"/_"+last)))
				}
				l.ok("sync")
				l.openDir(table, true)
			}
			for _, name := range lasting {
				if seen[name] != 1 {
					t.Fatalf("%s: %s was listed %d times, in a pass that ended with %v", table, name, seen[name], err)
				}
			}
		}
	}
}

func TestAPassNeverMixesTwoDirectoriesNorEndsInSilence(t *testing.T) {
	for _, swapped := range []string{"t", "t/p=1"} {
		for _, begun := range []bool{false, true} {
			l := newLake(t)
			l.fill(swapped, "old", 600)
			l.fill("../next", "new", 600)
			dir := l.mount().openDir(swapped, false)
			if begun {
				_, err := nextNames(dir)
				must(t, err)
			}
			must(t, unix.Renameat2(unix.AT_FDCWD, l.disk(swapped), unix.AT_FDCWD, l.dir+"/next", unix.RENAME_EXCHANGE))
			l.ok("sync")
			names, err := dir.Readdirnames(0)
			if !errors.Is(err, unix.ESTALE) || len(names) != 1 || !strings.HasPrefix(names[0], "CANNOT-LIST") {
				t.Fatalf("%s, begun %t: %d more names, and %v", swapped, begun, len(names), err)
			}
			// A reader that ignores the error opens the name by its path, in the new directory.
			tripwire := l.table(swapped + "/" + names[0])
			if _, err := os.Stat(tripwire); err != nil {
				t.Error(err)
			}
			if _, err := os.Open(tripwire); !errors.Is(err, unix.EIO) {
				t.Errorf("it opens with %v", err)
			}
		}
	}
}

func TestAPassOverABusyDirectoryIsNotStartedAgain(t *testing.T) {
	l := newLake(t)
	names := l.fill("t", "f", 3000)
	dir := l.mount().openDir("t", false)
	listed, err := nextNames(dir)
	must(t, err)
	for _, name := range names[:500] {
		must(t, os.Remove(l.disk("t/"+name)))
	}
	l.fill("t", "new", 500)
	l.ok("sync")
	rest, err := dir.Readdirnames(0)
	if listed = append(listed, rest...); err != nil || !slices.Equal(slices.Sorted(slices.Values(listed)), names) {
		t.Errorf("the pass gave %d names that are not those it began with, and %v", len(listed), err)
	}
	// What it listed from before the change must not come back to life.
	for _, name := range names[:500] {
		if _, err := os.Stat(l.table("t/" + name)); !errors.Is(err, unix.ENOENT) {
			t.Fatalf("%s: %v", name, err)
		}
	}
	l.ok("sync")
	if now, err := find(l.table("t")); err != nil || len(now) != 3000 || now[0] != names[500] {
		t.Errorf("the next pass gave %d names, and %v", len(now), err)
	}
}
