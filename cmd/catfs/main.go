// Catfs mounts a lakehouse catalog as a filesystem.
package main

import (
	"os"

	"github.com/catfs/catfs/cmd/catfs/internal/cli"
	_ "github.com/catfs/catfs/cmd/catfs/internal/early" // which runs most commands itself
	"github.com/catfs/catfs/cmd/catfs/internal/plugins"
)

func main() { os.Exit(cli.Run(os.Args[1:], plugins.All())) }
