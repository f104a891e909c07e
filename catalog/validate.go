package catalog

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/catfs/catfs/internal/limit"
)

// maxBuckets is Spark's default limit.
const maxBuckets = 100_000

var (
	formats = []string{"parquet", "orc", "csv", "json", "avro", "xml", "text", "binaryFile", Hive, Iceberg}
	// A default goes into SQL scripts as it is, so it can only be a literal.
	literal = regexp.MustCompile(`^(?i:null|true|false|[+-]?\d+(\.\d+)?(e[+-]?\d+)?|((date|timestamp|timestamp_ntz|x) ?)?'([^'\\\n]|\\.)*')$`)
)

// normalize checks a definition, and spells its format and types in the usual way.
func (t *Table) normalize() error {
	if i := slices.IndexFunc(formats, func(format string) bool { return strings.EqualFold(format, t.Format) }); i >= 0 {
		t.Format = formats[i]
	} else if t.Format != "" {
		return Invalidf("%q is not a format that catfs can create: use one of %s, or none for a table that has its own log", t.Format, strings.Join(formats, ", "))
	}
	if len(t.Partitioning) > 0 && t.Format != Iceberg && t.Format != "" {
		return Invalidf("only an Iceberg table has partition transforms: declare partition columns instead")
	}
	if !utf8.ValidString(t.Location) {
		return Invalidf("the location %q is not UTF-8: rename it", t.Location)
	}
	all := slices.Concat(t.Columns, t.PartitionColumns)
	if err := normalizeColumns(all); err != nil {
		return err
	}
	copy(t.PartitionColumns, all[copy(t.Columns, all):])
	for _, c := range t.PartitionColumns {
		if parsed, _ := parseType(c.Type); parsed.isNested() || c.Type == "void" || c.Type == "variant" {
			return Invalidf("the partition column %s is %s, which a directory's name cannot hold: choose a simple type", JoinName(c.Name), c.Type)
		}
	}
	if len(t.PartitionColumns) > limit.PartitionColumns {
		return Invalidf("there are over %d partition columns: declare fewer", limit.PartitionColumns)
	}
	if t.TracksPartitions && len(t.PartitionColumns) == 0 {
		return Invalidf("partitions cannot be tracked with no partition columns: declare some")
	}
	if value, set := t.Properties[WritableProperty]; set && !strings.EqualFold(value, "true") && !strings.EqualFold(value, "false") {
		return Invalidf("%s is %q: write true or false", WritableProperty, value)
	}
	if err := checkTexts("property", t.Properties); err != nil {
		return err
	}
	if err := checkTexts("option", t.Options); err != nil {
		return err
	}
	return t.checkBuckets()
}

func normalizeColumns(columns []Column) error {
	if err := checkColumns(columns); err != nil {
		return err
	}
	for i, c := range columns {
		normal, err := normalType(c.Type, nil)
		if err != nil {
			return Invalidf("the column %s: %v", JoinName(c.Name), err)
		}
		columns[i].Type = normal
	}
	return nil
}

// checkColumns does not look into the types.
func checkColumns(columns []Column) error {
	seen := map[string]bool{}
	for _, c := range columns {
		switch folded := strings.ToLower(c.Name); {
		case c.Name == "" || c.Type == "":
			return Invalidf("a column needs a name and a type, and one has %q and %q: write both", c.Name, c.Type)
		case !utf8.ValidString(c.Name + " " + c.Type + " " + c.Comment + " " + c.Default):
			return Invalidf("the column %q has text that is not UTF-8: write it as UTF-8", c.Name)
		case seen[folded]:
			return Invalidf("there are two columns named %s, and case does not count: rename one", JoinName(c.Name))
		case c.Default != "" && !literal.MatchString(c.Default):
			return Invalidf("the default of %s is %q: write a SQL literal, such as 0, 'text' or DATE '2026-01-01'", JoinName(c.Name), c.Default)
		default:
			seen[folded] = true
		}
	}
	return nil
}

func checkTexts(what string, values map[string]string) error {
	for key, value := range values {
		if key == "" || !utf8.ValidString(key) || !utf8.ValidString(value) {
			return Invalidf("the %s %q = %q needs a key, and must be UTF-8", what, key, value)
		}
	}
	return nil
}

func (t *Table) checkBuckets() error {
	b := t.Buckets
	if b.Count == 0 && len(b.Columns)+len(b.SortedBy) == 0 {
		return nil
	}
	if b.Count < 1 || b.Count > maxBuckets || len(b.Columns) == 0 {
		return Invalidf("buckets need a count from 1 to %d and at least one column: give both, or neither", maxBuckets)
	}
	for _, name := range slices.Concat(b.Columns, b.SortedBy) {
		if _, err := findColumn(t.Columns, name); err != nil {
			return Invalidf("the buckets need %s among the columns that are not partition columns: %v", JoinName(name), err)
		}
	}
	return nil
}
