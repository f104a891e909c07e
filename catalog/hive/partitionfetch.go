package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/metastore"
)

const (
	// partitionBatch is how many partitions one call reads or writes, and fetchers how many such reads run at once.
	partitionBatch = 300
	fetchers       = 4
	allNames       = -1
)

// nameOf returns what the metastore calls a partition.
func nameOf(spec catalog.PartitionSpec) string {
	folded := slices.Clone(spec)
	for i := range folded {
		folded[i].Column = strings.ToLower(folded[i].Column)
	}
	return folded.Path()
}

func nameIn(t *hms.Table, p *hms.Partition) string {
	spec := make(catalog.PartitionSpec, min(len(p.Values), len(t.PartitionKeys)))
	for i := range spec {
		spec[i] = catalog.PartitionValue{Column: t.PartitionKeys[i].Name, Value: p.Values[i], Null: p.Values[i] == ""}
	}
	return nameOf(spec)
}

var escaped = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

// specOf reads a partition's name. The columns are spelled as the table has them.
func (t *table) specOf(name string) catalog.PartitionSpec {
	spec := make(catalog.PartitionSpec, 0, len(t.PartitionColumns))
	for segment := range strings.SplitSeq(name, "/") {
		column, value, _ := strings.Cut(segment, "=")
		if len(spec) < len(t.PartitionColumns) {
			column = t.PartitionColumns[len(spec)].Name
		}
		if value == catalog.NullPartitionValue {
			spec = append(spec, catalog.PartitionValue{Column: column, Null: true})
			continue
		}
		if strings.Contains(value, "%") {
			value = escaped.ReplaceAllStringFunc(value, func(code string) string {
				character, _ := strconv.ParseUint(code[1:], 16, 8)
				return string(rune(character))
			})
		}
		spec = append(spec, catalog.PartitionValue{Column: column, Value: value})
	}
	return spec
}

// The metastore puts a pattern's values in a regular expression or after LIKE as they are. In these, only _ may match more.
var plainValue = regexp.MustCompile(`^[\w-]+$`)

// patternOf returns values that choose at least the matching partitions, where "" is any. It is nil if all are.
func patternOf(pinned []*catalog.PartitionValue) []string {
	pattern := make([]string, len(pinned))
	for i, v := range pinned {
		if v != nil && plainValue.MatchString(v.Value) {
			pattern[i] = v.Value
		}
	}
	if cmp.Or(pattern...) == "" {
		return nil
	}
	return pattern
}

// fetchNames returns the sorted names of the partitions that fit a pattern.
func (c *Catalog) fetchNames(ctx context.Context, t *table, pattern []string) (names []string, err error) {
	switch id := t.name(); {
	case len(t.stored.PartitionKeys) == 0:
		return nil, nil
	case pattern == nil:
		names, err = c.client.API().GetPartitionNames(ctx, id.Namespace[0], id.Name, allNames)
	default:
		names, err = c.client.API().GetPartitionNamesPs(ctx, id.Namespace[0], id.Name, pattern, allNames)
	}
	if err != nil || len(names) == 0 {
		return nil, c.explainNone(ctx, t.stored, err)
	}
	slices.Sort(names)
	return names, nil
}

// explainNone keeps a table that was dropped from passing for one with no partitions, or for a failure.
func (c *Catalog) explainNone(ctx context.Context, t *hms.Table, cause error) error {
	if explained := metastore.Explain(cause, nil); cause != nil && explained == cause { //nolint:errorlint // the same error is one that the server did not send
		return cause
	}
	_, err := c.client.FetchTable(ctx, metastore.IdentifierOf(t))
	return cmp.Or(err, metastore.Explain(cause, nil))
}

// fetchNamed leaves out those that do not exist.
func (c *Catalog) fetchNamed(ctx context.Context, t *hms.Table, names []string) ([]*hms.Partition, error) {
	batches := slices.Collect(slices.Chunk(names, partitionBatch))
	found := make([][]*hms.Partition, len(batches))
	group, ctx := contain.WithContext(ctx)
	group.SetLimit(fetchers)
	for i, batch := range batches {
		group.Go(func() (err error) {
			if err = ctx.Err(); err != nil {
				return err
			}
			found[i], err = withinLimit(batch, func(some []string) ([]*hms.Partition, error) {
				return c.client.API().GetPartitionsByNames(ctx, t.DbName, t.TableName, some)
			})
			if err != nil {
				return c.explainNone(ctx, t, err)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(found...), err
}

var overLimit = regexp.MustCompile(`^Number of partitions scanned .* exceeds limit \(=(\d+)\)`)

// withinLimit asks for fewer at a time if they are more than the server's metastore.limit.partition.request.
func withinLimit(names []string, fetch func([]string) ([]*hms.Partition, error)) ([]*hms.Partition, error) {
	found, err := fetch(names)
	limit := 0
	if refusal, ok := errors.AsType[*hms.MetaException](err); ok {
		if match := overLimit.FindStringSubmatch(refusal.Message); match != nil {
			limit, _ = strconv.Atoi(match[1])
		}
	}
	if limit == 0 || limit >= len(names) {
		return found, err
	}
	for some := range slices.Chunk(names, limit) {
		more, err := fetch(some)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	return found, nil
}

func (c *Catalog) fetchAll(ctx context.Context, t *table) ([]*hms.Partition, error) {
	names, err := c.fetchNames(ctx, t, nil)
	if err != nil {
		return nil, err
	}
	return c.fetchNamed(ctx, t.stored, names)
}

// located is all that a listing needs of a partition.
type located struct {
	name, location string
	// storage is set if its files are in another format than the table's.
	storage string
}

func partitionLocation(p *hms.Partition) string {
	if p.Sd == nil {
		return ""
	}
	return metastore.Path(p.Sd.Location)
}

// fetchLocated sorts them by name.
func (c *Catalog) fetchLocated(ctx context.Context, t *table, names []string) ([]located, error) {
	partitions, err := c.fetchNamed(ctx, t.stored, names)
	if err != nil {
		return nil, err
	}
	found := make([]located, len(partitions))
	for i, p := range partitions {
		found[i] = located{name: nameIn(t.stored, p), location: partitionLocation(p)}
		if found[i].location == "" {
			return nil, fmt.Errorf("the metastore has no location for the partition %s of %s: set one, or drop it", found[i].name, t.name())
		}
		if providerOf(t.stored) == "" {
			found[i].storage = t.otherStorage(p.Sd)
		}
	}
	slices.SortFunc(found, func(a, b located) int { return strings.Compare(a.name, b.name) })
	return found, nil
}

func (t *table) otherStorage(sd *hms.StorageDescriptor) string {
	switch format, options := serDeFormat(sd, t.stored.Parameters); {
	case format == t.Format && maps.Equal(options, t.Options):
		return ""
	case format != catalog.Hive:
		return format
	default:
		return options["serde"] + " with its own options"
	}
}
