package daemon

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// runDir is a private directory for what lasts only as long as the daemon.
type runDir struct {
	path string
	lock *os.File
}

func newRunDir() (*runDir, error) {
	// XDG_RUNTIME_DIR may be unset, or another user's after su. An empty parent is the temporary directory.
	path, err := os.MkdirTemp(os.Getenv("XDG_RUNTIME_DIR"), "catfs-")
	if err != nil {
		path, err = os.MkdirTemp("", "catfs-")
	}
	if err == nil {
		path, err = filepath.Abs(path)
	}
	r := &runDir{path: path}
	if err == nil {
		err = os.Mkdir(r.cookies(), 0o700)
	}
	if err == nil {
		r.lock, err = os.Open(path)
	}
	if err != nil {
		return nil, fmt.Errorf("there is no place for the control socket: %w: set XDG_RUNTIME_DIR or TMPDIR to a directory that you can write to", err)
	}
	_ = unix.Flock(int(r.lock.Fd()), unix.LOCK_SH) // systemd-tmpfiles leaves a locked directory alone
	return r, nil
}

func (r *runDir) socket() string   { return filepath.Join(r.path, "control.sock") }
func (r *runDir) crashLog() string { return filepath.Join(r.path, "crash.log") }
func (r *runDir) log() string      { return filepath.Join(r.path, "catfs.log") }
func (r *runDir) cookies() string  { return filepath.Join(r.path, "cookies") }

// enterNowhere changes to a working directory that does not exist, so that a relative path is an error and not another place.
func (r *runDir) enterNowhere() error {
	dir := filepath.Join(r.path, "nowhere")
	return errors.Join(os.MkdirAll(dir, 0o700), os.Chdir(dir), os.Remove(dir))
}

func (r *runDir) remove() {
	_ = os.RemoveAll(r.path)
	_ = r.lock.Close()
}
