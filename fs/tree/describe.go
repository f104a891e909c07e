package tree

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer"
)

// Description is a table's table.json. Its keys are part of catfs's interface.
type Description struct {
	Identifier       string            `json:"identifier"`
	Partition        string            `json:"partition,omitempty"`
	Format           string            `json:"format"`
	Kind             catalog.Kind      `json:"kind"`
	Location         string            `json:"location"`
	Columns          []catalog.Column  `json:"columns"`
	PartitionColumns []catalog.Column  `json:"partition_columns"`
	Buckets          *Buckets          `json:"buckets"`
	StreamingSink    bool              `json:"streaming_sink"`
	Options          map[string]string `json:"options"`
	Properties       map[string]string `json:"properties"`
	// The counts are null, never 0, when the table cannot be listed.
	Partitions *int     `json:"partitions"`
	Files      *int     `json:"files"`
	Bytes      *int64   `json:"bytes"`
	Freshness  string   `json:"freshness"`
	Warnings   []string `json:"warnings"`
	Error      string   `json:"error,omitempty"`
}

// Buckets is what file names tell of a table's buckets. An empty bucket has no file, so there may be more.
type Buckets struct {
	IDs []int `json:"ids"`
}

// Describe describes a table, or one directory of it. If the table exists but
// cannot be listed, it returns the error and also a description that says so.
func (t *Tree) Describe(ctx context.Context, o Object, progress indexer.Progress) (*Description, error) {
	table, dir, err := t.dataDirOf(ctx, o)
	var snapshot *indexer.Snapshot
	if err == nil {
		snapshot, err = dir.Walk(ctx, progress)
	}
	if err != nil && (table.Kind == "" || errors.Is(err, ErrNotFound) || errors.Is(err, indexer.ErrChanged)) {
		return nil, err
	}
	d := &Description{
		Identifier: o.Identifier(), Partition: o.Inside, Format: table.Format, Kind: table.Kind, Location: table.Location,
		Columns: []catalog.Column{}, PartitionColumns: []catalog.Column{},
		Options: map[string]string{}, Properties: map[string]string{}, Freshness: "watched", Warnings: []string{},
	}
	maps.Copy(d.Properties, table.Properties)
	if dir != nil {
		d.Location = dir.Path()
	}
	if err != nil {
		if foreign, ok := errors.AsType[*indexer.FormatError](err); ok {
			d.Format = foreign.Format
		}
		d.Error, d.Warnings = err.Error(), []string{err.Error()}
		return d, err
	}
	d.addFiles(table, snapshot)
	return d, nil
}

func (d *Description) addFiles(table catalog.Table, snapshot *indexer.Snapshot) {
	found := snapshot.Describe()
	d.Format = cmp.Or(d.Format, found.Format)
	d.Columns = append(d.Columns, declaredOr(table.Columns, found.Columns)...)
	d.PartitionColumns = append(d.PartitionColumns, declaredOr(table.PartitionColumns, snapshot.PartitionColumns)...)
	maps.Copy(d.Options, found.Options)
	d.StreamingSink = snapshot.StreamingSink
	d.Partitions, d.Files, d.Bytes = new(len(snapshot.Partitions)), new(snapshot.Files), new(snapshot.Bytes)
	if len(snapshot.Buckets) > 0 {
		d.Buckets = &Buckets{IDs: snapshot.Buckets}
	}
	for _, finding := range found.Findings {
		d.Warnings = append(d.Warnings, finding.String())
	}
	if snapshot.PollReason != "" {
		d.Freshness = "polled"
		d.Warnings = append(d.Warnings, "changes are found by polling, because "+snapshot.PollReason)
	}
}

func declaredOr(declared, inferred []catalog.Column) []catalog.Column {
	if len(declared) > 0 {
		return declared
	}
	return inferred
}
