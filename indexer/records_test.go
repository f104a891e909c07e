package indexer

import (
	"fmt"
	"log/slog"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/internal/export"
	"github.com/catfs/catfs/warehouse"
)

type namedFormat struct{ Format }

func (namedFormat) Name() string { return "named" }

type unreadSource struct{ export.Source }

func (unreadSource) Outdate() {}

func indexOf(t *testing.T, maxBytes int64) *Index {
	x, err := New(warehouse.NewLocal(nil, "/mnt"), Options{MaxBytes: maxBytes, Poll: time.Hour, PrivateDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)}, false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(x.Close)
	return x
}

func TestARecordKeepsNothingOfAnEvictedVersion(t *testing.T) {
	x := indexOf(t, 0)
	r := x.logs.get(x, &logRef{format: namedFormat{}, root: t.TempDir()})
	state := &[1000]int64{7}
	kept := weak.Make(state)
	r.keep(&version{versionDirs: &versionDirs{Version: &logged.Version{Number: &state[0]}, weight: 1}})
	r.hold.Stop()
	r.letGo()
	if runtime.GC(); kept.Value() != nil || *r.served != 7 {
		t.Errorf("the format's state is kept: %v; the version served is %d", kept.Value() != nil, *r.served)
	}
}

func TestTheRecordsOfTablesThatAreNoLongerReadGo(t *testing.T) {
	x := indexOf(t, 1<<20)
	read := func(table string, ago time.Duration) (*logRecord, *exportRecord) {
		log := x.logs.get(x, &logRef{format: namedFormat{}, root: table})
		rows := x.exports.get(x, &exportRef{source: unreadSource{}, place: table})
		log.used, rows.used = time.Now().Add(-ago), time.Now().Add(-ago)
		return log, rows
	}
	dailyLog, dailyRows := read("daily", 24*time.Hour)
	cached, _ := read("cached", 2*disuse)
	x.cache.Keep(cached.key.String(), &version{versionDirs: &versionDirs{weight: 1}})
	for i := range 10 * minSweep {
		read(fmt.Sprint("dropped", i), 2*disuse)
	}

	if logs, exports := len(x.logs.records), len(x.exports.records); max(logs, exports) > 2*minSweep {
		t.Errorf("there are %d records of logs and %d of exports", logs, exports)
	}
	if log, rows := read("daily", 0); log != dailyLog || rows != dailyRows {
		t.Error("a table that is in use lost its record")
	}
	if log, _ := read("cached", 0); log != cached {
		t.Error("a version in the cache lost its record")
	}
}

func TestTheOldPathsOfARemovedTableGo(t *testing.T) {
	dir := t.TempDir()
	for root, want := range map[string]bool{dir: true, dir + "/removed": false, dir + "/unmounted/table": true, "s3://bucket/table": true} {
		r := &logRecord{key: logKey{root: root}}
		r.remember(map[string]*LoggedFile{"old.parquet": {}}, nil, time.Now().Add(retention))
		r.sweep.Stop()
		r.letGo()
		if _, found := r.findRetired("old.parquet"); found != want {
			t.Errorf("%s: its old path is kept: %v", root, found)
		}
	}
}
