package partition

import (
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/limit"
)

// Leaf is a directory that holds data, read as partition values.
type Leaf struct {
	// Path is relative to the table, and empty for the table's own directory.
	Path     string
	Segments []Segment
	// base is where Spark takes the table to start: above the lowest run of partition directories.
	base string
}

// ParseLeaf reads the column=value directories of a path.
func ParseLeaf(path string) Leaf {
	leaf, names, inRun := Leaf{Path: path, base: path}, strings.Split(path, "/"), false
	for i, name := range names {
		segment, isPartition := ParseSegment(name)
		if isPartition {
			leaf.Segments = append(leaf.Segments, segment)
		}
		if isPartition && !inRun {
			leaf.base = strings.Join(names[:i], "/")
		}
		inRun = isPartition
	}
	return leaf
}

// Spec returns the leaf's value for each column, null where it has none.
func (l Leaf) Spec(columns []catalog.Column) catalog.PartitionSpec {
	spec := make(catalog.PartitionSpec, len(columns))
	for i, column := range columns {
		spec[i] = catalog.PartitionValue{Column: column.Name, Null: true}
		if at := slices.IndexFunc(l.Segments, func(s Segment) bool { return strings.EqualFold(s.Column, column.Name) }); at >= 0 {
			spec[i] = l.Segments[at].As(column)
		}
	}
	return spec
}

func (l Leaf) columnNames() string {
	names := make([]string, len(l.Segments))
	for i, s := range l.Segments {
		names[i] = strings.ToLower(s.Column)
	}
	return strings.Join(names, ", ")
}

// Columns returns the columns that any leaf has, up to the limit, in the order first seen, with Spark's type for it.
func Columns(leaves []Leaf) []catalog.Column {
	var columns []catalog.Column
	for _, c := range inferColumns(leaves) {
		columns = append(columns, catalog.Column{Name: c.name, Type: c.String()})
	}
	return columns
}

// FirstText returns the first leaf whose value of a column can only be a string, or -1, and whether any could be something else.
func FirstText(leaves []Leaf, column string) (first int, isMixed bool) {
	first = -1
	for i, leaf := range leaves {
		for _, s := range leaf.Segments {
			switch kind := typeOf(s).kind; {
			case !strings.EqualFold(s.Column, column), kind == kindNull:
			case kind != kindString:
				isMixed = true
			case first < 0:
				first = i
			}
		}
	}
	return first, isMixed
}

type inferredColumn struct {
	name string // as first spelled
	valueType
	// hasText means that some value is not a number, so no reader takes the column for one.
	hasText bool
}

type inferredColumns []*inferredColumn

func (columns inferredColumns) find(name string) *inferredColumn {
	if i := slices.IndexFunc(columns, func(c *inferredColumn) bool { return strings.EqualFold(c.name, name) }); i >= 0 {
		return columns[i]
	}
	return nil
}

func inferColumns(leaves []Leaf) (columns inferredColumns) {
	for _, leaf := range leaves {
		for _, s := range leaf.Segments {
			c := columns.find(s.Column)
			if c == nil && len(columns) == limit.PartitionColumns { // Conflicts tells of it
				continue
			} else if c == nil {
				c = &inferredColumn{name: s.Column}
				columns = append(columns, c)
			}
			if c.kind != kindString || !c.hasText {
				t := typeOf(s)
				c.valueType, c.hasText = widen(c.valueType, t), c.hasText || t.kind > kindDouble
			}
		}
	}
	return columns
}
