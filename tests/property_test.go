package tests

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of the random changes")
	rounds = flag.Int("rounds", 60, "how many times to change the warehouse and compare")
)

// Names come from a tiny alphabet, so that changes collide. "x" is sometimes a file and sometimes a directory.
var (
	tableDirs = []string{"t", "u", "n.db/t", "../staging"}
	innerDirs = []string{"", "", "p=1", "p=1", "p=2", "p=1/q=1", "x", "_tmp"}
	fileNames = []string{"f", "f", "g", "x", ".f.crc", "_SUCCESS"}
)

// vandal makes random changes. Many fail, as when the file is not there; that changes nothing.
type vandal struct {
	*lake
	random *rand.Rand
	log    []string
}

func (v *vandal) someDir() string {
	return v.disk(pick(v.random, tableDirs) + "/" + pick(v.random, innerDirs))
}
func (v *vandal) someFile() string { return v.someDir() + "/" + pick(v.random, fileNames) }

func (v *vandal) change() {
	dir, otherDir, file, otherFile := v.someDir(), v.someDir(), v.someFile(), v.someFile()
	content := randomBytes(byte(v.random.Uint32()), v.random.IntN(3)*4)
	write := func() error {
		_ = os.MkdirAll(filepath.Dir(file), 0o755)
		return os.WriteFile(file, content, 0o644)
	}
	exchange := func(a, b string) error {
		return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
	}
	changes := []func() error{
		write, write, write, write, write, write,
		func() error { return os.Remove(file) },
		func() error { return os.Truncate(file, 7) },
		func() error { return os.Chmod(file, 0o750) },
		func() error { return os.Chtimes(file, time.Time{}, time.Unix(int64(len(content)), 0)) },
		func() error { return unix.Rename(file, otherFile) },
		func() error { return os.Symlink(v.disk(pick(v.random, tableDirs[:3])+"/p=1/f"), file+".link") },
		func() error { return os.MkdirAll(dir, 0o755) },
		func() error { return os.RemoveAll(dir) },
		func() error { return unix.Rename(dir, otherDir) },
		func() error { return exchange(dir, otherDir) },
		func() error { return exchange(dir, otherDir) },
		func() error {
			_ = os.MkdirAll(v.dir+"/spare", 0o755)
			return exchange(v.warehouse, v.dir+"/spare")
		},
	}
	i := v.random.IntN(len(changes))
	v.log = append(v.log, fmt.Sprintf("change %d of %s, %s, %s, %s: %v", i, dir, otherDir, file, otherFile, changes[i]()))
}

// picture describes each listed name below a directory, with the disk's rules or the mount's.
func picture(into map[string]string, shown, dir string, hides func(name string) bool) error {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		path := dir + "/" + e.Name()
		info, err := os.Stat(path)
		switch {
		case hides(e.Name()), err != nil && e.Type() == os.ModeSymlink:
			continue
		case err == nil && info.IsDir():
			into[shown+"/"+e.Name()] = info.Mode().String()
			err = picture(into, shown+"/"+e.Name(), path, hides)
		case err == nil:
			var content []byte
			content, err = os.ReadFile(path)
			into[shown+"/"+e.Name()] = fmt.Sprintf("%v %d %d %x", info.Mode(), info.Size(), info.ModTime().UnixNano(), content)
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (v *vandal) compare() {
	v.Helper()
	want, got := map[string]string{}, map[string]string{}
	for _, table := range tableDirs[:3] {
		shown := v.table(table)
		if name, nested := strings.CutPrefix(table, "n.db/"); nested {
			shown = v.point + "/spark_catalog/n/" + name
		}
		// Misses and hidden names are looked up first, before a listing or an open could correct them.
		for _, dir := range innerDirs {
			for _, name := range append([]string{"."}, fileNames...) {
				path := filepath.Join(dir, name)
				want["stat "+table+"/"+path], got["stat "+table+"/"+path] = v.summary(v.disk(table), path), v.summary(shown, path)
			}
		}
		if info, err := os.Stat(v.disk(table)); err == nil && info.IsDir() {
			must(v.T, picture(want, table, v.disk(table), func(name string) bool { return name[0] == '.' || name[0] == '_' }))
			if err := picture(got, table, shown, func(string) bool { return false }); err != nil {
				got[table] = err.Error()
			}
		}
	}
	for _, path := range slices.Concat(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got))) {
		if got[path] != want[path] {
			v.Fatalf("with -seed %d, %s is %q in the mount and %q on disk, after:\n%s",
				*seed, path, got[path], want[path], strings.Join(v.log[max(0, len(v.log)-12):], "\n"))
		}
	}
}

func (v *vandal) summary(table, path string) string {
	if root, err := os.Stat(table); err != nil && os.IsNotExist(err) || err == nil && !root.IsDir() {
		return "no table"
	}
	info, err := os.Stat(filepath.Join(table, path))
	switch {
	case err != nil:
		return err.(*os.PathError).Err.Error() //nolint:errorlint // os.Stat returns no other type
	case info.IsDir():
		return "directory"
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// overflow stops the daemon, and fills its event queue so that the changes made meanwhile raise none.
func (v *vandal) overflow(changes func()) {
	limit, err := strconv.Atoi(strings.TrimSpace(v.read("/proc/sys/fs/inotify/max_queued_events")))
	must(v.T, err)
	v.add(".a", ".b")
	v.ok("ls", "default") // which has the warehouse watched
	must(v.T, v.daemon.Process.Signal(unix.SIGSTOP))
	defer func() { must(v.T, v.daemon.Process.Signal(unix.SIGCONT)) }()
	for i := range limit + 5000 {
		must(v.T, os.Chmod(v.disk([]string{".a", ".b"}[i%2]), 0o644))
	}
	changes()
}

func TestAfterSyncTheMountEqualsAPlainWalk(t *testing.T) {
	for name, c := range map[string]struct {
		conf    []string
		reached func(statusJSON) bool
	}{
		"default":         {nil, func(s statusJSON) bool { return s.Cache.Hits > 0 && s.Polled == 0 }},
		"tiny cache":      {[]string{"cache.max_size=2500"}, func(s statusJSON) bool { return s.Cache.Evictions > 0 && s.Cache.Bytes <= 2500 }},
		"no cache":        {[]string{"cache.max_size=0"}, func(s statusJSON) bool { return s.Cache.Entries == 0 }},
		"overflow":        {nil, func(s statusJSON) bool { return s.Overflows > 0 }},
		"no watches":      {[]string{"cache.max_watches=0"}, func(s statusJSON) bool { return s.Watches == 0 && s.Polled > 0 }},
		"few watches":     {[]string{"cache.max_watches=5"}, func(s statusJSON) bool { return s.Watches <= 5 }},
		"short ttl":       {[]string{"cache.ttl=20ms"}, func(s statusJSON) bool { return s.Cache.TTL == 0.02 }},
		"no kernel cache": {[]string{"mount.kernel_cache=false"}, func(s statusJSON) bool { return s.Kernel.Requests["lookup"] > 1000 }},
	} {
		t.Run(name, func(t *testing.T) {
			v := &vandal{lake: newLake(t), random: rand.New(rand.NewPCG(*seed, uint64(len(name))))}
			v.mount(append([]string{"cache.ttl=0", "cache.poll=1h"}, c.conf...)...)
			changes := func() {
				for range 1 + v.random.IntN(10) {
					v.change()
				}
			}
			for round := range *rounds {
				stop := func() {}
				if round%2 == 1 { // readers that see the changes half made
					stop = spin(func() { _ = picture(map[string]string{}, "", v.point, func(string) bool { return false }) })
				}
				if name == "overflow" && round%10 == 4 {
					v.overflow(changes)
				} else {
					changes()
				}
				stop()
				v.ok("sync")
				v.compare()
			}
			if status := v.status(); !c.reached(status) {
				t.Errorf("the test did not reach its condition: %+v", status)
			}
		})
	}
}
