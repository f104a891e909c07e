package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/cmd/catfs/internal/launch"
	"github.com/catfs/catfs/cmd/catfs/internal/logging"
	"github.com/catfs/catfs/internal/contain"
)

// openLog gives a daemon in the background, which has no stderr, a file. LogDir may be read-only, as it is early in a boot.
func (d *Daemon) openLog() (err error) {
	defaults := []string{""}
	if launch.IsChild() {
		if file := d.options.Config.Log.File; isStderr(file) { // the command that waits for its end would never return
			return fmt.Errorf("log.file is %s, but a mount in the background has no stderr: name a file, or run `catfs mount -f`", file)
		}
		defaults = []string{d.runDir.log()}
	}
	if d.options.LogDir != "" {
		defaults = append([]string{filepath.Join(d.options.LogDir, unit.UnitNamePathEscape(d.mountpoint)+".log")}, defaults...)
	}
	for _, d.defaultLog = range defaults {
		if d.log, err = logging.Open(d.logSettings(d.options.Config), d.mountpoint, os.Stderr); err == nil {
			d.cleanups = append(d.cleanups, d.log.Close)
			break
		}
	}
	return err
}

func isStderr(path string) bool {
	named, err := os.Stat(path)
	held, _ := os.Stderr.Stat()
	return err == nil && os.SameFile(named, held)
}

func (d *Daemon) logSettings(cfg *config.Config) config.Log {
	settings := cfg.Log
	settings.File = cmp.Or(settings.File, d.defaultLog)
	return settings
}

// logFailure logs an error, with the stack if it was a panic.
func logFailure(log *slog.Logger, prefix string, err error) {
	if caught, ok := errors.AsType[*contain.Panic](err); ok {
		log = log.With("stack", caught.Stack)
	}
	log.Error(prefix + err.Error())
}
