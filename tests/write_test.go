package tests

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAFileIsListedWhenItsCloseReturns(t *testing.T) {
	l := newLake(t).add("t/", "../out/f").mount()
	l.shows(`for i in $(seq 30); do ls default/t >/dev/null; cp $OUT/f default/t/f$i && ls default/t | grep -x f$i >/dev/null; done; ls default/t | wc -l`, "30")
}

// A listing that is being refilled meets the invalidation at each close.
func TestPublishingUnderSpinningReaders(t *testing.T) {
	l := newLake(t).add("t/").mount()
	stop := make(chan struct{})
	var readers, writers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			for {
				select {
				case <-stop:
					return
				default:
					if _, err := os.ReadDir(l.table("t")); err != nil {
						t.Error(err)
					}
				}
			}
		})
	}
	for writer := range 3 {
		writers.Go(func() {
			for i := range 40 {
				name := fmt.Sprint("f", writer, "-", i)
				err := os.WriteFile(l.table("t/"+name), []byte("x"), 0o644)
				if names, listErr := find(l.table("t")); err != nil || listErr != nil || !strings.Contains(strings.Join(names, " ")+" ", name+" ") {
					t.Errorf("%s is not listed: %v, %v", name, err, listErr)
				}
			}
		})
	}
	writers.Wait()
	close(stop)
	readers.Wait()
}

func TestCopyingTools(t *testing.T) {
	l := newLake(t).needs("rsync").add("../out/src/p=1/f", "../out/src/p=2/g", "../out/src/p=2/h", "../out/src/_SUCCESS").mount()
	const listing = `list() { (cd $1; find . -type f ! -name '_*' -printf '%p %m %s %Ts\n' -o -type d -printf '%p %m\n' | sort); }; `
	l.sh(listing + `chmod 440 $OUT/src/p=1/f; chmod 750 $OUT/src/p=2; find $OUT/src -type f -exec touch -d 2020-01-01 {} +
		cp -r $OUT/src default/plain; diff -r $OUT/src $WH/plain
		cp -a $OUT/src default/kept; diff <(list $OUT/src) <(list default/kept)
		mkdir default/tarred; tar -C $OUT/src -c . | tar -C default/tarred -x; diff <(list $OUT/src) <(list default/tarred)
		rsync -a --delete $OUT/src/ default/synced/; diff <(list $OUT/src) <(list default/synced)
		rm -r $OUT/src/p=1; echo more >> $OUT/src/p=2/h; cp $OUT/src/p=2/g $OUT/src/p=2/i; echo text > $OUT/src/p=2/h
		rsync -a --delete $OUT/src/ default/synced/; diff <(list $OUT/src) <(list default/synced); diff -r $OUT/src $WH/synced`)
	l.wantTrash("removed:default/synced/p=1/f removed:default/synced/p=1 | replaced:default/synced/p=2/h")
}

func TestRedirects(t *testing.T) {
	l := newLake(t).add("t/").mount()
	l.shows(`cd default/t; echo a > f; echo b > f; cat f; { echo c; echo d; } > g; cat g; /bin/echo e > h; cat h`, "b c d e")
	l.wantTrash("replaced:default/t/f")
	l.shows(`i=$(stat -c %i $WH/t/f); echo c >> default/t/f; test $i = $(stat -c %i $WH/t/f); stat -c %s default/t/f; cat default/t/f`, "4 b c")
	l.shows(`for w in 1 2 3; do (for i in $(seq 20); do echo $w-$i >> default/t/f; done) & done; wait; sort -u default/t/f | wc -l`, "62")
	l.sh(`cd default/t; touch empty; : > g; truncate -s 1 h; true`)
	l.wantFiles("t", "empty", "f", "g", "h")
	l.eventually("g to be empty", func() bool { return l.read(l.table("t/g")) == "" })
	l.shows(`cat default/t/h`, "e")
	l.wantTrash("replaced:default/t/f | replaced:default/t/g | replaced:default/t/h")
}

func TestOthersSeeThePublishedFileUntilTheClose(t *testing.T) {
	l := newLake(t)
	old, fresh := bytes.Repeat([]byte("old "), 100_000), []byte("new")
	l.write("t/f", old)
	l.write("t/.f.crc", []byte("sum"))
	reader, err := os.Open(l.mount().table("t/f"))
	must(t, err)
	replacement, err := os.Create(l.table("t/f"))
	must(t, err)
	added, err := os.Create(l.table("t/g"))
	must(t, err)
	for _, file := range []*os.File{replacement, added} {
		_, err = file.Write(fresh)
		must(t, errors.Join(err, file.Sync()))
	}
	l.shows(`ls default/t; cmp default/t/f $WH/t/f; stat -c %s default/t/f; catfs files t | wc -l; test -e default/t/.f.crc`, "f 400000 1")
	l.refused(unix.Rmdir(l.table("t")), unix.ENOTEMPTY, "still being written")
	if own := l.read(l.table("t/f")); own != "new" {
		t.Errorf("its writer reads %.20q", own)
	}
	must(t, errors.Join(replacement.Close(), added.Close()))
	l.shows(`ls default/t; cat default/t/f; test ! -e default/t/.f.crc`, "f g new")
	if read, err := io.ReadAll(reader); errors.Join(err, reader.Close()) != nil || !bytes.Equal(read, old) {
		t.Errorf("a reader that had it open got %d bytes, %v", len(read), err)
	}
}

func TestAFileThatIsRenamedOrRemovedWhileItIsWritten(t *testing.T) {
	l := newLake(t).add("t/p=1/", "t/p=2/").mount()
	var files []*os.File
	for _, name := range []string{"p=1/moved-with-its-directory", "p=2/renamed", "p=2/removed"} {
		file, err := os.Create(l.table("t/" + name))
		must(t, err)
		_, err = file.WriteString("x")
		must(t, err)
		files = append(files, file)
	}
	l.sh(`cd default; mv t/p=1 t/p=3; mv t/p=2/renamed t/p=2/f; rm t/p=2/removed; mv t u`)
	for _, file := range files {
		must(t, file.Close())
	}
	l.wantFiles("u", "p=2/f", "p=3/moved-with-its-directory")
	l.wantTrash("unpublished:default/u/p=2/removed")
}

func TestAWriterThatForks(t *testing.T) {
	l := newLake(t).add("t/").mount()
	file, err := os.Create(l.table("t/f"))
	must(t, err)
	_, err = file.WriteString("parent\n")
	must(t, err)
	for _, script := range []string{"echo child >&3", "kill -9 $$"} { // the second never wrote, so its death spoils nothing
		child := l.shell(script)
		child.ExtraFiles = []*os.File{file}
		l.runCommand(child)
		l.wantNames(l.table("t"))
	}
	must(t, file.Close())
	l.shows(`cat default/t/f`, "parent child")

	l.sh(`mkfifo $OUT/go; exec 3> default/t/g; (read < $OUT/go; echo late >&3) & exec 3>&-; test "$(ls default/t)" = f; echo > $OUT/go; wait`)
	l.wantFiles("t", "f", "g")
}

func TestAKilledWriterPublishesNothing(t *testing.T) {
	l := newLake(t)
	l.write("t/f", []byte("old"))
	l.mount().sh(`mkfifo $OUT/in; exec 4<>$OUT/in
		half() { echo half >&4; until grep -qs half $WH/.catfs/staging/*/[0-9]*; do sleep 0.01; done; }
		dd if=$OUT/in of=default/t/f bs=5 & half; kill -9 $!; wait $! || true
		until [ -z "$(ls $WH/.catfs/staging/* | grep -v notes)" ]; do sleep 0.01; done
		exec 3> default/t/g; cat $OUT/in >&3 & half; kill $!; wait $! || true; exec 3>&-`)
	l.wantTrash("unpublished:default/t/f | unpublished:default/t/g")
	l.shows(`ls default/t; cat default/t/f`, "f old")
	l.wantText(l.errorsLog(), "t/f: it was not published", "killed")
	l.fails(1, "--id", "restore", "t")
	l.shows(`catfs restore --id `+l.trash()[1].ID+` >/dev/null; cat default/t/g`, "half")
}

// The kernel may give up an open that has been answered. It then sends no FLUSH to tell the killing by.
func TestAWriterKilledInItsOpenPublishesNothing(t *testing.T) {
	l := newLake(t).add("t/").mount()
	l.sh(`mkfifo $OUT/in; exec 4<>$OUT/in
		for i in $(seq 100); do
			dd if=$OUT/in of=default/t/f$i & read -t 0.00$((i % 7)) -u 4 || true
			kill -STOP ` + fmt.Sprint(l.daemon.Process.Pid) + `; sleep 0.003; kill -9 $!; kill -CONT ` + fmt.Sprint(l.daemon.Process.Pid) + `; wait $! || true
		done; catfs sync`)
	l.wantNames(l.table("t"))
}

func TestAChecksumComesAndGoesBeforeTheCallReturns(t *testing.T) {
	l := newLake(t).add("t/").mount()
	exists := func(name string) bool {
		_, err := os.Stat(l.table("t/" + name))
		return err == nil
	}
	for round := range 100 {
		for _, name := range []string{"f", ".f.crc"} {
			must(t, writeTo(l.table("t/"+name), "x", false))
		}
		before := exists(".g.crc")
		must(t, os.Rename(l.table("t/f"), l.table("t/g")))
		moved := exists(".g.crc")
		must(t, writeTo(l.table("t/g"), "y", false))
		if outlived := exists(".g.crc"); before || !moved || outlived {
			t.Fatalf("round %d: it was there before the rename (%v), after it (%v), and after a write (%v)", round, before, moved, outlived)
		}
	}
}

func TestParquetWithNoFooterIsNotPublished(t *testing.T) {
	l := newLake(t).add("t/", "../out/f").mount()
	l.shFails(`head -c 40 $OUT/f > $OUT/cut; cp $OUT/cut default/t/f`, "Invalid argument")
	l.wantTrash("unpublished:default/t/f")
	l.sh(`cp $OUT/cut default/t/.f`)
	l.refused(os.Rename(l.table("t/.f"), l.table("t/f")), unix.EINVAL, "no footer")
	l.shFails(`mkdir default/t/_d; cp $OUT/cut default/t/_d/f; mv default/t/_d default/t/d`, "")
	l.wantText(l.errorsLog(), "t/_d: EINVAL: f: the file is Parquet with no footer")
	l.shows(`{ head -c 40 $OUT/f; ls default/t >&4; tail -c +41 $OUT/f; } 4>&1 > default/t/whole; ls default/t; cmp $OUT/f default/t/whole`, "whole")
}

func TestAFileThatDiffersLandsWithAWarning(t *testing.T) {
	l := newLake(t).add("t/p=1/f", "t/p=2/", "../out/same").mount()
	l.write("../out/other", parquetFile(t, "other"))
	l.shows(`cp $OUT/same default/t/p=2/; cat ../.meta/errors.log`, "")
	l.shows(`cp $OUT/other default/t/p=2/; echo a,b > default/t/p=2/x.csv; ls default/t/p=2`, "other same x.csv")
	l.wantText(l.errorsLog(), l.table("t/p=2/other"), "lacks id; adds other", "x.csv", "it is csv, not parquet")
}

func TestHiddenNamesAreOrdinaryFiles(t *testing.T) {
	l := newLake(t).needs("flock").add("t/").mount()
	l.shows(`cd default/t; exec 3> _log; printf a >&3; cat $WH/t/_log; flock 3; flock -n _log true || echo " held"; exec 3>&-; echo b > _log; ls; mv _log log; ls`, "a held log")
	l.shows(`cd default/t; mkdir -p _temporary/0/p=1; echo c | tee _temporary/0/p=1/{f,.f.crc,g}; rm _temporary/0/p=1/g; ls -A _temporary/0/p=1
		mv _temporary/0/p=1 .; ls -A p=1; rm -r _temporary`, "c .f.crc f f")
	l.wantTrash("replaced:default/t/_log")
	l.shows(`mv default/t/p=1/f default/t/p=1/g; ls -A $WH/t/p=1`, ".g.crc g")
}

func TestALargeFileIsWrittenWhole(t *testing.T) {
	l := newLake(t).add("t/").mount()
	content := make([]byte, 20<<20+123)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	l.write("../out/f", content)
	l.shows(`cp -p $OUT/f default/t/f; cmp $OUT/f default/t/f; test $(stat -c %Y $OUT/f) = $(stat -c %Y default/t/f); echo $(( $(stat -c %b $WH/t/f) / 2048 ))`, "20")

	file, err := os.OpenFile(l.table("t/f"), os.O_RDWR, 0)
	must(t, err)
	mapped, err := unix.Mmap(int(file.Fd()), 0, len(content), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	must(t, err)
	copy(mapped[1<<20:], "through a map")
	copy(content[1<<20:], "through a map")
	must(t, errors.Join(unix.Munmap(mapped), file.Close()))
	if l.read(l.disk("t/f")) != string(content) {
		t.Error("the change was not published")
	}
}

func TestAFullDiskChangesNothing(t *testing.T) {
	l := newLake(t)
	l.onTmpfs(l.warehouse, "size=8m").write("t/f", []byte("old"))
	l.mount().sh(`echo gone > default/t/g; rm default/t/g`)
	l.refused(os.WriteFile(l.table("t/f"), make([]byte, 16<<20), 0o644), unix.ENOSPC, "catfs trash empty")
	l.eventually("the staged file to go", func() bool { return l.sh(`ls $WH/.catfs/staging/*`) == "notes" })
	l.sh(`cat /dev/zero > $WH/.filler || true`)
	l.refused(unix.Mkdir(l.table("u"), 0o755), unix.ENOSPC, "free some space")
	l.refused(unix.Rename(l.table("t"), l.table("u")), unix.ENOSPC, "free some space")
	l.refused(unix.Unlink(l.table("t/f")), unix.ENOSPC, "free some space")
	l.shows(`ls default; cat default/t/f`, "t old")
	l.shows(`catfs trash empty; rm $WH/.filler; mv default/t default/u; cat default/u/f`, "1 removal deleted for good, 5 B old")
	l.shows(`cat /dev/zero > $WH/u/big || true; catfs drop u --purge >/dev/null; mkdir default/v; ls default`, "v")
}

func TestAReadOnlyWarehouse(t *testing.T) {
	l := newLake(t)
	l.onTmpfs(l.warehouse, "").add("t/f")
	must(t, unix.Mount("", l.warehouse, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, ""))
	l.mount()
	l.refused(unix.Mkdir(l.table("u"), 0o755), unix.EROFS, "--read-only")
	l.refused(unix.Unlink(l.table("t/f")), unix.EROFS, "--read-only")
	l.refused(os.WriteFile(l.table("t/g"), nil, 0o644), unix.EROFS, "--read-only")
	l.wantFiles("t", "f")
}

func TestALocationOnAnotherDevice(t *testing.T) {
	l := newLake(t)
	l.onTmpfs(l.outside()+"/disk", "").add("../out/disk/e/f").mountOutside()
	l.ok("create", "e", "--location", "out/disk/e", "--property", "catfs.writable=true")
	l.refused(os.WriteFile(l.table("e/g"), nil, 0o644), unix.EXDEV, "another device")
	l.refused(unix.Unlink(l.table("e/f")), unix.EXDEV, "another device")
	l.refused(unix.Mkdir(l.table("e@v"), 0o755), unix.EXDEV, "another device")
	l.shows(`ls default/e; test ! -e default/e@v`, "f")
}

func TestWritersOfOneNameKeepApart(t *testing.T) {
	l := newLake(t).add("t/").mount()
	l.sh(`mkfifo $OUT/in; exec 4<>$OUT/in; dd if=$OUT/in of=default/t/f bs=5 & echo half >&4
		until grep -qs half $WH/.catfs/staging/*/[0-9]*; do sleep 0.01; done
		test ! -e default/t/f; echo whole | cat > default/t/f; kill -9 $!; wait $! || true`)
	l.wantTrash("unpublished:default/t/f")
	l.shows(`cat default/t/f`, "whole")
}

func TestNoAppendIsLostWhenItHasToBeStaged(t *testing.T) {
	l := newLake(t).add("t/").mount()
	l.sh(`cd default; echo h > t/tagged; mkdir t@v; : > t/empty`)
	for name, want := range map[string]string{"tagged": "h B A", "empty": "B A", "new": "B A"} {
		file, err := os.OpenFile(l.table("t/"+name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
		must(t, err)
		_, err = file.WriteString("A\n")
		l.add("../out/").sh(`echo B > $OUT/b; cat $WH/t/` + name + ` $OUT/b > $OUT/both || true; mv $OUT/both $WH/t/` + name)
		must(t, errors.Join(err, file.Close()))
		l.shows(`cat default/t/`+name, want)
	}
	l.shows(`cd default; for w in 1 2 3; do (for i in $(seq 30); do echo $w-$i >> t/log; done) & done
		for i in $(seq 8); do mkdir t@t$i; done; wait; sort -u t/log | wc -l`, "90")
}

func TestBusyNamesGiveNoSpuriousErrors(t *testing.T) {
	l := newLake(t).add("t/p=1/").mount()
	const all = `; for job in $(jobs -p); do wait $job; done`
	l.sh(`cd default/t; echo 0 > f; for w in 1 2 3; do (for i in $(seq 60); do echo $i > f; test -n "$(<f)"; done) & done` + all)
	l.shows(`cd default/t/p=1; for w in 1 2; do (for i in $(seq 60); do echo $i > $w-$i; done) & done
		(cd ../..; for i in $(seq 20); do mv t u; mv u t; done)`+all+`; ls | wc -l`, "120")
}

func TestAWriteFollowsItsTableThroughARenameElsewhere(t *testing.T) {
	l := newLake(t).add("t/p=1/").mount()
	file, err := os.Create(l.table("t/p=1/f"))
	must(t, err)
	_, err = file.WriteString("x")
	l.ok("alter", "t", "--rename", "u")
	must(t, errors.Join(err, file.Close()))
	l.wantFiles("u", "p=1/f")
}

func TestAHiddenFileThatIsPublishedWhileOpenKeepsItsBytes(t *testing.T) {
	l := newLake(t).add("t/").mount()
	file, err := os.Create(l.table("t/.f"))
	must(t, err)
	_, err = file.WriteString("x")
	must(t, errors.Join(err, os.Rename(l.table("t/.f"), l.table("t/f")), file.Truncate(0), file.Close()))
	l.wantTrash("replaced:default/t/f")
}
