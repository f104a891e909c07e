package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	hms "github.com/beltran/gohive/hive_metastore"
	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/metastore"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/warehouse"
)

const (
	// lockTimeouts is how many of the catalog's timeouts a change waits for a lock.
	lockTimeouts = 3
	// lockLife is how long a metastore, by default, keeps a lock that it hears nothing of.
	lockLife = 5 * time.Minute
)

// locked makes a change to the entry of a table or a view, under the lock that engines take for a commit, unless that is turned off.
// The change calls confirm before it writes. That is the lock's heartbeat, and fails if the lock has expired.
func (h *hive) locked(ctx context.Context, id catalog.Identifier, of kind, change func(t *hms.Table, confirm func() error) error) error {
	ctx = context.WithoutCancel(ctx)
	t, err := h.fetch(ctx, id, of)
	if err != nil {
		return err
	}
	if !h.needsLock(t) {
		return change(t, func() error { return nil })
	}
	l := &lock{client: h.Metastore, of: id, agent: "catfs-" + uuid.NewString()}
	defer l.release(ctx, h.open)
	if err = l.acquire(ctx); err == nil {
		t, err = h.fetch(ctx, id, of)
	}
	if err != nil {
		return err
	}
	return change(t, func() error { return l.confirm(ctx) })
}

// needsLock reads the table's own metadata where it can, as not every engine mirrors the properties.
func (h *hive) needsLock(t *hms.Table) bool {
	properties := t.Parameters
	if m, err := (entry{Disk: h.Disk, found: t.Parameters[metadataParameter]}).last(h.open); err == nil {
		properties = m.Properties()
	}
	return isTrue(properties, lockProperty, !h.NoLocks)
}

// lock is an exclusive lock on a table.
type lock struct {
	client *metastore.Client
	of     catalog.Identifier
	// agent finds the lock again if the reply with its id is lost.
	agent string
	id    int64
	// requested counts the requests that may have made a lock, and seen holds the ids of those that are known to have.
	requested int
	seen      map[int64]bool
	// failed is set if the metastore answered a request with an error, which it may do after it has made the lock.
	failed bool
}

func (l *lock) acquire(ctx context.Context) error {
	host, _ := os.Hostname()
	component, request := hms.NewLockComponent(), hms.NewLockRequest()
	component.Type, component.Level, component.Dbname, component.Tablename = hms.LockType_EXCLUSIVE, hms.LockLevel_TABLE, l.of.Namespace[0], &l.of.Name
	request.Component, request.User, request.Hostname, request.AgentInfo = []*hms.LockComponent{component}, l.client.User, cmp.Or(host, "localhost"), l.agent
	state := hms.LockState_WAITING
	l.seen = map[int64]bool{}
	err := metastore.Change(ctx, func() error {
		reply, err := l.client.API().Lock(ctx, request)
		switch {
		case err == nil:
			l.id, state, l.seen[reply.Lockid] = reply.Lockid, reply.State, true
			l.requested++
		case errors.Is(err, metastore.ErrReplyLost):
			l.requested++
		case !errors.Is(err, remote.ErrUnavailable):
			l.failed = true
		}
		return err
	}, func(ctx context.Context) (bool, error) {
		ours, _, err := l.list(ctx)
		if len(ours) > 0 {
			l.id = ours[0]
		}
		return len(ours) > 0, err
	})
	patience := lockTimeouts * l.client.Server.Timeout()
	for limit, wait := time.Now().Add(patience), minBackoff; err == nil && state == hms.LockState_WAITING && time.Now().Before(limit); wait = min(2*wait, maxBackoff/4) {
		time.Sleep(wait)
		var reply *hms.LockResponse
		if reply, err = l.client.API().CheckLock(ctx, &hms.CheckLockRequest{Lockid: l.id}); err == nil { // which is a heartbeat too
			state = reply.State
		}
	}
	switch {
	case errors.Is(err, metastore.ErrReplyLost):
		return remote.Unavailablef("the metastore did not answer when asked to lock %s, so nothing was changed: see that it is running, and try again", l.of)
	case errors.Is(err, remote.ErrUnavailable):
		return err
	case err != nil:
		return fmt.Errorf("%s cannot be locked, so nothing was changed: %w; if no engine uses this metastore's locks, set the catalog's locks = false", l.of, metastore.Explain(err, nil))
	case state != hms.LockState_ACQUIRED:
		_, holder, _ := l.list(ctx)
		return warehouse.Refuse(unix.EBUSY, "%s was locked for over %v by %s, so nothing was changed: try again, or end that writer", l.of, patience, cmp.Or(holder, "another writer"))
	}
	return nil
}

// list returns the ids of this agent's locks on the table, and who else holds one.
func (l *lock) list(ctx context.Context) (ours []int64, holder string, _ error) {
	reply, err := l.client.API().ShowLocks(ctx, &hms.ShowLocksRequest{Dbname: &l.of.Namespace[0], Tablename: &l.of.Name})
	if err != nil {
		return nil, "", err
	}
	for _, other := range reply.Locks {
		if other.GetAgentInfo() == l.agent {
			ours, l.seen[other.Lockid] = append(ours, other.Lockid), true
		} else if other.State == hms.LockState_ACQUIRED {
			holder = fmt.Sprintf("%s at %s (lock %d)", other.User, other.Hostname, other.Lockid)
		}
	}
	return ours, holder, nil
}

func (l *lock) confirm(ctx context.Context) error {
	err := l.client.API().Heartbeat(ctx, &hms.HeartbeatRequest{Lockid: &l.id})
	if isGone(err) {
		return errLostRace
	}
	return metastore.Explain(err, nil)
}

func isGone(err error) bool {
	_, gone := errors.AsType[*hms.NoSuchLockException](err)
	return gone
}

// release goes on trying while the catalog is open, since a lock that is left stops every engine's commits.
func (l *lock) release(ctx, open context.Context) {
	if l.requested == 0 && !l.failed {
		return
	}
	isDone := func(ctx context.Context) bool {
		err := l.unlock(ctx)
		if l.requested == 0 { // a metastore that has no locks cannot list them either
			return !errors.Is(err, remote.ErrUnavailable)
		}
		return err == nil && len(l.seen) >= l.requested // a slow one may yet grant a request that was given up on
	}
	if isDone(ctx) {
		return
	}
	contain.Go(func() {
		ctx, cancel := context.WithTimeout(open, lockLife)
		defer cancel()
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(maxBackoff):
			}
			if isDone(ctx) {
				return
			}
		}
	})
}

func (l *lock) unlock(ctx context.Context) (err error) {
	ids := []int64{l.id}
	if l.id == 0 || l.requested > 1 || l.failed {
		ids, _, err = l.list(ctx)
	}
	for i := 0; i < len(ids) && err == nil; i++ {
		if err = l.client.API().Unlock(ctx, &hms.UnlockRequest{Lockid: ids[i]}); isGone(err) {
			err = nil
		}
	}
	return err
}
