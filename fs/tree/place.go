package tree

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/warehouse"
)

// Place is a name in a directory, which need not exist.
type Place struct {
	Dir  Dir
	Name string
}

// Lookup returns what is at the place now.
func (p Place) Lookup(ctx context.Context) (Entry, error) {
	view, err := p.Dir.View(ctx)
	if err != nil {
		return Entry{}, err
	}
	return view.Lookup(ctx, p.Name)
}

// Moved is the Dir or the Source of what a rename has brought to a place. It finds that at its first use.
type Moved struct {
	place Place
	found atomic.Pointer[Dir]
}

// MovedTo returns what is now at a place, without reading anything.
func MovedTo(place Place) *Moved { return &Moved{place: place} }

func (m *Moved) entry(ctx context.Context) (Entry, error) {
	e, err := m.place.Lookup(ctx)
	if errors.Is(err, ErrNotFound) {
		err = m.errGone()
	}
	return e, err
}

func (m *Moved) errGone() error { return fmt.Errorf("%s: %w", m.place.Name, indexer.ErrChanged) }

// settled returns the directory that dir stands for.
func settled(ctx context.Context, dir Dir) (Dir, error) {
	m, isMoved := dir.(*Moved)
	switch {
	case dir == nil:
		return nil, fmt.Errorf("its directory: %w", indexer.ErrChanged)
	case !isMoved:
		return dir, nil
	case m.found.Load() != nil:
		return *m.found.Load(), nil
	}
	e, err := m.entry(ctx)
	if err == nil && e.Dir == nil {
		err = m.errGone()
	}
	if err == nil {
		m.found.Store(&e.Dir)
	}
	return e.Dir, err
}

// Stat implements Dir.
func (m *Moved) Stat(ctx context.Context) (warehouse.Info, error) {
	dir, err := settled(ctx, m)
	if err != nil {
		return warehouse.Info{}, err
	}
	return dir.Stat(ctx)
}

// View implements Dir.
func (m *Moved) View(ctx context.Context) (View, error) {
	dir, err := settled(ctx, m)
	if err != nil {
		return nil, err
	}
	return dir.View(ctx)
}

// Open implements Source.
func (m *Moved) Open(name string, listed warehouse.Info) (Handle, warehouse.Info, error) {
	e, err := m.entry(context.Background())
	if err == nil && e.Source == nil {
		err = m.errGone()
	}
	if err != nil {
		return nil, listed, err
	}
	return e.Source.Open(name, listed)
}
