package iceberg

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/warehouse"
)

// maxName leaves room in a directory's name for what makes it unique.
const maxName = 200

// isName reports whether a name can be a directory's that a listing shows.
func isName(name string) bool {
	return name != "" && name[0] != '.' && len(name) <= 255 && !strings.ContainsAny(name, "/\x00")
}

// checkName keeps out what Hadoop takes for a URI's scheme, and what one engine escapes in a path and another does not.
func checkName(what, name string) error {
	if !isName(name) || len(name) > maxName || !utf8.ValidString(name) || strings.ContainsAny(name, ":%?#\\\n") || what == "namespace" && strings.Contains(name, ".") {
		return catalog.Invalidf("%q cannot name a %s: use up to %d letters, digits, _ and -", name, what, maxName)
	}
	return nil
}

func checkNamespace(name catalog.Namespace) error {
	for _, level := range name {
		if err := checkName("namespace", level); err != nil {
			return err
		}
	}
	if len(name) == 0 {
		return checkName("namespace", "")
	}
	return nil
}

func errNoNamespace(name catalog.Namespace) error {
	return fmt.Errorf("%w: %s", catalog.ErrNoSuchNamespace, name)
}

func errNoTable(id catalog.Identifier) error { return fmt.Errorf("%w: %s", catalog.ErrNoSuchTable, id) }

func errTableExists(id catalog.Identifier) error {
	return fmt.Errorf("the table %s %w: choose another name, or rename or drop that one", id, catalog.ErrExists)
}

func errMeanwhile(id catalog.Identifier) error {
	return warehouse.Refuse(unix.EBUSY, "another writer changed %s meanwhile, so nothing was done: try again", id)
}

func errNamespaceExists(name catalog.Namespace) error {
	return fmt.Errorf("the namespace %s %w: choose another name", name, catalog.ErrExists)
}
