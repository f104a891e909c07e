package catalog

// Kind says who owns a table's files.
type Kind string

// The kinds of table.
const (
	// Discovered is a directory that was never registered.
	Discovered Kind = "discovered"
	// Managed is a registered table whose files go when it is dropped.
	Managed Kind = "managed"
	// External is a registered table whose files outlive it.
	External Kind = "external"
)

// Table is a table's definition. What is left empty is found from its files.
type Table struct {
	Kind Kind
	// Location is the absolute path of the table's directory.
	Location string
	// Format is a Spark data source name, such as "parquet".
	Format           string
	Columns          []Column
	PartitionColumns []Column
	Properties       map[string]string
	// TracksPartitions means that the catalog's partitions make up the table,
	// whatever directories are under Location.
	TracksPartitions bool
}

// Column is a name and a Spark SQL type, such as "array<decimal(10,2)>".
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Partition is one partition that a catalog tracks.
type Partition struct {
	Spec     PartitionSpec
	Location string
}

// PartitionSpec is a value for each of some partition columns, outermost first.
type PartitionSpec []PartitionValue

// PartitionValue is one column's value, as unescaped text.
type PartitionValue struct {
	Column string
	Value  string
	Null   bool
}
