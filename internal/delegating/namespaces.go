package delegating

import (
	"cmp"
	"context"
	"fmt"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/keep"
)

func (c wrapped) requireNoNamespace(ctx context.Context, name catalog.Namespace) error {
	if _, err := c.LoadNamespace(ctx, name); !catalog.IsNotFound(err) {
		return cmp.Or(err, fmt.Errorf("the namespace %s %w: choose another name", name, catalog.ErrExists))
	}
	return nil
}

func (c wrapped) CreateNamespace(ctx context.Context, name catalog.Namespace, properties map[string]string) error {
	return c.change(ctx, func(ctx context.Context) error {
		if err := c.requireNoNamespace(ctx, name); err != nil {
			return err
		}
		if len(name) > 1 {
			return c.extension.CreateNamespace(ctx, name, properties)
		}
		return c.Tracker.CreateNamespace(ctx, name, properties)
	})
}

func (c wrapped) AlterNamespace(ctx context.Context, name catalog.Namespace, changes ...catalog.PropertyChange) error {
	if _, err := c.Tracker.LoadNamespace(ctx, name); catalog.IsNotFound(err) {
		return c.extension.AlterNamespace(ctx, name, changes...)
	}
	return c.Tracker.AlterNamespace(ctx, name, changes...)
}

// inEach changes a namespace in each catalog that has it.
func (c wrapped) inEach(ctx context.Context, name catalog.Namespace, change func(context.Context, keep.Catalog) error) error {
	return c.change(ctx, func(ctx context.Context) error {
		_, err := c.LoadNamespace(ctx, name)
		for _, part := range c.both() {
			if _, absent := part.LoadNamespace(ctx, name); err == nil && !catalog.IsNotFound(absent) {
				err = change(ctx, part)
			}
		}
		return err
	})
}

func (c wrapped) RenameNamespace(ctx context.Context, from, to catalog.Namespace) error {
	if err := c.requireNoNamespace(ctx, to); err != nil {
		return err
	}
	return c.inEach(ctx, from, func(ctx context.Context, part keep.Catalog) error { return part.RenameNamespace(ctx, from, to) })
}

func (c wrapped) DropNamespace(ctx context.Context, name catalog.Namespace, cascade bool) error {
	return c.inEach(ctx, name, func(ctx context.Context, part keep.Catalog) error { return part.DropNamespace(ctx, name, cascade) })
}
