package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/cmd/catfs/internal/control"
)

// remote makes a command run in the daemon. options holds the flags that the command has bound.
func (a *app) remote(command *cobra.Command, as reading, options *control.Request) *cobra.Command {
	mount := command.Flags().String("mount", "", "the `mountpoint` to ask (default $CATFS_MOUNT, or the only one)")
	command.RunE = func(_ *cobra.Command, args []string) error {
		as := as
		if options.Namespace {
			as = pathOrName
		}
		found, err := locate(slices.Concat(args, []string{""})[0], *mount, as)
		if err != nil {
			return err
		}
		request := *options
		if len(args) > 1 {
			if request.Files, err = locateFiles(args[1:], found.Mountpoint); err != nil {
				return err
			}
		}
		request.Command, request.JSON, request.Mountpoint = strings.TrimPrefix(command.CommandPath(), "catfs "), a.json, found.Mountpoint
		request.Umask = uint32(unix.Umask(0))
		if as != pathOnly && !request.WholeMount {
			request.Name, request.Path = found.Name, found.Path
		}
		meter := newProgressMeter(os.Stdout)
		defer meter.erase()
		return control.Call(request, meter, meter.show)
	}
	return command
}

func (a *app) statusCommand() *cobra.Command {
	return a.remote(&cobra.Command{
		Use:     "status [MOUNTPOINT]",
		Short:   "Show a mount's catalogs, cache and watches",
		Example: "  catfs status\n  catfs status ~/lake --json | jq .cache",
		Args:    arguments(0, 1),
	}, pathOnly, &control.Request{})
}

func (a *app) syncCommand() *cobra.Command {
	return a.remote(&cobra.Command{
		Use:   "sync [MOUNTPOINT]",
		Short: "Wait until every earlier change to the warehouse is visible",
		Long: `Wait until every earlier change to the warehouse is visible in the mount.

A local change shows within milliseconds anyway. This is for a script that reads
at once, and for directories that are polled, such as those on NFS.`,
		Example: "  cp new.parquet spark-warehouse/events/ && catfs sync && ls ~/lake/spark_catalog/default/events",
		Args:    arguments(0, 1),
	}, pathOnly, &control.Request{})
}

func (a *app) refreshCommand() *cobra.Command {
	return a.remote(&cobra.Command{
		Use:   "refresh OBJECT",
		Short: "Forget what is cached of an object",
		Long: `Forget what is cached of an object, and of nothing else.

It is needed only for a change that raises no event: a write through a hard link
or a memory map, or a disk mounted inside the warehouse.`,
		Example: "  catfs refresh sales.orders",
		Args:    arguments(1, 1),
	}, pathOrName, &control.Request{})
}

func (a *app) lsCommand() *cobra.Command {
	return a.remote(&cobra.Command{
		Use:     "ls [OBJECT]",
		Short:   "List catalogs, namespaces, tables, partitions or files",
		Example: "  catfs ls\n  catfs ls sales\n  catfs ls ~/lake/spark_catalog/sales/orders --json",
		Args:    arguments(0, 1),
	}, pathOrName, &control.Request{})
}

func (a *app) describeCommand() *cobra.Command {
	return a.versioned(&cobra.Command{
		Use:     "describe OBJECT",
		Short:   "Show a table's format, columns, size and warnings",
		Example: "  catfs describe sales.orders\n  catfs describe sales.orders --json | jq .partition_columns",
		Args:    arguments(1, 1),
	}, &control.Request{})
}

func (a *app) pathCommand() *cobra.Command {
	return a.versioned(&cobra.Command{
		Use:   "path TABLE",
		Short: "Print the path at which to read a table",
		Long: `Print the path of a table or partition. For Iceberg and Delta it is that of today's version,
so a reader that walks it sees no later commit.`,
		Example: "  catfs path sales.orders\n  catfs path sales.orders --at 2026-01-01",
		Args:    arguments(1, 1),
	}, &control.Request{})
}

// versioned is remote, for a command that can read a table as it was.
func (a *app) versioned(command *cobra.Command, options *control.Request) *cobra.Command {
	command.Flags().StringVar(&options.At, "at", "", "the table at this `version`: a tag, a branch, v and a number, or a time")
	return a.remote(command, pathOrName, options)
}

func (a *app) filesCommand() *cobra.Command {
	var options control.Request
	command := a.versioned(&cobra.Command{
		Use:   "files TABLE",
		Short: "Print the path of each data file of a table or partition",
		Example: `  catfs files sales.orders
  catfs files ~/lake/spark_catalog/sales/orders/dt=2026-01-01 -0 | xargs -0 ls -l
  catfs files sales.orders --skipped`,
		Args: arguments(1, 1),
	}, &options)
	command.Flags().BoolVar(&options.Skipped, "skipped", false, "print what is left out instead, and why")
	command.Flags().BoolVarP(&options.NullSeparated, "null", "0", false, "print only paths, each ended by a NUL")
	command.PreRunE = func(*cobra.Command, []string) error {
		if a.json && options.NullSeparated {
			return usagef("-0 and --json are two forms of output: choose one")
		}
		return nil
	}
	return command
}

func (a *app) checkCommand() *cobra.Command {
	var options control.Request
	command := a.versioned(&cobra.Command{
		Use:   "check [OBJECT]",
		Short: "Find broken files, conflicting layouts, and what readers would misread",
		Long: `Compare the cache with the disk, and open every data file.

An error is what makes some reader fail or return wrong rows however it is called:
an unreadable file, other columns, a conflicting layout. The exit code is then 1.
A warning is what a reader misreads unless it is told the partition types.`,
		Example: "  catfs check\n  catfs check sales.orders --strict",
		Args:    arguments(0, 1),
	}, &options)
	command.Flags().BoolVar(&options.Strict, "strict", false, "exit 1 for warnings too")
	return command
}
