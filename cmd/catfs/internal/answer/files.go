package answer

import (
	"context"
	"fmt"
	"iter"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/internal/output"
)

type listedFile struct {
	Path  string    `json:"path"`
	Bytes int64     `json:"bytes"`
	Time  time.Time `json:"time"`
	// Rewritten means that Bytes is the size of what the file is made from.
	Rewritten bool   `json:"rewritten,omitempty"`
	Reason    string `json:"reason,omitempty"`
}

func (j *job) files(ctx context.Context) error {
	snapshot, err := j.snapshot(ctx)
	if err != nil {
		return err
	}
	table := j.object
	table.Inside = ""
	prefix := j.pathOf(table) + "/"
	files := snapshot.Skipped()
	if !j.Skipped {
		files = func(yield func(indexer.File, string) bool) {
			for f := range snapshot.DataFiles() {
				if !yield(f, "") {
					return
				}
			}
		}
	}
	// Each path that is printed must open. A file may be newer than the kernel's copy of its directory.
	if err := j.flush(ctx); err != nil {
		return err
	}
	if !j.JSON {
		return j.printPaths(prefix, files)
	}
	listed := []listedFile{}
	for f, reason := range files {
		if !utf8.ValidString(prefix + f.Path()) {
			return fmt.Errorf("%q is not UTF-8, so JSON cannot hold it: use -0", prefix+f.Path())
		}
		listed = append(listed, listedFile{prefix + f.Path(), f.Size, timeOf(f.Mtime), f.IsRewritten(), reason})
	}
	return j.printJSON(listed)
}

func (j *job) snapshot(ctx context.Context) (*indexer.Snapshot, error) {
	if j.Where == "" {
		return j.Tree.Snapshot(ctx, j.object, j.progress)
	}
	return j.Tree.SnapshotWhere(ctx, j.object, j.Where, j.zone(), j.progress)
}

func (j *job) printPaths(prefix string, files iter.Seq2[indexer.File, string]) error {
	end := byte(0)
	if !j.NullSeparated {
		end = '\n'
	}
	if !j.NullSeparated && !j.Skipped {
		for f := range files {
			if strings.Contains(f.Name, "\n") || strings.Contains(f.Dir(), "\n") || strings.Contains(prefix, "\n") {
				return fmt.Errorf("%q has a newline in it, so it would read as two paths: use -0 or --json", prefix+f.Path())
			}
		}
	}
	var line []byte
	for f, reason := range files {
		line = append(line[:0], prefix...)
		if dir := f.Dir(); dir != "" {
			line = append(append(line, dir...), '/')
		}
		if line = append(line, f.Name...); j.Skipped && !j.NullSeparated {
			line = []byte(output.Printable(string(line)) + "\t" + reason)
		}
		line = append(line, end)
		_, _ = j.out.Write(line)
	}
	return nil
}

func (j *job) path(ctx context.Context) error {
	pinned, err := j.Tree.Pinned(ctx, j.object)
	below := pinned.Path()
	if err == nil && j.Where != "" {
		below, err = j.Tree.PathWhere(ctx, pinned, j.Where, j.zone())
	}
	if err == nil {
		err = j.flush(ctx)
	}
	switch {
	case err != nil:
		return err
	case j.JSON:
		return j.printJSON(map[string]string{"path": path.Join(j.Mountpoint, below)})
	}
	j.printf("%s\n", path.Join(j.Mountpoint, below))
	return nil
}
