package fs

import (
	"errors"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAPanicFailsItsRequestAndNotTheMount(t *testing.T) {
	m := mount(t)
	m.write("good/a.csv")
	m.write("bad/a.csv")
	wantEIO := func(what string, err error) {
		t.Helper()
		if !errors.Is(err, unix.EIO) {
			t.Errorf("%s gave %v, want EIO", what, err)
		}
	}
	_, err := os.ReadDir(m.dir + "/mnt/faulty")
	wantEIO("a catalog that panics as it loads", err)

	// The table is in the kernel's cache, so the first to meet the panic is the directory's worker.
	inside, err := os.OpenRoot(m.table("bad"))
	must(t, err)
	defer func() { _ = inside.Close() }()
	if got := m.names("bad"); got != "a.csv" {
		t.Fatalf("it lists %q", got)
	}
	must(t, os.WriteFile(m.dir+"/bad.panic", nil, 0o644))
	m.write("bad/b.csv")
	const tripwire = "CANNOT-LIST-see-errors.log.parquet"
	m.eventually("the tripwire", func() bool {
		dir, err := inside.Open(".")
		must(t, err)
		defer func() { _ = dir.Close() }()
		names, err := dir.Readdirnames(0)
		return strings.Join(names, " ") == tripwire && errors.Is(err, unix.EIO)
	})
	_, err = inside.Stat(tripwire) // Hadoop leaves out a name that it cannot stat
	must(t, err)
	_, err = inside.Open(tripwire)
	wantEIO("the tripwire", err)
	_, err = inside.Stat("b.csv")
	wantEIO("a file of the table", err)

	m.write("good/b.csv")
	m.eventually("the other table", func() bool { return m.names("good") == "a.csv b.csv" })
	must(t, os.Remove(m.dir+"/bad.panic"))
	m.eventually("the mended table", func() bool { return m.names("bad") == "a.csv b.csv" })
	for _, words := range []string{"level=ERROR", "catfs has a bug", "a bug in bad", "a bug in loading", "faultyCatalog.LoadTable"} {
		if !strings.Contains(m.log(), words) {
			t.Errorf("no %q in the log:\n%s", words, m.log())
		}
	}
}
