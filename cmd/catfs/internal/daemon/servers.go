package daemon

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/internal/database"
	"github.com/catfs/catfs/internal/icebergrest"
	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/internal/secret"
	"github.com/catfs/catfs/warehouse"
)

// server returns one of the catalog's servers. Its name is for messages, and the same name gives the same server.
func (e *entry) server(name string) *remote.Server {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.servers[name] == nil {
		e.servers[name] = e.daemon.poller.Server(name, e.Timeout)
	}
	if e.isRetired {
		e.servers[name].Retire()
	}
	return e.servers[name]
}

func (e *entry) stopPolling() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.isRetired = true
	for _, server := range e.servers {
		server.Retire()
	}
}

func (e *entry) allServers() []*remote.Server {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Values(e.servers))
}

func (e *entry) requests() (count uint64) {
	for _, server := range e.allServers() {
		count += server.Requests()
	}
	return count
}

// isPolled reports whether the catalog is on a server, or has read from one.
func (e *entry) isPolled() bool {
	return serverAddress(e.Catalog) != "" || slices.ContainsFunc(e.Dirs(), warehouse.IsObject) || len(e.allServers()) > 0
}

// poll asks a catalog's servers again, or with no name, all servers.
func (d *Daemon) poll(ctx context.Context, catalogName string) error {
	if catalogName == "" {
		return d.poller.Sync(ctx)
	}
	if e := d.state.Load().entries[catalogName]; e != nil {
		for _, server := range e.allServers() {
			server.Sync(ctx)
		}
	}
	return ctx.Err()
}

// serverAddress returns where a catalog's servers are, with no secret. It is empty if there are none.
func serverAddress(c config.Catalog) string {
	addresses := []string{strings.Join(c.Metastores, ","), strings.Join(c.Iceberg.Metastores, ",")}
	for _, url := range []string{c.JDBC.URL, c.Iceberg.Server.URL} {
		address, _, _ := strings.Cut(secret.Value("", url), "?")
		addresses = append(addresses, address)
	}
	if uri := c.Iceberg.REST.URI; uri != "" {
		addresses = append(addresses, icebergrest.Address(uri))
	}
	return strings.Join(slices.Compact(slices.DeleteFunc(addresses, func(a string) bool { return a == "" })), " and ")
}

// checkDatabase finds, without a connection, what would keep a catalog's database from being reached.
func checkDatabase(c config.Catalog) error {
	for _, given := range []config.JDBC{c.JDBC, c.Iceberg.Server} {
		if given.URL != "" {
			_, err := database.Parse(database.Config{URL: given.URL, User: given.User, Password: given.Password, Properties: given.Properties})
			return err
		}
	}
	return nil
}

func faultText(err error) string {
	if err == nil {
		return ""
	}
	return secret.URLs(err.Error())
}
