package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/catfs/catfs/cmd/catfs/internal/control"
	"github.com/catfs/catfs/internal/fusemount"
)

// exitWait bounds the wait for the daemon, which lives on while another mount namespace has the mount.
const exitWait = 2 * time.Second

func (a *app) unmountCommand() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:     "unmount MOUNTPOINT",
		Aliases: []string{"umount"},
		Short:   "Unmount a catfs mount, even one whose process has died",
		Example: "  catfs unmount ~/lake\n  catfs unmount --force ~/lake",
		Args:    arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			request, err := locate(args[0], "", pathOnly)
			if err != nil {
				return err
			}
			if request.Path != "" {
				return fmt.Errorf("%s is inside a mount: name the mountpoint, %s", args[0], request.Mountpoint)
			}
			if err := unmount(request.Mountpoint, force); err != nil || !a.json {
				return err
			}
			return printJSON(map[string]string{"unmounted": request.Mountpoint})
		},
	}
	command.Flags().BoolVar(&force, "force", false, "unmount even if it is in use; open files work until they are closed")
	return command
}

func unmount(mountpoint string, force bool) error {
	if force { // the daemon may be hung, so it is asked nothing
		return fusemount.Unmount(mountpoint, true)
	}
	status, _ := control.ReadStatus(mountpoint)
	err := fusemount.Unmount(mountpoint, false)
	if errors.Is(err, fusemount.ErrBusy) {
		return fmt.Errorf("%w: leave its directories and close its files (`fuser -vm %s` shows who has them), or add --force", err, mountpoint)
	}
	// The socket goes last, so a script can count on the warehouse being let go.
	for deadline := time.Now().Add(exitWait); err == nil && status != nil && time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if _, err := os.Stat(status.Socket); err != nil {
			break
		}
	}
	return err
}
