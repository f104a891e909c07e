//go:build servers

package tests

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/catfs/catfs/tests/servers"
)

// asTOML turns settings of --conf into lines of the file.
func asTOML(conf []string) (lines []string) {
	for _, setting := range conf {
		key, value, _ := strings.Cut(setting, "=")
		lines = append(lines, fmt.Sprintf("%s = %q", key, value))
	}
	return lines
}

func (l *lake) sockets() (count int) {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", l.daemon.Process.Pid))
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, "socket:") {
			count++
		}
	}
	return count
}

func TestServerConnectionsEndWithTheirCatalog(t *testing.T) {
	for _, kind := range []servers.Kind{servers.Hive2, servers.Postgres} {
		t.Run(string(kind), func(t *testing.T) {
			server, catalogs, l := servers.Shared(t, kind), servedCatalogs[kind], newLake(t)
			l.fillServed(server, catalogs)
			poll := fmt.Sprintf("cache.poll = %q", outagePoll)
			before := l.mountConfigured(poll).sockets()
			for round := range 3 {
				l.configure(asTOML(l.servedConf(server.Address(), time.Minute+time.Duration(round), catalogs))...)
				l.wantText(l.ok("reload"), catalogs[0].name)
				for _, c := range catalogs {
					if files, err := find(c.namespace(l) + "/t"); err != nil || len(files) != c.files {
						t.Errorf("%s lists %q, %v", c.name, files, err)
					}
				}
			}
			if l.sockets() <= before {
				t.Error("no connection is open")
			}
			l.configure(poll)
			l.ok("reload")
			l.eventually("the connections to close", func() bool { return l.sockets() == before })
		})
	}
}

func TestServerS3KeysChangeWithAReload(t *testing.T) {
	l := newS3Lake(t).add("t/f")
	withKey := func(secretKey string) []string {
		return asTOML(s3Conf("", l.proxy.URL(), servers.AccessKey, secretKey))
	}
	l.configure(withKey("expired")...)
	daemon := l.daemonOn(l.bucket.Location("wh"))
	daemon.Args = append(daemon.Args, "--config", "lake.toml")
	l.serve(daemon)
	l.shFails("ls default/t", "")
	l.reload("changed spark_catalog", withKey(servers.SecretKey)...)
	l.wantNames(l.table("t"), "f")
	file, err := os.Open(l.table("t/f"))
	must(t, err)
	defer func() { _ = file.Close() }()

	l.reload("changed spark_catalog", withKey("revoked")...)
	l.shFails("ls default/t", "")
	if content, err := io.ReadAll(file); err != nil || !slices.Equal(content, parquetFile(t, "id")) {
		t.Errorf("a file that was open reads %d bytes, %v", len(content), err)
	}
}
