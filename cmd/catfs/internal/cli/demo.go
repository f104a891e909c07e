package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/catfs/catfs/cmd/catfs/internal/launch"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Make a sample warehouse, mount it, and print things to try",
		Long: `Make a sample warehouse in DIR/warehouse, mount it at DIR/mnt, and print things to try.
DIR is a new temporary directory unless given. A sample that is already there is mounted as it is.`,
		Example: "  catfs demo\n  catfs demo ~/catfs-demo",
		Args:    arguments(0, 1),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			var dir string
			if len(args) == 1 {
				dir, err = filepath.Abs(args[0])
			} else {
				dir, err = os.MkdirTemp("", "catfs-demo-")
			}
			if err != nil {
				return err
			}
			return a.runDemo(dir)
		},
	}
}

func (a *app) runDemo(dir string) error {
	warehouse := filepath.Join(dir, "warehouse")
	if _, err := os.Stat(filepath.Join(warehouse, "sales.db", "orders")); errors.Is(err, os.ErrNotExist) {
		if err := a.heavy.WriteDemo(warehouse); err != nil {
			return err
		}
	}
	mountpoint, err := launch.Spawn([]string{"mount", warehouse, filepath.Join(dir, "mnt")}, launch.Account{Env: []string{"CATFS_CONFIG="}}, os.Stderr)
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(map[string]string{"warehouse": warehouse, "mountpoint": mountpoint})
	}
	_, err = fmt.Print(strings.NewReplacer(
		"{catfs}", programName(), "{mnt}", shellWord(mountpoint), "{warehouse}", shellWord(warehouse),
	).Replace(demoTour))
	return err
}

const demoTour = `A sample warehouse is mounted at {mnt}. Things to try:

  # Every table, as catalog/namespace/table
  ls -d {mnt}/*/*/*/
  {catfs} ls -l {mnt}/spark_catalog/sales

  # The rows of a Parquet table, as text; .meta is unlisted, but opens
  {catfs} head -n 5 {mnt}/spark_catalog/sales/orders
  grep customer-007 {mnt}/spark_catalog/sales/customers/.meta/rows.csv

  # Only the files that can match a predicate, and only the rows that do
  ls {mnt}/spark_catalog/sales/orders/.meta/where/'dt eq 2026-01-02'
  {catfs} cat {mnt}/spark_catalog/sales/orders --where "dt = '2026-01-02' and amount > 1000"

  # A view is a file. With DuckDB 2.0, query it and every table by name
  cat {mnt}/spark_catalog/sales/revenue.sql
  duckdb -init {mnt}/.meta/duckdb.sql -c 'FROM sales.revenue'

  # The live files of a table, and the leftovers of a killed job that are kept from readers
  find {mnt}/spark_catalog/sales/orders -type f
  {catfs} files --skipped {mnt}/spark_catalog/sales/orders

  # Its columns and partitions
  {catfs} describe {mnt}/spark_catalog/sales/orders
  cat {mnt}/spark_catalog/sales/orders/.meta/partitions.tsv

  # Add a partition behind the mount, and see it with no refresh
  cp -r {warehouse}/sales.db/orders/dt=2026-01-03 {warehouse}/sales.db/orders/dt=2026-01-04
  ls {mnt}/spark_catalog/sales/orders

  # Freeze the table, remove its namespace by mistake, and have it all back
  mkdir {mnt}/spark_catalog/sales/orders@before
  rm -r {mnt}/spark_catalog/sales
  {catfs} restore {mnt}/spark_catalog/sales
  ls {mnt}/spark_catalog/sales/orders@before

  # A Delta table whose first day was deleted: that file is still on disk, and only older versions list it
  ls {warehouse}/history.db/delta_orders {mnt}/spark_catalog/history/delta_orders
  ls {mnt}/spark_catalog/history/delta_orders@v2

  # An Iceberg table with a tag, and a renamed column that its files are rewritten to have
  cat {mnt}/spark_catalog/history/iceberg_orders/.meta/versions.tsv
  ls -l {mnt}/spark_catalog/history/iceberg_orders {mnt}/spark_catalog/history/iceberg_orders@first_day

To unmount:

  {catfs} unmount {mnt}
`

// programName is how to run this program again. What `go run` built is not on the PATH.
func programName() string {
	if strings.Contains(os.Args[0], "go-build") {
		return "go run ./cmd/catfs"
	}
	return shellWord(os.Args[0])
}

var plainWord = regexp.MustCompile(`^[\w./+-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
