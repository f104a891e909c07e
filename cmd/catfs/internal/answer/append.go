package answer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/cmd/catfs/internal/control"
	"github.com/catfs/catfs/fs/tree"
	"github.com/catfs/catfs/internal/output"
)

// appended is the JSON of append.
type appended struct {
	changed
	Files   int      `json:"files"`
	Version *int64   `json:"version,omitempty"`
	Paths   []string `json:"paths,omitempty"`
}

func (j *job) append(ctx context.Context) error {
	var inputs []catalog.Input
	for _, file := range j.Files {
		handle, size, err := j.open(ctx, file)
		if err != nil {
			return err
		}
		defer func() { _ = handle.Close() }()
		inputs = append(inputs, catalog.Input{Name: file.Name, Path: file.Path, SectionReader: io.NewSectionReader(handle, 0, size)})
	}
	done, err := j.Tree.Append(ctx, j.object, inputs)
	if err = errors.Join(err, j.flush(ctx)); err != nil {
		return err
	}
	report := appended{changed{"appended", nounOf(j.object), j.object.Identifier(), j.pathOf(j.object), ""}, len(inputs), done.Version, nil}
	for _, name := range done.Names {
		report.Paths = append(report.Paths, path.Join(report.Path, name))
	}
	if j.JSON {
		return j.printJSON(report)
	}
	j.printf("appended %s to %s", count(len(inputs), "file"), output.Printable(report.Path))
	if done.Version != nil {
		j.printf(", which is now at v%d", *done.Version)
	}
	j.printf("\n")
	return nil
}

func (j *job) open(ctx context.Context, file control.File) (tree.Handle, int64, error) {
	if file.InMount {
		o, err := tree.ParsePath(file.Path)
		if err != nil {
			return nil, 0, err
		}
		return j.Tree.OpenFile(ctx, o)
	}
	opened, err := os.OpenFile(file.Path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := opened.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, 0, errors.Join(err, fmt.Errorf("%s is not a regular file: name Parquet files", file.Name), opened.Close())
	}
	return opened, info.Size(), nil
}
