package tree

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/caller"
	"github.com/catfs/catfs/warehouse/trash"
)

// Removal is what one process removed and the trash still has.
type Removal struct {
	ID      string
	Time    time.Time
	Process caller.Process
	UID     uint32
	Items   []Trashed
}

// Trashed is an item, and where it belongs now that tables may have been renamed.
type Trashed struct {
	trash.Item
	Object Object
}

// isAtOrBelow reports whether the item was at or in an object. A tag is in its table, and a nested namespace in its parent.
func (i Trashed) isAtOrBelow(o Object) bool {
	place := i.Object
	if o.Tag == "" && o.Inside == "" {
		place.Tag = ""
	}
	if o.Kind() == KindNamespace && len(place.Namespace) > len(o.Namespace) {
		place.Namespace = place.Namespace[:len(o.Namespace)]
	}
	return o.Kind() == KindMount || warehouse.Within(o.Path(), place.Path())
}

// eachKeeper visits the catalogs that have a trash, at or below an object.
func (t *Tree) eachKeeper(ctx context.Context, o Object, visit func(name string, k keeper) error) (err error) {
	for _, name := range t.catalogs.Names() {
		if o.Catalog != "" && o.Catalog != name {
			continue
		}
		if _, failure := t.catalogs.Catalog(ctx, name); failure != nil && o.Catalog != "" {
			return failure
		}
		k, failure := t.keeperOf(ctx, name)
		if failure == nil {
			failure = visit(name, k)
		}
		if failure != nil && o.Catalog == "" {
			failure = fmt.Errorf("in the catalog %s: %w", name, failure)
		}
		if !errors.Is(failure, errors.ErrUnsupported) {
			err = errors.Join(err, failure)
		}
	}
	if o.Catalog != "" && !t.catalogs.Has(o.Catalog) {
		_, err = t.catalogs.Catalog(ctx, o.Catalog)
	}
	return err
}

// Removals returns the removals that have items at or below an object, with only those, oldest first.
func (t *Tree) Removals(ctx context.Context, o Object) (found []Removal, _ error) {
	err := t.eachKeeper(ctx, o, func(name string, k keeper) error {
		removals, err := readTrash(ctx, name, k)
		found = append(found, atOrBelow(removals, o)...)
		return err
	})
	slices.SortStableFunc(found, func(a, b Removal) int { return a.Time.Compare(b.Time) })
	return found, err
}

func atOrBelow(removals []Removal, o Object) (found []Removal) {
	for _, r := range removals {
		if r.Items = slices.DeleteFunc(slices.Clone(r.Items), func(i Trashed) bool { return !i.isAtOrBelow(o) && !i.isChecksumOf(o) }); len(r.Items) > 0 {
			found = append(found, r)
		}
	}
	return found
}

func readTrash(ctx context.Context, catalogName string, k keeper) ([]Removal, error) {
	listed, err := k.Trash().List(ctx)
	if err != nil {
		return nil, err
	}
	var removals []Removal
	names := map[string]catalog.Identifier{} // by id: a table's name now, or else when it was dropped
	for _, entry := range listed {
		contents, err := entry.Read()
		if err != nil {
			return nil, err
		}
		r := Removal{ID: entry.ID, Time: entry.Time, Process: contents.Process, UID: contents.UID}
		for _, item := range contents.Items {
			o := Object{Catalog: catalogName, Table: string(item.Table), Tag: item.Tag, Inside: string(item.Inside)}
			for _, level := range item.Namespace {
				o.Namespace = append(o.Namespace, string(level))
			}
			if item.Name != "" {
				o = o.With(Kind(item.Kind), string(item.Name))
			}
			if r.Items = append(r.Items, Trashed{item, o}); item.Kind == trash.Table {
				names[item.TableID] = o.tableID()
			}
		}
		removals = append(removals, r)
	}
	if len(removals) == 0 {
		return nil, nil
	}
	// File times are too coarse to order two removals of one moment.
	removals = slices.DeleteFunc(removals, func(r Removal) bool { return len(r.Items) == 0 })
	slices.SortStableFunc(removals, func(a, b Removal) int { return a.Items[len(a.Items)-1].Time.Compare(b.Items[len(b.Items)-1].Time) })
	live, err := k.NamesByID(ctx)
	for _, r := range removals {
		for i := range r.Items {
			item := &r.Items[i]
			name, known := live[item.TableID]
			if !known {
				name, known = names[item.TableID]
			}
			if known && !item.Object.IsDefinition() {
				item.Object.Namespace, item.Object.Table = name.Namespace, name.Name
			}
		}
	}
	return removals, err
}

// EmptyTrash destroys the removals that choose picks in the catalogs at or below an object, and says how much that was.
func (t *Tree) EmptyTrash(ctx context.Context, o Object, choose func(trash.Removal) bool) (freed trash.Usage, _ error) {
	err := t.eachKeeper(ctx, o, func(name string, k keeper) error {
		if _, err := t.writer(ctx, name); err != nil {
			return err
		}
		before, measureErr := k.Trash().Measure(ctx)
		removals, err := k.Trash().List(ctx)
		if err = errors.Join(measureErr, err); err != nil {
			return err
		}
		removals = slices.DeleteFunc(removals, func(r trash.Removal) bool { return !choose(r) })
		err = k.Ledger().Reclaim(ctx, func() error { return k.Trash().Delete(ctx, removals, k.Knows) })
		after, measureErr := k.Trash().Measure(ctx)
		freed.Removals, freed.Bytes = freed.Removals+max(before.Removals-after.Removals, 0), freed.Bytes+max(before.Bytes-after.Bytes, 0)
		return errors.Join(err, measureErr)
	})
	return freed, err
}

// Upkeep clears up after mounts that have ended, and keeps a catalog's trash within its limits.
func (t *Tree) Upkeep(ctx context.Context, catalogName string, limits trash.Limits) error {
	k, err := t.keeperOf(ctx, catalogName)
	if err != nil {
		return nil // entering the catalog says why
	}
	if !t.options.ReadOnly {
		k.Trash().ForgetEnded()
		err = errors.Join(k.Ledger().Recover(ctx), Sweep(ctx, k.Trash()), k.Tidy(ctx))
		expired, listErr := k.Trash().Expired(ctx, limits)
		err = errors.Join(err, listErr, k.Trash().Delete(ctx, expired, k.Knows))
	}
	_, measureErr := k.Trash().Measure(ctx)
	return errors.Join(err, measureErr)
}

// Sweep moves to the trash the files that were still being written when a mount ended.
func Sweep(ctx context.Context, bin *trash.Trash) error {
	ctx = caller.With(ctx, caller.Command("catfs", 0))
	return bin.Ledger().Sweep(ctx, func(ctx context.Context, path string, purpose json.RawMessage) error {
		var item trash.Item
		if err := json.Unmarshal(purpose, &item); err != nil {
			return err
		}
		return bin.Put(ctx, item, path)
	})
}
