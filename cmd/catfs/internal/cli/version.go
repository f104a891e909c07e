package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/catfs/catfs/cmd/catfs/internal/version"
)

// addVersion does without cobra's own --version, which would ignore --json.
func (a *app) addVersion(root *cobra.Command) {
	root.AddCommand(&cobra.Command{
		Use:     "version",
		Short:   "Show the version of this program, and the format of its store",
		Example: "  catfs version\n  catfs version --json | jq .store_format",
		Args:    arguments(0, 0),
		RunE:    func(*cobra.Command, []string) error { return a.printVersion() },
	})
	wanted := root.Flags().Bool("version", false, "show the version")
	root.RunE = func(*cobra.Command, []string) error {
		if *wanted {
			return a.printVersion()
		}
		return root.Help()
	}
}

func (a *app) printVersion() error {
	v := version.Current()
	if a.json {
		return printJSON(v)
	}
	commit := cmp.Or(v.Commit, "unknown")
	if v.Modified {
		commit += ", with changes"
	}
	_, err := fmt.Printf("catfs %s\ncommit        %s\nbuilt with    %s for %s\nstore format  %d\n", v.Version, commit, v.Go, v.Platform, v.StoreFormat)
	return err
}
