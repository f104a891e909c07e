package daemon

import (
	"context"
	"reflect"
	"slices"
	"sync/atomic"

	icebergcatalog "github.com/catfs/catfs/catalog/iceberg"
	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/internal/s3"
	"github.com/catfs/catfs/internal/s3/s3conf"
	"github.com/catfs/catfs/warehouse"
)

// objects is one catalog's way to S3, which stays unused unless it names a place there.
type objects struct {
	*s3.Store
	settings objectSettings
	isUsed   atomic.Bool
}

type objectSettings struct {
	config s3conf.Config
	roots  []string
}

// objectSettingsOf leaves out the other catalogs' warehouses, which may be on other servers.
func objectSettingsOf(cfg *config.Config, c config.Catalog) objectSettings {
	return objectSettings{c.S3, slices.DeleteFunc(slices.Concat(cfg.AllowedRoots, c.Dirs()), func(root string) bool { return !warehouse.IsObject(root) })}
}

// useS3 gives the entry, and its name, new settings.
func (e *entry) useS3(settings objectSettings) {
	d := e.daemon
	e.objects.Store(&objects{settings: settings, Store: s3.New(s3.Options{
		Config: settings.config, Roots: settings.roots, TTL: d.options.Config.Cache.TTL, Server: e.server,
	})})
	fresh := &route{}
	fresh.to.Store(e.objects.Load())
	if known, isKnown := d.routes.LoadOrStore(e.Name, fresh); isKnown {
		known.(*route).to.Store(e.objects.Load())
	} else {
		d.index.Attach(e.Name, fresh)
	}
}

// adaptS3 reports whether the entry can go on with a config's settings for S3: nothing may have been read with others.
func (e *entry) adaptS3(cfg *config.Config, c config.Catalog) bool {
	old, settings := e.objects.Load(), objectSettingsOf(cfg, c)
	if reflect.DeepEqual(old.settings, settings) {
		return true
	}
	if !old.isUsed.Load() {
		e.useS3(settings)
	}
	return !old.isUsed.Load()
}

// route is the warehouse.Objects of a catalog's name. It outlasts a reload, as the index and the ledger that hold it do.
type route struct{ to atomic.Pointer[objects] }

func (r *route) store() *s3.Store {
	current := r.to.Load()
	if !current.isUsed.Load() {
		current.isUsed.Store(true)
	}
	return current.Store
}

func (r *route) Resolve(ctx context.Context, path string) (string, warehouse.Info, error) {
	return r.store().Resolve(ctx, path)
}

func (r *route) List(ctx context.Context, dir string) (*warehouse.Listing, error) {
	return r.store().List(ctx, dir)
}

func (r *route) Open(path string, listed warehouse.Info, replaced func()) (warehouse.Object, warehouse.Info, error) {
	return r.store().Open(path, listed, replaced)
}

func (r *route) Grant(location string, properties map[string]string, renew func(context.Context) error) {
	r.store().Grant(location, properties, renew)
}

func (r *route) Root(path string) string { return r.store().Root(path) }
func (r *route) DirInfo() warehouse.Info { return r.to.Load().DirInfo() }
func (r *route) Forget(path string)      { r.to.Load().Forget(path) }

// disk returns how a catalog's tables are reached.
func (d *Daemon) disk(catalogName string) icebergcatalog.Disk {
	index := d.index.Of(catalogName)
	known, _ := d.routes.Load(catalogName)
	return icebergcatalog.Disk{Local: index.Local(), Store: index, Changed: index.Changed, Grant: known.(*route).Grant}
}
