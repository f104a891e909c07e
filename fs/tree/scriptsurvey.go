package tree

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/contain"
)

// describers is how many tables are described at once.
const describers = 4

// survey is all that an engine's script declares.
type survey struct {
	mountpoint string
	session    Session
	catalogs   []string
	namespaces []Object
	// Each of views comes after the views that it reads.
	tables, views, functions []*declared
	// unlisted holds the catalogs and namespaces that cannot be listed.
	unlisted  []*declared
	relations map[string]*declared // tables and views, by nameKey
	exactly   map[string]*declared // the same, by SQL name in its own case
	lastParts map[string]bool      // their bare names, by nameKey
}

// declared is a table, a view or a function. One with a problem is only a comment.
type declared struct {
	object Object
	// parts is its SQL name, which for what a session holds has one part.
	parts   []string
	problem error

	table      *Description
	path       string
	view       catalog.View
	references []reference
	function   catalog.Function
}

func (d *declared) String() string { return catalog.JoinName(d.parts...) }

func (d *declared) name() string { return d.parts[len(d.parts)-1] }

func (d *declared) inSession() bool { return d.object.Session != "" }

func (d *declared) isGlobal() bool { return d.object.isInGlobalTemp() }

// nameKey ignores case, as both engines do.
func nameKey(parts ...string) string { return strings.ToLower(strings.Join(parts, "\x00")) }

func newDeclared(o Object) *declared {
	d := &declared{object: o, parts: []string{o.View + o.Function}}
	if !d.inSession() {
		d.parts = slices.DeleteFunc(slices.Concat([]string{o.Catalog}, o.Namespace, []string{o.Table + o.View + o.Function}), func(part string) bool { return part == "" })
	}
	if !utf8.ValidString(d.String()) {
		d.problem = errors.New("its name is not UTF-8")
	}
	return d
}

func (t *Tree) survey(ctx context.Context, session Session) (*survey, error) {
	s := &survey{mountpoint: t.options.Mountpoint, session: session, catalogs: t.catalogs.Names(), relations: map[string]*declared{}}
	for _, name := range s.catalogs {
		namespaces, err := t.children(ctx, Object{Catalog: name})
		s.noteUnlisted(Object{Catalog: name}, err)
		for _, namespace := range namespaces {
			t.surveyNamespace(ctx, s, namespace)
		}
	}
	t.surveyDefinitions(ctx, s, GlobalTemp)
	if session.Name != "" {
		t.surveyDefinitions(ctx, s, session.Object())
	}
	var group contain.Group
	group.SetLimit(describers)
	for _, d := range s.tables {
		group.Go(func() error {
			if d.path = path.Join(s.mountpoint, d.object.Path()); d.problem == nil {
				d.table, d.problem = t.Describe(ctx, d.object, nil)
			}
			if d.problem == nil && d.table.fileFormat() == "orc" {
				d.problem = t.requireORCTail(ctx, d.object, d.table.firstFile)
			}
			return nil
		})
	}
	_ = group.Wait()
	s.exactly, s.lastParts = map[string]*declared{}, map[string]bool{}
	for _, d := range byPrecedence(slices.Concat(s.tables, s.views)) {
		if s.lastParts[nameKey(d.name())] = true; s.exactly[d.String()] == nil {
			s.exactly[d.String()] = d
		}
		if key := nameKey(d.parts...); s.relations[key] == nil {
			s.relations[key] = d
		}
	}
	s.orderViews()
	return s, ctx.Err()
}

func (s *survey) noteUnlisted(o Object, err error) {
	if err != nil && !isGone(err) {
		d := newDeclared(o)
		d.problem, s.unlisted = err, append(s.unlisted, d)
	}
}

func (t *Tree) surveyNamespace(ctx context.Context, s *survey, namespace Object) {
	children, err := t.children(ctx, namespace)
	if err == nil {
		err = newDeclared(namespace).problem
	}
	if s.noteUnlisted(namespace, err); err != nil {
		return
	}
	s.namespaces = append(s.namespaces, namespace)
	for _, child := range children {
		if child.Kind() == KindTable {
			s.tables = append(s.tables, newDeclared(child))
		}
	}
	t.surveyDefinitions(ctx, s, namespace)
}

func (t *Tree) surveyDefinitions(ctx context.Context, s *survey, in Object) {
	views, viewsErr := t.Views(ctx, in)
	functions, functionsErr := t.Functions(ctx, in)
	s.noteUnlisted(in, errors.Join(viewsErr, functionsErr))
	for _, o := range views {
		d := newDeclared(o)
		if d.problem == nil {
			d.view, d.problem = t.LoadView(ctx, o)
		}
		if text := d.view.SQL; !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			d.problem = errors.New("its SQL is not UTF-8 text")
		}
		d.view.SQL, d.references = readQuery(d.view.SQL)
		s.views = append(s.views, d)
	}
	for _, o := range functions {
		d := newDeclared(o)
		if d.problem == nil {
			d.function, d.problem = t.UseFunction(ctx, o)
		}
		s.functions = append(s.functions, d)
	}
}
