// Package fs serves a tree through FUSE.
//
// The kernel keeps what it is told, and answers warm requests itself.
// The server remembers what it told, and takes back exactly what has changed.
package fs

import (
	"container/list"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/internal/fusemount"
)

// Options configures a mount. The zero value of each switch is the fast setting.
type Options struct {
	// Source is shown by mount and df. statfs describes the disk that this path is on.
	Source string
	// Name, if set, is shown in place of Source.
	Name string
	// NoKernelCache makes the kernel ask for every name, attribute and listing.
	NoKernelCache bool
	// NoPassthrough sends every read through the page cache and the server.
	NoPassthrough bool
	// NoDirectMount mounts with fusermount3, without first trying mount(2).
	NoDirectMount bool
	// NoExec forbids running programs from the mount.
	NoExec bool
	// MaxInodes bounds the files, directories and missing names that the kernel keeps. 0 is 250,000.
	MaxInodes int
	// Poll is how often the catalogs on servers are asked again.
	Poll time.Duration
	// Logger gets a warning, with a "path" attribute, for each refused request.
	Logger *slog.Logger
}

// filesystem implements the FUSE requests. It uses go-fuse's raw API, because a
// node there costs a quarter of the memory, and OPENDIR can be declined.
type filesystem struct {
	fuse.RawFileSystem // answers ENOSYS

	tree        *tree.Tree
	options     Options
	mountpoint  string
	kernel      *fuse.Server
	passthrough atomic.Bool
	pageDrops   atomic.Uint64
	counters    counters
	canPrune    bool

	mu    sync.Mutex // guards what follows, and every node; never held across I/O
	nodes nodeTable
	work  barrier
	// misses counts those of all directories.
	misses int
	// byRecency holds the nodes of directories, the least recently asked about first.
	byRecency list.List
	pruning   bool
	// fruitless counts the directories that were pruned since anything last came or went.
	fruitless int
	// handles holds the opens for writing. An open for reading has the handle 0.
	handles map[uint64]*handle
	// reopens is kept here, as the kernel may forget the directory before it asks again.
	reopens map[reopen]reopening
	// clock orders changes among calls, and numbers handles.
	clock uint64
	// moved is signalled when a directory has been renamed.
	moved sync.Cond
}

const rootID = fuse.FUSE_ROOT_ID

// counters leave out generated files. Otherwise reading status.json would
// change it, and cp refuses a file that is replaced while it is being copied.
type counters struct {
	lookup, getattr, readdir, open, read, passthrough, notifications atomic.Uint64
}

func (n *node) count(counter *atomic.Uint64) {
	if !n.volatile {
		counter.Add(1)
	}
}

func newFilesystem(t *tree.Tree, mountpoint string, options Options) *filesystem {
	f := &filesystem{
		RawFileSystem: fuse.NewDefaultRawFileSystem(),
		tree:          t, options: options, mountpoint: mountpoint,
		handles: map[uint64]*handle{}, reopens: map[reopen]reopening{},
	}
	f.moved.L = &f.mu
	f.nodes.add(&node{ino: rootID, lookups: 1, dir: &directory{Dir: t.Root()}})
	return f
}

func (f *filesystem) String() string { return fusemount.Subtype }

func (f *filesystem) Init(kernel *fuse.Server) {
	f.kernel, f.canPrune = kernel, supportsPruning(kernel)
	f.passthrough.Store(!f.options.NoPassthrough && kernel.KernelSettings().Flags64()&fuse.CAP_PASSTHROUGH != 0 && mayPassThrough(kernel))
}

func (f *filesystem) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	*out = fuse.StatfsOut{Bsize: blockSize, Frsize: blockSize, NameLen: unix.NAME_MAX}
	// With the warehouse gone, df shows no space rather than failing for the other catalogs too.
	var disk unix.Statfs_t
	if unix.Statfs(f.options.Source, &disk) == nil {
		out.Bsize, out.Frsize = uint32(disk.Bsize), uint32(disk.Frsize)
		out.Blocks, out.Bfree, out.Bavail = disk.Blocks, disk.Bfree, disk.Bavail
		out.Files, out.Ffree = disk.Files, disk.Ffree
	}
	return fuse.OK
}

// Server is a mounted tree.
type Server struct {
	fs     *filesystem
	served chan struct{}
}

// Done is closed once the tree is unmounted and its last request answered.
func (s *Server) Done() <-chan struct{} { return s.served }

// DropPages makes the next open of each file read it again. A write through a memory map may move no time, and so go unnoticed.
func (s *Server) DropPages() { s.fs.pageDrops.Add(1) }

// Stats says how much the kernel holds and how often it has had to ask.
type Stats struct {
	Inodes int
	// Passthrough means that the kernel reads large files straight from the disk.
	Passthrough bool
	// Requests counts requests by name.
	Requests         map[string]uint64
	PassthroughOpens uint64
	Notifications    uint64
}

// Stats returns the counters.
func (s *Server) Stats() Stats {
	s.fs.mu.Lock()
	defer s.fs.mu.Unlock()
	c := &s.fs.counters
	return Stats{
		Inodes: s.fs.nodes.lasting, Passthrough: s.fs.passthrough.Load(),
		Requests: map[string]uint64{
			"lookup": c.lookup.Load(), "getattr": c.getattr.Load(), "readdir": c.readdir.Load(),
			"open": c.open.Load(), "read": c.read.Load(),
		},
		PassthroughOpens: c.passthrough.Load(), Notifications: c.notifications.Load(),
	}
}
