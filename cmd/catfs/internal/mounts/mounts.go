// Package mounts finds catfs mounts in the kernel's mount table.
package mounts

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/internal/fusemount"
	"github.com/catfs/catfs/warehouse"
)

// Table is the mounts that this process sees, oldest first.
type Table []*mountinfo.Info

// Read reads the mount table. It touches no mount, so a dead or hung one does no harm.
func Read() (Table, error) {
	all, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, fmt.Errorf("cannot read the mount table: %w", err)
	}
	return all, nil
}

// IsCatfs reports whether a mount is a whole catfs tree.
func IsCatfs(m *mountinfo.Info) bool {
	return m != nil && m.FSType == "fuse."+fusemount.Subtype && m.Root == "/"
}

// At returns the topmost mount at a path, or nil.
func (t Table) At(path string) *mountinfo.Info {
	for _, m := range slices.Backward(t) {
		if m.Mountpoint == path {
			return m
		}
	}
	return nil
}

// Catfs returns the mountpoints of the catfs mounts, sorted.
func (t Table) Catfs() []string {
	var found []string
	for _, m := range t {
		if IsCatfs(m) && t.At(m.Mountpoint) == m {
			found = append(found, m.Mountpoint)
		}
	}
	slices.Sort(found)
	return found
}

// Split makes a path absolute and follows its symlinks as far as a catfs mount.
// It returns that mountpoint, which is empty if there is none, and the rest of the path.
func (t Table) Split(path string) (mountpoint, rest string, err error) {
	if !filepath.IsAbs(path) {
		cwd, err := unix.Getwd()
		if err != nil {
			return "", "", fmt.Errorf("the working directory is gone: %w", err)
		}
		path = filepath.Join(cwd, path)
	}
	mountpoints := t.Catfs()
	resolved, names := "/", strings.Split(filepath.Clean(path), "/")
	for i, name := range names {
		resolved = filepath.Join(resolved, name)
		if !slices.Contains(mountpoints, resolved) {
			if target, err := filepath.EvalSymlinks(resolved); err == nil {
				resolved = target
			}
		}
		for _, mountpoint := range mountpoints {
			if warehouse.Within(mountpoint, resolved) {
				rest = filepath.Join(resolved[len(mountpoint):], filepath.Join(names[i+1:]...))
				return mountpoint, strings.TrimPrefix(rest, "/"), nil
			}
		}
	}
	return "", resolved, nil
}
