package trash

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/ledger"
)

const (
	// doomedPrefix marks a directory that is being deleted, so that a crash leaves no half of a removal in the lists.
	doomedPrefix = ".deleting-"
	// minAge is how long a removal is kept whatever the trash's size.
	minAge = 24 * time.Hour
)

// Limits says how much the trash keeps.
type Limits struct {
	Retention time.Duration
	// MaxBytes, plus Share of the disk, is the size past which the oldest go.
	MaxBytes int64
	Share    float64
}

// Expired returns the removals that are past the limits.
func (t *Trash) Expired(ctx context.Context, limits Limits) ([]Removal, error) {
	removals, err := t.List(ctx)
	if err != nil {
		return nil, err
	}
	sizes, excess := t.measure(removals), -limits.MaxBytes
	var disk unix.Statfs_t
	if len(removals) > 0 {
		if err := unix.Statfs(t.ledger.Warehouse(), &disk); err != nil {
			return nil, err
		}
	}
	excess += sum(sizes).Bytes - int64(limits.Share*float64(disk.Blocks)*float64(disk.Frsize))
	var expired []Removal
	for _, r := range removals {
		if age := time.Since(r.Time); age > limits.Retention || excess > 0 && age > minAge {
			expired, excess = append(expired, r), excess-sizes[r.ID].bytes
		}
	}
	return expired, nil
}

// Delete destroys removals, and the tags of the tables in them that isKept says nothing else has a use for.
func (t *Trash) Delete(ctx context.Context, removals []Removal, isKept func(ctx context.Context, tableID string) (bool, error)) error {
	if len(removals) > 0 {
		err := t.ledger.Update(ctx, func(ctx context.Context, tx *ledger.Tx) error { return t.doom(ctx, tx, removals, isKept) })
		if err != nil {
			return err
		}
	}
	home, exists, err := t.ledger.Home(ctx)
	if !exists {
		return err
	}
	dirs, _ := os.ReadDir(filepath.Join(home, ledger.TrashDir))
	dirs = slices.DeleteFunc(dirs, func(e fs.DirEntry) bool { return !strings.HasPrefix(e.Name(), doomedPrefix) })
	if len(dirs) == 0 {
		return nil
	}
	// The change that doomed them may be another mount's, and still be undone.
	if err := t.ledger.Update(ctx, func(context.Context, *ledger.Tx) error { return nil }); err != nil {
		return err
	}
	for _, e := range dirs {
		if failure := warehouse.RemoveAll(filepath.Join(home, ledger.TrashDir, e.Name())); !errors.Is(failure, fs.ErrPermission) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (t *Trash) doom(ctx context.Context, tx *ledger.Tx, removals []Removal, isKept func(context.Context, string) (bool, error)) error {
	tagged := map[string]bool{}
	for _, r := range removals {
		if info, err := warehouse.Stat(filepath.Join(r.dir, manifestName)); err != nil || info.Mtime != r.Time.UnixNano() {
			continue // gone, or added to since it was chosen
		}
		if err := addTagged(tx, r, tagged); err != nil {
			return err
		}
		if err := tx.Move(r.dir, tx.Path(ledger.TrashDir, doomedPrefix+r.ID)); err != nil {
			return err
		}
	}
	if len(tagged) == 0 {
		return nil
	}
	others, err := t.List(ctx)
	stillTrashed := map[string]bool{}
	for _, r := range others {
		err = errors.Join(err, addTagged(tx, r, stillTrashed))
	}
	if err != nil {
		return err
	}
	for id := range tagged {
		kept, err := isKept(ctx, id)
		if err == nil && !kept && !stillTrashed[id] {
			err = tx.Move(tx.Path(ledger.TagsDir, id), tx.Path(ledger.TrashDir, doomedPrefix+id))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addTagged adds the ids of a removal's tables that have tags.
func addTagged(tx *ledger.Tx, r Removal, ids map[string]bool) error {
	contents, err := r.Read()
	for _, item := range contents.Items {
		if item.Kind != Table || item.TableID == "" {
			continue
		}
		if _, err := warehouse.Stat(tx.Path(ledger.TagsDir, item.TableID)); err == nil {
			ids[item.TableID] = true
		}
	}
	return err
}
