package warehouse

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/internal/remote"
)

// Local is the Store of local and network filesystems. It caches nothing, and hands paths on S3 to its Objects.
type Local struct {
	roots      *atomic.Pointer[roots] // shared with the stores that WithObjects gives
	mountpoint string
	objects    Objects
}

// NewLocal returns a store confined to some paths, which are clean, absolute and need not
// exist yet. It never enters mountpoint: a server that used its own mount could deadlock.
func NewLocal(paths []string, mountpoint string) *Local {
	s := &Local{roots: new(atomic.Pointer[roots]), mountpoint: mountpoint}
	s.roots.Store(&roots{paths: paths, led: &sync.Map{}})
	return s
}

// Mountpoint returns the directory that the store keeps out of.
func (s *Local) Mountpoint() string { return s.mountpoint }

// Unconfined returns a store that may go anywhere but into the mount.
func (s *Local) Unconfined() *Local { return NewLocal([]string{"/"}, s.mountpoint) }

// List implements Store.
func (s *Local) List(ctx context.Context, dir string) (*Listing, error) {
	if IsObject(dir) {
		return s.Objects().List(remote.Uncached(ctx), dir)
	}
	return s.Relist(dir, nil, nil, nil)
}

// Relist is List, but takes from previous, if there is one, what it says of
// the entries that are not in changed. It follows symlinks as Follow does.
func (s *Local) Relist(dir string, previous *Listing, changed Changes, visit func(path string)) (*Listing, error) {
	// A name that vanishes between getdents and stat may have been renamed to
	// one that getdents missed, so the directory is read again.
	for attempt := 1; ; attempt++ {
		listing, vanished, err := s.readOnce(dir, previous, changed, visit)
		if err != nil {
			return nil, &fs.PathError{Op: "list", Path: dir, Err: err}
		}
		if !vanished || attempt == 3 {
			return listing, nil
		}
	}
}

func (s *Local) readOnce(dir string, previous *Listing, changed Changes, visit func(string)) (_ *Listing, vanished bool, _ error) {
	fd, self, err := openReal(dir, unix.O_DIRECTORY)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = unix.Close(fd) }()
	if previous != nil && previous.ino != self.Ino {
		previous = nil
	}
	if updated := patch(fd, previous, changed); updated != nil {
		return updated, false, nil
	}
	names, err := readNames(fd)
	if err != nil {
		return nil, false, err
	}
	entries := make([]Entry, 0, len(names))
	for _, name := range names {
		if _, isChanged := changed[name]; !isChanged && previous != nil {
			if e, ok := previous.Lookup(name); ok && e.Link == nil {
				entries = append(entries, e)
				continue
			}
		}
		switch e, err := s.readEntry(fd, dir, name, visit); {
		case err == nil:
			entries = append(entries, e)
		case errors.Is(err, unix.ENOENT):
			vanished = true
		default:
			return nil, false, err
		}
	}
	return newListing(dir, self.Ino, entries), vanished, nil
}

func (s *Local) readEntry(fd int, dir, name string, visit func(string)) (Entry, error) {
	if s.isMountpoint(dir, name) {
		return Entry{Name: name, Link: &Link{Target: s.mountpoint, Err: s.errMountpoint()}}, nil
	}
	info, err := statAt(fd, name)
	e := Entry{Name: name, Info: info}
	if err == nil && info.isSymlink() {
		e.Link = &Link{}
		e.Link.Target, e.Info, e.Link.Err = s.Follow(Join(dir, name), visit)
	}
	return e, err
}

func (s *Local) isMountpoint(dir, name string) bool {
	return len(dir)+len(name)+1 >= len(s.mountpoint) && Within(dir, s.mountpoint) && Join(dir, name) == s.mountpoint
}

var direntBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// readNames returns a directory's names, sorted. A rename during the read can
// show a name twice.
func readNames(fd int) ([]string, error) {
	buffer := direntBuffers.Get().(*[32 << 10]byte)
	defer direntBuffers.Put(buffer)
	names := make([]string, 0, 64)
	for {
		n, err := retryInterrupted(func() (int, error) { return unix.Getdents(fd, buffer[:]) })
		if err != nil {
			return nil, err
		}
		if n == 0 {
			slices.Sort(names)
			return slices.Compact(names), nil
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

// Stat describes path itself, without following a final symlink.
func Stat(path string) (Info, error) {
	if err := RequireOnDisk(path); err != nil {
		return Info{}, err
	}
	info, err := statAt(unix.AT_FDCWD, path)
	if err != nil {
		return Info{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return info, nil
}

func statAt(fd int, name string) (Info, error) {
	var st unix.Stat_t
	_, err := retryInterrupted(func() (int, error) { return 0, unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW) })
	return infoOf(&st), err
}

// retryInterrupted repeats a system call that one of the Go runtime's signals
// cut short, as happens on network and FUSE filesystems.
func retryInterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
