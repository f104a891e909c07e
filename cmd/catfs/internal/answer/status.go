package answer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/catfs/catfs/cmd/catfs/internal/control"
	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/internal/contain"
)

// diskPatience is how long status waits for the disks.
const diskPatience = 3 * time.Second

// looks are shared, so that a disk that hangs does not hold a thread for each status.
var looks singleflight.Group

func (j *job) lookAtDisks(ctx context.Context) (warnings []string) {
	look := looks.DoChan(j.Mountpoint, func() (any, error) {
		return contain.Value(func() ([]string, error) {
			j.MeasureTrash(context.WithoutCancel(ctx))
			return j.Unreachable(), nil
		})
	})
	select {
	case found := <-look:
		if found.Err != nil {
			return []string{found.Err.Error()}
		}
		return found.Val.([]string)
	case <-time.After(diskPatience):
		return []string{fmt.Sprintf("looking at the warehouses and their trash takes over %v, so the trash's size may be old: see if a disk hangs", diskPatience)}
	}
}

func (j *job) status(ctx context.Context) error {
	warnings := j.lookAtDisks(ctx)
	s := j.Status()
	s.Warnings = append(s.Warnings, warnings...)
	if j.JSON {
		return j.printJSON(s)
	}
	j.field("mountpoint", s.Mountpoint)
	j.field("access", map[bool]string{true: "read-only", false: "read and write"}[s.ReadOnly]+map[bool]string{true: ", for all users"}[s.AllowOther])
	j.field("process", fmt.Sprintf("%d, up %s", s.PID, time.Since(s.Started).Round(time.Second)))
	for _, c := range s.Catalogs {
		j.field("catalog", c.Name+": "+catalogLine(c))
	}
	if c := s.Cache; c.MaxBytes == 0 {
		j.field("cache", "off")
	} else {
		j.field("cache", fmt.Sprintf("%s of %s, %s; %d hits, %d misses, %d evictions",
			size(c.Bytes), size(c.MaxBytes), count(c.Entries, "directory"), c.Hits, c.Misses, c.Evictions))
	}
	j.field("freshness", fmt.Sprintf("%s watched, %d polled", count(s.Watches, "directory"), s.Polled))
	j.field("trash", fmt.Sprintf("%s in %s", size(s.Trash.Bytes), count(s.Trash.Removals, "removal")))
	onOff := map[bool]string{true: "on", false: "off"}
	j.field("kernel", fmt.Sprintf("cache %s, passthrough %s, %s", onOff[s.Kernel.Cache], onOff[s.Kernel.Passthrough], count(s.Kernel.Inodes, "inode")))
	j.field("log", fmt.Sprintf("%s; %s, %s", cmp.Or(s.Log.File, "stderr"), count(int(s.Log.Warnings), "warning"), count(int(s.Log.Errors), "error")))
	if s.Metrics != "" {
		j.field("metrics", "http://"+s.Metrics+"/metrics")
	}
	if s.Pprof != "" {
		j.field("pprof", "http://"+s.Pprof+"/debug/pprof/")
	}
	for _, warning := range s.Warnings {
		j.field("warning", warning)
	}
	return nil
}

func catalogLine(c control.CatalogStatus) string {
	if c.Error != "" {
		return c.Type + ": " + c.Error
	}
	line := c.Type
	if c.Server != "" {
		line += ", " + c.Server
	} else {
		line += ", " + c.Layout + " layout"
	}
	if c.Warehouse != "" {
		line += ", " + c.Warehouse
	}
	if c.Polled {
		line += "; polled, " + count(int(c.Requests), "request")
	}
	if !c.Loaded {
		line += " (not loaded)"
	}
	return line
}

func (j *job) sync(ctx context.Context) error {
	j.Tree.Index().DoubtExports("")
	if err := errors.Join(j.Recover(ctx), j.Poll(ctx, ""), j.Tree.Index().Sync(ctx)); err != nil {
		return err
	}
	return j.flushAndReport(ctx, "", "synced")
}

func (j *job) refresh(ctx context.Context) error {
	if err := j.Poll(ctx, j.object.Catalog); err != nil {
		return err
	}
	var locations []string
	inDatabase, err := j.Tree.RefreshExports(ctx, j.object)
	switch kind := j.object.Kind(); {
	case err != nil:
		return err
	case inDatabase:
	case kind == tree.KindMount, kind == tree.KindCatalog:
		if _, err := j.Tree.Find(ctx, j.object); err != nil {
			return err
		}
		for _, c := range j.Status().Catalogs {
			if c.Warehouse != "" && (j.object.Catalog == "" || j.object.Catalog == c.Name) {
				locations = append(locations, c.Warehouse)
			}
		}
	default:
		location, err := j.Tree.Location(ctx, j.object)
		if err != nil {
			return err
		}
		if location == "" {
			return fmt.Errorf("%s has no directory to refresh: name a table or a partition", j.pathOf(j.object))
		}
		locations = []string{location}
	}
	for _, location := range locations {
		j.Tree.Index().Refresh(ctx, location)
	}
	j.DropPages()
	return j.flushAndReport(ctx, j.object.Path(), "refreshed")
}

func (j *job) flushAndReport(ctx context.Context, path, done string) error {
	if err := j.Flush(ctx, path); err != nil || !j.JSON {
		return err
	}
	return j.printJSON(map[string]string{done: j.pathOf(j.object)})
}
