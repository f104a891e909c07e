// Package remote is what every catalog on a server needs: a deadline for each call, and a cache of
// answers that are polled while something uses them. Whoever read an answer is told only when it differs.
package remote

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// DefaultTimeout is how long a call may take, unless the catalog says otherwise.
const DefaultTimeout = 10 * time.Second

// pause is how long a failure stands for its repetitions, so that one command does not wait several times.
const pause = time.Second

// ErrUnavailable means that a server gave no answer, and may give one later.
var ErrUnavailable = errors.New("the server is unavailable")

type unavailable struct{ text string }

func (u unavailable) Error() string { return u.text }
func (unavailable) Unwrap() error   { return ErrUnavailable }

// Unavailablef returns an error that matches ErrUnavailable and nothing else: a socket's ENOENT or EACCES must not pass for a file's.
func Unavailablef(format string, args ...any) error { return unavailable{fmt.Sprintf(format, args...)} }

// Server is one catalog's server, or the several that stand in for each other. It is safe for concurrent use.
type Server struct {
	name        string
	timeout     time.Duration
	poller      *Poller
	polling     context.Context
	stopPolling context.CancelFunc
	requests    atomic.Uint64
	calls       atomic.Int32 // in progress
	pacesItself atomic.Bool
	// gaveUp is set while the last Retry to end ran out of attempts.
	gaveUp atomic.Bool

	mu      sync.Mutex // guards what follows, and every answer
	answers map[string]*answer
	// late is set while the last call to end ran out of time. Then only one at a time tries again.
	late      error
	lateSince time.Time
	probing   bool
	outdated  time.Time
}

// Name returns what it is called in messages.
func (s *Server) Name() string { return s.name }

// Timeout returns how long a call may take.
func (s *Server) Timeout() time.Duration { return s.timeout }

// Interval returns how old an answer may be.
func (s *Server) Interval() time.Duration { return s.poller.interval }

// OutdatedAt returns when Sync last made every answer old. A fetch that keeps a cache of its own must not use what is older.
func (s *Server) OutdatedAt() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.outdated
}

// Requests counts the calls that were made.
func (s *Server) Requests() uint64 { return s.requests.Load() }

// IsBusy reports whether a call is in progress.
func (s *Server) IsBusy() bool { return s.calls.Load() > 0 }

// Call makes one request, which must end when its context does. While the server is known to hang, it fails at once.
func (s *Server) Call(ctx context.Context, request func(context.Context) error) error {
	return s.callWithin(ctx, s.timeout, request)
}

func (s *Server) callWithin(ctx context.Context, allowed time.Duration, request func(context.Context) error) error {
	isProbe, err := s.admit()
	if err != nil {
		return err
	}
	s.requests.Add(1)
	s.calls.Add(1)
	defer s.calls.Add(-1)
	deadline := time.Now().Add(allowed)
	bounded, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err = request(bounded)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.probing = s.probing && !isProbe
	switch {
	case err != nil && !time.Now().Before(deadline): // a socket's deadline may pass just before the context's
		s.late = Unavailablef("%s gave no answer within %v: see that it is running, or raise the catalog's timeout", s.name, s.timeout)
		s.lateSince = time.Now()
		return s.late
	case ctx.Err() == nil:
		s.late = nil
	}
	return err
}

func (s *Server) admit() (isProbe bool, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.late == nil:
		return false, nil
	case s.probing || time.Since(s.lateSince) < pause:
		return false, s.late
	}
	s.probing = true
	return true, nil
}
