package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"unicode"

	"github.com/catfs/catfs/cmd/catfs/internal/sparkconf"
)

const (
	metastoreVersion = "spark.sql.hive.metastore.version"
	extraClassPath   = "spark.driver.extraClassPath"
)

// javaOptions are the driver's. The later beats the earlier.
var javaOptions = []string{"spark.driver.defaultJavaOptions", "spark.driver.extraJavaOptions"}

func fromSetting(s sparkconf.Setting) entry {
	return entry{path: strings.Split(s.Key, "."), value: s.Value, origin: sparkFile, where: s.Where()}
}

// readSparkConf returns the entries of spark-defaults.conf, if --spark-conf was given.
func (b *builder) readSparkConf() (entries []entry, _ error) {
	dir := b.flags.SparkConfDir
	if dir == "" {
		return nil, nil
	}
	if err := checkSparkConfDir(dir); err != nil {
		return nil, fmt.Errorf("--spark-conf %s: %w; name the directory that holds %s or %s", dir, withoutPath(err), sparkconf.HiveSite, sparkconf.Defaults)
	}
	b.config.FromSpark = true
	file := sparkconf.Find(sparkconf.Defaults, dir)
	if file == "" {
		return nil, nil
	}
	settings, err := sparkconf.ReadProperties(file)
	if len(settings) > maxSparkKeys {
		return nil, errManyKeys(file, maxSparkKeys)
	}
	for _, s := range settings {
		odd := strings.IndexFunc(s.Key, func(r rune) bool { return isInvisible(r) || r == unicode.ReplacementChar })
		switch {
		case odd >= 0 && strings.Contains(s.Key, "spark."):
			b.warnf("%s: Spark ignores this line, as its key holds the invisible character %U: type the line again", s.Where(), []rune(s.Key[odd:])[0])
		case strings.HasPrefix(s.Key, "spark."):
			entries = append(entries, fromSetting(s))
		case isHadoopKey(s.Key):
			b.warnf("%s: Spark ignores %s here: write spark.hadoop.%[2]s", s.Where(), s.Key)
		}
	}
	return entries, err
}

// findClassPath needs all of Spark's keys.
func (b *builder) findClassPath() {
	if b.config.FromSpark {
		var warnings []string
		b.classPath, warnings = sparkconf.ClassPath(b.flags.SparkConfDir, scalar(b.spark[extraClassPath]))
		b.config.Warnings = append(b.config.Warnings, warnings...)
	}
}

func checkSparkConfDir(dir string) error {
	info, err := os.Stat(dir)
	has := func(dir string) bool {
		return sparkconf.Find(sparkconf.Defaults, dir) != "" || sparkconf.Find(sparkconf.HiveSite, dir) != ""
	}
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		return syscall.ENOTDIR
	case !has(dir) && has(filepath.Join(dir, "conf")):
		return errors.New("Spark's files are in conf, below it") //nolint:staticcheck // a name
	}
	return nil
}

// substitute expands the variables in one of Spark's own settings.
func (b *builder) substitute(e entry) (entry, error) {
	return substituteFrom(b.spark, e)
}

func substituteFrom(keys map[string]entry, e entry) (entry, error) {
	text, isText := e.value.(string)
	if !isText {
		return e, nil
	}
	text, err := sparkconf.Substitute(text, func(key string) (string, bool) { return scalar(keys[key]), keys[key].isSet() })
	if e.value = text; err != nil {
		return e, e.errorf("%w", err)
	}
	return e, nil
}

// substituted makes a setting take Spark's variables.
func (b *builder) substituted(set func(entry) error) func(entry) error {
	return func(e entry) error {
		e, err := b.substitute(e)
		if f, failed := errors.AsType[fault](err); failed {
			return f.cause
		}
		return set(e)
	}
}

// addRedaction takes a pattern of Java's, most of which Go reads alike.
func (b *builder) addRedaction(e entry) error {
	pattern, err := regexp.Compile(scalar(e))
	if err != nil {
		b.warnf("%s: %s is not applied, so only the usual secrets are masked: %v", e.where, e.key(), err)
	} else if scalar(e) != "" {
		b.config.Redactions = append(b.config.Redactions, pattern)
	}
	return nil
}
