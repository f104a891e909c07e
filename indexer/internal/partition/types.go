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
	timestamp   = regexp.MustCompile(`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d)?$`)
)

// typeOf tries the types in Spark's order. As in Spark, only a timestamp is unescaped first.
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
	switch {
	case javaDouble.MatchString(s.raw):
		return valueType{kind: kindDouble}
	case timestamp.MatchString(s.Value) && isTime(time.DateTime, s.Value):
		return valueType{kind: kindTimestamp}
	case isTime(time.DateOnly, s.raw):
		return valueType{kind: kindDate}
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

func isTime(layout, text string) bool {
	_, err := time.Parse(layout, text)
	return err == nil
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
		kindDate: "date", kindTimestamp: "timestamp", kindString: "string",
	}[t.kind]
}
