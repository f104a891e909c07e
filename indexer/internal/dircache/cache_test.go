package dircache

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/catfs/catfs/warehouse"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fixture struct {
	*testing.T
	*Cache
	ctx  context.Context
	root string
}

func start(t *testing.T, maxBytes int64) fixture {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	c, err := New(warehouse.NewLocal([]string{root}, ""), Options{
		MaxBytes: maxBytes, Poll: time.Hour, MaxWatches: -1, PrivateDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler),
	})
	must(t, err)
	t.Cleanup(c.Close)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return fixture{t, c, ctx, root}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f fixture) path(relative string) string { return filepath.Join(f.root, relative) }

func (f fixture) write(relative string) {
	must(f.T, os.MkdirAll(filepath.Dir(f.path(relative)), 0o755))
	must(f.T, os.WriteFile(f.path(relative), []byte(relative), 0o644))
}

func (f fixture) list(ctx context.Context, dir string) *warehouse.Listing {
	f.Helper()
	listing, err := f.List(ctx, f.path(dir))
	must(f.T, err)
	return listing
}

func (f fixture) wantNames(dir string, want ...string) {
	f.Helper()
	must(f.T, f.Settle(f.ctx))
	var got []string
	for e := range f.list(f.ctx, dir).All() {
		got = append(got, e.Name)
	}
	if !slices.Equal(got, want) {
		f.Errorf("%s lists %q, want %q", dir, got, want)
	}
}

func TestAChangeDropsOnlyItsDirectory(t *testing.T) {
	f := start(t, 1<<20)
	f.write("t/a/1")
	f.write("t/b/1")
	parent, sibling := f.list(f.ctx, "t"), f.list(f.ctx, "t/b")
	f.wantNames("t/a", "1")
	f.write("t/a/2")
	f.wantNames("t/a", "1", "2")
	if f.list(f.ctx, "t") != parent || f.list(f.ctx, "t/b") != sibling {
		t.Error("a directory that did not change was listed again")
	}
}

func TestConcurrentMissesShareOneLoad(t *testing.T) {
	f := start(t, 1<<20)
	for i := range 500 {
		f.write(fmt.Sprint("t/", i))
	}
	var callers sync.WaitGroup
	for range 32 {
		callers.Go(func() { _, _ = f.List(f.ctx, f.path("t")) })
	}
	callers.Wait()
	if stats := f.Stats(); stats.Misses != 1 || stats.Hits != 31 {
		t.Errorf("%d misses and %d hits, want 1 and 31", stats.Misses, stats.Hits)
	}
}

// The directory is watched under its new name before the event of its rename has been read.
func TestRenameIntoAnUnwatchedDirectory(t *testing.T) {
	f := start(t, 1<<20)
	for i := range 50 {
		from, to := fmt.Sprintf("from%d/d", i), fmt.Sprintf("to%d/d", i)
		f.write(from + "/below/1")
		f.write(filepath.Dir(to) + "/other")
		f.wantNames(from+"/below", "1")
		must(t, os.Rename(f.path(from), f.path(to)))
		f.list(f.ctx, to+"/below")
		f.wantNames(to+"/below", "1")
		f.write(to + "/below/2")
		f.wantNames(to+"/below", "1", "2")
	}
}

func TestAnInterestOutlivesEvictionAndThenLetsGo(t *testing.T) {
	for _, maxBytes := range []int64{0, 1} {
		f := start(t, maxBytes)
		f.write("t/1")
		f.write("u/target")
		must(t, os.Symlink("../u/target", f.path("t/link")))
		var told atomic.Int32
		interest := f.NewInterest(func(string) { told.Add(1) })
		for _, changed := range []string{"t/2", "u/target"} {
			f.list(interest.Context(f.ctx), "t")
			if stats := f.Stats(); stats.Entries != 0 {
				t.Fatalf("a cache of %d bytes holds %+v", maxBytes, stats)
			}
			told.Store(0)
			f.write(changed)
			if must(t, f.Settle(f.ctx)); told.Load() == 0 {
				t.Errorf("with a cache of %d bytes, nobody was told of %s", maxBytes, changed)
			}
		}
		interest.Close()
		for f.Stats().Watches > 0 && f.ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		f.mu.Lock()
		if len(f.nodes) > 0 || len(f.watcher.inotify.WatchList()) != 1 {
			t.Errorf("%d nodes and the watches %q are left", len(f.nodes), f.watcher.inotify.WatchList())
		}
		f.mu.Unlock()
	}
}

func TestWeightTracksTheHeap(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for _, shape := range []struct{ dirs, files int }{{1500, 1}, {150, 50}} {
		f := start(t, 1<<30)
		for d := range shape.dirs {
			for i := range shape.files {
				f.write(fmt.Sprintf("t/p=%d/part-%05d-1b4e28ba-2fa1-11d2-883f-0016d3cca427.c000.snappy.parquet", d, i))
			}
		}
		before := heap()
		for d := range shape.dirs {
			f.list(f.ctx, fmt.Sprint("t/p=", d))
		}
		counted := f.Stats().Bytes
		if measured := heap() - before; counted < measured*3/4 || counted > measured*5/4 {
			t.Errorf("%+v: the cache counts %d bytes, and holds %d", shape, counted, measured)
		}
	}
}
