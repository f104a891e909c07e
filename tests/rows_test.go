package tests

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func (l *lake) addIDs(path string, ids ...int64) *lake {
	l.write(path, parquetFileOf(l.T, "id", ids...))
	return l
}

func (l *lake) wantUnreadable(path string, errno unix.Errno, words string) {
	l.Helper()
	_, err := os.ReadFile(l.table(path))
	l.refused(err, errno, words)
}

func (l *lake) derivedFilesMade() int {
	return decode[struct{ Derived struct{ Made int } }](l.T, l.ok("status", "--json")).Derived.Made
}

func gzipOf(t *testing.T, text string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := io.WriteString(w, text)
	must(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

func TestRowFilesWorkWithTheUsualTools(t *testing.T) {
	ids := make([]int64, 40_000)
	for i := range ids {
		ids[i] = int64(i)
	}
	l := newLake(t).addIDs("t/p=a/f", ids...).addIDs("t/p=b/f", -1).mount()
	l.shows(`cd default/t/.meta; ls | grep csv; wc -l < head.csv; sed -n '1,2p;$p' head.csv`, "head.csv 21 id,p 0,a 19,a")
	if made := l.derivedFilesMade(); made != 0 {
		t.Errorf("a head made %d files", made)
	}
	l.shows(`cd default/t/.meta; wc -l < rows.csv; grep b rows.csv rows.jsonl; cp rows.csv $OUT; tar cf - rows.csv | tar xOf - | cmp - $OUT/rows.csv
		catfs cat t | cmp - $OUT/rows.csv; catfs cat t --format jsonl | cmp - rows.jsonl; catfs head t | cmp - head.csv; stat -c '%s %A' rows.csv`,
		`40002 rows.csv:-1,b rows.jsonl:{"id":-1,"p":"b"} 308900 -r--r--r--`)
	if made := l.derivedFilesMade(); made != 2 {
		t.Errorf("two files were made %d times", made)
	}
	l.shows(`rm -r $HOME/.cache; tail -1 default/t/.meta/rows.csv`, "-1,b")
	l.shFails(`echo x > default/t/.meta/rows.csv`, "rows.csv")
	if r := l.runCommand(l.shell(`catfs cat t | head -1 || echo ${PIPESTATUS[0]}`)); r.stdout != "id,p\n141\n" || r.stderr != "" {
		t.Errorf("with a reader that stops: %+v", r)
	}
}

func TestCatAndHeadTakeATableAPartitionOrAFile(t *testing.T) {
	l := newLake(t).addIDs("t/k=007/a", 1, 2).addIDs("t/k=007/b", 3).addIDs("t/k=007/_hidden", 9).addIDs("t/k=x/a", 4).mount()
	for script, want := range map[string]string{
		"catfs cat t":                                "id,k 1,007 2,007 3,007 4,x",
		"catfs cat default/t/k=007":                  "id,k 1,007 2,007 3,007",
		"catfs cat default/t/k=007/b --json":         `{"id":3,"k":"007"}`,
		"catfs head default/t/k=007/_hidden":         "id,k 9,007",
		"catfs head default/t/k=007/a -n 1":          "id,k 1,007",
		"catfs head t -n 3":                          "id,k 1,007 2,007 3,007",
		"catfs head t -n 0":                          "id,k",
		"catfs head t -n 2 --where 'id > 2'":         "id,k 3,007 4,x",
		`catfs cat t --where "k = 'x' or id = 1"`:    "id,k 1,007 4,x",
		"catfs cat default/t/k=007/a --where 'id=2'": "id,k 2,007",
	} {
		l.shows(script, want)
	}
	l.shows(`mkdir default/t@v; rm default/t/k=007/*; catfs head t --at v -n 1; tail -n 2 default/t@v/.meta/rows.csv; catfs cat t`, "id,k 1,007 3,007 4,x id,k 4,x")
	l.fails(1, "nope", "cat", "t", "--where", "nope = 1")
	l.fails(1, "name a table", "cat", "default")
	l.fails(2, "write csv or jsonl", "cat", "t", "--format", "xml")
	l.fails(2, "choose one", "cat", "t", "--format", "csv", "--json")
	l.fails(2, "0 or more", "head", "t", "-n", "-1")
	l.fails(2, "it is empty", "cat", "t", "--where", "")
}

func TestHeadListsOnlyWhatItNeeds(t *testing.T) {
	l := newLake(t)
	for i := range 30 {
		l.addIDs(fmt.Sprintf("t/a=%d/b=1/f", 10+i), make([]int64, 15)...)
	}
	l.write("t/a=39/b=1/f", []byte("PAR1\x00"))
	l.addIDs("deep/a=1/b=007/f", 1).addIDs("deep/a=2/b=x/f", 2).addIDs("vacant/b=007/f", 1).add("vacant/b=x/").mount()
	l.sh("ls default")
	before := l.status().Cache.Entries
	l.shows(`uniq -c default/t/.meta/head.csv`, "1 id,a,b 15 0,10,1 5 0,11,1")
	if listed := l.status().Cache.Entries - before; listed > 6 {
		t.Errorf("it listed %d directories", listed)
	}
	l.shows(`catfs head deep -n 1; catfs head vacant; catfs cat vacant`, "id,a,b 1,1,007 id,b 1,7 id,b 1,7")
}

func TestRowsAreFresh(t *testing.T) {
	l := newLake(t)
	l.write("t/a.csv", []byte("n\n0\n"))
	l.mount()
	inodes := map[string]bool{}
	for i := range 6 { // in place, at the same size, and with the time set back
		text := fmt.Sprintf("n\n%d\n", i)
		l.write("t/a.csv", []byte(text))
		must(t, unix.Utimes(l.disk("t/a.csv"), make([]unix.Timeval, 2)))
		if all, head := l.read(l.table("t/.meta/rows.csv")), l.read(l.table("t/.meta/head.csv")); all != text || head != text {
			t.Fatalf("got %q and %q; want %q", all, head, text)
		}
		inodes[fmt.Sprint(l.stat(l.table("t/.meta/rows.csv")).Sys().(*syscall.Stat_t).Ino)] = true
	}
	if len(inodes) != 6 {
		t.Errorf("six contents had %d inodes", len(inodes))
	}
	l.shows(`cd default/t; exec 3< .meta/rows.csv; printf 'n\n6\n' > $OUT/b.csv; cp $OUT/b.csv .; cat .meta/rows.csv - <&3; cd ../..
		catfs create d --format csv --columns 'm string' > /dev/null; cp $OUT/b.csv default/d; cat default/d/.meta/rows.jsonl
		catfs alter d --option header=false > /dev/null; cat default/d/.meta/rows.jsonl`, `n 5 6 n 5 {"m":"6"} {"m":"n"} {"m":"6"}`)
}

func TestADeclaredFormatBeatsAName(t *testing.T) {
	l := newLake(t).mount()
	l.sh(`catfs create t --format json`)
	l.write("t/a.log", []byte(`{"a":1}`))
	l.shows(`catfs cat t`, "a 1")
}

func TestRowsOfDelta(t *testing.T) {
	l := newLake(t)
	l.commitDelta("t", 0, partitionedDelta,
		l.data("t", "a.parquet", inPartition(`"1"`)+l.vector("t/a", 0), 1, 2), l.data("t", "b.parquet", inPartition("null")+l.vector("t/b", 1), 3, 4))
	l.mount().shows(`catfs head t -n 1`, "id,p 2,1")
	if made := l.derivedFilesMade(); made != 1 {
		t.Errorf("one row took %d rewritten files", made)
	}
	l.shows(`cat default/t/.meta/rows.csv; catfs cat default/t/p=1; catfs cat default/t/p=1/*`, "id,p 2,1 3, id,p 2,1 id,p 2,1")
	l.commitDelta("t", 1, l.data("t", "c.parquet", inPartition(`"0"`), 5))
	l.shows(`catfs sync; cat default/t/.meta/rows.csv; catfs cat t --at v0 --where 'p is null'`, "id,p 5,0 2,1 3, id,p 3,")
}

func TestTablesWithNoRowsToShow(t *testing.T) {
	l := newLake(t).add("empty/", "vacant/p=1/").addIDs("corrupt/a", 1)
	l.write("orc/p=1/a.orc", []byte("ORC\x00\x0a"))
	whole := parquetFileOf(t, "id", 2)
	l.write("corrupt/b", append(append(whole[:4:4], make([]byte, 8)...), whole[12:]...))
	cut := gzipOf(t, "n\n1\n2\n")
	l.write("cut/a.csv.gz", cut[:len(cut)-3])
	l.mount().sh(`catfs create declared --columns 'a int' --partition-columns 'p int'`)
	l.shows(`cd default; ls -l {orc,corrupt,cut,empty}/.meta | grep -c head.csv; cp -r orc/.meta $OUT/1; cp -r empty/.meta $OUT/2
		cat empty/.meta/{head,rows}.csv declared/.meta/{head.csv,rows.jsonl} vacant/.meta/{head,rows}.csv; catfs cat empty`, "3 a,p p p")
	for _, name := range []string{"head.csv", "rows.csv", "rows.jsonl"} {
		l.wantUnreadable("orc/.meta/"+name, unix.EOPNOTSUPP, "ORC has no preview")
		l.wantUnreadable("corrupt/.meta/"+name, unix.EIO, "the rows of b cannot be read")
		l.wantUnreadable("cut/.meta/"+name, unix.EIO, "the rows of a.csv.gz cannot be read")
	}
	l.fails(1, "ORC has no preview", "head", "orc")
	if r := l.run("cat", "corrupt"); r.code != 1 || r.stdout != "id\n1\n" || !strings.Contains(r.stderr, "column id: the page at byte") {
		t.Errorf("%+v", r)
	}
	l.addIDs("corrupt/b", 2).shows(`cat default/corrupt/.meta/{head,rows}.csv`, "id 1 2 id 1 2")
}

func TestRowsPastMaxText(t *testing.T) {
	l := newLake(t).addIDs("t/f", 1, 2)
	l.write("json/a.json", []byte(`{"a":"the fault after this is never reached"} {`))
	l.mount("cache.max_text=7").shows(`cat default/t/.meta/rows.csv; catfs cat t --json`, `id 1 2 {"id":1} {"id":2}`)
	l.wantUnreadable("t/.meta/rows.jsonl", unix.EFBIG, "`catfs cat`")
	l.wantUnreadable("json/.meta/rows.csv", unix.EFBIG, "`catfs cat`")
}

func TestSlowRowsStallNothingElse(t *testing.T) {
	l := newLake(t).addIDs("t/f", 1)
	l.write("slow/a.csv.gz", append(gzipOf(t, "a,b\n1,2\n"), bytes.Repeat(gzipOf(t, strings.Repeat("\n", 1<<20)), 10_000)...))
	l.commitDelta("log", 0, flatDelta, l.data("log", "a.parquet", l.vector("log/v", 0), 1, 2))
	l.mount()
	ended := make(chan error)
	for _, name := range []string{"rows.csv", "rows.jsonl"} {
		go func() {
			_, err := os.Stat(l.table("slow/.meta/" + name))
			ended <- err
		}()
	}
	l.eventually("both to be begun", func() bool {
		unfinished, _ := filepath.Glob(l.dir + "/.cache/catfs/derived/*.tmp")
		return len(unfinished) == 2
	})
	l.shows(`catfs sync; cat default/{t,log}/.meta/rows.csv; grep -c gz default/slow/.meta/files.tsv`, "id 1 id 2 1")
	select {
	case err := <-ended:
		t.Fatalf("the others waited for it: %v", err)
	default:
	}
	must(t, os.Truncate(l.disk("slow/a.csv.gz"), 20))
	for range 2 {
		if err := <-ended; !errors.Is(err, unix.EIO) {
			t.Errorf("a file that was cut while it was read gave %v", err)
		}
	}
}

func TestHeadOnATerminal(t *testing.T) {
	l := newLake(t)
	l.write("t/a.json", []byte(`{"n":1,"s":"\u001b[2J and more than fits"}`))
	l.mount()
	onTerminal := func(args ...string) string {
		screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
		must(t, err)
		defer func() { _ = screen.Close() }()
		fd := int(screen.Fd())
		number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
		must(t, errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0), unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: 16})))
		terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
		must(t, err)
		command := l.command(args...)
		command.Stdout = terminal
		must(t, errors.Join(command.Run(), terminal.Close()))
		shown, _ := io.ReadAll(screen) // it ends with EIO
		return strings.ReplaceAll(string(shown), "\r", "")
	}
	if got := onTerminal("head", "t"); got != "n  s\n─  ─────────────\n1  \\x1b[2J and …\n" {
		t.Errorf("head shows %q", got)
	}
	if got := onTerminal("cat", "t"); got != "n,s\n1,\\u001B[2J and more than fits\n" {
		t.Errorf("cat shows %q", got)
	}
}

func TestAsRootRowsAreOnlyForWhoCanReadTheirFiles(t *testing.T) {
	l := newSharedLake(t).addIDs("open/f", 1).addIDs("file/f", 1).addIDs("dir/p=1/f", 1).addIDs("gone/f", 1).addIDs("gone/g", 2)
	l.addIDs("broken/a/f", make([]int64, 20)...).add("broken/b/.hoodie/", "broken/b/.hoodie/hoodie.properties")
	l.commitDelta("log", 0, flatDelta, l.data("log", "closed/a.parquet", "", 1))
	l.mayOverrideModes = true
	l.mountWith("--allow-other").sh(fmt.Sprintf(`cd $WH; chown -R %d file dir gone broken log; chmod 600 file/f gone/f broken/a/f; chmod 700 dir/p=1 log/closed
		mkdir $CATFS_MOUNT/spark_catalog/default/file@v; catfs sync`, alice))
	may := func(user uint32, script string) bool { return l.runCommand(as(user, l.shell(script))).code == 0 }
	if !may(bob, "cat default/open/.meta/{head,rows}.csv") {
		t.Errorf("bob may not read what is open to all\n%s", l.errorsLog())
	}
	for _, path := range strings.Fields(l.sh(`echo default/{file,file@v,dir,log}/.meta/{head.csv,rows.csv,rows.jsonl} default/broken/.meta/head.csv`)) {
		if !may(alice, "cat "+path) || may(bob, "cat "+path) {
			t.Errorf("%s should open for alice, and not for bob\n%s", path, l.errorsLog())
		}
	}
	// A descriptor that only names the file keeps it after its source has left the table.
	fd, err := unix.Open(l.table("gone/.meta/rows.csv"), unix.O_PATH|unix.O_CLOEXEC, 0)
	must(t, err)
	held := os.NewFile(uintptr(fd), "rows.csv")
	defer func() { _ = held.Close() }()
	l.sh(`rm $WH/gone/f; catfs sync`)
	reopen := as(bob, l.shell("cat default/gone/.meta/head.csv /dev/fd/3"))
	reopen.ExtraFiles = []*os.File{held}
	if r := l.runCommand(reopen); r.stdout != "id\n2\n" {
		t.Errorf("bob got %+v", r)
	}
}

func TestDeclaredNamesTellAHeaderFromARow(t *testing.T) {
	l := newLake(t).mount()
	const read = `show() { catfs create $1 --format csv --columns 's string' "${@:3}" >/dev/null; printf "$2" > default/$1/a.csv
		catfs cat $1; jq -r .options.header default/$1/.meta/table.json; }; show `
	l.shows(read+`one 'hello\n'`, "s hello false")
	l.shows(read+`two 'hello\nworld\n'`, "s hello world false")
	l.shows(read+`named 'S\nworld\n'`, "s world true")
	l.shows(read+`typed 'total\n1\n2\n'`, "s 1 2 true")
	l.shows(read+`told 'hello\nworld\n' --option header=true`, "s world true")
}
