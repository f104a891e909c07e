package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// scan gives DuckDB a glob on both sides. The tables were only appended to, so on disk it finds the same files.
func (b *bench) scan(python *library, l lake, f format) error {
	onDisk, pattern := l.onDisk(f, historyTable), "day=*/*.parquet"
	if f == iceberg {
		onDisk, pattern = filepath.Join(onDisk, "data"), "**/*.parquet"
	}
	size, err := meanSize(filepath.Join(l.onDisk(delta, historyTable), "day=*/*.parquet"))
	if err != nil {
		return err
	}
	fmt.Printf("\na DuckDB aggregate over %s, %d files of %d KiB\n", f, b.historyFiles(), size>>10)
	defer time.Sleep(quiet)
	dirs := map[string]string{raw: onDisk}
	for _, subject := range []string{catfs, noPassthrough} {
		m, err := b.mountLake(l, subject)
		if err != nil {
			return err
		}
		defer m.close()
		dirs[subject] = m.table(f, historyTable)
	}
	const newMount = "catfs, new mount"
	subjects := []string{raw, catfs, noPassthrough, newMount}
	scan := func(dir string) (outcome, error) { return python.read("scan", filepath.Join(dir, pattern)) }
	times, err := b.agreeing(subjects, func(subject string) (outcome, error) {
		if subject == newMount {
			return b.onNewMount(l, func(m *mounted) (outcome, error) { return scan(m.table(f, historyTable)) })
		}
		return scan(dirs[subject])
	})
	if err == nil {
		report(subjects, times, map[string]float64{catfs: 1.1, noPassthrough: 1.1, newMount: 1.1})
	}
	return err
}

func meanSize(pattern string) (int64, error) {
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		return 0, fmt.Errorf("nothing matches %s", pattern)
	}
	var total int64
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return 0, err
		}
		total += info.Size()
	}
	return total / int64(len(paths)), nil
}
