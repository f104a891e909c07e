package warehouse

import (
	"errors"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// roots are the places that a store is confined to. One that is a symlink may be made or moved at any
// time, so it is followed anew for each path. But its disk may hang, so it is followed only when need be.
type roots struct {
	paths []string
	led   *sync.Map // where each led when it was last followed; shared with earlier roots, as a request may span a change
}

// hold goes by names alone.
func (r *roots) hold(path string) bool {
	return slices.ContainsFunc(r.paths, func(root string) bool { return Within(root, path) })
}

func (r *roots) hasLedAbove(root, path string) bool {
	target, followed := r.led.Load(root)
	return followed && Within(target.(string), path)
}

// SetRoots changes the roots, and returns those before. A cache of this store must then be told.
func (s *Local) SetRoots(paths []string) (before []string) {
	old := s.roots.Load()
	s.roots.Store(&roots{paths: paths, led: old.led})
	return old.paths
}

// Allows reports whether a path with no symlink in it is inside the roots.
func (s *Local) Allows(path string) bool {
	if IsObject(path) {
		return s.Objects().Root(path) != ""
	}
	return path != s.mountpoint && s.allows(path, path, nil)
}

// AllowsAbove is Allows for what lies above a path that has just been resolved. It looks at no disk, and so knows only the roots that have been used.
func (s *Local) AllowsAbove(path string) bool {
	if IsObject(path) {
		return s.Allows(path)
	}
	r := s.roots.Load()
	return path != s.mountpoint && slices.ContainsFunc(r.paths, func(root string) bool { return Within(root, path) || r.hasLedAbove(root, path) })
}

// RequireBelowRoots refuses to have a missing directory made if it is a root. Its disk may only be away,
// and an empty one in its place would hide that, and keep it from returning.
func (s *Local) RequireBelowRoots(path string) error {
	r := s.roots.Load()
	for _, root := range r.paths {
		if target, _ := r.led.Load(root); path == root || path == target {
			return Refuse(unix.EIO, "%s does not exist, and catfs does not make a warehouse or an allowed root: create it, or bring it back", path)
		}
	}
	return nil
}

// allows is for the target that a path was found to lead to.
func (s *Local) allows(target, path string, visit func(string)) bool {
	r := s.roots.Load()
	if r.hold(target) { // target has no symlink in it, so neither has that root
		return true
	}
	var likely, others []string
	for _, root := range r.paths {
		switch {
		case IsObject(root):
		case Within(root, path), r.hasLedAbove(root, target):
			likely = append(likely, root)
		default:
			others = append(others, root)
		}
	}
	return slices.ContainsFunc(append(likely, others...), func(root string) bool {
		resolved, _, err := s.walkLinks(root, visit)
		if errors.Is(err, ErrOutsideRoots) {
			r.led.Delete(root)
			return false
		}
		r.led.Store(root, resolved)
		return Within(resolved, target)
	})
}
