package cli

import (
	"github.com/spf13/cobra"

	"github.com/catfs/catfs/cmd/catfs/internal/control"
)

func (a *app) statusCommand() *cobra.Command {
	return a.remote(&cobra.Command{
		Use:     "status [MOUNTPOINT]",
		Short:   "Show a mount's catalogs, cache and watches",
		Example: "  catfs status\n  catfs status ~/lake --json | jq .cache",
		Args:    arguments(0, 1),
	}, pathOnly, &control.Request{})
}

func (a *app) reloadCommand() *cobra.Command {
	return a.remote(&cobra.Command{
		Use:   "reload [MOUNTPOINT]",
		Short: "Read the config again, as SIGHUP does",
		Long: `Read the config again, and say which catalogs were added, changed and removed.

The others keep their caches, and open files stay open. If the config is bad,
nothing changes and the exit code is 1. A changed key that needs a remount is
named in a warning.`,
		Example: "  catfs reload\n  catfs reload /mnt/lake --json | jq .needs_remount",
		Args:    arguments(0, 1),
	}, pathOnly, &control.Request{})
}

func (a *app) syncCommand() *cobra.Command {
	return a.remote(&cobra.Command{
		Use:   "sync [MOUNTPOINT]",
		Short: "Wait until every earlier change to the warehouse is visible",
		Long: `Wait until every earlier change to the warehouse is visible in the mount.
A change that a crash or a vanished disk cut short is first undone.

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
