// Package plugins is the one importer of the Iceberg packages, which the commands that ask a mount must not wait for. See the package early.
package plugins

import (
	"context"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/catalog/delegating"
	icebergcatalog "github.com/catfs/catfs/catalog/iceberg"
	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/cmd/catfs/internal/daemon"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/indexer/delta"
	"github.com/catfs/catfs/indexer/iceberg"
)

// All returns what a daemon, and the demo, are given.
func All() *daemon.Plugins {
	return &daemon.Plugins{
		Formats: []indexer.Format{delta.Format(), iceberg.Format()},
		IcebergAt: func(disk daemon.Disk, dir string) catalog.Log {
			return icebergcatalog.At(icebergcatalog.Disk(disk), dir)
		},
		OpenIceberg: func(ctx context.Context, c config.Iceberg, site daemon.Site) (delegating.Extension, error) {
			return icebergcatalog.Open(ctx, icebergcatalog.Options{
				Disk: icebergcatalog.Disk(site.Disk), Warehouse: c.Warehouse, Database: c.Database, Name: c.Name, ReadOnly: site.ReadOnly, Trash: site.Trash,
			})
		},
	}
}
