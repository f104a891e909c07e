package fs

// barrier lets a caller wait for the work that has begun, but not for what
// begins later, which may never stop. filesystem.mu guards it.
type barrier struct {
	open   *batch
	closed map[*batch]struct{}
}

// batch is the work that began between two cuts.
type batch struct {
	running int
	done    chan struct{}
}

func (b *barrier) begin() *batch {
	if b.open == nil {
		b.open = &batch{done: make(chan struct{})}
	}
	b.open.running++
	return b.open
}

func (b *barrier) end(work *batch) {
	if work.running--; work.running == 0 && work != b.open {
		delete(b.closed, work)
		close(work.done)
	}
}

// cut returns channels that are all closed once everything begun so far has ended.
func (b *barrier) cut() []<-chan struct{} {
	if b.open != nil && b.open.running > 0 {
		if b.closed == nil {
			b.closed = map[*batch]struct{}{}
		}
		b.closed[b.open], b.open = struct{}{}, nil
	}
	var unfinished []<-chan struct{}
	for work := range b.closed {
		unfinished = append(unfinished, work.done)
	}
	return unfinished
}
