package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/cmd/catfs/internal/control"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/secret"
	"github.com/catfs/catfs/warehouse"
)

// flushTimeout bounds the wait for the kernel to be told, which a request to a hung disk can hold up.
const flushTimeout = 30 * time.Second

// Reload reads the config again. If it is bad, nothing changes.
func (d *Daemon) Reload(ctx context.Context) (*control.Reloaded, error) {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	if d.running.Err() != nil {
		return nil, errors.New("the mount is ending")
	}
	ctx = context.WithoutCancel(ctx) // half a reload is worse than one that nobody waits for
	d.tellReloading()
	log := d.log.Logger()
	done, err := contain.Value(func() (*control.Reloaded, error) { return d.reload(ctx) })
	if err != nil {
		failed := *d.state.Load()
		failed.reloads.Failed++
		failed.reloads.Error = faultText(err)
		d.state.Store(&failed)
		logFailure(log, "the config was not reloaded, and the old one stays in effect: ", err)
		d.tellReady("Mounted at " + d.mountpoint + "; the last reload was refused: " + faultText(err))
		return nil, fmt.Errorf("nothing was reloaded: %w", err)
	}
	log.Info("reloaded", "added", strings.Join(done.Added, ","), "changed", strings.Join(done.Changed, ","), "removed", strings.Join(done.Removed, ","))
	for _, warning := range done.Warnings {
		log.Warn(warning)
	}
	d.tellReady("Mounted at " + d.mountpoint)
	return done, nil
}

func (d *Daemon) reload(ctx context.Context) (*control.Reloaded, error) {
	old := d.state.Load()
	cfg, err := d.readConfig()
	if err != nil {
		return nil, err
	}
	needsRemount := cfg.KeepFixed(old.config)
	if err := d.vet(ctx, old, cfg); err != nil {
		return nil, err
	}
	if err := d.log.Configure(d.logSettings(cfg)); err != nil { // the last step that a config can fail
		return nil, err
	}
	secret.Redact(cfg.Redactions)
	next := d.nextState(old, cfg)
	next.reloads = control.ReloadStatus{Succeeded: old.reloads.Succeeded + 1, Failed: old.reloads.Failed, NeedsRemount: needsRemount}
	if err := d.switchTo(ctx, old, next); err != nil {
		return nil, err
	}
	done := summarize(old, next)
	done.Warnings = append(done.Warnings, d.Unreachable()...)
	flushing, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	if d.server.Load().Flush(flushing, "") != nil {
		done.Warnings = append(done.Warnings, "the old catalogs may show until a slow request ends: `catfs sync` waits for that")
	}
	return done, nil
}

func (d *Daemon) switchTo(ctx context.Context, old, next *state) error {
	leaving, arriving := old.without(next), next.without(old)
	for _, e := range leaving {
		e.stopUpkeep()
		d.retiring[e] = true
	}
	d.allowRoots(next.config)
	recoverLedgers(ctx, arriving)
	next.hints = d.hintsOf(ctx, next.config)
	d.state.Store(next)
	err := d.tree.UpdateCatalogs(next.loadersSince(old), next.config.DefaultCatalog, next.warehouses())
	for _, e := range leaving {
		d.retire(e, next.entries[e.Name])
	}
	for _, e := range arriving {
		e.startUpkeep()
	}
	return err
}

func summarize(old, next *state) *control.Reloaded {
	done := &control.Reloaded{Added: []string{}, Changed: []string{}, Removed: []string{}, NeedsRemount: next.reloads.NeedsRemount, Warnings: []string{}}
	for _, e := range next.without(old) {
		if old.entries[e.Name] == nil {
			done.Added = append(done.Added, e.Name)
		} else {
			done.Changed = append(done.Changed, e.Name)
		}
		if fault := knownFault(e.Catalog); fault != "" {
			done.Warnings = append(done.Warnings, fmt.Sprintf("the catalog %s cannot be entered: %s", e.Name, fault))
		}
	}
	for _, e := range old.without(next) {
		if next.entries[e.Name] == nil {
			done.Removed = append(done.Removed, e.Name)
		}
	}
	done.Warnings = append(append(done.Warnings, next.hints...), remountWarnings(next.reloads)...)
	return done
}

func remountWarnings(reloads control.ReloadStatus) (warnings []string) {
	for _, key := range reloads.NeedsRemount {
		warnings = append(warnings, key+" has changed, but needs a remount: unmount, and mount again")
	}
	return warnings
}

// readConfig goes back to the first working directory for as long as it reads, so that a relative path means what it did.
// All else in the daemon uses absolute paths.
func (d *Daemon) readConfig() (*config.Config, error) {
	defer func() { _ = os.Chdir("/") }()
	if d.firstDir == "" || warehouse.Within(d.mountpoint, d.firstDir) || os.Chdir(d.firstDir) != nil {
		if err := d.runDir.enterNowhere(); err != nil {
			return nil, err
		}
	}
	return config.Load(d.options.Flags)
}
