package tests

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/catfs/catfs/tests/compat/pinned"
)

// jsonScripts run in order on the store of format 1. Each has the name that its output is pinned under, which starts with its command.
var jsonScripts = [][2]string{
	{"version", "version"},
	{"sync", "sync"},
	{"refresh", "refresh sales.orders"},
	{"status", "status"},
	{"reload", "reload"},
	{"ls", "ls sales"},
	{"ls", "ls sales/orders/dt=2026-01-01"},
	{"ls -l", "ls -l default"},
	{"describe (table)", "describe sales.orders"},
	{"describe (table)", "describe sales.bucketed"},
	{"describe (table)", "describe ice.db.events"},
	{"describe (view)", "describe sales.big"},
	{"describe (namespace)", "describe ./sales"},
	{"head", "head found"},
	{"cat", "cat found"},
	{"files", "files sales.orders"},
	{"path", "path sales.orders"},
	{"check", "check ice"},
	{"trash list", "trash list"},
	{"restore", "restore sales.gone"},
	{"create", "create ice.db.new"},
	{"append (Iceberg)", "append ice.db.new $OUT/a.parquet"},
	{"create", "create plain"},
	{"append (directory)", "append plain $OUT/a.parquet"},
	{"alter", "alter plain --property k=v"},
	{"drop", "drop plain"},
	{"drop", "drop sales.visits --partition city=cold"},
	{"repair", "repair sales.visits"},
	{"function create", "function create sales.f --class C"},
	{"function alter", "function alter sales.f --class D"},
	{"function describe", "function describe sales.shout"},
	{"function list", "function list sales"},
	{"function drop", "function drop sales.f"},
	{"session new", "session new s"},
	{"session clone", "session clone s t"},
	{"session set", "session set --session s time_zone=UTC"},
	{"use", "use --session s sales"},
	{"session list", "session list"},
	{"session drop", "session drop t"},
	{"trash empty", "trash empty"},
}

// shapeOf returns the path and the type of each value in some JSON.
func shapeOf(path string, value any) (lines []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if strings.HasSuffix(path, ".properties") || strings.HasSuffix(path, ".options") { // whose keys are the user's
				key = "*"
			}
			lines = append(lines, shapeOf(path+"."+key, member)...)
		}
		return append(lines, path+" object")
	case []any:
		for _, element := range value {
			lines = append(lines, shapeOf(path+"[]", element)...)
		}
		return append(lines, path+" array")
	case float64:
		return []string{path + " number"}
	case nil:
		return []string{path + " null"}
	}
	return []string{fmt.Sprintf("%s %T", path, value)}
}

func TestPinnedOutput(t *testing.T) {
	l := mountStore(t, 1)
	var lines []string
	note := func(name, text string) { lines = append(lines, shapeOf(name+": $", decode[any](t, text))...) }
	must(t, os.WriteFile(l.outside()+"/a.parquet", parquetFile(t, "id"), 0o644))
	for _, script := range jsonScripts {
		note(script[0], l.sh("catfs --json "+script[1]))
	}
	note("watch", l.firstChange())

	other := newLake(t)
	note("mount", other.ok("mount", "--json", other.warehouse, other.point))
	note("unmount", other.ok("unmount", "--json", other.point))
	note("demo", other.ok("demo", "--json", other.dir))
	pinned.Check(t, "json-output", lines)

	for _, line := range pinned.Lines(t, "commands") {
		name := regexp.MustCompile(`^catfs ?([a-z]*(?: [a-z]+)?)`).FindStringSubmatch(line)[1]
		if !strings.HasPrefix(name, "completion") && !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, name) }) {
			t.Errorf("the JSON of catfs %s is not pinned: add it to jsonScripts", name)
		}
	}
}

// firstChange returns what catfs watch prints for a new file.
func (l *lake) firstChange() string {
	watch := l.command("watch", "found")
	changes, _ := watch.StdoutPipe()
	messages, _ := watch.StderrPipe()
	must(l.T, watch.Start())
	defer func() { _, _ = watch.Process.Kill(), watch.Wait() }()
	_, err := bufio.NewReader(messages).ReadString('\n')
	must(l.T, err)
	must(l.T, os.Link(l.disk("found/a.json"), l.disk("found/b.json")))
	var change json.RawMessage
	must(l.T, json.NewDecoder(changes).Decode(&change))
	return string(change)
}

func TestPinnedMetaPaths(t *testing.T) {
	l := mountStore(t, 1)
	l.sh("catfs session new s; catfs use --session s sales")
	var lines []string
	for place, dir := range map[string]string{
		"MOUNT/.meta": ".meta", "MOUNT/.meta/sessions/NAME": ".meta/sessions/s", "NAMESPACE/.meta": "spark_catalog/sales/.meta",
		"TABLE/.meta": "spark_catalog/sales/orders/.meta", "TABLE@TAG/.meta": "spark_catalog/sales/orders@month_end/.meta", "ICEBERG/.meta": "ice/db/events/.meta",
	} {
		dir = l.point + "/" + dir + "/"
		entries, err := os.ReadDir(dir)
		must(t, err)
		names := []string{"rows.csv", "rows.jsonl", "where", "partitions"} // which are unlisted
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		for _, name := range names {
			info, err := os.Lstat(dir + name)
			if os.IsNotExist(err) {
				continue
			}
			must(t, err)
			line := place + "/" + name + " " + map[os.FileMode]string{0: "file", os.ModeDir: "directory", os.ModeSymlink: "symlink"}[info.Mode().Type()]
			if strings.HasSuffix(name, ".tsv") {
				header, _, _ := strings.Cut(l.read(dir+name), "\n")
				line += " of " + strings.ReplaceAll(header, "\t", ", ")
			}
			lines = append(lines, line)
		}
	}
	pinned.Check(t, "meta-paths", lines)
}
