package config

import (
	"fmt"
	"strings"
)

// An entry is one key with its value, from the file or the command line.
type entry struct {
	path  []string // the key's parts; one that was quoted in the file may hold dots
	value any      // as TOML decodes it; always a string on the command line
	where string   // "FILE:LINE", or the flag
	dir   string   // the file's directory; empty on the command line
}

func (e entry) key() string { return strings.Join(e.path, ".") }

func (e entry) inFile() bool { return e.dir != "" }

func (e entry) isTable() bool {
	_, ok := e.value.(map[string]any)
	return ok
}

// errorf reports a fault in the entry.
func (e entry) errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if e.inFile() {
		return fmt.Errorf("%s: %s: %w", e.where, e.key(), err)
	}
	return usageError{fmt.Errorf("%s: %w", e.where, err)}
}

// usageError is ErrUsage without adding to the message.
type usageError struct{ error }

func (e usageError) Unwrap() []error { return []error{ErrUsage, e.error} }

// flagEntries returns the command line's entries, the strongest last.
func flagEntries(f Flags) ([]entry, error) {
	var entries []entry
	for _, conf := range f.Conf {
		key, value, ok := strings.Cut(conf, "=")
		key = strings.TrimSpace(key)
		if !ok || key == "" {
			return nil, usageError{fmt.Errorf("--conf %q: write KEY=VALUE, as in --conf cache.ttl=1m", conf)}
		}
		entries = append(entries, entry{path: strings.Split(key, "."), value: strings.TrimSpace(value), where: "--conf " + key})
	}
	if f.Warehouse != "" {
		entries = append(entries, entry{path: []string{"warehouse"}, value: f.Warehouse, where: "warehouse " + f.Warehouse})
	}
	if f.Layout != "" {
		entries = append(entries, entry{path: []string{"layout"}, value: f.Layout, where: "--layout"})
	}
	return entries, nil
}
