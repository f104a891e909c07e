package daemon

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/cmd/catfs/internal/control"
)

// Status describes the mount as it is now.
func (d *Daemon) Status() *control.Status {
	index, now := d.index.Stats(), d.state.Load()
	s := &control.Status{
		Mountpoint: d.mountpoint, PID: os.Getpid(), Started: d.started, Socket: d.runDir.socket(),
		DefaultCatalog: now.config.DefaultCatalog, ReadOnly: d.options.ReadOnly, AllowOther: d.options.AllowOther,
		Cache: control.CacheStatus{
			Bytes: index.Bytes, MaxBytes: index.MaxBytes, Entries: index.Entries,
			Hits: index.Hits, Misses: index.Misses, Evictions: index.Evictions,
			TTLSeconds: now.config.Cache.TTL.Seconds(), PollSeconds: now.config.Cache.Poll.Seconds(),
		},
		Derived: control.DerivedStatus(d.index.DerivedStats()),
		Watches: index.Watches, Overflows: index.Overflows, Warnings: append([]string{}, now.hints...),
		Reloads: now.reloads, Log: d.log.Status(), Metrics: d.endpoints.Metrics, Pprof: d.endpoints.Pprof,
	}
	for _, c := range now.config.Catalogs {
		e := now.entries[c.Name]
		if e.store != nil {
			usage := e.store.LastUsage()
			s.Trash.Bytes, s.Trash.Removals = s.Trash.Bytes+usage.Bytes, s.Trash.Removals+usage.Removals
		}
		if c.HasStateDir() {
			c.Warehouse = c.Iceberg.REST.Warehouse
		}
		s.Catalogs = append(s.Catalogs, control.CatalogStatus{
			Name: c.Name, Type: c.Type, Warehouse: c.Warehouse, Layout: c.Layout, Loaded: d.catalogs.Loaded(c.Name),
			Server: serverAddress(c), Polled: e.isPolled(), Requests: e.requests(), Error: e.fault.Load().(string),
		})
	}
	if now.reloads.Error != "" {
		s.Warnings = append(s.Warnings, "the last reload was refused, so the config before it is in effect: "+now.reloads.Error)
	}
	s.Warnings = append(s.Warnings, remountWarnings(now.reloads)...)
	for _, reason := range slices.Sorted(maps.Keys(index.Polled)) {
		s.Polled += index.Polled[reason]
		s.Warnings = append(s.Warnings, fmt.Sprintf("directories polled every %s: %d, because %s", now.config.Cache.Poll, index.Polled[reason], reason))
	}
	if server := d.server.Load(); server != nil {
		kernel := server.Stats()
		s.Kernel = control.KernelStatus{
			Cache: now.config.Mount.KernelCache, Passthrough: kernel.Passthrough, Inodes: kernel.Inodes,
			Requests: kernel.Requests, PassthroughOpens: kernel.PassthroughOpens, Notifications: kernel.Notifications,
		}
	}
	return s
}

// Unreachable returns a warning for each warehouse and allowed root that cannot be found now.
func (d *Daemon) Unreachable() (warnings []string) {
	now := d.state.Load()
	for _, root := range allowedRoots(now.config) {
		isState := slices.ContainsFunc(now.config.Catalogs, func(c config.Catalog) bool { return c.HasStateDir() && c.Warehouse == root })
		if _, _, err := d.local.Resolve(context.Background(), root); err != nil && !isState {
			warnings = append(warnings, fmt.Sprintf("nothing in %s can be listed until it is there: %v", root, err))
		}
	}
	return warnings
}
