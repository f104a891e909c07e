package delegating

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/keep"
	"github.com/catfs/catfs/warehouse/trash"
)

// Views has those of both. A new one is the built-in catalog's.
func (c wrapped) Views() catalog.Definitions[catalog.View] {
	return joined[catalog.View]{c, keep.Catalog.Views, func(v catalog.View) bool { return v.Metadata != "" }}
}

func (c wrapped) Functions() catalog.Definitions[catalog.Function] {
	return joined[catalog.Function]{c, keep.Catalog.Functions, func(catalog.Function) bool { return false }}
}

// joined is the views, or the functions, of both catalogs.
type joined[T catalog.Definition] struct {
	c  wrapped
	of func(keep.Catalog) catalog.Definitions[T]
	// isExtensions tells, of one that comes back from the trash, whose it was.
	isExtensions func(T) bool
}

func (j joined[T]) List(ctx context.Context, namespace catalog.Namespace) ([]string, error) {
	return union(j.c, func(part keep.Catalog) ([]string, error) { return j.of(part).List(ctx, namespace) }, strings.Compare)
}

// owner returns the catalog to ask about a name. If the extension cannot say, asking it gives the reason.
func (j joined[T]) owner(ctx context.Context, id catalog.Identifier) keep.Catalog {
	if _, err := j.of(j.c.extension).Load(ctx, id); catalog.IsNotFound(err) {
		return j.c.Tracker
	}
	return j.c.extension
}

func (j joined[T]) Load(ctx context.Context, id catalog.Identifier) (T, error) {
	return j.of(j.owner(ctx, id)).Load(ctx, id)
}

func (j joined[T]) CheckName(ctx context.Context, id catalog.Identifier) error {
	part := j.owner(ctx, id)
	if err := j.requireFreeElsewhere(ctx, part, id); err != nil {
		return err
	}
	if err := j.of(part).CheckName(ctx, id); !errors.Is(err, catalog.ErrNoSuchNamespace) {
		return err
	}
	return keep.CheckName(string(keep.KindOf[T]()), id.Name) // Put makes the namespace there
}

// requireFreeElsewhere looks in the catalog that is not getting the name.
func (j joined[T]) requireFreeElsewhere(ctx context.Context, part keep.Catalog, id catalog.Identifier) error {
	if _, err := j.c.LoadNamespace(ctx, id.Namespace); err != nil {
		return err
	}
	kind, other := keep.KindOf[T](), keep.Catalog(j.c.Tracker)
	if part == other {
		if other = j.c.extension; len(id.Namespace) > 1 {
			return fmt.Errorf("a nested namespace is Iceberg's alone, and catfs cannot make a %s there: choose a namespace of one level: %w", kind, errors.ErrUnsupported)
		}
	}
	if names, _ := j.of(other).List(ctx, id.Namespace); slices.Contains(names, id.Name) {
		return keep.Taken(kind, id)
	}
	if kind == trash.View {
		return keep.RequireNoTable(ctx, other, id)
	}
	return nil
}

func (j joined[T]) claim(ctx context.Context, part keep.Catalog, id catalog.Identifier, put func(context.Context) error) error {
	return j.c.change(ctx, func(ctx context.Context) error {
		if err := j.requireFreeElsewhere(ctx, part, id); err != nil {
			return err
		}
		return j.c.into(ctx, part, id.Namespace, put)
	})
}

func (j joined[T]) Put(ctx context.Context, id catalog.Identifier, definition T, replace bool) error {
	part := keep.Catalog(j.c.Tracker)
	if j.isExtensions(definition) {
		part = j.c.extension
	} else if replace {
		part = j.owner(ctx, id)
	}
	return j.claim(ctx, part, id, func(ctx context.Context) error { return j.of(part).Put(ctx, id, definition, replace) })
}

func (j joined[T]) Rename(ctx context.Context, from, to catalog.Identifier, replace bool) error {
	if _, err := j.Load(ctx, from); catalog.IsNotFound(err) {
		return err
	}
	part := j.owner(ctx, from)
	return j.claim(ctx, part, to, func(ctx context.Context) error { return j.of(part).Rename(ctx, from, to, replace) })
}

func (j joined[T]) Drop(ctx context.Context, id catalog.Identifier) error {
	return j.of(j.owner(ctx, id)).Drop(ctx, id)
}
