package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/catfs/catfs/warehouse/locate"
)

const hiveSiteName = "hive-site.xml"

// resolveWarehouse falls back to hive-site.xml and then to Spark's default, if
// no entry named spark_catalog's warehouse, and records where it came from.
func (b *builder) resolveWarehouse(f Flags) (err error) {
	if err := checkSparkConfDir(f.SparkConfDir); err != nil {
		return err
	}
	e, named := b.setBy[sparkWarehouseKey]
	switch {
	case !named:
		b.catalogs[sparkCatalog].Warehouse, b.config.WarehouseSource, err = fallbackWarehouse(f)
	case e.inFile():
		b.config.WarehouseSource = e.where
	default:
		b.config.WarehouseSource = "the command line"
	}
	return err
}

func checkSparkConfDir(dir string) error {
	if dir == "" {
		return nil
	}
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() {
		err = syscall.ENOTDIR
	}
	if err != nil {
		return fmt.Errorf("--spark-conf %s: %w; name the directory that holds %s", dir, withoutPath(err), hiveSiteName)
	}
	return nil
}

func fallbackWarehouse(f Flags) (path, source string, err error) {
	if site, ok := findHiveSite(hiveSiteDirs(f)); ok {
		if site, err = filepath.Abs(site); err != nil {
			return "", "", err
		}
		if path, err = locate.HiveWarehouse(site); path != "" || err != nil {
			return path, site, err
		}
	}
	path, err = filepath.Abs("spark-warehouse")
	return path, "the default", err
}

// findHiveSite returns the first hive-site.xml, which is the only one that Spark would read.
func findHiveSite(dirs []string) (string, bool) {
	for _, dir := range dirs {
		site := filepath.Join(dir, hiveSiteName)
		// One that cannot be read is found, so that it is reported and not passed over.
		if _, err := os.Stat(site); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return site, true
		}
	}
	return "", false
}

func hiveSiteDirs(f Flags) []string {
	if f.SparkConfDir != "" {
		return []string{f.SparkConfDir}
	}
	var dirs []string
	if f.File != "" {
		dirs = append(dirs, filepath.Dir(f.File))
	}
	for _, place := range []struct{ variable, below string }{
		{"SPARK_CONF_DIR", ""}, {"SPARK_HOME", "conf"},
		{"HIVE_CONF_DIR", ""}, {"HIVE_HOME", "conf"},
		{"HADOOP_CONF_DIR", ""},
	} {
		if dir := os.Getenv(place.variable); dir != "" {
			dirs = append(dirs, filepath.Join(dir, place.below))
		}
	}
	return append(dirs, ".")
}

// withoutPath is for messages that already name the file.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
