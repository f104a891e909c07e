package locate_test

import (
	"os"
	"strings"
	"testing"

	"github.com/catfs/catfs/warehouse/locate"
)

func TestPath(t *testing.T) {
	for location, want := range map[string]string{
		"/a/b/":                "/a/b",
		"../a":                 "/a",
		"run:1":                "/base/run:1",
		"/a%20b":               "/a%20b",
		"file:/a":              "/a",
		"file:///a/":           "/a",
		"FILE://localhost/a":   "/a",
		"file:./a":             "/base/a",
		"file:/a b#c?d":        "/a b#c?d",
		"file:///caf%C3%A9%20": "/café ",
		"file:/100%":           "/100%",
	} {
		if got, err := locate.Path(location, "/base"); got != want || err != nil {
			t.Errorf("Path(%q) = %q, %v; want %q", location, got, err, want)
		}
	}
}

func TestPathKeepsEscapesThatAreOnDisk(t *testing.T) {
	want := t.TempDir() + "/a%20b"
	if err := os.Mkdir(want, 0o755); err != nil {
		t.Fatal(err)
	}
	if got, err := locate.Path("file:"+want, ""); got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestBadPath(t *testing.T) {
	for location, want := range map[string]string{
		"":               "empty",
		"file://":        "empty",
		"a\x00b":         "NUL",
		"file:/a%00b":    "NUL",
		"file://data/wh": "write file:///data/wh",
		"s3a://bucket/x": `scheme "s3a" is not supported`,
		"dbfs:/x":        `scheme "dbfs" is not supported`,
	} {
		if got, err := locate.Path(location, "/base"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Path(%q) = %q, %v; want an error with %q", location, got, err, want)
		}
	}
}
