package catalog

import (
	"context"
	"io"
)

// Log commits to one table whose metadata names its files. Each change is one commit, and is tried again if it loses a race.
type Log interface {
	// Create makes the table's first metadata, in a directory that is empty. It gives ErrExists if there is such a table already.
	Create(ctx context.Context, definition Table) error
	// Load returns the definition that the metadata has.
	Load(ctx context.Context) (Table, error)
	Alter(ctx context.Context, changes ...TableChange) error
	// CreateTag tags a version, or the current one if that is nil.
	CreateTag(ctx context.Context, name string, version *int64) error
	// DropTag returns the version that had the tag.
	DropTag(ctx context.Context, name string) (int64, error)
	// Append copies the rows of some Parquet files into the table, and returns the new version. Columns are matched by name.
	Append(ctx context.Context, files []Input) (int64, error)
}

// Logs is implemented by a catalog that has tables of the format Iceberg.
type Logs interface {
	Log(ctx context.Context, id Identifier) (Log, error)
}

// Input is a file to add to a table.
type Input struct {
	// Name is for messages. The column=value directories in Path give the values of columns that the file lacks.
	Name, Path string
	*io.SectionReader
}
