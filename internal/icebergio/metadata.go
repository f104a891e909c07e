package icebergio

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/apache/iceberg-go/table"
	"github.com/maypok86/otter/v2"

	"github.com/catfs/catfs/internal/limit"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/internal/reshape"
	"github.com/catfs/catfs/warehouse"
)

// Metadata is one metadata file. It never changes.
type Metadata struct {
	table.Metadata
	Path string

	info   warehouse.Info
	weight int
}

// ErrUnfinished is a metadata file that ends too soon, as one does while it is written.
var ErrUnfinished = errors.New("it ends too soon")

const (
	maxFormatVersion = 3
	maxMetadataBytes = 512 << 20
	// parsedBytes bounds the metadata that is kept parsed. Every request for a table needs its own.
	parsedBytes = 64 << 20
	// parsedPerByte is roughly how much larger metadata is once it is parsed.
	parsedPerByte = 3
)

// parsed is the whole process's, since its entries are checked against the disk, and hold nothing of any mount.
var parsed = sync.OnceValue(func() *otter.Cache[string, *Metadata] {
	return otter.Must(&otter.Options[string, *Metadata]{
		MaximumWeight: parsedBytes,
		Weigher:       func(_ string, m *Metadata) uint32 { return uint32(min(m.weight, parsedBytes/4)) },
	})
})

// Load returns the metadata at a location. While the file stays the same, so does the pointer.
func Load(local *warehouse.Local, location string) (*Metadata, error) {
	if isServed(location) {
		return loadServed(location)
	}
	m, err := load(local, location)
	switch {
	case warehouse.IsMissing(err):
		return nil, fmt.Errorf("the Iceberg metadata %s is missing: restore it, or drop the table", location)
	case errors.Is(err, errors.ErrUnsupported), errors.Is(err, warehouse.ErrOutsideRoots), errors.Is(err, remote.ErrUnavailable):
		return nil, fmt.Errorf("the Iceberg metadata %s cannot be read: %w", location, err)
	case err != nil:
		return nil, fmt.Errorf("the Iceberg metadata %s cannot be read: %w: restore it", location, err)
	}
	return m, nil
}

func load(local *warehouse.Local, location string) (*Metadata, error) {
	path, err := Path(location)
	if err != nil {
		return nil, err
	}
	file, _, info, err := local.OpenPath(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	isCurrent := func(m *Metadata) bool {
		return m.info.Ino == info.Ino && m.info.Size == info.Size && m.info.Mtime == info.Mtime
	}
	if m, found := parsed().GetIfPresent(path); found && isCurrent(m) {
		return m, nil
	}
	// One commit makes many ask at once, and this parses it for all of them.
	m, _ := parsed().Compute(path, func(m *Metadata, found bool) (*Metadata, otter.ComputeOp) {
		if found && isCurrent(m) {
			return m, otter.CancelOp
		}
		m = &Metadata{Path: path, info: info}
		if err = m.read(file); err != nil {
			return nil, otter.InvalidateOp
		}
		return m, otter.WriteOp
	})
	return m, err
}

var errLarge = fmt.Errorf("it is over %d MiB: expire snapshots with an engine: %w", maxMetadataBytes>>20, errors.ErrUnsupported)

// readUnzipped returns a table's or a view's JSON, if that is within the limits.
func readUnzipped(file *warehouse.File, size int64) ([]byte, error) {
	if size > maxMetadataBytes {
		return nil, errLarge
	}
	text, err := readAll(file, size)
	if err == nil && bytes.HasPrefix(text, []byte{0x1f, 0x8b}) {
		text, err = unzip(text)
	}
	if err == nil {
		err = limit.JSON(text)
	}
	return text, err
}

// unzip measures first, so that what is too large takes no memory.
func unzip(zipped []byte) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return nil, err
	}
	size, err := io.Copy(io.Discard, io.LimitReader(unzipped, maxMetadataBytes+1))
	if size > maxMetadataBytes {
		return nil, errLarge
	} else if err != nil {
		return nil, err
	}
	text := make([]byte, size)
	if err = unzipped.Reset(bytes.NewReader(zipped)); err == nil {
		_, err = io.ReadFull(unzipped, text)
	}
	return text, err
}

func (m *Metadata) read(file *warehouse.File) (err error) {
	defer reshape.Recover(&err)
	text, err := readUnzipped(file, m.info.Size)
	if err == nil {
		m.weight = parsedPerByte * len(text)
		if m.Metadata, err = table.ParseMetadataBytesDeferredSnapshots(text); err != nil {
			err = explain(text, err)
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrUnfinished
	}
	return err
}

func explain(text []byte, cause error) error {
	var head struct {
		Version int `json:"format-version"`
	}
	switch err := json.NewDecoder(bytes.NewReader(text)).Decode(&head); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return ErrUnfinished
	case head.Version > maxFormatVersion:
		return fmt.Errorf("it has format version %d, and catfs knows 1 to %d: read the table with an engine: %w", head.Version, maxFormatVersion, errors.ErrUnsupported)
	}
	return errors.New(cause.Error()) // what it wraps would pass for another kind of failure
}
