// Package early runs a command before the rest of the program is initialised, if the command does not need that.
//
// iceberg-go parses Substrait's function library as it starts, which takes several times as long as most commands do.
// Go initialises a package once its imports are, taking those that are ready by name, and this one is
// ready first, since it does not need net/http. Were that to change, commands would only be slower, and a test says so.
package early

import (
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/catfs/catfs/cmd/catfs/internal/cli"
)

// ballast is never touched, and lets that much more garbage gather between collections. Go paces those by the live heap, and
// with a small one they slow that parsing, and take a quarter of the time of reading an Iceberg table's metadata.
var ballast []byte

func init() {
	cli.HideSecrets()
	if !cli.NeedsHeavy(os.Args[1:]) {
		os.Exit(cli.Run(os.Args[1:], cli.Heavy{}))
	}
	ballast = make([]byte, 64<<20) // now, since Go would have to clear memory that had been used
}

// Done says that the program has been initialised.
func Done() {
	time.AfterFunc(time.Second, debug.FreeOSMemory) // what the parsing left, once the mount is up
	startPacing()
	runtime.KeepAlive(ballast)
}
