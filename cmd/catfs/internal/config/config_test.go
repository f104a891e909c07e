package config

import (
	"encoding/binary"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/catfs/catfs/internal/s3/s3conf"
)

// sandbox moves into an empty directory and clears the variables that Load reads.
func sandbox(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	for _, name := range []string{"CATFS_CONFIG", "SPARK_CONF_DIR", "SPARK_HOME", "HIVE_CONF_DIR", "HIVE_HOME", "HADOOP_CONF_DIR", "YARN_CONF_DIR", "HADOOP_USER_NAME", "XDG_STATE_HOME", "AWS_ACCESS_KEY_ID"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", "/home/ada")
	t.Setenv("XDG_CACHE_HOME", "")
	return dir
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoad(t *testing.T, f Flags) *Config {
	t.Helper()
	c, err := Load(f)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestDefaults(t *testing.T) {
	dir := sandbox(t)
	wantEqual(t, mustLoad(t, Flags{}), &Config{
		DefaultCatalog:  "spark_catalog",
		Cache:           Cache{MaxSize: 250 << 20, TTL: 5 * time.Minute, Poll: 5 * time.Second, MaxWatches: -1, MaxInodes: 250_000, Dir: "/home/ada/.cache/catfs", MaxDisk: 10 << 30, MaxText: 1 << 30},
		Mount:           Mount{KernelCache: true, Passthrough: true, Direct: true},
		Trash:           Trash{Retention: 168 * time.Hour, Share: 0.1},
		Log:             Log{Format: "text", MaxSize: 10 << 20},
		Catalogs:        []Catalog{{Name: "spark_catalog", Type: "embedded", Warehouse: dir + "/spark-warehouse", Layout: "spark"}},
		WarehouseSource: "the default",
	})
}

func TestExample(t *testing.T) {
	example, err := os.ReadFile("../../../../config.toml.example")
	if err != nil {
		t.Fatal(err)
	}
	dir := sandbox(t)
	wantEqual(t, mustLoad(t, Flags{File: write(t, "config.toml", string(example))}), mustLoad(t, Flags{}))

	for _, name := range []string{"SHOP_PASSWORD", "LAKE_KEY_ID", "LAKE_SECRET", "CATALOG_CREDENTIAL"} {
		t.Setenv(name, "p")
	}
	uncommented := regexp.MustCompile(`(?m)^# ([\w-]+ = |\[)`).ReplaceAllString(string(example), "$1")
	s3 := s3conf.Config{Settings: s3conf.Settings{Endpoint: "http://minio.example.com:9000", Region: "us-east-1", AccessKey: "p", SecretKey: "p"}}
	wantEqual(t, mustLoad(t, Flags{File: write(t, "etc/config.toml", uncommented)}).Catalogs, []Catalog{
		{Name: "hms", S3: s3, Type: "hive", Warehouse: "/data/hive", Layout: "spark", Timeout: 10 * time.Second, Metastores: []string{"thrift://a.example.com:9083", "thrift://b.example.com:9083"}},
		{Name: "ice", S3: s3, Type: "iceberg", Warehouse: "/data/ice", Layout: "spark", Iceberg: Iceberg{Type: "sql", Warehouse: "/data/ice", Database: "/data/catalog.db", Name: "default"}},
		{Name: "lake", S3: s3, Type: "embedded", Warehouse: "/data/lake", Layout: "plain"},
		{Name: "rest", S3: s3, Type: "iceberg", Warehouse: "/home/ada/.local/state/catfs/rest-c4d50f90170b", Layout: "spark",
			Iceberg: Iceberg{Type: "rest", Name: "rest", REST: REST{URI: "https://catalog.example.com/api/catalog", Warehouse: "analytics", Credential: "p"}}},
		{Name: "shop", Type: "jdbc", Layout: "spark", JDBC: JDBC{URL: "jdbc:postgresql://db.example.com:5432/shop", User: "reader", Password: "p"}},
		{Name: "spark_catalog", S3: s3, Type: "embedded", Warehouse: dir + "/etc/spark-warehouse", Layout: "spark"},
	})
}

func TestEveryKeyIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/config.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range append(newBuilder().settings(), catalogSettings(&Catalog{})...) {
		if !strings.Contains(string(page), "`"+s.key+"`") {
			t.Errorf("docs/config.md does not mention %s", s.key)
		}
	}
}

const fullFile = `# Café's lake
warehouse = "café wh"
layout = "plain"
default_catalog = "lake"
allowed_roots = ["~/more", "${DATA}/x", "../up"]
hide_empty_files = true

[cache]
max_size = "1.5GiB" # memory
ttl = "7d"
poll = "250ms"
max_watches = 0
max_inodes = 1000
dir = "~/.cache/catfs"
max_disk = "10GiB"
max_text = "1GiB"

[mount]
kernel_cache = false
passthrough = false
direct = false

[trash]
retention = "2d"
max_size = "25%"

[log]
level = "WARN"
format = "json"
file = "/var/log/lake.log"
max_size = "1MiB"

[metrics]
listen = 9100

[pprof]
listen = "[::1]:0"

[catalog.zoo]
warehouse = "file:///zoo/"

[catalog.lake]
TYPE = "Embedded"
Warehouse = "/lake"
layout = "plain"
`

func encodeUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestEveryKeyHoweverSaved(t *testing.T) {
	crlf := strings.ReplaceAll(fullFile, "\n", "\r\n")
	for name, text := range map[string]string{
		"clean":            fullFile,
		"UTF-8 BOM":        "\ufeff" + fullFile,
		"UTF-16LE":         encodeUTF16(binary.LittleEndian, crlf),
		"UTF-16BE":         encodeUTF16(binary.BigEndian, fullFile),
		"CRLF":             crlf,
		"CR":               strings.ReplaceAll(fullFile, "\n", "\r"),
		"mixed line ends":  strings.Replace(fullFile, "\n", "\r\n", 5),
		"no final newline": strings.TrimSpace(fullFile),
		"trailing spaces":  strings.ReplaceAll(fullFile, "\n", " \t\n"),
		"quoted values":    strings.NewReplacer("= 0", `= "0"`, "= true", `= "true"`).Replace(fullFile),
	} {
		t.Run(name, func(t *testing.T) {
			dir := sandbox(t)
			t.Setenv("DATA", "/data")
			wantEqual(t, mustLoad(t, Flags{File: write(t, "etc/c.toml", text)}), &Config{
				DefaultCatalog: "lake",
				AllowedRoots:   []string{"/home/ada/more", "/data/x", dir + "/up"},
				HideEmptyFiles: true,
				Cache:          Cache{MaxSize: 3 << 29, TTL: 168 * time.Hour, Poll: 250 * time.Millisecond, MaxInodes: 1000, Dir: "/home/ada/.cache/catfs", MaxDisk: 10 << 30, MaxText: 1 << 30},
				Trash:          Trash{Retention: 48 * time.Hour, Share: 0.25},
				Log:            Log{Level: slog.LevelWarn, Format: "json", File: "/var/log/lake.log", MaxSize: 1 << 20},
				Metrics:        "127.0.0.1:9100", Pprof: "[::1]:0",
				Catalogs: []Catalog{
					{Name: "lake", Type: "embedded", Warehouse: "/lake", Layout: "plain"},
					{Name: "spark_catalog", Type: "embedded", Warehouse: dir + "/etc/café wh", Layout: "plain"},
					{Name: "zoo", Type: "embedded", Warehouse: "/zoo", Layout: "spark"},
				},
				WarehouseSource: "etc/c.toml:2",
			})
		})
	}
}

func TestFileFromEnvironment(t *testing.T) {
	sandbox(t)
	t.Setenv("CATFS_CONFIG", write(t, "env.toml", `cache.max_size = 1`))
	wantEqual(t, mustLoad(t, Flags{}).Cache.MaxSize, 1)
	wantEqual(t, mustLoad(t, Flags{File: write(t, "flag.toml", `cache.max_size = 2`)}).Cache.MaxSize, 2)
}

func TestFlagsBeatTheFile(t *testing.T) {
	dir := sandbox(t)
	c := mustLoad(t, Flags{
		File:   write(t, "etc/c.toml", "cache = {max_size = 1, ttl = '1h'}\n[catalog.a]\nwarehouse = '/a'\nlayout = 'plain'"),
		Layout: "plain",
		Conf: []string{
			"cache.max_size=5", "cache.max_size=0", "catalog.spark_catalog.layout=spark",
			"catalog.a.warehouse=k=${v}", "catalog.b.type=embedded", "catalog.b.Warehouse=~/b",
		},
	})
	wantEqual(t, c.Cache, Cache{MaxSize: 0, TTL: time.Hour, Poll: 5 * time.Second, MaxWatches: -1, MaxInodes: 250_000, Dir: "/home/ada/.cache/catfs", MaxDisk: 10 << 30, MaxText: 1 << 30})
	wantEqual(t, c.Catalogs, []Catalog{
		{Name: "a", Type: "embedded", Warehouse: dir + "/k=${v}", Layout: "plain"},
		{Name: "b", Type: "embedded", Warehouse: "/home/ada/b", Layout: "spark"},
		{Name: "spark_catalog", Type: "embedded", Warehouse: dir + "/spark-warehouse", Layout: "plain"},
	})
}

func TestSparkKeysInTheFile(t *testing.T) {
	for name, text := range map[string]string{
		"dotted": "spark.sql.warehouse.dir = '/w'\nspark.sql.metadataCacheTTLSeconds = 9\nspark.sql.defaultCatalog = 'b'",
		"quoted": "'spark.sql.warehouse.dir' = '/w'\n'spark.sql.metadataCacheTTLSeconds' = '9'\n'spark.sql.defaultCatalog' = 'b'",
		"table":  "[spark.sql]\nwarehouse.dir = '/w'\nmetadataCacheTTLSeconds = 9\ndefaultCatalog = 'b'",
	} {
		t.Run(name, func(t *testing.T) {
			sandbox(t)
			c := mustLoad(t, Flags{File: write(t, "c.toml", text+"\n[catalog.b]\nwarehouse = '/b'")})
			wantEqual(t, c.Catalogs[1].Warehouse, "/w")
			wantEqual(t, c.Cache.TTL, 9*time.Second)
			wantEqual(t, c.DefaultCatalog, "b")
		})
	}
}

func TestUnmanagedPartitionsTurnTheCacheOff(t *testing.T) {
	sandbox(t)
	const manage, size = "spark.sql.hive.manageFilesourcePartitions=", "spark.sql.hive.filesourcePartitionFileCacheSize=4096"
	wantEqual(t, mustLoad(t, Flags{Conf: []string{manage + "TRUE", size}}).Cache.MaxSize, 4096)
	wantEqual(t, mustLoad(t, Flags{Conf: []string{manage + "false", size}}).Cache.MaxSize, 0)
}

func TestValues(t *testing.T) {
	sandbox(t)
	load := func(conf string) *Config { return mustLoad(t, Flags{Conf: []string{conf}}) }
	for text, want := range map[string]int64{"0": 0, "4096": 4096, "250MiB": 250 << 20, "2 gib": 2 << 30, "1.5kB": 1500} {
		wantEqual(t, load("cache.max_size="+text).Cache.MaxSize, want)
	}
	for text, want := range map[string]time.Duration{
		"0": 0, "500ms": time.Second / 2, "5 min": 5 * time.Minute, "1d12h": 36 * time.Hour, "1.5d": 36 * time.Hour, "1h 30m": 90 * time.Minute,
	} {
		wantEqual(t, load("cache.ttl="+text).Cache.TTL, want)
	}
	for text, want := range map[string]time.Duration{
		"-1": 0, "0": 0, "-5s": 0, "90": 90 * time.Second, "2m": 2 * time.Minute, "2MIN": 2 * time.Minute, "1d": 24 * time.Hour,
	} {
		wantEqual(t, load("spark.sql.metadataCacheTTLSeconds="+text).Cache.TTL, want)
	}
	for text, want := range map[string][]string{"": nil, "/a, /b": {"/a", "/b"}, `["/a,b", '/c']`: {"/a,b", "/c"}} {
		wantEqual(t, load("allowed_roots="+text).AllowedRoots, want)
	}
}

func TestSparksKeysForIceberg(t *testing.T) {
	dir := sandbox(t)
	wantEqual(t, mustLoad(t, Flags{Warehouse: "/w", Conf: []string{
		"spark.sql.catalog.lake=org.apache.iceberg.spark.SparkCatalog", "spark.sql.catalog.lake.catalog-impl=org.apache.iceberg.jdbc.JdbcCatalog",
		"spark.sql.catalog.lake.uri=jdbc:sqlite:c.db", "spark.sql.catalog.lake.warehouse=file:///lake", "spark.sql.catalog.lake.jdbc.schema-version=V1",
		"spark.sql.catalog.spark_catalog=org.apache.iceberg.spark.SparkSessionCatalog", "spark.sql.catalog.spark_catalog.type=hadoop",
		"spark.sql.catalog.spark_catalog.warehouse=/ice",
	}}).Catalogs, []Catalog{
		{Name: "lake", Type: "iceberg", Warehouse: "/lake", Layout: "spark", Iceberg: Iceberg{Type: "sql", Warehouse: "/lake", Database: dir + "/c.db", Name: "lake"}},
		{Name: "spark_catalog", Type: "embedded", Warehouse: "/w", Layout: "spark", Extension: "iceberg", Iceberg: Iceberg{Type: "hadoop", Warehouse: "/ice", Name: "spark_catalog"}},
	})
	wantEqual(t, mustLoad(t, Flags{Conf: []string{"spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog"}}), mustLoad(t, Flags{}))
}

func TestDatabaseURIs(t *testing.T) {
	dir := sandbox(t)
	write(t, "near/c.db", "")
	for uri, want := range map[string]string{
		"sqlite:////data/c.db": "/data/c.db", "sqlite:///data/c.db": "/data/c.db", "sqlite:///near/c.db": dir + "/near/c.db", "sqlite:///./c.db": dir + "/c.db",
		"jdbc:sqlite:/data/c.db": "/data/c.db", "jdbc:sqlite:file:/data/c.db?mode=rw": "/data/c.db", "~/c.db": "/home/ada/c.db",
	} {
		got, err := parseDatabase(entry{value: uri})
		if err != nil || got != want {
			t.Errorf("%s is %s, %v; want %s", uri, got, err, want)
		}
	}
}
