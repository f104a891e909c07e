// Package monitor serves a mount's Prometheus metrics and Go's profiler over HTTP.
package monitor

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/catfs/catfs/cmd/catfs/internal/control"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
)

// Endpoints are the ports of one mount.
type Endpoints struct {
	// Metrics and Pprof are the addresses that were bound, or empty.
	Metrics, Pprof string

	metrics, pprof *endpoint
	all            []*endpoint
}

type endpoint struct {
	listener net.Listener
	routes   *http.ServeMux
	server   *http.Server
}

// Listen binds the addresses that are not empty. It comes before the mount, which a port in use should stop. Close must follow.
func Listen(metrics, profiler string, log *slog.Logger) (_ *Endpoints, err error) {
	e := &Endpoints{}
	if e.metrics, e.Metrics, err = e.bind("metrics.listen", metrics, log); err != nil {
		return nil, err
	}
	if profiler == metrics && !strings.HasSuffix(profiler, ":0") {
		e.pprof, e.Pprof = e.metrics, e.Metrics
	} else if e.pprof, e.Pprof, err = e.bind("pprof.listen", profiler, log); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *Endpoints) bind(key, address string, log *slog.Logger) (_ *endpoint, bound string, _ error) {
	if address == "" {
		return nil, "", nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w: choose another address, or the port 0 for any that is free", key, err)
	}
	routes := http.NewServeMux()
	added := &endpoint{listener, routes, &http.Server{
		Handler: routes, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}}
	e.all = append(e.all, added)
	return added, listener.Addr().String(), nil
}

// Serve starts to answer.
func (e *Endpoints) Serve(status func() *control.Status) {
	if e.metrics != nil {
		registry := prometheus.NewRegistry()
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), statusCollector(status))
		e.metrics.routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	}
	if e.pprof != nil {
		// Not cmdline, which would show the secrets that ps does not.
		for path, handler := range map[string]http.HandlerFunc{"": pprof.Index, "profile": pprof.Profile, "symbol": pprof.Symbol, "trace": pprof.Trace} {
			e.pprof.routes.Handle("/debug/pprof/"+path, handler)
		}
	}
	for _, one := range e.all {
		go func() { _ = one.server.Serve(one.listener) }() // it returns only once it is closed
	}
}

// Close frees the ports.
func (e *Endpoints) Close() {
	for _, one := range e.all {
		_, _ = one.server.Close(), one.listener.Close()
	}
}
