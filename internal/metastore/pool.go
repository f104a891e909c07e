package metastore

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/remote"
)

const (
	// Each connection holds one of the server's threads.
	maxConnections = 8
	maxIdle        = time.Minute
)

// pool holds connections to whichever metastore last worked.
type pool struct {
	addresses []string
	user      string
	// patience is how long a metastore has to greet before the next is tried too.
	patience time.Duration
	slots    chan struct{}

	mu        sync.Mutex
	idle      []*connection
	preferred int
	closed    bool
}

func newPool(addresses []string, user string, timeout time.Duration) *pool {
	patience := min(time.Second, timeout/time.Duration(2*len(addresses)+1))
	return &pool{addresses: addresses, user: user, patience: patience, slots: make(chan struct{}, maxConnections)}
}

// take returns a connection, which must be given back. One that was idle is tested first if the call cannot be
// repeated, or if another metastore could answer in the place of one that hangs.
func (p *pool) take(ctx context.Context, forChange bool) (*connection, error) {
	select {
	case p.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if conn := p.takeIdle(); conn != nil {
		if !forChange && len(p.addresses) == 1 || conn.isAlive(ctx, p.patience) {
			return conn, nil
		}
		p.abandon(conn)
	}
	conn, err := p.connect(ctx)
	if err != nil {
		<-p.slots
	}
	return conn, err
}

func (p *pool) takeIdle() *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	conn := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	conn.expiry.Stop()
	return conn
}

// give takes back a connection, with the error of its call. After any, the stream may be out of step.
func (p *pool) give(conn *connection, err error) {
	defer func() { <-p.slots }()
	if err != nil {
		p.abandon(conn)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		conn.close()
		return
	}
	p.idle = append(p.idle, conn)
	conn.expiry = time.AfterFunc(maxIdle, func() { p.closeIdle(func(other *connection) bool { return other == conn }) })
}

// abandon closes a connection and those that would fail as it did, and puts its metastore last.
func (p *pool) abandon(conn *connection) {
	conn.close()
	p.closeIdle(func(other *connection) bool { return other.address == conn.address })
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.addresses[p.preferred] == conn.address {
		p.preferred = (p.preferred + 1) % len(p.addresses)
	}
}

func (p *pool) closeIdle(which func(*connection) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(conn *connection) bool {
		if !which(conn) {
			return false
		}
		conn.expiry.Stop()
		conn.close()
		return true
	})
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.closeIdle(func(*connection) bool { return true })
}

// connect returns a connection to the first metastore that greets. Each has a head start on the next.
func (p *pool) connect(ctx context.Context) (*connection, error) {
	type attempt struct {
		conn *connection
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended, returned := make(chan attempt), make(chan struct{})
	defer close(returned)
	p.mu.Lock()
	waiting := slices.Concat(p.addresses[p.preferred:], p.addresses[:p.preferred])
	p.mu.Unlock()
	var failures []string
	for len(failures) < len(p.addresses) {
		var next <-chan time.Time
		if len(waiting) > 0 {
			go func(address string) {
				conn, err := contain.Value(func() (*connection, error) { return dial(ctx, address, p.user) })
				select {
				case ended <- attempt{conn, err}:
				case <-returned:
					if err == nil {
						conn.close()
					}
				}
			}(waiting[0])
			waiting, next = waiting[1:], time.After(p.patience)
		}
		select {
		case <-next:
		case a := <-ended:
			if a.err == nil {
				p.mu.Lock()
				p.preferred = slices.Index(p.addresses, a.conn.address)
				p.mu.Unlock()
				return a.conn, nil
			}
			failures = append(failures, a.err.Error())
		}
	}
	slices.Sort(failures)
	return nil, remote.Unavailablef("%s", strings.Join(failures, "; "))
}
