// Package warehouse reads and changes the places where tables live, and keeps every path
// inside the roots that the user allowed.
package warehouse

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// ErrOutsideRoots marks a symlink or location that leads out of the allowed roots.
var ErrOutsideRoots = errors.New("outside the warehouse")

// Store reads directories. Local reads the disk; the indexer adds a cache that
// notices changes, which is what keeps a catalog that reads through it fresh.
type Store interface {
	// Resolve follows the symlinks in an absolute path. A result outside the
	// allowed roots is ErrOutsideRoots; Info.Mode then still tells its type.
	Resolve(ctx context.Context, path string) (string, Info, error)
	// List reads a directory whose path came from Resolve or from a Listing.
	List(ctx context.Context, dir string) (*Listing, error)
}

// IsMissing reports whether err means that a path leads to nothing.
func IsMissing(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// IsUnknown reports whether an error from Resolve leaves open what the path leads to.
func IsUnknown(err error) bool {
	return err != nil && !IsMissing(err) && !errors.Is(err, ErrOutsideRoots)
}

// Info is the part of stat(2) that catfs keeps. Times are Unix nanoseconds.
type Info struct {
	Ino      uint64
	Size     int64
	Mtime    int64
	Ctime    int64
	Mode     uint32
	UID, GID uint32
}

// IsDir reports whether it describes a directory.
func (i Info) IsDir() bool { return i.Mode&unix.S_IFMT == unix.S_IFDIR }

// IsRegular reports whether it describes a regular file.
func (i Info) IsRegular() bool { return i.Mode&unix.S_IFMT == unix.S_IFREG }

// timestampTick is above the step in which Linux's file times move.
const timestampTick = 20 * time.Millisecond

// IsRecent reports whether it changed so lately that another write might not move its times.
func (i Info) IsRecent() bool { return time.Since(time.Unix(0, i.Ctime)).Abs() < timestampTick }

func (i Info) isSymlink() bool { return i.Mode&unix.S_IFMT == unix.S_IFLNK }

func infoOf(st *unix.Stat_t) Info {
	return Info{
		Ino: st.Ino, Size: st.Size, Mtime: st.Mtim.Nano(), Ctime: st.Ctim.Nano(),
		Mode: st.Mode, UID: st.Uid, GID: st.Gid,
	}
}

// ListAt lists a directory that is in the allowed roots unless it leads through a symlink. Only then is the path resolved, which takes far longer.
func ListAt(ctx context.Context, store Store, dir string) (*Listing, error) {
	listing, err := store.List(ctx, dir)
	if !errors.Is(err, unix.ELOOP) && !errors.Is(err, unix.ENOTDIR) {
		return listing, err
	}
	if dir, _, err = store.Resolve(ctx, dir); err != nil {
		return nil, err
	}
	return store.List(ctx, dir)
}
