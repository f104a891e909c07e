package partition

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

type kind uint8

const (
	kindNull kind = iota
	kindInt
	kindBigint
	kindDecimal
	kindDouble
	kindDate
	kindTimestamp
	kindTime
	kindString
)

// valueType is the type that Spark infers. digits is the precision that a whole number needs.
type valueType struct {
	kind   kind
	digits int
}

const maxDecimalDigits = 38

// These are the grammars of Java's BigDecimal and Double.parseDouble, which takes "1d" and "0x1p3".
var (
	javaDecimal = regexp.MustCompile(`^[+-]?(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+))?$`)
	javaDouble  = regexp.MustCompile(`^[\x00- ]*[+-]?(NaN|Infinity|((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|0[xX]([[:xdigit:]]+\.?[[:xdigit:]]*|\.[[:xdigit:]]+)[pP][+-]?\d+)[fFdD]?)[\x00- ]*$`)
	dateTime    = regexp.MustCompile(`^(\d{4}|-\d{4,6}|\+\d{5,6})(-\d\d-\d\d)(?: (.+))?$`)
	timeOfDay   = regexp.MustCompile(`^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d)?$`)
)

// typeOf tries the types in Spark's order. As in Spark, only a value with a time in it is unescaped first.
func typeOf(s Segment) valueType {
	if s.IsNull() {
		return valueType{kind: kindNull}
	}
	number := strings.Map(asciiDigit, s.raw)
	if _, err := strconv.ParseInt(number, 10, 32); err == nil {
		return valueType{kindInt, 10}
	}
	if _, err := strconv.ParseInt(number, 10, 64); err == nil {
		return valueType{kindBigint, 20}
	}
	if digits, ok := wholeDecimalDigits(number); ok {
		return valueType{kindDecimal, digits}
	}
	switch clock, isDate := cutDate(s.Value); {
	case javaDouble.MatchString(s.raw):
		return valueType{kind: kindDouble}
	case isDate && timeOfDay.MatchString(clock):
		return valueType{kind: kindTimestamp}
	case isDate && clock == "" && s.Value == s.raw:
		return valueType{kind: kindDate}
	case timeOfDay.MatchString(s.Value):
		return valueType{kind: kindTime}
	}
	return valueType{kind: kindString}
}

// asciiDigit maps the digits of other scripts, which Java's integer parsers accept.
func asciiDigit(r rune) rune {
	if r < 0x80 || r > 0xFFFF || !unicode.IsDigit(r) {
		return r
	}
	zero := r
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return '0' + (r-zero)%10
}

func wholeDecimalDigits(text string) (int, bool) {
	match := javaDecimal.FindStringSubmatch(text)
	if match == nil || match[1]+match[2] == "" {
		return 0, false
	}
	exponent, err := strconv.ParseInt(match[3], 10, 16)
	if err != nil && match[3] != "" {
		return 0, false
	}
	zeros := int(exponent) - len(match[2])
	digits := max(len(strings.TrimLeft(match[1]+match[2], "0")), 1) + zeros
	return digits, zeros >= 0 && digits <= maxDecimalDigits
}

// cutDate returns what follows a date and a space.
func cutDate(text string) (rest string, found bool) {
	match := dateTime.FindStringSubmatch(text)
	if match == nil {
		return "", false
	}
	// Go reads only years of four digits, and the calendar repeats every 400.
	year, _ := strconv.Atoi(match[1])
	_, err := time.Parse(time.DateOnly, strconv.Itoa(2000+year%400)+match[2])
	return match[3], err == nil
}

// widen returns the type that holds both without loss, which is string if no other does.
func widen(a, b valueType) valueType {
	if a.kind > b.kind {
		a, b = b, a
	}
	switch {
	case a.kind == kindNull, a.kind == b.kind, b.kind <= kindDecimal:
		return valueType{b.kind, max(a.digits, b.digits)}
	case a.kind == kindInt && b.kind == kindDouble, a.kind == kindDate && b.kind == kindTimestamp:
		return b
	}
	return valueType{kind: kindString}
}

func (t valueType) isNumber() bool { return t.kind >= kindInt && t.kind <= kindDouble }

// String returns the Spark SQL name.
func (t valueType) String() string {
	if t.kind == kindDecimal {
		return fmt.Sprintf("decimal(%d,0)", t.digits)
	}
	return [...]string{
		kindNull: "void", kindInt: "int", kindBigint: "bigint", kindDouble: "double",
		kindDate: "date", kindTimestamp: "timestamp", kindTime: "time(6)", kindString: "string",
	}[t.kind]
}
