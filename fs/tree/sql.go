package tree

import (
	"maps"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
)

// declareTable returns the Spark SQL that makes a table with the same rows.
func declareTable(o Object, table *Description) string {
	name := quoteNames(o.nameParts(), ".")
	sql := "CREATE TABLE " + name
	// With no columns Spark finds them all from the files, and refuses a PARTITIONED BY.
	declared, partitioned := len(table.Columns) > 0, len(table.PartitionColumns) > 0
	if declared {
		sql += " (" + columnList(table) + "\n)"
	}
	if table.Format != "" {
		sql += "\nUSING " + catalog.JoinName(table.Format)
	}
	sql += optionsClause(table)
	if declared && partitioned {
		var names []string
		for _, column := range table.PartitionColumns {
			names = append(names, column.Name)
		}
		sql += "\nPARTITIONED BY (" + quoteNames(names, ", ") + ")"
	}
	sql += "\nLOCATION " + quoteString(table.Location) + ";\n"
	if partitioned && !table.StreamingSink { // or the new table has no partitions, and so no rows
		sql += "MSCK REPAIR TABLE " + name + ";\n"
	}
	if strings.Contains(sql, "${") { // which Spark replaces before it parses, even between quotes
		sql = "SET spark.sql.variable.substitute=false;\n" + sql
	}
	return sql
}

func columnList(table *Description) string {
	var lines []string
	for i, column := range slices.Concat(table.Columns, table.PartitionColumns) {
		if i >= len(table.Columns) && column.Type == "void" { // all null, and Spark cannot partition by that type
			column.Type = "string"
		}
		lines = append(lines, "\n  "+catalog.QuoteName(column.Name)+" "+column.Type)
	}
	return strings.Join(lines, ",")
}

func optionsClause(table *Description) string {
	var options []string
	for _, key := range slices.Sorted(maps.Keys(table.Options)) {
		options = append(options, quoteString(key)+" = "+quoteString(table.Options[key]))
	}
	if strings.ContainsAny(table.Location, `{}[]*?\`) { // or Spark takes the location for a pattern
		options = append(options, "'__globPaths__' = 'false'")
	}
	if len(options) == 0 {
		return ""
	}
	return "\nOPTIONS (" + strings.Join(options, ", ") + ")"
}

func quoteNames(names []string, separator string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = catalog.QuoteName(name)
	}
	return strings.Join(quoted, separator)
}

var sqlEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

func quoteString(text string) string { return "'" + sqlEscaper.Replace(text) + "'" }
