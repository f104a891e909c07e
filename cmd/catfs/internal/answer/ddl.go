package answer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/cmd/catfs/internal/ddl"
	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/internal/output"
)

// changed is the JSON of create, alter and drop.
type changed struct {
	Action     string `json:"action"`
	Kind       string `json:"kind"`
	Identifier string `json:"identifier"`
	Path       string `json:"path"`
	// Removal is what holds a dropped object in the trash.
	Removal string `json:"removal,omitempty"`
}

func nounOf(o tree.Object) string {
	switch {
	case o.Kind() == tree.KindInside:
		return "partition"
	case o.Tag != "":
		return "tag"
	}
	return string(o.Kind())
}

// reportChange comes last, so that the mount shows the change by the time that the command ends.
func (j *job) reportChange(ctx context.Context, action string, o tree.Object, removal string) error {
	j.Show(o.Path())
	if o.Kind() == tree.KindInside || len(o.Namespace) > 1 || j.Cascade { // which may change other names too
		if err := j.Flush(ctx, o.Path()); err != nil {
			return err
		}
	}
	if j.JSON {
		return j.printJSON(changed{action, nounOf(o), o.Identifier(), j.pathOf(o), removal})
	}
	j.printf("%s the %s %s\n", action, nounOf(o), output.Printable(j.pathOf(o)))
	if removal != "" {
		j.printf("it is in the trash: `catfs restore --id %s` brings it back\n", removal)
	}
	return nil
}

func (j *job) create(ctx context.Context) error {
	if j.Define.Query != "" || j.object.IsDefinition() {
		return j.createView(ctx)
	}
	definition, err := j.definition()
	if err == nil {
		err = j.Tree.Create(ctx, j.object, definition)
	}
	return j.reportCreation(ctx, err)
}

func (j *job) reportCreation(ctx context.Context, err error) error {
	if errors.Is(err, catalog.ErrExists) && j.IfNeeded {
		return j.reportChange(ctx, "kept", j.object, "")
	}
	if err != nil {
		return err
	}
	return j.reportChange(ctx, "created", j.object, "")
}

func (j *job) definition() (definition catalog.Table, err error) {
	switch o := j.object; {
	case o.Kind() == tree.KindInside:
		definition.Location, err = ddl.Location(j.Edits)
		return definition, err
	case o.Tag != "" && len(j.Edits) > 0:
		return definition, errors.New("a tag has its table's definition: give no flags")
	case o.Kind() == tree.KindNamespace:
		_, err = ddl.Properties(j.Edits)
	}
	changes, _, parseErr := ddl.Changes(j.Edits)
	if err = errors.Join(err, parseErr); err != nil {
		return definition, err
	}
	return definition.Apply(changes...)
}

func (j *job) alter(ctx context.Context) error {
	o, renamed := j.object, j.object
	var err error
	if j.NewName != "" {
		renamed, err = j.newName(ctx)
	}
	switch {
	case err != nil:
	case o.IsDefinition():
		err = j.alterDefinition(ctx, renamed)
	case j.Define.Query != "":
		err = fmt.Errorf("%s is a %s: --as is for a view", j.pathOf(o), nounOf(o))
	case o.Kind() == tree.KindTable:
		err = j.alterTable(ctx, renamed)
	case j.NewName != "" && len(j.Edits) > 0:
		err = fmt.Errorf("a %s cannot be renamed and changed at once: run two commands", nounOf(o))
	case j.NewName != "":
		err = j.Tree.Move(ctx, o, renamed)
	case o.Kind() == tree.KindNamespace:
		var changes []catalog.PropertyChange
		if changes, err = ddl.Properties(j.Edits); err == nil {
			err = j.Tree.AlterNamespace(ctx, o, changes...)
		}
	case o.Kind() == tree.KindInside:
		var location string
		if location, err = ddl.Location(j.Edits); err == nil {
			err = j.Tree.RelocatePartition(ctx, o, location)
		}
	default:
		err = errors.New("catalogs come from the config: name a namespace, a table or a partition")
	}
	if err != nil {
		return err
	}
	if j.NewName != "" {
		j.Show(o.Path())
	}
	return j.reportChange(ctx, "altered", renamed, "")
}

// newName reads --rename, which stays in the object's namespace and catalog unless it names others.
func (j *job) newName(ctx context.Context) (tree.Object, error) {
	if j.object.Kind() == tree.KindInside {
		return j.object.Below(j.NewName)
	}
	parts, err := catalog.SplitName(j.NewName)
	if err != nil {
		return tree.Object{}, err
	}
	switch o := j.object; {
	case o.IsDefinition() && len(parts) == 1:
		return o.Parent().With(o.Kind(), parts[0]), nil
	case o.IsTemporary():
		return j.Tree.Name(ctx, j.session, j.NewName, o.Kind())
	}
	depth := 2
	if j.object.Kind() == tree.KindTable || j.object.IsDefinition() {
		if depth++; len(parts) == 1 {
			parts = slices.Concat(j.object.Namespace, parts)
		}
	}
	if len(parts) < depth {
		parts = slices.Insert(parts, 0, j.object.Catalog)
	}
	return j.Tree.Name(ctx, j.session, catalog.JoinName(parts...), j.object.Kind())
}

func (j *job) alterTable(ctx context.Context, renamed tree.Object) error {
	changes, onColumns, err := ddl.Changes(j.Edits)
	if err != nil {
		return err
	}
	if onColumns {
		changes = slices.Insert(changes, 0, j.Tree.DeclareFound(ctx, j.object))
	}
	newName := &renamed
	if j.NewName == "" {
		newName = nil
	}
	if err := j.Tree.Alter(ctx, j.object, newName, changes...); err != nil {
		return err
	}
	// Only these change what the table lists.
	if j.Tree.HasLog(ctx, renamed) || slices.ContainsFunc(j.Edits, func(e ddl.Edit) bool { return e.Flag == ddl.LocationFlag || e.Flag == ddl.TrackFlag }) {
		return j.Flush(ctx, renamed.Path())
	}
	return nil
}

func (j *job) drop(ctx context.Context) error {
	removal, err := j.Tree.Drop(ctx, j.object, j.Cascade, j.Purge)
	if err != nil {
		return err
	}
	return j.reportChange(ctx, "dropped", j.object, removal)
}

func (j *job) repair(ctx context.Context) error {
	done, err := j.Tree.Repair(ctx, j.object)
	if err == nil {
		err = j.flush(ctx)
	}
	switch {
	case err != nil:
		return err
	case j.JSON:
		return j.printJSON(done)
	case !done.Tracked:
		j.printf("%s needs no repair: its partitions are its directories\n", output.Printable(j.object.Identifier()))
		return nil
	}
	j.printAll("added", done.Added)
	j.printAll("dropped", done.Dropped)
	j.printAll("skipped", done.Skipped)
	j.printf("%s added, %d dropped\n", count(len(done.Added), "partition"), len(done.Dropped))
	return nil
}

func (j *job) printAll(label string, lines []string) {
	for _, line := range lines {
		j.field(label, line)
	}
}
