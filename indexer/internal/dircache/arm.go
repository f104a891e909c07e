package dircache

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/warehouse"
)

// watchState says how changes inside a node are noticed.
type watchState uint8

const (
	unarmed watchState = iota
	watched
	polled
	absent // not a directory: its parent reports when that changes
)

// identity tells one directory from another. It is zero for anything else.
type identity struct{ dev, ino uint64 }

// probed is what a look at a path found.
type probed struct {
	identity   identity
	absent     bool
	pollReason string
}

// silentFilesystems accept a watch but miss what other machines or processes change.
var silentFilesystems = map[uint32]string{
	unix.NFS_SUPER_MAGIC: "NFS", unix.SMB_SUPER_MAGIC: "SMB", unix.SMB2_SUPER_MAGIC: "SMB",
	unix.CIFS_SUPER_MAGIC: "SMB", unix.FUSE_SUPER_MAGIC: "FUSE", unix.V9FS_MAGIC: "9P",
	unix.CEPH_SUPER_MAGIC: "Ceph", unix.AFS_SUPER_MAGIC: "AFS", unix.AFS_FS_MAGIC: "AFS",
	unix.CODA_SUPER_MAGIC: "Coda", unix.OCFS2_SUPER_MAGIC: "OCFS2",
	0x01161970: "GFS2", 0x0BD00BD0: "Lustre", 0x47504653: "GPFS", 0x19830326: "BeeGFS",
	0x786F4256: "VirtualBox shared folders",
}

func probe(path string) probed {
	var st unix.Stat_t
	var fs unix.Statfs_t
	err := unix.Lstat(path, &st)
	if warehouse.IsMissing(err) || err == nil && st.Mode&unix.S_IFMT != unix.S_IFDIR {
		return probed{absent: true}
	}
	if err == nil {
		err = unix.Statfs(path, &fs)
	}
	found := probed{identity: identity{st.Dev, st.Ino}}
	if err != nil {
		found.pollReason = "it cannot be examined: " + err.Error()
	} else if name, silent := silentFilesystems[uint32(fs.Type)]; silent {
		found.pollReason = "it is on " + name + ", which does not report changes"
	}
	return found
}

// arm makes sure that changes to n and its ancestors will be noticed. It works
// from the top down, so that a swap during the work is reported by the level above.
func (c *Cache) arm(n *node) {
	c.mu.Lock()
	defer c.unlock()
	for {
		var top *node
		for at := n; at != nil; at = at.parent {
			if at.state == unarmed {
				top = at
			}
		}
		if top == nil || c.nodes[n.path] != n {
			return
		}
		resets := top.resets
		c.unlock()
		found := probe(top.path) // may block on a network filesystem
		c.mu.Lock()
		if top.state == unarmed && top.resets == resets {
			c.watch(top, found)
		}
	}
}

// watch starts watching n, or polling it if that cannot be done.
func (c *Cache) watch(n *node, found probed) {
	n.identity, n.checked, n.pollReason = found.identity, time.Now(), found.pollReason
	if found.absent {
		n.state = absent
		return
	}
	defer c.noteDue(n)
	if n.pollReason == "" {
		n.pollReason = c.addWatch(n)
	}
	if n.pollReason == "" {
		n.state, c.watching[n.identity] = watched, n
		return
	}
	n.state = polled
	if n.inUse() && !c.warned[n.pollReason] && n.pollReason != reasonMoved {
		c.warned[n.pollReason] = true
		c.options.Logger.Warn("polling every "+c.options.Poll.String()+" instead of watching, because "+n.pollReason, "path", n.path)
	}
}

const reasonMoved = "it was being moved"

// addWatch returns why n cannot be watched, or nothing.
func (c *Cache) addWatch(n *node) string {
	// inotify has one watch for each directory, however many paths lead to it.
	if other := c.watching[n.identity]; other != nil {
		if probe(other.path).identity == n.identity {
			return "it is also mounted at another path"
		}
		c.reset(other) // renamed, and the event is still on its way
	}
	if limit := c.options.MaxWatches; limit >= 0 && len(c.watching) >= limit {
		return "cache.max_watches is reached: raise it"
	}
	switch err := c.watcher.add(n.path); {
	case err == nil:
		return ""
	case errors.Is(err, unix.ENOSPC):
		return "the inotify watch limit is reached: raise the sysctl fs.inotify.max_user_watches"
	case errors.Is(err, unix.EMFILE):
		return "the inotify instance limit is reached: raise the sysctl fs.inotify.max_user_instances"
	case warehouse.IsMissing(err):
		return reasonMoved
	default:
		return "it cannot be watched: " + err.Error()
	}
}

func (c *Cache) disarm(n *node) {
	if n.state == watched {
		c.watcher.remove(n.path)
		delete(c.watching, n.identity)
	}
	n.state = unarmed
	n.resets++
}
