package indexer

import (
	"context"
	"errors"
	"fmt"

	"github.com/catfs/catfs/indexer/internal/foreign"
	"github.com/catfs/catfs/indexer/internal/sink"
	"github.com/catfs/catfs/warehouse"
)

// FormatError is a table in a format that catfs cannot list exactly. It matches errors.ErrUnsupported.
type FormatError struct {
	// Format is the Spark data source name, such as "delta".
	Format string
	reason string
}

func (e *FormatError) Error() string { return e.reason }

func (e *FormatError) Unwrap() error { return errors.ErrUnsupported }

func (x *Index) requirePlain(ctx context.Context, listing *warehouse.Listing, remedy string) error {
	format, err := foreign.Detect(ctx, x.cache, listing)
	if format == nil {
		return err
	}
	return &FormatError{format.Name, fmt.Sprintf(
		"%s is %s table (it has %s), and its files read as plain files would give wrong rows: %s",
		listing.Dir(), format.Title, format.Marker, remedy)}
}

// RequireNotTable fails if a namespace's location is, or lies in, a table with
// a log, whose subdirectories would otherwise pass for plain tables.
func (x *Index) RequireNotTable(ctx context.Context, location string) error {
	path := location
	if !warehouse.IsObject(location) {
		path, _, _ = x.cache.Resolve(ctx, location)
	}
	return x.requireNoTableAt(ctx, path, "it stands where a warehouse or namespace should, so mount a directory above it, or choose another layout")
}

// requireNoTableAt looks at a path and at those above it in the allowed roots.
// What it cannot read fails later, and with a better reason, if it matters.
func (x *Index) requireNoTableAt(ctx context.Context, path, remedy string) error {
	root := "/"
	if warehouse.IsObject(path) { // what is above the warehouse would be polled
		root = x.cache.objects.Root(path)
	}
	for below := ""; path != below && path != "/" && warehouse.Within(root, path) && x.local.AllowsAbove(path); below, path = path, warehouse.Parent(path) {
		listing, err := x.cache.List(ctx, path)
		if err != nil {
			continue
		}
		if foreign.HasLog(listing, sink.LogDir) {
			return &FormatError{reason: path + " is a streaming sink: " + remedy}
		}
		if err := x.requirePlain(ctx, listing, remedy); errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return nil
}
