package tests

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestUsage(t *testing.T) {
	l := newLake(t)
	for _, command := range strings.Fields("mount unmount demo status sync refresh ls describe files path check") {
		l.wantText(l.ok(command, "--help"), "Examples:\n", "--json")
		l.fails(2, "unknown flag", command, "--no-such-flag")
		l.fails(2, "write `catfs "+command, command, "a", "b", "c")
	}
	l.fails(2, "Did you mean", "descibe")
	l.fails(2, "an argument is empty", "files", "")
	l.fails(2, "choose one", "files", "t", "-0", "--json")
}

func TestAnObjectIsAPathOrAName(t *testing.T) {
	l := newLake(t).add("sales.db/orders/dt=1/f", "sales.db/orders/dt=2/f", "sales/f").mount()
	orders := l.point + "/spark_catalog/sales/orders"
	must(t, os.Symlink(orders, l.dir+"/shortcut"))
	want := orders + "/dt=1/f\n" + orders + "/dt=2/f\n"
	for _, object := range []string{"sales.orders", "SPARK_CATALOG.Sales.`orders`", orders, orders + "/", "mnt/spark_catalog/sales/orders", "./shortcut"} {
		if got := l.ok("files", object); got != want {
			t.Errorf("%s: %q", object, got)
		}
	}
	for dir, args := range map[string][]string{orders: {"files", "dt=2"}, orders + "/dt=2": {"files", "."}} {
		command := l.command(args...)
		command.Dir = dir
		if r := l.runCommand(command); r.stdout != orders+"/dt=2/f\n" {
			t.Errorf("%q in %s: %+v", args, dir, r)
		}
	}
	// A name that is both means the namespace to ls, and the table to the rest.
	if listed, files := l.ok("ls", "sales"), l.ok("files", "sales"); listed != "orders\n" || files != l.table("sales/f")+"\n" {
		t.Errorf("ls printed %q, and files %q", listed, files)
	}
	l.fails(1, "no such table: sales.absent", "files", "sales.absent")
	l.fails(1, "no such file or directory", "describe", orders+"/dt=3")
	l.fails(1, "is a catalog: name a table", "files", "spark_catalog")
	l.fails(1, "is a file: name a table", "files", orders+"/dt=1/f")
	l.fails(2, "is not a name", "files", "sales..orders")
	l.fails(1, "not in a catfs mount", "files", l.disk("sales"))
}

func TestChoosingAmongMounts(t *testing.T) {
	l, other := newLake(t).add("mine/").mount(), newLake(t).add("theirs/").mount()
	if got := l.ok("ls", "default", "--mount", other.point); got != "theirs\n" {
		t.Errorf("--mount: %q", got)
	}
	command := l.command("ls", "default")
	command.Env = append(command.Env, "CATFS_MOUNT=")
	l.wantText(l.runCommand(command).stderr, "several mounts", l.point, other.point)
}

func TestJSONOutput(t *testing.T) {
	l := newLake(t).add("t/p=1/f", "t/_SUCCESS").mount()
	type item struct {
		Name, Kind, Path, Identifier, Reason string
		Bytes                                int
	}
	size := len(parquetFile(t, "id"))
	for args, want := range map[string][]item{
		"ls":                       {{Name: "spark_catalog", Kind: "catalog", Path: l.point + "/spark_catalog", Identifier: "spark_catalog"}},
		"ls default":               {{Name: "t", Kind: "table", Path: l.table("t"), Identifier: "spark_catalog.default.t"}},
		"ls t":                     {{Name: "p=1", Kind: "partition", Path: l.table("t/p=1")}},
		"ls " + l.table("t/p=1/f"): {{Name: "f", Kind: "file", Path: l.table("t/p=1/f"), Bytes: size}},
		"files t":                  {{Path: l.table("t/p=1/f"), Bytes: size}},
		"files t --skipped":        {{Path: l.table("t/_SUCCESS"), Bytes: size, Reason: "its name starts with an underscore and has no ="}},
	} {
		if got := decode[[]item](t, l.ok(append(strings.Fields(args), "--json")...)); !slices.Equal(got, want) {
			t.Errorf("%s: %+v", args, got)
		}
	}
	status := l.status()
	if c := status.Cache; status.PID != l.daemon.Process.Pid || status.Watches < 3 || c.Entries != 3 || c.Bytes == 0 || c.MaxBytes != 250<<20 || c.Hits == 0 || c.Misses != 3 {
		t.Errorf("status is %+v", status)
	}
	for args, key := range map[string]string{"sync": "synced", "refresh default": "refreshed", "describe default": "children", "check": "problems"} {
		if got := decode[map[string]any](t, l.ok(append(strings.Fields(args), "--json")...)); got[key] == nil {
			t.Errorf("%s: %v", args, got)
		}
	}
}

func TestOddNamesStayText(t *testing.T) {
	const odd = "a\nb\x1b[2J\xff"
	l := newLake(t).add("t/" + odd).mount()
	l.wantFiles("t", odd)
	if r := l.fails(1, "use -0", "files", "t"); r.stdout != "" {
		t.Errorf("files printed %q", r.stdout)
	}
	l.fails(1, "not UTF-8", "files", "t", "--json")
	if got := l.ok("files", "t", "-0"); got != l.table("t/"+odd)+"\x00" {
		t.Errorf("files -0 printed %q", got)
	}
	if got := l.ok("ls", "t"); got != `"a\nb\x1b[2J\xff"`+"\n" {
		t.Errorf("ls printed %q", got)
	}
}

func TestCheck(t *testing.T) {
	l := newLake(t).add("clean/p=1/f", "clean/p=2/f", "broken/a", "broken/b", "broken/locked", "layout/a=1/f", "layout/a=2/f", "layout/b=1/f",
		"misread/_year=2020/zip=01001/f", "misread/_year=2020/zip=__HIVE_DEFAULT_PARTITION__/f", "delta/_delta_log/")
	l.write("broken/corrupt.parquet", []byte("PAR1, cut short"))
	l.write("broken/empty", nil)
	l.write("broken/other", parquetFile(t, "name"))
	must(t, os.Chmod(l.disk("broken/locked"), 0))
	l.mount()
	if got := l.ok("check", "clean", "--strict"); got != "1 table and 2 files checked: 0 errors, 0 warnings\n" {
		t.Errorf("got %q", got)
	}
	l.wantText(l.ok("check", "misread"), "leading zeros of zip", "null partition of zip", "skip _year= directories")
	l.fails(1, "3 warnings", "check", "misread", "--strict")

	report := decode[struct {
		Tables   int
		Problems []struct{ Severity, Kind, Path string }
	}](t, l.fails(1, "6 errors, 3 warnings", "check", "--json").stdout)
	var errors []string
	for _, p := range report.Problems {
		if p.Severity == "error" {
			errors = append(errors, p.Kind+" "+strings.TrimPrefix(p.Path, l.table("")))
		}
	}
	want := []string{"empty /broken/empty", "unreadable /broken/corrupt.parquet", "unreadable /broken/locked", "columns /broken/other", "unlistable /delta", "layout /layout/b=1"}
	if !slices.Equal(errors, want) || report.Tables != 5 {
		t.Errorf("%d tables, with %q", report.Tables, errors)
	}
}

func TestCheckWarnsOfNamesThatReadersMisread(t *testing.T) {
	l := newLake(t).add("t[1]/f", "u/_a=1.parquet", "v/p=1/sub/f").mount()
	l.wantText(l.ok("check"), "t[1]: Spark and DuckDB take this path for a pattern", "_a=1.parquet: pyarrow and pandas skip", "p=1/sub: a table in Spark's catalog")
}

// The warehouse is another mount, whose daemon is stopped for a while.
func TestLongWorkShowsProgress(t *testing.T) {
	slow := newLake(t).add("t/p=1/f").mount("mount.kernel_cache=false")
	l := newLake(t)
	l.warehouse = slow.point + "/spark_catalog"
	if r := l.mount("layout=plain").run("check", "t"); r.code != 0 {
		t.Fatalf("%+v", r)
	}
	must(t, slow.daemon.Process.Signal(unix.SIGSTOP))
	time.AfterFunc(2*time.Second, func() { _ = slow.daemon.Process.Signal(unix.SIGCONT) })
	if r := l.run("files", "t"); !strings.Contains(r.stderr, "directories listed: 1") || r.stdout != l.table("t/p=1/f")+"\n" {
		t.Errorf("%+v", r)
	}
}

func TestVersion(t *testing.T) {
	l := newLake(t)
	v := decode[map[string]any](t, l.ok("version", "--json"))
	if v["version"] != strings.TrimSpace(l.read("../cmd/catfs/internal/version/VERSION")) || v["go"] != runtime.Version() {
		t.Errorf("catfs version: %v", v)
	}
	l.wantText(l.ok("version"), fmt.Sprintf("catfs %s\n", v["version"]), runtime.GOARCH, "store format  1\n")
	if l.ok("--version") != l.ok("version") || l.ok("--version", "--json") != l.ok("version", "--json") {
		t.Error("--version differs from the command")
	}
	l.wantText(l.ok(), "Available Commands:")
}
