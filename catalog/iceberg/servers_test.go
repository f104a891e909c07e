//go:build servers

package iceberg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/catalog/catalogtest"
	"github.com/catfs/catfs/catalog/embedded"
	hivecatalog "github.com/catfs/catfs/catalog/hive"
	"github.com/catfs/catfs/internal/delegating"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/tests/servers"
)

func TestServerConformance(t *testing.T) {
	for _, kind := range allKinds {
		t.Run(string(kind), func(t *testing.T) {
			catalogtest.Run(t, catalogtest.BackEnd{NestedNamespaces: kind == servers.Postgres, Open: func(t *testing.T, model *catalogtest.Model) catalog.Catalog {
				return fill(t, newSite(t, kind).open(), model, func(int) string { return "" })
			}})
			catalogtest.RunWrites(t, catalogtest.Limits{Iceberg: true, FixedNamespaces: kind != servers.Postgres}, func(t *testing.T) (catalogtest.Writable, string) {
				s := newSite(t, kind)
				return s.open(), s.outside
			})
		})
	}
}

func TestServerConformanceBesidePlainTables(t *testing.T) {
	joins := map[servers.Kind]func(s *site) catalogtest.Writable{
		servers.Postgres: func(s *site) catalogtest.Writable {
			s.options.Warehouse = filepath.Dir(s.outside) + "/wh"
			builtIn, err := embedded.Open(s.Context(), s.options.Trash, embedded.Spark)
			must(s.T, err)
			return delegating.Wrap(builtIn, s.open())
		},
		servers.Hive4: func(s *site) catalogtest.Writable {
			c := s.open()
			builtIn, err := hivecatalog.Open(s.Context(), hivecatalog.Options{Client: c.options.Metastore, Trash: c.Trash()})
			must(s.T, err)
			return delegating.Share(builtIn, c)
		},
	}
	for kind, join := range joins {
		t.Run(string(kind), func(t *testing.T) {
			catalogtest.Run(t, catalogtest.BackEnd{Open: func(t *testing.T, model *catalogtest.Model) catalog.Catalog {
				return fill(t, join(newSite(t, kind)), model, func(i int) string { return []string{catalog.Iceberg, "parquet"}[i%2] })
			}})
		})
	}
}

func (s *site) race() {
	const mounts, each = 3, 2
	s.withOrders()
	var writers sync.WaitGroup
	for i := range mounts {
		c := s.open()
		writers.Go(func() {
			for j := range each {
				if err := errors.Join(appendRow(s.Context(), c), c.AlterTable(s.Context(), orders, catalog.SetProperty(fmt.Sprint("k", i, j), "v"))); err != nil {
					s.Error(err)
				}
			}
		})
	}
	writers.Wait()
	s.wantRows(mounts * each)
	table := s.load(orders)
	written, _ := filepath.Glob(table.Location + "/metadata/*.metadata.json")
	if len(table.Properties) != mounts*each || len(written) != 1+2*mounts*each {
		s.Errorf("after %d commits of each kind there are the properties %v, and %d metadata files", mounts*each, table.Properties, len(written))
	}
}

func TestServerLosesNoRacingCommit(t *testing.T) {
	onEach(t, (*site).race, allKinds...)
	t.Run("no locks", func(t *testing.T) {
		onEach(t, func(s *site) {
			s.options.NoLocks = true
			s.holdLock() // which would stop whoever asked for it
			s.race()
		}, metastores...)
	})
}

func TestServerRestoresANamespace(t *testing.T) {
	onEach(t, func(s *site) {
		c, ctx := s.withOrders(), s.Context()
		must(s.T, errors.Join(appendRow(ctx, c), c.AlterNamespace(ctx, sales, catalog.SetProperty("team", "ops")), c.DropNamespace(ctx, sales, true)))
		items := s.trashed(c)
		must(s.T, c.RestoreNamespace(ctx, sales, items[1]))
		must(s.T, c.CreateTable(ctx, orders, catalog.Table{Location: s.outside + "/new"}))
		wantError(s.T, c.RestoreTable(ctx, orders, items[0]), catalog.ErrExists, "")
		must(s.T, c.DropTable(ctx, orders))
		must(s.T, c.RestoreTable(ctx, orders, items[0]))
		s.wantRows(1)
		if info, err := c.LoadNamespace(ctx, sales); info.Properties["team"] != "ops" {
			s.Errorf("the namespace is %+v, %v", info, err)
		}
	}, allKinds...)
}

func TestServerChecksALostReply(t *testing.T) {
	onEach(t, func(s *site) {
		s.withOrders()
		proxy, ctx := servers.NewProxy(s, s.server.Address()), s.Context()
		c, moved := s.openAt(proxy.Address(), s.remote(time.Hour, timeout)), catalog.Identifier{Namespace: sales, Name: "moved"}
		losing := func(request string, change func() error) {
			s.Helper()
			if s.kind == servers.Postgres {
				request = "commit\x00"
			}
			proxy.Once(servers.Lose, request)
			if must(s.T, change()); proxy.IsArmed() {
				s.Fatalf("no %q was sent", request)
			}
		}
		requests := []string{"alter_table", "\x04lock", "\x06unlock"}
		for _, request := range requests {
			losing(request, func() error { return appendRow(ctx, c) })
		}
		losing("alter_table", func() error { return c.RenameTable(ctx, orders, moved) })
		location := s.load(moved).Location
		losing("drop_table", func() error { return c.DropTable(ctx, moved) })
		if _, err := os.Stat(location); err == nil || len(s.trashed(c)) != 1 {
			s.Fatalf("after the drop, %s is there still, or the trash has %v", location, s.trashed(c))
		}
		losing("create_table", func() error { return c.RestoreTable(ctx, orders, s.trashed(c)[0]) })
		s.wantRows(int64(len(requests)))
		losing("create_table", func() error { return c.CreateTable(ctx, moved, catalog.Table{}) })
		if s.load(moved).ID == "" {
			s.Error("the new table's metadata is gone")
		}
		s.wantNoLocks()
	}, allKinds...)
}

func TestServerKeepsTheFilesOfACommitThatNobodyCanCheck(t *testing.T) {
	onEach(t, func(s *site) {
		must(s.T, appendRow(s.Context(), s.withOrders()))
		beyond := servers.NewProxy(s, s.server.Address())
		proxy := servers.NewProxy(s, beyond.Address())
		request, patience := "alter_table", timeout
		if s.kind == servers.Postgres {
			request, patience = "commit\x00", 3*time.Second // for which it keeps asking
		}
		c, before := s.openAt(proxy.Address(), s.remote(time.Hour, patience)), s.load(orders).Metadata
		proxy.Once(servers.Hang, request)
		done := make(chan error, 1)
		go func() { done <- appendRow(s.Context(), c) }()
		s.awaitCommit(before)
		beyond.Set(servers.Lose)
		proxy.Set(servers.Lose)
		wantError(s.T, <-done, errUnknown, "look before you")
		beyond.Set(servers.None)
		proxy.Set(servers.None)
		s.wantRows(2)
		s.wantNoLocks()
	}, servers.Postgres, servers.Hive4)
}

func TestServerTellsOnlyThoseWhoseAnswerChanged(t *testing.T) {
	onEach(t, func(s *site) {
		engine, other := s.withOrders(), catalog.Identifier{Namespace: sales, Name: "other"}
		must(s.T, engine.CreateTable(s.Context(), other, catalog.Table{}))
		server := s.remote(poll, timeout)
		c := s.openAt(s.server.Address(), server)
		watch := func(read func(context.Context) error) *atomic.Int32 {
			calls := new(atomic.Int32)
			interest := remote.NewInterest(func() { calls.Add(1) })
			s.Cleanup(interest.Close)
			must(s.T, read(interest.Context(s.Context())))
			return calls
		}
		loading := func(id catalog.Identifier) func(context.Context) error {
			return func(ctx context.Context) error {
				_, err := c.LoadTable(ctx, id)
				return err
			}
		}
		ofOrders, ofOther, ofNames := watch(loading(orders)), watch(loading(other)), watch(func(ctx context.Context) error { return c.FindTable(ctx, orders) })
		must(s.T, appendRow(s.Context(), engine))
		eventually(s.T, "the commit is seen", func() bool { return ofOrders.Load() > 0 })
		awaitPolls := func() {
			asked := server.Requests()
			eventually(s.T, "all is polled again", func() bool { return server.Requests() > asked+12 })
		}
		awaitPolls() // a metastore may show a commit in two steps
		ofOrders.Store(0)
		if awaitPolls(); ofOrders.Load() != 0 || ofOther.Load() != 0 || ofNames.Load() != 0 {
			s.Errorf("with no change of theirs, the table was told %d times more, another %d, and the namespace %d", ofOrders.Load(), ofOther.Load(), ofNames.Load())
		}
		must(s.T, engine.DropTable(s.Context(), other))
		eventually(s.T, "the drop is seen", func() bool { return ofOther.Load() > 0 && ofNames.Load() > 0 })
	}, allKinds...)
}

func TestServerThatFailsIsNeverAnEmptyCatalog(t *testing.T) {
	onEach(t, func(s *site) {
		s.withOrders()
		proxy, ctx := servers.NewProxy(s, s.server.Address()), remote.Uncached(s.Context())
		proxy.Set(servers.Lose)
		c := s.openAt(proxy.Address(), s.remote(time.Hour, timeout))
		_, listErr := c.ListTables(ctx, sales)
		_, loadErr := c.LoadTable(ctx, orders)
		_, viewErr := c.Views().Load(ctx, orders)
		for _, err := range []error{listErr, loadErr, viewErr, c.FindTable(ctx, orders), c.DropTable(ctx, orders), appendRow(ctx, c)} {
			if !errors.Is(err, remote.ErrUnavailable) || catalog.IsNotFound(err) {
				s.Errorf("got %v; want that the server is unavailable", err)
			}
		}
		proxy.Set(servers.None)
		must(s.T, c.FindTable(ctx, orders))
	}, servers.Postgres, servers.Hive4)
}
