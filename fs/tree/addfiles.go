package tree

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/caller"
	"github.com/catfs/catfs/warehouse/ledger"
)

// Appended is what an append did.
type Appended struct {
	// Version is an Iceberg table's new snapshot, and Names are the new files in a directory table.
	Version *int64
	Names   []string
}

// Append adds the rows of some Parquet files to a table, or to a partition of a directory table, all or nothing.
func (t *Tree) Append(ctx context.Context, o Object, files []catalog.Input) (done Appended, _ error) {
	if o.Table == "" || o.Tag != "" {
		return done, fmt.Errorf("%s is not a table as it is now: name one, with no @", o.Path())
	}
	for _, file := range files {
		if !indexer.IsParquet(file) || indexer.IsUnfinished(file, file.Size()) {
			return done, catalog.Invalidf("%s is not a whole Parquet file: convert it, or wait for its writer", file.Name)
		}
	}
	log, err := t.logToCommit(ctx, o)
	switch {
	case err != nil:
		return done, err
	case log == nil:
		done.Names, err = t.addFiles(ctx, o, files)
		return done, err
	case o.Inside != "":
		return done, catalog.Invalidf("an Iceberg table finds each row's partition itself: name the table")
	}
	version, err := log.Append(ctx, files)
	return Appended{Version: &version}, err
}

// requireFit checks files against the table's columns, or in a table that has none, against the first of them.
func (t *Tree) requireFit(ctx context.Context, o Object, files []catalog.Input) error {
	table := o
	table.Inside = ""
	d, err := t.Describe(ctx, table, nil)
	if err != nil {
		return err
	}
	if d.Format != "" && d.Format != "parquet" {
		return catalog.Invalidf("the table's files are %s, not Parquet: copy files of that format into its directory", d.Format)
	}
	var spec catalog.PartitionSpec
	if o.Inside != "" && len(d.PartitionColumns) == 0 && *d.Files > 0 {
		return catalog.Invalidf("the table has no partitions: leave out %s", o.Inside)
	} else if o.Inside != "" && len(d.PartitionColumns) > 0 {
		if spec, err = indexer.ParseValues(o.Inside, d.PartitionColumns); err != nil {
			return err
		}
	}
	if len(spec) < len(d.PartitionColumns) {
		return catalog.Invalidf("the table is partitioned by %s: name the files' partition with --partition", catalog.ColumnNames(d.PartitionColumns))
	}
	return indexer.RequireColumns(d.Columns, files)
}

func (t *Tree) addFiles(ctx context.Context, o Object, files []catalog.Input) (names []string, _ error) {
	if err := t.requireFit(ctx, o, files); err != nil {
		return nil, err
	}
	e, err := t.Find(ctx, o)
	if errors.Is(err, ErrNotFound) && o.Inside != "" {
		if err = t.Create(ctx, o, catalog.Table{}); err == nil || errors.Is(err, unix.EEXIST) {
			e, err = t.Find(ctx, o)
		}
	}
	if err == nil && e.Dir == nil {
		err = catalog.Invalidf("%s is a file: name a table or a partition", o.Path())
	}
	if err != nil {
		return nil, err
	}
	s, err := t.siteToChange(ctx, e.Dir)
	if err != nil {
		return nil, err
	}
	who := caller.Of(ctx)
	ctx = caller.With(ctx, caller.Command("catfs append", 0o777&^who.Mode|0o111))
	var drafts []*draft
	defer func() {
		for _, d := range drafts {
			d.abandon()
		}
	}()
	for _, file := range files {
		d, err := s.stageCopy(ctx, Place{e.Dir, newFileName(file.Name)}, file)
		if d != nil {
			drafts, names = append(drafts, d), append(names, d.name)
		}
		if err != nil {
			return nil, warehouse.Explain(err)
		}
	}
	return names, s.change(ctx, func(ctx context.Context, tx *ledger.Tx) error {
		for _, d := range drafts {
			if err := s.put(ctx, tx, d.staged.Path, d.name, false); err != nil {
				return err
			}
		}
		return warehouse.SyncDir(s.dir.Path())
	})
}

// newFileName is never one that is taken, or that a listing hides.
func newFileName(source string) string {
	const maxStem = 200
	stem := strings.TrimLeft(strings.TrimSuffix(filepath.Base(source), ".parquet"), "._")
	return strings.ReplaceAll(stem[:min(len(stem), maxStem)], "=", "_") + "-" + strings.ToLower(rand.Text()[:12]) + ".parquet"
}

func (s *site) stageCopy(ctx context.Context, at Place, file catalog.Input) (*draft, error) {
	dir, err := s.makeDir(ctx)
	if err != nil {
		return nil, err
	}
	d, err := s.newDraft(ctx, at.Name, dir, true)
	if err != nil {
		return nil, err
	}
	copied, err := io.CopyBuffer(io.NewOffsetWriter(d.file, 0), io.NewSectionReader(file, 0, file.Size()), make([]byte, 1<<20))
	if err == nil && copied != file.Size() {
		err = fmt.Errorf("%s changed while it was copied: wait for its writer", file.Name)
	}
	return d, errors.Join(err, d.file.Sync())
}

// OpenFile opens a file of the tree for a command. The daemon must never read through its own mount.
func (t *Tree) OpenFile(ctx context.Context, o Object) (Handle, int64, error) {
	e, err := t.Find(ctx, o)
	if err == nil && e.Source == nil {
		err = fmt.Errorf("%s is a directory: name its files", o.Path())
	}
	if err != nil {
		return nil, 0, err
	}
	handle, info, err := e.Source.Open(e.Name, e.Info)
	return handle, info.Size, err
}
