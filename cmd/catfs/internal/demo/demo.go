// Package demo writes the sample warehouse that `catfs demo` mounts.
package demo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"
)

const (
	days          = 3
	filesPerDay   = 2
	ordersPerFile = 60
)

const regionsCSV = `region_id,region,currency
1,Europe,EUR
2,North America,USD
3,Asia Pacific,SGD
4,South America,BRL
`

var firstDay = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// Write makes a small warehouse in Spark's layout, the same on every call, in a
// directory that is missing or empty. Its tables are sales.orders, partitioned
// by dt, sales.customers and default.regions.
func Write(warehouse string) error {
	entries, err := os.ReadDir(warehouse)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("making the demo warehouse: %w", err)
	}
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty: give the demo a new or empty directory", warehouse)
	}
	files, err := sampleFiles()
	if err != nil {
		return err
	}
	for name, data := range files {
		if err := writeFile(filepath.Join(warehouse, name), data); err != nil {
			return fmt.Errorf("making the demo warehouse: %w", err)
		}
	}
	return nil
}

// sampleFiles returns the content of each file, by its path in the warehouse.
func sampleFiles() (map[string][]byte, error) {
	files := map[string][]byte{
		"regions/regions.csv":         []byte(regionsCSV),
		"sales.db/customers/_SUCCESS": nil,
		"sales.db/orders/_SUCCESS":    nil,
	}
	for name, columns := range parquetFiles() {
		data, err := encodeParquet(columns)
		if err != nil {
			return nil, fmt.Errorf("encoding %s: %w", name, err)
		}
		files[name] = data
	}
	return files, nil
}

func parquetFiles() map[string][]column {
	files := map[string][]column{"sales.db/customers/" + partName(0): customers()}
	for day := range days {
		for part := range filesPerDay {
			files[path.Join("sales.db/orders", partition(day), partName(part))] = orders(day, part)
		}
	}
	// A killed job left a copy of the last day's first file: a reader that sees it counts those orders twice.
	const attempt = "sales.db/orders/_temporary/0/_temporary/attempt_0001_m_000000_0"
	files[path.Join(attempt, partition(days-1), partName(0))] = orders(days-1, 0)
	return files
}

func partition(day int) string { return "dt=" + firstDay.AddDate(0, 0, day).Format(time.DateOnly) }

func partName(part int) string { return fmt.Sprintf("part-%05d.snappy.parquet", part) }

func writeFile(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return os.WriteFile(name, data, 0o644)
}
