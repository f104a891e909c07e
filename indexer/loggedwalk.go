package indexer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/indexer/internal/partition"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/reshape"
	"github.com/catfs/catfs/warehouse"
)

// Log is what a table's log says of one version.
type Log struct {
	Format string
	// Version is nil for a table that has never had rows committed.
	Version      *int64
	Partitioning []string
	Properties   map[string]string
	HasHistory   bool
	// IsPinnable means that the path with Pin has these rows and these columns.
	IsPinnable bool
}

// Pin returns what follows the @ in the path of this version, or "" if it has none.
func (l Log) Pin() string {
	if l.Version == nil {
		return ""
	}
	return logged.Pin(*l.Version)
}

// ReadLog returns what the log says now, and opens no data file.
func (d *Dir) ReadLog(ctx context.Context) (Log, error) {
	v, err := d.version(ctx)
	if err != nil {
		return Log{}, err
	}
	return v.log(), nil
}

func (v *version) log() Log {
	return Log{v.record.key.format.Name(), v.Number, v.Partitioning, v.Properties, v.HasHistory, v.Number != nil && !v.HasNewerSchema}
}

// walkLogged needs no second attempt, as all of it comes from one version.
func (d *Dir) walkLogged(ctx context.Context, progress Progress) (*Snapshot, error) {
	interest := d.index.NewInterest(func(string) {})
	defer interest.Close()
	v, err := d.version(interest.Context(ctx))
	if err != nil {
		return nil, err
	}
	group, ctx := contain.WithContext(ctx)
	group.SetLimit(walkers)
	var listed atomic.Int64
	for _, inside := range v.below(d.inside) {
		group.Go(func() error {
			if progress != nil {
				progress("directories listed", int(listed.Add(1)), 0)
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
			_, err := v.list(inside)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	s := newSnapshot(v.compose(d), interest.PollReason(), false)
	s.version, s.Log, s.Buckets = v, new(v.log()), nil
	for f := range s.DataFiles() {
		if f.IsRewritten() {
			s.Rewritten++
		}
	}
	if s.PartitionColumns = v.PartitionColumns; d.log.format.IsFlat() {
		s.Partitions, s.leaves = s.groupByPartition(), nil
	}
	for i := 0; i < len(s.Partitions) && !d.log.format.IsFlat(); i++ {
		s.Partitions[i].Spec, _ = partition.Parse(s.Partitions[i].Path, v.PartitionColumns)
	}
	return s, nil
}

// below returns a directory and those in it.
func (v *version) below(inside string) []string {
	found := []string{inside}
	if dir := v.dirs[inside]; dir != nil {
		for _, name := range dir.subdirs {
			found = append(found, v.below(warehouse.Join(inside, name))...)
		}
	}
	return found
}

// compose gives directories that have been listed the form of those on disk.
func (v *version) compose(d *Dir) *walked {
	l, _ := v.list(d.inside)
	entries, w := make([]warehouse.Entry, len(l.entries)), &walked{}
	for i, e := range l.entries {
		if entries[i].Name = e.name; e.file != nil {
			entries[i].Info = e.file.info
			continue
		}
		entries[i].Mode, w.subdirs = unix.S_IFDIR, append(w.subdirs, v.compose(d.loggedSubdir(e.name)))
	}
	w.content = &Content{dir: d, listing: warehouse.Compose(d.path, entries), logged: l}
	return w
}

func (f File) logged() *LoggedFile {
	if f.content.logged == nil {
		return nil
	}
	e, _ := f.content.logged.find(f.Name)
	return e.file
}

// IsRewritten reports whether the file is served as other bytes than those on disk. Its size is then that of its source.
func (f File) IsRewritten() bool {
	if e := f.content.export; e != nil {
		_, taken := e.Info()
		return !taken
	}
	file := f.logged()
	return file != nil && file.IsRewritten()
}

// groupByPartition sums up the files of a flat table, by their directories in .meta.
func (s *Snapshot) groupByPartition() []Partition {
	dirs := make(map[uint64]string, len(s.version.Files))
	for _, f := range s.version.dirs[""].files {
		dirs[f.identity] = f.Partition
	}
	totals := map[string]Totals{}
	for f := range s.DataFiles() {
		dir := dirs[f.logged().identity]
		sum := totals[dir]
		sum.add(Totals{1, f.Size, f.Mtime})
		totals[dir] = sum
	}
	var partitions []Partition
	for _, dir := range slices.Sorted(maps.Keys(totals)) {
		if dir != "" || len(totals) > 1 {
			partitions = append(partitions, Partition{Path: strings.TrimSuffix(byPartition+"/"+dir, "/"), Totals: totals[dir]})
		}
	}
	return partitions
}

func (s *Snapshot) describeLogged() Description {
	d := Description{Format: s.Log.Format, Columns: reshape.Columns(s.version.Schema.Fields)}
	for _, warning := range s.version.Warnings {
		d.Findings = append(d.Findings, Finding{Kind: "log", Message: warning})
	}
	return d
}

// checkLogged reads the log and the footers again, and every delete file.
func (d *Dir) checkLogged(ctx context.Context, progress Progress) ([]Finding, *Snapshot, error) {
	d.index.logs.distrust(d.path)
	s, err := d.walkLogged(ctx, progress)
	if err != nil {
		return nil, nil, err
	}
	findings := slices.Concat(s.Describe(catalog.Table{}).Findings, misreads(partition.Misreads(s.leaves)))
	files := slices.Collect(s.DataFiles())
	for i, fault := range checkEach(ctx, len(files), progress, func(i int) error { return files[i].logged().check() }) {
		if fault != nil {
			findings = append(findings, Finding{Path: files[i].Path(), Kind: "unreadable", Message: fault.Error(), Severe: true})
		}
	}
	return findings, s, ctx.Err()
}

func (f *LoggedFile) check() error {
	source, info, err := f.openSource()
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	file, err := reshape.Open(source, info.Size)
	if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	if f.rewrite != nil && f.rewrite.deletes != nil {
		_, err = f.rewrite.deletes.Positions(file)
	}
	return err
}
