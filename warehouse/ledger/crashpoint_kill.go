//go:build crashpoints

package ledger

import (
	"os"
	"strconv"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

var crashPointsPassed atomic.Int64

// crashPoint kills the process at the point that CATFS_CRASH_AT numbers.
func crashPoint() {
	if strconv.FormatInt(crashPointsPassed.Add(1), 10) == os.Getenv("CATFS_CRASH_AT") {
		_ = unix.Kill(os.Getpid(), unix.SIGKILL)
		select {}
	}
}
