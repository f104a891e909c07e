package logging

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// rotatingFile is a log file that becomes PATH.1 when it is full.
type rotatingFile struct {
	path    string
	maxSize int64
	file    *os.File
}

func openRotating(path string, maxSize int64) (*rotatingFile, error) {
	r := &rotatingFile{path: path, maxSize: maxSize}
	return r, r.reopen()
}

func (r *rotatingFile) reopen() error {
	if err := os.MkdirAll(filepath.Dir(r.path), 0o750); err != nil {
		return err
	}
	// A FIFO with no reader would hold up the mount, or every later reload.
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NONBLOCK, 0o640)
	if err == nil {
		r.close()
		r.file = file
	}
	return err
}

func (r *rotatingFile) Write(line []byte) (int, error) {
	// The file is asked each time, as logrotate or another mount may have changed it.
	held, err := r.file.Stat()
	if err != nil || !held.Mode().IsRegular() {
		return r.file.Write(line)
	}
	switch named, err := os.Stat(r.path); {
	case errors.Is(err, os.ErrNotExist), err == nil && !os.SameFile(held, named):
		if r.reopen() == nil {
			return r.file.Write(line)
		}
	}
	if held.Size() > 0 && held.Size()+int64(len(line)) > r.maxSize && !r.rotate() {
		_ = r.file.Truncate(0) // where it cannot be renamed, it must still not grow
	}
	return r.file.Write(line)
}

// rotate renames the file, and not a link to it.
func (r *rotatingFile) rotate() bool {
	target, err := filepath.EvalSymlinks(r.path)
	return err == nil && os.Rename(target, target+".1") == nil && r.reopen() == nil
}

func (r *rotatingFile) close() {
	if r != nil && r.file != nil {
		_ = r.file.Close()
	}
}
