package ledger

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/warehouse"
)

// notesName is the file that says what each staged file was meant to become. Its mount keeps it locked.
const notesName = "notes"

// staging is this mount's private directory for what is not yet part of the warehouse.
type staging struct {
	holds atomic.Int32

	mu    sync.Mutex
	dir   string
	notes *warehouse.File
	size  int64
	next  int
	inUse int
}

// Staged is a path in the staging directory, at which nothing is yet.
type Staged struct {
	Path    string
	staging *staging
}

type note struct {
	Name  string          `json:"name"`
	Value json.RawMessage `json:"value"`
}

// StagingDir returns this mount's private directory, which is cleared away after it.
func (l *Ledger) StagingDir(ctx context.Context) (string, error) {
	s := &l.staging
	home, _, err := l.Home(ctx)
	if err != nil {
		return "", err
	}
	if dir := s.dirIn(home); dir != "" {
		return dir, nil
	}
	// Under the lock, so that no other mount finds it before it is claimed.
	err = l.Update(ctx, func(_ context.Context, tx *Tx) error {
		if s.dirIn(home) != "" {
			return nil
		}
		dir := tx.Path(stagingDir, rand.Text())
		if err := tx.MkdirAll(dir, 0o700, warehouse.Self()); err != nil {
			return err
		}
		notes, err := warehouse.Create(filepath.Join(dir, notesName), 0o600, warehouse.Self())
		if err != nil {
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.notes != nil {
			_ = s.notes.Close()
		}
		s.dir, s.notes, s.size = dir, notes, 0
		return notes.Lock(unix.LOCK_EX)
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.dir, err
}

// dirIn returns the directory, unless the warehouse has been swapped or cleaned since it was made.
func (s *staging) dirIn(home string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := warehouse.Stat(s.dir); err != nil || !warehouse.Within(home, s.dir) {
		return ""
	}
	return s.dir
}

// Stage returns a new path. If the mount dies while something is there, Sweep gets
// that with purpose's JSON, unless purpose is nil. Release must follow.
func (l *Ledger) Stage(ctx context.Context, purpose any) (*Staged, error) {
	if _, err := l.StagingDir(ctx); err != nil {
		return nil, err
	}
	s := &l.staging
	s.mu.Lock()
	defer s.mu.Unlock()
	s.next++
	n := note{Name: strconv.Itoa(s.next)}
	if purpose != nil {
		if err := s.write(n, purpose); err != nil {
			return nil, warehouse.Explain(err)
		}
	}
	s.inUse++
	return &Staged{filepath.Join(s.dir, n.Name), s}, nil
}

func (s *staging) write(n note, purpose any) (err error) {
	if n.Value, err = json.Marshal(purpose); err != nil {
		return err
	}
	line, err := json.Marshal(n)
	if err != nil {
		return err
	}
	if s.inUse == 0 && s.size > keptJournal && s.notes.SetAttrs(warehouse.Attrs{Size: new(int64(0))}) == nil {
		s.size = 0
	}
	if _, err = s.notes.WriteAt(append(line, '\n'), s.size); err == nil {
		s.size += int64(len(line) + 1)
	}
	return err
}

// Release says that nothing is at the path any more.
func (p *Staged) Release() {
	p.staging.mu.Lock()
	defer p.staging.mu.Unlock()
	p.staging.inUse--
}

// Hold says that a file is open for writing, and so may be staged at any time until release is called.
func (l *Ledger) Hold() (release func()) {
	l.staging.holds.Add(1)
	return sync.OnceFunc(func() { l.staging.holds.Add(-1) })
}

// IsHeld reports whether any Hold has yet to be released.
func (l *Ledger) IsHeld() bool { return l.staging.holds.Load() > 0 }

// Close gives up the staging directory, so that Sweep, of this ledger or another, takes it.
func (l *Ledger) Close() {
	s := &l.staging
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.notes != nil {
		_ = s.notes.Close()
	}
	s.dir, s.notes = "", nil
}

// Sweep clears away the staging directories of mounts that have ended. rescue must move a file that had a purpose away.
func (l *Ledger) Sweep(ctx context.Context, rescue func(ctx context.Context, path string, purpose json.RawMessage) error) error {
	home, exists, err := l.Home(ctx)
	if !exists || l.options.ReadOnly {
		return err
	}
	dirs, _ := os.ReadDir(filepath.Join(home, stagingDir))
	for _, e := range dirs {
		dir := filepath.Join(home, stagingDir, e.Name())
		if !isAbandoned(dir) {
			continue
		}
		swept := false
		err = errors.Join(err, l.Update(ctx, func(ctx context.Context, _ *Tx) (err error) {
			if isAbandoned(dir) {
				err = rescueNoted(ctx, dir, rescue)
				swept = err == nil
			}
			return err
		}))
		if swept && err == nil {
			err = warehouse.RemoveAll(dir)
		}
	}
	return err
}

// isAbandoned is false for another user's directory, which cannot be looked into.
func isAbandoned(dir string) bool {
	notes, _, err := warehouse.OpenFile(filepath.Join(dir, notesName), unix.O_RDWR)
	if err != nil {
		return warehouse.IsMissing(err)
	}
	defer func() { _ = notes.Close() }()
	return notes.Lock(unix.LOCK_EX|unix.LOCK_NB) == nil
}

func rescueNoted(ctx context.Context, dir string, rescue func(context.Context, string, json.RawMessage) error) error {
	text, err := os.ReadFile(filepath.Join(dir, notesName))
	if err != nil && !warehouse.IsMissing(err) {
		return err
	}
	for line := range strings.Lines(string(text)) {
		var n note
		if json.Unmarshal([]byte(line), &n) != nil {
			continue // cut short, so its file was never made
		}
		path := filepath.Join(dir, filepath.Base(n.Name))
		if info, err := warehouse.Stat(path); err == nil && info.IsRegular() && info.Size > 0 {
			if err := rescue(ctx, path, n.Value); err != nil {
				return err
			}
		}
	}
	return nil
}
