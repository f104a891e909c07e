// Package limit has the bounds that several packages share. Running out of memory or stack cannot be
// recovered from, so each is checked before the work that it bounds.
package limit

const (
	// Depth is how far a schema may nest.
	Depth = 500
	// Fields counts a schema's columns and all that is in them.
	Fields = 100_000
	// PartitionColumns bounds what is kept for each partition.
	PartitionColumns = 100
	// Path is the kernel's limit, in bytes.
	Path = 4096
	// DefaultInodes is how many inodes and missing names a mount leaves with the kernel, unless it is told otherwise.
	DefaultInodes = 250_000
)
