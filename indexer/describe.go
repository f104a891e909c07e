package indexer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer/internal/partition"
	"github.com/catfs/catfs/indexer/internal/schema"
	"github.com/catfs/catfs/warehouse"
)

// Finding is something wrong with a table, or with how it may be read.
type Finding struct {
	// Path is relative to the table, and empty for the table itself.
	Path string
	// Kind is one word for scripts, such as "layout" or "unreadable".
	Kind    string
	Message string
	// Severe means that some reader fails or gets wrong rows however it is called.
	Severe bool
}

func (f Finding) String() string {
	if f.Path == "" {
		return f.Message
	}
	return f.Path + ": " + f.Message
}

// Description is what a table's files say of it.
type Description struct {
	// Format is a Spark data source name, or empty if there are no files.
	Format string
	// Columns leaves out the partition columns.
	Columns []catalog.Column
	// Options are what Spark needs to read the files, such as a CSV separator.
	Options  map[string]string
	Findings []Finding

	inferred schema.Table
}

// Err says why a sampled file could not be fetched. Nothing else then holds.
func (d Description) Err() error { return d.inferred.Unreachable }

// Mixed reports whether the sampled files differ, for a reader that matches CSV columns by their headers or else by position.
func (d Description) Mixed(byHeader bool) bool {
	return d.inferred.Mixture == schema.MixedOtherwise || d.inferred.Mixture == schema.MixedHeaders && !byHeader
}

// Narrowed names a sampled file that has a column whose values would change in the type that columns give it.
func (d Description) Narrowed(columns []catalog.Column) error { return d.inferred.Narrowed(columns) }

// Describe reads a few of the files to find the table's format and columns, and says where they contradict what is declared.
func (s *Snapshot) Describe(declared catalog.Table) Description {
	if s.Log != nil {
		return s.describeLogged()
	} else if s.Export != nil {
		return s.Export.describe()
	}
	var files []schema.File
	if declared.Format != catalog.Hive { // whose files say nothing of themselves
		files = s.schemaFiles()
	}
	inferred := schema.InferFor(files, declared)
	d := Description{Format: inferred.Format, Options: inferred.Options, inferred: withDeclared(inferred, declared)}
	d.Findings = append(s.layoutFindings(), s.Contradictions(declared.PartitionColumns)...)
	if len(files) > 0 && (declared.Format != "" || len(declared.Columns) > 0) {
		if err := d.inferred.Check(files[0]); errors.Is(err, schema.ErrOtherColumns) {
			d.Findings = append(d.Findings, Finding{Path: files[0].Name, Kind: "columns", Message: err.Error()})
		}
	}
	for _, column := range declared.Columns {
		if sql, has := declared.Backfill[column.Name]; has {
			d.Findings = append(d.Findings, Finding{Kind: "misread", Message: fmt.Sprintf(
				"%s is %.80s in rows that were stored without it, and a reader that goes by the files alone gets null: use `catfs cat`, .meta/rows.csv or the engine scripts",
				catalog.JoinName(column.Name), sql)})
		}
	}
	for _, warning := range inferred.Warnings {
		if len(declared.Columns) == 0 || !slices.Contains(inferred.TypeGuesses, warning) {
			d.Findings = append(d.Findings, Finding{Kind: "columns", Message: warning})
		}
	}
	for _, column := range inferred.Columns {
		if slices.ContainsFunc(s.PartitionColumns, func(c catalog.Column) bool { return strings.EqualFold(c.Name, column.Name) }) {
			d.Findings = append(d.Findings, Finding{Kind: "misread", Message: fmt.Sprintf(
				"%s is both a partition column and in the files: Spark reads the directory's value, and pyarrow fails unless it is given the file's type", column.Name)})
			continue
		}
		d.Columns = append(d.Columns, column)
	}
	return d
}

// withDeclared returns what a file has to be like to fit the table.
func withDeclared(inferred schema.Table, declared catalog.Table) schema.Table {
	inferred.Format = cmp.Or(declared.Format, inferred.Format)
	if len(declared.Columns) > 0 && inferred.Format != "csv" { // a declared CSV file may have any header, or none
		inferred.Columns = slices.Clone(declared.Columns)
		for i, column := range inferred.Columns {
			inferred.Columns[i].Type = catalog.StoredType(column.Type)
		}
	}
	return inferred
}

// Contradictions returns the first directory with files that does not fit some partition columns, if there are any of those.
func (s *Snapshot) Contradictions(columns []catalog.Column) []Finding {
	if len(columns) == 0 {
		return nil
	}
	for _, leaf := range s.leaves {
		spec, err := ParsePartition(leaf.Path, columns)
		if leaf.Path == "" || err == nil && len(spec) < len(columns) {
			err = fmt.Errorf("there are files above the partitions, and the table is partitioned by %s: move them into one", catalog.ColumnNames(columns))
		}
		if err != nil {
			return []Finding{{Path: leaf.Path, Kind: "layout", Message: err.Error(), Severe: true}}
		}
	}
	return nil
}

func (s *Snapshot) schemaFiles() []schema.File {
	files := make([]schema.File, 0, s.Files)
	for f := range s.DataFiles() {
		file := f.content.dir.index.schemaFile(f.Path(), f.content.listing.PathOf(f.Entry), f.Size)
		if dir := f.content.dir; dir.frozen {
			file.Open = func() (schema.Reader, error) { return asReader(dir.Open(f.Name, f.Info)) }
		}
		files = append(files, file)
	}
	return files
}

func (x *Index) schemaFile(name, path string, size int64) schema.File {
	return schema.File{Name: name, Size: size, Open: func() (schema.Reader, error) { return asReader(x.local.Open(path)) }}
}

func asReader(file *warehouse.File, _ warehouse.Info, err error) (schema.Reader, error) {
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (s *Snapshot) layoutFindings() []Finding {
	var findings []Finding
	for _, note := range partition.Conflicts(s.leaves) {
		if note.Path == "" { // name a file, since the table's own directory has no name
			for f := range s.DataFiles() {
				note.Path = f.Name
				break
			}
		}
		findings = append(findings, Finding{Path: note.Path, Kind: "layout", Message: note.Message, Severe: true})
	}
	if len(findings) == 0 {
		findings = misreads(partition.Undeclarable(s.leaves))
	}
	for f, excluded := range s.exclusions {
		if excluded.surprising {
			findings = append(findings, Finding{Path: f.Path(), Kind: "skipped", Message: "not listed, because " + excluded.reason})
		}
	}
	findings = append(findings, s.JobsAtWork()...)
	for _, content := range s.dirs {
		if content.missing && content.registered == nil {
			findings = append(findings, Finding{Path: content.dir.inside, Kind: "missing",
				Message: "the partition's directory " + content.dir.path + " is missing, so it is empty: bring that back, or run `catfs repair`"})
		}
		if content.log != nil && content.insideSink == "" && content.log.MovedFrom != "" {
			findings = append(findings, Finding{Path: content.dir.inside, Kind: "moved",
				Message: "the streaming log names files under " + content.log.MovedFrom + ", and the files of those names here are listed"})
		}
	}
	if s.unsteady {
		findings = append(findings, Finding{Kind: "writing", Message: "the table kept changing while it was listed, so its directories were read at different moments"})
	}
	return findings
}

// JobsAtWork returns a finding for each job's scratch directory.
func (s *Snapshot) JobsAtWork() (findings []Finding) {
	for f := range s.exclusions {
		if f.IsDir() && isJobScratch(f.Name) {
			findings = append(findings, Finding{Path: f.Path(), Kind: "writing",
				Message: "a job is writing here, or was killed, so the table may be incomplete: wait for the job, or remove this directory"})
		}
	}
	return findings
}

func misreads(notes []partition.Note) (findings []Finding) {
	for _, note := range notes {
		findings = append(findings, Finding{Path: note.Path, Kind: "misread", Message: note.Message})
	}
	return findings
}

func isJobScratch(name string) bool {
	return name == "_temporary" || strings.HasPrefix(name, ".spark-staging-") || strings.HasPrefix(name, ".hive-staging")
}
