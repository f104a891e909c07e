package fs

import (
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

const (
	// forever is the timeout of all that is taken back by a notification.
	forever = 365 * 24 * time.Hour
	// A directory's attributes are only leased. The kernel checks them on every
	// path, so that is what stops a mount whose server has died from serving old
	// listings. Partitions are too many to renew as often as what is above them.
	shortLease = time.Second
	longLease  = 10 * time.Minute

	catalogDepth = 1
	tableDepth   = 3

	blockSize = 4096
)

func (f *filesystem) fillEntry(out *fuse.EntryOut, n *node) {
	out.NodeId = n.id
	out.SetAttrTimeout(f.fillAttr(&out.Attr, n))
	if !n.volatile && !n.detached && f.keepsNames() && len(n.parent.dir.drafts[n.name]) == 0 {
		out.SetEntryTimeout(forever)
	}
}

// keepsNames reports whether the kernel may find a name without asking. In a shared mount, each lookup checks who asks.
func (f *filesystem) keepsNames() bool { return !f.options.NoKernelCache && !f.tree.IsShared() }

// fillAttr returns how long the kernel may keep the attributes.
func (f *filesystem) fillAttr(out *fuse.Attr, n *node) time.Duration {
	// One link tells find that a directory's count says nothing of its subdirectories.
	*out = fuse.Attr{
		Ino: n.ino, Mode: n.info.Mode, Nlink: 1, Owner: fuse.Owner{Uid: n.info.UID, Gid: n.info.GID},
		Size: uint64(n.info.Size), Blocks: uint64(n.info.Size+511) / 512, Blksize: blockSize,
	}
	modified, changed := time.Unix(0, n.shownMtime()), time.Unix(0, n.info.Ctime)
	out.SetTimes(&modified, &modified, &changed)
	if n.isDraft {
		out.Blksize = maxWrite // which cp and others take as the size to write in
	}
	if n.removed {
		out.Nlink = 0
	}
	switch {
	case f.options.NoKernelCache, len(n.writers) > 0, n.detached && !n.volatile, n.isDraft:
		return 0
	case n.dir == nil:
		return forever
	// A directory's times change with no event in its parent, so they hold only once it is watched itself.
	case !n.dir.statted:
		return 0
	case n.depth() <= tableDepth:
		return n.bound(shortLease)
	}
	return n.bound(longLease)
}

func (n *node) depth() (depth int) {
	for ; n.parent != nil; n = n.parent {
		depth++
	}
	return depth
}

func (n *node) shownMtime() int64 {
	if n.dir != nil {
		return n.info.Mtime + n.dir.nudge
	}
	return n.info.Mtime
}
