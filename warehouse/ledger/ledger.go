// Package ledger keeps a warehouse's .catfs directory, and makes each change to
// the warehouse all or nothing, across crashes and across mounts.
//
// A change holds the warehouse's lock, and is some renames and some records. Each
// rename is noted in a journal first. The records commit last, and whoever takes
// the lock next undoes the renames of a change that did not get that far.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/warehouse"
)

// DirName is the directory in a warehouse that holds all of catfs's durable state.
const DirName = ".catfs"

// The directories below it.
const (
	TrashDir   = "trash"
	TagsDir    = "tags"
	stagingDir = "staging"
	JournalDir = "journal"
)

const (
	databaseName = "catalog.db"
	journalName  = JournalDir + "/current"
	// busyName exists while a change has directories and records out of step.
	busyName = JournalDir + "/busy"
)

// Options says where a ledger is and how it may be used.
type Options struct {
	// Warehouse is the absolute path of the warehouse.
	Warehouse string
	// Local reads the disk. Store may add a cache, and Changed, if set, is how that hears of each change.
	Local   *warehouse.Local
	Store   warehouse.Store
	Changed func(paths ...string)
	// ReadOnly refuses every change, and writes nothing.
	ReadOnly bool
	// InMemory keeps the records only until Close.
	InMemory bool
	// Tenant, if set, is the name of a catalog that shares the warehouse with another, and so has the directory .catfs-NAME.
	Tenant string
}

// Ledger is one mount's access to a warehouse's state. It is safe for concurrent use.
type Ledger struct {
	options Options
	// turn queues this process's changes, so that only one thread waits for the lock.
	turn    sync.Mutex
	mirror  mirror
	staging staging
}

// New returns a ledger. It touches nothing: the directory is made by the first change.
func New(options Options) *Ledger {
	if options.Store == nil {
		options.Store = options.Local
	}
	if options.Changed == nil {
		options.Changed = func(...string) {}
	}
	return &Ledger{options: options}
}

// Warehouse returns the warehouse's path.
func (l *Ledger) Warehouse() string { return l.options.Warehouse }

func (l *Ledger) dirName() string {
	if l.options.Tenant != "" {
		return DirName + "-" + l.options.Tenant
	}
	return DirName
}

// isOnS3 reports whether the warehouse is one that is only read, and so has no state.
func (l *Ledger) isOnS3() bool { return warehouse.IsObject(l.options.Warehouse) }

// IsInMemory reports whether the records end with the ledger.
func (l *Ledger) IsInMemory() bool { return l.options.InMemory }

// Store returns what to read the warehouse through. A change must not rely on a cache, which another mount may have outrun.
func (l *Ledger) Store(ctx context.Context) warehouse.Store {
	if l.txOf(ctx) != nil {
		return l.options.Local
	}
	return l.options.Store
}

// Home returns the path of the .catfs directory, with no symlink in it, and whether it exists.
func (l *Ledger) Home(ctx context.Context) (_ string, exists bool, _ error) {
	if tx := l.txOf(ctx); tx != nil {
		return tx.home, true, nil
	}
	home := warehouse.Join(l.options.Warehouse, l.dirName())
	if l.isOnS3() {
		return home, false, nil
	}
	home, _, err := l.options.Local.Resolve(ctx, home)
	if warehouse.IsMissing(err) {
		return home, false, nil
	}
	return home, err == nil, err
}

// IsUsed reports whether any mount has changed the warehouse.
func (l *Ledger) IsUsed(ctx context.Context) bool {
	if l.isOnS3() {
		return false
	}
	_, _, err := l.options.Local.Resolve(ctx, filepath.Join(l.options.Warehouse, l.dirName(), journalName))
	return err == nil
}

// lock waits for the warehouse's lock, which is its journal, and makes what is missing of the directory.
func (l *Ledger) lock(ctx context.Context) (home string, _ *warehouse.File, _ error) {
	if l.options.ReadOnly {
		return "", nil, warehouse.Refuse(unix.EROFS, "the mount is read-only: mount it again without --read-only")
	}
	if err := warehouse.RequireOnDisk(l.options.Warehouse); err != nil {
		return "", nil, err
	}
	home, _, err := l.Home(ctx)
	if err != nil {
		return "", nil, err
	}
	journal, _, err := warehouse.OpenFile(filepath.Join(home, journalName), unix.O_RDWR)
	if warehouse.IsMissing(err) {
		journal, err = l.makeHome(home)
	}
	if err != nil {
		return "", nil, err
	}
	if err := journal.Lock(unix.LOCK_EX); err != nil {
		return "", nil, errors.Join(err, journal.Close())
	}
	return home, journal, nil
}

// makeHome lets those change the state who may change the warehouse. Another mount may be doing the same.
func (l *Ledger) makeHome(home string) (*warehouse.File, error) {
	if _, err := readSequence(filepath.Join(home, databaseName)); err != nil { // a newer store stays untouched
		return nil, err
	}
	root, err := warehouse.Stat(filepath.Dir(home))
	if warehouse.IsMissing(err) {
		return nil, fmt.Errorf("the warehouse does not exist: %w: create it, or bring it back", err)
	} else if err != nil {
		return nil, err
	}
	mode := root.Mode&(0o777|unix.S_ISGID) | 0o700
	if root.Mode&unix.S_ISVTX != 0 { // where users are kept from each other's files, they must not share this
		mode &^= 0o022
	}
	for _, dir := range []string{"", TrashDir, TagsDir, stagingDir, JournalDir} {
		if err := warehouse.Mkdir(filepath.Join(home, dir), mode, warehouse.Self()); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	l.options.Changed(home)
	makeReserve(home)
	path := filepath.Join(home, journalName)
	// It names files, so only those who write it may read it.
	journal, err := warehouse.Create(path, mode&0o222|mode&0o222<<1, warehouse.Self())
	if errors.Is(err, fs.ErrExist) {
		journal, _, err = warehouse.OpenFile(path, unix.O_RDWR)
	}
	return journal, err
}

// Recover undoes the change that a crash cut short, if there is one. It makes nothing.
func (l *Ledger) Recover(ctx context.Context) error {
	if _, err := l.Records(ctx); err != nil {
		return err
	}
	home, exists, err := l.Home(ctx)
	if !exists || l.options.ReadOnly || !hasSteps(filepath.Join(home, journalName)) {
		return err
	}
	return l.Update(ctx, func(context.Context, *Tx) error { return nil })
}
