package fs

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestTheKernelsInodesAreBounded(t *testing.T) {
	t.Run("this kernel", func(t *testing.T) { testBound(mount(t)) })
	t.Run("a kernel that cannot prune", func(t *testing.T) { testBound(mount(t, oldKernelEnv+"=1")) })
}

func testBound(m mounted) {
	const partitions, filesEach = 40, 30
	for i := range partitions * filesEach {
		m.write(fmt.Sprintf("t/p=%d/%d.csv", i%partitions, i))
		m.write(fmt.Sprintf("flat/%d.csv", i))
	}
	open, err := os.Open(m.table("t/p=0/0.csv"))
	must(m.T, err)
	defer func() { _ = open.Close() }()
	inside, err := os.Open(m.table("t/p=1"))
	must(m.T, err)
	defer func() { _ = inside.Close() }()
	wantBound := func(after string) {
		m.Helper()
		m.eventually("the kernel to let go after "+after, func() bool { return m.held() <= testInodes })
	}

	for _, table := range []string{"t", "flat", "t"} {
		files := 0
		must(m.T, filepath.WalkDir(m.table(table), func(path string, e fs.DirEntry, err error) error {
			if err != nil || e.IsDir() {
				return err
			}
			files++
			content, err := os.ReadFile(path)
			if err == nil && m.table(string(content)) != path {
				m.Errorf("%s holds %q", path, content)
			}
			return err
		}))
		if files != partitions*filesEach {
			m.Errorf("%s lists %d files, want %d", table, files, partitions*filesEach)
		}
		wantBound("a walk of " + table)
	}
	for i := range partitions * filesEach {
		if exists(m.table(fmt.Sprintf("t/p=%d/late%d.csv", i%partitions, i))) {
			m.Fatal("a missing file exists")
		}
	}
	wantBound("misses")

	// What is in use keeps its name and its bytes, and what was let go is still fresh.
	for _, file := range []*os.File{open, inside} {
		if path, err := os.Readlink(fmt.Sprint("/proc/self/fd/", file.Fd())); err != nil || path != file.Name() {
			m.Errorf("%s is now %q, %v", file.Name(), path, err)
		}
	}
	if content, err := io.ReadAll(open); err != nil || string(content) != "t/p=0/0.csv" {
		m.Errorf("the open file holds %q, %v", content, err)
	}
	for i := range partitions {
		late := fmt.Sprintf("t/p=%d/late%[1]d.csv", i)
		m.write(late)
		m.eventually(late, func() bool {
			entries, err := os.ReadDir(filepath.Dir(m.table(late)))
			return err == nil && len(entries) == filesEach+1 && exists(m.table(late))
		})
	}
}
