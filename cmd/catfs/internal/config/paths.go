package config

import (
	"fmt"
	"os"
	"os/user"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/catfs/catfs/internal/limit"
	"github.com/catfs/catfs/warehouse/locate"
)

// parsePath reads a path on this machine.
func parsePath(e entry) (string, error) {
	path, err := expandPath(e)
	if err != nil {
		return "", err
	}
	return locate.Path(path, e.dir)
}

func pathText(e entry) (string, error) {
	path, ok := e.value.(string)
	if !ok {
		return "", mismatch(e, "a path in quotes")
	}
	return path, nil
}

func expandPath(e entry) (string, error) {
	path, err := pathText(e)
	if err == nil && e.origin != sparkFile {
		path, err = expandHome(path)
	}
	if err == nil && e.inFile() {
		path, err = expandVariables(path)
	}
	if err != nil {
		return "", err
	}
	if unknown := reference.FindString(path); unknown != "" && e.origin == sparkFile {
		return "", fmt.Errorf("%s is not set; for an environment variable write ${env:NAME}, or write the path out", unknown)
	}
	return path, nil
}

func parseRoots(e entry) ([]string, error) {
	items, ok := listOf(e)
	if !ok {
		return nil, mismatch(e, `a list of paths, such as ["/data", "/mnt/lake"]`)
	}
	var paths []string
	for _, item := range items {
		e.value = item
		path, err := parseRoot(e)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// listOf returns a list's items. On the command line a list is written as in
// the file, or with just commas between the items.
func listOf(e entry) (items []any, ok bool) {
	if e.inFile() {
		items, ok = e.value.([]any)
		return items, ok
	}
	text := scalar(e)
	if strings.HasPrefix(text, "[") {
		var document struct{ List []any }
		_, err := limit.TOML("list = " + text)
		if err == nil {
			_, err = toml.Decode("list = "+text, &document)
		}
		return document.List, err == nil
	}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items, true
}

// expandHome expands ~ and ~user as a shell does. Flags need that too, because
// a shell leaves the ~ in `--conf a.b=~/x` alone.
func expandHome(path string) (string, error) {
	first, _, _ := strings.Cut(path, "/")
	name, ok := strings.CutPrefix(first, "~")
	if !ok {
		return path, nil
	}
	if name == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot expand ~: %w; write the path out", err)
		}
		return home + path[len(first):], nil
	}
	if owner, err := user.Lookup(name); err == nil {
		return owner.HomeDir + path[len(first):], nil
	}
	return path, nil
}

var (
	reference      = regexp.MustCompile(`\$\{[^}]*\}?`)
	validReference = regexp.MustCompile(`^\$\{(\w+)\}$`)
)

// expandVariables expands each ${VAR}. An empty variable counts as unset, so
// that "${DATA}/x" can never mean "/x".
func expandVariables(path string) (expanded string, err error) {
	expanded = reference.ReplaceAllStringFunc(path, func(text string) string {
		match := validReference.FindStringSubmatch(text)
		if match == nil {
			err = fmt.Errorf("%q is not a variable; write ${NAME}", text)
			return ""
		}
		value := os.Getenv(match[1])
		if value == "" {
			err = fmt.Errorf("the environment variable %s is not set; set it, or write the path out", match[1])
		}
		return value
	})
	return expanded, err
}
