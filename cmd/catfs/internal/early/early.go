// Package early runs a command before the rest of the program is initialised, if the command does not need that.
//
// iceberg-go parses Substrait's function library as it starts, which takes several times as long as most commands do.
// Go initialises a package once its imports are, taking those that are ready by name, and this one is
// ready first, since it does not need net/http. Were that to change, commands would only be slower, and a test says so.
package early

import (
	"os"
	"runtime/debug"

	"github.com/catfs/catfs/cmd/catfs/internal/cli"
)

var gcPercent int

func init() {
	if !cli.NeedsHeavy(os.Args[1:]) {
		os.Exit(cli.Run(os.Args[1:], cli.Heavy{}))
	}
	gcPercent = debug.SetGCPercent(-1) // collecting what that parsing leaves behind would only slow it
}

// Done says that the program has been initialised.
func Done() { debug.SetGCPercent(gcPercent) }
