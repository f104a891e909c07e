package contain

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Group is an errgroup.Group that passes a member's panic on to Wait. It is not made an
// error, since many who wait have no use for one and would go on with a gap in their results.
type Group struct {
	plain       errgroup.Group
	withContext *errgroup.Group
	caught      atomic.Pointer[Panic]
}

// WithContext returns a group, and a context that ends when a member fails or Wait returns.
func WithContext(ctx context.Context) (*Group, context.Context) {
	members, ctx := errgroup.WithContext(ctx)
	return &Group{withContext: members}, ctx
}

func (g *Group) members() *errgroup.Group {
	if g.withContext != nil {
		return g.withContext
	}
	return &g.plain
}

func (g *Group) guarded(run func() error) func() error {
	return func() (err error) {
		if caught := Catch(func() { err = run() }); caught != nil {
			g.caught.CompareAndSwap(nil, caught)
			return caught
		}
		return err
	}
}

// SetLimit bounds the members that run at once.
func (g *Group) SetLimit(members int) { g.members().SetLimit(members) }

// Go starts a member, once there is room.
func (g *Group) Go(run func() error) { g.members().Go(g.guarded(run)) }

// TryGo starts a member if there is room.
func (g *Group) TryGo(run func() error) bool { return g.members().TryGo(g.guarded(run)) }

// Wait returns the first error, once every member has ended.
func (g *Group) Wait() error {
	err := g.members().Wait()
	if caught := g.caught.Load(); caught != nil {
		panic(caught)
	}
	return err
}
