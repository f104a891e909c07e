package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/cmd/catfs/internal/control"
	"github.com/catfs/catfs/cmd/catfs/internal/launch"
	"github.com/catfs/catfs/internal/output"
)

func (a *app) mountCommand() *cobra.Command {
	var foreground bool
	var mountOptions []string
	var options launch.Options
	flags := &options.Flags
	command := &cobra.Command{
		Use:   "mount [WAREHOUSE] MOUNTPOINT",
		Short: "Mount a warehouse, or Spark's catalogs",
		Long: `Mount a warehouse, and go to the background once the mount answers.

WAREHOUSE is a directory, or s3://BUCKET/PREFIX. With none it is taken from the
config, then from hive-site.xml, and is otherwise ./spark-warehouse. A missing
MOUNTPOINT is made. No root is needed.

With --spark-conf, the mount shows what spark-sql would: its Hive Metastore, and
its Iceberg and JDBC catalogs. One that catfs cannot serve still shows, and says
why when it is entered. --conf takes the same keys, and beats the files.`,
		Example: `  catfs mount ./spark-warehouse ~/lake
  catfs mount --layout plain /data/lake ~/lake
  catfs mount s3://bucket/warehouse ~/lake
  catfs mount --spark-conf $SPARK_HOME/conf ~/lake
  catfs mount --config config.toml -f ~/lake
  catfs mount --conf spark.sql.metadataCacheTTLSeconds=60 /data/warehouse ~/lake`,
		Args: arguments(1, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 2 {
				flags.Warehouse = args[0]
			}
			options.Mountpoint = args[len(args)-1]
			given, err := splitOptions(mountOptions)
			if err != nil {
				return err
			}
			if refusals := applyMountOptions(&options, given); len(refusals) > 0 {
				return refusals[0]
			}
			switch {
			case launch.IsChild():
				return a.serve(options, func(*control.Status) error { return nil }) // its parent announces it
			case foreground:
				return a.serve(options, a.announce)
			}
			return a.mountInBackground()
		},
	}
	set := command.Flags()
	set.StringVar(&flags.File, "config", "", "read this config `file` (default $CATFS_CONFIG)")
	set.StringArrayVar(&flags.Conf, "conf", nil, "set a config key or one of Spark's, as `KEY=VALUE`")
	set.StringVar(&flags.Layout, "layout", "", "`spark` (NAME.db directories are namespaces) or plain (every directory is)")
	set.StringVar(&flags.SparkConfDir, "spark-conf", "", "mount the catalogs of Spark's conf `directory`, from spark-defaults.conf and hive-site.xml")
	set.BoolVarP(&foreground, "foreground", "f", false, "stay in the foreground; SIGINT or SIGTERM unmounts, and SIGHUP reloads")
	set.BoolVar(&options.ReadOnly, "read-only", false, "write nothing in the warehouse")
	set.BoolVar(&options.AllowOther, "allow-other", false, "let other users in, with no more access than they have in the warehouse")
	set.StringVar(&flags.LogLevel, "log-level", "", "log from this `level` up: debug, info (the default), warn or error")
	set.StringVar(&flags.LogFormat, "log-format", "", "the log's `format`: text (the default) or json")
	set.StringVar(&flags.LogFile, "log-file", "", "write the log to this `file`")
	set.StringVar(&flags.Metrics, "metrics", "", "serve Prometheus metrics at this `address`: a port on loopback, or HOST:PORT")
	set.StringVar(&flags.Pprof, "pprof", "", "serve Go's profiler at this `address`: a port on loopback, or HOST:PORT")
	set.StringArrayVarP(&mountOptions, "options", "o", nil, "mount `options`, as in fstab: ro, allow_other, noexec, config=FILE, spark_conf=DIR, KEY=VALUE")
	return command
}

func (a *app) mountInBackground() error {
	mountpoint, err := launch.Spawn(a.args, launch.Account{}, os.Stderr)
	if err != nil {
		return err
	}
	status, err := control.ReadStatus(mountpoint)
	if err != nil {
		return err
	}
	return a.announce(status)
}

// serve is the daemon. It calls announce once the mount answers.
func (a *app) serve(options launch.Options, announce func(*control.Status) error) (err error) {
	hangups := make(chan os.Signal, 1) // those that come during a reload make one more
	signal.Notify(hangups, unix.SIGHUP)
	if options.Config, err = config.Load(options.Flags); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), unix.SIGINT, unix.SIGTERM)
	defer stop()
	signal.Ignore(unix.SIGPIPE) // dying of a closed pipe would leave a dead mount
	d, err := a.heavy.Start(ctx, options)
	if err != nil {
		return err
	}
	warn(d.Unreachable())
	if err = announce(d.Status()); launch.IsChild() {
		err = errors.Join(err, d.Detach())
	}
	if err != nil {
		stop()
	}
	go func() {
		for range hangups {
			_, _ = d.Reload(ctx) // it logs how it went
		}
	}()
	return errors.Join(err, d.Wait(ctx))
}

func warn(warnings []string) {
	for _, warning := range warnings {
		sayf("catfs: warning: %s\n", output.Printable(warning))
	}
}

func (a *app) announce(status *control.Status) error {
	warn(status.Warnings)
	if a.json {
		return printJSON(status)
	}
	for _, c := range status.Catalogs {
		if c.Error != "" {
			warn([]string{cannotBeEntered(status, c)})
			continue
		}
		sayf("Mounted %s as %s/%s\n", cmp.Or(c.Server, c.Warehouse), status.Mountpoint, c.Name)
	}
	sayf("Each table has an unlisted .meta directory that describes it. Refusals are explained in %s/.meta/errors.log\n", status.Mountpoint)
	return nil
}

func cannotBeEntered(status *control.Status, c control.CatalogStatus) string {
	return fmt.Sprintf("%s/%s cannot be entered: %s", status.Mountpoint, c.Name, c.Error)
}
