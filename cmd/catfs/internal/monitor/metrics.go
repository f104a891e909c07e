package monitor

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/catfs/catfs/cmd/catfs/internal/control"
)

// statusCollector reads a mount's status at each scrape, so requests pay nothing for the metrics. Their names are part of catfs's interface.
type statusCollector func() *control.Status

// Describe gives nothing, since a reload changes the catalogs.
func (statusCollector) Describe(chan<- *prometheus.Desc) {}

func (c statusCollector) Collect(out chan<- prometheus.Metric) {
	s, m := c(), samples(out)
	m.gauge("cache_bytes", "Memory that the cache of listings holds.", float64(s.Cache.Bytes))
	m.gauge("cache_max_bytes", "The limit of the cache of listings.", float64(s.Cache.MaxBytes))
	m.gauge("cache_entries", "Directories in the cache.", float64(s.Cache.Entries))
	m.counter("cache_hits", "Listings that were found in the cache.", s.Cache.Hits)
	m.counter("cache_misses", "Listings that were not.", s.Cache.Misses)
	m.counter("cache_evictions", "Listings that were dropped to make room.", s.Cache.Evictions)

	m.gauge("derived_bytes", "Disk space that rewritten and exported files hold.", float64(s.Derived.Bytes))
	m.gauge("derived_max_bytes", "The limit of that space.", float64(s.Derived.MaxBytes))
	m.counter("derived_files", "Files that were rewritten or exported.", s.Derived.Made)
	m.gauge("trash_bytes", "Disk space that the trash holds.", float64(s.Trash.Bytes))
	m.gauge("trash_removals", "Removals in the trash.", float64(s.Trash.Removals))

	m.gauge("watched_directories", "Directories that have an inotify watch.", float64(s.Watches))
	m.gauge("polled_directories", "Directories that are polled instead.", float64(s.Polled))
	m.counter("watch_overflows", "Times that changes came faster than they were read.", s.Overflows)

	m.gauge("kernel_inodes", "Inodes that the kernel holds.", float64(s.Kernel.Inodes))
	m.counter("kernel_notifications", "Times that the kernel was told to forget something.", s.Kernel.Notifications)
	m.counter("kernel_passthrough_opens", "Opens whose reads the kernel serves itself.", s.Kernel.PassthroughOpens)
	for operation, count := range s.Kernel.Requests {
		m.counter("kernel_requests", "Requests that the kernel's caches could not answer.", count, "operation", operation)
	}

	const logged = "Warnings, such as a refused request, and errors."
	m.counter("log_records", logged, s.Log.Warnings, "level", "warn")
	m.counter("log_records", logged, s.Log.Errors, "level", "error")

	const reloads = "Times that the config was read again."
	m.counter("reloads", reloads, s.Reloads.Succeeded, "result", "succeeded")
	m.counter("reloads", reloads, s.Reloads.Failed, "result", "failed")
	m.gauge("last_reload_failed", "1 if the last reload was refused.", oneIf(s.Reloads.Error != ""))
	m.gauge("settings_needing_remount", "Keys whose values in the config are not those in effect.", float64(len(s.Reloads.NeedsRemount)))

	for _, catalog := range s.Catalogs {
		m.gauge("catalog_loaded", "1 if the catalog has been opened.", oneIf(catalog.Loaded), "catalog", catalog.Name)
		m.gauge("catalog_failing", "1 if the catalog cannot be opened.", oneIf(catalog.Error != ""), "catalog", catalog.Name)
		m.counter("catalog_requests", "Calls to the catalog's servers.", catalog.Requests, "catalog", catalog.Name)
	}
}

// samples takes metrics whose labels are given as a name and then its value.
type samples chan<- prometheus.Metric

func (s samples) gauge(name, help string, value float64, labels ...string) {
	s.add(prometheus.GaugeValue, name, help, value, labels)
}

func (s samples) counter(name, help string, value uint64, labels ...string) {
	s.add(prometheus.CounterValue, name+"_total", help, float64(value), labels)
}

func (s samples) add(kind prometheus.ValueType, name, help string, value float64, pairs []string) {
	labels := prometheus.Labels{}
	for i := 0; i < len(pairs); i += 2 {
		labels[pairs[i]] = strings.ToValidUTF8(pairs[i+1], "\uFFFD")
	}
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("catfs_"+name, help, nil, labels), kind, value)
}

func oneIf(isSo bool) float64 {
	if isSo {
		return 1
	}
	return 0
}
