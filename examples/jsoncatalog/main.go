// Jsoncatalog mounts a catalog that is one JSON file, of namespaces, their tables and the directory of each:
//
//	{"sales": {"orders": "exports/orders", "customers": "crm/v2"}}
//
// The directories are relative to the file, which may be edited while it is mounted.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/fs/mount"
	"github.com/catfs/catfs/indexer"
	"github.com/catfs/catfs/indexer/delta"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: jsoncatalog FILE MOUNTPOINT")
	}
	if err := serve(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func serve(file, mountpoint string) error {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	file, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	server, err := mount.Start(mountpoint, mount.Options{
		Catalogs: map[string]catalog.Catalog{"mine": jsonCatalog{file}},
		Roots:    []string{filepath.Dir(file)},
		Formats:  []indexer.Format{delta.Format()},
		Poll:     500 * time.Millisecond,
	})
	if err != nil {
		return err
	}
	log.Printf("mounted at %s; Ctrl-C unmounts", mountpoint)
	select {
	case <-interrupted.Done():
	case <-server.Done():
	}
	return server.Close()
}
