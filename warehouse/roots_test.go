package warehouse

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWhereARootLedOutlastsAChangeOfTheOthers(t *testing.T) {
	base, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, os.MkdirAll(base+"/wh/t", 0o755))
	must(t, os.Symlink("wh", base+"/link"))
	store := NewLocal([]string{base + "/link"}, base+"/mnt")
	_, _, err = store.Resolve(t.Context(), base+"/link/t")
	must(t, err)

	if store.SetRoots([]string{base + "/link", base + "/more"}); !store.AllowsAbove(base + "/wh") {
		t.Error("a root that stayed no longer allows where it leads")
	}
	if store.SetRoots([]string{base + "/more"}); store.AllowsAbove(base + "/wh") {
		t.Error("a root that went still allows where it led")
	}
}
