package answer

import (
	"context"
	"strings"
	"time"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/internal/output"
)

type listedName struct {
	Name       string     `json:"name"`
	Kind       tree.Kind  `json:"kind"`
	Path       string     `json:"path"`
	Identifier string     `json:"identifier,omitempty"`
	Bytes      *int64     `json:"bytes,omitempty"`
	Time       *time.Time `json:"time,omitempty"`
}

func (j *job) ls(ctx context.Context) error {
	found, err := j.Tree.Find(ctx, j.object)
	if err != nil {
		return err
	}
	names := []listedName{j.listed(j.object, found)}
	if found.Dir != nil {
		entries, err := j.Tree.List(ctx, j.object)
		if err != nil {
			return err
		}
		names = names[:0]
		for _, e := range entries {
			child, _ := j.object.Child(e.Name)
			names = append(names, j.listed(child, e))
		}
	}
	if j.JSON {
		return j.printJSON(names)
	}
	for _, listed := range names {
		j.printf("%s\n", output.Printable(listed.Name))
	}
	return nil
}

func (j *job) listed(o tree.Object, e tree.Entry) listedName {
	listed := listedName{Name: e.Name, Kind: o.Kind(), Path: j.pathOf(o)}
	switch {
	case o.Kind() != tree.KindInside:
		listed.Identifier = o.Identifier()
	case e.Dir == nil && e.Source == nil: // it has no size until it is rewritten
		listed.Kind, listed.Time = "file", new(timeOf(e.Info.Mtime))
	case e.Dir == nil:
		listed.Kind, listed.Bytes, listed.Time = "file", &e.Info.Size, new(timeOf(e.Info.Mtime))
	case strings.Contains(e.Name, "="):
		listed.Kind = "partition"
	}
	return listed
}
