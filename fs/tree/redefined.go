package tree

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/warehouse/trash"
)

// keepIfLost puts a definition in the trash if the one that replaces it no longer says all that it did.
func keepIfLost(ctx context.Context, k keeper, o Object, before, after catalog.Table) error {
	lacks := func(old, now map[string]string) bool {
		for key, value := range old {
			if kept, found := now[key]; !found || kept != value {
				return true
			}
		}
		return false
	}
	columns := slices.Concat(after.Columns, after.PartitionColumns)
	if !lacks(before.Properties, after.Properties) && !lacks(before.Options, after.Options) && before.Location == after.Location &&
		(before.Format == "" || before.Format == after.Format) && (before.Buckets.Count == 0 || reflect.DeepEqual(before.Buckets, after.Buckets)) &&
		!slices.ContainsFunc(slices.Concat(before.Columns, before.PartitionColumns), func(c catalog.Column) bool { return !slices.Contains(columns, c) }) {
		return nil
	}
	item := trashItem(o, trash.Definition, trash.Redefined, after.ID)
	var err error
	if item.Definition, err = json.Marshal(before); err != nil {
		return err
	}
	return k.Trash().Put(ctx, item, "")
}

// setProperties returns the changes that make one set of properties another.
func setProperties(from, to map[string]string) (changes []catalog.PropertyChange) {
	for key := range from {
		changes = append(changes, catalog.RemoveProperty(key))
	}
	for key, value := range to {
		changes = append(changes, catalog.SetProperty(key, value))
	}
	return changes
}

// putDefinition is an ALTER like any other, so what it replaces goes to the trash in turn.
func (r *restorer) putDefinition(ctx context.Context, item Trashed) error {
	var old catalog.Table
	if err := json.Unmarshal(item.Definition, &old); err != nil {
		return err
	}
	if err := trash.Retire(r.tx, item.Item); err != nil {
		return err
	}
	if item.Object.Kind() == KindNamespace {
		info, err := r.keeper.LoadNamespace(ctx, item.Object.Namespace)
		if err != nil {
			return err
		}
		return r.tree.AlterNamespace(ctx, item.Object, setProperties(info.Properties, old.Properties)...)
	}
	return r.tree.alter(ctx, r.keeper, r.tx, item.Object, []catalog.TableChange{catalog.Redefine(func(t *catalog.Table) error {
		if t.Kind != catalog.External {
			old.Location = t.Location
		}
		*t = old
		return nil
	})})
}
