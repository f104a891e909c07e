// Package answer runs, inside the daemon, the commands that ask about a mount or change it, and writes their output.
package answer

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/catfs/catfs/cmd/catfs/internal/control"
	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/internal/output"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/warehouse/caller"
)

// Mount is what the commands run against.
type Mount struct {
	Tree   *tree.Tree
	Status func() *control.Status
	// Unreachable looks for the warehouses, which Status does not, as that can block.
	Unreachable func() []string
	// Poll returns once the index has heard of every earlier change on a catalog's servers, or with no name, on all.
	Poll func(ctx context.Context, catalog string) error
	// Recover undoes the changes that were cut short, in every warehouse.
	Recover func(ctx context.Context) error
	// Flush returns once the kernel knows all that the index does of the table or catalog at a path, or with none, of the mount.
	Flush func(ctx context.Context, path string) error
	// DropPages makes the kernel read each file again at its next open.
	DropPages func()
	// Show makes the kernel look again at one path below the mountpoint.
	Show func(path string)
	// MeasureTrash brings the figures of Status up to date.
	MeasureTrash func(context.Context)
	// Reload reads the config again.
	Reload func(context.Context) (*control.Reloaded, error)
}

// job is one command being run.
type job struct {
	Mount
	control.Request
	session  tree.Session
	object   tree.Object
	out      *bufio.Writer
	progress indexer.Progress
}

type command struct {
	run func(*job, context.Context) error
	// find says what a SQL name means to the command.
	find func(*job, context.Context) (tree.Object, error)
}

func findCommand(name string) (command, bool) {
	for _, group := range []map[string]command{commands, functionCommands, sessionCommands, rowCommands, browseCommands} {
		if found, known := group[name]; known {
			return found, true
		}
	}
	return command{}, false
}

var commands = map[string]command{
	"status":      {(*job).status, (*job).findTable},
	"reload":      {(*job).reload, (*job).findTable},
	"sync":        {(*job).sync, (*job).findTable},
	"refresh":     {(*job).refresh, (*job).findTable},
	"ls":          {(*job).ls, (*job).findNamespace},
	"describe":    {(*job).describe, (*job).findDescribed},
	"files":       {(*job).files, (*job).findTable},
	"path":        {(*job).path, (*job).findTable},
	"append":      {(*job).append, (*job).findTable},
	"check":       {(*job).check, (*job).findTable},
	"create":      {(*job).create, (*job).findNew},
	"alter":       {(*job).alter, (*job).findChanged},
	"drop":        {(*job).drop, (*job).findChanged},
	"repair":      {(*job).repair, (*job).findTable},
	"restore":     {(*job).restore, (*job).findTrashed},
	"trash list":  {(*job).listTrash, (*job).findTrashed},
	"trash empty": {(*job).emptyTrash, (*job).findNamespace},
}

// Handle is the control.Handler of a mount.
func (m Mount) Handle(ctx context.Context, request control.Request, out *bufio.Writer, progress func(string, int, int)) error {
	command, known := findCommand(request.Command)
	if !known {
		return fmt.Errorf("the catfs that serves %s is too old for %q: mount it again", request.Mountpoint, request.Command)
	}
	// A script's next command must see what its last one wrote. If this cannot
	// be waited for, the answer is still as fresh as the mount is.
	_ = m.Tree.Index().Settle(ctx)
	ctx = caller.With(remote.Since(ctx, time.Now()), caller.Command("catfs "+request.Command, request.Umask))
	j := &job{Mount: m, Request: request, session: m.Tree.NoSession(), out: out, progress: progress}
	err := j.joinSession()
	switch {
	case err != nil:
	case request.Command == "ls" && request.Path == tree.SessionsPath:
		return j.listSessions(ctx)
	case request.Name != "":
		j.object, err = command.find(j, ctx)
	default:
		j.object, err = j.findPath(ctx)
	}
	switch kind := j.object.Kind(); {
	case err != nil:
		return err
	case (j.object.IsDefinition() || kind == tree.KindSession) && j.Partition == "" && !j.Namespace:
		return j.runOnDefinition(ctx, command)
	case j.Namespace && j.object.Kind() != tree.KindNamespace:
		return fmt.Errorf("%s is not a namespace: leave out --namespace", j.pathOf(j.object))
	case j.Partition != "" && j.object.Kind() != tree.KindTable:
		return fmt.Errorf("%s is not a table: leave out --partition", j.pathOf(j.object))
	case j.Partition != "":
		if j.object, err = j.object.Below(j.Partition); err != nil {
			return err
		}
	}
	if j.At != "" {
		if j.object, err = j.Tree.At(ctx, j.object, j.At); err != nil {
			return err
		}
	}
	return command.run(j, ctx)
}

// findPath takes a name with no suffix, as it is typed in a namespace's directory, for the view's if no table has it.
func (j *job) findPath(ctx context.Context) (tree.Object, error) {
	o, err := j.Tree.ObjectAt(j.Path)
	if err != nil || !isPlainTable(o) || j.Command == "create" || strings.HasPrefix(j.Command, "function ") {
		return o, err
	}
	if j.Command == "restore" || j.Command == "trash list" {
		o, _ = j.newestTrashed(ctx, o)
		return o, nil
	}
	view := o.Parent().With(tree.KindView, o.Table)
	if _, err := j.Tree.LoadView(ctx, view); err == nil {
		if _, err := j.Tree.Find(ctx, o); errors.Is(err, tree.ErrNotFound) {
			return view, nil
		}
	}
	return o, nil
}

func isPlainTable(o tree.Object) bool { return o.Kind() == tree.KindTable && o.Tag == "" }

func (j *job) findTable(ctx context.Context) (tree.Object, error) {
	return j.Tree.Resolve(ctx, j.session, j.Name, tree.KindTable)
}

func (j *job) findNamespace(ctx context.Context) (tree.Object, error) {
	return j.Tree.Resolve(ctx, j.session, j.Name, tree.KindNamespace)
}

func (j *job) findNew(ctx context.Context) (tree.Object, error) {
	switch {
	case j.Namespace:
		return j.Tree.Name(ctx, j.session, j.Name, tree.KindNamespace)
	case j.Partition != "":
		return j.findTable(ctx)
	}
	return j.Tree.Name(ctx, j.session, j.Name, tree.KindTable)
}

func (j *job) findChanged(ctx context.Context) (tree.Object, error) {
	if j.Namespace || j.Cascade {
		return j.findNamespace(ctx)
	}
	return j.findTable(ctx)
}

// flush waits for the command's own table or catalog, and for no other that may be slow.
func (j *job) flush(ctx context.Context) error { return j.Flush(ctx, j.object.Path()) }

// pathOf returns the absolute path of an object, as the caller sees it.
func (j *job) pathOf(o tree.Object) string { return path.Join(j.Mountpoint, o.Path()) }

func (j *job) printf(format string, args ...any) { _, _ = fmt.Fprintf(j.out, format, args...) }

func (j *job) printJSON(value any) error {
	text, err := output.JSON(value)
	_, _ = j.out.Write(text)
	return err
}

// field prints one line of a two-column report.
func (j *job) field(label, value string) { j.printf("%-12s %s\n", label, output.Printable(value)) }

func count(n int, noun string) string {
	if n != 1 {
		if stem, ok := strings.CutSuffix(noun, "y"); ok {
			noun = stem + "ie"
		}
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func timeOf(unixNanos int64) time.Time { return time.Unix(0, unixNanos).UTC() }
