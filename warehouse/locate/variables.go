package locate

import (
	"fmt"
	"os"
	"os/user"
	"regexp"
	"strings"
)

// maxSubstitutions is Hadoop's limit, and what ends a loop of variables.
const maxSubstitutions = 20

var innermostVariable = regexp.MustCompile(`\$\{([^${}]+)\}`)

// expand substitutes Hadoop's and Hive's ${...} variables. Hadoop keeps an
// unknown one as text, but a warehouse of that name is never what was meant.
func (p properties) expand(value string) (string, error) {
	for done := 0; ; done++ {
		match := innermostVariable.FindStringSubmatch(value)
		if match == nil {
			return value, nil
		}
		if done == maxSubstitutions {
			return "", fmt.Errorf("%s is defined in terms of itself; write the path out", match[0])
		}
		text, ok := p.lookup(match[1])
		if !ok {
			return "", fmt.Errorf("%s is not set; set it, or write the path out", match[0])
		}
		value = strings.Replace(value, match[0], text, 1)
	}
}

func (p properties) lookup(name string) (string, bool) {
	for _, prefix := range []string{"env.", "env:"} {
		if variable, ok := strings.CutPrefix(name, prefix); ok {
			return environment(variable)
		}
	}
	if value, err := systemProperty(strings.TrimPrefix(name, "system:")); err == nil && value != "" {
		return value, true
	}
	prop, ok := p[strings.TrimPrefix(name, "hiveconf:")]
	return prop.value, ok
}

// environment reads NAME, NAME-default or NAME:-default as a shell does.
func environment(variable string) (string, bool) {
	name, fallback, hasFallback := strings.Cut(variable, "-")
	name, emptyIsUnset := strings.CutSuffix(name, ":")
	if value, set := os.LookupEnv(name); set && (value != "" || !emptyIsUnset) {
		return value, true
	}
	return fallback, hasFallback
}

// systemProperty returns what a JVM started here would have for name, or "".
func systemProperty(name string) (string, error) {
	switch name {
	case "user.dir":
		return os.Getwd()
	case "user.home":
		return os.UserHomeDir()
	case "user.name":
		current, err := user.Current()
		if err != nil {
			return "", err
		}
		return current.Username, nil
	case "java.io.tmpdir":
		return "/tmp", nil // the JVM ignores $TMPDIR
	}
	return "", nil
}
