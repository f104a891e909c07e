package version

import (
	"runtime/debug"
	"testing"
)

func TestTheCommitOfEachKindOfBuild(t *testing.T) {
	const full, short = "0123456789abcdef0123456789abcdef01234567", "0123456789ab"
	built := func(module string, settings ...debug.BuildSetting) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Version: module}, Settings: settings}
	}
	revision, changed := debug.BuildSetting{Key: "vcs.revision", Value: full}, debug.BuildSetting{Key: "vcs.modified", Value: "true"}
	for name, c := range map[string]struct {
		stamp    string
		build    *debug.BuildInfo
		commit   string
		modified bool
	}{
		"make":                       {full, built("(devel)"), full, false},
		"make with changes":          {full + "+modified", built("(devel)"), full, true},
		"go install in a clone":      {"", built("v0.0.0-20260101000000-"+short, revision), full, false},
		"go install with changes":    {"", built("v0.0.0-20260101000000-"+short+"+dirty", revision, changed), full, true},
		"go install of a commit":     {"", built("v0.1.1-0.20260101000000-" + short), short, false},
		"go install of a tag":        {"", built("v0.1.0"), "", false},
		"no git, or -buildvcs=false": {"", built("(devel)"), "", false},
		"no record of the build":     {"", nil, "", false},
	} {
		if commit, modified := commitOf(c.stamp, c.build); commit != c.commit || modified != c.modified {
			t.Errorf("%s: %q, %t; want %q, %t", name, commit, modified, c.commit, c.modified)
		}
	}
}
