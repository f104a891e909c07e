// Package caller says who is asking for a change: which user, and which process.
package caller

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/catfs/catfs/warehouse"
)

// Caller is the source of one request.
type Caller struct {
	warehouse.Owner
	// Mode is the permission bits that it asks for in what it makes.
	Mode uint32

	thread uint32
	once   sync.Once
	found  Process
	groups []uint32
}

// Thread returns the caller of a request from the kernel. id is 0 for one outside this process's pid namespace.
func Thread(id uint32, owner warehouse.Owner, mode uint32) *Caller {
	return &Caller{Owner: owner, Mode: mode, thread: id}
}

// Command returns a caller that is this user and no process that runs, so that it shares nothing with any other.
func Command(name string, umask uint32) *Caller {
	c := &Caller{Owner: warehouse.Self(), Mode: 0o777 &^ umask}
	c.once.Do(func() { c.found = Process{PID: os.Getpid(), Started: uint64(time.Now().UnixNano()), Name: name} })
	return c
}

type contextKey struct{}

// With returns a context that carries the caller.
func With(ctx context.Context, c *Caller) context.Context {
	return context.WithValue(ctx, contextKey{}, c)
}

// Of returns a context's caller. With none, it is a command of its own.
func Of(ctx context.Context) *Caller {
	if c, ok := ctx.Value(contextKey{}).(*Caller); ok {
		return c
	}
	return Command("catfs", 0o022)
}

// Process returns the caller's thread group. It must first be called while the request waits.
func (c *Caller) Process() Process {
	c.once.Do(func() { c.found, c.groups = inspect(c.thread) })
	return c.found
}

// IsTrusted reports whether the caller can do on the disk all that catfs can.
func (c *Caller) IsTrusted() bool { return c.UID == 0 || c.UID == warehouse.Self().UID }
