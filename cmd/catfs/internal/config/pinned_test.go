package config

import (
	"testing"

	"github.com/catfs/catfs/tests/compat/pinned"
)

func TestPinnedKeys(t *testing.T) {
	b := &builder{catalogs: map[string]*Catalog{sparkCatalog: {}}}
	var lines []string
	for prefix, settings := range map[string][]setting{"": b.settings(), "catalog.NAME.": catalogSettings(&Catalog{})} {
		for _, s := range settings {
			line := prefix + s.key
			if s.sameAs != "" {
				line += " = " + prefix + s.sameAs
			}
			lines = append(lines, line)
		}
	}
	pinned.Check(t, "config", lines)
}
