package warehouse

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestAPatchedListingIsTheOneThatWouldBeRead(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	local := NewLocal([]string{dir}, "")
	var patched *Listing
	for step := range 300 {
		changed := Changes{}
		for range 1 + random.IntN(3) {
			name := strings.Repeat(string(rune('a'+random.IntN(5))), 1+random.IntN(4))
			if changed[name] = true; os.Remove(Join(dir, name)) != nil {
				if err := os.WriteFile(Join(dir, name), fmt.Append(nil, step), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		}
		var err error
		patched, err = local.Relist(dir, patched, changed, nil)
		read, readErr := local.List(t.Context(), dir)
		if err != nil || readErr != nil || !slices.Equal(slices.Collect(patched.All()), slices.Collect(read.All())) ||
			!slices.Equal(slices.Collect(patched.After(0)), slices.Collect(read.After(0))) {
			t.Fatalf("step %d: %+v, %v; want %+v, %v", step, patched, err, read, readErr)
		}
	}
}

func TestHalfOfAnothersRenameIsNotPatchedIn(t *testing.T) {
	dir := t.TempDir()
	local := NewLocal([]string{dir}, "")
	err := os.WriteFile(dir+"/from", nil, 0o644)
	before, listErr := local.List(t.Context(), dir)
	if err != nil || listErr != nil || os.Rename(dir+"/from", dir+"/to") != nil {
		t.Fatal(err, listErr)
	}
	after, err := local.Relist(dir, before, Changes{"from": false}, nil)
	if _, found := after.Lookup("to"); err != nil || !found {
		t.Errorf("the file has vanished: %v", err)
	}
}
