package tests

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

// trial runs random operations on a mount and on the model.
type trial struct {
	*lake
	random *rand.Rand
	model  model
	tags   map[string]model // by path
	steps  []string
}

func TestRandomOperationsAgreeWithTheModel(t *testing.T) {
	for i, conf := range []string{"cache.ttl=5m", "cache.ttl=5m", "cache.max_size=0", "mount.kernel_cache=false"} {
		t.Run(fmt.Sprint(i, conf), func(t *testing.T) {
			tr := &trial{lake: newLake(t).mount("layout=plain", conf), random: rand.New(rand.NewPCG(*seed, uint64(i))), model: model{}, tags: map[string]model{}}
			for step := range 8 * *rounds {
				if tr.step(); step%4 == 0 {
					tr.compare()
				}
			}
			tr.compare()
		})
	}
}

func (tr *trial) step() {
	o := tr.model.someOperation(tr.random, len(tr.steps))
	tr.steps = append(tr.steps, fmt.Sprint(o))
	switch o.verb {
	case "tag":
		if table := strings.Join(strings.Split(o.path+"/t", "/")[:2], "/"); tr.model.has(table) {
			tag := fmt.Sprint(table, "@t", len(tr.steps))
			must(tr.T, os.Mkdir(tr.at(tag), 0o755))
			tr.tags[tag] = tr.model.listedFiles(table)
		}
	case "behind":
		if o.changeBehind(tr.model, tr.lake, tr.disk) {
			tr.ok("sync")
		}
	default:
		got, want := o.call(tr.at), o.apply(tr.model)
		if got != want {
			tr.fail("got %v; want %v", got, want)
		}
		for tag, files := range maps.Clone(tr.tags) {
			if o.verb == "rename" && want == 0 && o.path != o.other && (isBelow(o.path, tag) || strings.HasPrefix(tag, o.path+"@")) {
				tr.tags[o.other+tag[len(o.path):]] = files
			}
		}
	}
	maps.DeleteFunc(tr.tags, func(tag string, _ model) bool { return !tr.model.has(strings.Split(tag, "@")[0]) })
}

func (tr *trial) fail(format string, args ...any) {
	tr.Helper()
	tr.Fatalf("seed %d: %s\nafter %d steps, the last of them:\n%s\n%s", *seed, fmt.Sprintf(format, args...),
		len(tr.steps), strings.Join(tr.steps[max(len(tr.steps)-12, 0):], "\n"), tr.errorsLog())
}

// compare does not wait: a change through the mount is visible when its call returns.
func (tr *trial) compare() {
	if err := tr.model.check(tr.at); err != nil {
		tr.fail("%v", err)
	}
	for tag, want := range tr.tags {
		names, err := find(tr.at(tag))
		got := model{}
		for _, name := range names {
			got[name] = tr.read(tr.at(tag + "/" + name))
		}
		if err != nil || !maps.Equal(got, want) {
			tr.fail("%s holds %q, %v; want %q", tag, got, err, want)
		}
	}
}
