package remote

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/catfs/catfs/internal/contain"
)

// askers is how many questions polling has open at a server, unless that paces itself.
const askers = 4

// Poller polls the servers of one mount. It is safe for concurrent use.
type Poller struct {
	interval time.Duration
	ctx      context.Context
	stop     context.CancelFunc
	workers  sync.WaitGroup

	mu      sync.Mutex
	servers []*Server
}

// NewPoller returns a poller that runs until Close. The interval is above zero.
func NewPoller(interval time.Duration) *Poller {
	p := &Poller{interval: interval}
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

// Close stops the polling, and cancels the fetches in progress.
func (p *Poller) Close() {
	p.stop()
	p.workers.Wait()
}

// Interval returns how old an answer may be.
func (p *Poller) Interval() time.Duration { return p.interval }

// Server adds a server, which is polled apart from the others. Its name is for messages, such as "the metastore at host:9083".
// A timeout of 0 is DefaultTimeout.
func (p *Poller) Server(name string, timeout time.Duration) *Server {
	s := &Server{name: name, timeout: cmp.Or(timeout, DefaultTimeout), poller: p, answers: map[string]*answer{}}
	s.polling, s.stopPolling = context.WithCancel(p.ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.servers = append(p.servers, s)
	p.workers.Go(s.poll)
	return s
}

// Retire stops polling the server. What is still asked of it, as by an open file, is answered.
func (s *Server) Retire() {
	s.stopPolling()
	s.poller.mu.Lock()
	defer s.poller.mu.Unlock()
	s.poller.servers = slices.DeleteFunc(s.poller.servers, func(other *Server) bool { return other == s })
}

// Sync returns once each Interest that is awake has heard of every earlier change. The others will when they are renewed.
func (p *Poller) Sync(ctx context.Context) error {
	p.mu.Lock()
	servers := slices.Clone(p.servers)
	p.mu.Unlock()
	var group sync.WaitGroup
	for _, s := range servers {
		group.Go(func() { s.Sync(ctx) })
	}
	group.Wait()
	return ctx.Err()
}

// Sync is the Poller's, for one server.
func (s *Server) Sync(ctx context.Context) { renew(ctx, s.outdate(), s.askers()) }

// outdate makes every answer old, and returns those that are in use.
func (s *Server) outdate() (used []*answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	s.late, s.outdated = nil, now
	for _, a := range s.answers {
		if a.changed = now; a.isInUse(now) {
			used = append(used, a)
		}
	}
	return used
}

func (a *answer) isInUse(now time.Time) bool {
	for interest := range a.interests {
		if interest.isAwake(now) {
			return true
		}
	}
	return false
}

func (s *Server) poll() {
	tick := max(s.poller.interval/4, time.Millisecond)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var asking sync.WaitGroup
	defer asking.Wait()
	turns := make(chan struct{}, askers)
	for {
		select {
		case <-s.polling.Done():
			return
		case <-ticker.C:
		}
		// A slow answer keeps its own turn, and does not hold back the next tick.
		now := time.Now()
		for _, a := range s.due(tick) {
			if s.pacesItself.Load() {
				asking.Go(func() { a.renew(s.poller.ctx, now) })
				continue
			}
			turns <- struct{}{}
			asking.Go(func() {
				a.renew(s.poller.ctx, now)
				<-turns
			})
		}
	}
}

// PaceItself has all that is due asked at once. It is for fetches that bound their own requests, and may share one.
func (s *Server) PaceItself() { s.pacesItself.Store(true) }

func (s *Server) askers() int {
	if s.pacesItself.Load() {
		return -1
	}
	return askers
}

// due returns the answers in use that would be too old by the next tick, and forgets the old ones that nothing holds.
func (s *Server) due(tick time.Duration) (due []*answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for key, a := range s.answers {
		switch {
		case a.asking != nil, a.last == nil:
		case len(a.interests) == 0 && !a.isCurrent(time.Time{}, now):
			delete(s.answers, key)
		case a.isInUse(now) && !a.isCurrent(time.Time{}, now.Add(tick)):
			due = append(due, a)
		}
	}
	return due
}

func (a *answer) renew(ctx context.Context, since time.Time) {
	if ctx.Err() == nil {
		a.server.mu.Lock()
		_, _ = a.get(ctx, since) // its interests have been told
	}
}

func renew(ctx context.Context, answers []*answer, atOnce int) {
	var group contain.Group
	group.SetLimit(atOnce)
	for _, a := range answers {
		group.Go(func() error {
			a.renew(ctx, time.Time{})
			return nil
		})
	}
	_ = group.Wait()
}
