package sink

import (
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/catfs/catfs/internal/limit/limittest"
	"github.com/catfs/catfs/warehouse"
)

func entryOf(action, file string) string {
	line, _ := json.Marshal(map[string]string{"path": (&url.URL{Scheme: "file", Path: file}).String(), "action": action})
	return string(line) + "\n"
}

func readBatches(texts ...string) (*Log, error) {
	entries := make([]warehouse.Entry, len(texts))
	for i := range entries {
		entries[i].Name = string(rune('0' + i))
	}
	return Read("/sink", warehouse.Compose("/sink/"+LogDir, entries), func(e warehouse.Entry) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(texts[e.Name[0]-'0'])), nil
	})
}

// FuzzSinkLog checks that a batch gives plain names, each once, and that a file which a later batch adds is found.
func FuzzSinkLog(f *testing.F) {
	f.Add("v1\n"+entryOf("add", "/sink/a=1/f")+entryOf("add", "/old/a=1/f")+entryOf("add", "/sink/g")+entryOf("delete", "/sink/g"), "b %20?#é")
	f.Add("v1\n"+`{"path":"s3a://b/../x","isDir":true}`, "f")
	f.Fuzz(func(t *testing.T, batch, name string) {
		name = "f" + strings.ReplaceAll(name[:min(len(name), 200)], "/", "")
		log, err := readBatches(batch, "v1\n"+entryOf("add", "/sink/k=v/"+name))
		if err != nil {
			if !strings.Contains(err.Error(), LogDir+"/0") || !strings.Contains(err.Error(), "restore it") && !errors.Is(err, errors.ErrUnsupported) {
				t.Error(err)
			}
			return
		}
		if !log.Has("", "k=v") || !log.Has("k=v", name) {
			t.Errorf("%q is not in %q", name, log.names)
		}
		for dir, names := range log.names {
			if dir != "" && !log.Has(strings.TrimSuffix(path.Dir("/" + dir)[1:], "/"), path.Base(dir)) || len(slices.Compact(slices.Clone(names))) != len(names) ||
				slices.ContainsFunc(names, func(name string) bool { return name == "" || name == ".." || strings.Contains(name, "/") }) {
				t.Errorf("%q has %q", dir, names)
			}
		}
	})
}

func TestBatchesPastTheLimits(t *testing.T) {
	for cause, line := range map[string]string{
		"a line of over 1 MiB: restore it":      strings.Repeat("x", 8<<20),
		"a path of over 4096 bytes: restore it": entryOf("add", strings.Repeat("/a=", 300_000)),
	} {
		batch := "v1\n" + line
		limittest.Refused(t, 16*limittest.MiB, func() error { _, err := readBatches(batch); return err }, cause)
	}
}
