package tests

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestRestoreUndoesRmOfANamespace(t *testing.T) {
	l := newLake(t).add("n.db/found/p=1/f", "n.db/found/p=1/.f.crc", "n.db/found/_SUCCESS", "n.db/found/\xff%41", "../out/e/").mountOutside()
	l.sh(`catfs alter n --namespace --property owner=ops; catfs create n.t --columns 'a string' --property k=v; catfs create n.e --location $OUT/e
		echo first > n/t/f; echo stale > n/t/g; mkdir n/t@v n/found@w; echo second > n/t/f; rm n/t/g; chmod 750 n/t; chmod 600 n/t/f`)
	const state = `cat n/.meta/namespace.toml n/*/.meta/table.{toml,json} n/t@v/* n/found@w/p=1/f | md5sum
		cd $WH; find n.db -printf '%p %m\n' | sort; find n.db -type f -printf '%p %T@ ' -exec md5sum {} \; | sort`
	before := l.sh(state)
	l.shows(`rm -rf n; ls; test ! -e n/t@v; ls $WH`, "default")
	l.shows(`catfs restore n`, "9 items restored from 1 removal")
	l.shows(state, before)
	l.wantTrash("replaced:n/t/f | removed:n/t/g")
}

func TestChoosingWhatToRestore(t *testing.T) {
	l := newLake(t).add("t/p=1/a", "t/p=1/.a.crc", "t/p=1/b", "t/p=2/c", "t/p=2/d").mount()
	l.shows(`rm default/t/p=2/c; rm default/t/p=2/d; rm -r default/t/p=1; mv default/t default/u; catfs restore default/u/p=1/a; ls -A $WH/u/p=1`,
		"3 items restored from 1 removal .a.crc a")
	l.wantTrash("removed:default/u/p=2/c | removed:default/u/p=2/d | removed:default/u/p=1/b")
	l.ok("restore", "--id", l.trash()[0].ID)
	l.fails(1, "no such removal", "restore", "u", "--since", "2999-01-01")
	l.fails(2, "how long ago", "restore", "u", "--since", "soon")
	l.ok("restore", "u", "--since", "1h")
	l.wantFiles("u", "p=1/a", "p=1/b", "p=2/c", "p=2/d")
	l.fails(1, "the trash has nothing", "restore", "u")
}

func TestRestoreNeverOverwrites(t *testing.T) {
	l := newLake(t).add("t/").mount()
	l.sh(`cd default/t; echo old | tee f g .f.crc; rm f g; echo new > f`)
	l.wantText(l.fails(1, "never overwrites", "restore", "t").stdout, "t/f: something else has that name")
	l.shows(`cd default/t; cat f g; test ! -e .f.crc; mv f h; catfs restore . >/dev/null; cat f .f.crc`, "new old old old")

	l.sh(`rm -r default/t; mkdir default/t`)
	l.fails(1, "another table is named", "restore", "t")
	l.shows(`mv default/t default/u; catfs restore default/t >/dev/null; ls default/t`, "f g h")
}

func TestAJobThatOverwritesItsOwnOutputStartsAnotherRemoval(t *testing.T) {
	l := newLake(t).add("t/first").mount()
	for _, name := range []string{"second", "third"} {
		must(t, errors.Join(os.RemoveAll(l.table("t")), os.Mkdir(l.table("t"), 0o755), os.WriteFile(l.table("t/"+name), []byte(name), 0o644)))
	}
	l.wantTrash("removed:default/t/first removed:default/t | removed:default/t/second removed:default/t")
	l.ok("restore", "t")
	l.wantFiles("t", "second", "third")
}

func (l *lake) age(removal removalJSON, by time.Duration) {
	l.Helper()
	then := time.Now().Add(-by)
	must(l.T, os.Chtimes(l.disk(".catfs/trash/"+removal.ID+"/manifest.jsonl"), then, then))
}

func TestTheTrashKeepsToItsLimits(t *testing.T) {
	l := newLake(t).add("t/").mount()
	l.sh(`cd default; mkdir gone; echo x > gone/f; mkdir gone@v; rm -r gone; for f in a b c d; do head -c 1000 /dev/zero > t/$f; rm t/$f; done`)
	if held := l.status().Trash; held.Bytes != 4002 || held.Removals != 5 {
		t.Errorf("status shows %+v", held)
	}
	for i, days := range []int{8, 3, 2} {
		l.age(l.trash()[i], time.Duration(days)*24*time.Hour)
	}
	for _, step := range []struct{ limit, left string }{
		{"1GiB", "removed:default/t/a | removed:default/t/b | removed:default/t/c | removed:default/t/d"},
		{"3500", "removed:default/t/b | removed:default/t/c | removed:default/t/d"},
		{"0%", "removed:default/t/c | removed:default/t/d"},
	} {
		l.ok("unmount", l.point)
		l.mount("trash.max_size=" + step.limit).wantTrash(step.left)
	}
	l.wantNames(l.disk(".catfs/tags"))
	l.shows(`catfs trash empty --older-than 1h; catfs trash empty --id `+l.trash()[0].ID, "0 removals deleted for good, 0 B 1 removal deleted for good, 1000 B")
	l.ok("unmount", l.point)
	l.mount("trash.retention=1s").sh(`echo x > default/t/e; rm default/t/e`)
	l.wantTrash("")
}

func TestATagIsHardLinksThatNoWriteChanges(t *testing.T) {
	l := newLake(t).add("t/p=1/").mount()
	l.sh(`cd default/t; for f in a b c d e f g h; do echo $f > p=1/$f; done; touch _SUCCESS; mkdir ../t@v`)
	if !os.SameFile(l.stat(l.disk("t/p=1/a")), l.stat(l.sh(`readlink default/t@v/.meta/location`)+"/p=1/a")) {
		t.Error("the tag is a copy")
	}
	const state = `cd default/t@v; find . -printf '%p %m %s %T@\n' | sort; cat p=1/*; test ! -e _SUCCESS`
	before := l.sh(state)
	l.shows(`cd default/t/p=1; echo x > a; echo x >> b; truncate -s 0 c; chmod 600 d; touch -d 2020-01-01 e; rm f; mv g _g; echo x >> _g
		echo x | dd of=h conv=notrunc status=none; stat -c %a d; cat b _g h`, "600 b x g x x")
	l.shows(state, before)
	l.shows(`ls default; cut -f1,4 default/t/.meta/versions.tsv; catfs files default/t@v | wc -l`, "t path files t@v 8 8")
	for _, err := range []error{
		os.WriteFile(l.table("t@v/p=1/a"), nil, 0o644), os.WriteFile(l.table("t@v/_new"), nil, 0o644), unix.Unlink(l.table("t@v/p=1/a")),
		os.Chmod(l.table("t@v/p=1/a"), 0), unix.Mkdir(l.table("t@v/d"), 0o755), unix.Rename(l.table("t@v/p=1/a"), l.table("t/a")),
	} {
		l.refused(err, unix.EROFS, "a tag never changes")
	}
	for _, name := range []string{"v1", "2026-01-01", "a b"} {
		l.refused(unix.Mkdir(l.table("t@"+name), 0o755), unix.EINVAL, "cannot name a tag")
	}
	l.shFails(`mkdir default/absent@v`, "No such file")
	l.sh(`rmdir default/t@v; test ! -e default/t@v; catfs restore default/t@v`)
	l.shows(state, before)
}

func TestAnAppendThatWasOpenBeforeTheTag(t *testing.T) {
	l := newLake(t).add("t/").mount()
	l.shows(`cd default; echo a > t/f; exec 3>> t/f; echo b >&3; mkdir t@v; echo c >&3; exec 3>&-; cat t@v/f; echo -; cat t/f`, "a b - a b c")
}

func TestATaggedFileThatIsChangedBehindTheMount(t *testing.T) {
	l := newLake(t).add("t/f", "t/g").mount()
	l.sh(`mkdir default/t@v; cat default/t@v/f >/dev/null; catfs check t; echo x >> $WH/t/f; rm $WH/t/g; cat default/t@v/g >/dev/null`)
	_, err := os.ReadFile(l.table("t@v/f"))
	l.refused(err, unix.EIO, "changed in place behind the mount")
	l.wantText(l.fails(1, "1 error", "check", l.table("t@v")).stdout, "t@v/f")
}

func TestARecursiveDeleteStaysWholeAfterItsProcessHasWritten(t *testing.T) {
	l := newLake(t).add("t/old", "t/a", "t/z").mount()
	long := time.Now().Add(-time.Hour)
	must(t, errors.Join(os.Remove(l.table("t/old")), os.WriteFile(l.table("t/new"), []byte("x"), 0o644), os.Chtimes(l.table("t/new"), long, long)))
	for _, name := range []string{"a", "new", "z", ""} {
		must(t, os.Remove(l.table("t/"+name)))
	}
	l.ok("restore", "t")
	l.wantFiles("t", "a", "new", "z")
}

func TestAnOverwrittenDefinitionComesBackByItsID(t *testing.T) {
	l := newLake(t).mount()
	l.sh(`catfs create t --columns 'a int' --property k=v; catfs alter t --property added=1; cp default/t/.meta/table.toml $OUT/before
		echo 'format = "csv"' > default/t/.meta/table.toml`)
	l.wantTrash("redefined:default/t")
	l.fails(1, "--id", "restore", "t")
	l.sh(`catfs restore --id ` + l.trash()[0].ID + `; cmp $OUT/before default/t/.meta/table.toml`)
	l.wantTrash("redefined:default/t")
}

func TestWhatLeftAPurgedTableStaysOutOfItsSuccessor(t *testing.T) {
	l := newLake(t).add("t/f").mount()
	l.shFails(`rm default/t/f; catfs drop t --purge; mkdir default/t; catfs restore t`, "another table is named")
}

func TestATagsOldNameIsGoneWhenTheRenameReturns(t *testing.T) {
	l := newLake(t).add("t0/f").mount()
	must(t, os.Mkdir(l.table("t0@v"), 0o755))
	for i := range 200 {
		from, to := l.table(fmt.Sprint("t", i)), l.table(fmt.Sprint("t", i+1))
		l.stat(from + "@v")
		must(t, unix.Rename(from, to))
		for start := time.Now(); time.Since(start) < time.Duration(i)*2*time.Microsecond; { // to meet each stage of the background work
			runtime.Gosched()
		}
		if _, err := os.Stat(from + "@v"); !errors.Is(err, unix.ENOENT) {
			t.Fatalf("round %d: %v", i, err)
		}
	}
}
