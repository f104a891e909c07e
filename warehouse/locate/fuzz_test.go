package locate

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/catfs/catfs/warehouse"
)

// FuzzLocation checks that a location gives a clean path or is refused, and that each way to write a path leads back to it.
func FuzzLocation(f *testing.F) {
	for _, seed := range []string{"a/../b c", "file://localhost/a%20b", "file://host/a", "FILE:x%00", "S3A://bucket/a//b/", "hdfs://h/a", "run:1", "file:////a/.."} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, location string) {
		if path, err := Path(location, dir); err == nil && (!warehouse.IsClean(path) || warehouse.IsObject(path) || strings.ContainsRune(path, 0)) {
			t.Errorf("Path gives %q", path)
		}
		if path, isKnown := Literal(location); isKnown {
			if again, _ := Literal(path); again != path || !warehouse.IsObject(path) && !warehouse.IsClean(path) {
				t.Errorf("Literal gives %q, and then %q", path, again)
			}
		}
		want := filepath.Join(dir, filepath.Clean("/"+location))
		for _, written := range []string{want, "file:" + want, "file://" + want, "file://localhost" + want} {
			if got, isKnown := Literal(written); got != want || !isKnown {
				t.Errorf("%q is %q", written, got)
			}
		}
		uri := (&url.URL{Scheme: "file", Path: want}).String()
		if got, err := Path(uri, ""); got != want && !strings.ContainsRune(want, 0) {
			t.Errorf("%q is %q, %v", uri, got, err)
		}
	})
}

// FuzzConfinement opens locations in a warehouse with links that lead out of it. No way of writing one may reach the file outside.
func FuzzConfinement(f *testing.F) {
	for _, seed := range []string{"t/f", "t/self/../t/f", "../root2/f", "t/out/f", "t/up/root2/f", "t/up/root/t/f", "t/loop/f", "t/%2E%2E/%2e%2e/root2/f", "t/f\x00"} {
		f.Add(seed)
	}
	dir, err := filepath.EvalSymlinks(f.TempDir())
	root := dir + "/root"
	for _, err := range []error{
		err, os.MkdirAll(root+"/t", 0o755), os.Mkdir(root+"2", 0o755), os.WriteFile(root+"/t/f", []byte("in"), 0o644), os.WriteFile(root+"2/f", []byte("outside"), 0o644),
		os.Symlink(root+"2", root+"/t/out"), os.Symlink("../..", root+"/t/up"), os.Symlink(".", root+"/t/self"), os.Symlink("loop", root+"/t/loop"),
	} {
		if err != nil {
			f.Fatal(err)
		}
	}
	store := warehouse.NewLocal([]string{root}, "")
	f.Fuzz(func(t *testing.T, rest string) {
		literal, _ := Literal("file://" + root + "/" + rest)
		decoded, _ := Path("file:"+root+"/"+rest, "")
		for _, path := range []string{literal, decoded} {
			if !warehouse.Within(dir, path) { // the rest of the machine is not the test's
				continue
			}
			kernels, _ := filepath.EvalSymlinks(path)
			file, _, info, err := store.OpenPath(path)
			if err == nil {
				_ = file.Close()
			}
			if isInside := kernels == root+"/t/f"; err == nil && (!isInside || info.Size != int64(len("in"))) || err != nil && path == root+"/t/f" {
				t.Errorf("%q, which is %q, gives %d bytes, %v", path, kernels, info.Size, err)
			}
		}
	})
}
