package config

import (
	"errors"
	"strings"
	"testing"
)

// wantError checks that Load fails with a message that starts with prefix and holds each of parts.
func wantError(t *testing.T, f Flags, usage bool, prefix string, parts ...string) {
	t.Helper()
	_, err := Load(f)
	if err == nil {
		t.Fatal("Load succeeded")
	}
	if errors.Is(err, ErrUsage) != usage {
		t.Errorf("%v: is ErrUsage = %t", err, !usage)
	}
	if !strings.HasPrefix(err.Error(), prefix) {
		t.Errorf("%v: does not start with %q", err, prefix)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%v: does not hold %q", err, part)
		}
	}
}

var badFiles = []struct{ name, text, line, fix string }{
	{"misspelled key", "[cache]\n\nmax_sise = 1", "3", "nearest known one is cache.max_size"},
	{"misspelled table", "\n[cahce]\nttl = 0", "2", "nearest known one is [cache]"},
	{"misspelled catalog", "[catalogs.x]", "1", "nearest known one is [catalog.x]"},
	{"misspelled option", "[catalog.x]\nwarehose = '/x'", "2", "nearest known one is warehouse"},
	{"key without its table", "ttl = 0", "1", "nearest known one is cache.ttl"},
	{"key below a table", "[cache]\nwarehouse = '/x'", "2", "move it above the first [table]"},
	{"Spark key below a catalog", "[catalog.x]\nspark.sql.warehouse.dir = '/x'", "2", "move it above the first [table]"},
	{"inline table", "\ncache = {tll = 0}", "2", "cache.ttl"},
	{"line count with CR", "\r\rlayuot = 'plain'\r", "3", "nearest known one is layout"},

	{"value for a table", "cache = 5", "1", "such as cache.max_size"},
	{"table for a value", "[warehouse]\npath = '/x'", "1", "a path in quotes"},
	{"number for a path", "warehouse = 5", "1", "a path in quotes"},
	{"path for a list", "allowed_roots = '/x'", "1", "a list of paths"},
	{"number in a list", "allowed_roots = [\n'/x',\n5]", "1", "a path in quotes"},
	{"word for a boolean", "hide_empty_files = 'yes'", "1", "true or false"},
	{"negative size", "cache.max_size = -1", "1", "cannot be negative"},
	{"decimal comma", "cache.max_size = '1,5GiB'", "1", `"1.5GB"`},
	{"fraction of a byte", "cache.max_size = '1.5'", "1", `"1.5GB"`},
	{"huge size", "cache.max_size = '9EiB'", "1", `"250MiB"`},
	{"time without a unit", "cache.ttl = 300", "1", "with its unit"},
	{"negative time", "cache.ttl = '-1d'", "1", `"7d"`},
	{"huge time", "cache.ttl = '999999d'", "1", `"7d"`},
	{"zero poll", "cache.poll = 0", "1", "above zero"},
	{"inode limit", "cache.max_inodes = 0", "1", "from 100 to"},
	{"watch limit", "cache.max_watches = -2", "1", "-1 for no limit"},
	{"share over 100%", "[trash]\nmax_size = '110%'", "2", `"100%"`},
	{"retention", "[trash]\nretention = 'a week'", "2", `"7d"`},
	{"layout", "layout = 'flat'", "1", `use "spark" or "plain"`},

	{"empty path", "warehouse = ''", "1", "name a directory"},
	{"unset variable", "warehouse = '${CATFS_UNSET}/x'", "1", "CATFS_UNSET is not set"},
	{"unclosed variable", "warehouse = '${HOME/x'", "1", "write ${NAME}"},
	{"remote path", "warehouse = 'hdfs://nn/x'", "1", `scheme "hdfs" is not supported`},
	{"two names for one key", "warehouse = '/a'\nspark.sql.warehouse.dir = '/b'", "2", "conflicts with warehouse at c.toml:1"},
	{"option in two cases", "[catalog.x]\nwarehouse = '/a'\nWarehouse = '/b'", "3", "keep one"},

	{"unknown default", "\ndefault_catalog = 'LAKE'\n[catalog.lake]\nwarehouse = '/x'", "2", `use "lake" or "spark_catalog"`},
	{"empty default", "default_catalog = ''", "1", `such as "spark_catalog"`},
	{"catalog type", "[catalog.x]\nhost = 'u'\ntype = 'glue'", "3", `use "embedded"`},
	{"Iceberg type", "[catalog.x]\nuri = 'http://h'\ncatalog_type = 'nessie'", "3", `use "hadoop", "sql", "hive" or "rest"`},
	{"no Iceberg type", "[catalog.x]\nwarehouse = '/x'\ntype = 'iceberg'", "3", "needs a catalog_type"},
	{"no uri", "[catalog.x]\nwarehouse = '/x'\ntype = 'iceberg'\ncatalog_type = 'sql'", "4", "needs a uri"},
	{"uri for Hadoop", "[catalog.x]\nwarehouse = '/x'\ntype = 'iceberg'\ncatalog_type = 'hadoop'\nuri = 'c.db'", "5", "remove the uri"},
	{"other database", "[catalog.x]\nuri = 'mysql://h/d'\nwarehouse = '/x'\ntype = 'iceberg'\ncatalog_type = 'sql'", "2", "a SQLite database"},
	{"database in memory", "[catalog.x]\nuri = 'sqlite:///:memory:'\nwarehouse = '/x'\ntype = 'iceberg'\ncatalog_type = 'sql'", "2", "a SQLite database"},
	{"uri for embedded", "[catalog.x]\nwarehouse = '/x'\nuri = 'c.db'", "3", `add type = "iceberg"`},
	{"built-in replaced", "[catalog.spark_catalog]\ntype = 'iceberg'", "2", `extension = "iceberg"`},
	{"extension elsewhere", "[catalog.x]\nwarehouse = '/x'\nextension = 'iceberg'", "3", "only spark_catalog"},
	{"extension in the warehouse", "warehouse = '/w'\n[catalog.spark_catalog]\nextension = 'iceberg'\ncatalog_type = 'hadoop'\nextension_warehouse = '/w/ice'", "3", "apart from /w"},
	{"no warehouse", "\n[catalog.x]\ntype = 'embedded'", "2", "set catalog.x.warehouse"},
	{"dot in a name", "[catalog.a.b]", "1", "a dot"},
	{"quoted dot in a name", "[catalog.'a.b']", "1", "a dot"},
	{"slash in a name", "[catalog.'a/b']", "1", "a slash"},
	{"empty name", "[catalog.'']", "1", "cannot be empty"},
	{"no name", "[catalog]\ntype = 'embedded'", "2", "[catalog.NAME]"},
	{"array of catalogs", "[[catalog]]\ntype = 'embedded'", "1", "[catalog.NAME]"},
	{"implementation", "spark.sql.catalogImplementation = 'glue'", "1", "or remove this key for the embedded catalog"},
	{"Spark catalog", "'spark.sql.catalog.lake.type' = 'hadoop'", "1", "set catalog.lake.warehouse"},

	{"curly quotes", "\nlayout = “plain”", "2", "curly quotes"},
	{"closing curly quote", "layout = \"plain”\n", "1", "curly quotes"},
	{"no-break space", "layout\u00a0= 'plain'", "1", "U+00A0"},
	{"code fence", "```toml\nlayout = 'plain'\n```", "1", "code fence"},
	{"Latin-1", "\n# caf\xe9\n", "2", "save it as UTF-8"},
	{"no quotes", "[cache]\nttl = 5m # short", "2", `ttl = "5m"`},
	{"Python's boolean", "hide_empty_files = True", "1", "in lower case"},
	{"backslash", `warehouse = "a\data"`, "1", "single quotes"},
	{"repeated key", "layout = 'plain'\n\nlayout = 'plain'", "3", "keep one"},
	{"unclosed table", "\n[cache\nttl = 0", "2", "brackets closed"},
	{"no value", "layout =\n\n", "1", `key = "value"`},
}

func TestBadFileNamesLineAndFix(t *testing.T) {
	for _, test := range badFiles {
		t.Run(test.name, func(t *testing.T) {
			sandbox(t)
			wantError(t, Flags{File: write(t, "c.toml", test.text)}, false, "c.toml:"+test.line+": ", test.fix)
		})
	}
}

func TestMissingFile(t *testing.T) {
	sandbox(t)
	wantError(t, Flags{File: "gone.toml"}, false, "cannot read the config file gone.toml: no such file", "--config")
}

func TestBadFlagIsBadUsage(t *testing.T) {
	sandbox(t)
	for conf, fix := range map[string]string{
		"cache.ttl":                            "KEY=VALUE",
		"=1":                                   "KEY=VALUE",
		"cache.tll=0":                          "nearest known one is cache.ttl",
		"spark.sql.defaultcatalog=x":           "nearest known one is spark.sql.defaultCatalog",
		"spark.sql.metadataCacheTTLSeconds=x":  "a number of seconds",
		"spark.sql.catalogImplementation=glue": `write "hive" or "in-memory"`,
		"spark.sql.catalog.lake.uri=x":         "catalog.lake.warehouse",
		"spark.hadoop.hive.metastore.uri=x":    "nearest known one is spark.hadoop.hive.metastore.uris",
		"spark.executor.memory=1g":             "unknown key",
		"catalog.a.b.type=embedded":            "a dot",
		"catalog.b.type=embedded":              "set catalog.b.warehouse",
		"default_catalog=x":                    `use "spark_catalog"`,
		"allowed_roots=[/a]":                   "a list of paths",
	} {
		t.Run(conf, func(t *testing.T) { wantError(t, Flags{Conf: []string{conf}}, true, "--conf ", fix) })
	}
	wantError(t, Flags{Layout: "flat"}, true, "--layout: ", `use "spark" or "plain"`)
	wantError(t, Flags{Warehouse: "gs://b/x"}, true, "warehouse gs://b/x: ", "not supported")
}

func FuzzEveryFaultHasALine(f *testing.F) {
	f.Add(fullFile)
	for _, test := range badFiles {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file := write(t, t.TempDir()+"/c.toml", text)
		_, err := Load(Flags{File: file, Warehouse: "/w"})
		if err != nil && (!strings.HasPrefix(err.Error(), file+":") || strings.HasPrefix(err.Error(), file+":0")) {
			t.Errorf("no line in: %v", err)
		}
	})
}
