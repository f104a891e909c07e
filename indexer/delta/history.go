package delta

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/catfs/catfs/indexer/internal/logged"
)

var errEnough = errors.New("the rest is not needed")

// ownTime returns the time that a commit has in its first action, in milliseconds.
func (l *log) ownTime(version int64) (millis int64, found bool) {
	_ = l.open(l.commits[version], func(file *io.SectionReader) error {
		return readActions(file, func(a *action) error {
			if a.CommitInfo != nil {
				number, isNumber := a.CommitInfo.InCommitTimestamp.(float64)
				millis, found = int64(number), isNumber
			}
			return errEnough
		})
	})
	return millis, found
}

// times returns when each version was committed. Unless the table keeps that itself, it is the time of the commit's file, made to rise.
func (l *log) times() map[int64]time.Time {
	versions := slices.Sorted(maps.Keys(l.commits))
	own := map[int64]int64{}
	for _, version := range slices.Backward(versions) {
		millis, found := l.ownTime(version)
		if found {
			own[version] = millis
		} else if version != l.latest { // which may be half written
			break
		}
	}
	times, last := map[int64]time.Time{}, int64(-1)
	for _, version := range versions {
		millis, found := own[version]
		if !found {
			millis = max(l.commits[version].Mtime/int64(time.Millisecond), last+1)
		}
		times[version], last = time.UnixMilli(millis).UTC(), millis
	}
	return times
}

func (l *log) versionAt(at string, wanted time.Time) (int64, error) {
	found := int64(-1)
	for version, committed := range l.times() {
		if !committed.After(wanted) {
			found = max(found, version)
		}
	}
	if found < l.earliest() {
		return 0, logged.NoVersion(at, "the log starts after that time")
	}
	// The commit that is missing may be the one.
	if found < l.latest && !l.hasCommits(found+1, found+1) {
		return 0, logged.NoVersion(at, "the log has a gap at that time")
	}
	return found, nil
}

func (h head) History(ctx context.Context) (history []logged.Commit, _ error) {
	l, err := h.index()
	if err != nil {
		return nil, err
	}
	times := l.times()
	var s *state
	note := func(info *commitInfo) {
		operation, _ := info.Operation.(string)
		history = append(history, logged.Commit{Number: s.version, Time: times[s.version], Operation: operation, Files: int64(len(s.files)), Bytes: s.bytes})
	}
	// Each run of commits starts at the first, or at a checkpoint.
	for _, start := range append([]int64{-1}, slices.Sorted(maps.Keys(l.checkpoints))...) {
		switch {
		case start < 0:
			s = newState(l.Root)
		case start <= s.version:
			continue
		default:
			if s, err = l.loadCheckpoint(ctx, start); err != nil {
				return nil, err
			}
			actions, _ := l.readCommit(start) // it only names the operation, and may have been cleaned up
			note(infoOf(actions))
		}
		end := start
		for l.hasCommits(end+1, end+1) {
			end++
		}
		if err := l.replay(s, end, note); err != nil {
			return nil, err
		}
	}
	return history, nil
}
