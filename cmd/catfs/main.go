// Catfs mounts a lakehouse catalog as a filesystem.
package main

import (
	"os"

	"github.com/catfs/catfs/cmd/catfs/internal/cli"
	"github.com/catfs/catfs/cmd/catfs/internal/daemon"
	"github.com/catfs/catfs/cmd/catfs/internal/demo"
	"github.com/catfs/catfs/cmd/catfs/internal/early"
)

// main is reached only by the commands that the package early has not run.
func main() {
	early.Done()
	os.Exit(cli.Run(os.Args[1:], cli.Heavy{Start: daemon.Start, WriteDemo: demo.WriteAll}))
}
