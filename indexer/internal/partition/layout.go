package partition

import (
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
)

// Leaf is a directory that holds data, read as partition values.
type Leaf struct {
	// Path is relative to the table, and empty for the table's own directory.
	Path     string
	Segments []Segment
	// interrupted means that a plain directory stands above one of Segments.
	interrupted bool
}

// ParseLeaf reads the column=value directories of a path.
func ParseLeaf(path string) Leaf {
	leaf, sawPlain := Leaf{Path: path}, false
	for name := range strings.SplitSeq(path, "/") {
		if segment, ok := ParseSegment(name); ok {
			leaf.Segments, leaf.interrupted = append(leaf.Segments, segment), sawPlain
		} else {
			sawPlain = true
		}
	}
	return leaf
}

// Spec returns the leaf's value for each column, null where it has none.
func (l Leaf) Spec(columns []catalog.Column) catalog.PartitionSpec {
	spec := make(catalog.PartitionSpec, len(columns))
	for i, column := range columns {
		spec[i] = catalog.PartitionValue{Column: column.Name, Null: true}
		for _, s := range l.Segments {
			if strings.EqualFold(s.Column, column.Name) && !s.IsNull() {
				spec[i].Value, spec[i].Null = s.Value, false
			}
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

// Columns returns every column that any leaf has, in the order first seen, with Spark's type for it.
func Columns(leaves []Leaf) []catalog.Column {
	var columns []catalog.Column
	var types []valueType
	for _, leaf := range leaves {
		for _, s := range leaf.Segments {
			i := slices.IndexFunc(columns, func(c catalog.Column) bool { return strings.EqualFold(c.Name, s.Column) })
			if i < 0 {
				i, columns, types = len(columns), append(columns, catalog.Column{Name: s.Column}), append(types, valueType{})
			}
			if types[i].kind != kindString {
				types[i] = widen(types[i], typeOf(s))
			}
		}
	}
	for i := range columns {
		columns[i].Type = types[i].String()
	}
	return columns
}
