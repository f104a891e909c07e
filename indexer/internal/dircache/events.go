package dircache

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/fsnotify/fsnotify"
)

// applyEvents turns events into invalidations. An event only means "look again".
func (c *Cache) applyEvents(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.events.ready:
		}
		events, lost := c.events.take()
		var reached []chan struct{}
		c.mu.Lock()
		if lost {
			reached = c.recoverFromLoss()
		} else {
			reached = c.apply(events)
		}
		c.unlock()
		for _, cookie := range reached {
			close(cookie)
		}
	}
}

func (c *Cache) apply(events []fsnotify.Event) (reached []chan struct{}) {
	for _, event := range events {
		path := filepath.Clean(event.Name)
		if cookie := c.cookies[path]; cookie != nil {
			delete(c.cookies, path)
			reached = append(reached, cookie)
		}
		c.pathChanged(path, event.Has(fsnotify.Create|fsnotify.Remove|fsnotify.Rename))
	}
	return reached
}

// recoverFromLoss forgets everything, since an overflow names no path. That
// covers every change so far, so it also satisfies each waiting Settle.
func (c *Cache) recoverFromLoss() (reached []chan struct{}) {
	c.overflows.Add(1)
	c.options.Logger.Warn("changes came faster than they were read, so every directory is listed again; " +
		"if this is frequent, raise the sysctl fs.inotify.max_queued_events")
	if root := c.nodes["/"]; root != nil {
		c.reset(root)
	}
	c.watcher.close()
	c.events.take()
	c.watcher = newWatcher(c.options.PrivateDir, c.events)
	for _, cookie := range c.cookies {
		reached = append(reached, cookie)
	}
	clear(c.cookies)
	return reached
}

// Settle returns once the cache, and each Interest, has heard of every earlier
// change to a watched directory. inotify keeps order, so it makes a file and waits for that event.
func (c *Cache) Settle(ctx context.Context) error {
	c.mu.Lock()
	if c.watcher.err != nil {
		c.mu.Unlock()
		return nil
	}
	c.serial++
	path, reached := filepath.Join(c.options.PrivateDir, strconv.FormatUint(c.serial, 10)), make(chan struct{})
	c.cookies[path] = reached
	err := c.makeCookie(path)
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.cookies, path)
	}()
	if err != nil {
		return fmt.Errorf("cannot wait for earlier changes: %w", err)
	}
	select {
	case <-reached:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Cache) makeCookie(path string) error {
	// A cleaner of temporary files may have taken the directory, and its watch with it.
	if err := os.MkdirAll(c.options.PrivateDir, 0o700); err != nil {
		return err
	}
	if err := c.watcher.inotify.Add(c.options.PrivateDir); err != nil {
		return err
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return err
	}
	return os.Remove(path)
}
