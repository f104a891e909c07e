package daemon

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/warehouse/trash"
)

// startUpkeep expires the trash, and clears up after dead mounts, now and then at intervals.
func (d *Daemon) startUpkeep(t *tree.Tree, log *slog.Logger) {
	limits := trash.Limits(d.config.Trash)
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for name, s := range d.stores {
		running.Go(func() {
			for ticks := time.Tick(min(max(limits.Retention/4, time.Second), time.Minute)); ; {
				if s.Ledger().IsUsed(ctx) {
					if err := contain.Call(func() error { return t.Upkeep(ctx, name, limits) }); err != nil && ctx.Err() == nil {
						log.Warn("the trash and the staged files cannot be tidied: "+err.Error(), "path", s.Ledger().Warehouse())
					}
				}
				select {
				case <-ticks:
				case <-ctx.Done():
					return
				}
			}
		})
	}
	d.cleanups = append(d.cleanups, func() {
		stop()
		running.Wait()
		for _, s := range d.stores {
			s.Ledger().Close()
			_ = tree.Sweep(context.Background(), s) // what is left, the next mount finds
		}
	})
}

// measureTrash brings the figures of Status up to date.
func (d *Daemon) measureTrash(ctx context.Context) {
	for _, s := range d.stores {
		_, _ = s.Measure(ctx) // a warehouse that cannot be reached is reported as such
	}
}
