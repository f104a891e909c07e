package cli

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/cmd/catfs/internal/control"
	"github.com/catfs/catfs/cmd/catfs/internal/launch"
	"github.com/catfs/catfs/cmd/catfs/internal/mounts"
	"github.com/catfs/catfs/internal/fusemount"
)

const (
	// helperName is the hidden command that mount(8) reaches.
	helperName = "mount-helper"
	// These are mount(8)'s exit codes, which it passes on from a helper.
	exitMountUsage, exitMountFailure = 1, 32
)

// withHelperName recognises the two ways that mount(8) runs catfs: through a link named mount.fuse.catfs,
// or through libfuse's mount.fuse, which runs `catfs SOURCE MOUNTPOINT -o OPTIONS`.
func withHelperName(args []string) []string {
	isLinked := strings.HasPrefix(filepath.Base(os.Args[0]), "mount.") && !launch.IsChild()
	if isLinked || len(args) == 4 && args[2] == "-o" && !isCommand(args[0]) {
		return append([]string{helperName}, args...)
	}
	return args
}

func isCommand(word string) bool {
	_, _, err := (&app{}).rootCommand().Find([]string{word})
	return err == nil || strings.HasPrefix(word, cobra.ShellCompRequestCmd) || word == "help" || word == "completion"
}

// helperCall is what mount(8) asks for.
type helperCall struct {
	lists                 []string
	sloppy, fake, verbose bool
	namespace             string
	// user is who the daemon runs as, if not the caller.
	user string
}

func (a *app) helperCommand() *cobra.Command {
	var call helperCall
	command := &cobra.Command{
		Use:   helperName + " SOURCE MOUNTPOINT",
		Short: "Mount for mount(8) and fstab",
		Long: `This is what "mount -t fuse.catfs SOURCE MOUNTPOINT" runs. SOURCE is a warehouse, a
config file, or none. The options are those of "catfs mount -o", and setuid=USER.`,
		Hidden: true,
		Args:   arguments(2, 2),
		RunE:   func(_ *cobra.Command, args []string) error { return a.runHelper(call, args[0], args[1]) },
	}
	set := command.Flags()
	set.StringArrayVarP(&call.lists, "options", "o", nil, "mount `options`")
	set.BoolVarP(&call.sloppy, "sloppy", "s", false, "pass over options that are not supported")
	set.BoolVarP(&call.fake, "fake", "f", false, "check the options and the config, and mount nothing")
	set.BoolVarP(&call.verbose, "verbose", "v", false, "say what was mounted")
	set.BoolP("no-mtab", "n", false, "has no effect")
	set.StringP("types", "t", "", "has no effect")
	set.StringVarP(&call.namespace, "namespace", "N", "", "is refused")
	return command
}

func (a *app) runHelper(call helperCall, source, mountpoint string) error {
	options, err := call.options(source, mountpoint)
	switch {
	case err != nil:
		return err
	case launch.IsChild():
		if os.Geteuid() == 0 {
			options.LogDir = "/var/log/catfs"
		}
		return a.serve(options, func(status *control.Status) error { return a.announceToMount(status, call.verbose) })
	}
	account, err := launch.FindAccount(call.user)
	switch {
	case err != nil:
		return err
	case call.fake:
		return checkConfig(options.Flags, account)
	case isMountedAlready(options):
		sayf("catfs: %s is already mounted at %s; to change its options, unmount it first\n", source, mountpoint)
		return nil
	}
	_, err = launch.Spawn(a.args, account, os.Stderr)
	return err
}

func (call *helperCall) options(source, mountpoint string) (options launch.Options, _ error) {
	if call.namespace != "" {
		return options, usagef("mounting in another namespace is not supported: run mount under `nsenter --mount`")
	}
	given, err := splitOptions(call.lists)
	if err != nil {
		return options, err
	}
	given = slices.DeleteFunc(given, func(option string) bool {
		user, isUser := strings.CutPrefix(option, "setuid=")
		if isUser {
			call.user = user
		}
		return isUser || option == "dev" || option == "suid" // mount.fuse adds these two unasked
	})
	options = launch.Options{Source: source, Mountpoint: mountpoint}
	refusals := applyMountOptions(&options, given)
	if len(refusals) > 0 && (!call.sloppy || slices.Contains(given, "remount")) {
		return options, refusals[0]
	}
	for _, refusal := range refusals {
		if !launch.IsChild() {
			warn([]string{refusal.Error()})
		}
	}
	return options, applySource(&options.Flags, source)
}

func applySource(flags *config.Flags, source string) error {
	info, err := os.Stat(source)
	switch {
	case source == "none" || source == fusemount.Subtype:
		if flags.File == "" && flags.SparkConfDir == "" && len(flags.Options) == 0 {
			return usagef("the source %s names nothing to mount: give a warehouse or a config file, or the option config=FILE or spark_conf=DIR", source)
		}
	case err == nil && info.IsDir(), err != nil && !strings.HasSuffix(source, ".toml"):
		flags.Warehouse = source
	case flags.File != "":
		return usagef("both the source %s and config=%s name a config file: keep one of them", source, flags.File)
	default:
		flags.File = source
	}
	return nil
}

// checkConfig reads the config in the environment that the daemon would have.
func checkConfig(flags config.Flags, account launch.Account) error {
	var err error
	for _, setting := range account.Env {
		name, value, _ := strings.Cut(setting, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
	if err == nil {
		_, err = config.Load(flags)
	}
	return err
}

// isMountedAlready lets `mount -a` succeed where it cannot see that for itself.
func isMountedAlready(options launch.Options) bool {
	table, _ := mounts.Read()
	mountpoint, rest, _ := table.Split(options.Mountpoint)
	m := table.At(mountpoint)
	if rest != "" || !mounts.IsCatfs(m) || m.Source != options.Source || strings.HasPrefix(m.Options, "ro") != options.ReadOnly {
		return false
	}
	defer control.WarnIfSlow(mountpoint).Stop()
	return !control.IsDead(unix.Statfs(mountpoint, &unix.Statfs_t{}))
}

// announceToMount is as quiet as mount(8).
func (a *app) announceToMount(status *control.Status, verbose bool) error {
	if verbose {
		return a.announce(status)
	}
	warn(status.Warnings)
	for _, c := range status.Catalogs {
		if c.Error != "" {
			warn([]string{cannotBeEntered(status, c)})
		}
	}
	return nil
}
