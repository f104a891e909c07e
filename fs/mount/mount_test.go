package mount

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/catalog/catalogtest"
	"github.com/catfs/catfs/internal/remote"
)

func TestPollingKeepsTheContract(t *testing.T) {
	catalogtest.Run(t, catalogtest.BackEnd{NestedNamespaces: true, AnyNames: true, TrackedPartitions: true,
		Open: func(t *testing.T, model *catalogtest.Model) catalog.Catalog {
			for i := range model.Tables {
				model.Tables[i].Kind, model.Tables[i].Location = catalog.External, "/"+model.Tables[i].ID.String()
			}
			poller := remote.NewPoller(time.Minute)
			t.Cleanup(poller.Close)
			return polled{model, poller.Server("the model", 0)}
		}})
}

// changing has one tracked table, one view and one function, which all show the same word.
type changing struct {
	*catalogtest.Model
	dir  string
	word atomic.Value
}

func (c *changing) ListPartitions(_ context.Context, _ catalog.Identifier, match catalog.PartitionSpec) ([]catalog.Partition, error) {
	spec := catalog.PartitionSpec{{Column: "k", Value: c.word.Load().(string)}}
	if !spec.Has(match) {
		return nil, nil
	}
	return []catalog.Partition{{Spec: spec, Location: c.dir + "/elsewhere"}}, nil
}

func (c *changing) Views() catalog.Definitions[catalog.View] {
	return single[catalog.View]{missing: catalog.ErrNoSuchView, load: func() catalog.View { return catalog.View{SQL: c.word.Load().(string)} }}
}

func (c *changing) Functions() catalog.Definitions[catalog.Function] {
	return single[catalog.Function]{missing: catalog.ErrNoSuchFunction, load: func() catalog.Function { return catalog.Function{Class: c.word.Load().(string)} }}
}

type single[T catalog.Definition] struct {
	catalog.Definitions[T]
	missing error
	load    func() T
}

func (single[T]) List(context.Context, catalog.Namespace) ([]string, error) {
	return []string{"d"}, nil
}

func (s single[T]) Load(_ context.Context, id catalog.Identifier) (definition T, _ error) {
	if id.Name != "d" {
		return definition, s.missing
	}
	return s.load(), nil
}

// start returns a mount, and the directory that holds it as mnt.
func start(t *testing.T) (*Server, *changing, string) {
	dir := t.TempDir()
	c := &changing{dir: t.TempDir(), Model: &catalogtest.Model{Namespaces: []catalog.Namespace{{"n"}}}}
	c.Tables = []catalogtest.ModelTable{{ID: catalog.Identifier{Namespace: c.Namespaces[0], Name: "t"}, Table: catalog.Table{
		Kind: catalog.External, Location: c.dir, TracksPartitions: true, PartitionColumns: []catalog.Column{{Name: "k", Type: "string"}},
	}}}
	c.word.Store("one")
	s, err := Start(dir+"/mnt", Options{Catalogs: map[string]catalog.Catalog{"c": c}, Roots: []string{c.dir}, Poll: 20 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s, c, dir
}

// awaitOutput runs a script until it prints some words. It changes directory itself, as this process must not enter the mount.
func awaitOutput(t *testing.T, dir, script, want string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	var got string
	for ; got != want && ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if output, _ := exec.CommandContext(ctx, "sh", "-c", `cd "$0"; `+script, dir).CombinedOutput(); ctx.Err() == nil {
			got = strings.Join(strings.Fields(string(output)), " ")
		}
	}
	if got != want {
		t.Fatalf("%s\ngave %q\nwant %q", script, got, want)
	}
}

func TestPartitionsViewsAndFunctionsStayFresh(t *testing.T) {
	_, c, dir := start(t)
	const script = `cd mnt/c/n; ls . t; cat d.sql; echo; grep class .meta/functions/d.toml`
	awaitOutput(t, dir, script, `.: d.sql t t: k=one one class = "one"`)
	c.word.Store("two")
	awaitOutput(t, dir, script, `.: d.sql t t: k=two two class = "two"`)
}

func TestCloseDetachesAMountInUse(t *testing.T) {
	s, _, dir := start(t)
	user := exec.CommandContext(t.Context(), "sh", "-c", `cd "$0/mnt/c" && touch "$0/inside" && exec sleep 60`, dir)
	if err := user.Start(); err != nil {
		t.Fatal(err)
	}
	awaitOutput(t, dir, "ls", "inside mnt")
	if err := errors.Join(s.Close(), s.Close()); err != nil {
		t.Error(err)
	}
	awaitOutput(t, dir, "find mnt", "mnt")
	_, _ = user.Process.Kill(), user.Wait()
	select {
	case <-s.Done():
	case <-time.After(20 * time.Second):
		t.Error("the mount is still served after its last user has gone")
	}
}

func TestBadOptionsAreExplained(t *testing.T) {
	dir, scratch := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", scratch)
	one := func(name string, c catalog.Catalog) map[string]catalog.Catalog {
		return map[string]catalog.Catalog{name: c}
	}
	good, roots := one("c", &catalogtest.Model{}), []string{dir}
	if err := os.MkdirAll(dir+"/full/child", 0o755); err != nil {
		t.Fatal(err)
	}
	for words, c := range map[string]struct {
		mountpoint string
		options    Options
	}{
		"set the options":    {"mnt", Options{Catalogs: good}},
		"an empty directory": {"full", Options{Catalogs: good, Roots: roots}},
		"is nil":             {"mnt", Options{Catalogs: one("c", nil), Roots: roots}},
		"no dot":             {"mnt", Options{Catalogs: one("a.b", good["c"]), Roots: roots}},
		"network filesystem": {"mnt", Options{Catalogs: good, Roots: []string{"s3://bucket"}}},
		"above zero":         {"mnt", Options{Catalogs: good, Roots: roots, Poll: -1}},
	} {
		s, err := Start(filepath.Join(dir, c.mountpoint), c.options)
		if err == nil {
			err = s.Close()
		}
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%v; want %q", err, words)
		}
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("a mount that failed left %v", left)
	}
}
