package answer

import (
	"context"
	"time"

	"github.com/catfs/catfs/cmd/catfs/internal/control"
	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/internal/output"
)

var browseCommands = map[string]command{
	"watch":    {(*job).watch, (*job).findTable},
	"complete": {(*job).complete, (*job).findTable},
}

type watchedChange struct {
	Time       time.Time `json:"time"`
	Kind       tree.Kind `json:"kind"`
	Identifier string    `json:"identifier"`
	Path       string    `json:"path"`
	tree.Change
}

func (j *job) watch(ctx context.Context) error {
	watcher, changes, err := j.Tree.Watch(ctx, j.object)
	if err != nil {
		return err
	}
	defer watcher.Close()
	// What changed before this is not reported, so it must show by now.
	if err := j.show(ctx); err != nil {
		return err
	}
	j.printf(control.Watching)
	for {
		now := time.Now().UTC().Truncate(time.Millisecond)
		for _, c := range changes {
			line, _ := output.JSONLine(watchedChange{now, kindOf(c.Object), c.Object.Identifier(), j.pathOf(c.Object), c})
			_, _ = j.out.Write(line)
		}
		if err := j.out.Flush(); err != nil {
			return err
		}
		if changes, err = watcher.Next(ctx); err != nil {
			return err
		}
		if err := j.show(ctx); err != nil {
			return err
		}
	}
}

// show returns once the mount shows all that has been read. A read can be ahead of the event that tells the kernel.
func (j *job) show(ctx context.Context) error {
	if err := j.Tree.Index().Settle(ctx); err != nil {
		return err
	}
	return j.flush(ctx)
}
