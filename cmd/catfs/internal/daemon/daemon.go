// Package daemon wires the catalogs, the index and the filesystem together, and serves one mount.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	icebergcatalog "github.com/catfs/catfs/catalog/iceberg"
	"github.com/catfs/catfs/cmd/catfs/internal/answer"
	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/cmd/catfs/internal/control"
	"github.com/catfs/catfs/cmd/catfs/internal/launch"
	"github.com/catfs/catfs/cmd/catfs/internal/logging"
	"github.com/catfs/catfs/cmd/catfs/internal/monitor"
	"github.com/catfs/catfs/cmd/catfs/internal/mounts"
	"github.com/catfs/catfs/fs"
	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/internal/fusemount"
	"github.com/catfs/catfs/internal/output"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/internal/s3"
	"github.com/catfs/catfs/internal/secret"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

// Daemon is a mount that answers.
type Daemon struct {
	config     *config.Config
	options    launch.Options
	mountpoint string
	mountID    int
	started    time.Time
	hints      []string

	runDir     *runDir
	log        *logging.Log
	defaultLog string // the log's file if the config names none; empty for stderr
	endpoints  *monitor.Endpoints
	local      *warehouse.Local
	catalogs   *catalog.Manager
	stores     map[string]*trash.Trash // the trash and ledger of each catalog that has a warehouse, by name
	index      *indexer.Index
	objects    map[string]*s3.Store // by catalog
	poller     *remote.Poller
	servers    servers
	faults     sync.Map                  // by catalog, why it cannot be loaded, or ""
	server     atomic.Pointer[fs.Server] // nil while the first requests arrive
	cleanups   []func()
}

// Start mounts. Wait must follow.
func Start(ctx context.Context, options launch.Options) (_ launch.Daemon, err error) {
	d := &Daemon{config: options.Config, options: options, started: time.Now().UTC().Truncate(time.Second)}
	defer func() {
		if err != nil {
			d.cleanUp()
		}
	}()
	if err := requireWarehouse(d.config, options.Mountpoint); err != nil {
		for _, warning := range d.config.Warnings { // they may say why it is this warehouse, and not a metastore's
			err = fmt.Errorf("%w; note that %s", err, warning)
		}
		return nil, err
	}
	claim, err := claimMountpoint(options.Mountpoint, d.config)
	if err != nil {
		return nil, err
	}
	defer func() { claim.release(err != nil) }()
	d.mountpoint = claim.path
	if d.runDir, err = newRunDir(); err != nil {
		return nil, err
	}
	d.cleanups = append(d.cleanups, d.runDir.remove)
	return d, d.serve(ctx, options)
}

func (d *Daemon) serve(ctx context.Context, options launch.Options) (err error) {
	secret.Redact(d.config.Redactions)
	if err := d.openLog(); err != nil {
		return err
	}
	log := d.log.Logger()
	if d.endpoints, err = monitor.Listen(d.config.Metrics, d.config.Pprof, log); err != nil {
		return err
	}
	d.cleanups = append(d.cleanups, d.endpoints.Close)
	d.local = warehouse.NewLocal(allowedRoots(d.config), d.mountpoint)
	cache := d.config.Cache
	d.index, err = indexer.New(d.local, indexer.Options{
		MaxBytes: cache.MaxSize, TTL: cache.TTL, Poll: cache.Poll, MaxWatches: cache.MaxWatches,
		PrivateDir: d.runDir.cookies(), Logger: log,
	}, d.config.HideEmptyFiles)
	if err != nil {
		return err
	}
	d.cleanups = append(d.cleanups, d.index.Close)
	d.poller = remote.NewPoller(cache.Poll)
	d.cleanups = append(d.cleanups, d.poller.Close)
	d.index.ReadLogs(cache.Dir, cache.MaxDisk, formats...)
	d.index.LimitRowText(cache.MaxText)
	d.attachS3()
	unix.Umask(0) // each caller's own has been applied to the modes that it asks for
	d.stores = d.newStores()
	if d.catalogs, err = d.newManager(); err != nil {
		return err
	}
	if store := d.stores[catalog.SessionCatalog]; store != nil {
		if _, err := store.Ledger().Records(ctx); errors.Is(err, ledger.ErrNewerFormat) {
			return err
		}
	}
	d.hints = slices.Concat(d.config.Warnings, mountHints(ctx, d.config, d.local, d.mountpoint))
	listener, err := control.Listen(d.runDir.socket())
	if err != nil {
		return err
	}
	d.cleanups = append(d.cleanups, func() { _ = listener.Close() })
	warehouses := map[string]string{}
	for _, c := range d.config.Catalogs {
		if warehouses[c.Name] = c.Warehouse; c.HasStateDir() { // which is private, and says nothing of who may read
			warehouses[c.Name] = c.Iceberg.REST.URI
		}
	}
	t := tree.New(d.catalogs, d.index, tree.Options{
		ReadOnly: options.ReadOnly, Shared: options.AllowOther, Warehouses: warehouses, Logger: log,
		IcebergAt: func(catalogName, dir string) catalog.Log { return icebergcatalog.At(d.disk(catalogName), dir) },
		RootFiles: map[string]func() ([]byte, error){
			control.StatusFile: func() ([]byte, error) { return output.JSON(d.Status()) },
			"errors.log":       d.log.Recent,
		},
	})
	for _, s := range d.stores {
		_ = s.Ledger().Recover(ctx) // if it fails, so does loading that catalog, which says why
	}
	server, err := fs.Mount(d.mountpoint, t, fs.Options{
		Name: options.Source, Source: cmp.Or(sessionCatalog(d.config).Warehouse, "catfs"), Logger: log, NoExec: options.NoExec, Poll: cache.Poll, MaxInodes: cache.MaxInodes,
		NoKernelCache: !d.config.Mount.KernelCache, NoPassthrough: !d.config.Mount.Passthrough, NoDirectMount: !d.config.Mount.Direct,
	})
	if err != nil {
		return err
	}
	d.server.Store(server)
	d.mountID = d.topmostMount()
	d.startUpkeep(t, log)
	go control.Serve(listener, answer.Mount{
		Tree: t, Status: d.Status, Unreachable: d.Unreachable, Flush: server.Flush, DropPages: server.DropPages,
		Poll: d.poll, Show: server.Show, MeasureTrash: d.measureTrash,
	}.Handle, log)
	d.endpoints.Serve(d.Status)
	log.Info("mounted", "mountpoint", d.mountpoint, "pid", os.Getpid())
	d.tellReady("Mounted at " + d.mountpoint)
	return nil
}

// Detach implements launch.Daemon.
func (d *Daemon) Detach() error { return launch.Detach(d.mountpoint, d.runDir.crashLog()) }

// topmostMount returns the id of what is mounted at the mountpoint, or 0.
func (d *Daemon) topmostMount() int {
	table, _ := mounts.Read()
	if m := table.At(d.mountpoint); m != nil {
		return m.ID
	}
	return 0
}

// Wait serves until the tree is unmounted, or unmounts it when the context ends.
func (d *Daemon) Wait(ctx context.Context) error {
	defer d.cleanUp()
	select {
	case <-d.server.Load().Done():
		d.tellStopping()
		d.log.Logger().Info("unmounted", "mountpoint", d.mountpoint)
		return nil
	case <-ctx.Done():
	}
	d.tellStopping()
	d.log.Logger().Info("unmounting", "mountpoint", d.mountpoint, "cause", context.Cause(ctx))
	if d.topmostMount() != d.mountID {
		return nil // it was unmounted by force, and the path may now be another mount's
	}
	err := fusemount.Unmount(d.mountpoint, false)
	if errors.Is(err, fusemount.ErrBusy) {
		// The process is about to exit, and a dead mount is worse than a detached one.
		err = fusemount.Unmount(d.mountpoint, true)
	}
	return err
}

func (d *Daemon) cleanUp() {
	for _, cleanup := range slices.Backward(d.cleanups) {
		cleanup()
	}
}
