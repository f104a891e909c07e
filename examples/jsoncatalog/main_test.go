package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// buildOutside builds the example as a module of its own, which can import no internal package.
func buildOutside(t *testing.T) string {
	dir := t.TempDir()
	build := exec.CommandContext(t.Context(), "sh", "-ec", `top=$(cd ../.. && pwd)
		cp main.go catalog.go "$top/go.mod" "$top/go.sum" "$0"; cd "$0"
		go mod edit -module example.com/own -require github.com/catfs/catfs@v0.0.0 -replace "github.com/catfs/catfs=$top"
		GOWORK=off go build -buildvcs=false -ldflags=-w -o own`, dir)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return dir + "/own"
}

func TestItMountsFromAModuleOfItsOwn(t *testing.T) {
	program, dir := buildOutside(t), t.TempDir()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	sh := func(script string) string {
		command := exec.CommandContext(ctx, "sh", "-c", script)
		command.Dir, command.Env = dir, append(os.Environ(), "LC_ALL=C")
		output, _ := command.CombinedOutput()
		return strings.Join(strings.Fields(string(output)), " ")
	}
	comesToShow := func(script, want string) {
		t.Helper()
		for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
			if got := sh(script); got == want {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("%s\ngave %q\nwant %q", script, got, want)
			}
		}
	}
	sh(`mkdir -p tmp data/x/dt=1 data/y; echo '{"id":1}' > data/x/dt=1/a.json; touch data/x/_SUCCESS; echo '{"id":2}' > data/y/b.json
		echo '{"sales": {"orders": "x", "outside": "../tmp"}}' > data/catalog.json`)

	server := exec.CommandContext(ctx, program, "data/catalog.json", "mnt")
	var said strings.Builder
	server.Dir, server.Env, server.Stderr = dir, append(os.Environ(), "TMPDIR="+filepath.Join(dir, "tmp")), &said
	server.Cancel = func() error { return server.Process.Signal(syscall.SIGTERM) }
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { cancel(); _ = server.Wait() }()

	comesToShow(`cd mnt/mine/sales; find orders; cat orders/.meta/rows.csv`, "orders orders/dt=1 orders/dt=1/a.json id,dt 1,1")
	comesToShow(`cd mnt/mine/sales; ls outside 2>&1 | grep -o 'Permission denied'; rm orders/dt=1/a.json 2>&1 | grep -o Read-only; ls new 2>&1 | grep -o 'No such'`,
		"Permission denied Read-only No such")
	comesToShow(`grep -c '"orders"' mnt/.meta/duckdb.sql | sed 's/^[1-9].*/declared/'`, "declared")

	sh(`cp data/y/b.json data/x/dt=1/`)
	comesToShow(`ls mnt/mine/sales/orders/dt=1`, "a.json b.json")
	sh(`echo '{"sales": {"orders": "y", "new": "x"}}' > data/catalog.json`)
	comesToShow(`cd mnt/mine/sales; find * -type f | sort`, "new/dt=1/a.json new/dt=1/b.json orders/b.json")
	sh(`cp data/catalog.json good; echo '{"sales' > data/catalog.json`)
	comesToShow(`ls mnt/mine/sales 2>&1 | grep -o 'Input/output error'`, "Input/output error")
	sh(`cp good data/catalog.json`)
	comesToShow(`ls mnt/mine/sales`, "new orders")

	_ = server.Process.Signal(syscall.SIGTERM)
	if err := server.Wait(); err != nil || !strings.Contains(said.String(), "unexpected end of JSON") && !strings.Contains(said.String(), "invalid character") {
		t.Errorf("it ended with %v, and should have said why the catalog failed:\n%s", err, &said)
	}
	comesToShow(`find mnt tmp`, "mnt tmp")
}
