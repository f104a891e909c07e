// Package launch is what the command line knows of the daemon: how to start one, here or in the background.
package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/cmd/catfs/internal/control"
)

// Options says what to mount, and where.
type Options struct {
	// Config is what Flags gave at the start.
	Flags                        config.Flags
	Config                       *config.Config
	Mountpoint                   string
	NoExec, ReadOnly, AllowOther bool
	// Source, if set, is what the mount table shows in place of the warehouse.
	Source string
	// LogDir, if set, is where a daemon in the background keeps its log, unless the config names a file.
	LogDir string
}

// Daemon is a mount that answers.
type Daemon interface {
	Status() *control.Status
	Unreachable() []string
	Reload(ctx context.Context) (*control.Reloaded, error)
	// Detach is for one that Spawn started.
	Detach() error
	Wait(ctx context.Context) error
}

// Go cannot fork, so going to the background is running the command again. The
// child knows itself by childEnv, and writes its mountpoint to readyFd once that answers.
const (
	childEnv = "_CATFS_BACKGROUND"
	readyFd  = 3
)

// ChildError is a background daemon that exited while starting. It has printed why.
type ChildError struct{ ExitCode int }

func (e *ChildError) Error() string { return fmt.Sprintf("catfs exited with status %d", e.ExitCode) }

// IsChild reports whether Spawn started this process.
func IsChild() bool { return os.Getenv(childEnv) != "" }

// Spawn runs catfs with the arguments of a mount command
// in the background. It returns the mountpoint once the mount answers.
func Spawn(args []string, account Account, stderr io.Writer) (mountpoint string, _ error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	ready, readyInChild, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer func() { _ = ready.Close() }()
	child := exec.Command(program, args...)
	child.Env = append(append(os.Environ(), account.Env...), childEnv+"=1")
	child.ExtraFiles = []*os.File{readyInChild}
	child.SysProcAttr = &syscall.SysProcAttr{Credential: account.credential}
	messages, err := child.StderrPipe()
	if err == nil {
		err = child.Start()
	}
	_ = readyInChild.Close()
	if err != nil {
		return "", err
	}
	_, _ = io.Copy(stderr, messages) // until the child detaches or exits
	if reported, _ := io.ReadAll(ready); len(reported) > 0 {
		return string(reported), child.Process.Release()
	}
	err = child.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return "", &ChildError{exit.ExitCode()}
	}
	return "", errors.Join(errors.New("catfs ended before it had mounted"), err)
}

// Detach tells the parent that the mount answers, and lets go of its stderr.
func Detach(mountpoint, crashLog string) error {
	// Not before the mount: an automounter knows its own helpers by their process group, and makes any other wait for them.
	if _, err := unix.Setsid(); err != nil {
		return err
	}
	// Only a crash writes to this file, and only a crash leaves it behind.
	log, err := os.OpenFile(crashLog, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	ready := os.NewFile(readyFd, "ready")
	_, err = ready.WriteString(mountpoint)
	return errors.Join(err, ready.Close(), unix.Dup3(int(log.Fd()), unix.Stderr, 0), log.Close())
}
