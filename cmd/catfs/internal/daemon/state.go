package daemon

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/cmd/catfs/internal/control"
	"github.com/catfs/catfs/warehouse/ledger"
)

// state is all that a reload replaces. It never changes once it is stored.
type state struct {
	// config is in effect, so it has the old value of each setting that needs a remount.
	config  *config.Config
	entries map[string]*entry // by name
	hints   []string
	reloads control.ReloadStatus
}

// nextState keeps each entry of old that a config leaves as it is.
func (d *Daemon) nextState(old *state, cfg *config.Config) *state {
	next := &state{config: cfg, entries: map[string]*entry{}, reloads: old.reloads}
	for _, c := range cfg.Catalogs {
		e := old.entries[c.Name]
		if e == nil || !e.adapt(cfg, c) {
			e = d.newEntry(cfg, c, e)
		}
		next.entries[c.Name] = e
	}
	return next
}

// without returns the entries that another state does not have, sorted by name.
func (s *state) without(other *state) (entries []*entry) {
	for _, name := range slices.Sorted(maps.Keys(s.entries)) {
		if e := s.entries[name]; e != other.entries[name] {
			entries = append(entries, e)
		}
	}
	return entries
}

// loadersSince returns what the manager must be told to get from another state to this one.
func (s *state) loadersSince(old *state) map[string]catalog.Loader {
	loaders := map[string]catalog.Loader{}
	for _, e := range old.without(s) {
		loaders[e.Name] = nil
	}
	for _, e := range s.without(old) {
		loaders[e.Name] = e.load
	}
	return loaders
}

// warehouses returns, for each catalog, the place whose access is the catalog's.
func (s *state) warehouses() map[string]string {
	warehouses := map[string]string{}
	for name, e := range s.entries {
		if warehouses[name] = e.Warehouse; e.HasStateDir() { // which is private, and says nothing of who may read
			warehouses[name] = e.Iceberg.REST.URI
		}
	}
	return warehouses
}

func (d *Daemon) hintsOf(ctx context.Context, cfg *config.Config) []string {
	return slices.Concat(cfg.Warnings, mountHints(ctx, cfg, d.local, d.mountpoint))
}

// recoverLedgers undoes what a crash cut short. If that fails, so does loading the catalog, which says why.
func recoverLedgers(ctx context.Context, entries []*entry) {
	for _, e := range entries {
		if e.store != nil {
			_ = e.store.Ledger().Recover(ctx)
		}
	}
}

// recoverAll fails only if half of a change stays. Any other fault of a warehouse shows to its readers.
func (d *Daemon) recoverAll(ctx context.Context) (failures error) {
	for _, e := range d.state.Load().entries {
		if e.store == nil {
			continue
		}
		if err := e.store.Ledger().Recover(ctx); errors.Is(err, ledger.ErrNotUndone) {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}
