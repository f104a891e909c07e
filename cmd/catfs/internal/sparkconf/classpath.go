package sparkconf

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

var (
	shellAssignment = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?(\w+)=(.*)$`)
	shellWord       = regexp.MustCompile("^((?:\"[^\"`(\\\\']*\"|'[^'$\"]*'|[^\\s\"'`(\\\\;])*)\\s*(?:[;#].*)?$")
	// shellVariable has no other in its default.
	shellVariable = regexp.MustCompile(`\$(\w+)|\$\{(\w+(?::?-[^${}]*)?)\}`)
	javaProperty  = regexp.MustCompile(`(?:^|\s)["']?-D([^\s=]+)=["']?([^\s"']*)`)
)

// ClassPath returns where Spark looks for Hadoop's files, given its conf directory and spark.driver.extraClassPath.
// spark-env.sh is never run: a warning says if only that would tell.
func ClassPath(dir, extra string) (dirs, warnings []string) {
	script := filepath.Join(dir, sparkEnv)
	text, err := readText(script)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		warnings = append(warnings, fmt.Sprintf("%v: if it sets HADOOP_CONF_DIR, export that before mounting", err))
	}
	assigned, computed := readAssignments(text, dir)
	listedIn := func(name string) []string {
		value, found := assigned[name]
		if !found {
			value = os.Getenv(name)
		}
		return slices.DeleteFunc(filepath.SplitList(value), func(dir string) bool { return dir == "" })
	}
	dirs = append(searchable(filepath.SplitList(extra)), dir)
	for _, name := range []string{"HADOOP_CONF_DIR", "YARN_CONF_DIR"} {
		listed := listedIn(name)
		if dirs = append(dirs, listed...); len(listed) == 0 && computed[name] {
			warnings = append(warnings, fmt.Sprintf("%s computes %s, and catfs does not run it: export %[2]s before mounting, or the files there are not read", script, name))
		}
	}
	return append(dirs, searchable(listedIn("SPARK_DIST_CLASSPATH"))...), warnings
}

// searchable keeps the directories of a class path that is mostly jars, and often names what is absent or another user's.
func searchable(entries []string) []string {
	return slices.DeleteFunc(entries, func(entry string) bool { return entry == "" || unix.Access(entry+"/", unix.X_OK) != nil })
}

// readAssignments returns the variables that a script sets to plain words, and the names of those that need a shell.
func readAssignments(script, confDir string) (assigned map[string]string, computed map[string]bool) {
	assigned, computed = map[string]string{}, map[string]bool{}
	find := func(name string) (string, bool) {
		if name == "SPARK_CONF_DIR" { // Spark sets it before it runs the script
			return confDir, true
		}
		if value, found := assigned[name]; found {
			return value, true
		}
		return os.LookupEnv(name)
	}
	expanded := 0
	lookup := func(name string) (string, bool) {
		value, found := find(name)
		if expanded += len(value); expanded > maxFileSize { // a few lines can expand to any size
			return unknown, true
		}
		return value, found
	}
	for _, match := range shellAssignment.FindAllStringSubmatch(script, -1) {
		name, value, isKnown := match[1], "", false
		if word := shellWord.FindStringSubmatch(match[2]); word != nil {
			value, isKnown = expandWord(word[1], lookup)
		}
		if computed[name] = !isKnown; isKnown {
			assigned[name] = value
		} else {
			delete(assigned, name)
		}
	}
	return assigned, computed
}

// unknown stands for what only a shell could tell.
const unknown = "\x00"

// expandWord works from the innermost variable out, so one that is unknown does not matter in a default that is not used.
func expandWord(word string, lookup func(string) (string, bool)) (_ string, isKnown bool) {
	if len(word) > maxExpanded {
		return "", false
	}
	word = strings.ReplaceAll(word, "'", "")
	for done, before := 0, ""; done < maxSubstitutions && word != before; done++ {
		before = word
		word = shellVariable.ReplaceAllStringFunc(word, func(reference string) string {
			match := shellVariable.FindStringSubmatch(reference)
			text, found := withFallback(cmp.Or(match[1], match[2]), lookup)
			if !found || len(text) > syscall.PathMax || strings.Contains(text, "$") {
				return unknown
			}
			return text
		})
	}
	return strings.ReplaceAll(word, `"`, ""), !strings.ContainsAny(word, "$"+unknown)
}

// SystemProperties returns what the -D options among some of Java's set.
func SystemProperties(options string) map[string]string {
	properties := map[string]string{}
	for _, match := range javaProperty.FindAllStringSubmatch(options, -1) {
		properties[match[1]] = match[2]
	}
	return properties
}
