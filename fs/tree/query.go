package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer"
)

// Find returns an object's entry. It goes name by name, as the kernel does, so
// a command sees exactly what the mount shows.
func (t *Tree) Find(ctx context.Context, o Object) (Entry, error) {
	entry := t.dirEntry("", t.Root())
	if o.Kind() == KindMount {
		return entry, nil
	}
	for name := range strings.SplitSeq(o.Path(), "/") {
		if entry.Dir == nil {
			return Entry{}, fmt.Errorf("%s: %w", o.Path(), ErrNotFound)
		}
		view, err := entry.Dir.View(ctx)
		if err == nil {
			entry, err = view.Lookup(ctx, name)
		}
		if errors.Is(err, ErrNotFound) {
			return Entry{}, fmt.Errorf("%s: %w", o.Path(), err)
		}
		if err != nil {
			return Entry{}, err
		}
	}
	return entry, nil
}

// List returns what an object's directory lists, sorted by name.
func (t *Tree) List(ctx context.Context, o Object) ([]Entry, error) {
	entry, err := t.Find(ctx, o)
	if err != nil {
		return nil, err
	}
	if entry.Dir == nil {
		return nil, fmt.Errorf("%s is a file: name a directory", o.Path())
	}
	view, err := entry.Dir.View(ctx)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for e, err := range view.Entries(ctx, 0) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries, nil
}

// dataDirOf returns the directory of a table or partition, and the table's definition if it has got that far.
func (t *Tree) dataDirOf(ctx context.Context, o Object) (catalog.Table, *indexer.Dir, error) {
	if kind := o.Kind(); kind != KindTable && kind != KindInside {
		return catalog.Table{}, nil, fmt.Errorf("%s is a %s: name a table or a partition", cmp.Or(o.Identifier(), "that"), kind)
	}
	entry, err := t.Find(ctx, o)
	if err != nil {
		return catalog.Table{}, nil, err
	}
	table, dir, err := tableDir{t, o}.locate(ctx)
	if err != nil || o.Kind() == KindTable {
		return table, dir, err
	}
	if inside, ok := entry.Dir.(*dataDir); ok {
		return table, inside.dir, nil
	}
	return catalog.Table{}, nil, fmt.Errorf("%s is a file: name a table or a partition", o.Path())
}

// Snapshot walks a table or a partition. progress may be nil.
func (t *Tree) Snapshot(ctx context.Context, o Object, progress indexer.Progress) (*indexer.Snapshot, error) {
	_, dir, err := t.dataDirOf(ctx, o)
	if err != nil {
		return nil, err
	}
	return dir.Walk(ctx, progress)
}

// Check returns all that is wrong with a table or a partition, and how many data files it has.
func (t *Tree) Check(ctx context.Context, o Object, progress indexer.Progress) (_ []indexer.Finding, files int, _ error) {
	table, dir, err := t.dataDirOf(ctx, o)
	if err != nil {
		return nil, 0, err
	}
	findings, snapshot, err := dir.Check(ctx, table, progress)
	if err != nil {
		return nil, 0, err
	}
	return findings, snapshot.Files, nil
}

// Location returns the directory on disk of a namespace, a table or a
// directory in one. It is empty for what has none.
func (t *Tree) Location(ctx context.Context, o Object) (string, error) {
	entry, err := t.Find(ctx, o)
	switch dir := entry.Dir.(type) {
	case namespaceDir:
		_, info, err := dir.load(ctx)
		return info.Location, err
	case tableDir:
		table, err := dir.load(ctx)
		return table.Location, err
	case *dataDir:
		return dir.dir.Path(), nil
	}
	return "", err
}
