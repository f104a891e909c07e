package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/warehouse"
)

// Tx is a change in progress. Its paths have no symlink above their last name. It is for one goroutine.
type Tx struct {
	Records
	ledger  *Ledger
	home    string
	journal journal
	busy    *warehouse.File
	undos   []func() error
}

type txKey struct{ ledger *Ledger }

func (l *Ledger) txOf(ctx context.Context) *Tx {
	tx, _ := ctx.Value(txKey{l}).(*Tx)
	return tx
}

// Update makes a change under the warehouse's lock, and undoes all of it if that
// fails. A call under the context that change is given becomes part of the same change.
func (l *Ledger) Update(ctx context.Context, change func(context.Context, *Tx) error) (err error) {
	if tx := l.txOf(ctx); tx != nil {
		return change(ctx, tx)
	}
	defer func() { err = warehouse.Explain(err) }()
	l.turn.Lock()
	defer l.turn.Unlock()
	home, file, err := l.lock(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	tx := &Tx{Records: Records{&l.mirror, scopes{}}, ledger: l, home: home, journal: journal{file: file, home: home, changed: l.options.Changed}}
	if err := tx.begin(); err != nil {
		return err
	}
	committed := false
	defer func() {
		err = errors.Join(err, tx.end(committed))
		for i := len(tx.undos) - 1; i >= 0 && !committed; i-- {
			err = errors.Join(err, tx.undos[i]())
		}
	}()
	if err = change(context.WithValue(context.WithoutCancel(ctx), txKey{l}, tx), tx); err == nil {
		err = tx.commit()
	}
	committed = err == nil
	return err
}

// IsChanging reports whether a context is that of a change.
func (l *Ledger) IsChanging(ctx context.Context) bool { return l.txOf(ctx) != nil }

// OnUndo says how to take back a step outside the warehouse, should the change fail. It does not run after a crash.
func (tx *Tx) OnUndo(undo func() error) { tx.undos = append(tx.undos, undo) }

// Path returns a path in the .catfs directory.
func (tx *Tx) Path(names ...string) string { return filepath.Join(tx.home, filepath.Join(names...)) }

func (tx *Tx) begin() error {
	l, database := tx.ledger, tx.Path(databaseName)
	if _, err := warehouse.Stat(tx.Path(busyName)); err == nil {
		if err := settleDatabase(database); err != nil {
			return err
		}
	}
	if err := tx.journal.recover(database); err != nil {
		return err
	}
	_ = unix.Unlink(tx.Path(busyName))
	info, err := warehouse.Stat(database)
	if warehouse.IsMissing(err) {
		if info, err = warehouse.Stat(tx.home); err == nil {
			err = makeDatabase(database, info.Mode&0o666)
		}
		if l.options.Changed(database); err == nil {
			info, err = warehouse.Stat(database)
		}
	}
	if err == nil {
		err = l.mirror.refresh(database, info, l.options.InMemory)
	}
	if err == nil && !l.options.InMemory {
		l.mirror.mu.RLock()
		defer l.mirror.mu.RUnlock()
		tx.journal.sequence = l.mirror.sequence + 1
	}
	return err
}

// HoldReaders makes readers of the records wait for the end of the change. It comes before a step that records must match.
func (tx *Tx) HoldReaders() error {
	if tx.busy != nil {
		return nil
	}
	// It is locked before it has its name, or a reader would take it for a dead mount's.
	unlocked := tx.Path(busyName + ".new")
	_ = warehouse.Unlink(unlocked)
	busy, err := warehouse.Create(unlocked, 0o644, warehouse.Self())
	if err != nil {
		return err
	}
	tx.busy = busy
	return errors.Join(busy.Lock(unix.LOCK_EX), warehouse.MoveOver(unlocked, tx.Path(busyName)))
}

func (tx *Tx) commit() error {
	crashPoint()
	if len(tx.pending) == 0 {
		return nil
	}
	m, database := tx.mirror, tx.Path(databaseName)
	if err := tx.HoldReaders(); err != nil {
		return err
	}
	if !tx.ledger.options.InMemory {
		if err := writeChanges(database, tx.pending, tx.journal.sequence); err != nil {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.trusted = false
			return err
		}
		crashPoint()
	}
	m.mu.Lock()
	if m.values == nil {
		m.values = scopes{}
	}
	m.values.apply(tx.pending)
	m.sequence = tx.journal.sequence
	m.mu.Unlock()
	tx.ledger.options.Changed(database)
	return nil
}

func (tx *Tx) end(committed bool) (err error) {
	if committed {
		err = tx.journal.clear()
	} else {
		err = tx.journal.rollBack()
	}
	if tx.busy != nil {
		if err == nil {
			_ = warehouse.Unlink(tx.Path(busyName))
		}
		_ = tx.busy.Close()
	}
	return err
}

// Put sets a record to a value's JSON.
func (tx *Tx) Put(scope, name string, value any) error {
	text, err := json.Marshal(value)
	if err == nil {
		tx.pending.set(scope, name, string(text))
	}
	return err
}

// Delete removes a record, if there is one.
func (tx *Tx) Delete(scope, name string) {
	if found, _ := tx.Get(scope, name, new(json.RawMessage)); found {
		tx.pending.set(scope, name, "")
	}
}

// Move renames, and never replaces.
func (tx *Tx) Move(from, to string) error {
	return tx.rename(moveStep, from, to, warehouse.Move)
}

// Replace puts from in the place of to, with no moment between at which to is
// missing if the filesystem can do that. discard must move the old file, which is at path, away.
func (tx *Tx) Replace(from, to string, discard func(path string) error) error {
	switch err := tx.rename(exchangeStep, from, to, warehouse.Exchange); {
	case err == nil:
		return discard(from)
	case !errors.Is(err, unix.EINVAL):
		return err
	}
	if err := discard(to); err != nil {
		return err
	}
	return tx.Move(from, to)
}

func (tx *Tx) rename(kind, from, to string, rename func(from, to string) error) error {
	info, err := warehouse.Stat(from)
	if err != nil {
		return err
	}
	return tx.journal.take(step{kind, info.Ino, from, to}, func() error { return rename(from, to) })
}

// Mkdir makes a directory.
func (tx *Tx) Mkdir(path string, mode uint32, owner warehouse.Owner) error {
	if _, err := warehouse.Stat(path); err == nil {
		return &fs.PathError{Op: "mkdir", Path: path, Err: unix.EEXIST}
	}
	return tx.journal.take(step{kind: mkdirStep, from: path, to: path}, func() error { return warehouse.Mkdir(path, mode, owner) })
}

// MkdirAll makes what is missing of a directory and its parents, up to the root that it is in.
func (tx *Tx) MkdirAll(path string, mode uint32, owner warehouse.Owner) error {
	if _, err := warehouse.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := tx.ledger.options.Local.RequireBelowRoots(path); err != nil {
		return err
	}
	if err := tx.MkdirAll(filepath.Dir(path), mode, owner); err != nil {
		return err
	}
	return tx.Mkdir(path, mode, owner)
}
