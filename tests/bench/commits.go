package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const commitSamples = 200

// commits adds one file at a time to a copy of the table. See lake/commits.py.
func (b *bench) commits(python *library, l lake, f format) error {
	fmt.Printf("\na commit to %s, from %d files, until its file is listed (p99)\n", f, b.historyFiles())
	scratch, err := os.MkdirTemp(b.dir, "scratch")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	copied, request := l, []any{"copy_delta", l.root(), scratch}
	if f == iceberg {
		additions := filepath.Join(l.onDisk(f, historyTable), filepath.Base(scratch))
		defer func() { _ = os.RemoveAll(additions) }()
		copied.database, request = lakeIn(scratch).database, []any{"copy_iceberg", l.root(), scratch, additions}
	} else {
		copied.deltaWarehouse = lakeIn(scratch).deltaWarehouse
	}
	if err := python.call(nil, request...); err != nil {
		return err
	}
	m, err := b.mountLake(copied, catfs)
	if err != nil {
		return err
	}
	defer m.close()
	table := m.table(f, historyTable)
	sameFiles := func(added int) error {
		own, ownErr := python.read(copied.request("plan", f, historyTable)...)
		listed, err := b.listing(m, table, b.historyFiles()+added, "find", table, "-name", "*.parquet", "-size", "+0")
		if err := errors.Join(ownErr, err); err != nil {
			return err
		}
		return listed.matches(own, catfs, f.reader())
	}
	if err := sameFiles(0); err != nil { // after which the whole table is in use, as it would be after a query
		return err
	}
	times := make([]time.Duration, b.shrunk(commitSamples))
	for i := range times {
		if times[i], err = untilCommitListed(python, table, fmt.Sprintf("added-%05d", i)); err != nil {
			return fmt.Errorf("commit %d: %w", i, err)
		}
	}
	if err := sameFiles(len(times)); err != nil {
		return err
	}
	p99 := percentile(times, 99)
	printRow(catfs, p99, fmt.Sprintf("median %.2f ms of %d  %s", percentile(times, 50).Seconds()*1000, len(times),
		verdict(p99 <= 50*time.Millisecond, "at most 50 ms")))
	return nil
}

// untilCommitListed times from the commit's atomic step to the end of the first whole listing of the file's directory that has it.
func untilCommitListed(python *library, table, stem string) (time.Duration, error) {
	var path string
	if err := python.call(&path, "stage", stem+".parquet"); err != nil {
		return 0, err
	}
	var committed int64
	_, err := timeUntil(func() error { return python.call(&committed, "publish") }, func() (bool, error) {
		dir, err := os.Open(filepath.Join(table, filepath.Dir(path)))
		if err != nil {
			return false, err
		}
		names, err := dir.Readdirnames(-1) // os.ReadDir would add the time to sort them
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, stem) }), errors.Join(err, dir.Close())
	})
	return time.Since(time.Unix(0, committed)), err
}
