package embedded

import (
	"regexp"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
)

// maxNewName is the Hive Metastore's limit, so that what is made here could be registered there.
const maxNewName = 128

var (
	notInName = regexp.MustCompile(`[^a-z0-9_]+`)
	// A directory of one of these names is scratch, or makes what holds it a table.
	reservedNames = []string{"_temporary", "_delta_log", "_spark_metadata"}
	acidName      = regexp.MustCompile(`^(base|(delete_)?delta_\d{7,})_0\d{6,}(_\d+)?(_v\d+)?$`)
)

// checkNewName applies Spark's rule. Spark would put a name in lower case, but a directory must have the name that it was asked for.
func checkNewName(what, name string) error {
	switch {
	case name == "" || len(name) > maxNewName:
		return catalog.Invalidf("a %s's name needs 1 to %d characters: choose another", what, maxNewName)
	case notInName.MatchString(name):
		return catalog.Invalidf("%q cannot name a %s, which takes only a-z, 0-9 and _: try %s", name, what, suggestName(name))
	case slices.Contains(reservedNames, name) || acidName.MatchString(name):
		return catalog.Invalidf("%s is a name that engines keep for their own use: choose another", name)
	}
	return nil
}

func suggestName(name string) string {
	if suggestion := strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "_"), "_"); suggestion != "" {
		return suggestion
	}
	return "another name"
}

func checkNewNamespace(name catalog.Namespace) error {
	switch {
	case len(name) != 1:
		return catalog.Invalidf("this catalog's namespaces do not nest: try %s", suggestName(strings.Join(name, "_")))
	case name[0] == reservedNamespace:
		return catalog.Invalidf("%s is kept for global temporary views: choose another name", reservedNamespace)
	}
	return checkNewName("namespace", name[0])
}
