package config

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/catfs/catfs/internal/limit/limittest"
)

func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format+"\n", i)
	}
	return text.String()
}

func TestConfigsPastTheLimits(t *testing.T) {
	dir := sandbox(t)
	file := func(name, text string) Flags { return Flags{File: write(t, dir+"/"+name, text)} }
	spark := func(name, text string) Flags {
		write(t, dir+"/"+name+"/spark-defaults.conf", text)
		return Flags{SparkConfDir: dir + "/" + name}
	}
	for cause, flags := range map[string]Flags{
		"larger than 256 KiB":           {File: limittest.Sparse(t, dir+"/sparse", "")},
		"deep:1: tables, arrays and":    file("deep", "allowed_roots = "+strings.Repeat("[", 200<<10)),
		"keys: it has over 2000 keys":   file("keys", numbered(maxKeys+1, "k%d = 1")),
		"unknown key":                   file("unknown", "[cache]\n"+numbered(maxKeys-1, "k%d = 1")),
		".conf: it has over 10000 keys": spark("many", numbered(maxSparkKeys+1, "spark.k%d 1")),
		"over 1000 catalogs; divide":    spark("catalogs", numbered(maxSparkKeys, "spark.sql.catalog.c%d "+jdbcClass)),
	} {
		t.Run(cause, func(t *testing.T) {
			limittest.Refused(t, 128*limittest.MiB, func() error { _, err := Load(flags); return err }, cause)
		})
	}
}

// FuzzSparkKeys checks that Spark's keys always give the same catalogs or the same fault, and that no message shows a password.
func FuzzSparkKeys(f *testing.F) {
	const password = "s3cr3t-w0rd"
	f.Add("spark.sql.catalog.c " + icebergClass + "\nspark.sql.catalog.c.type rest\nspark.sql.catalog.c.uri http://h.invalid\nspark.sql.catalog.c.s3.endpoint ${uri}")
	f.Add("spark.sql.catalog.c " + jdbcClass + "\nspark.sql.catalog.c.url jdbc:postgresql://h.invalid/d\nspark.sql.catalog.c.sslmode require\nspark.sql.defaultCatalog c")
	f.Add("spark.sql.catalog.c " + icebergClass + "\nspark.sql.catalog.c.type jdbc\nspark.sql.catalog.c.uri jdbc:sqlite:c.db\nspark.sql.catalog.c.warehouse w\nspark.sql.catalog.c.JDBC.x y")
	f.Add("spark.sql.catalog.spark_catalog " + icebergSessionClass + "\nspark.sql.catalogImplementation hive\nspark.hadoop.hive.metastore.uris thrift://h.invalid:1\n" +
		"spark.sql.warehouse.dir s3a://b/w\nspark.hadoop.fs.s3a.bucket.b.endpoint h.invalid\nspark.sql.hive.filesourcePartitionFileCacheSize 1m\nspark.redaction.regex (?i)x")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, extraClassPath) || strings.Contains(text, password) { // the first would lead out of the test's directory
			return
		}
		flags := Flags{SparkConfDir: sandbox(t)}
		write(t, "spark-defaults.conf", "spark.sql.catalog.c.password "+password+"\nspark.hadoop.fs.s3a.secret.key "+password+"\nspark.hadoop.fs.s3a.access.key k\n"+text)
		c, err := Load(flags)
		again, againErr := Load(flags)
		if fmt.Sprint(err) != fmt.Sprint(againErr) || err == nil && !reflect.DeepEqual(c.Catalogs, again.Catalogs) {
			t.Fatalf("%+v, %v\nand then %+v, %v", c, err, again, againErr)
		}
		shown := fmt.Sprint(err)
		if err == nil {
			hasDefault := false
			for _, catalog := range c.Catalogs {
				shown, hasDefault = shown+catalog.Unsupported, hasDefault || catalog.Name == c.DefaultCatalog
			}
			if shown += strings.Join(c.Warnings, "\n"); !hasDefault {
				t.Errorf("there is no catalog %q", c.DefaultCatalog)
			}
		}
		// A variable can put it in any value.
		if strings.Contains(shown, password) && !strings.Contains(text, "${") || strings.Contains(shown, "%!") && !strings.Contains(text, "%") {
			t.Error(shown)
		}
	})
}
