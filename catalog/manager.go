package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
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
	updating sync.Mutex
	set      atomic.Pointer[catalogSet]
}

// catalogSet never changes: an update stores another.
type catalogSet struct {
	slots       map[string]*slot
	defaultName string
}

type slot struct {
	loader Loader
	loads  singleflight.Group
	loaded atomic.Pointer[Catalog]
}

// NewManager returns a manager of the given catalogs. It loads none.
func NewManager(loaders map[string]Loader, defaultName string) (*Manager, error) {
	m := &Manager{}
	m.set.Store(&catalogSet{})
	if err := m.Update(loaders, defaultName); err != nil {
		return nil, err
	}
	return m, nil
}

// Update adds or replaces some catalogs, and removes those whose loader is nil. The others stay loaded.
// It does all of that or, with an error, none. Closing what an old loader opened is up to the caller.
func (m *Manager) Update(loaders map[string]Loader, defaultName string) error {
	m.updating.Lock()
	defer m.updating.Unlock()
	next := &catalogSet{map[string]*slot{}, defaultName}
	maps.Copy(next.slots, m.set.Load().slots)
	for name, loader := range loaders {
		if name == "" || strings.Contains(name, ".") {
			return fmt.Errorf("%q cannot name a catalog: choose a name with no dot", name)
		}
		if next.slots[name] = (&slot{loader: loader}); loader == nil {
			delete(next.slots, name)
		}
	}
	if next.slots[defaultName] == nil {
		return fmt.Errorf("the default catalog: %w", next.errNoSuchCatalog(defaultName))
	}
	m.set.Store(next)
	return nil
}

// Names returns the catalogs' names, sorted.
func (m *Manager) Names() []string { return m.set.Load().names() }

func (s *catalogSet) names() []string { return slices.Sorted(maps.Keys(s.slots)) }

// Has reports whether there is a catalog of that name.
func (m *Manager) Has(name string) bool { return m.set.Load().slots[name] != nil }

// Loaded reports whether a catalog has been loaded.
func (m *Manager) Loaded(name string) bool {
	s := m.set.Load().slots[name]
	return s != nil && s.loaded.Load() != nil
}

// Catalog returns a catalog, loading it if need be. Concurrent callers share
// one load, and a load that failed is tried again by the next caller.
func (m *Manager) Catalog(ctx context.Context, name string) (Catalog, error) {
	set := m.set.Load()
	s := set.slots[name]
	if s == nil {
		return nil, set.errNoSuchCatalog(name)
	}
	if loaded := s.loaded.Load(); loaded != nil {
		return *loaded, nil
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-s.loads.DoChan("", func() (any, error) { return contain.Value(s.load) }):
		if result.Err != nil {
			return nil, fmt.Errorf("the catalog %s cannot be loaded: %w", name, result.Err)
		}
		return result.Val.(Catalog), nil
	}
}

func (s *slot) load() (Catalog, error) {
	if loaded := s.loaded.Load(); loaded != nil {
		return *loaded, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	loaded, err := s.loader(ctx)
	if err == nil {
		s.loaded.Store(&loaded)
	}
	return loaded, err
}

func (s *catalogSet) errNoSuchCatalog(name string) error {
	return fmt.Errorf("%w: %s (there are: %s)", ErrNoSuchCatalog, name, strings.Join(s.names(), ", "))
}

// IsNotFound reports whether err says that a catalog, namespace, table, view or function does not exist.
func IsNotFound(err error) bool {
	return errors.Is(err, ErrNoSuchCatalog) || errors.Is(err, ErrNoSuchNamespace) || errors.Is(err, ErrNoSuchTable) ||
		errors.Is(err, ErrNoSuchView) || errors.Is(err, ErrNoSuchFunction)
}
