package derived

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

func read(t *testing.T, c *Cache, key string, size int) (string, error) {
	file, got, err := c.Open(key, func(to io.Writer, _ string) error {
		_, err := io.WriteString(to, strings.Repeat(key[:1], size))
		return err
	})
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(io.NewSectionReader(file, 0, got))
	if err = errors.Join(err, file.Close()); err != nil {
		t.Error(err)
	}
	return string(content), nil
}

func TestManyReadersShareOneMaking(t *testing.T) {
	c := New(t.TempDir(), 100)
	var readers sync.WaitGroup
	for range 16 {
		readers.Go(func() {
			if got, err := read(t, c, "a", 3); got != "aaa" {
				t.Errorf("read %q, %v", got, err)
			}
		})
	}
	if readers.Wait(); c.Stats().Made != 1 {
		t.Errorf("it was made %d times", c.Stats().Made)
	}
}

func TestTwoMountsStayWithinTheLimit(t *testing.T) {
	const limit = 1600
	root := t.TempDir()
	caches := []*Cache{New(root, limit), New(root, limit)}
	foreign := filepath.Join(root, "derived", "notes.txt")
	for i := range 100 {
		if _, err := read(t, caches[i%2], fmt.Sprint(i), 100); err != nil {
			t.Fatal(err)
		}
		if i == 0 && os.WriteFile(foreign, nil, 0o600) != nil {
			t.Fatal("cannot write", foreign)
		}
	}
	if files, _ := filepath.Glob(root + "/derived/[0-9a-f]*"); len(files) > limit/100 || len(files) < limit/200 {
		t.Errorf("%d files of 100 bytes are kept, in a cache of %d", len(files), limit)
	}
	if _, err := os.Stat(foreign); err != nil {
		t.Errorf("a file that is not the cache's: %v", err)
	}
}

func TestFailuresLeaveNothingAndSayWhatToDo(t *testing.T) {
	root := t.TempDir()
	if _, err := read(t, New(root, 10), "a", 11); !errors.Is(err, unix.EFBIG) || !strings.Contains(err.Error(), "cache.max_disk") {
		t.Errorf("a file above the limit: %v", err)
	}
	if left, _ := os.ReadDir(root + "/derived"); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
	if err := os.Chmod(root+"/derived", 0o777); err != nil {
		t.Fatal(err)
	}
	if _, err := read(t, New(root, 10), "a", 1); err == nil || !strings.Contains(err.Error(), "not private") {
		t.Errorf("a directory that others can write: %v", err)
	}
}
