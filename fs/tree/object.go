package tree

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
)

// Object is a place in the tree. Fields are set from the top, as far as it goes.
type Object struct {
	Catalog   string
	Namespace catalog.Namespace
	Table     string
	Tag       string
	// Inside is the path below the table.
	Inside string
}

// Kind is the level of the tree that an Object is at.
type Kind string

// The kinds of object.
const (
	KindMount     Kind = "mount"
	KindCatalog   Kind = "catalog"
	KindNamespace Kind = "namespace"
	KindTable     Kind = "table"
	// KindInside is a partition, or any other directory or file in a table.
	KindInside Kind = "directory"
)

// Kind returns the object's level.
func (o Object) Kind() Kind {
	switch {
	case o.Inside != "":
		return KindInside
	case o.Table != "":
		return KindTable
	case len(o.Namespace) > 0:
		return KindNamespace
	case o.Catalog != "":
		return KindCatalog
	}
	return KindMount
}

// Path returns the object's path below the mountpoint.
func (o Object) Path() string {
	table := escapeName(o.Table)
	if o.Tag != "" {
		table += "@" + o.Tag
	}
	return path.Join(escapeName(o.Catalog), escapeNamespace(o.Namespace), table, o.Inside)
}

// Below returns the object at a path in this one's table.
func (o Object) Below(inside string) (Object, error) {
	if o.Inside = path.Clean(inside); !filepath.IsLocal(inside) || o.Inside == "." {
		return Object{}, catalog.Invalidf("%q is not a path in the table: write one such as dt=2026-01-01", inside)
	}
	return o, nil
}

// Parent returns the object whose directory has this one.
func (o Object) Parent() Object {
	switch o.Kind() {
	case KindInside:
		o.Inside = strings.TrimSuffix(strings.TrimSuffix(o.Inside, path.Base(o.Inside)), "/")
	case KindTable:
		o.Table, o.Tag = "", ""
	case KindNamespace:
		o.Namespace = nil
	default:
		o.Catalog = ""
	}
	return o
}

// Identifier returns the SQL name of the object, or of the table that it is in.
func (o Object) Identifier() string { return catalog.JoinName(o.nameParts()...) }

func (o Object) nameParts() []string {
	parts := slices.Concat([]string{o.Catalog}, o.Namespace, []string{o.Table})
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

func (o Object) tableID() catalog.Identifier {
	return catalog.Identifier{Namespace: o.Namespace, Name: o.Table}
}

// Child returns the object that has a name in o's directory, or false if none could.
func (o Object) Child(name string) (_ Object, valid bool) {
	switch o.Kind() {
	case KindMount:
		o.Catalog, valid = unescapeName(name)
	case KindCatalog:
		for level := range strings.SplitSeq(name, ".") {
			if level, valid = unescapeName(level); !valid {
				break
			}
			o.Namespace = append(o.Namespace, level)
		}
	case KindNamespace:
		table, tag, tagged := strings.Cut(name, "@")
		o.Table, valid = unescapeName(table)
		o.Tag, valid = tag, valid && tagged == (tag != "")
	default:
		o.Inside, valid = path.Join(o.Inside, name), true
	}
	return o, valid
}

// ParsePath reads a clean path below the mountpoint, which is empty for the root.
func ParsePath(relative string) (Object, error) {
	var o Object
	for name := range strings.FieldsFuncSeq(relative, func(r rune) bool { return r == '/' }) {
		child, valid := o.Child(name)
		if name == metaDirName {
			return o, fmt.Errorf("%s is in a %s directory: name a catalog, namespace, table or partition", relative, metaDirName)
		}
		if !valid {
			return o, fmt.Errorf("%s: %w (%q is written %s)", relative, ErrNotFound, name, escapeName(name))
		}
		o = child
	}
	return o, nil
}

// Resolve finds what a SQL name means. Where it could be a table or a namespace, preferred decides.
func (t *Tree) Resolve(ctx context.Context, name string, preferred Kind) (Object, error) {
	parts, err := catalog.SplitName(name)
	if err != nil {
		return Object{}, err
	}
	readings := []func() (Object, error){
		func() (Object, error) {
			catalogName, id, err := t.catalogs.ResolveTable(ctx, parts)
			return Object{Catalog: catalogName, Namespace: id.Namespace, Table: id.Name}, err
		},
		func() (Object, error) {
			catalogName, namespace, err := t.catalogs.ResolveNamespace(ctx, parts)
			return Object{Catalog: catalogName, Namespace: namespace}, err
		},
	}
	if preferred != KindTable {
		slices.Reverse(readings)
	}
	o, err := readings[0]()
	if err != nil {
		if other, otherErr := readings[1](); otherErr == nil {
			return other, nil
		}
	}
	return o, err
}

// Name returns the namespace or table that a SQL name would be. It need not exist, but a table's namespace is found in any case.
func (t *Tree) Name(ctx context.Context, name string, kind Kind) (Object, error) {
	parts, err := catalog.SplitName(name)
	if err != nil {
		return Object{}, err
	}
	if kind == KindNamespace {
		catalogName, levels := t.catalogs.CutCatalog(parts)
		return Object{Catalog: catalogName, Namespace: levels}, nil
	}
	last := len(parts) - 1
	catalogName, levels := t.catalogs.CutCatalog(parts)
	if levels = levels[:len(levels)-1]; len(levels) == 0 {
		levels = []string{catalog.DefaultNamespace}
	}
	if _, found, err := t.catalogs.ResolveNamespace(ctx, append([]string{catalogName}, levels...)); err == nil {
		levels = found
	}
	return Object{Catalog: catalogName, Namespace: levels, Table: parts[last]}, nil
}

// In a path "." joins namespace levels, and "@" is kept for a table's versions.
var nameEscaper = strings.NewReplacer("%", "%25", ".", "%2E", "/", "%2F", "@", "%40", "\x00", "%00")

func escapeName(name string) string { return nameEscaper.Replace(name) }

func escapeNamespace(namespace catalog.Namespace) string {
	levels := make([]string, len(namespace))
	for i, level := range namespace {
		levels[i] = escapeName(level)
	}
	return strings.Join(levels, ".")
}

// unescapeName takes only the one spelling that escapeName gives, so that an object has one path.
func unescapeName(escaped string) (string, bool) {
	name, err := url.PathUnescape(escaped)
	return name, err == nil && name != "" && escapeName(name) == escaped
}
