package daemon

import (
	"context"
	"slices"
	"time"

	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/warehouse"
)

// quietTime is how long a catalog that was replaced must go unused before it is closed. A change may be several calls to its server.
const quietTime = time.Second

// retire closes an entry once the calls and the writes that began in it have ended. successor may be nil.
func (d *Daemon) retire(e, successor *entry) {
	e.stopPolling()
	ownsStore := e.store != nil && (successor == nil || successor.store != e.store)
	d.retirements.Go(func() {
		err := contain.Call(func() error {
			if d.waitUntil(e.isQuiet()) {
				e.mu.Lock()
				e.isClosed = true
				e.mu.Unlock()
				e.closeConnections()
				e.objects.Load().CloseIdle()
			}
			if ownsStore {
				d.waitUntil(func() bool { return !e.store.Ledger().IsHeld() })
				e.closeStore()
			}
			return nil
		})
		if err != nil {
			logFailure(d.log.Logger(), "the old catalog "+e.Name+" cannot be closed: ", err)
		}
		d.reloading.Lock()
		defer d.reloading.Unlock()
		if delete(d.retiring, e); d.running.Err() == nil {
			d.allowRoots(d.state.Load().config)
			d.log.Logger().Debug("closed an old catalog", "catalog", e.Name)
		}
	})
}

// waitUntil is false if the mount ends first.
func (d *Daemon) waitUntil(isDone func() bool) bool {
	for !isDone() {
		select {
		case <-d.running.Done():
			return false
		case <-time.After(quietTime):
		}
	}
	return true
}

// isQuiet returns a function that reports whether no call to a server has been made since it was last called.
func (e *entry) isQuiet() func() bool {
	var seen *uint64
	return func() bool {
		before := seen
		seen = new(e.requests())
		return before != nil && *before == *seen && !slices.ContainsFunc(e.allServers(), (*remote.Server).IsBusy)
	}
}

func (e *entry) closeStore() {
	e.store.Ledger().Close()
	_ = tree.Sweep(context.Background(), e.store) // what is left, the next mount finds
}

// allowRoots also allows the warehouses of retiring catalogs, where writes may still end. d.reloading is held.
func (d *Daemon) allowRoots(cfg *config.Config) {
	roots := allowedRoots(cfg)
	for e := range d.retiring {
		roots = append(roots, slices.DeleteFunc(e.Dirs(), warehouse.IsObject)...)
	}
	d.index.SetRoots(context.Background(), roots)
}
