package config

// KeepFixed gives each setting that cannot change while a mount runs the value that it has in the running config.
// It returns the keys of those that differed.
func (c *Config) KeepFixed(running *Config) []string {
	keys := []string{}
	for _, s := range []struct {
		key     string
		differs bool
	}{
		{"hide_empty_files", keep(&c.HideEmptyFiles, running.HideEmptyFiles)},
		{"cache.max_size", keep(&c.Cache.MaxSize, running.Cache.MaxSize)},
		{"cache.ttl", keep(&c.Cache.TTL, running.Cache.TTL)},
		{"cache.poll", keep(&c.Cache.Poll, running.Cache.Poll)},
		{"cache.max_watches", keep(&c.Cache.MaxWatches, running.Cache.MaxWatches)},
		{"cache.max_inodes", keep(&c.Cache.MaxInodes, running.Cache.MaxInodes)},
		{"cache.dir", keep(&c.Cache.Dir, running.Cache.Dir)},
		{"cache.max_disk", keep(&c.Cache.MaxDisk, running.Cache.MaxDisk)},
		{"cache.max_text", keep(&c.Cache.MaxText, running.Cache.MaxText)},
		{"mount.kernel_cache", keep(&c.Mount.KernelCache, running.Mount.KernelCache)},
		{"mount.passthrough", keep(&c.Mount.Passthrough, running.Mount.Passthrough)},
		{"mount.direct", keep(&c.Mount.Direct, running.Mount.Direct)},
		{"metrics.listen", keep(&c.Metrics, running.Metrics)},
		{"pprof.listen", keep(&c.Pprof, running.Pprof)},
	} {
		if s.differs {
			keys = append(keys, s.key)
		}
	}
	return keys
}

func keep[T comparable](field *T, running T) (differed bool) {
	differed, *field = *field != running, running
	return differed
}
