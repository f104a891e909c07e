package fs

import (
	"errors"
	"path"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/warehouse"
)

// stale answers for an object that has gone. The kernel then looks its path up
// once more. ENOENT would not do: from readdir, libc takes it for an empty directory.
const stale = fuse.Status(unix.ESTALE)

// errnoOf is the one mapping from errors to errnos. What it does not know is
// EIO, so that a missing warehouse or log never passes for a missing name.
func errnoOf(err error) unix.Errno {
	if refusal, ok := errors.AsType[*warehouse.Refusal](err); ok {
		return refusal.Errno
	}
	switch {
	case errors.Is(err, tree.ErrNotFound):
		return unix.ENOENT
	case errors.Is(err, indexer.ErrChanged):
		return unix.ESTALE
	case catalog.IsNotFound(err), errors.Is(err, catalog.ErrNoSuchPartition):
		return unix.ENOENT
	case errors.Is(err, catalog.ErrInvalid):
		return unix.EINVAL
	case errors.Is(err, catalog.ErrExists):
		return unix.EEXIST
	case errors.Is(err, catalog.ErrNotEmpty):
		return unix.ENOTEMPTY
	case errors.Is(err, errors.ErrUnsupported):
		return unix.EOPNOTSUPP
	case errors.Is(err, warehouse.ErrOutsideRoots):
		return unix.EACCES
	}
	switch errno, _ := errors.AsType[unix.Errno](err); errno {
	case unix.EACCES, unix.EPERM, unix.EMFILE, unix.ENFILE, unix.ENOMEM, unix.ENAMETOOLONG,
		unix.EEXIST, unix.ENOTEMPTY, unix.EISDIR, unix.EINVAL, unix.EFBIG, unix.EMLINK, unix.EBUSY:
		return errno
	}
	return unix.EIO
}

// refuse logs why a request about n, or a name in it, failed, since an errno cannot say.
func (f *filesystem) refuse(n *node, name string, err error) fuse.Status {
	if caught, ok := errors.AsType[*contain.Panic](err); ok {
		f.logPanic(f.pathOf(n, name), caught)
		return fuse.EIO
	}
	errno := errnoOf(err)
	// Hadoop tries rmdir on every directory that it deletes, which would push all else out of the log.
	_, explained := errors.AsType[*warehouse.Refusal](err)
	if errno != unix.ENOENT && errno != unix.ESTALE && (errno != unix.ENOTEMPTY || explained) {
		f.options.Logger.Warn(err.Error(), "path", f.pathOf(n, name), "errno", errnoName(errno))
	}
	return fuse.Status(errno)
}

func (f *filesystem) warn(n *node, message string) {
	f.options.Logger.Warn(message, "path", f.pathOf(n, ""))
}

func (f *filesystem) pathOf(n *node, name string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return path.Join(f.path(n), name)
}

func errnoName(errno unix.Errno) string {
	if errno == unix.EOPNOTSUPP { // which shares its number with ENOTSUP
		return "EOPNOTSUPP"
	}
	return unix.ErrnoName(errno)
}
