// Package cli is catfs's command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/cmd/catfs/internal/launch"
	"github.com/catfs/catfs/internal/output"
	"github.com/catfs/catfs/internal/secret"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// app holds what the commands share.
type app struct {
	args  []string
	json  bool
	heavy Heavy
	// running is set once cobra has accepted the command line; any earlier error is one of usage.
	running bool
}

// usageError is a fault in the command line that only the command itself can see.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Heavy is the parts of catfs that are slow to start. This package does not import them, so that most commands need not wait for that.
type Heavy struct {
	Start     func(context.Context, launch.Options) (launch.Daemon, error)
	WriteDemo func(warehouse string) error
}

// NeedsHeavy reports whether a command line may serve a mount in this process, or make the demo's tables.
func NeedsHeavy(args []string) bool {
	command, rest, _ := (&app{}).rootCommand().Find(withHelperName(args))
	switch command.Name() {
	case "mount":
		return launch.IsChild() || command.ParseFlags(rest) == nil && command.Flags().Changed("foreground")
	case helperName:
		return launch.IsChild()
	}
	return command.Name() == "demo"
}

// Run runs a command line, and returns the exit code. heavy may be zero unless NeedsHeavy says otherwise.
func Run(args []string, heavy Heavy) int {
	a := &app{args: withHelperName(args), heavy: heavy}
	root := a.rootCommand()
	root.SetArgs(a.args)
	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if child, ok := errors.AsType[*launch.ChildError](err); ok {
		return child.ExitCode
	}
	failure, misuse, hint := exitFailure, exitUsage, fmt.Sprintf("Run `%s --help` for usage.\n", command.CommandPath())
	if command.Name() == helperName {
		failure, misuse, hint = exitMountFailure, exitMountUsage, ""
	}
	if _, usage := errors.AsType[usageError](err); usage || !a.running || errors.Is(err, config.ErrUsage) {
		sayf("catfs: %s\n%s", err, hint)
		return misuse
	}
	sayf("catfs: %s\n", printableError(err))
	return failure
}

// printableError keeps the indented lines that continue a message, such as a predicate and the caret under it.
func printableError(err error) string {
	const continuation = "\n  "
	lines := strings.Split(secret.URLs(err.Error()), continuation)
	for i, line := range lines {
		lines[i] = output.Printable(line)
	}
	return strings.Join(lines, continuation)
}

// Commands returns the tree of commands, to be described and not run.
func Commands() *cobra.Command { return (&app{}).rootCommand() }

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "catfs",
		Short: "Mount a lakehouse catalog as a filesystem",
		Long: `catfs mounts a warehouse as catalog/namespace/table/partition/file. A table's
directory lists its live data files and nothing else, and is never stale. mkdir,
rmdir and mv are DDL, and what is removed or overwritten goes to a trash.

An OBJECT is a path in a mount, or a SQL name such as sales.orders.
The exit code is 0 for success, 1 for failure and 2 for bad usage.`,
		Example: `  catfs demo
  catfs mount ./spark-warehouse ~/lake
  catfs describe sales.orders
  catfs unmount ~/lake`,
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			err := command.ValidateFlagGroups()
			a.running = err == nil
			return err
		},
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON")
	root.AddCommand(a.mountCommand(), a.helperCommand(), a.unmountCommand(), a.demoCommand(), a.statusCommand(), a.reloadCommand(), a.syncCommand(),
		a.refreshCommand(), a.filesCommand(), a.pathCommand(), a.checkCommand(),
		a.appendCommand(), a.createCommand(), a.alterCommand(), a.dropCommand(), a.repairCommand(), a.restoreCommand(), a.trashCommand(),
		a.functionCommand(), a.sessionCommand(), a.useCommand())
	root.AddCommand(a.rowCommands()...)
	a.addVersion(root)
	a.addBrowsing(root)
	return root
}

// group makes a command that only holds others.
func group(command *cobra.Command, members ...*cobra.Command) *cobra.Command {
	command.Args = cobra.NoArgs
	command.RunE = func(*cobra.Command, []string) error {
		forms := make([]string, len(members))
		for i, member := range members {
			forms[i] = "`" + member.CommandPath() + "`"
		}
		return usagef("write %s or %s", strings.Join(forms[:len(forms)-1], ", "), forms[len(forms)-1])
	}
	command.AddCommand(members...)
	return command
}

// arguments accepts from least to most arguments, and otherwise shows the command's form.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of arguments: write `%s %s`", command.Parent().CommandPath(), command.Use)
		}
		for _, arg := range args {
			if arg == "" {
				return fmt.Errorf("an argument is empty: write `%s %s`", command.Parent().CommandPath(), command.Use)
			}
		}
		return nil
	}
}

// sayf prints a message. Data goes to stdout; all else goes here.
func sayf(format string, args ...any) { _, _ = fmt.Fprintf(os.Stderr, format, args...) }

func printJSON(value any) error {
	text, err := output.JSON(value)
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}
