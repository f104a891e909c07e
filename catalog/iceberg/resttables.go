package iceberg

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/icebergrest"
	"github.com/catfs/catfs/internal/keep"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/trash"
)

func (r *rest) changed(of icebergrest.Kind, ids ...catalog.Identifier) {
	for _, id := range ids {
		r.REST.Server.Changed(namesKey(of, id.Namespace), objectKey(of, id))
	}
}

// requireFree fails unless a name can be a new table's or view's. What this user may not list is left to the server.
func (r *rest) requireFree(ctx context.Context, id catalog.Identifier) error {
	for _, of := range []icebergrest.Kind{icebergrest.Table, icebergrest.View} {
		if isTaken, err := r.has(ctx, of, id); isTaken {
			return keep.Taken(trash.Kind(of), id)
		} else if err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

// createTable leaves the location to the server, unless the caller chose one.
func (r *rest) createTable(ctx context.Context, id catalog.Identifier, definition catalog.Table) error {
	m, err := newMetadata(cmp.Or(definition.Location, "/"), definition)
	if err = cmp.Or(err, r.requireFree(ctx, id)); err == nil && definition.Location != "" {
		err = r.requirePlace(ctx, definition.Location)
	}
	if err != nil {
		return err
	}
	return r.create(ctx, id, m, definition.Location, definition.Properties)
}

func (r *rest) requirePlace(ctx context.Context, location string) error {
	others, err := r.takeCensus(ctx)
	switch {
	case err != nil && !errors.Is(err, fs.ErrPermission):
		return err
	case !warehouse.IsObject(location):
		_, err = r.place(ctx, "", location, others.isShared)
		return err
	case others.isShared(location):
		return catalog.Invalidf("%s overlaps another table: choose another location", location)
	}
	return nil
}

func (r *rest) create(ctx context.Context, id catalog.Identifier, m table.Metadata, location string, properties map[string]string) error {
	spec, order := m.PartitionSpec(), m.SortOrder()
	request := map[string]any{"schema": m.CurrentSchema(), "partition-spec": &spec, "write-order": &order, "stage-create": false}
	if len(properties) > 0 {
		request["properties"] = properties
	}
	if location != "" {
		request["location"] = location
	}
	defer r.changed(icebergrest.Table, id)
	err := r.REST.Create(ctx, icebergrest.Table, id, request, func(o *icebergrest.Object) bool {
		now, err := r.parse(id, o)
		return err == nil && slices.EqualFunc(now.CurrentSchema().Fields(), m.CurrentSchema().Fields(), func(a, b iceberg.NestedField) bool { return a.Name == b.Name })
	})
	return orConflict(orMissing(err, errNoNamespace(id.Namespace)), errTableExists(id))
}

// createLike makes a table again that had no snapshot.
func (r *rest) createLike(ctx context.Context, id catalog.Identifier, m table.Metadata) error {
	properties := map[string]string{table.PropertyFormatVersion: strconv.Itoa(m.Version())}
	maps.Copy(properties, m.Properties())
	return r.create(ctx, id, m, m.Location(), properties)
}

func (r *rest) RenameTable(ctx context.Context, from, to catalog.Identifier) error {
	return r.rename(remote.Uncached(ctx), icebergrest.Table, from, to)
}

// rename moves no file.
func (r *rest) rename(ctx context.Context, of icebergrest.Kind, from, to catalog.Identifier) error {
	o, err := r.fetch(ctx, of, from)
	if err = cmp.Or(err, checkName(string(of), to.Name)); err == nil {
		err = r.requireFree(ctx, to)
	}
	if err != nil {
		return err
	}
	defer r.changed(of, from, to)
	return orConflict(orMissing(r.REST.Rename(ctx, of, o, from, to), missing(of, from)), keep.Taken(trash.Kind(of), to))
}

// eachHead loads every object of some kinds, and visits one at a time. It goes on past what cannot be loaded, and returns the first such error.
func (r *rest) eachHead(ctx context.Context, visit func(catalog.Identifier, icebergrest.Head), kinds ...icebergrest.Kind) error {
	var loads contain.Group
	loads.SetLimit(icebergrest.Parallel)
	var mu sync.Mutex
	var denied error
	// skip lets only a failure of the server end the walk.
	skip := func(err error) error {
		if errors.Is(err, fs.ErrPermission) {
			mu.Lock()
			defer mu.Unlock()
			denied = err
		} else if !catalog.IsNotFound(err) && !errors.Is(err, icebergrest.ErrMissing) {
			return err
		}
		return nil
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	err := eachNamespace(ctx, r, nil, func(namespace catalog.Namespace) error {
		for _, of := range kinds {
			names, err := r.names(ctx, namespace, of)
			if err = skip(err); err != nil {
				return err
			}
			for _, name := range names {
				loads.Go(func() error {
					id := catalog.Identifier{Namespace: namespace, Name: name}
					if ctx.Err() != nil {
						return nil
					}
					o, err := r.REST.Load(ctx, of, id)
					if err == nil {
						mu.Lock()
						defer mu.Unlock()
						visit(id, o.Head)
					} else if err = skip(err); err != nil {
						stop(err)
					}
					return nil
				})
			}
		}
		return nil
	})
	_ = loads.Wait()
	return cmp.Or(context.Cause(ctx), err, denied)
}

// takeCensus returns what it could see, even with an error.
func (r *rest) takeCensus(ctx context.Context) (*census, error) {
	c := &census{tables: map[string][]string{}}
	return c, r.eachHead(ctx, func(id catalog.Identifier, head icebergrest.Head) {
		for _, location := range []string{head.Location, head.Properties[table.WriteDataPathKey], head.Properties[table.WriteMetadataPathKey]} {
			if location != "" {
				c.tables[id.String()] = append(c.tables[id.String()], pathOf(location))
			}
		}
	}, icebergrest.Table, icebergrest.View)
}

func (r *rest) namesByID(ctx context.Context) (map[string]catalog.Identifier, error) {
	ids := map[string]catalog.Identifier{}
	err := r.eachHead(ctx, func(id catalog.Identifier, head icebergrest.Head) { ids[head.UUID()] = id }, icebergrest.Table)
	if delete(ids, ""); errors.Is(err, fs.ErrPermission) {
		err = nil
	}
	return ids, err
}
