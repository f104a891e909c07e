package tests

import (
	"database/sql"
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

// configure saves the config file, whose relative paths start at the lake's directory.
func (l *lake) configure(lines ...string) {
	l.write("../lake.toml", []byte(strings.Join(lines, "\n")))
}

func (l *lake) mountConfigured(lines ...string) *lake {
	l.configure(lines...)
	return l.serve(l.command("mount", "-f", "--config", "lake.toml", "--metrics", "0", "wh", "mnt"))
}

// reload checks what `catfs reload` says of a config, with one space between its words.
func (l *lake) reload(want string, lines ...string) {
	l.Helper()
	l.configure(lines...)
	if got := strings.Join(strings.Fields(l.ok("reload"))[2:], " "); got != want {
		l.Errorf("the reload says %q, and should say %q", got, want)
	}
}

func TestAReloadShowsAtOnceAndLeavesTheRestWarm(t *testing.T) {
	l := newLake(t).add("t/p=1/f", "../a/t/a", "../b/t/b", "../c/t/c").mountConfigured(`catalog.x.warehouse = "a"`, `catalog.gone.warehouse = "c"`)
	l.shows("cd ..; find . -type f | sort; [ ! -e new ]", "./gone/default/t/c ./spark_catalog/default/t/p=1/f ./x/default/t/a")
	inside, err := os.Open(l.table("t"))
	must(t, err)
	defer func() { _ = inside.Close() }()
	left, err := os.Open(l.point + "/x/default/t")
	must(t, err)
	defer func() { _ = left.Close() }()

	before := l.status()
	l.reload("added new changed x removed gone", `catalog.x.warehouse = "b"`, `catalog.new.warehouse = "c"`, `default_catalog = "new"`)
	l.shows("find . -type f", "./default/t/p=1/f")
	if after := l.status(); after.Cache.Misses != before.Cache.Misses || after.Kernel.Requests["readdir"] != before.Kernel.Requests["readdir"] {
		t.Errorf("a catalog that did not change was read again: %+v, then %+v", before, after)
	}
	if names, err := inside.Readdirnames(0); err != nil || len(names) != 1 {
		t.Errorf("a directory that was open lists %q, %v", names, err)
	}
	if names, err := left.Readdirnames(0); !errors.Is(err, unix.ESTALE) {
		t.Errorf("a directory of the old catalog lists %q, %v", names, err)
	}
	l.shows("cd ..; find . -type f | sort; [ ! -e gone ]", "./new/default/t/c ./spark_catalog/default/t/p=1/f ./x/default/t/b")
	l.wantText(l.ok("files", "t"), "/new/default/t/c")
	l.wantText(l.read(l.point+"/.meta/duckdb.sql"), "/new/default/t")
	l.add("../b/t/later").eventually("a new file of the changed catalog", func() bool { return l.sh("ls ../x/default/t") == "b later" })

	watcher := l.watch() // only now, as it reads each catalog that comes
	l.configure(`catalog.gone.warehouse = "c"`)
	must(t, l.daemon.Process.Signal(unix.SIGHUP))
	l.eventually("SIGHUP to reload", func() bool { return l.sh("ls ..") == "gone spark_catalog" })
	for seen := ""; !strings.Contains(seen, "new") || !strings.Contains(seen, "gone"); {
		seen += watcher.next().String()
	}
	if got := l.metric(`catfs_reloads_total{result="succeeded"}`); got != 2 {
		t.Errorf("%v reloads", got)
	}
}

func TestABadConfigChangesNothing(t *testing.T) {
	const good = `catalog.x.warehouse = "a"`
	l := newLake(t).add("../a/t/a", "../b/").mountConfigured(good)
	const more = "catalog.more.warehouse = \"b\"\nlog.level = \"error\"\n"
	bad := map[string]string{
		good + "\n[cache":                   "lake.toml:4",
		good + "\ncache.tll = 1":            "the nearest known one is cache.ttl",
		good + "\ndefault_catalog = \"no\"": `there is no catalog "no"`,
		good + "\nlog.file = \"a/t/a/log\"": "the log cannot be written",
		good + "\nlog.file = \"mnt/log\"":   "is in the mountpoint",
		`catalog.x.warehouse = "mnt/x"`:     "overlaps the warehouse",
		`catalog.x.warehouse = "typo"`:      "is not a directory that can be reached",
		`catalog.x = {type = "jdbc", url = "jdbc:postgresql://db:port/d?password=hunter2"}`: "could no longer be entered",
	}
	for text, words := range bad {
		l.configure(more + text)
		l.fails(1, words, "reload")
		l.shows("cd ..; ls . x/default/t", ".: spark_catalog x x/default/t: a")
		l.wantText(l.ok("status"), "the last reload was refused", words)
		l.wantText(l.errorsLog(), words)
	}
	must(t, os.Remove(l.dir+"/lake.toml"))
	must(t, l.daemon.Process.Signal(unix.SIGHUP))
	l.eventually("the refusal", func() bool { return strings.Contains(l.sh("cat "+l.dir+"/stderr*"), "cannot read the config file") })
	if s := l.operations(); s.Reloads.Failed != len(bad)+1 || s.Reloads.Succeeded != 0 || s.Log.Level != "info" || l.metric("catfs_last_reload_failed") != 1 {
		t.Errorf("%+v", s)
	}
	if said := l.sh("cat ../.meta/errors.log " + l.dir + "/stderr*"); strings.Contains(said, "hunter2") || !strings.Contains(said, "level=ERROR") {
		t.Errorf("the logs say %s", said)
	}
	l.reload("", good)
	if strings.Contains(l.ok("status"), "refused") {
		t.Error("a good reload leaves the warning of a bad one")
	}
}

func TestAReloadNamesWhatNeedsARemount(t *testing.T) {
	l := newLake(t).add("../a/").mountConfigured()
	for range 2 {
		l.configure(`cache.ttl = "1s"`, `pprof.listen = 0`, `catalog.a.warehouse = "a"`, `log.level = "warn"`)
		l.wantText(l.ok("reload"), "cache.ttl has changed, but needs a remount")
		if s := l.operations(); !slices.Equal(s.Reloads.NeedsRemount, []string{"cache.ttl", "pprof.listen"}) || s.Log.Level != "warn" || l.status().Cache.TTL != 300 {
			t.Errorf("%+v", s)
		}
		l.wantNames(l.point, "a", "spark_catalog")
	}
	l.reload("removed a")
}

func TestAReloadChangesTheAllowedRoots(t *testing.T) {
	l := newLake(t).add("t/f", "../cold/p/f", "../cold/g")
	must(t, errors.Join(os.Symlink("../../cold/g", l.disk("t/g")), os.Symlink("../cold/p", l.disk("u"))))
	l.mountConfigured()
	for range 2 {
		l.shFails("cat default/t/*", "")
		l.shFails("cat default/u/f", "")
		l.reload("", `allowed_roots = ["cold"]`)
		l.shows("cat default/t/g default/u/f >/dev/null; ls default/t", "f g")
		l.reload("")
	}
}

func TestAMemoryCatalogOutlivesAChangeOfItsSettings(t *testing.T) {
	const memory = `catalog.m = {type = "memory", warehouse = "m"`
	l := newLake(t).add("../m/").mountConfigured(memory + "}")
	l.sh("echo 'SELECT 1' > ../m/default/v.sql")
	l.reload("", memory+"}", `s3.region = "eu-west-1"`) // which no catalog has used
	l.reload("changed m", memory+`, timeout = "3s"}`)
	l.shows("cat ../m/default/v.sql", "SELECT 1")
}

func TestOpenFilesAndWritesOutlastAReload(t *testing.T) {
	for name, next := range map[string]string{
		"unchanged": `catalog.x.warehouse = "a"`,
		"changed":   `catalog.x = {warehouse = "a", timeout = "3s"}`,
		"moved":     `catalog.x.warehouse = "b"`,
		"removed":   ``,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLake(t).add("../b/t/p=1/")
			l.write("../a/t/p=1/old.csv", []byte("id\n1\n"))
			l.mountConfigured(`catalog.x.warehouse = "a"`)
			dir := l.point + "/x/default/t/p=1/"
			reader, err := os.Open(dir + "old.csv")
			must(t, err)
			defer func() { _ = reader.Close() }()
			// Processes of their own write, since a close in a child of this one would be a close of theirs.
			writers := l.shell(fmt.Sprintf(`exec 3>%[1]snew.csv 4>%[1]s_hidden; echo id >&3; echo a >&4; echo ready; read; echo 2 >&3; echo b >&4`, dir))
			input, _ := writers.StdinPipe()
			output, _ := writers.StdoutPipe()
			must(t, writers.Start())
			_, err = output.Read(make([]byte, 16))
			must(t, err)

			l.configure(next)
			l.ok("reload")
			if text, err := io.ReadAll(reader); string(text) != "id\n1\n" || err != nil {
				t.Errorf("an open file reads %q, %v", text, err)
			}
			time.Sleep(2500 * time.Millisecond) // an old catalog that nothing held would be closed by then
			_, _ = io.WriteString(input, "\n")
			must(t, writers.Wait())
			l.shows("cd "+l.dir+"; cat a/t/p=1/{new.csv,_hidden}; ls b/t/p=1", "id 2 a b")
			if name == "changed" {
				l.eventually("the file to show", func() bool { return l.sh("ls "+dir) == "new.csv old.csv" })
			}
			if name == "removed" {
				l.eventually("the warehouse to be let go", func() bool { return l.sh("ls "+l.dir+"/a/.catfs/staging") == "" })
			}
		})
	}
}

func (l *lake) sqlite(name string, id int) {
	db, err := sql.Open("sqlite", l.dir+"/"+name)
	must(l.T, err)
	_, err = db.Exec(fmt.Sprintf("CREATE TABLE t (id INTEGER); INSERT INTO t VALUES (%d)", id))
	must(l.T, errors.Join(err, db.Close()))
}

func TestManyReloadsUnderLoadLeaveNothingBehind(t *testing.T) {
	l := newLake(t).add("t/f", "../ice/", "../w0/t/f0", "../w1/t/f1")
	l.write("../ice.db", nil)
	l.sqlite("0.db", 0)
	l.sqlite("1.db", 1)
	config := func(round int) []string {
		return []string{
			fmt.Sprintf(`catalog.db = {type = "jdbc", url = "jdbc:sqlite:%s/%d.db"}`, l.dir, round%2),
			fmt.Sprintf(`catalog.ice = {type = "iceberg", catalog_type = "sql", uri = "ice.db", warehouse = "ice", timeout = "%ds"}`, 10+round),
			fmt.Sprintf(`catalog.w.warehouse = "w%d"`, round%2),
		}
	}
	check := func(round int) {
		l.shows(fmt.Sprintf("ls ../ice ../w/default/t | grep ^f; cat ../db/main/t/.meta/rows.csv; echo > ../w/default/t/_%d", round), fmt.Sprintf("f%d id %[1]d", round%2))
	}
	l.mountConfigured(config(0)...)
	check(0)
	goroutines, files := l.metric("go_goroutines"), l.metric("process_open_fds")

	var stop atomic.Bool
	var readers sync.WaitGroup
	readers.Go(func() {
		for !stop.Load() {
			_, _ = find(l.point) // a catalog may be replaced under it
			if files, err := find(l.table("t")); err != nil || len(files) != 1 {
				t.Errorf("the catalog that stays lists %q, %v", files, err)
			}
		}
	})
	const rounds = 20
	for round := 1; round <= rounds; round++ {
		l.reload("changed db, ice, w", config(round)...)
		check(round)
	}
	stop.Store(true)
	readers.Wait()
	const slack = rounds / 2 // go-fuse keeps some readers, and pipes to splice through
	l.eventually("the old catalogs to close", func() bool {
		return l.metric("go_goroutines") < goroutines+slack && l.metric("process_open_fds") < files+slack
	})
	t.Logf("goroutines %v to %v, descriptors %v to %v", goroutines, l.metric("go_goroutines"), files, l.metric("process_open_fds"))
}
