// Catfs mounts a lakehouse catalog as a filesystem.
package main

import (
	"os"

	"github.com/catfs/catfs/cmd/catfs/internal/cli"
)

func main() { os.Exit(cli.Run(os.Args[1:])) }
