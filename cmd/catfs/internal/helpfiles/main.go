// Helpfiles writes catfs's man pages and completions, for packages. It is a program of its own,
// so that catfs need not link a Markdown parser, and a package can be for another architecture.
package main

import (
	"cmp"
	"errors"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/catfs/catfs/cmd/catfs/internal/cli"
	"github.com/catfs/catfs/cmd/catfs/internal/version"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: helpfiles SHARE-DIRECTORY")
	}
	in := func(dir string) string {
		dir = filepath.Join(os.Args[1], dir)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			log.Fatal(err)
		}
		return dir
	}
	root := cli.Commands()
	if err := errors.Join(
		root.GenBashCompletionFileV2(in("bash-completion/completions")+"/catfs", true),
		root.GenZshCompletionFile(in("zsh/site-functions")+"/_catfs"),
		root.GenFishCompletionFile(in("fish/vendor_completions.d")+"/catfs.fish", true),
		writeManPages(root, in("man/man1")),
	); err != nil {
		log.Fatal(err)
	}
}

// writeManPages dates them by $SOURCE_DATE_EPOCH.
func writeManPages(root *cobra.Command, dir string) error {
	root.InitDefaultCompletionCmd()
	root.DisableAutoGenTag = true
	root.Long += "\n\nThe manual is in share/doc/catfs-lakehouse, under /usr or wherever catfs is installed."
	toMarkdown(root)
	return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "catfs " + version.Current().Version, Manual: "catfs Manual"}, dir)
}

var markup = strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "<", `\<`, "[", `\[`, "~", `\~`)

// toMarkdown rewrites the help, which is plain text, as what cobra makes a page of.
// It lists the flags itself, as cobra would show --force[=false] and --mount="".
func toMarkdown(command *cobra.Command) {
	for _, child := range command.Commands() {
		toMarkdown(child)
	}
	var page strings.Builder
	for line := range strings.Lines(cmp.Or(command.Long, command.Short+".")) {
		if !strings.HasPrefix(line, "\t") { // which is code already
			line = markup.Replace(line)
		}
		page.WriteString(line)
	}
	page.WriteString("\n\n# OPTIONS\n")
	command.InitDefaultHelpFlag()
	describe := func(flag *pflag.Flag) {
		if !flag.Hidden {
			page.WriteString(optionEntry(flag))
		}
	}
	command.NonInheritedFlags().VisitAll(describe)
	command.InheritedFlags().VisitAll(describe)
	command.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	command.Long = page.String()
}

func optionEntry(flag *pflag.Flag) string {
	value, usage := pflag.UnquoteUsage(flag)
	form := "**--" + flag.Name + "**"
	if flag.Shorthand != "" {
		form = "**-" + flag.Shorthand + "**, " + form
	}
	if value != "" && flag.NoOptDefVal == "" {
		form += " *" + markup.Replace(value) + "*"
	}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
		usage += " (default " + flag.DefValue + ")"
	}
	return form + "\n: " + markup.Replace(usage) + "\n\n"
}
