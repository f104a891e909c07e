package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/catfs/catfs/internal/secret"
)

// The parsers read a value's text, since --conf has no types and Spark's
// settings are often written in quotes.

// scalar returns the value as text, or "" if it is not a string, an integer or a boolean.
func scalar(e entry) string {
	switch e.value.(type) {
	case string, int64, bool:
		return strings.TrimSpace(fmt.Sprint(e.value))
	}
	return ""
}

// mismatch reports that the value is not what is wanted.
func mismatch(e entry, wanted string) error {
	return fmt.Errorf("%s is not valid here; write %s", describe(e.value), wanted)
}

func describe(value any) string {
	switch value := value.(type) {
	case string:
		return strconv.Quote(secret.Value("", value))
	case map[string]any:
		return "a table"
	case []any, []map[string]any:
		return "a list"
	case time.Time:
		return "a date or time"
	case float64:
		return "a number with a decimal point"
	}
	return fmt.Sprint(value)
}

func parseCatalogName(e entry) (string, error) {
	if _, ok := e.value.(string); !ok || scalar(e) == "" {
		return "", mismatch(e, `a catalog's name, such as "spark_catalog"`)
	}
	return scalar(e), nil
}

func oneOf(what string, choices ...string) func(entry) (string, error) {
	return func(e entry) (string, error) {
		choice := strings.ToLower(scalar(e))
		if !slices.Contains(choices, choice) {
			return "", fmt.Errorf("%s is not a supported %s; use %s", describe(e.value), what, orList(choices))
		}
		return choice, nil
	}
}

func parseBool(e entry) (bool, error) {
	text := strings.ToLower(scalar(e))
	if text != "true" && text != "false" {
		return false, mismatch(e, "true or false")
	}
	return text == "true", nil
}

func parseOff(e entry) (bool, error) {
	on, err := parseBool(e)
	return !on, err
}

func parseLimit(e entry) (int, error) {
	limit, err := strconv.Atoi(scalar(e))
	if err != nil || limit < -1 {
		return 0, mismatch(e, "a whole number from 0 up, or -1 for no limit")
	}
	return limit, nil
}

func parseInodes(e entry) (int, error) {
	inodes, err := strconv.Atoi(scalar(e))
	if err != nil || inodes < 100 || inodes > 1e9 {
		return 0, mismatch(e, "a whole number from 100 to 1000000000")
	}
	return inodes, nil
}

// sizeForm is stricter than humanize, which reads "1,5GiB" as 15 GiB and "1.5" as one byte.
var sizeForm = regexp.MustCompile(`^(\d+|[\d.]+\s*[A-Za-z]+)$`)

func parseSize(e entry) (int64, error) {
	text := scalar(e)
	if strings.HasPrefix(text, "-") {
		return 0, errors.New(`a size cannot be negative; write 0 or more, such as "250MiB"`)
	}
	size, err := humanize.ParseBytes(text)
	if err != nil || size > math.MaxInt64 || !sizeForm.MatchString(text) {
		return 0, mismatch(e, `a size such as "250MiB" or "1.5GB", or a number of bytes`)
	}
	return int64(size), nil
}

func (t *Trash) setMaxSize(e entry) (err error) {
	number, isShare := strings.CutSuffix(scalar(e), "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if isShare && err == nil && percent >= 0 && percent <= 100 {
		t.MaxBytes, t.Share = 0, percent/100
		return nil
	}
	if t.MaxBytes, err = parseSize(e); err != nil {
		return mismatch(e, `a size such as "10GiB", or a share of the disk from "0%" to "100%"`)
	}
	t.Share = 0
	return nil
}

// parseImplementation reads Spark's name for the session catalog's back end.
func parseImplementation(e entry) (string, error) {
	switch strings.ToLower(scalar(e)) {
	case hive:
		return hive, nil
	case "in-memory":
		return memory, nil
	}
	return "", fmt.Errorf(`%s is not supported; write "hive" or "in-memory", or remove this key for the embedded catalog`, describe(e.value))
}

func parseDuration(e entry) (time.Duration, error) {
	duration, ok := ParseDuration(scalar(e))
	if !ok || duration < 0 {
		return 0, mismatch(e, `a length of time with its unit, such as "30s", "5m", "2h" or "7d"`)
	}
	return duration, nil
}

func parseInterval(e entry) (time.Duration, error) {
	interval, err := parseDuration(e)
	if err == nil && interval == 0 {
		return 0, mismatch(e, `a length of time above zero, such as "5s"`)
	}
	return interval, err
}

// parseSparkSeconds follows Spark: the unit defaults to seconds and ignores
// case, and anything but a positive time means never.
func parseSparkSeconds(e entry) (time.Duration, error) {
	text := strings.ToLower(scalar(e))
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	duration, ok := ParseDuration(text)
	if !ok {
		return 0, mismatch(e, `a number of seconds, a time such as "10min", or -1 for never`)
	}
	return max(duration, 0), nil
}

var (
	days        = regexp.MustCompile(`\d*\.?\d+d`)
	unitSpacing = regexp.MustCompile(`\s*([a-z]+)\s*`)
)

// ParseDuration is time.ParseDuration with Spark's units "d" and "min", and spaces around units.
func ParseDuration(text string) (time.Duration, bool) {
	text = strings.ReplaceAll(unitSpacing.ReplaceAllString(text, "$1"), "min", "m")
	text = days.ReplaceAllStringFunc(text, func(match string) string {
		count, _ := strconv.ParseFloat(strings.TrimSuffix(match, "d"), 64) // too large is +Inf, which fails below
		return strconv.FormatFloat(count*24, 'f', -1, 64) + "h"
	})
	duration, err := time.ParseDuration(text)
	return duration, err == nil
}
