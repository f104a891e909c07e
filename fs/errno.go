package fs

import (
	"errors"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/warehouse"
)

// stale answers for an object that has gone. The kernel then looks its path up
// once more. ENOENT would not do: from readdir, libc takes it for an empty directory.
const stale = fuse.Status(unix.ESTALE)

// errnoOf is the one mapping from errors to errnos. What it does not know is
// EIO, so that a missing warehouse or log never passes for a missing name.
func errnoOf(err error) unix.Errno {
	switch {
	case errors.Is(err, tree.ErrNotFound):
		return unix.ENOENT
	case errors.Is(err, indexer.ErrChanged):
		return unix.ESTALE
	case errors.Is(err, errors.ErrUnsupported):
		return unix.EOPNOTSUPP
	case errors.Is(err, warehouse.ErrOutsideRoots):
		return unix.EACCES
	}
	switch errno, _ := errors.AsType[unix.Errno](err); errno {
	case unix.EACCES, unix.EPERM, unix.EMFILE, unix.ENFILE, unix.ENOMEM, unix.ENAMETOOLONG:
		return errno
	}
	return unix.EIO
}

// refuse logs why a request about n, or a name in it, failed, since an errno cannot say.
func (f *filesystem) refuse(n *node, name string, err error) fuse.Status {
	errno := errnoOf(err)
	if errno != unix.ENOENT && errno != unix.ESTALE {
		path := f.path(n)
		if name != "" {
			path = warehouse.Join(path, name)
		}
		f.options.Logger.Warn(err.Error(), "path", path, "errno", errnoName(errno))
	}
	return fuse.Status(errno)
}

func errnoName(errno unix.Errno) string {
	if errno == unix.EOPNOTSUPP { // which shares its number with ENOTSUP
		return "EOPNOTSUPP"
	}
	return unix.ErrnoName(errno)
}
