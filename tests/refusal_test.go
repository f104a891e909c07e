package tests

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// wantRefusal checks that a directory fails to list, shows no data, and that the log says why.
func (l *lake) wantRefusal(dir string, errno unix.Errno, words string) {
	l.Helper()
	entries, err := os.ReadDir(dir)
	if !errors.Is(err, errno) {
		l.Errorf("listing %s: %v; want %v", dir, err, errno)
	}
	// A reader that ignores the error must find something that it cannot read.
	if inTable := strings.Count(strings.TrimPrefix(dir, l.point), "/") > 2; inTable != (len(entries) == 1) || len(entries) > 1 {
		l.Errorf("%s lists %v", dir, entries)
	}
	for _, e := range entries {
		info, statErr := e.Info()
		if _, err := os.Open(dir + "/" + e.Name()); !errors.Is(err, errno) || statErr != nil || info.Size() == 0 {
			l.Errorf("%s is %v, %v, and opens with %v", e.Name(), info, statErr, err)
		}
	}
	l.wantText(l.errorsLog(), dir, words)
}

func TestTableFormatsAreNeverPlainFiles(t *testing.T) {
	l := newLake(t).add("plain/f", "plain/metadata/notes", "plain/schema/notes", "plain/base_20240101/f", "plain/delta_1_2/f")
	formats := map[string]struct{ marker, title string }{
		"delta":     {"_delta_log/00000000000000000000.json", "a Delta table"},
		"iceberg":   {"metadata/00001-abc.metadata.json", "an Iceberg table"},
		"hudi":      {".hoodie/hoodie.properties", "a Hudi table"},
		"paimon":    {"schema/schema-0", "a Paimon table"},
		"hive-acid": {"delta_0000001_0000001_0000/bucket_00000", "a Hive ACID table"},
	}
	for name, format := range formats {
		l.add(name+"/data/f", name+"/"+format.marker, "holds-"+name+"/p=1/f", "holds-"+name+"/p=2/"+format.marker)
	}
	l.mount()
	for name, format := range formats {
		l.wantRefusal(l.table("holds-"+name+"/p=2"), unix.EOPNOTSUPP, format.title)
		l.fails(1, format.title, "files", "holds-"+name)
		if name == "delta" || name == "iceberg" { // which are read, where they are a whole table
			continue
		}
		l.wantRefusal(l.table(name), unix.EOPNOTSUPP, format.title)
		for _, path := range []string{"/data/f", "/" + format.marker, "/.meta/files.tsv"} {
			if _, err := os.ReadFile(l.table(name + path)); !errors.Is(err, unix.EOPNOTSUPP) {
				t.Errorf("%s%s: %v", name, path, err)
			}
		}
		if d := l.describe(name); d.Format != name || d.Files != nil || !strings.Contains(d.Error, format.title) {
			t.Errorf("%s is described as %+v", name, d)
		}
		if target, err := os.Readlink(l.table(name + "/.meta/location")); err != nil || target != l.disk(name) {
			t.Errorf("its location is %q, %v", target, err)
		}
		for _, args := range [][]string{{"files", name}, {"ls", name}} {
			if r := l.fails(1, format.title, args...); r.stdout != "" {
				t.Errorf("%q printed %q", args, r.stdout)
			}
		}
		l.wantText(l.ok("ls", "default"), name+"\n")
	}
	l.wantFiles("plain", "base_20240101/f", "delta_1_2/f", "f", "metadata/notes", "schema/notes")
}

func TestATableThatChangesFormatUnderAWarmCache(t *testing.T) {
	l := newLake(t).add("t/data/f", "t/metadata/").mount()
	l.wantFiles("t", "data/f")
	l.add("t/metadata/v1.metadata.json")
	l.ok("sync")
	l.wantRefusal(l.table("t"), unix.EIO, "Iceberg")
	if _, err := os.Stat(l.table("t/data/f")); !errors.Is(err, unix.EIO) {
		t.Errorf("a file that the kernel knew: %v", err)
	}
	must(t, os.RemoveAll(l.disk("t/metadata")))
	l.ok("sync")
	l.wantNames(l.table("t"), "data")
}

func TestATableWhereANamespaceShouldBe(t *testing.T) {
	l := newLake(t).add("events/_delta_log/0.json", "events/dt=1/f", "stream/_spark_metadata/", "stream/dt=1/f").mount("layout=plain")
	l.wantRefusal(l.point+"/spark_catalog/events", unix.EOPNOTSUPP, "mount a directory above it")
	l.wantRefusal(l.point+"/spark_catalog/stream", unix.EOPNOTSUPP, "streaming sink")
	l.fails(1, "Delta", "files", "events.`dt=1`")

	l.add("unlinked/dt=1/f")
	must(t, os.Symlink("gone", l.disk("unlinked/_spark_metadata")))
	l.ok("sync")
	l.wantRefusal(l.point+"/spark_catalog/unlinked", unix.EOPNOTSUPP, "unlinked is a streaming sink")
}

func TestAWarehouseThatIsATable(t *testing.T) {
	l := newLake(t).add("_delta_log/0.json", "a=1/b=1/dead").mount("layout=plain")
	l.wantRefusal(l.point+"/spark_catalog/a=1", unix.EOPNOTSUPP, "a Delta table")
}

func TestATablesNameDoesNotBreakItsNamespace(t *testing.T) {
	l := newLake(t).add("base_2026001/f", "schema/f", "../outside/")
	must(t, os.Symlink("../outside", l.disk("metadata")))
	l.mount().wantNames(l.table(""), "base_2026001", "metadata", "schema")
}

func TestARootThatIsMovedTakesItsPermissionAlong(t *testing.T) {
	l := newLake(t).add("t/", "../a/f", "../b/")
	must(t, errors.Join(os.Symlink("a", l.dir+"/current"), os.Symlink("b", l.dir+"/next"), os.Symlink(l.dir+"/a/f", l.disk("t/f"))))
	l.mount("allowed_roots="+l.dir+"/current").wantFiles("t", "f")
	must(t, os.Rename(l.dir+"/next", l.dir+"/current"))
	l.ok("sync")
	l.wantRefusal(l.table("t"), unix.EACCES, "allowed_roots")
}

func TestASymlinkDoesNotGetRoundAFormat(t *testing.T) {
	l := newLake(t).add("ice/data/f", "ice/metadata/v1.metadata.json", "sink/p=1/orphan", "sink/_spark_metadata/", "t/")
	must(t, errors.Join(os.Symlink("ice/data", l.disk("alias")), os.Symlink("../sink/p=1", l.disk("t/p=1"))))
	l.mount().wantRefusal(l.table("alias"), unix.EOPNOTSUPP, "an Iceberg table")
	l.wantRefusal(l.table("t/p=1"), unix.EOPNOTSUPP, "link to the whole table")
}

func TestSymlinksThatMultiplyAreRefused(t *testing.T) {
	l := newLake(t).add("t/0/f")
	for i := range 30 {
		l.add(fmt.Sprintf("t/%d/", i+1))
		for _, name := range []string{"a", "b"} {
			must(t, os.Symlink(fmt.Sprint("../", i), l.disk(fmt.Sprintf("t/%d/%s", i+1, name))))
		}
	}
	l.mount().fails(1, "in over 100 ways", "files", "t")
}

func TestAnUnreadableDirectoryIsAnError(t *testing.T) {
	l := newLake(t).add("t/p=1/f", "t/p=2/f").mount()
	l.wantFiles("t", "p=1/f", "p=2/f")
	for _, mode := range []os.FileMode{0, 0o444, 0o111} {
		must(t, os.Chmod(l.disk("t/p=2"), mode))
		l.ok("sync")
		l.wantRefusal(l.table("t/p=2"), unix.EACCES, "let the user who runs catfs read it")
		l.fails(1, "p=2: permission denied", "files", "t")
		if d := l.describe("t"); d.Files != nil || d.Error == "" {
			t.Errorf("described as %+v", d)
		}
	}
	must(t, os.Chmod(l.disk("t/p=2"), 0o755))
	l.wantFiles("t", "p=1/f", "p=2/f")
}

func TestTheTripwireMatchesTheTablesGlob(t *testing.T) {
	l := newLake(t).add("own/a.c000.csv.gz", "own/.hoodie/", "sibling/p=1/.hoodie/", "sibling/p=2/q=1/a.json", "none/.hoodie/0.json").mount()
	for dir, want := range map[string]string{"own": ".csv.gz", "sibling/p=1": ".json", "none": ".parquet"} {
		if entries, _ := os.ReadDir(l.table(dir)); len(entries) != 1 || entries[0].Name() != "CANNOT-LIST-see-errors.log"+want {
			t.Errorf("%s lists %v", dir, entries)
		}
	}
}

func TestAWarehouseThatVanishesAndReturns(t *testing.T) {
	l := newLake(t).add("t/f").mount()
	l.wantFiles("t", "f")
	must(t, os.Rename(l.warehouse, l.dir+"/away"))
	l.ok("sync")
	l.wantRefusal(l.point+"/spark_catalog", unix.EIO, "does not exist")
	l.wantText(l.ok("status"), "nothing in "+l.warehouse+" can be listed")
	if _, err := os.Stat(l.table("t/f")); !errors.Is(err, unix.EIO) {
		t.Errorf("a file of the missing warehouse: %v", err)
	}
	l.add("../away/t/g")
	must(t, os.Rename(l.dir+"/away", l.warehouse))
	l.wantFiles("t", "f", "g")
}

func TestTheErrorLogIsBounded(t *testing.T) {
	l := newLake(t).add("t/.hoodie/").mount()
	for i := range 1200 {
		_, _ = os.Stat(l.table("t/" + strings.Repeat("x", i%200) + "\n" + string(rune('a'+i/200))))
	}
	if lines := strings.Split(strings.TrimSpace(l.errorsLog()), "\n"); len(lines) != 1000 || !strings.Contains(lines[999], `x\nf"`) {
		t.Errorf("%d lines, and the last is %s", len(lines), lines[len(lines)-1])
	}
}
