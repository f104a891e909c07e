package iceberg

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/icebergio"
	"github.com/catfs/catfs/internal/reshape"
)

// define adds what metadata says to a definition.
func define(t catalog.Table, m table.Metadata) (catalog.Table, error) {
	schema := m.CurrentSchema()
	t.ID, t.Format, t.Properties = m.TableUUID().String(), catalog.Iceberg, maps.Clone(m.Properties())
	t.Partitioning = icebergio.Partitioning(m.PartitionSpec(), schema)
	fields, err := icebergio.Converter{}.Fields(schema.Fields())
	if err != nil || len(fields) == 0 {
		return t, err
	}
	t.Columns = reshape.Columns(fields)
	for i, f := range fields {
		t.Columns[i].FieldID = int(f.ID)
	}
	return t, nil
}

// asIceberg checks a definition, and makes its partition columns ordinary ones that it is partitioned by.
func asIceberg(t catalog.Table, changes ...catalog.TableChange) (catalog.Table, error) {
	t.Format = cmp.Or(t.Format, catalog.Iceberg)
	t, err := t.Apply(changes...)
	switch {
	case err != nil:
		return t, err
	case t.Format != catalog.Iceberg:
		return t, catalog.Invalidf("the format here is iceberg, not %q: leave it out", t.Format)
	case t.Buckets.Count > 0 || t.TracksPartitions || len(t.Options) > 0:
		return t, catalog.Invalidf("an Iceberg table has no buckets, options or tracked partitions: partition it by bucket(N, column), and use properties")
	}
	for _, c := range t.PartitionColumns {
		t.Columns, t.Partitioning = append(t.Columns, c), append(t.Partitioning, catalog.JoinName(c.Name))
	}
	t.PartitionColumns = nil
	return t, nil
}

func newMetadata(location string, definition catalog.Table) (table.Metadata, error) {
	t, err := asIceberg(definition)
	if err != nil {
		return nil, err
	}
	for i := range t.Columns {
		t.Columns[i].FieldID = 0
	}
	fields, err := (&merger{}).fields(nil, t.Columns, "")
	if err != nil {
		return nil, err
	}
	schema := iceberg.NewSchema(0, fields...)
	transforms, err := parseTransforms(t.Partitioning, schema)
	if err != nil {
		return nil, err
	}
	var options []iceberg.PartitionOption
	for _, p := range transforms {
		options = append(options, iceberg.AddPartitionFieldBySourceID(p.SourceID(), p.Name, p.Transform, schema, nil))
	}
	spec, err := iceberg.NewPartitionSpecOpts(options...)
	if err != nil {
		return nil, refused(err)
	}
	m, err := table.NewMetadata(schema, &spec, table.UnsortedSortOrder, location, t.Properties)
	return m, refused(err)
}

// evolution is some updates, and the metadata as they leave it.
type evolution struct {
	table.Metadata
	updates []table.Update
}

func (e *evolution) apply(updates []table.Update, err error) error {
	if err == nil && len(updates) > 0 {
		var next table.Metadata
		if next, err = table.UpdateTableMetadata(e.Metadata, updates, ""); err == nil {
			e.Metadata, e.updates = next, append(e.updates, updates...)
		}
	}
	return refused(err)
}

// evolve takes the changes one at a time, so that a column that is dropped and added again is a new one.
func evolve(m table.Metadata, changes []catalog.TableChange) ([]table.Update, error) {
	e := &evolution{Metadata: m}
	for _, change := range changes {
		before, err := define(catalog.Table{}, e.Metadata)
		if err != nil {
			return nil, err
		}
		after, err := asIceberg(before, change)
		if err == nil && after.Location != "" {
			err = catalog.Invalidf("an Iceberg table's files cannot be given another location: create a table there, and append them")
		}
		if err == nil {
			_, isRename := change.(catalog.ColumnRename)
			err = e.change(before, after, isRename)
		}
		if err != nil {
			return nil, err
		}
	}
	return e.updates, nil
}

func (e *evolution) change(before, after catalog.Table, isRename bool) error {
	old := e.CurrentSchema()
	m := merger{lastID: e.LastColumnID(), hasRows: len(e.Snapshots()) > 0, byPlace: isRename}
	fields, err := m.fields(old.Fields(), after.Columns, "")
	if err != nil {
		return err
	}
	schema := iceberg.NewSchemaWithIdentifiers(0, old.IdentifierFieldIDs, fields...)
	repartitioned := !slices.Equal(before.Partitioning, after.Partitioning)
	var wanted []iceberg.PartitionField
	// A partition field has to go before its column does, and can come only after.
	if repartitioned {
		if wanted, err = parseTransforms(after.Partitioning, schema); err == nil {
			err = e.removePartitionFields(wanted)
		}
	}
	if err == nil {
		err = e.setProperties(before.Properties, after.Properties)
	}
	if err == nil && !schema.Equals(old) {
		err = e.setSchema(schema)
	}
	if err == nil && repartitioned {
		err = e.addPartitionFields(wanted)
	}
	return err
}

func (e *evolution) setProperties(before, after map[string]string) error {
	var updates []table.Update
	set := maps.Clone(after)
	maps.DeleteFunc(set, func(key, value string) bool {
		old, had := before[key]
		return had && old == value
	})
	if text, asked := set[table.PropertyFormatVersion]; asked {
		version, err := strconv.Atoi(text)
		if delete(set, table.PropertyFormatVersion); err != nil {
			return catalog.Invalidf("%s is %q: write 1, 2 or 3", table.PropertyFormatVersion, text)
		}
		updates = append(updates, table.NewUpgradeFormatVersionUpdate(version))
	}
	if len(set) > 0 {
		updates = append(updates, table.NewSetPropertiesUpdate(set))
	}
	for key := range before {
		if _, stays := after[key]; !stays {
			updates = append(updates, table.NewRemovePropertiesUpdate([]string{key}))
		}
	}
	return e.apply(updates, nil)
}

func (e *evolution) setSchema(schema *iceberg.Schema) error {
	needed := slices.Clone(schema.IdentifierFieldIDs)
	spec, order := e.PartitionSpec(), e.SortOrder()
	for _, field := range spec.Fields() {
		_, isVoid := field.Transform.(iceberg.VoidTransform)
		if _, stays := schema.FindFieldByID(field.SourceID()); isVoid && !stays {
			return catalog.Invalidf("%s was a partition field in format version 1, which keeps it for good, so its column must stay: rename it instead", field.Name)
		}
		needed = append(needed, field.SourceID())
	}
	for _, field := range order.Fields() {
		needed = append(needed, field.SourceID())
	}
	for _, id := range needed {
		if _, stays := schema.FindFieldByID(id); !stays {
			name, _ := e.CurrentSchema().FindColumnName(id)
			return catalog.Invalidf("the table is partitioned, sorted or identified by %s, so that column must stay: change that first", name)
		}
	}
	updates := []table.Update{table.NewAddSchemaUpdate(schema), table.NewSetCurrentSchemaUpdate(-1)}
	if mapping := e.NameMapping(); mapping != nil {
		extended, err := extendMapping(mapping, schema.NameMapping())
		if err != nil {
			return err
		}
		text, _ := json.Marshal(extended) // which cannot fail for names and numbers
		updates = append(updates, table.NewSetPropertiesUpdate(iceberg.Properties{table.DefaultNameMappingKey: string(text)}))
	}
	return e.apply(updates, nil)
}

func (e *evolution) changeSpec(change func(spec *table.UpdateSpec, current []iceberg.PartitionField)) error {
	var current []iceberg.PartitionField
	spec := e.PartitionSpec()
	for _, field := range spec.Fields() {
		if _, isVoid := field.Transform.(iceberg.VoidTransform); !isVoid {
			current = append(current, field)
		}
	}
	update := table.New(nil, e.Metadata, "", nil, nil).NewTransaction().UpdateSpec(true)
	change(update, current)
	updates, _, err := update.BuildUpdates()
	return e.apply(updates, err)
}

func hasField(fields []iceberg.PartitionField, wanted iceberg.PartitionField) bool {
	return slices.ContainsFunc(fields, func(f iceberg.PartitionField) bool {
		return f.SourceID() == wanted.SourceID() && f.Transform.Equals(wanted.Transform)
	})
}

func (e *evolution) removePartitionFields(wanted []iceberg.PartitionField) error {
	return e.changeSpec(func(spec *table.UpdateSpec, current []iceberg.PartitionField) {
		for _, field := range current {
			if !hasField(wanted, field) {
				spec.RemoveField(field.Name)
			}
		}
	})
}

func (e *evolution) addPartitionFields(wanted []iceberg.PartitionField) error {
	return e.changeSpec(func(spec *table.UpdateSpec, current []iceberg.PartitionField) {
		for _, field := range wanted {
			if column, _ := e.CurrentSchema().FindColumnName(field.SourceID()); !hasField(current, field) {
				spec.AddField(column, field.Transform, field.Name)
			}
		}
	})
}
