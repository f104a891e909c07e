package trash

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/caller"
	"github.com/catfs/catfs/warehouse/ledger"
)

// Removal is all that one process removed.
type Removal struct {
	ID string
	// Time is when the last item was added.
	Time time.Time
	dir  string
}

// Contents is what a removal's manifest says.
type Contents struct {
	Process caller.Process
	UID     uint32
	// Items are those that have not been restored, oldest first.
	Items []Item
}

// List returns the removals that this user can read, oldest first. Some may have no items left.
func (t *Trash) List(ctx context.Context) ([]Removal, error) {
	home, exists, err := t.ledger.Home(ctx)
	if !exists {
		return nil, err
	}
	dirs, err := os.ReadDir(filepath.Join(home, ledger.TrashDir))
	if err != nil && !warehouse.IsMissing(err) {
		return nil, err
	}
	var removals []Removal
	for _, e := range dirs {
		dir := filepath.Join(home, ledger.TrashDir, e.Name())
		info, err := warehouse.Stat(filepath.Join(dir, manifestName))
		switch {
		case strings.HasPrefix(e.Name(), doomedPrefix), warehouse.IsMissing(err), errors.Is(err, fs.ErrPermission):
		case err != nil:
			return nil, err
		default:
			removals = append(removals, Removal{e.Name(), time.Unix(0, info.Mtime), dir})
		}
	}
	slices.SortFunc(removals, func(a, b Removal) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID)) })
	return removals, nil
}

// Read returns what the removal holds now, which is nothing if it has been deleted.
func (r Removal) Read() (Contents, error) {
	text, err := os.ReadFile(filepath.Join(r.dir, manifestName))
	var kept []os.DirEntry
	if err == nil {
		kept, err = os.ReadDir(r.dir)
	}
	if warehouse.IsMissing(err) {
		return Contents{}, nil
	}
	if err != nil {
		return Contents{}, err
	}
	present := map[string]bool{}
	for _, e := range kept {
		present[e.Name()] = true
	}
	first, rest, _ := bytes.Cut(text, []byte("\n"))
	var h header
	_ = json.Unmarshal(first, &h) // who did it is only for show
	contents := Contents{Process: h.Process, UID: h.UID}
	for line := range bytes.Lines(rest) {
		var item Item
		// A line that was cut short came before its item would have.
		if json.Unmarshal(line, &item) == nil && present[strconv.Itoa(item.Number)] {
			item.Path = filepath.Join(r.dir, strconv.Itoa(item.Number))
			contents.Items = append(contents.Items, item)
		}
	}
	return contents, nil
}

// Size returns the bytes of the files at and below a path.
func Size(path string) (bytes int64) {
	_ = filepath.WalkDir(path, func(_ string, e fs.DirEntry, _ error) error {
		if e != nil && e.Type().IsRegular() {
			if info, err := e.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}

// measured is a removal's size, which holds while its directory is unchanged.
type measured struct {
	dir   warehouse.Info
	bytes int64
	items int
}

// Usage is how much a trash holds.
type Usage struct {
	Removals int
	Bytes    int64
}

// measure returns the size of each removal, by id.
func (t *Trash) measure(removals []Removal) map[string]measured {
	t.mu.Lock()
	known := t.sizes
	t.mu.Unlock()
	sizes := map[string]measured{}
	for _, r := range removals {
		info, _ := warehouse.Stat(r.dir)
		m, found := known[r.ID]
		if !found || m.dir != info {
			m = measureDir(r.dir)
			if !info.IsRecent() {
				m.dir = info
			}
		}
		sizes[r.ID] = m
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sizes = sizes
	return sizes
}

func measureDir(dir string) (m measured) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if _, err := strconv.Atoi(e.Name()); err == nil {
			m.items++
		}
		if e.Name() != manifestName {
			m.bytes += Size(filepath.Join(dir, e.Name()))
		}
	}
	return m
}

// Measure returns how much the trash holds now.
func (t *Trash) Measure(ctx context.Context) (Usage, error) {
	removals, err := t.List(ctx)
	if err != nil {
		return Usage{}, err
	}
	return sum(t.measure(removals)), nil
}

// LastUsage returns what Measure last found. It does not touch the disk.
func (t *Trash) LastUsage() Usage {
	t.mu.Lock()
	defer t.mu.Unlock()
	return sum(t.sizes)
}

func sum(sizes map[string]measured) (usage Usage) {
	for _, m := range sizes {
		if usage.Bytes += m.bytes; m.items > 0 {
			usage.Removals++
		}
	}
	return usage
}
