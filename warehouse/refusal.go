package warehouse

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// Refusal is a request that was turned down: an errno for the program, and the cause and remedy for the person.
type Refusal struct {
	Errno  unix.Errno
	Reason string
}

// Refuse returns a Refusal.
func Refuse(errno unix.Errno, format string, args ...any) error {
	return &Refusal{errno, fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string { return r.Reason }

func (r *Refusal) Unwrap() error { return r.Errno }

var remedies = map[unix.Errno]string{
	unix.ENOSPC: "free some space on the warehouse's disk, as with `catfs trash empty` or `catfs drop --purge`",
	unix.EDQUOT: "raise the quota, or free some of it with `catfs trash empty`",
	unix.EROFS:  "make the warehouse's filesystem writable, or mount with --read-only",
	unix.EACCES: "let the user who runs catfs write there",
	unix.EXDEV:  "the location is on another device than the warehouse's .catfs, which holds staged files, the trash and tags: write to it directly, or make it part of a catalog on that device",
}

// Explain adds the remedy to a change that the disk refused.
func Explain(err error) error {
	if _, explained := errors.AsType[*Refusal](err); explained {
		return err
	}
	if errno, _ := errors.AsType[unix.Errno](err); remedies[errno] != "" {
		return Refuse(errno, "%v: %s", err, remedies[errno])
	}
	return err
}
