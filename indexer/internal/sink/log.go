// Package sink reads the log in which a Spark streaming job names the files it has committed.
package sink

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/catfs/catfs/internal/limit"
	"github.com/catfs/catfs/warehouse"
)

// LogDir is the directory whose presence makes its parent a sink.
const LogDir = "_spark_metadata"

// maxLine is far above any entry that Spark writes.
const maxLine = 1 << 20

// Log is the set of live files.
type Log struct {
	// names holds, for each directory relative to the sink, the sorted names
	// that are live files or lead to some.
	names  map[string][]string
	weight int
	// MovedFrom is where the log puts its files, if that is not where the sink is now.
	MovedFrom string
}

// Names returns the live names in a directory, which is relative to the sink.
func (l *Log) Names(dir string) []string { return l.names[dir] }

// Has reports whether a name in a directory is live.
func (l *Log) Has(dir, name string) bool {
	_, found := slices.BinarySearch(l.names[dir], name)
	return found
}

// Weight estimates the bytes of heap that the log holds.
func (l *Log) Weight() int { return l.weight }

// Read reads the last compacted batch and those after it, for the sink at root.
func Read(root string, logDir *warehouse.Listing, open func(warehouse.Entry) (io.ReadCloser, error)) (*Log, error) {
	batches, err := liveBatches(logDir)
	if err != nil {
		return nil, err
	}
	live := map[string]struct{}{}
	for _, batch := range batches {
		file, err := open(batch)
		if err != nil {
			return nil, err
		}
		err = replay(file, live)
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, fmt.Errorf("the streaming log %s cannot be read: %w", logDir.PathOf(batch), err)
		}
	}
	return newLog(root, live), nil
}

func liveBatches(logDir *warehouse.Listing) ([]warehouse.Entry, error) {
	batches, first := map[uint64]warehouse.Entry{}, uint64(0)
	for e := range logDir.All() {
		number, compacted := strings.CutSuffix(e.Name, ".compact")
		id, err := strconv.ParseUint(number, 10, 63)
		if err != nil {
			continue // a checksum, or a batch that is still being written
		}
		if batches[id] = e; compacted { // "9.compact" sorts after "9", and so wins
			first = max(first, id)
		}
	}
	var live []warehouse.Entry
	for _, id := range slices.Sorted(maps.Keys(batches)) {
		if id < first {
			continue
		}
		if wanted := first + uint64(len(live)); id != wanted {
			return nil, fmt.Errorf("the streaming log %s has no batch %d, so the live files are unknown: restore it, or remove the log to read every file",
				logDir.Dir(), wanted)
		}
		live = append(live, batches[id])
	}
	return live, nil
}

// replay applies one batch file to the set of live paths.
func replay(batch io.Reader, live map[string]struct{}) error {
	lines := bufio.NewScanner(batch)
	lines.Buffer(nil, maxLine)
	if !lines.Scan() {
		return cmp.Or(explain(lines.Err()), errors.New("it is empty: restore it"))
	}
	if version := lines.Text(); version != "v1" {
		return fmt.Errorf("it starts with %.20q, and catfs knows only v1: %w", version, errors.ErrUnsupported)
	}
	for number := 2; lines.Scan(); number++ {
		var entry struct {
			Path, Action string
			IsDir        bool
		}
		if err := json.Unmarshal(lines.Bytes(), &entry); err != nil {
			return fmt.Errorf("line %d: %w: restore it", number, err)
		}
		uri, err := url.Parse(entry.Path)
		if err == nil && len(uri.Path) > limit.Path {
			return fmt.Errorf("line %d has a path of over %d bytes: restore it", number, limit.Path)
		}
		if err != nil || !path.IsAbs(uri.Path) || path.Clean(uri.Path) == "/" {
			return fmt.Errorf("line %d: %.200q is not a file's URI: restore it", number, entry.Path)
		}
		switch file := path.Clean(uri.Path); {
		case entry.IsDir:
		case entry.Action == "add":
			live[file] = struct{}{}
		case entry.Action == "delete":
			delete(live, file)
		default:
			return fmt.Errorf("line %d has the action %.20q: %w", number, entry.Action, errors.ErrUnsupported)
		}
	}
	return explain(lines.Err())
}

func explain(err error) error {
	if errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("it has a line of over %d MiB: restore it", maxLine>>20)
	}
	return err
}

func newLog(root string, live map[string]struct{}) *Log {
	if warehouse.IsObject(root) { // the log's paths are kept without their buckets
		_, key, _ := strings.Cut(root[len(warehouse.ObjectScheme):], "/")
		root = "/" + key
	}
	log := &Log{names: map[string][]string{}}
	for file := range live {
		base, relative := splitAtSink(root, file)
		if base != root {
			log.MovedFrom = max(log.MovedFrom, base)
		}
		for known := false; !known && relative != ""; {
			dir, name := path.Split(relative)
			relative = strings.TrimSuffix(dir, "/")
			_, known = log.names[relative]
			log.names[relative] = append(log.names[relative], name)
		}
		log.weight += len(file) + 32
	}
	for dir, names := range log.names {
		slices.Sort(names)
		log.names[dir] = slices.Compact(names) // a sink that was moved may have logged a file at both places
	}
	return log
}

// splitAtSink returns where the sink was when file was written, and file's path
// below it. The log holds absolute paths, so in a sink that was moved or copied
// the file is known by its name and the column=value directories just above it.
func splitAtSink(root, file string) (base, relative string) {
	base = path.Dir(file)
	for base != root && strings.Contains(path.Base(base), "=") && path.Base(base) != path.Base(root) {
		base = path.Dir(base)
	}
	return base, strings.TrimPrefix(file[len(base):], "/")
}
