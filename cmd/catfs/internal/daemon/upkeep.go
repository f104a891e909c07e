package daemon

import (
	"context"
	"time"

	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/warehouse/trash"
)

// startUpkeep expires the trash, and clears up after dead mounts, now and then at intervals.
func (e *entry) startUpkeep() {
	if e.store == nil {
		return
	}
	d := e.daemon
	ctx, stop := context.WithCancel(d.running)
	e.stopUpkeep = stop
	d.upkeeps.Go(func() {
		for ctx.Err() == nil {
			limits := trash.Limits(d.state.Load().config.Trash)
			if e.store.Ledger().IsUsed(ctx) {
				if err := contain.Call(func() error { return d.tree.Upkeep(ctx, e.Name, limits) }); err != nil && ctx.Err() == nil {
					logFailure(d.log.Logger().With("path", e.Warehouse), "the trash and the staged files cannot be tidied: ", err)
				}
			}
			select {
			case <-time.After(min(max(limits.Retention/4, time.Second), time.Minute)):
			case <-ctx.Done():
			}
		}
	})
}

// closeStores ends all work in the background, and then lets go of the warehouses.
func (d *Daemon) closeStores() {
	d.reloading.Lock()
	d.stopRunning()
	d.reloading.Unlock()
	d.upkeeps.Wait()
	d.retirements.Wait()
	for _, e := range d.state.Load().entries {
		if e.store != nil {
			e.closeStore()
		}
	}
}

// measureTrash brings the figures of Status up to date.
func (d *Daemon) measureTrash(ctx context.Context) {
	for _, e := range d.state.Load().entries {
		if e.store != nil {
			_, _ = e.store.Measure(ctx) // a warehouse that cannot be reached is reported as such
		}
	}
}
