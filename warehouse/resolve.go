package warehouse

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// maxSymlinks is the kernel's own limit for one path.
const maxSymlinks = 40

// Resolve implements Store.
func (s *Local) Resolve(ctx context.Context, path string) (string, Info, error) {
	if IsObject(path) {
		return s.resolveObject(ctx, path)
	}
	return s.Follow(path, nil)
}

// Follow is Resolve, and calls visit, if given, before it looks at each path on
// the way. The result can change only if one of those does.
func (s *Local) Follow(path string, visit func(path string)) (string, Info, error) {
	if IsObject(path) {
		return s.resolveObject(context.Background(), path)
	}
	target, info, err := s.walkLinks(path, visit)
	if errors.Is(err, unix.ELOOP) || errors.Is(err, ErrOutsideRoots) || s.allows(target, path, visit) {
		return target, info, err
	}
	err = fmt.Errorf("%s leads to %s, %w: add that place to allowed_roots, or remove the link", path, target, ErrOutsideRoots)
	if target == path {
		err = fmt.Errorf("%s is %w: add that place to allowed_roots", path, ErrOutsideRoots)
	}
	return target, Info{Mode: info.Mode & unix.S_IFMT}, err
}

// walkLinks resolves path one name at a time. On failure it still returns where
// the path would have led.
func (s *Local) walkLinks(path string, visit func(string)) (string, Info, error) {
	at, rest := "/", strings.Split(path, "/")
	for followed := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		if rest = rest[1:]; next == at && len(rest) > 0 {
			continue
		}
		if next == s.mountpoint {
			return next, Info{}, s.errMountpoint()
		}
		if visit != nil {
			visit(next)
		}
		info, err := Stat(next)
		switch {
		case err != nil:
			return filepath.Join(next, filepath.Join(rest...)), Info{}, err
		case !info.isSymlink() && len(rest) == 0:
			return next, info, nil
		case info.IsDir():
			at = next
			continue
		case !info.isSymlink():
			return next, Info{}, &fs.PathError{Op: "resolve", Path: path, Err: unix.ENOTDIR}
		}
		if followed++; followed > maxSymlinks {
			return next, Info{}, &fs.PathError{Op: "resolve", Path: path, Err: unix.ELOOP}
		}
		target, err := os.Readlink(next)
		if err != nil {
			return next, Info{}, err
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at, Info{}, &fs.PathError{Op: "resolve", Path: path, Err: unix.ENOENT}
}

func (s *Local) errMountpoint() error {
	return fmt.Errorf("%s is this mount, which is %w: link to the file's real location instead", s.mountpoint, ErrOutsideRoots)
}
