package dircache

import "context"

// Signal is something that is not on disk, but that an Interest can depend on.
type Signal struct {
	cache *Cache
	node  *node
}

// NewSignal returns a signal that nothing depends on yet.
func (c *Cache) NewSignal() *Signal { return &Signal{c, &node{holds: 1}} }

// Listen adds the signal to the context's Interest. It comes before reading what the signal stands for.
func (s *Signal) Listen(ctx context.Context) {
	if interest := interestOf(ctx); interest != nil {
		s.cache.mu.Lock()
		defer s.cache.mu.Unlock()
		interest.join(s.node, &s.node.onContent)
	}
}

// Raise calls each Interest that has listened.
func (s *Signal) Raise() {
	s.cache.mu.Lock()
	defer s.cache.unlock()
	s.cache.tell(s.node.onContent, "")
}
