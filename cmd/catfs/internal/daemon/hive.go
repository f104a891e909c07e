package daemon

import (
	"context"
	"slices"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/catalog/hive"
	icebergcatalog "github.com/catfs/catfs/catalog/iceberg"
	"github.com/catfs/catfs/internal/delegating"
	"github.com/catfs/catfs/internal/metastore"
)

func (e *entry) openHive(ctx context.Context) (catalog.Catalog, error) {
	client, err := metastore.New(e.server(metastore.Name(e.Metastores)), e.Metastores)
	if err != nil {
		return nil, err
	}
	e.onClose(client.Close)
	builtIn, err := hive.Open(ctx, hive.Options{Name: e.Name, Client: client, Trash: e.store, Changed: e.daemon.index.Changed})
	if err != nil {
		return nil, err
	}
	// Its Iceberg tables work with or without the extension, which Spark needs for them.
	own, err := icebergcatalog.Open(ctx, icebergcatalog.Options{
		Disk: e.daemon.disk(e.Name), Warehouse: e.Warehouse, Metastore: client, Name: e.Name, NoLocks: e.Iceberg.NoLocks, ReadOnly: e.daemon.options.ReadOnly, Trash: e.store,
	})
	if err != nil {
		return nil, err
	}
	e.onClose(own.Close)
	whole := delegating.Share(builtIn, own)
	if e.Extension == "" || slices.ContainsFunc(e.Iceberg.Metastores, func(uri string) bool { return slices.Contains(e.Metastores, uri) }) {
		return whole, nil
	}
	extension, err := e.openIceberg(ctx)
	return delegating.Wrap(whole, extension), err
}
