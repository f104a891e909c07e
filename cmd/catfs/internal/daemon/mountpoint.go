package daemon

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/cmd/catfs/internal/control"
	"github.com/catfs/catfs/cmd/catfs/internal/mounts"
	"github.com/catfs/catfs/internal/fusemount"
	"github.com/catfs/catfs/warehouse"
)

// claim is an empty directory that no other catfs is about to mount on.
type claim struct {
	path    string
	lock    *os.File
	created bool
}

func (c *claim) release(failed bool) {
	if c.lock != nil {
		_ = c.lock.Close()
	}
	if failed && c.created {
		_ = os.Remove(c.path)
	}
}

func claimMountpoint(given string, cfg *config.Config) (*claim, error) {
	table, err := mounts.Read()
	if err != nil {
		return nil, err
	}
	outer, rest, err := table.Split(given)
	if err != nil {
		return nil, err
	}
	if outer != "" && rest != "" {
		return nil, fmt.Errorf("%s is inside the catfs mount %s: choose a mountpoint outside it", given, outer)
	}
	c := &claim{path: filepath.Join(outer, rest)}
	if err := refuseOverlap(table, c.path, cfg); err != nil {
		return nil, err
	}
	if err := clearDeadMount(table, c.path); err != nil {
		return nil, err
	}
	if err := c.lockEmptyDir(); err != nil {
		c.release(true)
		return nil, err
	}
	return c, nil
}

func refuseOverlap(table mounts.Table, mountpoint string, cfg *config.Config) error {
	for _, c := range cfg.Catalogs {
		for _, dir := range c.Dirs() {
			if warehouse.IsObject(dir) {
				continue
			}
			outer, rest, err := table.Split(dir)
			if err != nil {
				return err
			}
			if root := filepath.Join(outer, rest); warehouse.Within(root, mountpoint) || warehouse.Within(mountpoint, root) {
				return fmt.Errorf("the mountpoint %s overlaps the warehouse %s, so catfs would list itself: choose a mountpoint outside it", mountpoint, root)
			}
		}
	}
	for key, path := range map[string]string{"cache.dir": cfg.Cache.Dir, "log.file": cfg.Log.File} {
		if outer, rest, err := table.Split(path); path != "" && err == nil && warehouse.Within(mountpoint, filepath.Join(outer, rest)) {
			return fmt.Errorf("%s, %s, is in the mountpoint %s: set it to a place outside", key, path, mountpoint)
		}
	}
	return nil
}

// occupant returns what is mounted at a path, unless that is an automounter, which is there to be mounted over.
func occupant(table mounts.Table, path string) *mountinfo.Info {
	if m := table.At(path); m != nil && m.FSType != "autofs" {
		return m
	}
	return nil
}

// clearDeadMount takes away a catfs mount whose process has died, and refuses any other mount.
func clearDeadMount(table mounts.Table, path string) error {
	mounted := occupant(table, path)
	if mounted == nil {
		return nil
	}
	if !mounts.IsCatfs(mounted) {
		return fmt.Errorf("%s is in use: a %s filesystem is mounted there: unmount it, or choose another directory", path, mounted.FSType)
	}
	defer control.WarnIfSlow(path).Stop()
	// The kernel may answer stat from its cache, but never statfs.
	if err := unix.Statfs(path, &unix.Statfs_t{}); !control.IsDead(err) {
		return fmt.Errorf("%s is in use: catfs is already mounted there: run `catfs unmount %[1]s`, or choose another directory", path)
	}
	return fusemount.Unmount(path, true)
}

func (c *claim) lockEmptyDir() error {
	_, err := os.Stat(c.path)
	if c.created = errors.Is(err, os.ErrNotExist); c.created {
		err = os.MkdirAll(c.path, 0o755)
	}
	if err == nil {
		c.lock, err = os.OpenFile(c.path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	}
	if err != nil {
		return fmt.Errorf("the mountpoint cannot be used: %w: name a directory that you can write to", err)
	}
	// Not every filesystem can lock a directory, and then only the checks below guard it.
	locked := errors.Is(unix.Flock(int(c.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK)
	if table, err := mounts.Read(); err == nil && (locked || occupant(table, c.path) != nil) {
		c.created = false
		return fmt.Errorf("%s is in use: another catfs is mounting there: choose another directory", c.path)
	}
	switch names, err := c.lock.Readdirnames(1); {
	case len(names) > 0:
		return fmt.Errorf("the mountpoint %s is not empty, and mounting would hide %s: choose an empty or new directory", c.path, names[0])
	case !errors.Is(err, io.EOF):
		return fmt.Errorf("the mountpoint cannot be read: %w", err)
	}
	return nil
}
