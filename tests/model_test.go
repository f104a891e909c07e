package tests

import (
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// model is the reference for the mount: each path below a catalog, to its content.
type model map[string]string

const aDirectory = "/"

func depthOf(p string) int { return strings.Count(p, "/") + 1 }

func isHiddenName(name string) bool { return name[0] == '.' || name[0] == '_' }

func isHiddenPath(p string) bool {
	return slices.ContainsFunc(strings.Split(p, "/")[min(2, depthOf(p)):], isHiddenName)
}

func checksumOf(p string) string { return path.Dir(p) + "/." + path.Base(p) + ".crc" }

func isBelow(dir, p string) bool { return strings.HasPrefix(p, dir+"/") }

func (m model) has(p string) bool { return m[p] != "" }

// reach is what the kernel says of the directories above a path.
func (m model) reach(p string) unix.Errno {
	parent := path.Dir(p)
	if parent == "." {
		return 0
	}
	switch errno := m.reach(parent); {
	case errno != 0:
		return errno
	case !m.has(parent):
		return unix.ENOENT
	case m[parent] != aDirectory:
		return unix.ENOTDIR
	}
	return 0
}

func (m model) list(dir string) (names []string) {
	for p := range m {
		if path.Dir(p) == dir && (isHiddenPath(dir) || !isHiddenPath(p)) {
			names = append(names, path.Base(p))
		}
	}
	slices.Sort(names)
	return names
}

func (m model) removeAll(root string) {
	maps.DeleteFunc(m, func(p, _ string) bool { return p == root || isBelow(root, p) })
}

func (m model) dropChecksum(p string) {
	if !isHiddenPath(p) {
		delete(m, checksumOf(p))
	}
}

func isValidObject(p string) bool {
	return depthOf(p) > 2 || path.Base(p) == strings.ToLower(path.Base(p))
}

func (m model) mkdir(p string) unix.Errno {
	switch {
	case m.has(p):
		return unix.EEXIST
	case !isValidObject(p):
		return unix.EINVAL
	}
	m[p] = aDirectory
	return 0
}

func (m model) rmdir(p string) unix.Errno {
	switch {
	case !m.has(p):
		return unix.ENOENT
	case m[p] != aDirectory:
		return unix.ENOTDIR
	case len(m.list(p)) > 0:
		return unix.ENOTEMPTY
	}
	m.removeAll(p)
	return 0
}

func (m model) unlink(p string) unix.Errno {
	switch {
	case !m.has(p):
		return unix.ENOENT
	case m[p] == aDirectory:
		return unix.EISDIR
	}
	delete(m, p)
	m.dropChecksum(p)
	return 0
}

func (m model) write(p, text string, appending bool) unix.Errno {
	switch {
	case m[p] == aDirectory:
		return unix.EISDIR
	case depthOf(p) <= 2:
		return unix.EPERM
	case m.has(p):
		m.dropChecksum(p)
	}
	if appending {
		text = m[p] + text
	}
	m[p] = text
	return 0
}

func (m model) checkRename(from, to string) unix.Errno {
	isDir, ontoDir := m[from] == aDirectory, m[to] == aDirectory
	switch {
	case !m.has(from):
		return unix.ENOENT
	case from == to:
		return 0
	case isBelow(from, to):
		return unix.EINVAL
	case isBelow(to, from):
		return unix.ENOTEMPTY
	case m.has(to) && isDir && !ontoDir:
		return unix.ENOTDIR
	case !isDir && ontoDir:
		return unix.EISDIR
	case min(depthOf(from), 3) != min(depthOf(to), 3):
		return unix.EPERM
	case depthOf(to) <= 2 && !isValidObject(to):
		return unix.EINVAL
	case depthOf(to) <= 2 && ontoDir:
		return unix.EEXIST
	case ontoDir && len(m.list(to)) > 0:
		return unix.ENOTEMPTY
	}
	return 0
}

func (m model) rename(from, to string) unix.Errno {
	if errno := m.checkRename(from, to); errno != 0 || from == to {
		return errno
	}
	hasChecksum := m[from] != aDirectory && !isHiddenPath(from) && m.has(checksumOf(from)) && checksumOf(from) != to
	if m.has(to) && m[to] != aDirectory && checksumOf(to) != from {
		m.dropChecksum(to)
	}
	if m.move(from, to); hasChecksum {
		m.move(checksumOf(from), checksumOf(to))
	}
	return 0
}

func (m model) move(from, to string) {
	m.removeAll(to)
	for p, content := range maps.Clone(m) {
		if p == from || isBelow(from, p) {
			delete(m, p)
			m[to+p[len(from):]] = content
		}
	}
}

// listedFiles is what a tag of a table holds.
func (m model) listedFiles(table string) model {
	files := model{}
	for p, content := range m {
		if isBelow(table, p) && content != aDirectory && !isHiddenPath(p) {
			files[p[len(table)+1:]] = content
		}
	}
	return files
}
