package indexer

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer/internal/partition"
	"github.com/catfs/catfs/indexer/internal/schema"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/warehouse"
)

// Check compares the cache with the disk, opens every data file, and returns
// all that is wrong at or below the directory. progress may be nil.
func (d *Dir) Check(ctx context.Context, declared catalog.Table, progress Progress) ([]Finding, *Snapshot, error) {
	if d.log != nil {
		return d.checkLogged(ctx, progress)
	} else if d.export != nil {
		return d.checkExported(ctx)
	}
	s, err := d.Walk(ctx, progress)
	if err != nil {
		return nil, nil, err
	}
	findings, err := s.repairStale(ctx)
	if err == nil && len(findings) > 0 {
		s, err = d.Walk(ctx, progress)
	}
	if err != nil {
		return nil, nil, err
	}
	description := s.Describe(declared)
	if err := description.Err(); err != nil {
		return nil, nil, err
	}
	findings = append(findings, description.Findings...)
	findings = append(findings, misreads(partition.Misreads(s.leaves))...)
	for f := range s.DataFiles() {
		if f.Name[0] == '_' {
			findings = append(findings, Finding{Path: f.Path(), Kind: "misread",
				Message: "pyarrow and pandas skip a file whose name starts with an underscore: pass ignore_prefixes=[]"})
		}
	}
	findings = append(findings, s.emptyFiles(description.Format)...)
	faults, err := s.checkFiles(ctx, description.inferred, progress)
	// Describe has already warned of those that it happened to sample.
	named := map[string]bool{}
	for _, fault := range faults {
		named[fault.String()] = true
	}
	return append(slices.DeleteFunc(findings, func(f Finding) bool { return named[f.String()] }), faults...), s, err
}

// repairStale drops each cached listing that differs from the disk with no event to explain it.
func (s *Snapshot) repairStale(ctx context.Context) ([]Finding, error) {
	var findings []Finding
	for _, content := range s.dirs {
		x, dir := content.dir.index, content.dir
		if content.registered != nil || content.missing {
			continue // its listing is the catalog's
		}
		onDisk, err := x.local.List(ctx, dir.path)
		if err == nil && sameEntries(onDisk, content.listing) {
			continue
		}
		if err := x.Sync(ctx, dir.path); err != nil {
			return nil, err
		}
		if cached, _ := x.List(ctx, dir.path); cached == content.listing {
			x.cache.Invalidate(dir.path)
			findings = append(findings, Finding{Path: dir.inside, Kind: "stale", Severe: true,
				Message: "the cache differed from the disk and is now refreshed: a write through a hard link or a memory map raises no event, nor does mounting a disk, so lower cache.ttl if this recurs"})
		}
	}
	return findings, nil
}

func sameEntries(a, b *warehouse.Listing) bool {
	return a == b || slices.EqualFunc(slices.Collect(a.All()), slices.Collect(b.All()), func(x, y warehouse.Entry) bool {
		// A subdirectory's times are not kept up to date in its parent's listing, nor shown from it.
		// Nor is a file's ctime, which a new hard link moves with no event here.
		x.Ctime = y.Ctime
		return x.Name == y.Name && x.Ino == y.Ino && (x.IsDir() && y.IsDir() || x.Info == y.Info)
	})
}

func (s *Snapshot) emptyFiles(format string) []Finding {
	var findings []Finding
	for f, excluded := range s.exclusions {
		if excluded != emptyFile {
			continue
		}
		finding := Finding{Path: f.Path(), Kind: "empty", Message: "the file is empty"}
		if format == "parquet" && !f.content.dir.index.hideEmptyFiles {
			finding.Severe = true
			finding.Message += ", and most Parquet readers fail on it: remove it, or set hide_empty_files"
		}
		findings = append(findings, finding)
	}
	return findings
}

// checkEach returns the fault, or nil, of each of some files.
func checkEach(ctx context.Context, files int, progress Progress, check func(int) error) []error {
	faults := make([]error, files)
	var checked atomic.Int64
	var group contain.Group
	group.SetLimit(walkers)
	for i := 0; i < files && ctx.Err() == nil; i++ {
		group.Go(func() error {
			if faults[i] = check(i); progress != nil {
				progress("files checked", int(checked.Add(1)), files)
			}
			return nil
		})
	}
	_ = group.Wait()
	return faults
}

func (s *Snapshot) checkFiles(ctx context.Context, table schema.Table, progress Progress) ([]Finding, error) {
	files := s.schemaFiles()
	var findings []Finding
	for i, fault := range checkEach(ctx, len(files), progress, func(i int) error { return table.Check(files[i]) }) {
		if fault == nil {
			continue
		}
		finding := Finding{Path: files[i].Name, Kind: "unreadable", Message: fault.Error(), Severe: true}
		if errors.Is(fault, schema.ErrOtherColumns) {
			finding.Kind = "columns"
		}
		findings = append(findings, finding)
	}
	return findings, ctx.Err()
}
