package embedded

import (
	"context"
	"strings"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/warehouse"
)

// Layout says where in a warehouse the namespaces are.
type Layout string

// The layouts.
const (
	// Spark has default at the warehouse's root, and the namespace x at x.db.
	Spark Layout = "spark"
	// Plain has each namespace, default too, in a directory of its own name.
	Plain Layout = "plain"
)

const (
	namespaceSuffix   = ".db"
	reservedNamespace = "global_temp"
	maxNameBytes      = 255
)

// isObjectName reports whether a directory of this name can be a namespace or a
// table. Spark allows a leading underscore, so only its own scratch is left out.
func isObjectName(name string) bool {
	return name != "" && name[0] != '.' && len(name) <= maxNameBytes && !strings.ContainsAny(name, "/\x00") &&
		name != "_temporary" && name != "lost+found"
}

// namespaceAt returns the namespace, other than default, in a directory at the warehouse's root.
func (l Layout) namespaceAt(dir string) (string, bool) {
	name, ok := dir, true
	if l == Spark {
		name, ok = strings.CutSuffix(dir, namespaceSuffix)
	}
	return name, ok && isObjectName(dir) && name != catalog.DefaultNamespace && name != reservedNamespace
}

func (l Layout) locationOf(root string, namespace catalog.Namespace) (location string, valid bool) {
	if len(namespace) != 1 {
		return "", false
	}
	dir, isDefault := namespace[0], namespace[0] == catalog.DefaultNamespace
	if l == Spark {
		if isDefault {
			return root, true
		}
		dir += namespaceSuffix
	}
	_, valid = l.namespaceAt(dir)
	return warehouse.Join(root, dir), valid || isDefault
}

// isTable reports whether a directory in a namespace is a table. Under Spark's
// layout the other namespaces lie in default's directory, and are not.
func (l Layout) isTable(namespace, dir string) bool {
	if l == Spark && namespace == catalog.DefaultNamespace {
		if _, isNamespace := l.namespaceAt(dir); isNamespace {
			return false
		}
	}
	return isObjectName(dir)
}

// maxHintDirs bounds the directories that LooksPlain lists, so that mounting stays quick.
const maxHintDirs = 20

// LooksPlain returns a directory that suggests that a warehouse read with
// Spark's layout has the plain one: it holds only directories, none a partition.
func (c *Catalog) LooksPlain(ctx context.Context) (example string) {
	dirs, err := c.subdirs(ctx, c.root)
	if err != nil || c.layout != Spark {
		return ""
	}
	listed := 0
	for _, dir := range dirs {
		if _, isNamespace := Spark.namespaceAt(dir); isNamespace {
			return ""
		}
		if example == "" && isObjectName(dir) && listed < maxHintDirs {
			if listed++; c.holdsOnlyTables(ctx, warehouse.Join(c.root, dir)) {
				example = dir
			}
		}
	}
	return example
}

func (c *Catalog) holdsOnlyTables(ctx context.Context, location string) bool {
	listing, err := c.list(ctx, location)
	if err != nil {
		return false
	}
	found := false
	for e := range listing.All() {
		switch {
		case e.Name[0] == '.':
		// The signs of a table: data, partitions, or a format's own directories.
		case !e.IsDir(), e.Name[0] == '_', strings.Contains(e.Name, "="), strings.HasPrefix(e.Name, "HIVE_UNION_SUBDIR_"),
			strings.HasPrefix(e.Name, "delta_0"), strings.HasPrefix(e.Name, "base_0"), e.Name == "metadata", e.Name == "schema":
			return false
		default:
			found = true
		}
	}
	return found
}
