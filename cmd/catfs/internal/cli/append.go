package cli

import (
	"fmt"
	"math"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/catfs/catfs/cmd/catfs/internal/control"
	"github.com/catfs/catfs/cmd/catfs/internal/mounts"
)

func (a *app) appendCommand() *cobra.Command {
	var options control.Request
	command := a.remote(&cobra.Command{
		Use:   "append TABLE FILE...",
		Short: "Add Parquet files to an Iceberg or directory table, as one change",
		Long: `Copy the rows of some Parquet files into a table, all or nothing. The files stay as they are.

An Iceberg table matches columns by name, finds each row's partition, and gets one
snapshot. A directory table's files must have its columns, and go in one partition.`,
		Example: "  catfs append lake.sales.orders new/*.parquet\n  catfs append sales.events --partition dt=2026-01-05 events.parquet",
		Args:    arguments(2, math.MaxInt),
	}, target, &options)
	command.Flags().StringVar(&options.Partition, "partition", "", "a directory table's partition at this `path`, such as dt=2026-01-01")
	return command
}

// locateFiles tells the daemon which files are in its own mount, since it must not open those by their paths.
func locateFiles(names []string, mountpoint string) (files []control.File, _ error) {
	table, err := mounts.Read()
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, name := range names {
		path, err := filepath.Abs(name)
		if err == nil {
			path, err = filepath.EvalSymlinks(path)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: name a Parquet file", err)
		}
		if seen[path] {
			return nil, usagef("%s is given twice, which would repeat its rows: give it once", name)
		}
		seen[path] = true
		file := control.File{Name: name, Path: path}
		if in, rest, _ := table.Split(path); in == mountpoint {
			file.Path, file.InMount = rest, true
		}
		files = append(files, file)
	}
	return files, nil
}
