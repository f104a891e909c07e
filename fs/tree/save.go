package tree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/limit"
	"github.com/catfs/catfs/internal/secret"
)

type tableFile struct {
	Format           string
	Revision         string
	Location         string
	TracksPartitions bool `toml:"tracks_partitions"`
	Columns          []columnFile
	PartitionColumns []columnFile `toml:"partition_columns"`
	Partitioning     []string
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
	ID                           int
}

func (d tableDir) saveTOML(ctx context.Context, text []byte) error {
	var file tableFile
	if err := decodeTOML(tableDefinition, text, &file, tableKeys, "properties", "options"); err != nil {
		return err
	}
	options, optionsErr := flatten("options", file.Options)
	properties, err := flatten("properties", file.Properties)
	if err = cmp.Or(optionsErr, err); err != nil {
		return err
	}
	var found catalog.Table
	if log, _ := d.tree.logOf(ctx, d.object); log == nil {
		found = d.tree.found(ctx, d.object)
	} else {
		file.Format = cmp.Or(file.Format, catalog.Iceberg)
	}
	return d.tree.Alter(ctx, d.object, nil, catalog.Redefine(func(t *catalog.Table) error {
		if file.Revision != "" && file.Revision != revisionOf(*t) {
			if lost := firstLost(*t, columnsOf(file.Columns), properties); lost != "" {
				return catalog.Invalidf("the table was altered after this %s was read, and saving it would remove %s: read it again; nothing was changed", tableDefinition, lost)
			}
		}
		if err := cmp.Or(unmask(options, t.Options), unmask(properties, t.Properties)); err != nil {
			return err
		}
		if file.Location == secret.URLs(t.Location) {
			file.Location = t.Location
		}
		if t.Format != "" || file.Format != found.Format {
			t.Format = file.Format
		}
		t.Buckets, t.TracksPartitions, t.Partitioning = catalog.Buckets(file.Buckets), file.TracksPartitions, file.Partitioning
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
		columns = append(columns, catalog.Column{Name: c.Name, Type: c.Type, NotNull: c.Nullable != nil && !*c.Nullable, Comment: c.Comment, Default: c.Default, FieldID: c.ID})
	}
	return columns
}

func (d namespaceDir) saveTOML(ctx context.Context, text []byte) error {
	var file struct{ Properties any }
	if err := decodeTOML(namespaceDefinition, text, &file, "[properties]", "properties"); err != nil {
		return err
	}
	properties, err := flatten("properties", file.Properties)
	if err != nil {
		return err
	}
	_, info, err := d.load(ctx)
	if err == nil {
		err = unmask(properties, info.Properties)
	}
	if err != nil {
		return err
	}
	return d.tree.AlterNamespace(ctx, d.object, setProperties(info.Properties, properties)...)
}

func unmask(edited, stored map[string]string) error {
	if err := secret.Unmask(edited, stored); err != nil {
		return catalog.Invalidf("%v; nothing was changed", err)
	}
	return nil
}

// decodeTOML takes any key in the tables that are named free.
func decodeTOML(name string, text []byte, into any, keys string, free ...string) error {
	if line, err := limit.TOML(string(text)); err != nil {
		return catalog.Invalidf("%s:%d: %v; nothing was changed", name, line, err)
	}
	meta, err := toml.Decode(string(text), into)
	if failure, ok := errors.AsType[toml.ParseError](err); ok {
		line := bytes.Count(text[:min(max(failure.Position.Start, 0), len(text))], []byte("\n")) + 1
		if secret.InLine(strings.Split(string(text), "\n")[line-1]) {
			failure.Message = "the line, which may hold a secret, is not valid"
		}
		return catalog.Invalidf(`%s:%d: %s: write UTF-8 lines of key = "value", with straight quotes; nothing was changed`, name, line, failure.Message)
	}
	if err != nil {
		return catalog.Invalidf("%s: %s: the keys are %s; nothing was changed", name, strings.TrimPrefix(err.Error(), "toml: "), keys)
	}
	// That is what a command leaves when it fails, and it would wipe the definition.
	if len(meta.Keys()) == 0 {
		if len(free) == 0 {
			return catalog.Invalidf("%s is empty: the keys are %s; nothing was changed", name, keys)
		}
		return catalog.Invalidf("%s is empty: to declare nothing, keep the line [properties]; nothing was changed", name)
	}
	for _, key := range meta.Undecoded() {
		if !slices.Contains(free, strings.ToLower(key[0])) {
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
