// Package mount serves a program's own catalogs as a read-only filesystem. It puts together the index,
// the tree and the FUSE adapter, and polls the catalogs, so that they need do nothing to stay fresh.
package mount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/moby/sys/mountinfo"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/fs"
	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/internal/fusemount"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/warehouse"
)

// These are the command's defaults too.
const (
	defaultPoll = 5 * time.Second
	listingTTL  = 5 * time.Minute
	maxListings = 250 << 20
	maxDerived  = 10 << 30
	maxRowText  = 1 << 30
)

// exitWait bounds Close, since a mount is served for as long as another mount namespace has it.
const exitWait = 2 * time.Second

// Options says what to serve. It needs Catalogs and Roots.
type Options struct {
	// Catalogs are the directories at the top of the mount, by name. Each is read as a catalog.Catalog,
	// and as catalog.Partitions, catalog.Views and catalog.Functions if it is those.
	Catalogs map[string]catalog.Catalog
	// Roots are the directories that tables may be in. Any other location is refused.
	Roots []string
	// Formats are the tables with a log that are read, such as delta.Format(). The others are refused.
	Formats []indexer.Format
	// Poll is how often a catalog is asked again about what is in use. The default is 5 s.
	Poll time.Duration
	// CacheDir keeps rewritten files and rows as text. The default is a temporary directory, which goes with the mount.
	CacheDir string
	// Logger gets the reason for each request that fails. The default is slog's.
	Logger *slog.Logger
}

// Server is a mount that answers. The process that serves it must not use it: that can deadlock.
type Server struct {
	mountpoint string
	mountID    int
	done       chan struct{}
	cleanups   []func()
}

// Start mounts at a directory that is empty, or that it makes.
func Start(mountpoint string, options Options) (_ *Server, err error) {
	if len(options.Catalogs) == 0 || len(options.Roots) == 0 {
		return nil, errors.New("there is nothing to mount: set the options Catalogs and Roots")
	}
	s := &Server{done: make(chan struct{})}
	if s.mountpoint, err = prepare(mountpoint); err != nil {
		return nil, err
	}
	options.Poll, options.Logger = cmp.Or(options.Poll, defaultPoll), cmp.Or(options.Logger, slog.Default())
	served, err := s.serve(options)
	if err != nil {
		s.cleanUp()
		return nil, err
	}
	s.mountID = topmostMount(s.mountpoint)
	go func() {
		<-served.Done()
		s.cleanUp()
	}()
	return s, nil
}

// prepare returns the mountpoint's real path.
func prepare(mountpoint string) (string, error) {
	path, err := filepath.Abs(mountpoint)
	if err = cmp.Or(err, os.MkdirAll(path, 0o755)); err != nil {
		return "", fmt.Errorf("cannot mount at %s: %w: name a directory, and unmount any dead mount there", mountpoint, err)
	}
	dir, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = dir.Close() }()
	if _, err := dir.Readdirnames(1); !errors.Is(err, io.EOF) {
		return "", cmp.Or(err, fmt.Errorf("cannot mount at %s, as that would hide what is in it: name an empty directory", mountpoint))
	}
	return filepath.EvalSymlinks(path)
}

func (s *Server) serve(options Options) (*fs.Server, error) {
	index, err := s.newIndex(options)
	if err != nil {
		return nil, err
	}
	poller := remote.NewPoller(options.Poll)
	s.cleanups = append(s.cleanups, poller.Close)
	loaders := map[string]catalog.Loader{}
	for name, c := range options.Catalogs {
		if c == nil {
			return nil, fmt.Errorf("the catalog %s is nil: give it a value, or leave it out", name)
		}
		wrapped := polled{c, poller.Server("the catalog "+name, 0)}
		loaders[name] = func(context.Context) (catalog.Catalog, error) { return wrapped, nil }
	}
	catalogs, err := catalog.NewManager(loaders, slices.Min(slices.Collect(maps.Keys(loaders))))
	if err != nil {
		return nil, err
	}
	t := tree.New(catalogs, index, tree.Options{ReadOnly: true, Logger: options.Logger})
	return fs.Mount(s.mountpoint, t, fs.Options{Source: fusemount.Subtype, Poll: options.Poll, Logger: options.Logger})
}

func (s *Server) newIndex(options Options) (*indexer.Index, error) {
	var roots []string
	for _, root := range options.Roots {
		if root == "" || warehouse.IsObject(root) {
			return nil, fmt.Errorf("the root %q is not a directory's path: name one on a local or network filesystem", root)
		}
		root, err := filepath.Abs(root)
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
	private, err := os.MkdirTemp("", "catfs-")
	if err != nil {
		return nil, err
	}
	s.cleanups = append(s.cleanups, func() { _ = os.RemoveAll(private) })
	cookies := filepath.Join(private, "cookies")
	if err := os.Mkdir(cookies, 0o700); err != nil {
		return nil, err
	}
	index, err := indexer.New(warehouse.NewLocal(roots, s.mountpoint), indexer.Options{
		MaxBytes: maxListings, TTL: listingTTL, Poll: options.Poll, MaxWatches: -1, PrivateDir: cookies, Logger: options.Logger,
	}, false)
	if err != nil {
		return nil, err
	}
	s.cleanups = append(s.cleanups, index.Close)
	index.ReadLogs(cmp.Or(options.CacheDir, filepath.Join(private, "cache")), maxDerived, options.Formats...)
	index.LimitRowText(maxRowText)
	return index, nil
}

// Done is closed once the mount has been unmounted, by anyone, and has let go of all that it held.
func (s *Server) Done() <-chan struct{} { return s.done }

// Close unmounts. A mount that is in use is detached: its open files work until they are closed, or this process ends.
func (s *Server) Close() error {
	select {
	case <-s.done:
		return nil
	default:
	}
	if topmostMount(s.mountpoint) != s.mountID {
		return nil // it was detached, and the path may now be another mount's
	}
	err := fusemount.Unmount(s.mountpoint, false)
	if errors.Is(err, fusemount.ErrBusy) {
		return fusemount.Unmount(s.mountpoint, true)
	}
	if err == nil {
		select {
		case <-s.done:
		case <-time.After(exitWait):
		}
	}
	return err
}

// topmostMount returns the id of what is mounted at a path, or 0.
func topmostMount(path string) int {
	mounts, _ := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) { return m.Mountpoint != path, false })
	if len(mounts) == 0 {
		return 0
	}
	return mounts[len(mounts)-1].ID
}

func (s *Server) cleanUp() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	close(s.done)
}
