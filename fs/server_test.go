package fs

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/internal/fusemount"
	"github.com/catfs/catfs/warehouse"
)

// These tests need a catalog or a kernel that the real binary cannot be given, so the test binary serves the mount, in a child.
const (
	serveEnv     = "CATFS_TEST_SERVE"
	oldKernelEnv = "CATFS_TEST_OLD_KERNEL"
	testInodes   = 400
	patience     = 20 * time.Second
)

func TestMain(m *testing.M) {
	dir := os.Getenv(serveEnv)
	if dir == "" {
		os.Exit(m.Run())
	}
	if err := serve(dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(dir string) error {
	if os.Getenv(oldKernelEnv) != "" {
		supportsPruning = func(*fuse.Server) bool { return false }
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	index, err := indexer.New(warehouse.NewLocal([]string{dir + "/wh"}, ""),
		indexer.Options{MaxBytes: 1 << 20, Poll: time.Hour, MaxWatches: -1, PrivateDir: dir + "/private", Logger: log}, false)
	if err != nil {
		return err
	}
	catalogs, err := catalog.NewManager(map[string]catalog.Loader{
		"lake":   func(context.Context) (catalog.Catalog, error) { return faultyCatalog{dir}, nil },
		"faulty": func(context.Context) (catalog.Catalog, error) { panic("a bug in loading") },
	}, "lake")
	if err != nil {
		return err
	}
	t := tree.New(catalogs, index, tree.Options{ReadOnly: true, Logger: log})
	server, err := Mount(dir+"/mnt", t, Options{Source: dir, MaxInodes: testInodes, Logger: log})
	if err != nil {
		return err
	}
	for asked := bufio.NewScanner(os.Stdin); asked.Scan(); {
		server.fs.mu.Lock()
		fmt.Println(server.fs.held())
		server.fs.mu.Unlock()
	}
	return nil
}

// faultyCatalog has a table for each directory of a warehouse. A file TABLE.panic beside it makes loading that table panic.
type faultyCatalog struct{ dir string }

func (faultyCatalog) ListNamespaces(_ context.Context, parent catalog.Namespace) ([]catalog.Namespace, error) {
	if len(parent) > 0 {
		return nil, nil
	}
	return []catalog.Namespace{{"db"}}, nil
}

func (faultyCatalog) LoadNamespace(_ context.Context, name catalog.Namespace) (catalog.NamespaceInfo, error) {
	if len(name) != 1 || name[0] != "db" {
		return catalog.NamespaceInfo{}, catalog.ErrNoSuchNamespace
	}
	return catalog.NamespaceInfo{}, nil
}

func (c faultyCatalog) ListTables(context.Context, catalog.Namespace) (names []string, _ error) {
	entries, err := os.ReadDir(c.dir + "/wh")
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names, err
}

func (c faultyCatalog) LoadTable(_ context.Context, id catalog.Identifier) (catalog.Table, error) {
	if exists(filepath.Join(c.dir, id.Name+".panic")) {
		panic("a bug in " + id.Name)
	}
	location := filepath.Join(c.dir, "wh", id.Name)
	if !exists(location) {
		return catalog.Table{}, catalog.ErrNoSuchTable
	}
	return catalog.Table{Kind: catalog.External, Location: location}, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

type mounted struct {
	*testing.T
	dir  string
	held func() int
}

func mount(t *testing.T, env ...string) mounted {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, name := range []string{"wh", "mnt", "private"} {
		must(t, os.Mkdir(filepath.Join(dir, name), 0o755))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	server := exec.CommandContext(ctx, os.Args[0])
	server.Env = append(append(os.Environ(), serveEnv+"="+dir, "GORACE=halt_on_error=1 atexit_sleep_ms=0"), env...)
	log, err := os.Create(dir + "/log")
	must(t, err)
	server.Stderr = log
	questions, err := server.StdinPipe()
	must(t, err)
	answers, err := server.StdoutPipe()
	must(t, err)
	must(t, server.Start())
	m := mounted{T: t, dir: dir}
	t.Cleanup(func() {
		unmounted := fusemount.Unmount(dir+"/mnt", true)
		_, _ = questions.Close(), log.Close()
		if err := server.Wait(); err != nil || unmounted != nil {
			t.Errorf("unmounting gave %v, and the server ended with %v:\n%s", unmounted, err, m.log())
		}
	})
	m.held = func() (held int) {
		fmt.Fprintln(questions)
		_, err := fmt.Fscanln(answers, &held)
		must(t, err)
		return held
	}
	m.held() // answered once it is mounted
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (m mounted) log() string {
	text, _ := os.ReadFile(m.dir + "/log")
	return string(text)
}

func (m mounted) table(path string) string { return filepath.Join(m.dir, "mnt/lake/db", path) }

func (m mounted) write(path string) {
	must(m.T, os.MkdirAll(filepath.Dir(filepath.Join(m.dir, "wh", path)), 0o755))
	must(m.T, os.WriteFile(filepath.Join(m.dir, "wh", path), []byte(path), 0o644))
}

// names returns what a reader gets that takes an error for the end of the directory.
func (m mounted) names(path string) string {
	entries, _ := os.ReadDir(m.table(path))
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return strings.Join(names, " ")
}

func (m mounted) eventually(what string, done func() bool) {
	m.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			m.Fatalf("gave up waiting for %s", what)
		}
	}
}
