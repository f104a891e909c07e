package partition

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/catfs/catfs/catalog"
)

// As returns the segment as a value of a column.
func (s Segment) As(column catalog.Column) catalog.PartitionValue {
	if s.IsNull() {
		return catalog.PartitionValue{Column: column.Name, Null: true}
	}
	return catalog.PartitionValue{Column: column.Name, Value: s.Value}
}

// Parse reads a path as values of the first of some columns.
func Parse(path string, columns []catalog.Column) (catalog.PartitionSpec, error) {
	var spec catalog.PartitionSpec
	for i, name := range strings.Split(path, "/") {
		if i >= len(columns) {
			return nil, catalog.Invalidf("the table is partitioned by %s, so %s holds only files: put them there", catalog.ColumnNames(columns), spec.Path())
		}
		segment, ok := ParseSegment(name)
		if !ok || !strings.EqualFold(segment.Column, columns[i].Name) {
			return nil, catalog.Invalidf("the table is partitioned by %s, so %q must be %sVALUE: rename it, or change the partition columns",
				catalog.ColumnNames(columns), name, catalog.PartitionValue{Column: columns[i].Name}.DirName())
		}
		spec = append(spec, segment.As(columns[i]))
	}
	return spec, nil
}

// IsSpelledAs reports whether a path that parses has the columns' names in their own case.
func IsSpelledAs(path string, columns []catalog.Column) bool {
	for i, name := range strings.Split(path, "/") {
		if segment, _ := ParseSegment(name); segment.Column != columns[i].Name {
			return false
		}
	}
	return true
}

// CheckTypes refuses a value that Spark could not read as its column's type.
func CheckTypes(spec catalog.PartitionSpec, columns []catalog.Column) error {
	for i, v := range spec {
		if c := columns[i]; v.Null && c.NotNull || !v.Null && !fits(v.Value, c.Type) {
			return catalog.Invalidf("%s does not fit the partition column %s %s: write a value of that type", v.DirName(), catalog.JoinName(c.Name), c.Declaration())
		}
	}
	return nil
}

var (
	integerBits  = map[string]int{"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}
	clockAndZone = regexp.MustCompile(`^([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,9})?)?(Z|[+-]\d\d(:?\d\d)?)?$`)
)

func fits(value, sqlType string) bool {
	name, parameters, _ := strings.Cut(strings.TrimSuffix(sqlType, ")"), "(")
	switch name {
	case "tinyint", "smallint", "int", "bigint":
		_, err := strconv.ParseInt(value, 10, integerBits[name])
		return err == nil
	case "float", "double":
		return javaDouble.MatchString(value)
	case "decimal":
		match := javaDecimal.FindStringSubmatch(value)
		precision, scale, _ := strings.Cut(parameters, ",")
		return match != nil && match[1]+match[2] != "" && len(strings.TrimLeft(match[1], "0"))+number(match[3]) <= number(precision)-number(scale)
	case "boolean":
		return strings.EqualFold(value, "true") || strings.EqualFold(value, "false")
	case "date":
		clock, isDate := cutDate(value)
		return isDate && clock == ""
	case "timestamp", "timestamp_ntz":
		clock, isDate := cutDate(strings.Replace(value, "T", " ", 1))
		return isDate && (clock == "" || clockAndZone.MatchString(clock))
	case "char", "varchar":
		return len([]rune(value)) <= number(parameters)
	}
	return true
}

func number(digits string) int {
	n, _ := strconv.ParseInt(digits, 10, 32) // what is larger gives the largest, so that sums cannot overflow
	return int(n)
}
