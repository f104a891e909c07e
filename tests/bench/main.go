// Bench measures catfs beside the raw warehouse, bindfs, rclone and Spark, and
// prints each result with its target. It fails only if a measurement cannot be made.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"

	"golang.org/x/sys/unix"
)

type bench struct {
	ctx           context.Context
	catfs, python string
	dir           string
	rounds        int
	data          dataset
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	b := &bench{}
	flag.StringVar(&b.catfs, "catfs", "bin/catfs", "the catfs to measure")
	flag.StringVar(&b.python, "python", "python3", "a Python that has pyspark")
	flag.StringVar(&b.dir, "dir", "", "where to keep the data between runs (default: a temporary directory)")
	flag.IntVar(&b.rounds, "rounds", 9, "how many times to run each; the median is reported")
	only := flag.String("only", "", "run only the parts that match this: walk, read, cat, files, change, memory, write, spark, tag, ddl")
	flag.Parse()
	selected, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	var stop context.CancelFunc
	b.ctx, stop = signal.NotifyContext(context.Background(), unix.SIGINT, unix.SIGTERM)
	defer stop()
	if b.dir == "" {
		if b.dir, err = os.MkdirTemp("", "catfs-bench-"); err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(b.dir) }()
	}
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return err
	}
	if b.data, err = makeDataset(filepath.Join(b.dir, "warehouse")); err != nil {
		return err
	}
	var machine unix.Utsname
	if err := unix.Uname(&machine); err != nil {
		return err
	}
	fmt.Printf("%d files in %d partitions; Linux %s, %d cores; the median of %d runs (rclone: %d), taken in turn\n",
		tableFiles, partitions, unix.ByteSliceToString(machine.Release[:]), runtime.NumCPU(), b.rounds, min(b.rounds, rcloneRounds))
	for _, part := range []struct {
		name string
		run  func() error
	}{{"walk", b.walks}, {"read", b.reads}, {"cat", b.smallFiles}, {"files", b.fileIndex}, {"change", b.changes}, {"memory", b.memory},
		{"write", b.writes}, {"spark", b.sparkWrites}, {"tag", b.tags}, {"ddl", b.ddl}} {
		if !selected.MatchString(part.name) {
			continue
		}
		if err := part.run(); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	return nil
}

func verdict(met bool, target string, args ...any) string {
	if met {
		return "met: " + fmt.Sprintf(target, args...)
	}
	return "MISSED: " + fmt.Sprintf(target, args...)
}
