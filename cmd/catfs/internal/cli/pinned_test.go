package cli

import (
	"fmt"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/catfs/catfs/tests/compat/pinned"
)

func TestPinnedCommandsAndFlags(t *testing.T) {
	root := Commands()
	root.InitDefaultCompletionCmd()
	commands, flags := describeCommand(root)
	pinned.Check(t, "commands", commands)
	pinned.Check(t, "flags", flags)
}

func describeCommand(command *cobra.Command) (commands, flags []string) {
	path := command.CommandPath()
	commands = append(commands, path+command.Use[len(command.Name()):])
	for _, alias := range command.Aliases {
		commands = append(commands, path+" = "+alias)
	}
	command.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) {
		line := fmt.Sprintf("%s --%s %s, default %q", path, flag.Name, flag.Value.Type(), flag.DefValue)
		if flag.NoOptDefVal != "" {
			line += ", needs no value"
		}
		if flags = append(flags, line); flag.Shorthand != "" {
			flags = append(flags, fmt.Sprintf("%s --%s = -%s", path, flag.Name, flag.Shorthand))
		}
	})
	for _, child := range command.Commands() {
		moreCommands, moreFlags := describeCommand(child)
		commands, flags = append(commands, moreCommands...), append(flags, moreFlags...)
	}
	return commands, flags
}
