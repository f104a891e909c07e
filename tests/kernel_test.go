package tests

import (
	"bytes"
	bin "encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func (l *lake) inode(path string) uint64 {
	l.Helper()
	info, err := os.Stat(l.table(path))
	must(l.T, err)
	return info.Sys().(*syscall.Stat_t).Ino
}

// browse lists and stats everything, and looks for a name that is not there.
func (l *lake) browse() {
	l.Helper()
	files, err := find(l.point)
	must(l.T, err)
	for _, file := range files {
		_, err := os.Stat(l.point + "/" + file)
		must(l.T, err)
		if _, err := os.Stat(l.point + "/" + file + ".crc"); !errors.Is(err, unix.ENOENT) {
			l.Fatal(err)
		}
	}
}

func TestAWarmWalkMakesNoRequests(t *testing.T) {
	for _, conf := range []string{"cache.ttl=0", "cache.ttl=30ms", "cache.max_size=0", "cache.max_watches=0"} {
		t.Run(conf, func(t *testing.T) {
			l := newLake(t).add("t/p=1/f", "t/p=1/g", "t/p=2/f", "x.db/u/f").mount(conf, "cache.poll=30ms")
			cold := l.requestsFor(l.browse)
			if cold["readdir"] == 0 || cold["lookup"] != 4 {
				t.Errorf("a cold walk made %v; READDIRPLUS should leave only the misses to look up", cold)
			}
			if misses := l.status().Cache.Misses; conf == "cache.ttl=30ms" || conf == "cache.max_watches=0" {
				l.eventually("listings to expire", func() bool { return l.status().Cache.Misses > 3*misses })
			}
			if warm := l.requestsFor(l.browse); len(warm) > 0 {
				t.Errorf("a warm walk made %v", warm)
			}
		})
	}
}

func TestAChangeCoolsOnlyItsDirectory(t *testing.T) {
	l := newLake(t).add("t/p=1/f", "t/p=2/f", "t/p=3/f", "u/f").mount()
	l.browse()
	l.add("t/p=1/g")
	l.ok("sync")
	// One pass takes two requests: the entries, and the end.
	if made := l.requestsFor(l.browse); made["readdir"] != 2 {
		t.Errorf("the walk made %v", made)
	}
}

func TestAWalkIsReadAheadWithinItsTable(t *testing.T) {
	l := newLake(t)
	for p := range 100 {
		l.add(fmt.Sprintf("t/p=%d/", p), fmt.Sprintf("u%d/", p))
	}
	table, err := os.Open(l.mount().table("t"))
	must(t, err)
	defer func() { _ = table.Close() }()
	partitions, err := table.Readdirnames(0)
	must(t, err)
	entries := func() int { return l.status().Cache.Entries }
	before := entries()
	for _, dir := range []string{"u1", "u2", "u3", "t/" + partitions[0]} {
		l.wantNames(l.table(dir))
	}
	if grown := entries() - before; grown != 4 {
		t.Errorf("three tables and one partition cached %d directories", grown)
	}
	l.wantNames(l.table("t/" + partitions[1]))
	l.eventually("eight more partitions", func() bool { return entries()-before == 5+8 })
}

func TestAWalkOfADeltaTableIsReadAhead(t *testing.T) {
	l, actions := newLake(t), []string{partitionedDelta}
	for p := 10; p < 40; p++ {
		actions = append(actions, l.data("t", fmt.Sprintf("p=%d/f.parquet", p), fmt.Sprintf(`,"partitionValues":{"p":"%d"}`, p), 1))
	}
	l.commitDelta("t", 0, actions...)
	opens, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	must(t, err)
	defer func() { _ = unix.Close(opens) }()
	for p := 10; p < 40; p++ {
		_, err := unix.InotifyAddWatch(opens, l.disk(fmt.Sprintf("t/p=%d/f.parquet", p)), unix.IN_OPEN)
		must(t, err)
	}
	files := map[uint32]bool{}
	opened := func() int {
		for event := make([]byte, unix.SizeofInotifyEvent); ; files[bin.NativeEndian.Uint32(event)] = true {
			if _, err := unix.Read(opens, event); err != nil {
				return len(files)
			}
		}
	}
	_, err = os.ReadDir(l.mount().table("t"))
	must(t, err)
	if l.wantNames(l.table("t/p=10"), "f.parquet"); opened() != 1 {
		t.Errorf("one partition opened %d files", len(files))
	}
	l.wantNames(l.table("t/p=11"), "f.parquet")
	l.eventually("eight more partitions", func() bool { return opened() == 2+8 })
}

func TestALargeDirectoryIsWhollyFreshAfterSync(t *testing.T) {
	l := newLake(t)
	for i := range 5000 {
		l.add(fmt.Sprint("t/", i))
	}
	l.mount().sh("find default/t -size +9")
	l.add("t/new")
	must(t, errors.Join(os.Remove(l.disk("t/0")), os.Truncate(l.disk("t/1"), 7000)))
	l.ok("sync")
	l.shows("cd default/t; ls | wc -l; ls | grep -x -e 0 -e new; stat -c %s 1; test -e 0 || echo gone", "5000 new 7000 gone")
}

// find sorts a large directory by inode, and must then still go in the order of the read-ahead.
func TestPartitionsAreListedInTheOrderOfTheirInodes(t *testing.T) {
	l := newLake(t)
	for p := range 100 {
		l.add(fmt.Sprintf("t/p=%d/", p))
	}
	inodes := strings.Fields(l.mount().sh(`find default/t -mindepth 1 -printf '%i\n'`))
	descents := 0
	for i := 1; i < len(inodes); i++ {
		if fmt.Sprintf("%020s", inodes[i]) < fmt.Sprintf("%020s", inodes[i-1]) {
			descents++
		}
	}
	if len(inodes) != 100 || descents > 5 {
		t.Errorf("of %d partitions, %d have a lower inode than the one before", len(inodes), descents)
	}
}

func TestWithKernelCachingOffEveryWalkAsks(t *testing.T) {
	l := newLake(t).add("t/f").mount("mount.kernel_cache=false")
	l.browse()
	if warm := l.requestsFor(l.browse); warm["readdir"] < 8 || warm["lookup"] < 8 {
		t.Errorf("a second walk made %v", warm)
	}
}

func TestACachedMissIsCleared(t *testing.T) {
	l := newLake(t).add("t/f").mount()
	// More names than the daemon remembers for one directory.
	for _, names := range []int{1, 1500} {
		paths := []string{fmt.Sprintf("u%d", names)}
		for i := range names {
			paths = append(paths, fmt.Sprintf("t/%d-%d", names, i))
		}
		for _, path := range paths {
			if _, err := os.Stat(l.table(path)); !errors.Is(err, unix.ENOENT) {
				t.Fatal(err)
			}
		}
		for _, path := range paths {
			must(t, os.Mkdir(l.disk(path), 0o755))
		}
		l.ok("sync")
		for _, path := range paths {
			_, err := os.Stat(l.table(path))
			must(t, err)
		}
	}
}

func TestInodeNumbersLastAcrossMountsUntilTheObjectChanges(t *testing.T) {
	l := newLake(t).add("t/p=1/f", "t/p=1/g").mount()
	paths := []string{"", "t", "t/p=1", "t/p=1/f", "t/p=1/g"}
	owners := map[uint64]string{}
	for _, path := range paths {
		owners[l.inode(path)] = path
	}
	l.ok("unmount", l.point)
	l.mount()
	for _, path := range paths {
		if owner, known := owners[l.inode(path)]; !known || owner != path {
			t.Errorf("%q has another inode number", path)
		}
	}
	must(t, os.Rename(l.disk("t/p=1/g"), l.disk("t/p=1/f")))
	l.ok("sync")
	if _, known := owners[l.inode("t/p=1/f")]; known {
		t.Error("a replaced file kept an inode number")
	}
}

func randomBytes(seed byte, size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(content)
	return content
}

func TestReads(t *testing.T) {
	for _, conf := range []string{"mount.passthrough=true", "mount.passthrough=false", "mount.kernel_cache=false"} {
		for _, size := range []int{1, 5000, 3<<20 + 17} {
			t.Run(fmt.Sprint(conf, ",", size), func(t *testing.T) {
				l, original := newLake(t), randomBytes(1, size)
				l.write("t/f", original)
				l.mount(conf).checkReads(original)
				kernel := l.status().Kernel
				if conf == "mount.passthrough=false" && kernel.Passthrough || !isPrivileged() && kernel.Passthrough {
					t.Error("passthrough is on")
				}
				if want := kernel.Passthrough && size > 1<<20; (kernel.PassthroughOpens > 0) != want {
					t.Errorf("%d opens were passed through", kernel.PassthroughOpens)
				}
			})
		}
	}
}

func (l *lake) checkReads(original []byte) {
	path := l.table("t/f")
	want := func(what string, got, want []byte) {
		l.Helper()
		if !bytes.Equal(got, want) {
			l.Errorf("%s: got %d bytes that differ from the %d wanted", what, len(got), len(want))
		}
	}
	held, err := os.Open(path)
	must(l.T, err)
	defer func() { _ = held.Close() }()
	mapped, err := unix.Mmap(int(held.Fd()), 0, len(original), unix.PROT_READ, unix.MAP_SHARED)
	must(l.T, err)
	want("mmap", mapped, original)
	must(l.T, unix.Munmap(mapped))
	want("a second open", []byte(l.read(path)), original)

	// None of these waits for an event: an open must see them by itself.
	info, err := os.Stat(l.disk("t/f"))
	must(l.T, err)
	rewritten := randomBytes(2, len(original))
	l.write("t/f", rewritten)
	must(l.T, os.Chtimes(l.disk("t/f"), info.ModTime(), info.ModTime()))
	want("rewritten in place, with its old size and time", []byte(l.read(path)), rewritten)
	grown := randomBytes(3, len(original)+70000)
	l.write("t/f", grown)
	want("grown", []byte(l.read(path)), grown)
	l.write("t/.new", []byte("replacement"))
	must(l.T, os.Rename(l.disk("t/.new"), l.disk("t/f")))
	want("replaced", []byte(l.read(path)), []byte("replacement"))

	must(l.T, os.RemoveAll(l.disk("t")))
	l.ok("sync")
	rest, err := io.ReadAll(held)
	must(l.T, err)
	want("a file that was open when it was removed", rest, grown)
	if info, err := held.Stat(); err != nil || info.Size() != int64(len(grown)) {
		l.Errorf("fstat gives %v, %v", info, err)
	}
}

func TestASecondReadComesFromThePageCache(t *testing.T) {
	l := newLake(t).add("t/f").mount()
	time.Sleep(50 * time.Millisecond) // a file that was only just written is not trusted
	l.read(l.table("t/f"))
	l.stat(l.table("t/f")) // in a writable mount, a read that reaches the daemon makes the kernel ask for the access time once
	if made := l.requestsFor(func() { l.read(l.table("t/f")) }); made["open"] != 1 || len(made) > 1 {
		t.Errorf("it made %v", made)
	}
}

func TestRefreshShowsAWriteThroughAMemoryMap(t *testing.T) {
	l := newLake(t)
	l.write("t/f", []byte("AAAA"))
	file, err := os.OpenFile(l.mount().disk("t/f"), os.O_RDWR, 0)
	must(t, err)
	mapped, err := unix.Mmap(int(file.Fd()), 0, 4, unix.PROT_WRITE, unix.MAP_SHARED)
	must(t, errors.Join(err, file.Close()))
	defer func() { _ = unix.Munmap(mapped) }()
	copy(mapped, "BBBB")
	time.Sleep(50 * time.Millisecond)
	l.wantText(l.read(l.table("t/f")), "BBBB")
	copy(mapped, "CCCC") // the page is dirty already, so no time moves
	l.ok("refresh", "t")
	l.wantText(l.read(l.table("t/f")), "CCCC")
}

func TestStatfsDescribesTheWarehousesDisk(t *testing.T) {
	l := newLake(t).mount()
	var mount, disk unix.Statfs_t
	must(t, unix.Statfs(l.point, &mount))
	must(t, unix.Statfs(l.warehouse, &disk))
	if mount.Blocks != disk.Blocks || mount.Bsize != disk.Bsize || mount.Flags&unix.ST_RDONLY != 0 {
		t.Errorf("got %+v for %+v", mount, disk)
	}
}

func TestAShellInsideAPartition(t *testing.T) {
	l := newLake(t).add("t/p=1/f").mount("cache.max_size=1", "cache.ttl=20ms")
	shell := exec.CommandContext(l.ctx, "sh", "-c", `cd "$1/t/p=1" && ls && touch "$2/t/p=1/g" "$2/t/h" && sleep 0.2 && "$3" sync && ls && env pwd -P &&
		mv "$2/t" "$2/u" && "$3" sync "$4" && LC_ALL=C ls`, "sh", l.table(""), l.warehouse, binary, l.point)
	shell.Env = l.command().Env
	if r := l.runCommand(shell); r.stdout != "f\nf\ng\n"+l.table("t/p=1")+"\nCANNOT-LIST-see-errors.log.parquet\n" || !strings.Contains(r.stderr, "Stale file handle") {
		t.Errorf("%+v", r)
	}
}
