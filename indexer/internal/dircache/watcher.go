package dircache

import (
	"errors"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// watcher is one inotify instance, feeding a queue. If none could be had, every add fails.
type watcher struct {
	inotify    *fsnotify.Watcher
	err        error
	privateDir string
	drained    chan struct{}
}

func newWatcher(privateDir string, queue *eventQueue) *watcher {
	w := &watcher{privateDir: privateDir, drained: make(chan struct{})}
	if w.inotify, w.err = fsnotify.NewWatcher(); w.err != nil {
		return w
	}
	go w.drain(queue)
	// Without the private directory there is no Settle, and so no use for any watch.
	w.err = w.inotify.Add(privateDir)
	return w
}

// drain takes no lock that is held around add or remove: fsnotify holds its
// own lock while it sends an error. One goroutine keeps losses in order with events.
func (w *watcher) drain(queue *eventQueue) {
	defer close(w.drained)
	for {
		select {
		case event, open := <-w.inotify.Events:
			if !open {
				return
			}
			queue.push(event)
		case err, open := <-w.inotify.Errors:
			if !open {
				return
			}
			// Its only other error is a failure to remove the watch of a directory that is gone.
			if errors.Is(err, fsnotify.ErrEventOverflow) {
				queue.pushLoss()
			}
		}
	}
}

func (w *watcher) add(dir string) error {
	if w.err != nil {
		return w.err
	}
	if dir == w.privateDir {
		return errors.New("catfs keeps its own files there")
	}
	return w.inotify.Add(dir)
}

func (w *watcher) remove(dir string) {
	_ = w.inotify.Remove(dir) // the kernel has already dropped the watch of a deleted directory
}

func (w *watcher) close() {
	if w.inotify != nil {
		_ = w.inotify.Close()
		<-w.drained
	}
}

// maxQueuedEvents bounds the queue's memory. Past it, events count as lost.
const maxQueuedEvents = 1 << 16

// eventQueue hands events from the watcher to the cache in batches.
type eventQueue struct {
	ready chan struct{}

	mu     sync.Mutex
	events []fsnotify.Event
	lost   bool
}

func newEventQueue() *eventQueue { return &eventQueue{ready: make(chan struct{}, 1)} }

func (q *eventQueue) push(event fsnotify.Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch n := len(q.events); {
	case n > 0 && q.events[n-1] == event: // a writer raises one for every write
	case n == maxQueuedEvents:
		q.lost = true
	default:
		q.events = append(q.events, event)
	}
	q.signal()
}

func (q *eventQueue) pushLoss() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lost = true
	q.signal()
}

func (q *eventQueue) signal() {
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

func (q *eventQueue) take() (events []fsnotify.Event, lost bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	events, lost = q.events, q.lost
	q.events, q.lost = nil, false
	return events, lost
}
