package answer

import (
	"context"
	"strings"
)

func (j *job) reload(ctx context.Context) error {
	done, err := j.Reload(ctx)
	if err != nil {
		return err
	}
	if j.JSON {
		return j.printJSON(done)
	}
	j.field("reloaded", j.Mountpoint)
	for _, group := range []struct {
		label string
		names []string
	}{{"added", done.Added}, {"changed", done.Changed}, {"removed", done.Removed}} {
		if len(group.names) > 0 {
			j.field(group.label, strings.Join(group.names, ", "))
		}
	}
	for _, warning := range done.Warnings {
		j.field("warning", warning)
	}
	return nil
}
