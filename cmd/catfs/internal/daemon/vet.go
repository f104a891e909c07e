package daemon

import (
	"context"
	"errors"
	"fmt"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/cmd/catfs/internal/mounts"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/ledger"
)

// vet refuses a config that a mount would, and one that puts a catalog that cannot work in the place of one that can.
// Like a mount, it contacts no server.
func (d *Daemon) vet(ctx context.Context, old *state, cfg *config.Config) error {
	table, err := mounts.Read()
	if err == nil {
		err = refuseOverlap(table, d.mountpoint, cfg)
	}
	for _, c := range cfg.Catalogs {
		if before := old.entries[c.Name]; err == nil && before != nil && knownFault(before.Catalog) == "" {
			err = d.vetChange(ctx, cfg, before.Catalog, c)
		}
	}
	return err
}

func (d *Daemon) vetChange(ctx context.Context, cfg *config.Config, before, c config.Catalog) error {
	if fault := knownFault(c); fault != "" {
		return fmt.Errorf("the catalog %s could no longer be entered: %s", c.Name, fault)
	}
	if c.Warehouse == before.Warehouse || c.Warehouse == "" || c.HasStateDir() || warehouse.IsObject(c.Warehouse) {
		return nil
	}
	if c.Name == catalog.SessionCatalog {
		if err := requireWarehouse(cfg, d.mountpoint); err != nil {
			return err
		}
	}
	local := d.local.Unconfined()
	if _, info, err := local.Resolve(ctx, c.Warehouse); err != nil || !info.IsDir() {
		return fmt.Errorf("the new warehouse of the catalog %s, %s, is not a directory that can be reached: create it, or correct the path", c.Name, c.Warehouse)
	}
	return refuseNewerFormat(ctx, ledger.New(ledger.Options{Warehouse: c.Warehouse, Local: local, ReadOnly: true, InMemory: isInMemory(c), Tenant: tenantOf(cfg, c)}))
}

func refuseNewerFormat(ctx context.Context, l *ledger.Ledger) error {
	if _, err := l.Records(ctx); errors.Is(err, ledger.ErrNewerFormat) {
		return err
	}
	return nil
}
