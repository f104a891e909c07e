// Package version says which catfs this is.
package version

import (
	_ "embed"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/catfs/catfs/internal/storeformat"
)

//go:embed VERSION
var number string

// stamp is the commit, with "+modified" after it if the checkout had changes. The Makefile sets
// it, since Go records nothing under -buildvcs=false or in a git worktree.
var stamp string

// Info describes a build.
type Info struct {
	Version string `json:"version"`
	// Commit is empty if the build did not record one.
	Commit      string `json:"commit"`
	Modified    bool   `json:"modified"`
	Go          string `json:"go"`
	Platform    string `json:"platform"`
	StoreFormat int    `json:"store_format"`
}

// Current describes this program.
func Current() Info {
	info := Info{Version: strings.TrimSpace(number), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH, StoreFormat: storeformat.Current}
	build, _ := debug.ReadBuildInfo()
	info.Commit, info.Modified = commitOf(stamp, build)
	return info
}

// pseudoVersion matches what Go calls a commit that has no tag.
var pseudoVersion = regexp.MustCompile(`[.-]\d{14}-([0-9a-f]{12})$`)

func commitOf(stamp string, build *debug.BuildInfo) (commit string, modified bool) {
	if stamp != "" || build == nil {
		return strings.CutSuffix(stamp, "+modified")
	}
	if match := pseudoVersion.FindStringSubmatch(build.Main.Version); match != nil { // all that `go install MODULE@COMMIT` records
		commit = match[1]
	}
	for _, setting := range build.Settings {
		switch setting.Key {
		case "vcs.revision":
			commit = setting.Value
		case "vcs.modified":
			modified = setting.Value == "true"
		}
	}
	return commit, modified
}
