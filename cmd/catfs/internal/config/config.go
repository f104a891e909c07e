// Package config merges the config file, the command line and Spark's conf directory
// into one checked Config.
package config

import (
	"cmp"
	"errors"
	"os"
	"regexp"
	"slices"
	"time"
)

// ErrUsage is wrapped by errors whose cause is on the command line.
var ErrUsage = errors.New("bad usage")

// Flags is what the command line says about the configuration.
type Flags struct {
	File         string   // --config; if empty, $CATFS_CONFIG; if that is too, no file
	Warehouse    string   // the positional argument
	Layout       string   // --layout
	SparkConfDir string   // --spark-conf
	Conf         []string // each --conf KEY=VALUE
	Options      []string // each KEY=VALUE of -o

	LogLevel, LogFormat, LogFile string // --log-level, --log-format and --log-file
	Metrics, Pprof               string // --metrics and --pprof
}

// Config is a complete, valid configuration.
type Config struct {
	DefaultCatalog string
	AllowedRoots   []string // absolute
	HideEmptyFiles bool
	Cache          Cache
	Mount          Mount
	Trash          Trash
	Catalogs       []Catalog // sorted by name; always holds spark_catalog
	Log            Log
	Metrics, Pprof string // HOST:PORT to listen at; empty is off

	// WarehouseSource says where spark_catalog's warehouse came from, for
	// messages: "the command line", "FILE:LINE", the path of a hive-site.xml,
	// or "the default".
	WarehouseSource string
	// FromSpark means that --spark-conf was given.
	FromSpark bool
	// Warnings say where the mount will differ from Spark.
	Warnings []string
	// Redactions are what Spark is told to take for secrets.
	Redactions []*regexp.Regexp
}

// Cache configures the cache of file listings.
type Cache struct {
	MaxSize    int64         // in bytes; 0 turns the cache off
	TTL        time.Duration // 0 never expires
	Poll       time.Duration // always positive
	MaxWatches int           // -1 is as many as the kernel allows; 0 polls everything
	MaxInodes  int
	Dir        string // for derived files; empty if there is no home directory
	MaxDisk    int64
	MaxText    int64 // for one rows.csv or rows.jsonl
}

// Mount configures how the filesystem works with the kernel.
type Mount struct {
	KernelCache bool // let the kernel cache names, attributes and listings
	Passthrough bool // let the kernel read data files itself, where that is allowed
	Direct      bool // call mount(2) before trying fusermount3
}

// Trash says how long removals are kept.
type Trash struct {
	Retention time.Duration
	// One of these is the size limit: bytes, or a fraction of the disk.
	MaxBytes int64
	Share    float64
}

// Load reads the configuration. The positional warehouse and the flags of single keys beat --conf, which beats
// the file, which beats Spark's files. An error says where the fault is and how to fix it.
func Load(f Flags) (*Config, error) {
	f.File = cmp.Or(f.File, os.Getenv("CATFS_CONFIG"))
	fromFlags, err := flagEntries(f)
	if err != nil {
		return nil, err
	}
	fromFile, err := fileEntries(f.File)
	if err != nil {
		return nil, err
	}
	b := newBuilder()
	b.flags = f
	fromSpark, err := b.readSparkConf()
	if err != nil {
		return nil, err
	}
	if err := b.applyAll(slices.Concat(fromSpark, fromFile, fromFlags)); err != nil {
		return nil, err
	}
	b.findClassPath()
	return b.finish()
}
