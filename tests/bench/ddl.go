package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	fewTables, manyTables = 10, 10_000
	// ddlRepeats is the calls of each kind in one round.
	ddlRepeats = 5
)

// ddl times each call in a namespace of few tables and in one of many. Each table has a stored definition, and has been listed.
func (b *bench) ddl() error {
	fmt.Printf("\nDDL with %d tables, beside %d\n", manyTables, fewTables)
	dirs := map[int]string{}
	for _, tables := range []int{fewTables, manyTables} {
		scratch, err := b.withEmptyWarehouse()
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(scratch.data.root) }()
		m, err := scratch.mount(catfs)
		if err != nil {
			return err
		}
		defer m.close()
		dirs[tables] = m.dir
		if err := b.fill(scratch, m, tables); err != nil {
			return err
		}
	}
	run := func(args ...string) error { return exec.CommandContext(b.ctx, b.catfs, args...).Run() }
	calls := []struct {
		name string
		call func(table string) error
	}{
		{"mkdir", func(table string) error { return unix.Mkdir(table, 0o755) }},
		{"save table.toml", func(table string) error {
			return os.WriteFile(table+"/.meta/table.toml", []byte("properties.k = 'v'\n"), 0o644)
		}},
		{"mv", func(table string) error { return unix.Rename(table, table+"_moved") }},
		{"rmdir", func(table string) error { return unix.Rmdir(table + "_moved") }},
		{"catfs create", func(table string) error { return run("create", table, "--columns", "id bigint") }},
		{"catfs alter", func(table string) error { return run("alter", table, "--add-column", "note string") }},
		{"catfs drop", func(table string) error { return run("drop", table) }},
	}
	samples := map[string]map[int][]time.Duration{}
	for round := range b.rounds {
		for tables, dir := range dirs {
			for i := range ddlRepeats {
				for _, c := range calls {
					start := time.Now()
					if err := c.call(filepath.Join(dir, fmt.Sprint("new_", round, "_", i))); err != nil {
						return fmt.Errorf("%s: %w", c.name, err)
					}
					if samples[c.name] == nil {
						samples[c.name] = map[int][]time.Duration{}
					}
					samples[c.name][tables] = append(samples[c.name][tables], time.Since(start))
				}
			}
			if err := run("sync", dir); err != nil { // so that one mount's background work does not fall on the other
				return err
			}
		}
	}
	for _, c := range calls {
		few, many := percentile(samples[c.name][fewTables], 50), percentile(samples[c.name][manyTables], 50)
		ratio := many.Seconds() / few.Seconds()
		printRow(c.name, many, fmt.Sprintf("%6.2fx  %s", ratio, verdict(ratio <= 2, "at most 2x")))
	}
	return nil
}

// fill makes the tables through a mount of its own, as another user of the warehouse would have, and lists them in m.
func (b *bench) fill(scratch *bench, m *mounted, tables int) error {
	maker, err := scratch.mount(catfs)
	if err != nil {
		return err
	}
	for i := 0; i < tables && err == nil; i++ {
		err = unix.Mkdir(filepath.Join(maker.dir, fmt.Sprint("t", i)), 0o755)
	}
	if maker.close(); err == nil {
		err = exec.CommandContext(b.ctx, b.catfs, "sync", m.mountpoint).Run()
	}
	if err == nil {
		_, err = b.timeOnce(work{args: always("ls"), lines: tables}, m)
	}
	return err
}
