package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// builder makes a Config from entries. A later entry beats an earlier one.
type builder struct {
	flags        Flags
	config       Config
	catalogs     map[string]*Catalog
	cacheAllowed bool

	setBy      map[string]entry // the entry that won, by the setting's main key
	declaredBy map[string]entry // the first entry to name a catalog, by that name

	spark     map[string]entry // the entry that won, for each of Spark's and Hadoop's keys
	site      hadoopSite       // nil until it is needed
	classPath []string         // where --spark-conf makes Spark look for Hadoop's files

	icebergOptions map[string]sparkOptions // of those catalogs that have one of Iceberg's classes, by name
}

func newBuilder() *builder {
	return &builder{
		config:         defaults(),
		catalogs:       map[string]*Catalog{sparkCatalog: newCatalog(sparkCatalog)},
		cacheAllowed:   true,
		setBy:          map[string]entry{},
		declaredBy:     map[string]entry{},
		spark:          map[string]entry{},
		icebergOptions: map[string]sparkOptions{},
	}
}

func newCatalog(name string) *Catalog {
	return &Catalog{Name: name, Type: embedded, Layout: "spark"}
}

func (b *builder) applyAll(entries []entry) error {
	// An unsupported type explains the unknown options around it, so it is reported first.
	for _, e := range entries {
		_, option, _ := splitCatalogKey(e)
		if parse := map[string]func(entry) (string, error){"type": parseCatalogType, "catalog_type": parseIcebergType}[option]; parse != nil {
			if _, err := parse(e); err != nil {
				return e.errorf("%w", err)
			}
		}
	}
	for _, e := range entries {
		if e.isSparks() && !e.isTable() {
			b.spark[e.key()] = e
		}
	}
	for _, e := range entries {
		if e.origin == sparkFile && b.spark[e.key()].where != e.where {
			continue // Spark never looks at a value that is overridden
		}
		if err := b.apply(e); err != nil {
			return e.errorf("%w", err)
		}
		if len(b.catalogs) > maxCatalogs {
			return e.errorf("%w", errManyCatalogs)
		}
	}
	return nil
}

func (b *builder) apply(e entry) error {
	if name, option, ok := splitCatalogKey(e); ok {
		return b.applyToCatalog(e, name, option)
	}
	if strings.HasPrefix(e.key(), sparkCatalogPrefix) {
		return b.declareSparkCatalog(e)
	}
	settings := b.settings()
	if s, ok := find(settings, e.key()); ok {
		return b.set(cmp.Or(s.sameAs, s.key), s, e)
	}
	if e.origin == sparkFile || isHadoopKey(e.key()) && !e.isTable() || isS3AKey(e.key()) {
		return nil
	}
	for _, key := range hadoopKeys() {
		settings = append(settings, setting{key: key})
	}
	if e.isTable() && slices.Contains(tableNames(settings), e.key()) {
		return nil
	}
	return unknownKey(e, settings)
}

func (b *builder) declareCatalog(e entry, name string) error {
	if name == "" || strings.ContainsAny(name, "./") || strings.ContainsFunc(name, unicode.IsControl) {
		return errCatalogName
	}
	if b.catalogs[name] == nil {
		b.catalogs[name], b.declaredBy[name] = newCatalog(name), e
	}
	return nil
}

func (b *builder) applyToCatalog(e entry, name, option string) error {
	if err := b.declareCatalog(e, name); err != nil {
		return err
	}
	if e.isTable() && (option == "" || optionTables[option] != "") {
		return nil
	}
	if s, ok := findOption(b.catalogs[name], option); ok {
		return b.set("catalog."+name+"."+cmp.Or(s.sameAs, option), s, e)
	}
	return unknownOption(e, option, catalogSettings(&Catalog{}), b.settings())
}

var errCatalogName = errors.New("a catalog's name cannot be empty or hold a dot, a slash or a control character; choose another, as in catalog.my_lake")

func (b *builder) set(mainKey string, s setting, e entry) error {
	if err := s.set(e); err != nil {
		return err
	}
	// TOML rejects a repeated key, but cannot know that two keys mean the same.
	if earlier, ok := b.setBy[mainKey]; ok && e.inFile() && earlier.inFile() && !reflect.DeepEqual(earlier.value, e.value) {
		return fmt.Errorf("conflicts with %s at %s; keep one of them", earlier.key(), earlier.where)
	}
	b.setBy[mainKey] = e
	return nil
}

// splitCatalogKey takes apart catalog.NAME.OPTION, and puts the option in lower case.
func splitCatalogKey(e entry) (name, option string, ok bool) {
	path := e.path
	if len(path) == 1 {
		path = strings.Split(path[0], ".") // the whole key may be in quotes
	}
	if len(path) < 2 || path[0] != "catalog" {
		return "", "", false
	}
	return path[1], strings.ToLower(strings.Join(path[2:], ".")), true
}

func find(settings []setting, key string) (setting, bool) {
	for _, s := range settings {
		if s.key == key {
			return s, true
		}
	}
	return setting{}, false
}

// finish checks what no single entry can show to be wrong.
func (b *builder) finish() (*Config, error) {
	names := slices.Sorted(maps.Keys(b.catalogs))
	for _, name := range names {
		c := b.catalogs[name]
		err := b.readSparkCatalog(c)
		if err == nil {
			err = b.finishCatalog(c)
		}
		if stopsOnlyItsCatalog(err) {
			*c = Catalog{Name: name, Type: "unsupported", Unsupported: err.Error()}
		} else if err != nil {
			return nil, err
		}
		b.config.Catalogs = append(b.config.Catalogs, *c)
	}
	if name := b.config.DefaultCatalog; b.catalogs[name] == nil {
		return nil, b.setBy["default_catalog"].errorf("there is no catalog %q; use %s, or define [catalog.%s]", name, orList(names), name)
	}
	b.allowHivesWarehouses()
	if err := b.findS3(); err != nil {
		return nil, err
	}
	if !b.cacheAllowed {
		b.config.Cache.MaxSize = 0
	}
	return &b.config, nil
}

func (b *builder) warnf(format string, args ...any) {
	b.config.Warnings = append(b.config.Warnings, fmt.Sprintf(format, args...))
}
