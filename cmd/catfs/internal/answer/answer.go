// Package answer runs, inside the daemon, the commands that ask about a mount, and writes their output.
package answer

import (
	"bufio"
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/catfs/catfs/cmd/catfs/internal/control"
	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/indexer"
)

// Mount is what the commands run against.
type Mount struct {
	Tree   *tree.Tree
	Status func() *control.Status
	// Unreachable looks for the warehouses, which Status does not, as that can block.
	Unreachable func() []string
	// Flush returns once the kernel knows all that the index does.
	Flush func(context.Context) error
	// DropPages makes the kernel read each file again at its next open.
	DropPages func()
}

// job is one command being run.
type job struct {
	Mount
	control.Request
	object   tree.Object
	out      *bufio.Writer
	progress indexer.Progress
}

var commands = map[string]struct {
	run func(*job, context.Context) error
	// prefers settles a name that is both a table's and a namespace's.
	prefers tree.Kind
}{
	"status":   {run: (*job).status},
	"sync":     {run: (*job).sync},
	"refresh":  {(*job).refresh, tree.KindTable},
	"ls":       {(*job).ls, tree.KindNamespace},
	"describe": {(*job).describe, tree.KindTable},
	"files":    {(*job).files, tree.KindTable},
	"check":    {(*job).check, tree.KindTable},
}

// Handle is the control.Handler of a mount.
func (m Mount) Handle(ctx context.Context, request control.Request, out *bufio.Writer, progress func(string, int, int)) error {
	command, known := commands[request.Command]
	if !known {
		return fmt.Errorf("the catfs that serves %s is too old for %q: mount it again", request.Mountpoint, request.Command)
	}
	// A script's next command must see what its last one wrote. If this cannot
	// be waited for, the answer is still as fresh as the mount is.
	_ = m.Tree.Index().Settle(ctx)
	j := &job{Mount: m, Request: request, out: out, progress: progress}
	var err error
	if request.Name != "" {
		j.object, err = m.Tree.Resolve(ctx, request.Name, command.prefers)
	} else {
		j.object, err = tree.ParsePath(request.Path)
	}
	if err != nil {
		return err
	}
	return command.run(j, ctx)
}

// pathOf returns the absolute path of an object, as the caller sees it.
func (j *job) pathOf(o tree.Object) string { return path.Join(j.Mountpoint, o.Path()) }

func (j *job) printf(format string, args ...any) { _, _ = fmt.Fprintf(j.out, format, args...) }

func (j *job) printJSON(value any) error {
	text, err := tree.MarshalJSON(value)
	_, _ = j.out.Write(text)
	return err
}

// field prints one line of a two-column report.
func (j *job) field(label, value string) { j.printf("%-12s %s\n", label, Printable(value)) }

// Printable quotes text that would move a terminal's cursor or pass for another line.
func Printable(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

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
