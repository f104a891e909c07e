package answer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/internal/output"
)

// runOnDefinition runs a command on a view, a function or a session, none of which has rows or files.
func (j *job) runOnDefinition(ctx context.Context, c command) error {
	o := j.object
	switch name, _, _ := strings.Cut(j.Command, " "); {
	case j.At != "":
		return fmt.Errorf("%s is a %s, which has no versions: leave out --at", o.Identifier(), o.Kind())
	case o.Kind() == tree.KindSession && (name == "describe" || name == "ls"):
		return j.describeSession(ctx)
	case o.Kind() == tree.KindSession && (name == "drop" || j.Command == "function list"):
		return c.run(j, ctx)
	case o.Kind() == tree.KindSession:
	case name == "describe" && o.Kind() == tree.KindView:
		return j.describeView(ctx)
	case name == "describe":
		return j.describeFunction(ctx)
	case name == "refresh":
		return j.flushAndReport(ctx, j.object.Path(), "refreshed")
	case takesDefinitions[name]:
		return c.run(j, ctx)
	}
	if _, err := j.Tree.Find(ctx, o); err != nil {
		return err
	}
	if o.Kind() != tree.KindView {
		return fmt.Errorf("%s is a %s: name a table", o.Identifier(), o.Kind())
	}
	script := ".meta/duckdb.sql"
	if o.Session != "" {
		script = path.Join(o.Parent().Path(), "duckdb.sql")
	}
	return fmt.Errorf("%s is a view, which has no files, and catfs runs no SQL: select from it in an engine, as in `duckdb -init %s`",
		o.Identifier(), path.Join(j.Mountpoint, script))
}

var takesDefinitions = map[string]bool{
	"ls": true, "watch": true, "check": true, "create": true, "alter": true, "drop": true, "restore": true, "trash": true, "function": true, "use": true,
}

// become makes the object a view or a function. A bare name, or one typed in a namespace's directory, was read as a table's.
func (j *job) become(kind tree.Kind) error {
	o := j.object
	if isPlainTable(o) {
		o = o.Parent().With(kind, o.Table)
	}
	if o.Kind() != kind {
		return fmt.Errorf("%s cannot be a %s: name one, such as sales.my_%[2]s", j.pathOf(o), kind)
	}
	if j.object = o; !j.Define.Temporary || o.IsTemporary() {
		return nil
	}
	if parts, _ := catalog.SplitName(j.Name); len(parts) > 1 {
		return fmt.Errorf("a temporary %s is in no namespace: write only %s", kind, catalog.JoinName(parts[len(parts)-1]))
	}
	err := j.requireSession()
	j.object = j.session.Object().With(kind, cmp.Or(o.View, o.Function))
	return err
}

func (j *job) createView(ctx context.Context) error {
	switch err := j.become(tree.KindView); {
	case j.object.Kind() == tree.KindFunction:
		return errors.New("that is a function's path: use `catfs function create`")
	case err != nil:
		return err
	case j.Define.Query == "":
		return errors.New("a view needs its query: give it with --as")
	}
	return j.reportCreation(ctx, j.Tree.SaveView(ctx, j.session, j.object, j.query(), j.Define.Replace))
}

// query ends with a newline, as a text file does.
func (j *job) query() string { return strings.TrimSuffix(j.Define.Query, "\n") + "\n" }

func (j *job) alterDefinition(ctx context.Context, renamed tree.Object) error {
	o, d := j.object, j.Define
	switch redefines := d.Query+d.Class != "" || len(d.Resources) > 0 || d.NoResources; {
	case len(j.Edits) > 0:
		return fmt.Errorf("--%s is not for a %s: see `catfs describe` for what it has", j.Edits[0].Flag, o.Kind())
	case j.NewName != "" && redefines:
		return fmt.Errorf("a %s cannot be renamed and changed at once: run two commands", o.Kind())
	case j.NewName != "":
		return j.Tree.Move(ctx, o, renamed)
	case o.Kind() == tree.KindFunction && d.Query != "":
		return errors.New("--as is for a view: use `catfs function alter`")
	case o.Kind() == tree.KindFunction:
		return j.redefineFunction(ctx)
	}
	if _, err := j.Tree.LoadView(ctx, o); err != nil {
		return err
	}
	return j.Tree.SaveView(ctx, j.session, o, j.query(), true)
}

// defined is what the descriptions of a view and of a function share.
type defined struct {
	Identifier string    `json:"identifier"`
	Kind       tree.Kind `json:"kind"`
	Path       string    `json:"path"`
	Temporary  bool      `json:"temporary"`
	Session    string    `json:"session,omitempty"`
	Modified   time.Time `json:"modified"`
}

func (j *job) defined(o tree.Object, modified time.Time) defined {
	return defined{o.Identifier(), o.Kind(), j.pathOf(o), o.IsTemporary(), o.Session, modified}
}

func (j *job) printDefined(d defined) {
	j.field(string(d.Kind), d.Identifier)
	if d.Session != "" {
		j.field("temporary", "in the session "+d.Session)
	} else if d.Temporary {
		j.field("temporary", "until the unmount")
	}
	j.field("path", d.Path)
	j.field("modified", d.Modified.In(j.zone()).Format(time.RFC3339))
}

func (j *job) describeView(ctx context.Context) error {
	view, err := j.Tree.LoadView(ctx, j.object)
	if err != nil {
		return err
	}
	d := j.defined(j.object, view.Modified)
	if j.JSON {
		return j.printJSON(struct {
			defined
			SQL     string   `json:"sql"`
			NamesIn string   `json:"names_in"`
			Dialect string   `json:"dialect,omitempty"`
			Columns []string `json:"columns,omitempty"`
		}{d, view.SQL, view.Current.String(), view.Dialect, view.Columns})
	}
	j.printDefined(d)
	j.field("names in", view.Current.String())
	if view.Dialect != "" {
		j.field("dialect", view.Dialect)
	}
	j.printAll("column", view.Columns)
	j.printf("\n")
	for line := range strings.Lines(view.SQL) {
		j.printf("  %s\n", output.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
	return nil
}
