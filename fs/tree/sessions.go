package tree

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/warehouse"
)

const (
	// maxTemporary bounds the memory of all sessions and temporary objects. Each costs its text, and temporaryCost more.
	maxTemporary  = 64 << 20
	temporaryCost = 8 << 10
)

// Session is a session at one moment.
type Session struct {
	Name    string
	Current catalog.Current
	// Zone is for the timestamps in predicates and in text.
	Zone *time.Location

	// These are never changed once they are stored, so a copy of the struct is a clone.
	views     map[string]catalog.View
	functions map[string]catalog.Function
	// removed holds the files that were unlinked, and have not been made again.
	removed map[string]bool
	// serial tells it from an earlier session of its name.
	serial uint64
	bytes  int
}

// Object returns what holds the session's temporary views and functions.
func (s Session) Object() Object { return Object{Session: s.Name} }

// sessions holds them by name. The global temporary views are those of the one with no name.
type sessions struct {
	mu     sync.Mutex
	byName map[string]Session
	serial uint64
	bytes  int
}

// NoSession returns the state that a session starts in.
func (t *Tree) NoSession() Session { return Session{Current: t.catalogs.Initial(), Zone: time.UTC} }

// errNoSuchSession matches ErrNotFound.
var errNoSuchSession error = noSuchSession{}

type noSuchSession struct{}

func (noSuchSession) Error() string { return "no such session" }
func (noSuchSession) Unwrap() error { return ErrNotFound }

// session needs the lock.
func (t *Tree) session(name string) (Session, error) {
	s, found := t.sessions.byName[name]
	switch {
	case found:
		return s, nil
	case name == "":
		return t.NoSession(), nil
	}
	return s, fmt.Errorf("%w: %s: make it with `catfs session new`, or choose one of `catfs session list`", errNoSuchSession, name)
}

// Session returns a session as it is now.
func (t *Tree) Session(name string) (Session, error) {
	t.sessions.mu.Lock()
	defer t.sessions.mu.Unlock()
	return t.session(name)
}

// Sessions returns them all, sorted by name.
func (t *Tree) Sessions() (all []Session) {
	t.sessions.mu.Lock()
	defer t.sessions.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(t.sessions.byName)) {
		if name != "" {
			all = append(all, t.sessions.byName[name])
		}
	}
	return all
}

// store needs the lock.
func (all *sessions) store(s Session) error {
	s.bytes = temporaryCost * (1 + len(s.views) + len(s.functions))
	for _, v := range s.views {
		s.bytes += len(v.SQL)
	}
	for _, f := range s.functions {
		s.bytes += len(f.Class)
		for _, r := range f.Resources {
			const header = 32
			s.bytes += header + len(r.URI)
		}
	}
	total := all.bytes - all.byName[s.Name].bytes + s.bytes
	if total > maxTemporary {
		return warehouse.Refuse(unix.ENOSPC, "sessions and temporary objects have used their %d MiB of memory: drop some", maxTemporary>>20)
	}
	if all.byName == nil {
		all.byName = map[string]Session{}
	}
	all.byName[s.Name], all.bytes = s, total
	return nil
}

// changeSession makes a change to a copy, and keeps that if it succeeds.
func (t *Tree) changeSession(name string, change func(*Session) error) error {
	t.sessions.mu.Lock()
	defer t.sessions.mu.Unlock()
	s, err := t.session(name)
	if err != nil {
		return err
	}
	s.views, s.functions, s.removed = copyOf(s.views), copyOf(s.functions), copyOf(s.removed)
	if err := change(&s); err != nil {
		return err
	}
	return t.sessions.store(s)
}

// copyOf is never nil.
func copyOf[T any](values map[string]T) map[string]T {
	copied := make(map[string]T, len(values))
	maps.Copy(copied, values)
	return copied
}

var sessionName = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

// NewSession makes a session with the initial settings, and nothing temporary.
func (t *Tree) NewSession(name string) error { return t.CloneSession(t.NoSession(), name) }

// CloneSession makes a session that starts as another is, and is independent from then on.
func (t *Tree) CloneSession(s Session, name string) error {
	if !sessionName.MatchString(name) {
		return catalog.Invalidf("%q cannot name a session: use up to 128 letters, digits, _, - and ., and start with neither of the last two", name)
	}
	t.sessions.mu.Lock()
	defer t.sessions.mu.Unlock()
	if _, taken := t.sessions.byName[name]; taken {
		return fmt.Errorf("the session %s %w: choose another name, or drop that one", name, catalog.ErrExists)
	}
	t.sessions.serial++
	s.Name, s.serial = name, t.sessions.serial
	return t.sessions.store(s)
}

// dropSession ends a session. With cascade, its temporary views and functions go too.
func (t *Tree) dropSession(name string, cascade bool) error {
	t.sessions.mu.Lock()
	defer t.sessions.mu.Unlock()
	s, err := t.session(name)
	if err != nil {
		return err
	}
	if !cascade && len(s.views)+len(s.functions) > 0 {
		return warehouse.Refuse(unix.ENOTEMPTY, "the session has temporary views or functions, which no trash keeps: use rm -r, or `catfs session drop`")
	}
	delete(t.sessions.byName, name)
	t.sessions.bytes -= s.bytes
	t.scratch.removeAll(s.Object().Path())
	return nil
}

// Use makes a namespace a session's current one. For a catalog, that is its default if it has one, and otherwise none.
func (t *Tree) Use(ctx context.Context, session string, o Object) error {
	current, err := t.currentAt(ctx, o)
	if err != nil {
		return err
	}
	return t.changeSession(session, func(s *Session) error {
		s.Current = current
		delete(s.removed, currentName)
		return nil
	})
}

func (t *Tree) currentAt(ctx context.Context, o Object) (current catalog.Current, _ error) {
	switch {
	case o.isGlobalTemp():
		return current, catalog.Invalidf("%s cannot be the current namespace: write global_temp.NAME for its views", globalTempName)
	case o.Kind() != KindCatalog && o.Kind() != KindNamespace:
		return current, catalog.Invalidf("that is a %s: name a catalog or a namespace", o.Kind())
	}
	c, err := t.catalogs.Catalog(ctx, o.Catalog)
	if err != nil {
		return current, err
	}
	current = catalog.Current{Catalog: o.Catalog, Namespace: o.Namespace}
	if o.Kind() == KindCatalog {
		current.Namespace = catalog.Namespace{catalog.DefaultNamespace}
	}
	if _, err = c.LoadNamespace(ctx, current.Namespace); o.Kind() == KindCatalog && catalog.IsNotFound(err) {
		return catalog.Current{Catalog: o.Catalog}, nil
	}
	return current, err
}
