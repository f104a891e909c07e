package answer

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/internal/output"
)

type checkReport struct {
	Tables   int       `json:"tables"`
	Files    int       `json:"files"`
	Errors   int       `json:"errors"`
	Warnings int       `json:"warnings"`
	Problems []problem `json:"problems"`
}

type problem struct {
	Severity string `json:"severity"`
	Kind     string `json:"kind"`
	Path     string `json:"path"`
	Message  string `json:"message"`
}

func (j *job) check(ctx context.Context) error {
	if entry, err := j.Tree.Find(ctx, j.object); err != nil {
		return err
	} else if entry.Dir == nil {
		return fmt.Errorf("%s is a file: name its table or partition", j.pathOf(j.object))
	}
	report := &checkReport{Problems: []problem{}}
	j.checkObject(ctx, j.object, report)
	if err := j.Flush(ctx); err != nil { // a stale listing may have been dropped
		return err
	}
	summary := fmt.Sprintf("%s and %s checked: %s, %s",
		count(report.Tables, "table"), count(report.Files, "file"), count(report.Errors, "error"), count(report.Warnings, "warning"))
	failed := report.Errors > 0 || j.Strict && report.Warnings > 0
	if j.JSON {
		if err := j.printJSON(report); err != nil {
			return err
		}
	} else {
		for _, p := range report.Problems {
			j.printf("%s: %s: %s\n", p.Severity, output.Printable(p.Path), output.Printable(p.Message))
		}
	}
	if failed {
		return errors.New(summary)
	}
	if !j.JSON {
		j.printf("%s\n", summary)
	}
	return nil
}

// checkObject goes on past what it cannot read, so that one run names every problem.
func (j *job) checkObject(ctx context.Context, o tree.Object, report *checkReport) {
	var findings []indexer.Finding
	var children []tree.Entry
	var err error
	if o.Table == "" {
		children, err = j.Tree.List(ctx, o)
	} else {
		var files int
		findings, files, err = j.Tree.Check(ctx, o, func(what string, done, total int) { j.progress(what+" in "+o.Identifier(), done, total) })
		report.Tables, report.Files = report.Tables+1, report.Files+files
	}
	if o.Table != "" && strings.ContainsAny(o.Path(), `*?[]{}\`) {
		findings = append(findings, indexer.Finding{Path: o.Inside, Kind: "misread",
			Message: "Spark and DuckDB take this path for a pattern, and may read another table: rename it without * ? [ ] { } and \\"})
	}
	if err != nil {
		findings = []indexer.Finding{{Path: o.Inside, Kind: "unlistable", Message: err.Error(), Severe: true}}
	}
	o.Inside = ""
	for _, f := range findings {
		severity, counter := "warning", &report.Warnings
		if f.Severe {
			severity, counter = "error", &report.Errors
		}
		*counter++
		report.Problems = append(report.Problems, problem{severity, f.Kind, path.Join(j.pathOf(o), f.Path), f.Message})
	}
	for _, e := range children {
		if child, valid := o.Child(e.Name); valid && ctx.Err() == nil {
			j.checkObject(ctx, child, report)
		}
	}
}
