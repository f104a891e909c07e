// Package early runs a command before the rest of the program is initialised, if the command does not need that.
//
// iceberg-go parses Substrait's function library as it starts, which takes several times as long as most commands do.
// Go initialises a package once its imports are, taking those that are ready by name, and this one is ready first.
// Were that to change, commands would only be slower, and a test says so.
package early

import (
	"os"

	"github.com/catfs/catfs/cmd/catfs/internal/cli"
)

func init() {
	if !cli.NeedsPlugins(os.Args[1:]) {
		os.Exit(cli.Run(os.Args[1:], nil))
	}
}
