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
	"github.com/catfs/catfs/internal/secret"
	"github.com/catfs/catfs/warehouse"
)

// Daemon is a mount that answers.
type Daemon struct {
	options    launch.Options
	mountpoint string
	mountID    int
	started    time.Time
	firstDir   string // the working directory at the start, if there was one

	runDir     *runDir
	log        *logging.Log
	defaultLog string // the log's file if the config names none; empty for stderr
	endpoints  *monitor.Endpoints
	local      *warehouse.Local
	index      *indexer.Index
	poller     *remote.Poller
	catalogs   *catalog.Manager
	tree       *tree.Tree
	routes     sync.Map // by catalog, its *route to S3
	state      atomic.Pointer[state]
	server     atomic.Pointer[fs.Server] // nil while the first requests arrive
	cleanups   []func()

	// running ends with the mount, and so do the goroutines of upkeeps and retirements.
	running              context.Context
	stopRunning          context.CancelFunc
	upkeeps, retirements sync.WaitGroup
	reloading            sync.Mutex // held for a whole reload; guards retiring
	retiring             map[*entry]bool
}

// Start mounts. Wait must follow.
func Start(ctx context.Context, options launch.Options) (_ launch.Daemon, err error) {
	d := &Daemon{options: options, started: time.Now().UTC().Truncate(time.Second), retiring: map[*entry]bool{}}
	d.firstDir, _ = unix.Getwd()
	defer func() {
		if err != nil {
			d.cleanUp()
		}
	}()
	if err := requireWarehouse(options.Config, options.Mountpoint); err != nil {
		for _, warning := range options.Config.Warnings { // they may say why it is this warehouse, and not a metastore's
			err = fmt.Errorf("%w; note that %s", err, warning)
		}
		return nil, err
	}
	claim, err := claimMountpoint(options.Mountpoint, options.Config)
	if err != nil {
		return nil, err
	}
	defer func() { claim.release(err != nil) }()
	d.mountpoint = claim.path
	if d.runDir, err = newRunDir(); err != nil {
		return nil, err
	}
	d.cleanups = append(d.cleanups, d.runDir.remove)
	if err := os.Chdir("/"); err != nil { // or the daemon would keep its first directory's disk busy
		return nil, err
	}
	for _, step := range []func(context.Context) error{d.openMonitoring, d.openIndex, d.openTree, d.serve} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	d.log.Logger().Info("mounted", "mountpoint", d.mountpoint, "pid", os.Getpid())
	d.tellReady("Mounted at " + d.mountpoint)
	return d, nil
}

func (d *Daemon) openMonitoring(context.Context) (err error) {
	cfg := d.options.Config
	secret.Redact(cfg.Redactions)
	if err := d.openLog(); err != nil {
		return err
	}
	if d.endpoints, err = monitor.Listen(cfg.Metrics, cfg.Pprof, d.log.Logger()); err == nil {
		d.cleanups = append(d.cleanups, d.endpoints.Close)
	}
	return err
}

func (d *Daemon) openIndex(context.Context) (err error) {
	cfg, cache := d.options.Config, d.options.Config.Cache
	d.local = warehouse.NewLocal(allowedRoots(cfg), d.mountpoint)
	d.index, err = indexer.New(d.local, indexer.Options{
		MaxBytes: cache.MaxSize, TTL: cache.TTL, Poll: cache.Poll, MaxWatches: cache.MaxWatches,
		PrivateDir: d.runDir.cookies(), Logger: d.log.Logger(),
	}, cfg.HideEmptyFiles)
	if err != nil {
		return err
	}
	d.poller = remote.NewPoller(cache.Poll)
	d.cleanups = append(d.cleanups, d.index.Close, d.poller.Close)
	d.index.ReadLogs(cache.Dir, cache.MaxDisk, formats...)
	d.index.LimitRowText(cache.MaxText)
	return nil
}

func (d *Daemon) openTree(ctx context.Context) (err error) {
	unix.Umask(0) // each caller's own has been applied to the modes that it asks for
	none := &state{reloads: control.ReloadStatus{NeedsRemount: []string{}}}
	first := d.nextState(none, d.options.Config)
	if d.catalogs, err = catalog.NewManager(first.loadersSince(none), first.config.DefaultCatalog); err != nil {
		return err
	}
	if store := first.entries[catalog.SessionCatalog].store; store != nil {
		if err := refuseNewerFormat(ctx, store.Ledger()); err != nil {
			return err
		}
	}
	first.hints = d.hintsOf(ctx, first.config)
	d.state.Store(first)
	d.tree = tree.New(d.catalogs, d.index, tree.Options{
		ReadOnly: d.options.ReadOnly, Shared: d.options.AllowOther, Warehouses: first.warehouses(), Logger: d.log.Logger(),
		IcebergAt: func(catalogName, dir string) catalog.Log { return icebergcatalog.At(d.disk(catalogName), dir) },
		RootFiles: map[string]func() ([]byte, error){
			control.StatusFile: func() ([]byte, error) { return output.JSON(d.Status()) },
			"errors.log":       d.log.Recent,
		},
	})
	recoverLedgers(ctx, first.without(none))
	return nil
}

func (d *Daemon) serve(context.Context) error {
	cfg := d.options.Config
	listener, err := control.Listen(d.runDir.socket())
	if err != nil {
		return err
	}
	d.cleanups = append(d.cleanups, func() { _ = listener.Close() })
	server, err := fs.Mount(d.mountpoint, d.tree, fs.Options{
		Name: d.options.Source, Source: cmp.Or(sessionCatalog(cfg).Warehouse, "catfs"), Logger: d.log.Logger(),
		NoExec: d.options.NoExec, Poll: cfg.Cache.Poll, MaxInodes: cfg.Cache.MaxInodes,
		NoKernelCache: !cfg.Mount.KernelCache, NoPassthrough: !cfg.Mount.Passthrough, NoDirectMount: !cfg.Mount.Direct,
	})
	if err != nil {
		return err
	}
	d.server.Store(server)
	d.mountID = d.topmostMount()
	d.running, d.stopRunning = context.WithCancel(context.Background())
	d.cleanups = append(d.cleanups, d.closeStores)
	for _, e := range d.state.Load().entries {
		e.startUpkeep()
	}
	go control.Serve(listener, answer.Mount{
		Tree: d.tree, Status: d.Status, Unreachable: d.Unreachable, Flush: server.Flush, DropPages: server.DropPages,
		Poll: d.poll, Recover: d.recoverAll, Show: server.Show, MeasureTrash: d.measureTrash, Reload: d.Reload,
	}.Handle, d.log.Logger())
	d.endpoints.Serve(d.Status)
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
