package partition

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/limit"
)

// Note says what is wrong with a directory. It stands for the others with the same fault.
type Note struct {
	Path    string
	Message string
}

// notes keeps the first directory with each message, and counts the rest.
type notes struct {
	first  []Note
	counts map[string]int
}

func (n *notes) add(leaf Leaf, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if n.counts == nil {
		n.counts = map[string]int{}
	}
	if n.counts[message]++; n.counts[message] == 1 {
		n.first = append(n.first, Note{leaf.Path, message})
	}
}

func (n *notes) list() []Note {
	for i, note := range n.first {
		if count := n.counts[note.Message]; count > 1 {
			n.first[i].Message += fmt.Sprintf(" (%d directories are like this)", count)
		}
	}
	return n.first
}

// Conflicts returns the layouts among leaves that Spark rejects or partly skips.
func Conflicts(leaves []Leaf) []Note {
	var found notes
	usual := usualColumns(leaves)
	oneBase := !slices.ContainsFunc(leaves, func(leaf Leaf) bool { return leaf.base != leaves[0].base })
	for _, leaf := range leaves {
		switch names := leaf.columnNames(); {
		case usual == nil && leaf.Path != "":
			found.add(leaf, "Spark skips the subdirectories of a table with no partitions: move their files up, or read with recursiveFileLookup")
		case usual == nil:
		case leaf.base != usual.base:
			found.add(leaf, "Spark rejects the table, because this is not under the same directory as the partition %s: "+
				"move it there, or mount with --layout plain if these are separate tables", usual.Path)
		case len(leaf.Segments) == 0:
			found.add(leaf, "Spark skips files that are outside the partitions of a partitioned table: move them into a partition")
		case names != usual.columnNames():
			found.add(leaf, "Spark rejects the table, because this has the partition columns (%s) and %s has (%s): give them the same columns in the same order",
				names, usual.Path, usual.columnNames())
		case oneBase && strings.Contains(leaf.base, "="):
			found.add(leaf, "Spark stops looking for partition columns at %s, which is not column=value: move its partitions up", leaf.base)
		}
		for i, s := range leaf.Segments {
			switch {
			case s.Column == "":
				found.add(leaf, "Spark rejects a partition with no column name: rename the directory")
			case s.raw == "":
				found.add(leaf, "Spark rejects the empty value of %s: rename the directory to %[1]s=%s", s.Column, catalog.NullPartitionValue)
			case slices.ContainsFunc(leaf.Segments[:i], func(above Segment) bool { return strings.EqualFold(above.Column, s.Column) }):
				found.add(leaf, "Spark rejects a path that has the column %s twice: rename one of the directories", s.Column)
			}
		}
	}
	if leaf := firstPastLimit(leaves); leaf != nil {
		found.add(*leaf, "the directories name over %d partition columns, and catfs shows only the first: rename those that are not partitions", limit.PartitionColumns)
	}
	return found.list()
}

// firstPastLimit returns a leaf with a column that Columns leaves out, or nil.
func firstPastLimit(leaves []Leaf) *Leaf {
	var columns inferredColumns
	for i, leaf := range leaves {
		for _, s := range leaf.Segments {
			if columns.find(s.Column) == nil {
				columns = append(columns, &inferredColumn{name: s.Column})
			}
		}
		if len(columns) > limit.PartitionColumns {
			return &leaves[i]
		}
	}
	return nil
}

// usualColumns returns a leaf with the most common base and partition columns, or nil if none has any.
func usualColumns(leaves []Leaf) *Leaf {
	var usual *Leaf
	counts, most := map[string]int{}, 0
	for i, leaf := range leaves {
		if len(leaf.Segments) == 0 {
			continue
		}
		shape := leaf.base + "/" + leaf.columnNames()
		if counts[shape]++; counts[shape] > most {
			usual, most = &leaves[i], counts[shape]
		}
	}
	return usual
}

// Undeclarable returns the leaves that Spark reads by path, but not as a table in its catalog.
func Undeclarable(leaves []Leaf) []Note {
	var found notes
	for _, leaf := range leaves {
		if len(leaf.Segments) > 0 && len(leaf.Segments) <= strings.Count(leaf.Path, "/") {
			found.add(leaf, "a table in Spark's catalog, such as schema.sql makes, leaves out a partition's path that is not all column=value: move the files up")
		}
	}
	return found.list()
}

var (
	leadingZeros = regexp.MustCompile(`^[+-]?0\d+(\.\d+)?$`)
	plainNumber  = regexp.MustCompile(`^-?\d+(\.\d+(E-?\d+)?)?$|^NaN$|^-?Infinity$`)
)

// Misreads returns the values among leaves that a common reader gets wrong when it is left to guess.
func Misreads(leaves []Leaf) []Note {
	var found notes
	columns := inferColumns(leaves)
	for _, leaf := range leaves {
		for _, s := range leaf.Segments {
			column := columns.find(s.Column)
			if column == nil {
				continue
			}
			if column.name != s.Column {
				found.add(leaf, "only Spark takes %s and %s for one column: spell them alike", column.name, s.Column)
			}
			if strings.HasPrefix(s.Column, "_") {
				found.add(leaf, "pyarrow and pandas skip %s= directories, because they start with an underscore: pass ignore_prefixes=[]", s.Column)
			}
			switch {
			case s.IsNull():
				found.add(leaf, "pandas fails on the null partition of %s: pass it a partitioning with a schema", s.Column)
			case !column.hasText && leadingZeros.MatchString(s.raw):
				found.add(leaf, "readers that guess types drop the leading zeros of %s: declare it as a string", s.Column)
			case column.isNumber() && !plainNumber.MatchString(s.raw):
				found.add(leaf, "Spark takes this value of %s for a number and loses its spelling: declare it as a string", s.Column)
			case escapedHighByte.MatchString(s.raw):
				found.add(leaf, "Spark reads each escaped byte of %s as one character, and garbles the value: rename the directory with the characters unescaped", s.Column)
			}
		}
	}
	return found.list()
}
