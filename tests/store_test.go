package tests

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/catfs/catfs/internal/storeformat"
)

// mountStore mounts a copy of the warehouses that testdata/stores/make made at another path. Its trash never grows too old.
func mountStore(t *testing.T, format int) *lake {
	l := newLake(t).needs("jq")
	archive := fmt.Sprintf("testdata/stores/format%d.tar.gz", format)
	l.stat(archive) // for go test's cache
	if output, err := exec.Command("tar", "--no-same-owner", "--warning=no-timestamp", "-xpf", archive, "-C", l.dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return l.mount("trash.retention=36500d", "trash.max_size=100%",
		"catalog.ice.type=iceberg", "catalog.ice.catalog_type=hadoop", "catalog.ice.warehouse="+l.dir+"/ice")
}

// Each script prints sorted rows, or a definition without its comments.
const storeTools = `rows() { catfs cat "$1" | tail -n +2 | sort; }; toml() { grep -v '^#' "$1"; }; `

func TestTheCurrentFormatHasAStore(t *testing.T) {
	mountStore(t, storeformat.Current).shows("ls", "default sales vacant")
}

func TestFormat1OpensWhole(t *testing.T) {
	l := mountStore(t, 1)
	for script, want := range map[string]string{
		`ls -d ../*/*/ ../*/*/*`: "../ice/db/ ../ice/db/events ../spark_catalog/default/ ../spark_catalog/default/found ../spark_catalog/sales/ " +
			"../spark_catalog/sales/archive ../spark_catalog/sales/big.sql ../spark_catalog/sales/bucketed ../spark_catalog/sales/orders " +
			"../spark_catalog/sales/visits ../spark_catalog/vacant/",
		`toml sales/.meta/namespace.toml`: `[properties] owner = "ops"`,
		`rows default.found`:              "8",
		`toml sales/orders/.meta/table.toml`: `format = "csv" tracks_partitions = false columns = [ { name = "id", type = "bigint", nullable = false, comment = "the key" }, ` +
			`{ name = "note", type = "string", default = "'none'" }, ] partition_columns = [ { name = "dt", type = "date" }, ] [options] header = "false" sep = ";" [properties] tier = "gold"`,
		`ls sales/orders; rows sales.orders`:                       "dt=2026-01-01 dt=2026-01-02 dt=2026-01-03 1,kept,2026-01-01 3,newer,2026-01-02",
		`rows sales/orders@month_end`:                              "1,kept,2026-01-01 2,removed,2026-01-01 3,replaced,2026-01-02",
		`cat sales/orders@month_end/*/*.csv`:                       "1;kept 2;removed 3;replaced",
		`tail -n +2 sales/orders/.meta/versions.tsv | cut -f1,2,4`: "orders@month_end 28 3",
		`toml sales/bucketed/.meta/table.toml`: `format = "json" tracks_partitions = false columns = [ { name = "id", type = "int" }, { name = "at", type = "struct<x:array<int>>" }, ] ` +
			`partition_columns = [] buckets = { count = 4, columns = ["id"], sorted_by = ["id"] } [options] [properties]`,
		`catfs describe sales.orders --json | jq -r .kind; catfs describe found --json | jq -r .kind`: "managed discovered",
		`cat sales/big.sql`: "SELECT * FROM orders WHERE id > 1",
		`ls sales/.meta/functions; toml sales/.meta/functions/shout.toml`: `shout.toml class = "com.example.Upper" [[resources]] type = "jar" uri = "hdfs://cluster/udfs.jar" ` +
			`[[resources]] type = "archive" uri = "hdfs://cluster/words.zip#words"`,
		`rows ice.db.events | wc -l; rows ../ice/db/events@first | wc -l`: "120 60",
	} {
		l.shows(storeTools+script, want)
	}

	// A location stays as it was given, so these two are refused until they are told of the move.
	for _, table := range []string{"archive", "visits"} {
		l.fails(1, "/mnt/catfs-store/wh/.cold/"+table+" is outside the warehouse", "cat", "sales."+table)
	}
	l.shows(storeTools+`{ catfs alter sales.archive --location $WH/.cold/archive; catfs drop sales.visits --partition city=cold
		catfs create sales.visits --partition city=cold --location $WH/.cold/visits; } >/dev/null
		catfs describe sales.archive --json | jq -r .kind; rows sales.archive; rows sales.visits`, "external 7 archive,cold home,a/b lost,")
	l.shows(`catfs check --json | jq -c '[.tables, .views, .functions, .errors]'`, "[6,1,1,0]")
}

func TestFormat1TrashRestoresWhole(t *testing.T) {
	l := mountStore(t, 1)
	const items = `catfs trash list --json | jq -r '.[] | .id as $id | .items[] | [.cause, .kind, .path, $id] | @tsv' | sed "s|$CATFS_MOUNT/||"`
	restore := func(cause, path string) string {
		return fmt.Sprintf(`catfs restore --id $(%s | awk -F'\t' '$1 == "%s" && $3 ~ "%s$" { print $4; exit }') >/dev/null; `, items, cause, path)
	}
	l.eventually("the dead daemon's file to reach the trash", func() bool { return strings.Contains(l.sh(items), "unpublished") })
	l.shows(items+` | cut -f1,2 | sort | uniq -c`, "1 redefined definition 1 removed directory 2 removed file 2 removed function 1 removed namespace "+
		"3 removed table 2 removed tag 2 removed view 1 replaced file 1 replaced view 1 unpublished file")

	for _, c := range []struct{ script, want string }{
		{`rm sales/orders/*/c.csv; ` + restore("replaced", "c.csv") + restore("removed", "b.csv") + restore("unpublished", "d.csv") + `rows sales.orders`,
			"1,kept,2026-01-01 2,removed,2026-01-01 3,replaced,2026-01-02 4,unfinished,2026-01-03"},
		{restore("removed", "orders@dropped") + `cat sales/orders@dropped/*/*.csv`, "1;kept 2;removed 3;replaced"},
		{restore("removed", "json") + `cat default/found/$'caf\xe9 100%.json'`, `{"id":9}`},
		{restore("redefined", "bucketed") + `tail -1 sales/bucketed/.meta/table.toml`, `was = "here"`},
		{`catfs drop sales.visits --partition city=cold >/dev/null; ` + restore("removed", "city=gone") + `rows sales.visits`, "exit,gone home,a/b lost,"},
		{restore("replaced", "big.sql") + restore("removed", "old_view.sql") + `cat sales/big.sql; echo; cat sales/old_view.sql`, "SELECT 1 SELECT 2"},
		{restore("removed", "old_function.toml") + `toml sales/.meta/functions/old_function.toml`, `class = "com.example.Old"`},
		{restore("removed", "sales/gone") + `rows sales.gone; rows sales/gone@before; tail -1 sales/gone/.meta/table.toml`, `table table kept = "yes"`},
		{restore("removed", "closed") + `tail -1 closed/.meta/namespace.toml; catfs cat closed.books; toml closed/.meta/functions/audit.toml; cat closed/summary.sql`,
			`reason = "merger" note namespace class = "com.example.Audit" SELECT 3`},
		{restore("removed", "db/gone") + `rows ice.db.gone | wc -l`, "60"},
	} {
		l.shows(storeTools+c.script, c.want)
	}
	// Restoring an Iceberg tag is a commit, which a table that was moved does not take.
	l.fails(1, "moved or copied", "restore", l.point+"/ice/db/events@dropped")
}
