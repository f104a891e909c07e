package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/catfs/catfs/internal/secret"
)

// An origin says what kind of place an entry is from. A greater one beats a lesser.
type origin int

const (
	sparkFile origin = iota - 2
	configFile
	commandLine
)

// An entry is one key with its value, from a file or the command line.
type entry struct {
	path   []string // the key's parts; one that was quoted in the file may hold dots
	value  any      // as TOML decodes it; always a string elsewhere
	origin origin
	where  string // "FILE:LINE", or the flag
	dir    string // where a relative path starts; empty for the working directory
}

func (e entry) key() string { return strings.Join(e.path, ".") }

func (e entry) isSet() bool { return e.path != nil }

// inFile reports whether the entry is in catfs's own config file.
func (e entry) inFile() bool { return e.origin == configFile }

// isSparks reports whether the key is one of Spark's or Hadoop's.
func (e entry) isSparks() bool {
	return e.origin == sparkFile || strings.HasPrefix(e.key(), "spark.") || isHadoopKey(e.key())
}

func (e entry) isTable() bool {
	_, ok := e.value.(map[string]any)
	return ok
}

// errorf reports a fault in the entry.
func (e entry) errorf(format string, args ...any) error {
	return fault{e, fmt.Errorf(format, args...)}
}

type fault struct {
	entry entry
	cause error
}

func (f fault) Error() string {
	if f.entry.origin == commandLine {
		return secret.Text(f.entry.where) + ": " + f.cause.Error()
	}
	return fmt.Sprintf("%s: %s: %v", f.entry.where, f.entry.key(), f.cause)
}

func (f fault) Is(target error) bool { return target == ErrUsage && f.entry.origin == commandLine }

// stopsOnlyItsCatalog reports whether the mount goes on after a fault in a catalog's settings. Spark starts
// with any catalog that is never used, so its files may hold anything; a typo that was meant for catfs is an error.
func stopsOnlyItsCatalog(err error) bool {
	f, ok := errors.AsType[fault](err)
	return ok && (f.entry.origin == sparkFile || f.entry.isSparks() && errors.Is(f.cause, errors.ErrUnsupported))
}

// unsupported is errors.ErrUnsupported without adding to the message.
type unsupported struct{ error }

func (unsupported) Unwrap() error { return errors.ErrUnsupported }

func unsupportedf(format string, args ...any) error { return unsupported{fmt.Errorf(format, args...)} }

// flagEntries returns the command line's entries, the strongest last.
func flagEntries(f Flags) ([]entry, error) {
	var entries []entry
	for i, conf := range slices.Concat(f.Options, f.Conf) {
		flag := "--conf"
		if i < len(f.Options) {
			flag = "-o"
		}
		key, value, ok := splitConf(conf)
		if !ok {
			return nil, entry{where: fmt.Sprintf("%s %q", flag, MaskConf(conf))}.errorf("write KEY=VALUE, as in %s cache.ttl=1m", flag)
		}
		entries = append(entries, entry{path: strings.Split(key, "."), value: value, where: flag + " " + key})
	}
	if f.Warehouse != "" {
		where := "warehouse " + f.Warehouse
		if objectScheme.MatchString(f.Warehouse) && strings.Contains(f.Warehouse, "@") {
			where = "the warehouse" // or its keys would be shown
		}
		entries = append(entries, entry{path: []string{"warehouse"}, value: f.Warehouse, where: where})
	}
	for _, single := range []struct{ flag, key, value string }{
		{"--layout", "layout", f.Layout}, {"--metrics", "metrics.listen", f.Metrics}, {"--pprof", "pprof.listen", f.Pprof},
		{"--log-level", "log.level", f.LogLevel}, {"--log-format", "log.format", f.LogFormat}, {"--log-file", "log.file", f.LogFile},
	} {
		if single.value != "" {
			entries = append(entries, entry{path: strings.Split(single.key, "."), value: single.value, where: single.flag})
		}
	}
	return entries, nil
}

// splitConf takes KEY=VALUE apart. Where a space or a colon stands for the =, the key is what precedes that.
func splitConf(conf string) (key, value string, ok bool) {
	key, value, ok = strings.Cut(conf, "=")
	key = strings.TrimSpace(key)
	if i := strings.IndexAny(key, " \t:"); i >= 0 && (!ok || secret.IsSetting(key[:i]) || strings.Contains(key, "//")) {
		return key[:i], "", false
	}
	return key, strings.TrimSpace(value), ok && key != ""
}

// MaskConf returns the argument of a --conf as it may be shown.
func MaskConf(conf string) string {
	key, value, ok := splitConf(conf)
	shown := secret.Value(key, value)
	if value != "" && secret.IsSetting(key) {
		shown = secret.Mask
	}
	if ok && shown != value {
		return key + "=" + shown
	}
	if !ok && key != strings.TrimSpace(conf) {
		return key + " ..."
	}
	return conf
}
