// Package fusemount is what any process can do to a mount, with no FUSE library.
package fusemount

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"
)

// Subtype is what follows "fuse." in a catfs mount's type.
const Subtype = "catfs"

// MaxRequest bounds the bytes of one read or write. With a header, 1 MiB would not fit the pipe that splices them.
const MaxRequest = 512 << 10

// ErrBusy means that a process still has a file or its working directory in the mount.
var ErrBusy = errors.New("it is in use")

// FindHelper returns the program that mounts for an ordinary user.
func FindHelper() (string, error) {
	for _, name := range []string{"fusermount3", "/bin/fusermount3", "fusermount", "/bin/fusermount"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("fusermount3 is not installed, and without root it is needed: install the fuse3 package, as with `sudo apt install fuse3`")
}

// Unmount unmounts a mount, alive or dead, from any process. With force it
// does so even while the mount is in use; its files then close when their users are done.
func Unmount(mountpoint string, force bool) error {
	flags, args := unix.UMOUNT_NOFOLLOW, []string{"-u"}
	if force {
		flags, args = flags|unix.MNT_DETACH, append(args, "-z")
	}
	err := unix.Unmount(mountpoint, flags)
	if errors.Is(err, unix.EPERM) {
		err = runFusermount(append(args, "--", mountpoint))
	}
	if errors.Is(err, unix.EBUSY) {
		err = ErrBusy
	}
	if err != nil {
		return fmt.Errorf("cannot unmount %s: %w", mountpoint, err)
	}
	return nil
}

func runFusermount(args []string) error {
	program, err := FindHelper()
	if err != nil {
		return err
	}
	command := exec.Command(program, args...)
	command.Env = append(os.Environ(), "LC_ALL=C")
	output, err := command.CombinedOutput()
	switch {
	case err == nil:
		return nil
	case strings.Contains(string(output), "resource busy"):
		return ErrBusy
	}
	return fmt.Errorf("%s: %w", strings.TrimSpace(string(output)), err)
}
