package tests

import (
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
)

// operationsJSON is the part of the status that is for operators.
type operationsJSON struct {
	Metrics, Pprof string
	Log            struct {
		Level, Format, File string
		Warnings, Errors    int
	}
	Reloads struct {
		Succeeded, Failed int
		Error             string
		NeedsRemount      []string `json:"needs_remount"`
	}
}

func (l *lake) operations() operationsJSON {
	return decode[operationsJSON](l.T, l.ok("status", "--json"))
}

func (l *lake) get(address, path string) (code int, body string) {
	l.Helper()
	request, err := http.NewRequestWithContext(l.ctx, http.MethodGet, "http://"+address+path, nil)
	must(l.T, err)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	must(l.T, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	must(l.T, err)
	return response.StatusCode, string(text)
}

// metric returns one sample, which is named with its labels.
func (l *lake) metric(name string) float64 {
	l.Helper()
	_, text := l.get(l.operations().Metrics, "/metrics")
	for line := range strings.Lines(text) {
		if number, found := strings.CutPrefix(line, name+" "); found {
			value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
			must(l.T, err)
			return value
		}
	}
	l.Fatalf("no %s in:\n%s", name, text)
	return 0
}

func TestMetricsFollowTheMount(t *testing.T) {
	l := newLake(t).add("t/f").mountWith("--metrics", "0")
	status := l.operations()
	if !strings.HasPrefix(status.Metrics, "127.0.0.1:") || status.Pprof != "" {
		t.Fatalf("%+v", status)
	}
	if code, _ := l.get(status.Metrics, "/debug/pprof/"); code != http.StatusNotFound {
		t.Errorf("the profiler is off, and answers %d", code)
	}
	const loaded, refused = `catfs_catalog_loaded{catalog="spark_catalog"}`, `catfs_log_records_total{level="warn"}`
	if l.metric(loaded) != 0 || l.metric(refused) != 0 {
		t.Error("an unused mount has loaded its catalog, or refused something")
	}
	l.wantFiles("t", "f")
	if os.Mkdir(l.point+"/new", 0o755) == nil || l.metric(refused) != 1 {
		t.Errorf("one refusal counts as %v", l.metric(refused))
	}
	for _, name := range []string{
		loaded, "go_goroutines", "process_open_fds", "go_memstats_heap_inuse_bytes", "catfs_cache_entries",
		"catfs_watched_directories", "catfs_kernel_inodes", `catfs_kernel_requests_total{operation="readdir"}`,
	} {
		if l.metric(name) <= 0 {
			t.Errorf("%s is %v", name, l.metric(name))
		}
	}
	l.wantText(l.ok("status"), "http://"+status.Metrics+"/metrics")
}

func TestTheProfilerIsApartAndKeepsSecrets(t *testing.T) {
	l := newLake(t).mount("pprof.listen=:0", "s3.access-key-id=id", "s3.secret-access-key=hunter2")
	status := l.operations()
	if !strings.HasPrefix(status.Pprof, "127.0.0.1:") || status.Metrics != "" {
		t.Fatalf("%+v", status)
	}
	_, stacks := l.get(status.Pprof, "/debug/pprof/goroutine?debug=1")
	l.wantText(stacks, "goroutine profile")
	for _, path := range []string{"/metrics", "/debug/pprof/cmdline"} {
		if code, text := l.get(status.Pprof, path); code != http.StatusNotFound {
			t.Errorf("%s answers %d: %s", path, code, text)
		}
	}
}

func TestPortsAreOffByDefaultAndCanBeShared(t *testing.T) {
	l := newLake(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := taken.Addr().String()
	l.fails(1, "metrics.listen: listen tcp "+address, "mount", "--metrics", address, l.warehouse, l.point)
	l.fails(2, "a port from 0 to 65535", "mount", "--pprof", "localhost", l.warehouse, l.point)
	if status := decode[operationsJSON](t, l.ok("mount", "--json", l.warehouse, l.point)); status.Metrics+status.Pprof != "" {
		t.Errorf("%+v", status)
	}
	l.ok("unmount", l.point)
	must(t, taken.Close())
	l.mountWith("--metrics", address, "--pprof", address)
	if code, _ := l.get(address, "/debug/pprof/"); code != http.StatusOK || l.metric("go_goroutines") == 0 {
		t.Errorf("the profiler answers %d", code)
	}
}
