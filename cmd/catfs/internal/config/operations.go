package config

import (
	"cmp"
	"log/slog"
	"net"
	"regexp"
	"strconv"
	"strings"
)

// Log configures the daemon's log.
type Log struct {
	Level   slog.Level
	Format  string // "text" or "json"
	File    string // absolute; if empty, how the daemon was started decides
	MaxSize int64  // of the file, and of the one before it
}

// minLogSize leaves room for a line with a stack in it.
const minLogSize = 64 << 10

// operationSettings lists the keys of the log, the metrics and the profiler.
func operationSettings(c *Config) []setting {
	return []setting{
		{key: "log.level", set: into(&c.Log.Level, parseLevel)},
		{key: "log.format", set: into(&c.Log.Format, oneOf("log format", "text", "json"))},
		{key: "log.file", set: into(&c.Log.File, parseOptionalPath)},
		{key: "log.max_size", set: into(&c.Log.MaxSize, parseLogSize)},
		{key: "metrics.listen", set: into(&c.Metrics, parseListen)},
		{key: "pprof.listen", set: into(&c.Pprof, parseListen)},
	}
}

func parseLevel(e entry) (level slog.Level, _ error) {
	if strings.EqualFold(scalar(e), "warning") {
		return slog.LevelWarn, nil
	}
	name, err := oneOf("log level", "debug", "info", "warn", "error")(e)
	if err == nil {
		err = level.UnmarshalText([]byte(name))
	}
	return level, err
}

func parseOptionalPath(e entry) (string, error) {
	if e.value == "" {
		return "", nil
	}
	return parsePath(e)
}

func parseLogSize(e entry) (int64, error) {
	size, err := parseSize(e)
	if err == nil && size < minLogSize {
		return 0, mismatch(e, `a size of "64KiB" or more`)
	}
	return size, err
}

var hostForm = regexp.MustCompile(`^[\w.:%-]*$`)

// parseListen returns HOST:PORT, or "" for off. A missing host is loopback, though to Go it is every interface.
func parseListen(e entry) (string, error) {
	text := scalar(e)
	if e.value == "" || strings.EqualFold(text, "off") || strings.EqualFold(text, "false") {
		return "", nil
	}
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, port, err := net.SplitHostPort(text)
	number, badPort := strconv.ParseUint(port, 10, 16)
	if err != nil || badPort != nil || !hostForm.MatchString(host) {
		return "", mismatch(e, `a port from 0 to 65535 for loopback, an address such as "0.0.0.0:9100" or "[::1]:9100", or "off"`)
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), strconv.FormatUint(number, 10)), nil
}
