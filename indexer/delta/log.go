// Package delta reads the log of a Delta table.
package delta

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/warehouse"
)

// Format is the Delta format, for indexer.Index.ReadLogs.
func Format() logged.Format { return format{} }

type format struct{}

func (format) Name() string   { return "delta" }
func (format) IsFlat() bool   { return false }
func (format) LogDir() string { return "_delta_log" }

func (f format) Head(ctx context.Context, table logged.Table) (logged.Head, error) {
	dir := warehouse.Join(table.Root, f.LogDir())
	listing, err := warehouse.ListAt(ctx, table.Store, dir)
	if err != nil {
		return nil, logged.Damaged("Delta log", dir, err)
	}
	return head{table, listing}, nil
}

type head struct {
	logged.Table
	listing *warehouse.Listing
}

// log is the files of a log directory, by version. It comes from the listing, so _last_checkpoint is never relied on.
type log struct {
	head
	commits     map[int64]warehouse.Entry
	checkpoints map[int64][]warehouse.Entry // only those that have all their parts
	latest      int64
}

const versionDigits = 20

var checkpointName = regexp.MustCompile(`^\.checkpoint(?:\.parquet|\.[0-9a-fA-F-]{36}\.(?:json|parquet)|\.(\d{10})\.(\d{10})\.parquet)$`)

func commitName(version int64) string { return fmt.Sprintf("%020d.json", version) }

func (h head) index() (*log, error) {
	l := &log{head: h, commits: map[int64]warehouse.Entry{}, checkpoints: map[int64][]warehouse.Entry{}, latest: -1}
	parts := map[[2]int64][]warehouse.Entry{}
	for e := range h.listing.WithPrefix("0") {
		version, err := strconv.ParseInt(e.Name[:min(len(e.Name), versionDigits)], 10, 64)
		if err != nil || len(e.Name) <= versionDigits {
			continue
		}
		rest := e.Name[versionDigits:]
		if rest == ".json" {
			l.commits[version], l.latest = e, max(l.latest, version)
			continue
		}
		match := checkpointName.FindStringSubmatch(rest)
		if match == nil || e.Size == 0 && e.Link == nil {
			continue
		}
		found := []warehouse.Entry{e}
		if match[1] != "" {
			part, _ := strconv.ParseInt(match[1], 10, 64)
			count, _ := strconv.ParseInt(match[2], 10, 64)
			if part < 1 || part > count { // it must not stand in for one that is missing
				continue
			}
			key := [2]int64{version, count}
			parts[key] = append(parts[key], e)
			if found = parts[key]; int64(len(found)) != count {
				continue
			}
		}
		l.checkpoints[version], l.latest = found, max(l.latest, version)
	}
	if l.latest < 0 {
		return nil, fmt.Errorf("the Delta log %s has no commit: wait for its writer, or remove that directory to read the files as a plain table", h.listing.Dir())
	}
	return l, nil
}

// segment returns the checkpoint that a version starts from, or -1, and checks that no commit after that is missing.
func (l *log) segment(version int64) (checkpoint int64, _ error) {
	for checkpoint = version; checkpoint >= 0 && l.checkpoints[checkpoint] == nil; checkpoint-- {
		if _, listed := l.commits[checkpoint]; listed {
			continue
		}
		// A listing can miss a name that is made while it is read.
		name := commitName(checkpoint)
		info, err := l.Local.Stat(warehouse.Join(l.listing.Dir(), name))
		if err != nil {
			return 0, fmt.Errorf("the Delta log %s has a gap, so the live files of version %d are unknown: restore %s", l.listing.Dir(), version, name)
		}
		l.commits[checkpoint] = warehouse.Entry{Name: name, Info: info}
	}
	return checkpoint, nil
}

// earliest returns the first version that can be rebuilt.
func (l *log) earliest() int64 {
	if _, found := l.commits[0]; found || len(l.checkpoints) == 0 {
		return 0
	}
	return slices.Min(slices.Collect(maps.Keys(l.checkpoints)))
}

func (l *log) find(at string) (int64, error) {
	switch selector := logged.ParseSelector(at); {
	case at == "":
		return l.latest, nil
	case selector.Time != nil:
		return l.versionAt(at, *selector.Time)
	case selector.Number == nil:
		return 0, logged.NoVersion(at, "a Delta table has no tags, so write v and a number, or a time")
	case *selector.Number < l.earliest() || *selector.Number > l.latest:
		return 0, logged.NoVersion(at, fmt.Sprintf("the log has the versions %d to %d", l.earliest(), l.latest))
	default:
		return *selector.Number, nil
	}
}

func (h head) Find(_ context.Context, at string) error {
	l, err := h.index()
	if err == nil {
		_, err = l.find(at)
	}
	return err
}

// open opens a file of the log.
func (l *log) open(e warehouse.Entry, use func(*io.SectionReader) error) error {
	if err := e.LinkErr(); err != nil {
		return err
	}
	return readFile(l.Local, l.listing.PathOf(e), use)
}

func readFile(local *warehouse.Local, path string, use func(*io.SectionReader) error) error {
	file, _, info, err := local.OpenPath(path)
	if err != nil {
		return err
	}
	return errors.Join(use(io.NewSectionReader(file, 0, info.Size)), file.Close())
}
