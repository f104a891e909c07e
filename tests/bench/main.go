// Bench measures catfs beside the raw warehouse, bindfs, rclone, Spark, pyiceberg and
// deltalake, and prints each result with its target. It fails only if a measurement cannot be made.
package main

import (
	"context"
	"errors"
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
	ctx            context.Context
	catfs, python  string
	baseline       string
	dir            string
	rounds, shrink int
	data           dataset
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
	flag.StringVar(&b.python, "python", "python3", "a Python that has the packages of tests/engines/requirements.txt")
	flag.StringVar(&b.baseline, "baseline", "", "another catfs, whose start-up is timed beside it")
	flag.StringVar(&b.dir, "dir", "", "where to keep the data between runs (default: a temporary directory)")
	flag.IntVar(&b.rounds, "rounds", 9, "how many times to run each; the median is reported")
	flag.IntVar(&b.shrink, "shrink", 1, "divide the sizes of the tables that hold rows by this, to try the benchmark itself")
	only := flag.String("only", ".*", "run only the parts whose whole name matches this: "+
		"walk, read, cat, files, change, memory, write, spark, tag, ddl, plan, commit, scan, rewrite, where, head, export, metastore, database, s3, startup")
	large := flag.Bool("large", false, "measure a million files instead, in the parts scale, resident, mount and idle")
	flag.Parse()
	selected, err := regexp.Compile("^(?:" + *only + ")$") // or "write" would select "rewrite"
	if err != nil {
		return err
	}
	if b.rounds < 1 || b.shrink < 1 {
		return errors.New("-rounds and -shrink must be at least 1")
	}
	for _, program := range []*string{&b.catfs, &b.baseline} {
		if *program == "" {
			continue
		}
		if *program, err = filepath.Abs(*program); err != nil { // commands run in other directories
			return err
		}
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
	if err := os.MkdirAll(b.dir, 0o755); err != nil {
		return err
	}
	var machine unix.Utsname
	if err := unix.Uname(&machine); err != nil {
		return err
	}
	fmt.Printf("Linux %s, %d cores; the median of %d runs (rclone: %d), taken in turn\n",
		unix.ByteSliceToString(machine.Release[:]), runtime.NumCPU(), b.rounds, min(b.rounds, rcloneRounds))
	for _, part := range b.parts(*large) {
		if !selected.MatchString(part.name) {
			continue
		}
		if err := part.run(); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	return nil
}

type part struct {
	name string
	run  func() error
}

func (b *bench) parts(large bool) []part {
	if large {
		return []part{{"scale", b.onLarge(b.scale)}, {"resident", b.onLarge(b.resident)}, {"mount", b.onLarge(b.largeMount)}, {"idle", b.onLarge(b.idle)}}
	}
	return []part{
		{"walk", b.onWarehouse(b.walks)},
		{"read", b.onWarehouse(b.reads)},
		{"cat", b.onWarehouse(b.smallFiles)},
		{"files", b.onWarehouse(b.fileIndex)},
		{"change", b.onWarehouse(b.changes)},
		{"memory", b.onWarehouse(b.memory)},
		{"write", b.onWarehouse(b.writes)},
		{"spark", b.sparkWrites},
		{"tag", b.onWarehouse(b.tags)},
		{"ddl", b.ddl},
		{"plan", b.onHistory(b.plan)},
		{"commit", b.onHistory(b.commits)},
		{"scan", b.onHistory(b.scan)},
		{"rewrite", b.onRewrites(b.rewrites)},
		{"where", b.onWarehouse(b.where)},
		{"head", b.withLake(b.head, "small_files", b.shrunk(partitions), tableFiles/partitions)},
		{"export", b.withLake(b.export, "large_files", exportedFiles, b.shrunk(exportedRows/exportedFiles))},
		{"metastore", b.metastoreTables},
		{"database", b.databaseExport},
		{"s3", b.onBucket(bucket.measureAll)},
		{"startup", b.startup},
	}
}

func verdict(met bool, target string, args ...any) string {
	if met {
		return "met: " + fmt.Sprintf(target, args...)
	}
	return "MISSED: " + fmt.Sprintf(target, args...)
}
