package tree

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

// A tag is a directory that holds these two.
const (
	tagFiles      = "files"
	tagRecordName = "tag.json"
)

type tagRecord struct {
	Table catalog.Table `json:"table"`
	Time  time.Time     `json:"time"`
	Files int           `json:"files"`
	Bytes int64         `json:"bytes"`
	// Elsewhere holds the directories outside the table that files came from. They still decide who may read it.
	Elsewhere []trash.Text `json:"elsewhere,omitempty"`
}

var (
	tagName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]{0,127}$`)
	// After the @, this is a version, and what starts with a digit is a time.
	versionName = regexp.MustCompile(`^v\d+$`)
)

// tagsOf returns the directory that has a table's tags. Those of a catalog in memory end with the mount, as its ids do.
func tagsOf(ctx context.Context, k keeper, tableID string) (string, error) {
	home, _, err := k.Ledger().Home(ctx)
	if k.Ledger().IsInMemory() {
		home, err = k.Ledger().StagingDir(ctx)
	}
	return filepath.Join(home, ledger.TagsDir, tableID), err
}

// findTag returns a tag's directory, and its table's id.
func (t *Tree) findTag(ctx context.Context, o Object) (path, tableID string, _ error) {
	missing := fmt.Errorf("%w: %s@%s", catalog.ErrNoSuchTable, o.tableID(), o.Tag)
	k, err := t.keeperOf(ctx, o.Catalog)
	if errors.Is(err, errors.ErrUnsupported) || !tagName.MatchString(o.Tag) {
		return "", "", missing
	} else if err != nil {
		return "", "", err
	}
	table, err := k.LoadEvenIfMissing(ctx, o.tableID())
	if err != nil {
		return "", "", err
	}
	if table.ID == "" || warehouse.IsObject(k.Ledger().Warehouse()) {
		return "", "", missing
	}
	if path, err = tagsOf(ctx, k, table.ID); err == nil {
		path, _, err = t.index.Resolve(ctx, warehouse.Join(path, o.Tag))
	}
	if warehouse.IsMissing(err) {
		err = missing
	}
	return path, table.ID, err
}

func readTag(path string) (record tagRecord, _ error) {
	text, err := os.ReadFile(warehouse.Join(path, tagRecordName))
	if err == nil {
		err = json.Unmarshal(text, &record)
	}
	if err != nil {
		return record, fmt.Errorf("the tag at %s cannot be read (%s): drop it", path, err.Error())
	}
	return record, nil
}

// loadTag returns the definition that the table had, with the tag's files as its location.
func (t *Tree) loadTag(ctx context.Context, o Object) (catalog.Table, error) {
	path, _, err := t.findTag(ctx, o)
	if err != nil {
		return catalog.Table{}, err
	}
	record, err := readTag(path)
	record.Table.Location, record.Table.TracksPartitions = warehouse.Join(path, tagFiles), false
	return record.Table, err
}

// createTag holds the lock throughout, so that no write through a mount is half in the tag.
func (t *Tree) createTag(ctx context.Context, k keeper, o Object) error {
	if !tagName.MatchString(o.Tag) || versionName.MatchString(o.Tag) {
		return catalog.Invalidf("%q cannot name a tag: start with a letter, use only letters, digits, _, - and ., and not v with a number", o.Tag)
	}
	if _, dir := t.loggedDir(ctx, o); dir != nil && dir.LogFormat() != catalog.Iceberg {
		return warehouse.Refuse(unix.EOPNOTSUPP, "a Delta table has no tags: read a version as TABLE@v and its number, which `catfs path` prints")
	}
	if log, err := t.logToCommit(ctx, o); err != nil {
		return err
	} else if log != nil {
		return log.CreateTag(ctx, o.Tag, nil)
	}
	live := o
	live.Tag = ""
	if _, err := k.LoadTable(ctx, o.tableID()); err != nil {
		return err
	}
	if err := t.Permit(ctx, Place{Dir: tableDir{t, live}}, unix.R_OK|unix.W_OK|unix.X_OK); err != nil {
		return err
	}
	tableID, err := k.Identify(ctx, o.tableID())
	if err != nil {
		return err
	}
	staged, err := k.Ledger().Stage(ctx, nil)
	if err != nil {
		return err
	}
	defer staged.Release()
	defer func() { _ = warehouse.RemoveAll(staged.Path) }()
	return k.Ledger().Update(ctx, func(ctx context.Context, tx *ledger.Tx) error {
		path, err := claimTag(ctx, k, tx, o, tableID)
		if err == nil {
			err = t.freeze(ctx, live, tableID, staged.Path)
		}
		if err != nil {
			return err
		}
		return tx.Move(staged.Path, path)
	})
}

// claimTag returns the path for a new tag.
func claimTag(ctx context.Context, k keeper, tx *ledger.Tx, o Object, tableID string) (string, error) {
	tags, err := tagsOf(ctx, k, tableID)
	if err != nil {
		return "", err
	}
	path := warehouse.Join(tags, o.Tag)
	if _, err := warehouse.Stat(path); err == nil {
		return "", fmt.Errorf("the tag %s of %s %w: drop it with rmdir, or choose another name", o.Tag, o.tableID(), catalog.ErrExists)
	}
	// It is private, as the table may be kept from others by any directory above it.
	return path, tx.MkdirAll(tags, 0o700, warehouse.Self())
}

func (t *Tree) freeze(ctx context.Context, o Object, tableID, path string) error {
	if err := t.index.Sync(ctx, filepath.Dir(path)); err != nil { // hard links reach no other filesystem
		return err
	}
	table, dir, err := tableDir{t, o}.locate(ctx)
	if err != nil {
		return err
	}
	if table.ID != tableID {
		return warehouse.Refuse(unix.EBUSY, "the table %s was replaced meanwhile: try again", o.tableID())
	}
	snapshot, err := dir.Walk(ctx, nil)
	if err == nil { // a tag is hard links
		for path := range snapshot.Paths() {
			err = cmp.Or(err, warehouse.RequireOnDisk(path))
		}
	}
	if err != nil {
		return err
	}
	for _, finding := range snapshot.JobsAtWork() {
		t.options.Logger.Warn("the tag may be incomplete, because "+finding.Message, "path", warehouse.Join(o.Path(), finding.Path))
	}
	table.Location = ""
	record, err := json.Marshal(tagRecord{table, time.Now().UTC(), snapshot.Files, snapshot.Bytes, trash.Texts(snapshot.Elsewhere())})
	if err == nil {
		err = warehouse.Mkdir(path, 0o700, warehouse.Self())
	}
	if err == nil {
		err = os.WriteFile(warehouse.Join(path, tagRecordName), record, 0o600)
	}
	if err != nil {
		return err
	}
	return snapshot.Freeze(ctx, warehouse.Join(path, tagFiles))
}

func (t *Tree) dropTag(ctx context.Context, k keeper, o Object) error {
	path, tableID, err := t.findTag(ctx, o)
	if catalog.IsNotFound(err) {
		if _, dir := t.loggedDir(ctx, o); dir != nil && dir.LogFormat() != catalog.Iceberg {
			return warehouse.Refuse(unix.EPERM, "a Delta table's version cannot be dropped: vacuum the table with an engine")
		}
		if log, logErr := t.logToCommit(ctx, o); logErr != nil {
			return logErr
		} else if log != nil {
			return t.dropLoggedTag(ctx, k, log, o)
		}
	}
	if err != nil {
		return err
	}
	if table, err := k.LoadEvenIfMissing(ctx, o.tableID()); err != nil {
		return err
	} else if err := t.permitPath(ctx, table.Location, unix.W_OK|unix.X_OK); err != nil {
		return err
	}
	return k.Trash().Put(ctx, trashItem(o, trash.Tag, trash.Removed, tableID), path)
}

// versionsTSV lists a directory table's tags, or the history in a log.
func (d tableDir) versionsTSV(ctx context.Context) ([]byte, error) {
	if _, dir := d.tree.loggedDir(ctx, d.object); dir != nil {
		return d.historyTSV(ctx, dir)
	}
	text := []byte(versionsHeader)
	table, err := d.load(ctx)
	k, keeperErr := d.tree.keeperOf(ctx, d.object.Catalog)
	if err != nil || keeperErr != nil || table.ID == "" {
		return text, err
	}
	dir, err := tagsOf(ctx, k, table.ID)
	if err != nil {
		return nil, err
	}
	tags, err := os.ReadDir(dir)
	if err != nil && !warehouse.IsMissing(err) {
		return nil, err
	}
	for _, tag := range tags {
		record, err := readTag(warehouse.Join(dir, tag.Name()))
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "%s@%s\t%d\t%s\t%d\t%[2]s\t\t\n",
			tsvEscaper.Replace(escapeName(d.object.Table)), tag.Name(), record.Bytes, formatTime(record.Time.UnixNano()), record.Files)
	}
	return text, nil
}
