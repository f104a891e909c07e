// Package pinned compares a part of catfs's interface with the list of it that is committed in tests/compat/testdata.
package pinned

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// recordEnv adds what is new to the lists. Nothing takes a line out of one but an editor.
const recordEnv = "CATFS_RECORD_PINS"

// Top returns the top of the checkout.
func Top(t *testing.T) string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the tests run outside the checkout")
	return ""
}

func pathOf(list string) string { return "tests/compat/testdata/" + list + ".txt" }

// Lines returns what a list holds.
func Lines(t *testing.T, list string) []string {
	text, err := os.ReadFile(filepath.Join(Top(t), pathOf(list)))
	if err != nil {
		t.Fatal(err)
	}
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

// Check fails unless a list has just these lines.
func Check(t *testing.T, list string, lines []string) {
	t.Helper()
	pinned := Lines(t, list)
	if gone := without(pinned, lines); len(gone) > 0 {
		t.Errorf("Users rely on these, and they are gone or changed:\n\t%s\nKeep them working. If the break is meant, delete them from %s.",
			strings.Join(gone, "\n\t"), pathOf(list))
	}
	switch added := without(lines, pinned); {
	case len(added) == 0:
	case os.Getenv(recordEnv) == "":
		t.Errorf("These are new:\n\t%s\nIf they are to be kept for good, `make pins` adds them to %s.", strings.Join(added, "\n\t"), pathOf(list))
	default:
		all := slices.Sorted(slices.Values(append(pinned, added...)))
		if err := os.WriteFile(filepath.Join(Top(t), pathOf(list)), []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Error(err)
		}
	}
}

func without(lines, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(lines))), func(line string) bool {
		_, found := slices.BinarySearch(others, line)
		return found
	})
}
