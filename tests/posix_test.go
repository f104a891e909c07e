package tests

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hanwen/go-fuse/v2/posixtest"
)

// TestPOSIX runs every case but those that the semantics page lists as differences.
func TestPOSIX(t *testing.T) {
	l := newLake(t).mount()
	_, section, _ := strings.Cut(l.read("../docs/semantics.md"), "## Differences from POSIX")
	section, _, _ = strings.Cut(section, "\n## ")
	var differences []string
	for _, match := range regexp.MustCompile("`([A-Z]\\w*[a-z]\\w*)`").FindAllStringSubmatch(section, -1) {
		if differences = append(differences, match[1]); posixtest.All[match[1]] == nil {
			t.Errorf("the page lists %s, which is no case", match[1])
		}
	}
	for name, run := range posixtest.All {
		if !slices.Contains(differences, name) {
			table := l.table(fmt.Sprint("t_", strings.ToLower(name)))
			must(t, os.Mkdir(table, 0o755))
			t.Run(name, func(t *testing.T) { run(t, table) })
		}
	}
}
