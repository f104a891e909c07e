package daemon

import (
	"context"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/catalog/embedded"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/indexer/delta"
	"github.com/catfs/catfs/indexer/iceberg"
	"github.com/catfs/catfs/internal/delegating"
)

// formats are read in this order: a Delta table may keep Iceberg metadata too, which follows its log.
var formats = []indexer.Format{delta.Format(), iceberg.Format()}

// openCatalog opens a catalog of each type that the config allows.
func (e *entry) openCatalog(ctx context.Context) (catalog.Catalog, error) {
	if e.Type == catalog.Iceberg {
		return e.openIceberg(ctx)
	}
	if e.Type == catalog.Hive {
		return e.openHive(ctx)
	}
	if e.Type == "jdbc" {
		return e.openJDBC()
	}
	builtIn, err := embedded.Open(ctx, e.store, embedded.Layout(e.Layout)) // a memory catalog differs only in its ledger
	if err != nil || e.Extension == "" {
		return builtIn, err
	}
	extension, err := e.openIceberg(ctx)
	return delegating.Wrap(builtIn, extension), err
}
