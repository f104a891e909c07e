package daemon

import (
	"context"
	"slices"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/catalog/hive"
	icebergcatalog "github.com/catfs/catfs/catalog/iceberg"
	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/internal/delegating"
	"github.com/catfs/catfs/internal/metastore"
)

func (d *Daemon) openHive(ctx context.Context, c config.Catalog) (catalog.Catalog, error) {
	client, err := metastore.New(d.serverOf(c, metastore.Name(c.Metastores)), c.Metastores)
	if err != nil {
		return nil, err
	}
	builtIn, err := hive.Open(ctx, hive.Options{Name: c.Name, Client: client, Trash: d.stores[c.Name], Changed: d.index.Changed})
	if err != nil {
		return nil, err
	}
	// Its Iceberg tables work with or without the extension, which Spark needs for them.
	own, err := icebergcatalog.Open(ctx, icebergcatalog.Options{
		Disk: d.disk(c.Name), Warehouse: c.Warehouse, Metastore: client, Name: c.Name, NoLocks: c.Iceberg.NoLocks, ReadOnly: d.options.ReadOnly, Trash: d.stores[c.Name],
	})
	if err != nil {
		return nil, err
	}
	whole := delegating.Share(builtIn, own)
	if c.Extension == "" || slices.ContainsFunc(c.Iceberg.Metastores, func(uri string) bool { return slices.Contains(c.Metastores, uri) }) {
		return whole, nil
	}
	extension, err := d.openIceberg(ctx, c)
	return delegating.Wrap(whole, extension), err
}
