package catalog

import (
	"fmt"
	"slices"
	"strings"
)

// NullPartitionValue is how a null, and Spark's empty string, is written in a directory name.
const NullPartitionValue = "__HIVE_DEFAULT_PARTITION__"

// Partition is one partition that a catalog tracks.
type Partition struct {
	Spec     PartitionSpec `json:"spec"`
	Location string        `json:"location"`
}

// PartitionSpec is a value for each of some partition columns, outermost first.
type PartitionSpec []PartitionValue

// PartitionValue is one column's value, as unescaped text.
type PartitionValue struct {
	Column string `json:"column"`
	Value  string `json:"value"`
	Null   bool   `json:"null,omitempty"`
}

// Path returns the directories that Spark would write the partition to.
func (s PartitionSpec) Path() string {
	names := make([]string, len(s))
	for i, v := range s {
		names[i] = v.DirName()
	}
	return strings.Join(names, "/")
}

// Has reports whether it has every value in match. Column names match without case; values never do.
func (s PartitionSpec) Has(match PartitionSpec) bool {
	return !slices.ContainsFunc(match, func(wanted PartitionValue) bool {
		return !slices.ContainsFunc(s, func(v PartitionValue) bool {
			return strings.EqualFold(v.Column, wanted.Column) && v.Value == wanted.Value && v.Null == wanted.Null
		})
	})
}

// DirName returns column=value, escaped as Spark does.
func (v PartitionValue) DirName() string {
	if v.Null {
		return escapePartition(v.Column) + "=" + NullPartitionValue
	}
	return escapePartition(v.Column) + "=" + escapePartition(v.Value)
}

func escapePartition(text string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		if b < ' ' || strings.IndexByte("\x7f\"#%'*/:=?\\{[]^", b) >= 0 {
			fmt.Fprintf(&out, "%%%02X", b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}
