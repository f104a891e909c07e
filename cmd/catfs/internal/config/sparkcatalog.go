package config

import (
	"maps"
	"slices"
	"strings"
)

const sparkCatalogPrefix = "spark.sql.catalog."

// The classes that catfs knows. Delta's adds nothing, as its tables are found by their logs.
const (
	icebergClass        = "org.apache.iceberg.spark.SparkCatalog"
	icebergSessionClass = "org.apache.iceberg.spark.SparkSessionCatalog"
	deltaClass          = "org.apache.spark.sql.delta.catalog.DeltaCatalog"
	jdbcClass           = "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog"
	builtInClass        = "builtin"
)

// classTypes has the type of each class that is a catalog by itself.
var classTypes = map[string]string{icebergClass: iceberg, jdbcClass: jdbc}

// declareSparkCatalog takes note of a key under spark.sql.catalog. Its meaning depends on the class, so it is read later.
func (b *builder) declareSparkCatalog(e entry) error {
	name, _, isOption := strings.Cut(strings.TrimPrefix(e.key(), sparkCatalogPrefix), ".")
	if e.origin != sparkFile {
		return b.declareCatalog(e, name)
	}
	if isOption {
		if !b.spark[sparkCatalogPrefix+name].isSet() && name != sparkCatalog {
			b.warnf("%s: Spark ignores %s, as the catalog has no class: set %s", e.where, e.key(), sparkCatalogPrefix+name)
		}
	} else if err := b.declareCatalog(e, name); err != nil {
		b.warnf("%v", e.errorf("%w", err))
	}
	return nil
}

// sparkOptions are the options of one of Spark's catalogs, by their names in lower case.
type sparkOptions struct {
	prefix  string
	entries map[string]entry
}

// name returns an option's name as it was written.
func (o sparkOptions) name(e entry) string { return strings.TrimPrefix(e.key(), o.prefix) }

// sorted gives the same error each time.
func (o sparkOptions) sorted() []string { return slices.Sorted(maps.Keys(o.entries)) }

// site returns the catalog's own Hadoop settings.
func (o sparkOptions) site() hadoopSite {
	own := hadoopSite{}
	for _, e := range o.entries {
		if name, isHadoops := strings.CutPrefix(o.name(e), "hadoop."); isHadoops {
			own[name] = e
		}
	}
	return own
}

// get substitutes an option's variables, which may name the catalog's other options.
func (o sparkOptions) get(option string) (entry, error) {
	return substituteFrom(o.entries, o.entries[option])
}

func (b *builder) optionsOf(c *Catalog) sparkOptions {
	o := sparkOptions{sparkCatalogPrefix + c.Name + ".", map[string]entry{}}
	var keys []string
	for key := range b.spark {
		if strings.HasPrefix(key, o.prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		option := strings.ToLower(key[len(o.prefix):])
		if e, earlier := b.spark[key], o.entries[option]; !earlier.isSet() || earlier.origin <= e.origin {
			o.entries[option] = e
		}
	}
	delete(o.entries, "defaultdatabase") // only where a session of Spark's starts
	return o
}

// readSparkCatalog turns Spark's keys for a catalog into catfs's own.
func (b *builder) readSparkCatalog(c *Catalog) error {
	class, options := b.spark[sparkCatalogPrefix+c.Name], b.optionsOf(c)
	name, isSession := scalar(class), c.Name == sparkCatalog
	wrapsSession := name == icebergSessionClass || name == deltaClass || strings.EqualFold(name, builtInClass) || !class.isSet()
	kind, agrees := b.at(c, "type"), c.Type == classTypes[name] || isSession && wrapsSession
	if class.isSet() && kind.isSet() && !kind.isSparks() && kind.origin > class.origin && !agrees {
		name, wrapsSession, options.entries = "", true, nil // catfs's own key has made it another catalog
	}
	switch {
	case classTypes[name] != "":
		return b.readWholeCatalog(c, class, options)
	case !wrapsSession && isSession:
		return class.errorf("%w", unsupportedf("the class %s is not supported; to mount the catalog that it extends, add --conf %s=%s", describe(class.value), class.key(), builtInClass))
	case !wrapsSession:
		return class.errorf("%w", unsupportedf("the class %s is not supported; catfs knows Iceberg's SparkCatalog and Spark's JDBCTableCatalog, "+
			"and mounts a directory of tables with --conf catalog.%s.type=embedded --conf catalog.%[2]s.warehouse=DIR", describe(class.value), c.Name))
	case !isSession && name != "":
		return class.errorf("%w", unsupportedf("this class works only as %s; set %s instead", sparkCatalog, sparkCatalogPrefix+sparkCatalog))
	case isSession:
		if err := b.readSessionCatalog(c); err != nil {
			return err
		}
	}
	if name == icebergSessionClass {
		return b.readIcebergOptions(c, class, options)
	}
	for _, option := range options.sorted() {
		if e := options.entries[option]; e.origin != sparkFile {
			return e.errorf("no class of this catalog takes the key; set %s to Iceberg's or the JDBC class, or to mount a directory of tables, set catalog.%s.warehouse instead",
				sparkCatalogPrefix+c.Name, c.Name)
		}
	}
	return nil
}

// readWholeCatalog reads a class that does not extend the built-in catalog. As spark_catalog, it takes that one's place.
func (b *builder) readWholeCatalog(c *Catalog, class entry, options sparkOptions) error {
	c.Type = classTypes[scalar(class)]
	b.setBy["catalog."+c.Name+".type"] = class
	if c.Type == iceberg {
		return b.readIcebergOptions(c, class, options)
	}
	if b.at(c, "warehouse").isSparks() {
		delete(b.setBy, sparkWarehouseKey)
	}
	return b.readJDBCOptions(c, class, options)
}

// adopt sets one of a catalog's options for a key of Spark's, unless a key of catfs's that is as strong has.
func (b *builder) adopt(c *Catalog, option string, e entry, value any) error {
	if own := b.at(c, option); !e.isSet() || own.isSet() && !own.isSparks() && own.origin >= e.origin {
		return nil
	}
	s, _ := findOption(c, option)
	e.value = value
	if err := s.set(e); err != nil {
		return e.errorf("%w", err)
	}
	b.setBy["catalog."+c.Name+"."+option] = e
	return nil
}

// adoptOption is adopt for an option of Spark's that needs no more than its variables.
func (b *builder) adoptOption(c *Catalog, option string, options sparkOptions, from string) error {
	e, err := options.get(from)
	if err != nil && !b.at(c, option).isSet() {
		return err
	}
	return b.adopt(c, option, e, asText(e))
}

// asText lets a password that is all digits go without quotes in the file, as it does in Spark's.
func asText(e entry) any {
	if _, isText := e.value.(string); isText {
		return e.value
	}
	return scalar(e)
}

// addProperty passes an option on to the database's driver.
func addProperty(c *Catalog, options sparkOptions, option, prefix string) error {
	e, err := options.get(option)
	if c.JDBC.Properties == nil {
		c.JDBC.Properties = map[string]string{}
	}
	c.JDBC.Properties[options.name(e)[len(prefix):]] = scalar(e)
	return err
}
