package predicate

import (
	"cmp"
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// valueType is what comparing needs to know of a SQL type.
type valueType struct {
	kind Kind
	// scale is negative for an Exact that keeps every digit.
	scale           int32
	whole, isSingle bool
}

// maxDigits bounds a number, and the scale of its type.
const maxDigits = 400

var (
	anyExact   = valueType{kind: Exact, scale: -1}
	plainTypes = map[string]valueType{
		"boolean": {kind: Boolean}, "float": {kind: Float, isSingle: true}, "double": {kind: Float},
		"tinyint": {kind: Exact, whole: true}, "smallint": {kind: Exact, whole: true}, "int": {kind: Exact, whole: true}, "bigint": {kind: Exact, whole: true},
		"string": {kind: Text}, "char": {kind: Text}, "varchar": {kind: Text}, "binary": {kind: Binary}, "void": {kind: Null},
		"date": {kind: Date}, "timestamp": {kind: Instant}, "timestamp_ntz": {kind: Local}, "time": {kind: Time},
	}
)

func typeOf(sqlType string) valueType {
	name, parameters, _ := strings.Cut(sqlType, "(")
	if name == "decimal" {
		_, digits, _ := strings.Cut(strings.TrimSuffix(parameters, ")"), ",")
		scale, _ := strconv.ParseInt(digits, 10, 32)
		if scale > maxDigits { // a corrupt file's, and rounding to it would take all memory
			return anyExact
		}
		return valueType{kind: Exact, scale: int32(scale)}
	}
	if t, known := plainTypes[name]; known {
		return t
	}
	return valueType{kind: Nested}
}

// KindOf returns the kind of a Spark SQL type's values.
func KindOf(sqlType string) Kind { return typeOf(sqlType).kind }

// ParseValue reads text as a value of a Spark SQL type. A timestamp with no offset is in the zone. A decimal is rounded to its scale.
func ParseValue(text, sqlType string, zone *time.Location) (Value, bool) {
	return typeOf(sqlType).parse(text, zone)
}

func (t valueType) parse(text string, zone *time.Location) (Value, bool) {
	switch t.kind {
	case Text, Binary:
		return Value{Kind: t.kind, Bytes: []byte(text)}, true
	case Boolean:
		return Bool(strings.EqualFold(text, "true")), strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
	case Exact:
		v, ok := parseExact(text)
		if !ok || t.scale < 0 {
			return v, ok
		}
		rounded := v.rounded(t.scale)
		return rounded, !t.whole || compare(v, rounded) == 0
	case Float:
		bits := 64
		if t.isSingle {
			bits = 32
		}
		f, err := strconv.ParseFloat(text, bits)
		return Value{Kind: Float, Float: f}, (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.Contains(text, "_")
	case Date, Local, Instant:
		return parseMoment(text, t.kind, zone)
	case Time:
		return parseClock(text)
	}
	return Value{}, false
}

// Bool returns a Boolean.
func Bool(b bool) Value {
	if b {
		return Value{Kind: Boolean, Int: 1}
	}
	return Value{Kind: Boolean}
}

var (
	exactText  = regexp.MustCompile(`^([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3}))?$`)
	momentText = regexp.MustCompile(`^([+-]?\d{4,7})-(\d\d?)-(\d\d?)(?:[T ](\d[\d:.]*) ?(Z|UTC|[+-][\d:]+)?)?$`)
	clockText  = regexp.MustCompile(`^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,9}))?)?$`)
	offsetText = regexp.MustCompile(`^([+-])([01]\d)(?::?([0-5]\d)(?::([0-5]\d))?)?$`)
)

func parseExact(text string) (Value, bool) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Value{Kind: Exact, Int: n}, true
	}
	match := exactText.FindStringSubmatch(text)
	if match == nil || match[2]+match[3] == "" || len(text) > maxDigits {
		return Value{}, false
	}
	digits, _ := new(big.Int).SetString(match[1]+match[2]+match[3], 10)
	return Decimal(digits, int32(len(match[3])-int(integer(match[4])))), true
}

func integer(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}

// parseMoment takes a time of day for a Date only if that is midnight, and an offset only for an Instant.
func parseMoment(text string, kind Kind, zone *time.Location) (Value, bool) {
	match := momentText.FindStringSubmatch(text)
	if match == nil {
		return Value{}, false
	}
	month, day := time.Month(integer(match[2])), int(integer(match[3]))
	date := time.Date(int(integer(match[1])), month, day, 0, 0, 0, 0, time.UTC)
	clock, ok := parseClock(cmp.Or(match[4], "0:00"))
	if !ok || date.Month() != month || date.Day() != day || kind == Date && (clock.Int != 0 || clock.Nanos != 0) || kind != Instant && match[5] != "" {
		return Value{}, false
	}
	v := Value{Kind: kind, Int: date.Unix() + clock.Int, Nanos: clock.Nanos}
	if match[5] != "" {
		zone, ok = loadZone(match[5])
	}
	if ok && kind == Instant {
		v.Int = instantOf(v.Int, zone)
	}
	return v, ok
}

// instantOf does as Java does: a time that comes twice is the first, and one that is skipped moves forward.
func instantOf(local int64, zone *time.Location) int64 {
	offsetAt := func(seconds int64) int64 {
		_, offset := time.Unix(seconds, 0).In(zone).Zone()
		return int64(offset)
	}
	before, after := offsetAt(local-SecondsPerDay), offsetAt(local+SecondsPerDay)
	if offsetAt(local-before) != before && offsetAt(local-after) == after {
		return local - after
	}
	return local - before
}

func parseClock(text string) (Value, bool) {
	match := clockText.FindStringSubmatch(text)
	if match == nil {
		return Value{}, false
	}
	nanos := integer(match[4]) * int64(math.Pow10(9-len(match[4])))
	return Value{Kind: Time, Int: integer(match[1])*3600 + integer(match[2])*60 + integer(match[3]), Nanos: int32(nanos)}, true
}

func loadZone(name string) (*time.Location, bool) {
	if match := offsetText.FindStringSubmatch(name); match != nil {
		return time.FixedZone(name, int(integer(match[1]+"1")*(integer(match[2])*3600+integer(match[3])*60+integer(match[4])))), true
	}
	if name == "Z" {
		return time.UTC, true
	}
	zone, err := time.LoadLocation(name)
	return zone, err == nil && name != "" && name != "Local"
}
