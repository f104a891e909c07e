package answer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/internal/output"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/trash"
)

type listedRemoval struct {
	ID      string       `json:"id"`
	Time    time.Time    `json:"time"`
	Process string       `json:"process"`
	UID     uint32       `json:"uid"`
	Bytes   int64        `json:"bytes"`
	Items   []listedItem `json:"items"`
}

type listedItem struct {
	Path  string      `json:"path"`
	Kind  trash.Kind  `json:"kind"`
	Cause trash.Cause `json:"cause"`
	Bytes int64       `json:"bytes"`
	// KeptAt is where it is on disk.
	KeptAt string `json:"kept_at"`
}

func (j *job) listTrash(ctx context.Context) error {
	removals, err := j.Tree.Removals(ctx, j.object) // those of the other catalogs, if one fails
	if err != nil && len(removals) == 0 {
		return err
	}
	listed := []listedRemoval{}
	for _, r := range removals {
		if j.Removal != "" && r.ID != j.Removal {
			continue
		}
		entry := listedRemoval{ID: r.ID, Time: r.Time.UTC(), Process: r.Process.Name, UID: r.UID}
		for _, item := range r.Items {
			bytes := trash.Size(item.Path)
			entry.Bytes, entry.Items = entry.Bytes+bytes, append(entry.Items, listedItem{j.pathOf(item.Object), item.Kind, item.Cause, bytes, item.Path})
		}
		listed = append(listed, entry)
	}
	if j.Removal != "" && len(listed) == 0 {
		return cmp.Or(err, errNoRemoval(j.Removal))
	}
	if j.JSON {
		return errors.Join(err, j.printJSON(listed))
	}
	for _, r := range listed {
		j.printRemoval(r)
	}
	return err
}

func errNoRemoval(id string) error {
	return fmt.Errorf("the trash has no removal %q: `catfs trash list` shows their ids", id)
}

func (j *job) printRemoval(r listedRemoval) {
	common := r.Items[0].Path
	for _, item := range r.Items {
		for !warehouse.Within(common, item.Path) {
			common = path.Dir(common)
		}
	}
	j.printf("%s  %s  %-12s %-11s %10s %10s  %s\n", r.ID, r.Time.Format(time.RFC3339), output.Printable(cmp.Or(r.Process, "unknown")),
		r.Items[len(r.Items)-1].Cause, count(len(r.Items), "item"), size(r.Bytes), output.Printable(common))
	if j.Removal == "" {
		return
	}
	for _, item := range r.Items {
		j.printf("  %-9s %-11s %10s  %s\n", item.Kind, item.Cause, size(item.Bytes), output.Printable(item.Path))
	}
}

func (j *job) emptyTrash(ctx context.Context) error {
	if kind := j.object.Kind(); kind != tree.KindMount && kind != tree.KindCatalog {
		return errors.New("the trash is emptied for a whole catalog: name a catalog or the mountpoint, or choose one removal with --id")
	}
	matched := false
	freed, err := j.Tree.EmptyTrash(ctx, j.object, func(r trash.Removal) bool {
		chosen := (j.Removal == "" || r.ID == j.Removal) && (j.Before.IsZero() || r.Time.Before(j.Before))
		matched = matched || r.ID == j.Removal
		return chosen
	})
	switch {
	case err != nil:
		return err
	case j.Removal != "" && !matched:
		return errNoRemoval(j.Removal)
	case j.JSON:
		return j.printJSON(map[string]int64{"removals": int64(freed.Removals), "bytes": freed.Bytes})
	}
	j.printf("%s deleted for good, %s\n", count(freed.Removals, "removal"), size(freed.Bytes))
	return nil
}

type restoreReport struct {
	Removals []string `json:"removals"`
	Restored []string `json:"restored"`
	Kept     []string `json:"kept"`
	Warnings []string `json:"warnings"`
}

func (j *job) restore(ctx context.Context) error {
	done, err := j.Tree.Restore(ctx, j.object, tree.Choice{ID: j.Removal, Since: j.Since})
	if err == nil {
		err = j.flush(ctx)
	}
	if err != nil {
		return err
	}
	inMount := func(texts []string) []string {
		found := []string{}
		for _, text := range texts {
			found = append(found, j.Mountpoint+"/"+text)
		}
		slices.Sort(found)
		return found
	}
	report := restoreReport{done.Removals, inMount(done.Paths), inMount(done.Kept), inMount(done.Warnings)}
	if j.JSON {
		err = j.printJSON(report)
	} else {
		j.printAll("kept", report.Kept)
		j.printAll("warning", report.Warnings)
		j.printf("%s restored from %s\n", count(len(report.Restored), "item"), count(len(report.Removals), "removal"))
	}
	if len(report.Kept) > 0 {
		return fmt.Errorf("%s stayed in the trash, as a restore never overwrites: rename what is in the way, and restore again with --id %s",
			count(len(report.Kept), "item"), report.Removals[0])
	}
	return err
}

// newestTrashed returns whichever was removed last of a table, and a view or a function of its name.
func (j *job) newestTrashed(ctx context.Context, table tree.Object) (newest tree.Object, found bool) {
	newest = table
	var last time.Time
	for _, kind := range []tree.Kind{tree.KindFunction, tree.KindView, tree.KindTable} {
		o := table.Parent().With(kind, table.Table)
		removals, _ := j.Tree.Removals(ctx, o)
		for _, r := range removals {
			if at := r.Items[len(r.Items)-1].Time; !at.Before(last) && (j.Removal == "" || j.Removal == r.ID) {
				newest, last, found = o, at, true
			}
		}
	}
	return newest, found
}

// findTrashed reads a SQL name as what the trash has: a table, a view or a function, or else a namespace.
func (j *job) findTrashed(ctx context.Context) (tree.Object, error) {
	table, err := j.Tree.Name(ctx, j.session, j.Name, tree.KindTable)
	if err != nil {
		return table, err
	}
	if o, found := j.newestTrashed(ctx, table); found {
		return o, nil
	}
	if found, err := j.Tree.Resolve(ctx, j.session, j.Name, tree.KindTable); err == nil {
		return found, nil
	}
	namespace, err := j.Tree.Name(ctx, j.session, j.Name, tree.KindNamespace)
	if removals, _ := j.Tree.Removals(ctx, namespace); len(removals) > 0 {
		return namespace, err
	}
	return table, nil
}
