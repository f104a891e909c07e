package warehouse

import (
	"errors"
	"io"
	"io/fs"
	"strconv"

	"golang.org/x/sys/unix"
)

// Attrs is a change of attributes. What is nil stays. Times are Unix nanoseconds.
type Attrs struct {
	Mode, UID, GID *uint32
	Size, Mtime    *int64
}

// Beyond returns the part of the change that info does not have already.
func (a Attrs) Beyond(info Info) Attrs {
	return Attrs{
		Mode: unless(a.Mode, info.Mode&^unix.S_IFMT), UID: unless(a.UID, info.UID), GID: unless(a.GID, info.GID),
		Size: unless(a.Size, info.Size), Mtime: unless(a.Mtime, info.Mtime),
	}
}

func unless[T comparable](wanted *T, present T) *T {
	if wanted != nil && *wanted == present {
		return nil
	}
	return wanted
}

// SetAttrs changes the attributes of the open file.
func (f *File) SetAttrs(a Attrs) error {
	if a.Size != nil {
		if _, err := retryInterrupted(func() (int, error) { return 0, unix.Ftruncate(f.fd, *a.Size) }); err != nil {
			return err
		}
		a.Size = nil
	}
	return setAttrs(f.fd, a)
}

// SetAttrs changes the owner, mode and time of a path, even one that cannot be opened.
func SetAttrs(path string, a Attrs) error {
	fd, err := openNoSymlinks(path, unix.O_PATH)
	if err == nil {
		err = setAttrs(fd, a)
		_ = unix.Close(fd)
	}
	if err != nil {
		return &fs.PathError{Op: "set the attributes of", Path: path, Err: err}
	}
	return nil
}

func setAttrs(fd int, a Attrs) error {
	// This path works for a descriptor that was opened with O_PATH, which fchmod does not.
	path := "/proc/self/fd/" + strconv.Itoa(fd)
	if a.UID != nil || a.GID != nil {
		if err := unix.Fchownat(fd, "", idOrSame(a.UID), idOrSame(a.GID), unix.AT_EMPTY_PATH); err != nil {
			return err
		}
	}
	if a.Mode != nil {
		if err := unix.Chmod(path, *a.Mode); err != nil {
			return err
		}
	}
	if a.Mtime != nil {
		return unix.UtimesNano(path, []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(*a.Mtime)})
	}
	return nil
}

func idOrSame(id *uint32) int {
	if id == nil {
		return -1
	}
	return int(*id)
}

// The extended attributes that hold POSIX ACLs.
const (
	AccessACL  = "system.posix_acl_access"
	DefaultACL = "system.posix_acl_default"
)

// ReadACL returns one of a path's ACLs, or nil if it has none.
func ReadACL(path, which string) ([]byte, error) {
	size, err := unix.Getxattr(path, which, nil)
	if errors.Is(err, unix.ENODATA) || errors.Is(err, unix.EOPNOTSUPP) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	acl := make([]byte, size)
	_, err = unix.Getxattr(path, which, acl)
	return acl, err
}

// SetAccess gives a file that was made elsewhere the access that it would have had in its place. acl may be nil.
func (f *File) SetAccess(owner Owner, mode uint32, acl []byte) error {
	err := unix.Fchown(f.fd, int(owner.UID), int(owner.GID))
	if err != nil && unlessUnprivileged(err) == nil {
		err = unlessUnprivileged(unix.Fchown(f.fd, -1, int(owner.GID)))
	}
	if err != nil {
		return err
	}
	if acl != nil {
		if err := unix.Fsetxattr(f.fd, AccessACL, acl, 0); err != nil {
			return err
		}
	} else {
		_ = unix.Fremovexattr(f.fd, AccessACL) // one that it inherited where it was made
	}
	return unix.Fchmod(f.fd, mode)
}

// WriteAt implements io.WriterAt.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	total := 0
	for total < len(p) {
		n, err := retryInterrupted(func() (int, error) { return unix.Pwrite(f.fd, p[total:], offset+int64(total)) })
		if err != nil {
			return total, err
		}
		total += n
	}
	return total, nil
}

// CopyFrom fills a new file with the first size bytes of source. Where the filesystem can, the two share blocks.
func (f *File) CopyFrom(source *File, size int64) error {
	var from, to int64
	for from < size {
		if n, err := unix.CopyFileRange(source.fd, &from, f.fd, &to, int(size-from), 0); err != nil || n == 0 {
			_, err = io.Copy(io.NewOffsetWriter(f, to), io.NewSectionReader(source, from, size-from))
			return err
		}
	}
	return nil
}

// Allocate is fallocate(2).
func (f *File) Allocate(mode uint32, offset, length int64) error {
	_, err := retryInterrupted(func() (int, error) { return 0, unix.Fallocate(f.fd, mode, offset, length) })
	return err
}

// Sync is fsync(2).
func (f *File) Sync() error {
	_, err := retryInterrupted(func() (int, error) { return 0, unix.Fsync(f.fd) })
	return err
}

// Lock is flock(2). The lock ends when the file is closed.
func (f *File) Lock(how int) error {
	_, err := retryInterrupted(func() (int, error) { return 0, unix.Flock(f.fd, how) })
	return err
}

// Shared reports whether the file has another name, as it does when a tag holds it.
func (f *File) Shared() (bool, error) {
	var st unix.Stat_t
	err := unix.Fstat(f.fd, &st)
	return st.Nlink > 1, err
}

// IsShared is File.Shared for a path.
func IsShared(path string) bool {
	var st unix.Stat_t
	return unix.Lstat(path, &st) == nil && st.Nlink > 1
}

// IsWritable reports whether the file was opened for writing.
func (f *File) IsWritable() bool {
	flags, err := unix.FcntlInt(uintptr(f.fd), unix.F_GETFL, 0)
	return err == nil && flags&unix.O_ACCMODE != unix.O_RDONLY
}

// Append writes at the end of the file, wherever other writers have brought that.
func (f *File) Append(p []byte) error {
	for len(p) > 0 {
		n, err := retryInterrupted(func() (int, error) { return unix.Pwritev2(f.fd, [][]byte{p}, 0, unix.RWF_APPEND) })
		if err != nil {
			return err
		}
		p = p[n:]
	}
	return nil
}

// RequireSameMount fails with EXDEV if nothing can be renamed between two directories. One that is missing passes.
func RequireSameMount(a, b string) error {
	var x, y unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, a, 0, unix.STATX_MNT_ID, &x) != nil || unix.Statx(unix.AT_FDCWD, b, 0, unix.STATX_MNT_ID, &y) != nil {
		return nil
	}
	if x.Mnt_id != y.Mnt_id || x.Dev_major != y.Dev_major || x.Dev_minor != y.Dev_minor {
		return &fs.PathError{Op: "write in", Path: b, Err: unix.EXDEV}
	}
	return nil
}

// SyncDir makes the names in a directory durable.
func SyncDir(path string) error {
	dir, _, err := OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
