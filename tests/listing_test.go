package tests

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// partitionValues returns the values in partitions.tsv, with one partition's joined by commas.
func (l *lake) partitionValues(table string) (values []string) {
	for _, line := range strings.Split(strings.TrimSuffix(l.read(l.table(table+"/.meta/partitions.tsv")), "\n"), "\n")[1:] {
		values = append(values, strings.Join(strings.Split(line, "\t")[4:], ","))
	}
	return values
}

func TestLayoutsThatOtherToolsGetWrong(t *testing.T) {
	const null = "__HIVE_DEFAULT_PARTITION__"
	for name, c := range map[string]struct {
		listed, hidden []string
		columns        []column
		values         []string
		warning        string
	}{
		"hidden names": {
			listed:  []string{"p=1/f"},
			hidden:  []string{"p=1/.f.crc", "_other.txt", "_temporary/0/g", "p=1/g._COPYING_", "_metadata", "_common_metadata", ".p=2/f"},
			columns: []column{{"p", "int"}}, values: []string{"1"}, warning: "_temporary: a job is writing",
		},
		"underscore column": {listed: []string{"_year=2020/f"}, columns: []column{{"_year", "int"}}, values: []string{"2020"}},
		"mixed codes":       {listed: []string{"code=01001/f", "code=2A001/g"}, columns: []column{{"code", "string"}}, values: []string{"01001", "2A001"}},
		"null":              {listed: []string{"p=1/f", "p=" + null + "/g"}, columns: []column{{"p", "int"}}, values: []string{"1", `\N`}},
		"empty value": {
			listed: []string{"key=/f", "key=a/g"}, columns: []column{{"key", "string"}}, values: []string{"", "a"}, warning: "key=: Spark rejects",
		},
		"escaped value": {listed: []string{"category=foo%2Fbar/f", "category=x%09y/f"}, columns: []column{{"category", "string"}}, values: []string{"foo/bar", `x\ty`}},
		"union subdirectories": {
			listed: []string{"HIVE_UNION_SUBDIR_1/f", "HIVE_UNION_SUBDIR_2/g"}, warning: "HIVE_UNION_SUBDIR_1: Spark skips",
		},
		"file beside partitions": {listed: []string{"a=1/g", "f"}, columns: []column{{"a", "int"}}, values: []string{`\N`, "1"}, warning: "f: Spark skips"},
		"two levels": {
			listed: []string{"d=2024-01-01/n=1/f", "d=2024-01-02/n=2.5/f"}, columns: []column{{"d", "date"}, {"n", "double"}},
			values: []string{"2024-01-01,1", "2024-01-02,2.5"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			for _, path := range slices.Concat(c.listed, c.hidden) {
				l.add("t/" + path)
			}
			l.mount().wantFiles("t", c.listed...)
			printed := strings.Fields(strings.ReplaceAll(l.ok("files", "t"), l.table("t")+"/", ""))
			if slices.Sort(printed); !slices.Equal(printed, c.listed) {
				t.Errorf("catfs files printed %q", printed)
			}
			for _, path := range c.hidden {
				if l.read(l.table("t/"+path)) != l.read(l.disk("t/"+path)) {
					t.Errorf("%s opens with other content", path)
				}
			}
			d := l.describe("t")
			if !slices.Equal(d.PartitionColumns, c.columns) || !slices.Equal(l.partitionValues("t"), c.values) {
				t.Errorf("the partition columns are %v, with %q", d.PartitionColumns, l.partitionValues("t"))
			}
			if l.wantText(d.warned(), c.warning); c.warning == "" && len(d.Warnings) > 0 {
				t.Errorf("warned of %q", d.Warnings)
			}
		})
	}
}

func TestInsideAHiddenDirectoryEverythingIsListed(t *testing.T) {
	l := newLake(t).add("t/_temporary/0/_temporary/attempt/.f.crc", "t/_temporary/0/_delta_log/f").mount()
	l.wantFiles("t/_temporary", "0/_delta_log/f", "0/_temporary/attempt/.f.crc")
}

func TestTheTree(t *testing.T) {
	l := newLake(t).add("t/f", "sales.db/orders/f", "a.b.db/My@table.parquet/f", "loose.parquet", ".catfs/", "../other/hr/staff/f")
	l.mount("catalog.raw.warehouse="+l.dir+"/other", "catalog.raw.layout=plain", "catalog.late.warehouse="+l.dir+"/late")
	l.wantNames(l.point, "late", "raw", "spark_catalog")
	for _, c := range l.status().Catalogs {
		if c.Loaded {
			t.Errorf("%s was loaded before it was used", c.Name)
		}
	}
	l.wantNames(l.point+"/spark_catalog", "a%2Eb", "default", "sales")
	l.wantNames(l.point+"/spark_catalog/a%2Eb", "My%40table%2Eparquet")
	l.wantNames(l.table(""), "t")
	l.wantNames(l.point+"/raw", "default", "hr")
	l.wantText(l.ok("files", "raw.hr.staff"), l.point+"/raw/hr/staff/f\n")
	l.wantText(l.ok("files", "`a.b`.`My@table.parquet`"), "/a%2Eb/My%40table%2Eparquet/f\n")

	l.wantRefusal(l.point+"/late", unix.EIO, l.dir+"/late does not exist")
	l.add("../late/u/f")
	l.wantNames(l.point+"/late/default", "u")
}

func TestEmptyFiles(t *testing.T) {
	for setting, listed := range map[string][]string{"hide_empty_files=false": {"empty", "f"}, "hide_empty_files=true": {"f"}} {
		l := newLake(t).add("t/f")
		l.write("t/empty", nil)
		l.mount(setting).wantFiles("t", listed...)
		if got := l.ok("files", "t"); got != l.table("t/f")+"\n" {
			t.Errorf("files printed %q", got)
		}
		l.wantText(l.ok("files", "t", "--skipped"), l.table("t/empty")+"\tit is empty\n")
		l.write("t/empty", []byte("no longer"))
		l.wantFiles("t", "empty", "f")
	}
}

func TestSymlinks(t *testing.T) {
	l := newLake(t).add("t/f", "u/p=1/g", "../allowed/h", "../secret/s", "leaky/f", "leaky/p=1/f")
	for link, target := range map[string]string{
		"t/file": "../u/p=1/g", "t/dir": "../u", "t/allowed": l.dir + "/allowed", "t/.hidden": "../../secret/s",
		"t/dangling": "nothing", "t/self": "self", "t/up": "..", "u/back": "../t",
		"alias": "u", "escaped": "../secret", "leaky/s": "../../secret/s", "u/_mount": l.point,
	} {
		must(t, os.Symlink(target, l.disk(link)))
	}
	must(t, unix.Mkfifo(l.disk("t/fifo"), 0o644))
	l.mount("allowed_roots=" + l.dir + "/allowed")
	l.wantFiles("t", "allowed/h", "dir/p=1/g", "f", "file")
	l.wantFiles("alias", "back/allowed/h", "back/f", "back/file", "p=1/g")
	l.wantText(l.describe("t").warned(), "dangling: not listed", "self: not listed", "up: not listed", "dir/back: not listed", "fifo: not listed")

	l.wantRefusal(l.table("escaped"), unix.EACCES, "allowed_roots")
	l.wantRefusal(l.table("leaky"), unix.EACCES, l.disk("leaky/s")+" leads to "+l.dir+"/secret/s")
	for _, path := range []string{"leaky/s", "escaped/s", "t/.hidden", "u/_mount"} {
		if _, err := os.ReadFile(l.table(path)); !errors.Is(err, unix.EACCES) {
			t.Errorf("%s: %v", path, err)
		}
	}

	l.write("u/p=1/g", []byte("changed at the target"))
	l.add("t/nothing")
	must(t, os.Remove(l.disk("leaky/s")))
	l.ok("sync")
	if info, err := os.Stat(l.table("t/file")); err != nil || info.Size() != int64(len("changed at the target")) {
		t.Errorf("the link shows %v, %v", info, err)
	}
	l.wantFiles("t", "allowed/h", "dangling", "dir/p=1/g", "f", "file", "nothing")
	l.wantFiles("leaky", "f", "p=1/f")
}

func TestOneDirectoryAtTwoPathsIsTwoInodes(t *testing.T) {
	l := newLake(t).add("t/p=1/f")
	must(t, os.Symlink("t", l.disk("alias")))
	l.mount()
	if l.inode("t/p=1") == l.inode("alias/p=1") {
		t.Error("find would report a loop")
	}
	l.wantFiles("t", "p=1/f")
	l.wantFiles("alias", "p=1/f")
	l.add("t/p=1/g")
	l.wantFiles("t", "p=1/f", "p=1/g")
	l.wantFiles("alias", "p=1/f", "p=1/g")
}

func TestAReadOnlyMountWritesNothing(t *testing.T) {
	l := newLake(t).add("t/f").mountWith("--read-only")
	for _, args := range [][]string{{"create", "u"}, {"alter", "t", "--property", "k=v"}, {"drop", "t"}, {"repair", "t"}, {"restore", "t"}, {"trash", "empty"}} {
		l.fails(1, "without --read-only", args...)
	}
	for i, err := range []error{
		os.WriteFile(l.table("t/f"), nil, 0o644), os.WriteFile(l.table("t/g"), nil, 0o644), os.Remove(l.table("t/f")),
		os.Mkdir(l.table("u"), 0o755), os.Rename(l.table("t"), l.table("u")), os.Chmod(l.table("t/f"), 0),
	} {
		if !errors.Is(err, unix.EROFS) {
			t.Errorf("change %d: %v", i, err)
		}
	}
	l.ok("check")
	if files, err := find(l.warehouse); err != nil || !slices.Equal(files, []string{"t/f"}) {
		t.Errorf("the warehouse holds %q, %v", files, err)
	}
	l.wantNames(l.warehouse, "t")
}
