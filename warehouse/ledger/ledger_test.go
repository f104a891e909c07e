package ledger_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/ledger"
)

func TestAChangeThatLosesItsWarehouseMakesNoOtherAndIsUndone(t *testing.T) {
	for _, named := range []string{"disk/wh", "link"} {
		t.Run(named, func(t *testing.T) {
			dir, err := filepath.EvalSymlinks(t.TempDir())
			must(t, err)
			t.Chdir(dir)
			must(t, os.MkdirAll("disk/wh/t", 0o755))
			must(t, os.Symlink("disk/wh", "link"))
			root, resolved := filepath.Join(dir, named), filepath.Join(dir, "disk/wh")
			l := ledger.New(ledger.Options{Warehouse: root, Local: warehouse.NewLocal([]string{root}, "")})

			err = l.Update(t.Context(), func(_ context.Context, tx *ledger.Tx) error {
				must(t, tx.Move(resolved+"/t", resolved+"/u"))
				must(t, os.Rename("disk", "away"))
				return tx.MkdirAll(resolved+"/u/p=1", 0o755, warehouse.Self())
			})
			if err == nil || !strings.Contains(err.Error(), resolved+" does not exist") {
				t.Errorf("the change gave %v", err)
			}
			if _, err := os.Stat("disk"); err == nil {
				t.Fatal("the warehouse was made anew")
			}
			must(t, os.Rename("away", "disk"))
			must(t, l.Recover(t.Context()))
			if _, err := os.Stat(resolved + "/t"); err != nil {
				t.Errorf("half of the change stayed: %v", err)
			}
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestADirectoryIsMadeBesideAMissingRoot(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	l := ledger.New(ledger.Options{Warehouse: dir, Local: warehouse.NewLocal([]string{dir, dir + "/a/root"}, "")})
	for path, allowed := range map[string]bool{"/a/other": true, "/a/root": false, "/a/root/t": false} {
		err := l.Update(t.Context(), func(_ context.Context, tx *ledger.Tx) error { return tx.MkdirAll(dir+path, 0o755, warehouse.Self()) })
		if _, missing := os.Stat(dir + path); (err == nil) != allowed || (missing == nil) != allowed {
			t.Errorf("making %s gave %v, and then %v", path, err, missing)
		}
	}
}
