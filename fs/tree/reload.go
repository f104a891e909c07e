package tree

import (
	"maps"
	"sync"
	"sync/atomic"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer"
)

// roster is what the tree knows of the catalogs besides what their manager does.
type roster struct {
	updating sync.Mutex
	now      atomic.Pointer[rosterState]
	changed  *indexer.Signal
}

type rosterState struct {
	warehouses map[string]string
	// generations tell apart the catalogs that one name has meant. The kernel drops all that it holds of an earlier one.
	generations map[string]uint64
}

func (t *Tree) warehouseOf(catalogName string) string {
	return t.roster.now.Load().warehouses[catalogName]
}

func (t *Tree) generationOf(catalogName string) uint64 {
	return t.roster.now.Load().generations[catalogName]
}

// UpdateCatalogs is catalog.Manager.Update for a tree that is in use. warehouses replaces that of the Options.
// Files that are open stay so, and a write ends in the catalog that it began in.
func (t *Tree) UpdateCatalogs(loaders map[string]catalog.Loader, defaultName string, warehouses map[string]string) error {
	t.roster.updating.Lock()
	defer t.roster.updating.Unlock()
	// Before, so that no write follows its name into the new catalog, and after, so that nothing keeps what it read of the old.
	t.advance(loaders, t.roster.now.Load().warehouses)
	err := t.catalogs.Update(loaders, defaultName)
	if err != nil {
		warehouses = t.roster.now.Load().warehouses
	}
	for name := range loaders {
		t.index.ForgetCatalog(name)
	}
	t.advance(loaders, maps.Clone(warehouses))
	t.roster.changed.Raise()
	return err
}

func (t *Tree) advance(changed map[string]catalog.Loader, warehouses map[string]string) {
	next := &rosterState{warehouses, map[string]uint64{}}
	maps.Copy(next.generations, t.roster.now.Load().generations)
	for name := range changed {
		next.generations[name]++
	}
	t.roster.now.Store(next)
}
