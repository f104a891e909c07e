package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/warehouse"
)

// loggedView is a directory of an Iceberg or Delta table, at one version.
type loggedView struct {
	dir  *dataDir
	view *indexer.LoggedView
}

func (d *dataDir) loggedView(ctx context.Context) (View, error) {
	view, err := d.dir.ReadLogged(ctx)
	if errors.Is(err, indexer.ErrChanged) {
		return nil, err
	} else if err != nil {
		return d.broken(err), nil
	}
	return loggedView{d, view}, nil
}

// Lookup is where a file is rewritten, since a lookup must give its true size.
func (v loggedView) Lookup(ctx context.Context, name string) (Entry, error) {
	e, found := v.view.Lookup(name)
	switch {
	case !found && isTripwire(name):
		return v.dir.broken(errInterrupted).Lookup(ctx, name)
	case !found:
		return Entry{}, ErrNotFound
	case e.File != nil:
		// Spark passes over a file that it cannot stat, so the error waits for the open.
		if err := e.File.Make(); err != nil {
			return v.dir.broken(err).unopenable(name), nil
		}
	}
	return v.entry(e), nil
}

func (v loggedView) Entries(ctx context.Context, after uint64) iter.Seq2[Entry, error] {
	v.dir.dir.NoteListing()
	entries, err := v.view.After(after)
	if err != nil {
		return v.dir.broken(err).Entries(ctx, after)
	}
	return func(yield func(Entry, error) bool) {
		for e := range entries {
			if !yield(v.entry(e), nil) {
				return
			}
		}
	}
}

func (v loggedView) entry(e indexer.LoggedEntry) Entry {
	if e.Dir != nil {
		entry := v.dir.tree.dirEntry(e.Name, &dataDir{v.dir.tree, v.dir.table, e.Dir})
		entry.Info.Ino, entry.Cursor = e.Dir.ID(), e.Cursor
		return entry
	}
	info, made := e.File.Info()
	entry := Entry{Name: e.Name, Info: info, Cursor: e.Cursor}
	if made {
		entry.Source = loggedFile{e.File}
	}
	return entry
}

// loggedFile is the Source of one data file.
type loggedFile struct{ file *indexer.LoggedFile }

// IsImmutable reports whether a source's files never change, since their format forbids it.
func IsImmutable(source Source) bool {
	_, isLogged := source.(loggedFile)
	_, isExport := source.(exportFile)
	return isLogged || isExport
}

func (f loggedFile) Open(string, warehouse.Info) (Handle, warehouse.Info, error) {
	file, info, err := f.file.Open()
	if err == nil && f.file.IsRewritten() {
		return madeFile{file}, info, nil
	}
	return asHandle(file, info, err)
}

// madeFile is a file on disk whose own attributes are not those that it is shown with.
type madeFile struct{ *warehouse.File }

// permitLogged asks for what the format's own reader would need: the log, and for a file, that file.
func (t *Tree) permitLogged(ctx context.Context, dir *indexer.Dir, name string, access uint32) error {
	if name == "" && access&unix.W_OK != 0 {
		return t.permitPath(ctx, dir.LogPath(), access|unix.R_OK)
	}
	if err := t.permitPath(ctx, dir.LogPath(), unix.R_OK|unix.X_OK); err != nil || name == "" {
		return err
	}
	view, err := dir.ReadLogged(ctx)
	if err != nil {
		return err
	}
	if e, _ := view.Lookup(name); e.File != nil {
		return t.permitPath(ctx, e.File.Path(), access)
	}
	return nil
}

// errLogged refuses a write to the files of a table with a log.
func errLogged(format string) error {
	if format == "delta" {
		return warehouse.Refuse(unix.EROFS, "a Delta table's log decides its files, and `catfs append` adds only to Iceberg and directory tables: write with an engine, at the table's .meta/location")
	}
	return warehouse.Refuse(unix.EROFS, "an Iceberg table's metadata decides its files: add rows with `catfs append`, and change them with an engine")
}

const versionsHeader = "path\tbytes\ttime\tfiles\ttag\tversion\toperation\n"

func (d tableDir) historyTSV(ctx context.Context, dir *indexer.Dir) ([]byte, error) {
	history, err := dir.History(ctx)
	text := []byte(versionsHeader)
	count := func(n int64) string {
		if n < 0 {
			return ""
		}
		return strconv.FormatInt(n, 10)
	}
	for _, c := range history {
		at, committed := cmp.Or(tagEscaper.Replace(c.Ref), "v"+strconv.FormatInt(c.Number, 10)), ""
		if !c.Time.IsZero() {
			committed = c.Time.UTC().Format("2006-01-02T15:04:05.000Z")
		}
		text = fmt.Appendf(text, "%s\t%s\t%s\t%s\t%s\t%d\t%s\n", tsvEscaper.Replace(escapeName(d.object.Table)+"@"+at),
			count(c.Bytes), committed, count(c.Files), tsvEscaper.Replace(c.Ref), c.Number, tsvEscaper.Replace(c.Operation))
	}
	return text, err
}
