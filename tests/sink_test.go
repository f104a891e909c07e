package tests

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// commit writes a batch of a streaming log as Spark does: whole, and then renamed into place.
func (l *lake) commit(sink, batch string, files ...string) {
	text := "v1"
	for _, file := range files {
		uri := url.URL{Scheme: "file", Path: l.disk(sink + "/" + file)}
		text += fmt.Sprintf("\n"+`{"path":%q,"size":1,"isDir":false,"action":"add"}`, uri.String())
	}
	l.write(sink+"/_spark_metadata/.tmp", []byte(text))
	must(l.T, os.Rename(l.disk(sink+"/_spark_metadata/.tmp"), l.disk(sink+"/_spark_metadata/"+batch)))
}

func TestASinkListsWhatItsLogNames(t *testing.T) {
	l := newLake(t).add("s/p=a b%2Fc/0", "s/p=a b%2Fc/orphan", "s/p=2/1", "s/p=3/orphan", "s/_spark_metadata/").mount()
	l.wantFiles("s")
	l.commit("s", "0", "p=a b%2Fc/0")
	l.wantFiles("s", "p=a b%2Fc/0")
	l.wantNames(l.table("s"), "p=a b%2Fc")
	for _, path := range []string{"_spark_metadata", "p=a b%2Fc/orphan", "p=2"} {
		if _, err := os.Stat(l.table("s/" + path)); !errors.Is(err, unix.ENOENT) {
			t.Errorf("%s: %v", path, err)
		}
	}
	l.wantText(l.ok("files", "s", "--skipped"), "orphan\tthe streaming log does not name it")

	l.commit("s", "1", "p=2/1", "p=a b%2Fc/orphan")
	l.wantFiles("s", "p=2/1", "p=a b%2Fc/0", "p=a b%2Fc/orphan")
	l.commit("s", "10", "p=3/orphan")
	l.commit("s", "9.compact", "p=2/1")
	l.wantFiles("s", "p=2/1", "p=3/orphan")

	must(t, os.Rename(l.disk("s"), l.disk("moved")))
	l.wantFiles("moved", "p=2/1", "p=3/orphan")
	l.wantText(l.describe("moved").warned(), "names files under "+l.disk("s"))
}

func TestABrokenSinkIsAnError(t *testing.T) {
	l := newLake(t).add("gap/f", "late/f", "lost/f", "torn/f", "newer/f", "blank/f")
	l.commit("gap", "0", "f")
	l.commit("gap", "2")
	l.commit("late", "3", "f")
	l.commit("lost", "0", "f", "g")
	l.write("torn/_spark_metadata/0", []byte("v1\n{\"path\":\"file:///"))
	l.write("newer/_spark_metadata/0", []byte("v2\n"))
	l.write("blank/_spark_metadata/0", nil)
	l.mount()
	l.wantRefusal(l.table("gap"), unix.EIO, "has no batch 1")
	l.wantRefusal(l.table("late"), unix.EIO, "has no batch 0")
	l.wantRefusal(l.table("lost"), unix.EIO, "lost/g, which is missing")
	l.wantRefusal(l.table("torn"), unix.EIO, "line 2")
	l.wantRefusal(l.table("newer"), unix.EOPNOTSUPP, "only v1")
	l.wantRefusal(l.table("blank"), unix.EIO, "it is empty")
	l.add("lost/g")
	l.wantFiles("lost", "f", "g")
}
