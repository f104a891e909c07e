package tree

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/internal/keep"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/caller"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

// dropEmpty is rmdir of a namespace, a table or a tag.
func (t *Tree) dropEmpty(ctx context.Context, o Object) error {
	if editor := t.editorOf(ctx, o.Catalog); editor != nil {
		return editor.dropEmpty(ctx, o)
	}
	return t.change(ctx, o.Catalog, func(ctx context.Context, k keeper, _ *ledger.Tx) error {
		var err error
		switch {
		case o.Tag != "":
		case o.Kind() == KindTable:
			err = t.requireEmptyTable(ctx, o)
		default:
			err = t.requireSeenNamespace(ctx, k, o)
		}
		if err != nil {
			return err
		}
		return t.drop(ctx, k, o, false)
	})
}

func (t *Tree) requireEmptyTable(ctx context.Context, o Object) error {
	_, dir, err := tableDir{t, o}.locate(ctx)
	switch {
	case errors.Is(err, indexer.ErrChanged):
		return ErrNotFound
	case err != nil:
		return errUnseen(err)
	case dir.LogFormat() != "":
		return requireNoHistory(ctx, dir)
	}
	return requireListsNothing(ctx, dir)
}

// requireSeenNamespace refuses one that is itself a table, or that holds unlisted files which the caller could not remove.
func (t *Tree) requireSeenNamespace(ctx context.Context, k keeper, o Object) error {
	info, err := k.LoadNamespace(ctx, o.Namespace)
	if err != nil || info.Location == "" {
		return err
	}
	if err := t.index.Of(o.Catalog).RequireNotTable(ctx, info.Location); err != nil {
		return errUnseen(err)
	}
	tables, err := k.ListTables(ctx, o.Namespace)
	if path, _, missing := t.index.Local().Resolve(ctx, info.Location); err == nil && missing == nil && len(tables) == 0 {
		return caller.Of(ctx).RequireEmptiable(path)
	}
	return nil
}

// Drop moves an object to the trash, with all that is in it, and returns the removal's id. What is
// temporary has none. A namespace that is not empty needs cascade. With purge, the removal is then destroyed.
func (t *Tree) Drop(ctx context.Context, o Object, cascade, purge bool) (removal string, _ error) {
	switch {
	case o.IsTemporary() && o.IsDefinition():
		return "", t.dropDefinition(ctx, o)
	case o.Kind() == KindSession:
		return "", t.dropSession(o.Session, true)
	case o.isGlobalTemp():
		return "", catalog.Invalidf("%s always exists: drop its views instead", globalTempName)
	case o.Kind() == KindNamespace && !cascade: // as in Spark. rmdir cannot see them, so it takes them along
		if functions, _ := t.Functions(ctx, o); len(functions) > 0 {
			return "", fmt.Errorf("the namespace %s %w: drop its functions first, or use `catfs drop --cascade`", o.Namespace, catalog.ErrNotEmpty)
		}
	}
	if editor := t.editorOf(ctx, o.Catalog); editor != nil {
		return "", editor.drop(ctx, o, cascade, purge)
	}
	k, err := t.writer(ctx, o.Catalog)
	if err != nil {
		return "", err
	}
	drop := func() error {
		err := k.Ledger().Update(ctx, func(ctx context.Context, _ *ledger.Tx) error { return t.drop(ctx, k, o, cascade) })
		removal = k.Trash().RemovalOf(caller.Of(ctx))
		return err
	}
	if !purge {
		err = drop()
		return removal, err
	}
	ctx = keep.Purging(ctx)
	return "", k.Ledger().Reclaim(ctx, func() error {
		if err := drop(); err != nil {
			return err
		}
		removals, err := k.Trash().List(ctx)
		if err != nil {
			return err
		}
		return k.Trash().Delete(ctx, slices.DeleteFunc(removals, func(r trash.Removal) bool { return r.ID != removal }), k.Knows)
	})
}

func (t *Tree) drop(ctx context.Context, k keeper, o Object, cascade bool) error {
	switch {
	case o.IsDefinition():
		return t.dropDefinition(ctx, o)
	case o.Kind() == KindInside:
		return t.dropPartition(ctx, o)
	case o.Tag != "":
		return t.dropTag(ctx, k, o)
	case o.Kind() == KindTable:
		return k.DropTable(ctx, o.tableID())
	case o.Kind() == KindNamespace:
		return k.DropNamespace(ctx, o.Namespace, cascade)
	}
	return errors.New("catalogs come from the config: name a namespace, a table, a tag or a partition")
}

func (t *Tree) dropPartition(ctx context.Context, o Object) error {
	at, err := t.placeOf(ctx, o)
	if err != nil {
		return err
	}
	if e, err := at.Lookup(ctx); errors.Is(err, ErrNotFound) {
		return fmt.Errorf("%s: %w", o.Path(), err)
	} else if err == nil && e.Dir == nil {
		return catalog.Invalidf("%s is a file: remove it with rm", o.Path())
	}
	s, err := t.siteOf(ctx, at.Dir)
	// An external table's partition can be dropped, as that leaves its files alone.
	if _, refused := errors.AsType[*warehouse.Refusal](err); err != nil && (!refused || s.keeper == nil || o.Tag != "" || !s.tracks(at.Name)) {
		return err
	}
	if s.table.Kind != catalog.External {
		return s.dropDir(ctx, at.Name)
	}
	if !s.tracks(at.Name) {
		return catalog.Invalidf("dropping never deletes an external table's files, and this partition is only its directory: use rm -r")
	}
	partitions, err := s.unregister(ctx, at.Name)
	if err != nil {
		return err
	}
	return s.discardPartitions(ctx, at.Name, "", partitions)
}
