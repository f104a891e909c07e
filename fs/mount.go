package fs

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/internal/fusemount"
	"github.com/catfs/catfs/internal/limit"
)

const (
	fuseDevice = "/dev/fuse"
	fuseConfig = "/etc/fuse.conf"
)

const maxWrite = fusemount.MaxRequest

// Mount serves a tree at an absolute path, and returns once the kernel has agreed to it.
// The calling process must not use the mount: that can deadlock.
func Mount(mountpoint string, t *tree.Tree, options Options) (*Server, error) {
	if options.Logger == nil {
		options.Logger = slog.Default()
	}
	options.MaxInodes = cmp.Or(options.MaxInodes, limit.DefaultInodes)
	s := &Server{fs: newFilesystem(t, mountpoint, options), served: make(chan struct{})}
	kernel, err := s.fs.attach()
	if err != nil {
		return nil, fmt.Errorf("cannot mount at %s: %w", mountpoint, err)
	}
	go func() {
		defer close(s.served)
		kernel.Serve()
	}()
	go s.fs.watchLock(s.served)
	// go-fuse's WaitMount would open a file in the mount. Killed at that moment, the
	// process would wait for its own answer for ever, and so would the mount's users.
	return s, nil
}

func (f *filesystem) attach() (*fuse.Server, error) {
	if _, err := os.Stat(fuseDevice); err != nil {
		return nil, fmt.Errorf("there is no %s: run `sudo modprobe fuse`, or give a container `--device %[1]s --cap-add SYS_ADMIN`", fuseDevice)
	}
	options := f.mountOptions()
	if !f.options.NoDirectMount {
		options.DirectMountStrict = true
		kernel, err := fuse.NewServer(f, f.mountpoint, &options)
		if !errors.Is(err, os.ErrPermission) {
			return kernel, err
		}
		options.DirectMountStrict = false
	}
	if options.AllowOther && os.Getuid() != 0 && !usersMayAllowOther() {
		return nil, fmt.Errorf("--allow-other needs root, or the line user_allow_other in %s: add it there, or mount without that flag", fuseConfig)
	}
	if _, err := fusemount.FindHelper(); err != nil {
		return nil, err
	}
	kernel, err := fuse.NewServer(f, f.mountpoint, &options)
	if err != nil {
		return nil, fmt.Errorf("%s: you must be able to open %s and write to the mountpoint; a container also needs `--cap-add SYS_ADMIN`",
			strings.TrimSpace(err.Error()), fuseDevice)
	}
	return kernel, nil
}

func (f *filesystem) mountOptions() fuse.MountOptions {
	// Without default_permissions, one user's cached listing would be served to another unchecked.
	flags, directFlags := []string{"default_permissions"}, uintptr(unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOATIME)
	if f.tree.IsReadOnly() {
		flags, directFlags = append(flags, "ro"), directFlags|unix.MS_RDONLY
	}
	if f.options.NoExec {
		flags = append(flags, "noexec")
	}
	return fuse.MountOptions{
		Name: fusemount.Subtype, FsName: cmp.Or(f.options.Name, f.options.Source), Options: flags,
		DirectMountFlags: directFlags, AllowOther: f.tree.IsShared(),
		// Or O_TRUNC would come after the open, as a change to the published file.
		ExtraCapabilities: fuse.CAP_ATOMIC_O_TRUNC,
		MaxBackground:     512, // reads and closes of a slow table must leave room for the others'
		PanicHandler:      f.failRequest,
		MaxWrite:          maxWrite,
		MaxStackDepth:     2, // so that passthrough reaches a warehouse on overlayfs, as in a container
		DisableXAttrs:     true,
		Logger:            slog.NewLogLogger(f.options.Logger.Handler(), slog.LevelError),
	}
}

// usersMayAllowOther leaves a config that it cannot read to fusermount3, which can.
func usersMayAllowOther() bool {
	text, err := os.ReadFile(fuseConfig)
	for line := range strings.Lines(string(text)) {
		if setting, _, _ := strings.Cut(line, "#"); strings.TrimSpace(setting) == "user_allow_other" {
			return true
		}
	}
	return errors.Is(err, os.ErrPermission)
}
