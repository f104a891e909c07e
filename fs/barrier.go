package fs

import (
	"context"
	"slices"
	"strings"
)

// barrier lets a caller wait for the work that has begun, but not for what
// begins later, which may never stop. filesystem.mu guards it.
type barrier struct{ running []*task }

// task is one request, or one round of a directory's worker.
type task struct {
	node  *node
	place int           // in running
	done  chan struct{} // made by the first to wait
}

func (b *barrier) begin(n *node) *task {
	work := &task{node: n, place: len(b.running)}
	b.running = append(b.running, work)
	return work
}

func (b *barrier) end(work *task) {
	last := len(b.running) - 1
	b.running[work.place], b.running[last].place = b.running[last], work.place
	b.running[last], b.running = nil, b.running[:last]
	if work.done != nil {
		close(work.done)
	}
}

// cut returns channels that are all closed once everything begun so far in a scope has ended.
func (b *barrier) cut(within scope) (unfinished []<-chan struct{}) {
	for _, work := range b.running {
		if !within.has(work.node) {
			continue
		}
		if work.done == nil {
			work.done = make(chan struct{})
		}
		unfinished = append(unfinished, work.done)
	}
	return unfinished
}

// scope is the names that lead to a table with its tags, to a catalog, or with none, to the mount. It also has the directories above.
// A namespace is no scope, as those nested in it are not below it.
type scope []string

func scopeOf(names []string) scope {
	if len(names) >= tableDepth {
		return names[:tableDepth]
	}
	return names[:min(len(names), catalogDepth)]
}

func (s scope) has(n *node) bool {
	for depth := n.depth(); depth > 0; n, depth = n.parent, depth-1 {
		if depth <= len(s) && untagged(n.name) != untagged(s[depth-1]) {
			return false
		}
	}
	return true
}

func untagged(name string) string {
	table, _, _ := strings.Cut(name, "@")
	return table
}

// names returns the path of a node below the mountpoint. f.mu is held.
func (n *node) names() (names []string) {
	for ; n.parent != nil; n = n.parent {
		names = append(names, n.name)
	}
	slices.Reverse(names)
	return names
}

// Flush returns once the kernel has been told of every change that the index has heard of, in the table or else the catalog of a path
// below the mountpoint. With no path, that is all of the mount.
func (s *Server) Flush(ctx context.Context, path string) error {
	return s.fs.flush(ctx, scopeOf(strings.FieldsFunc(path, func(r rune) bool { return r == '/' })))
}

func (f *filesystem) flush(ctx context.Context, within scope) error {
	// A request that overlapped a change leaves more work when it ends, hence twice.
	for range 2 {
		f.mu.Lock()
		unfinished := f.work.cut(within)
		f.mu.Unlock()
		for _, done := range unfinished {
			select {
			case <-done:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}
