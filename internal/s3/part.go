package s3

import (
	"context"
	"math/bits"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/catfs/catfs/internal/contain"
)

const (
	// maxHeld bounds the parts of one open object, and maxAhead what the whole process has read ahead.
	maxHeld  = 64 << 20
	maxAhead = 256 << 20
)

var aheadRoom = semaphore.NewWeighted(maxAhead)

// part is a range of an object. Its data and err are set when done is closed.
type part struct {
	start  int64
	data   []byte
	err    error
	done   chan struct{}
	cancel context.CancelFunc

	isAhead bool
	// The object's lock guards these.
	isKept bool // it is of the footer, which is read again and again
	users  int
	served int64
}

func (p *part) end() int64 { return p.start + int64(len(p.data)) }

func (p *part) isDone() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *part) hasFailed() bool { return p.isDone() && p.err != nil }

// fetch starts a part. It returns nil for one to be read ahead that there is no room for.
func (o *object) fetch(start, end int64, isAhead bool) *part {
	if isAhead && !aheadRoom.TryAcquire(end-start) {
		return nil
	}
	ctx, cancel := context.WithCancel(o.ctx)
	p := &part{start: start, data: newBuffer(int(end - start)), done: make(chan struct{}), cancel: cancel, isAhead: isAhead}
	go func() {
		defer close(p.done)
		p.err = contain.Call(func() error { return o.source.readAt(ctx, p.data, start) })
	}()
	return p
}

// discard is called once, when nobody reads the part.
func (p *part) discard() {
	p.cancel()
	if p.isAhead {
		aheadRoom.Release(int64(len(p.data)))
	}
	if p.isDone() && bits.OnesCount(uint(cap(p.data))) == 1 {
		buffers[bits.Len(uint(cap(p.data)-1))].Put(new(p.data))
	}
}

// buffers holds those of each power of two. A scan would otherwise spend much of its time clearing and collecting them.
var buffers [bits.UintSize]sync.Pool

func newBuffer(size int) []byte {
	class := bits.Len(uint(size - 1))
	if buffer, found := buffers[class].Get().(*[]byte); found {
		return (*buffer)[:size]
	}
	return make([]byte, size, 1<<class)
}
