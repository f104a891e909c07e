package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/catfs/catfs/internal/limit"
)

const (
	sparkCatalog = "spark_catalog"
	embedded     = "embedded"
	memory       = "memory"

	sparkWarehouseKey = "catalog." + sparkCatalog + ".warehouse"
)

var (
	parseCatalogType = oneOf("catalog type", embedded, memory, hive, iceberg, jdbc)
	parseLayout      = oneOf("layout", "spark", "plain")
)

// A setting is a key that the file and --conf accept.
type setting struct {
	key    string
	sameAs string // the setting that this is another name for, if any
	set    func(entry) error
}

func defaults() Config {
	return Config{
		DefaultCatalog: sparkCatalog,
		Cache:          Cache{MaxSize: 250 << 20, TTL: 5 * time.Minute, Poll: 5 * time.Second, MaxWatches: -1, MaxInodes: limit.DefaultInodes, Dir: defaultCacheDir(), MaxDisk: 10 << 30, MaxText: 1 << 30},
		Mount:          Mount{KernelCache: true, Passthrough: true, Direct: true},
		Trash:          Trash{Retention: 7 * 24 * time.Hour, Share: 0.1},
		Log:            Log{Format: "text", MaxSize: 10 << 20},
	}
}

func defaultCacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "catfs")
}

// settings lists every key outside [catalog.NAME].
func (b *builder) settings() []setting {
	c, spark := &b.config, b.catalogs[sparkCatalog]
	return slices.Concat([]setting{
		{key: "warehouse", sameAs: sparkWarehouseKey, set: checked(parseLocation)},
		{key: "layout", sameAs: "catalog." + sparkCatalog + ".layout", set: into(&spark.Layout, parseLayout)},
		{key: "default_catalog", set: into(&c.DefaultCatalog, parseCatalogName)},
		{key: "allowed_roots", set: into(&c.AllowedRoots, parseRoots)},
		{key: "hide_empty_files", set: into(&c.HideEmptyFiles, parseBool)},

		{key: "cache.max_size", set: into(&c.Cache.MaxSize, parseSize)},
		{key: "cache.ttl", set: into(&c.Cache.TTL, parseDuration)},
		{key: "cache.poll", set: into(&c.Cache.Poll, parseInterval)},
		{key: "cache.max_watches", set: into(&c.Cache.MaxWatches, parseLimit)},
		{key: "cache.max_inodes", set: into(&c.Cache.MaxInodes, parseInodes)},
		{key: "cache.dir", set: into(&c.Cache.Dir, parsePath)},
		{key: "cache.max_disk", set: into(&c.Cache.MaxDisk, parseSize)},
		{key: "cache.max_text", set: into(&c.Cache.MaxText, parseSize)},

		{key: "mount.kernel_cache", set: into(&c.Mount.KernelCache, parseBool)},
		{key: "mount.passthrough", set: into(&c.Mount.Passthrough, parseBool)},
		{key: "mount.direct", set: into(&c.Mount.Direct, parseBool)},

		{key: "trash.retention", set: into(&c.Trash.Retention, parseInterval)},
		{key: "trash.max_size", set: c.Trash.setMaxSize},

		{key: "spark.sql.warehouse.dir", sameAs: sparkWarehouseKey, set: readLater},
		{key: "spark.sql.catalogImplementation", sameAs: "catalog." + sparkCatalog + ".type", set: b.substituted(into(&spark.Type, parseImplementation))},
		{key: "spark.sql.defaultCatalog", sameAs: "default_catalog", set: b.substituted(into(&c.DefaultCatalog, parseCatalogName))},
		{key: "spark.sql.metadataCacheTTLSeconds", sameAs: "cache.ttl", set: b.substituted(into(&c.Cache.TTL, parseSparkSeconds))},
		{key: "spark.sql.hive.filesourcePartitionFileCacheSize", sameAs: "cache.max_size", set: b.substituted(into(&c.Cache.MaxSize, parseSize))},
		{key: "spark.sql.hive.manageFilesourcePartitions", set: b.substituted(into(&b.cacheAllowed, parseBool))},
		{key: metastoreVersion, set: readLater},
		{key: extraClassPath, set: readLater},
		{key: "spark.redaction.regex", set: b.addRedaction},
	}, operationSettings(c), s3Settings())
}

// CouldBeKey tells a config key, if perhaps a misspelled one, from a mount option.
func CouldBeKey(name string) bool {
	_, isKnown := find(newBuilder().settings(), name)
	return isKnown || strings.Contains(name, ".")
}

// catalogSettings lists the keys of one [catalog.NAME], in lower case.
func catalogSettings(c *Catalog) []setting {
	return slices.Concat([]setting{
		{key: "type", set: into(&c.Type, parseCatalogType)},
		{key: "warehouse", set: checked(pathText)},
		{key: "layout", set: into(&c.Layout, parseLayout)},
		{key: "catalog_type", set: into(&c.Iceberg.Type, parseIcebergType)},
		{key: "uri", set: readLater},
		{key: "url", sameAs: "uri", set: readLater},
		{key: "user", set: into(&c.JDBC.User, parseText)},
		{key: "password", set: into(&c.JDBC.Password, parseText)},
		{key: "writable", set: into(&c.JDBC.Writable, parseBool)},
		{key: "timeout", set: into(&c.Timeout, parseInterval)},
		{key: "locks", set: into(&c.Iceberg.NoLocks, parseOff)},
		{key: "catalog_name", set: into(&c.Iceberg.Name, parseCatalogName)},
		{key: "extension", set: into(&c.Extension, oneOf("extension", iceberg))},
		{key: "extension_warehouse", set: checked(pathText)},
		{key: "extension_uri", set: readLater},
	}, restSettings(&c.Iceberg.REST), s3Settings())
}

// findOption returns the setting of one of a catalog's keys.
func findOption(c *Catalog, option string) (setting, bool) {
	if strings.HasPrefix(option, headerPrefix) {
		return headerSetting(&c.Iceberg.REST, option), true
	}
	return find(catalogSettings(c), option)
}

// readLater is for text whose meaning depends on the catalog's type.
func readLater(e entry) error {
	_, err := parseText(e)
	return err
}

// checked is for a value that is read from its entry later.
func checked[T any](parse func(entry) (T, error)) func(entry) error { return into(new(T), parse) }

func into[T any](field *T, parse func(entry) (T, error)) func(entry) error {
	return func(e entry) (err error) {
		*field, err = parse(e)
		return err
	}
}
