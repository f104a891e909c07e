package main

import (
	"fmt"
	"strings"
	"time"
)

func always(args ...string) func(*mounted) []string {
	return func(*mounted) []string { return args }
}

type method func(work, []string) (map[string]time.Duration, error)

func (b *bench) compare(title string, run method, w work, limits map[string]float64, subjects ...string) (map[string]time.Duration, error) {
	fmt.Printf("\n%s\n", title)
	subjects = installed(subjects...)
	times, err := run(w, subjects)
	if err == nil {
		report(subjects, times, limits)
	}
	return times, err
}

func (b *bench) walks() error {
	names := work{args: always("find", tablePath, "-name", "*.parquet"), lines: tableFiles}
	sizes := work{args: always("find", tablePath, "-printf", `%s\n`), lines: tableFiles + partitions + 1}
	for _, walk := range []struct {
		title string
		run   method
		work  work
		limit float64
	}{
		{"warm find -name", b.warm, names, 1.2},
		{"warm find -printf %s", b.warm, sizes, 1.0},
		{"first find -printf %s after mounting", b.first, sizes, 3},
		{"first find -name after mounting", b.first, names, 3},
	} {
		if _, err := b.compare(walk.title, walk.run, walk.work, map[string]float64{catfs: walk.limit}, raw, catfs, bindfs, rclone); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) reads() error {
	subjects := []string{raw, catfs, noPassthrough, bindfs, rclone}
	if allowed, err := b.passthroughAllowed(); err != nil {
		return err
	} else if !allowed {
		fmt.Println("\npassthrough is not measured: it needs root, and Linux 6.9")
		subjects = []string{raw, noPassthrough, bindfs, rclone}
	}
	read := work{args: always("dd", "if="+largePath, "of=/dev/null", "bs=1M", "status=none")}
	if _, err := b.compare("warm read of 1 GiB", b.warm, read, map[string]float64{catfs: 1.15, noPassthrough: 1.3}, subjects...); err != nil {
		return err
	}
	times, err := b.compare("first read of 1 GiB after mounting", b.first, read, map[string]float64{catfs: 1.15}, subjects...)
	if peer, measured := times[bindfs]; measured {
		fmt.Println("  " + verdict(times[noPassthrough] < peer, "without passthrough, faster than bindfs (%.2fx its time)", times[noPassthrough].Seconds()/peer.Seconds()))
	}
	return err
}

func (b *bench) smallFiles() error {
	var paths strings.Builder
	for i := range smallFiles {
		paths.WriteString(filePath(i) + "\n")
	}
	cat := work{args: always("xargs", "cat"), input: paths.String()}
	_, err := b.compare(fmt.Sprintf("warm cat of %d files of %d bytes", smallFiles, smallSize), b.warm, cat, map[string]float64{catfs: 3}, raw, catfs, bindfs, rclone)
	return err
}
