package remote

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/catfs/catfs/internal/contain"
)

// answer is what the server last said to one question.
type answer struct {
	server    *Server
	key       string
	fetch     func(context.Context) (any, error)
	interests map[*Interest]struct{}

	last    *reply // nil before the first
	asking  *reply
	changed time.Time // a reply that began before this is old
}

// reply is one fetch. Its other fields are set when done is closed.
type reply struct {
	began time.Time
	done  chan struct{}

	ended time.Time
	asOf  time.Time // before began, if the fetch relied on what was known
	value any
	err   error
}

func (r *reply) equal(other *reply) bool {
	if r.err == nil || other.err == nil {
		return r.err == nil && other.err == nil && reflect.DeepEqual(r.value, other.value)
	}
	return errors.Is(r.err, ErrUnavailable) && errors.Is(other.err, ErrUnavailable) || r.err.Error() == other.err.Error()
}

type (
	sinceKey    struct{}
	uncachedKey struct{}
)

// Since returns a context under which no answer is older than a moment.
func Since(ctx context.Context, moment time.Time) context.Context {
	return context.WithValue(ctx, sinceKey{}, moment)
}

func sinceOf(ctx context.Context) time.Time {
	moment, _ := ctx.Value(sinceKey{}).(time.Time)
	return moment
}

// Uncached returns a context under which every question goes to the server. A change reads under one.
func Uncached(ctx context.Context) context.Context {
	return context.WithValue(ctx, uncachedKey{}, true)
}

// Get returns the answer to a question, which is at most one poll old, and adds it to the context's Interest.
//
// One key always has the same fetch, which may be called again at any time, under a context of its own. Its value is
// shared, so nobody may change it, and must be deeply equal while the server has not changed: sort what comes in no order.
// An error is an answer too, such as that a table is missing.
func Get[T any](ctx context.Context, s *Server, key string, fetch func(context.Context) (T, error)) (T, error) {
	if ctx.Value(uncachedKey{}) != nil {
		return fetch(ctx)
	}
	s.mu.Lock()
	a := s.answers[key]
	if a == nil {
		a = &answer{server: s, key: key, fetch: func(ctx context.Context) (any, error) { return fetch(ctx) }}
		s.answers[key] = a
	}
	interestOf(ctx).join(a)
	value, err := a.get(ctx, sinceOf(ctx))
	typed, _ := value.(T)
	return typed, err
}

// Kept is Get for an answer that is worth having only if it costs nothing: one that is there already, and no error.
func Kept[T any](ctx context.Context, s *Server, key string) (value T, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.answers[key]
	if a == nil || ctx.Value(uncachedKey{}) != nil || !a.isCurrent(time.Time{}, time.Now()) || a.last.asOf.Before(sinceOf(ctx)) || a.last.err != nil {
		return value, false
	}
	interestOf(ctx).join(a)
	value, _ = a.last.value.(T)
	return value, true
}

func (a *answer) follows(r *reply, since time.Time) bool {
	return r != nil && !r.began.Before(since) && r.began.After(a.changed)
}

func (a *answer) isCurrent(since, now time.Time) bool {
	if !a.follows(a.last, since) {
		return false
	}
	life := a.server.poller.interval
	if errors.Is(a.last.err, ErrUnavailable) {
		life = min(life, pause/4)
	}
	return now.Sub(a.last.ended) < life
}

// get is called with the server's lock, and releases it.
func (a *answer) get(ctx context.Context, since time.Time) (any, error) {
	for s, wanted := a.server, sinceOf(ctx); ; s.mu.Lock() {
		stillHangs := s.late != nil && a.asking != nil && a.last != nil && errors.Is(a.last.err, ErrUnavailable)
		if last := a.last; stillHangs || a.isCurrent(since, time.Now()) && !last.asOf.Before(wanted) {
			s.mu.Unlock()
			return last.value, last.err
		}
		r := a.ask(wanted)
		willDo := a.follows(r, since)
		s.mu.Unlock()
		select {
		case <-r.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if willDo && !r.asOf.Before(wanted) {
			return r.value, r.err
		}
	}
}

// ask returns the fetch in progress, which it may start. It needs the server's lock.
func (a *answer) ask(wanted time.Time) *reply {
	if a.asking == nil {
		now := time.Now()
		a.asking = &reply{began: now, asOf: now, done: make(chan struct{})}
		go a.await(a.asking, &Fetch{server: a.server, reply: a.asking, wanted: wanted, changed: a.changed})
	}
	return a.asking
}

// await tells the interests before anybody has the reply, so that waiting for a reply is enough to know that they have heard.
func (a *answer) await(r *reply, f *Fetch) {
	defer close(r.done)
	r.value, r.err = a.fetchSafely(f)
	r.ended = time.Now()
	differs := a.last != nil && !a.last.equal(r) // only this goroutine sets it
	var told []*Interest
	a.server.mu.Lock()
	if a.last, a.asking = r, nil; differs {
		told = a.appendInterests(told)
	}
	a.server.mu.Unlock()
	tell(told)
}

// fetchSafely keeps what a server sends from ending the process.
func (a *answer) fetchSafely(f *Fetch) (_ any, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the answer of %s cannot be understood (%w)", a.server.name, contain.Recovered(fault))
		}
	}()
	return a.fetch(context.WithValue(Uncached(a.server.poller.ctx), fetchKey{}, f))
}

func (a *answer) appendInterests(to []*Interest) []*Interest {
	for interest := range a.interests {
		to = append(to, interest)
	}
	return to
}

func tell(interests []*Interest) {
	for _, interest := range interests {
		interest.onChange()
	}
}

// Changed says that catfs has changed the answers whose keys start with any of some prefixes, or that it may have.
func (s *Server) Changed(prefixes ...string) {
	var told []*Interest
	s.mu.Lock()
	now := time.Now()
	for key, a := range s.answers {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			a.changed, told = now, a.appendInterests(told)
		}
	}
	s.mu.Unlock()
	tell(told)
}
