package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"

	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/warehouse"
)

// state is what the actions up to a version amount to.
type state struct {
	root     string
	version  int64
	protocol *protocol
	metadata *metadata
	files    map[string]*fileAction // by where they are
	bytes    int64
	// inputs are the files of the log that it was read from.
	inputs map[string]warehouse.Info
	// unfinished is a later commit that is still being written.
	unfinished string
}

func newState(root string) *state {
	return &state{root: root, version: -1, files: map[string]*fileAction{}, inputs: map[string]warehouse.Info{}}
}

func (s *state) clone() *state {
	next := *s
	next.files, next.inputs, next.unfinished = maps.Clone(s.files), maps.Clone(s.inputs), ""
	return &next
}

func (s *state) apply(a *action, origin *logFile) error {
	if a.Protocol != nil {
		s.protocol = a.Protocol
	}
	if a.MetaData != nil {
		s.metadata = a.MetaData
	}
	for _, file := range []*fileAction{a.Remove, a.Add} {
		if file == nil {
			continue
		}
		if file == a.Add && file.Size < 0 {
			return fmt.Errorf("it gives %.200q the size %d", file.Path, file.Size)
		}
		path, err := resolve(s.root, file.Path)
		if errors.Is(err, errors.ErrUnsupported) {
			path = file.Path // which matters only if it is still live at the end
		} else if err != nil {
			return err
		}
		// A file gets a new vector by an add and a remove, in either order.
		if live := s.files[path]; live != nil && (file == a.Add || live.DeletionVector.id() == file.DeletionVector.id()) {
			s.bytes -= live.Size
			delete(s.files, path)
		}
		if file == a.Add {
			file.Path, file.origin, s.files[path], s.bytes = path, origin, file, s.bytes+file.Size
		}
	}
	return nil
}

// isPrefixOf reports whether the log still leads through the state. A table that was made again has other files of the same names.
func (s *state) isPrefixOf(l *log) bool {
	anchored, last := false, commitName(s.version)[:versionDigits]
	for name, was := range s.inputs {
		now, listed := l.listing.Lookup(name)
		if listed && (now.Ino != was.Ino || now.Size != was.Size || now.Mtime != was.Mtime) {
			return false
		}
		anchored = anchored || listed && name[:versionDigits] == last
	}
	return anchored
}

// stateAt applies the commits that follow an earlier state, if there is one that leads there, or else a checkpoint.
func (l *log) stateAt(ctx context.Context, version int64, earlier *state) (s *state, err error) {
	checkpoint, err := l.segment(version)
	switch {
	case err != nil:
	case earlier != nil && earlier.version <= version && l.hasCommits(earlier.version+1, version) && earlier.isPrefixOf(l):
		if earlier.version == version && earlier.unfinished == "" {
			return earlier, nil
		}
		s = earlier.clone()
		maps.DeleteFunc(s.inputs, func(name string, _ warehouse.Info) bool {
			_, listed := l.listing.Lookup(name)
			return !listed
		})
	case checkpoint >= 0:
		s, err = l.loadCheckpoint(ctx, checkpoint)
	default:
		s = newState(l.Root)
	}
	if err != nil {
		return nil, err
	}
	return s, l.replay(s, version, nil)
}

func (l *log) hasCommits(from, to int64) bool {
	for version := to; version >= from; version-- {
		if _, found := l.commits[version]; !found {
			return false
		}
	}
	return true
}

// commitsAhead is how many commits are decoded at once.
const commitsAhead = 32

// replay brings a state to a version, and tells applied, if it is set, of each commit.
func (l *log) replay(s *state, to int64, applied func(*commitInfo)) error {
	for s.version < to {
		first := s.version + 1
		commits := make([][]*action, min(to-s.version, commitsAhead))
		failures := make([]error, len(commits))
		var group contain.Group
		group.SetLimit(logged.Workers(s.root, runtime.GOMAXPROCS(0)))
		for i := range commits {
			group.Go(func() error {
				commits[i], failures[i] = l.readCommit(first + int64(i))
				return nil
			})
		}
		_ = group.Wait()
		for i, actions := range commits {
			e, err := l.commits[s.version+1], failures[i]
			if errors.Is(err, errUnfinished) && s.version+1 == l.latest && s.version >= 0 {
				s.unfinished = l.listing.PathOf(e)
				return nil
			}
			origin := l.file(l.listing.PathOf(e))
			for j := 0; j < len(actions) && err == nil; j++ {
				err = s.apply(actions[j], origin)
			}
			if err != nil {
				return logged.Damaged("Delta commit", l.listing.PathOf(e), err)
			}
			if s.version, s.inputs[e.Name] = s.version+1, e.Info; applied != nil {
				applied(infoOf(actions))
			}
		}
	}
	return nil
}

func infoOf(actions []*action) *commitInfo {
	if i := slices.IndexFunc(actions, func(a *action) bool { return a.CommitInfo != nil }); i >= 0 {
		return actions[i].CommitInfo
	}
	return &commitInfo{}
}

func (l *log) readCommit(version int64) (actions []*action, err error) {
	err = l.open(l.commits[version], func(file *io.SectionReader) error {
		return readActions(file, func(a *action) error {
			if *a != (action{}) {
				actions = append(actions, a)
			}
			return nil
		})
	})
	return actions, err
}

// hintWarning tells of a _last_checkpoint that is ahead of the log. It is only a hint, but it may be all that is left of lost commits.
func (l *log) hintWarning() []string {
	var hint struct{ Version int64 }
	if e, found := l.listing.Lookup("_last_checkpoint"); found {
		_ = l.open(e, func(file *io.SectionReader) error {
			return json.NewDecoder(io.LimitReader(file, maxActionBytes)).Decode(&hint)
		})
	}
	if hint.Version <= l.latest {
		return nil
	}
	return []string{fmt.Sprintf("_last_checkpoint names version %d, and the log ends at %d: if commits were lost, restore them", hint.Version, l.latest)}
}
