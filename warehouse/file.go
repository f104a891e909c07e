package warehouse

import (
	"errors"
	"io"

	"golang.org/x/sys/unix"
)

// File is an open file. It is a bare descriptor because
// os.File costs two more system calls on every open.
type File struct {
	fd     int
	object *openObject // set, with no descriptor, for a file on S3
}

// Open opens for reading a file whose path came from Resolve or from a Listing.
func (s *Local) Open(path string) (*File, Info, error) { return s.OpenListed(path, Info{}, nil) }

func openReal(path string, flags int) (int, Info, error) {
	fd, err := openNoSymlinks(path, flags)
	if err != nil {
		return -1, Info{}, err
	}
	info, err := (&File{fd: fd}).Stat()
	if err != nil {
		_ = unix.Close(fd)
		return -1, Info{}, err
	}
	return fd, info, nil
}

// openNoSymlinks opens a path that held no symlink when it was checked against the
// roots, and fails with ELOOP if one has been slipped in since.
func openNoSymlinks(path string, flags int) (int, error) {
	if err := RequireOnDisk(path); err != nil {
		return -1, err
	}
	flags |= unix.O_CLOEXEC
	fd, err := retryInterrupted(func() (int, error) {
		return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_SYMLINKS})
	})
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
		// Before Linux 5.6, and under some seccomp profiles, only the last name is guarded.
		return retryInterrupted(func() (int, error) { return unix.Open(path, flags|unix.O_NOFOLLOW, 0) })
	}
	return fd, err
}

// Fd returns the descriptor, which is valid until Close. It is -1 for a file on S3.
func (f *File) Fd() int { return f.fd }

// Stat describes the open file as it is now.
func (f *File) Stat() (Info, error) {
	if f.object != nil {
		return f.object.info, nil
	}
	var st unix.Stat_t
	_, err := retryInterrupted(func() (int, error) { return 0, unix.Fstat(f.fd, &st) })
	return infoOf(&st), err
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	if f.object != nil {
		return f.object.ReadAt(p, offset)
	}
	total := 0
	for total < len(p) {
		n, err := retryInterrupted(func() (int, error) { return unix.Pread(f.fd, p[total:], offset+int64(total)) })
		if err != nil {
			return total, err
		}
		if n == 0 {
			return total, io.EOF
		}
		total += n
	}
	return total, nil
}

// Close releases the descriptor. Call it once.
func (f *File) Close() error {
	if f.object != nil {
		return f.object.Close()
	}
	return unix.Close(f.fd)
}

// OpenPath opens for reading a regular file at a clean, absolute path that a table's metadata gave, and says where that led.
func (s *Local) OpenPath(path string) (file *File, resolved string, info Info, err error) {
	resolved, err = path, unix.ELOOP
	if IsObject(path) || (s.mountpoint == "" || !Within(s.mountpoint, path)) && s.roots.Load().hold(path) {
		file, info, err = s.Open(path)
	}
	if errors.Is(err, unix.ELOOP) {
		if resolved, _, err = s.Follow(path, nil); err == nil {
			file, info, err = s.Open(resolved)
		}
	}
	return file, resolved, info, err
}
