package daemon

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

// entry is one catalog with all that it holds. It lasts until a reload changes the catalog's settings.
type entry struct {
	config.Catalog
	daemon *Daemon
	tenant string
	store  *trash.Trash // its trash and ledger; nil with no warehouse
	// fault says why it cannot be loaded, or is "".
	fault      atomic.Value
	objects    atomic.Pointer[objects]
	stopUpkeep func()

	mu                  sync.Mutex
	servers             map[string]*remote.Server // by name
	closers             []func()
	isRetired, isClosed bool
}

// newEntry opens nothing. It takes over the store of the entry before it, if there is one, so that a memory catalog keeps its definitions.
func (d *Daemon) newEntry(cfg *config.Config, c config.Catalog, before *entry) *entry {
	e := &entry{Catalog: c, daemon: d, tenant: tenantOf(cfg, c), servers: map[string]*remote.Server{}, stopUpkeep: func() {}}
	e.fault.Store(knownFault(c))
	e.useS3(objectSettingsOf(cfg, c))
	switch index := d.index.Of(c.Name); {
	case c.Warehouse == "":
	case before != nil && before.Warehouse == c.Warehouse && before.tenant == e.tenant && isInMemory(before.Catalog) == isInMemory(c):
		e.store = before.store
	default:
		e.store = trash.New(ledger.New(ledger.Options{
			Warehouse: c.Warehouse, Local: index.Local(), Store: index, Changed: d.index.Changed,
			ReadOnly: d.options.ReadOnly, InMemory: isInMemory(c), Tenant: e.tenant,
		}))
	}
	return e
}

func isInMemory(c config.Catalog) bool { return c.Type == "memory" }

// knownFault is what keeps a catalog from being loaded, as far as its settings show.
func knownFault(c config.Catalog) string { return cmp.Or(c.Unsupported, faultText(checkDatabase(c))) }

// tenantOf gives a catalog on a server a ledger of its own if its warehouse is another catalog's too, as Spark's often is.
func tenantOf(cfg *config.Config, c config.Catalog) string {
	isShared := slices.ContainsFunc(cfg.Catalogs, func(other config.Catalog) bool { return other.Name != c.Name && other.Warehouse == c.Warehouse })
	if isShared && c.Name != catalog.SessionCatalog && serverAddress(c) != "" {
		return c.Name
	}
	return ""
}

// adapt reports whether the entry can go on under a new config, and if so makes it.
func (e *entry) adapt(cfg *config.Config, c config.Catalog) bool {
	butForS3 := c
	if c.Iceberg.REST.URI == "" { // which is told of the settings for S3
		butForS3.S3 = e.S3
	}
	return reflect.DeepEqual(e.Catalog, butForS3) && e.tenant == tenantOf(cfg, c) && e.adaptS3(cfg, c)
}

// load is the entry's catalog.Loader.
func (e *entry) load(ctx context.Context) (catalog.Catalog, error) {
	if e.Unsupported != "" {
		return nil, warehouse.Refuse(unix.EOPNOTSUPP, "%s", e.Unsupported)
	}
	opened, err := e.openCatalog(ctx)
	e.fault.Store(faultText(err))
	e.mu.Lock()
	isNeedless := err != nil || e.isClosed
	if e.mu.Unlock(); isNeedless {
		e.closeConnections()
	}
	e.daemon.log.Logger().Debug("loaded a catalog", "catalog", e.Name, "ok", err == nil)
	return opened, err
}

// onClose is for what a load has opened.
func (e *entry) onClose(closer func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closers = append(e.closers, closer)
}

func (e *entry) closeConnections() {
	e.mu.Lock()
	closers := e.closers
	e.closers = nil
	e.mu.Unlock()
	for _, closer := range slices.Backward(closers) {
		closer()
	}
}
