package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/catfs/catfs/internal/contain"
)

// SessionCatalog is the name of the built-in catalog.
const SessionCatalog = "spark_catalog"

// DefaultNamespace is the namespace of a table name that has none.
const DefaultNamespace = "default"

// loadTimeout bounds a load, which no caller's cancellation ends.
const loadTimeout = 30 * time.Second

// Loader opens a catalog.
type Loader func(context.Context) (Catalog, error)

// Manager holds named catalogs, and loads each at its first use. It is safe for concurrent use.
type Manager struct {
	loaders     map[string]Loader
	defaultName string
	loads       singleflight.Group
	loaded      sync.Map // name to Catalog
}

// NewManager returns a manager of the given catalogs. It loads none.
func NewManager(loaders map[string]Loader, defaultName string) (*Manager, error) {
	m := &Manager{loaders: maps.Clone(loaders), defaultName: defaultName}
	for name := range loaders {
		if name == "" || strings.Contains(name, ".") {
			return nil, fmt.Errorf("%q cannot name a catalog: choose a name with no dot", name)
		}
	}
	if !m.Has(defaultName) {
		return nil, fmt.Errorf("the default catalog: %w", m.errNoSuchCatalog(defaultName))
	}
	return m, nil
}

// Names returns the catalogs' names, sorted.
func (m *Manager) Names() []string { return slices.Sorted(maps.Keys(m.loaders)) }

// Has reports whether there is a catalog of that name.
func (m *Manager) Has(name string) bool { return m.loaders[name] != nil }

// Loaded reports whether a catalog has been loaded.
func (m *Manager) Loaded(name string) bool {
	_, loaded := m.loaded.Load(name)
	return loaded
}

// Catalog returns a catalog, loading it if need be. Concurrent callers share
// one load, and a load that failed is tried again by the next caller.
func (m *Manager) Catalog(ctx context.Context, name string) (Catalog, error) {
	if loaded, ok := m.loaded.Load(name); ok {
		return loaded.(Catalog), nil
	}
	if !m.Has(name) {
		return nil, m.errNoSuchCatalog(name)
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-m.loads.DoChan(name, func() (any, error) {
		return contain.Value(func() (any, error) { return m.load(name) })
	}):
		if result.Err != nil {
			return nil, fmt.Errorf("the catalog %s cannot be loaded: %w", name, result.Err)
		}
		return result.Val.(Catalog), nil
	}
}

func (m *Manager) load(name string) (any, error) {
	if loaded, ok := m.loaded.Load(name); ok {
		return loaded, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	loaded, err := m.loaders[name](ctx)
	if err == nil {
		m.loaded.Store(name, loaded)
	}
	return loaded, err
}

func (m *Manager) errNoSuchCatalog(name string) error {
	return fmt.Errorf("%w: %s (there are: %s)", ErrNoSuchCatalog, name, strings.Join(m.Names(), ", "))
}

// IsNotFound reports whether err says that a catalog, namespace, table, view or function does not exist.
func IsNotFound(err error) bool {
	return errors.Is(err, ErrNoSuchCatalog) || errors.Is(err, ErrNoSuchNamespace) || errors.Is(err, ErrNoSuchTable) ||
		errors.Is(err, ErrNoSuchView) || errors.Is(err, ErrNoSuchFunction)
}
