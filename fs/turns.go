package fs

import "time"

// Turns bound the threads that an overflow, which dirties everything, can block. None is shared by catalogs.
const (
	tableTurns   = 8
	catalogTurns = 128
	// Tables on a disk that hangs can hold all of their catalog's turns. Whoever has waited for turnPatience takes a spare one.
	spareTurns   = 2048
	turnPatience = 500 * time.Millisecond
)

// turns has a token for each directory of a table or a catalog that is being read again.
type turns struct{ usual, spare chan struct{} }

func (t *turns) take() chan struct{} {
	select {
	case t.usual <- struct{}{}:
		return t.usual
	case <-time.After(turnPatience):
	}
	select {
	case t.usual <- struct{}{}:
		return t.usual
	case t.spare <- struct{}{}:
		return t.spare
	}
}

// turnsOf returns those of a directory's table and of its catalog, in the order in which they are taken.
func (f *filesystem) turnsOf(n *node) (all []*turns) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for depth := n.depth(); depth > 0; n, depth = n.parent, depth-1 {
		switch {
		case depth != tableDepth && depth != catalogDepth:
			continue
		case n.dir.turns != nil:
		case depth == tableDepth:
			n.dir.turns = &turns{usual: make(chan struct{}, tableTurns)}
		default:
			n.dir.turns = &turns{make(chan struct{}, catalogTurns), make(chan struct{}, spareTurns)}
		}
		all = append(all, n.dir.turns)
	}
	return all
}
