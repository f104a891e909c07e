package indexer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/indexer/internal/partition"
	"github.com/catfs/catfs/indexer/internal/schema"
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

// Describe reads a few of the files to find the table's format and columns.
func (s *Snapshot) Describe() Description {
	inferred := schema.Infer(s.schemaFiles())
	d := Description{Format: inferred.Format, Options: inferred.Options, Findings: s.layoutFindings(), inferred: inferred}
	for _, warning := range inferred.Warnings {
		d.Findings = append(d.Findings, Finding{Kind: "columns", Message: warning})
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

func (s *Snapshot) schemaFiles() []schema.File {
	files := make([]schema.File, 0, s.Files)
	for f := range s.DataFiles() {
		files = append(files, schema.File{Name: f.Path(), Size: f.Size, Open: func() (schema.Reader, error) {
			file, _, err := f.content.dir.index.local.Open(f.content.listing.PathOf(f.Entry))
			if err != nil {
				return nil, err
			}
			return file, nil
		}})
	}
	return files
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
		switch {
		case excluded.surprising:
			findings = append(findings, Finding{Path: f.Path(), Kind: "skipped", Message: "not listed, because " + excluded.reason})
		case f.IsDir() && isJobScratch(f.Name):
			findings = append(findings, Finding{Path: f.Path(), Kind: "writing",
				Message: "a job is writing here, or was killed, so the table may be incomplete: wait for the job, or remove this directory"})
		}
	}
	for _, content := range s.dirs {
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

func misreads(notes []partition.Note) (findings []Finding) {
	for _, note := range notes {
		findings = append(findings, Finding{Path: note.Path, Kind: "misread", Message: note.Message})
	}
	return findings
}

func isJobScratch(name string) bool {
	return name == "_temporary" || strings.HasPrefix(name, ".spark-staging-") || strings.HasPrefix(name, ".hive-staging")
}
