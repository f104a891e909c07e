package warehouse

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestResolve(t *testing.T) {
	base, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, dir := range []string{"wh/t/deep", "wh2", "extra/mnt"} {
		must(t, os.MkdirAll(filepath.Join(base, dir), 0o755))
		must(t, os.WriteFile(filepath.Join(base, dir, "f"), []byte("x"), 0o644))
	}
	for link, target := range map[string]string{
		"root": "wh", "wh/relative": "t/deep", "wh/absolute": base + "/wh/t", "wh/chain": "relative/../deep/",
		"wh/sibling": "../wh2", "wh/out-and-back": "../wh2/../wh/t", "wh/loop": "loop", "wh/dangling": "nothing",
		"wh/dangling-out": "../nothing", "wh/extra": "../extra", "wh/mount": "../extra/mnt/f",
	} {
		must(t, os.Symlink(target, filepath.Join(base, link)))
	}
	store := NewLocal([]string{base + "/root", base + "/extra"}, base+"/extra/mnt")
	for path, want := range map[string]string{
		"root": "wh", "root/relative/f": "wh/t/deep/f", "wh/absolute": "wh/t", "wh/chain": "wh/t/deep", "wh/out-and-back": "wh/t", "wh/extra": "extra",
	} {
		if got, _, err := store.Resolve(t.Context(), base+"/"+path); err != nil || got != base+"/"+want {
			t.Errorf("%s leads to %s, %v; want %s", path, got, err, want)
		}
	}
	for path, want := range map[string]error{
		"wh/sibling/f": ErrOutsideRoots, "wh/..": ErrOutsideRoots, "wh/dangling-out": ErrOutsideRoots, "wh/mount": ErrOutsideRoots,
		"wh/loop": unix.ELOOP, "wh/dangling": unix.ENOENT, "wh/t/deep/f/x": unix.ENOTDIR,
	} {
		if _, info, err := store.Resolve(t.Context(), base+"/"+path); !errors.Is(err, want) || info.Size != 0 {
			t.Errorf("%s: %+v, %v; want %v", path, info, err, want)
		}
	}
	// A directory that was checked, and then replaced by a link.
	if _, _, err := store.Open(base + "/wh/sibling/f"); !errors.Is(err, unix.ELOOP) {
		t.Errorf("Open through a symlink: %v", err)
	}
	if _, err := store.List(t.Context(), base+"/wh/absolute/deep"); !errors.Is(err, unix.ELOOP) {
		t.Errorf("List through a symlink: %v", err)
	}
}

func TestOpenDoesNotWaitOnAFIFO(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, unix.Mkfifo(dir+"/fifo", 0o644))
	if _, _, err := NewLocal([]string{dir}, "").Open(dir + "/fifo"); !IsMissing(err) {
		t.Errorf("got %v", err)
	}
}
