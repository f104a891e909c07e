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
	"github.com/catfs/catfs/internal/secret"
)

type checkReport struct {
	Tables    int       `json:"tables"`
	Views     int       `json:"views"`
	Functions int       `json:"functions"`
	Files     int       `json:"files"`
	Errors    int       `json:"errors"`
	Warnings  int       `json:"warnings"`
	Problems  []problem `json:"problems"`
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
	} else if entry.Dir == nil && !j.object.IsDefinition() {
		return fmt.Errorf("%s is a file: name its table or partition", j.pathOf(j.object))
	}
	report := &checkReport{Problems: []problem{}}
	j.checkObject(ctx, j.object, report)
	if err := j.flush(ctx); err != nil { // a stale listing may have been dropped
		return err
	}
	checked := count(report.Tables, "table")
	if report.Views+report.Functions > 0 {
		checked += ", " + count(report.Views, "view") + ", " + count(report.Functions, "function")
	}
	summary := fmt.Sprintf("%s and %s checked: %s, %s",
		checked, count(report.Files, "file"), count(report.Errors, "error"), count(report.Warnings, "warning"))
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
	switch {
	case o.IsDefinition():
		findings = j.checkDefinition(ctx, o, report)
	case o.Table == "":
		children, err = j.Tree.List(ctx, o)
	default:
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
		report.Problems = append(report.Problems, problem{severity, f.Kind, path.Join(j.pathOf(o), f.Path), secret.URLs(f.Message)})
	}
	for _, e := range children {
		if child, valid := o.Child(e.Name); valid && ctx.Err() == nil {
			j.checkObject(ctx, child, report)
		}
	}
	if o.Kind() == tree.KindNamespace && err == nil {
		functions, _ := j.Tree.Functions(ctx, o) // they are kept beside the views, which could be listed
		for _, function := range functions {
			j.checkObject(ctx, function, report)
		}
	}
}

// checkDefinition does not read a view's SQL, which is for an engine.
func (j *job) checkDefinition(ctx context.Context, o tree.Object, report *checkReport) []indexer.Finding {
	if o.Kind() == tree.KindFunction {
		report.Functions++
		if _, err := j.Tree.UseFunction(ctx, o); err != nil {
			return []indexer.Finding{{Kind: "resource", Message: err.Error(), Severe: true}}
		}
		return nil
	}
	report.Views++
	if _, err := j.Tree.LoadView(ctx, o); err != nil {
		return []indexer.Finding{{Kind: "unreadable", Message: err.Error(), Severe: true}}
	}
	if _, err := j.Tree.Find(ctx, o.Parent().With(tree.KindTable, o.View)); err == nil && !o.IsTemporary() {
		return []indexer.Finding{{Kind: "shadowed", Message: "a table of the same name was made behind the mount, and SQL means that: rename one of them"}}
	}
	return nil
}
