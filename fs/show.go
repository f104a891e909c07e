package fs

import "strings"

// Show makes the kernel look again at a path below the mountpoint, which a command has made, removed or
// renamed. Unlike Flush, it does not wait for the rest of that directory to be compared.
func (s *Server) Show(path string) {
	f := s.fs
	f.mu.Lock()
	parent, names := f.nodes.get(rootID), strings.Split(path, "/")
	for len(names) > 1 {
		child := parent.dir.children[names[0]]
		if child == nil || child.dir == nil {
			break
		}
		parent, names = child, names[1:]
	}
	companions := parent.companionsOf(names[0])
	f.mu.Unlock()
	f.kernel.EntryNotify(parent.id, names[0])
	f.expireNames(companions)
	f.dropListing(parent)
}
