package tree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/catfs/catfs/catalog"
)

const (
	tableDefinition     = "table.toml"
	namespaceDefinition = "namespace.toml"

	tableKeys = "format, location, tracks_partitions, columns and partition_columns (each with name, type, nullable, comment, default), " +
		"buckets (count, columns, sorted_by), [options] and [properties]"
)

type tableFile struct {
	Format           string
	Location         string
	TracksPartitions bool `toml:"tracks_partitions"`
	Columns          []columnFile
	PartitionColumns []columnFile `toml:"partition_columns"`
	Buckets          struct {
		Count    int
		Columns  []string
		SortedBy []string `toml:"sorted_by"`
	}
	Options, Properties any
}

type columnFile struct {
	Name, Type, Comment, Default string
	Nullable                     *bool
}

// tableTOML also shows what is only found from the files, as a start for declaring it.
func (d tableDir) tableTOML(ctx context.Context) ([]byte, error) {
	table, err := d.load(ctx)
	if err != nil {
		return nil, err
	}
	found := d.tree.found(ctx, d.object)
	var out bytes.Buffer
	out.WriteString("# Saving this file alters the table, all or nothing. A refusal is explained in the mount's .meta/errors.log.\n" +
		"# A format or a list of columns that is empty, or that you leave as it is, goes on being found from the files.\n")
	fmt.Fprintf(&out, "format = %s\n", quoteTOML(cmp.Or(table.Format, found.Format)))
	if table.Kind == catalog.External {
		fmt.Fprintf(&out, "location = %s\n", quoteTOML(table.Location))
	}
	fmt.Fprintf(&out, "tracks_partitions = %t\n", table.TracksPartitions)
	writeColumns(&out, "columns", declaredOr(table.Columns, found.Columns))
	writeColumns(&out, "partition_columns", declaredOr(table.PartitionColumns, found.PartitionColumns))
	if b := table.Buckets; b.Count > 0 {
		fmt.Fprintf(&out, "buckets = { count = %d, columns = %s, sorted_by = %s }\n", b.Count, listTOML(b.Columns), listTOML(b.SortedBy))
	}
	writeTexts(&out, "options", table.Options)
	writeTexts(&out, "properties", table.Properties)
	return out.Bytes(), nil
}

func quoteTOML(text string) string {
	quoted, _ := toml.Marshal(strings.ToValidUTF8(text, "\uFFFD")) // which cannot fail for a string
	return string(quoted)
}

func listTOML(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quoteTOML(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func writeColumns(out *bytes.Buffer, key string, columns []catalog.Column) {
	fmt.Fprintf(out, "%s = [", key)
	for _, c := range columns {
		fmt.Fprintf(out, "\n  { name = %s, type = %s", quoteTOML(c.Name), quoteTOML(c.Type))
		if c.NotNull {
			out.WriteString(", nullable = false")
		}
		if c.Default != "" {
			out.WriteString(", default = " + quoteTOML(c.Default))
		}
		if c.Comment != "" {
			out.WriteString(", comment = " + quoteTOML(c.Comment))
		}
		out.WriteString(" },")
	}
	if len(columns) > 0 {
		out.WriteByte('\n')
	}
	out.WriteString("]\n")
}

func writeTexts(out *bytes.Buffer, table string, values map[string]string) {
	fmt.Fprintf(out, "\n[%s]\n", table)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(out, "%s = %s\n", toml.Key{key}, quoteTOML(values[key]))
	}
}

func (d tableDir) saveTOML(ctx context.Context, text []byte) error {
	var file tableFile
	if err := decodeTOML(tableDefinition, text, &file, tableKeys); err != nil {
		return err
	}
	options, optionsErr := flatten("options", file.Options)
	properties, err := flatten("properties", file.Properties)
	if err = cmp.Or(optionsErr, err); err != nil {
		return err
	}
	found := d.tree.found(ctx, d.object)
	return d.tree.Alter(ctx, d.object, nil, catalog.Redefine(func(t *catalog.Table) error {
		if t.Format != "" || file.Format != found.Format {
			t.Format = file.Format
		}
		t.Buckets, t.TracksPartitions = catalog.Buckets(file.Buckets), file.TracksPartitions
		if columns := columnsOf(file.Columns); len(t.Columns) > 0 || t.Buckets.Count > 0 || !slices.Equal(columns, found.Columns) {
			t.Columns = columns
		}
		if columns := columnsOf(file.PartitionColumns); len(t.PartitionColumns) > 0 || t.TracksPartitions || !slices.Equal(columns, found.PartitionColumns) {
			t.PartitionColumns = columns
		}
		t.Location, t.Options, t.Properties = cmp.Or(file.Location, t.Location), options, properties
		return nil
	}))
}

func columnsOf(file []columnFile) (columns []catalog.Column) {
	for _, c := range file {
		columns = append(columns, catalog.Column{Name: c.Name, Type: c.Type, NotNull: c.Nullable != nil && !*c.Nullable, Comment: c.Comment, Default: c.Default})
	}
	return columns
}

func (d namespaceDir) namespaceTOML(ctx context.Context) ([]byte, error) {
	_, info, err := d.load(ctx)
	out := bytes.NewBufferString("# Saving this file alters the namespace. A refusal is explained in the mount's .meta/errors.log.\n")
	writeTexts(out, "properties", info.Properties)
	return out.Bytes(), err
}

func (d namespaceDir) saveTOML(ctx context.Context, text []byte) error {
	var file struct{ Properties any }
	if err := decodeTOML(namespaceDefinition, text, &file, "[properties]"); err != nil {
		return err
	}
	properties, err := flatten("properties", file.Properties)
	if err != nil {
		return err
	}
	_, info, err := d.load(ctx)
	if err != nil {
		return err
	}
	return d.tree.AlterNamespace(ctx, d.object, setProperties(info.Properties, properties)...)
}

func decodeTOML(name string, text []byte, into any, keys string) error {
	meta, err := toml.Decode(string(text), into)
	if failure, ok := errors.AsType[toml.ParseError](err); ok {
		line := bytes.Count(text[:min(max(failure.Position.Start, 0), len(text))], []byte("\n")) + 1
		return catalog.Invalidf(`%s:%d: %s: write UTF-8 lines of key = "value", with straight quotes; nothing was changed`, name, line, failure.Message)
	}
	if err != nil {
		return catalog.Invalidf("%s: %s: the keys are %s; nothing was changed", name, strings.TrimPrefix(err.Error(), "toml: "), keys)
	}
	// That is what a command leaves when it fails, and it would wipe the definition.
	if len(meta.Keys()) == 0 {
		return catalog.Invalidf("%s is empty: to declare nothing, keep the line [properties]; nothing was changed", name)
	}
	for _, key := range meta.Undecoded() {
		if !strings.EqualFold(key[0], "properties") && !strings.EqualFold(key[0], "options") {
			return catalog.Invalidf("%s: there is no key %s: the keys are %s; nothing was changed", name, key, keys)
		}
	}
	return nil
}

// flatten reads a table of texts. A key with dots needs no quotes, and nor does a whole number, true or false.
func flatten(name string, table any) (map[string]string, error) {
	values, isTable := table.(map[string]any)
	if !isTable && table != nil {
		return nil, catalog.Invalidf("%s must be a table: write [%[1]s], and then key = \"value\" lines", name)
	}
	texts := map[string]string{}
	for key, value := range values {
		switch value.(type) {
		case string, int64, bool:
			texts[key] = fmt.Sprint(value)
		case map[string]any:
			below, err := flatten(name, value)
			if err != nil {
				return nil, err
			}
			for rest, text := range below {
				if _, twice := values[key+"."+rest]; twice {
					return nil, catalog.Invalidf("%s.%s is in [%s] twice: keep one", key, rest, name)
				}
				texts[key+"."+rest] = text
			}
		default:
			return nil, catalog.Invalidf("%s in [%s] is not text: put its value in quotes", key, name)
		}
	}
	return texts, nil
}
