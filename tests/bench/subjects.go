package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/catfs/catfs/internal/fusemount"
)

// The subjects of a measurement.
const (
	raw           = "raw"
	catfs         = "catfs"
	noPassthrough = "catfs, no passthrough"
	bindfs        = "bindfs"
	rclone        = "rclone"
)

// mounted is one way to see the warehouse.
type mounted struct {
	// dir holds the tables.
	dir        string
	mountpoint string
	// cache, if set, is removed with the mount.
	cache string
}

// installed leaves out the peers that this machine lacks, and says so.
func installed(subjects ...string) (found []string) {
	for _, subject := range subjects {
		if _, err := exec.LookPath(subject); err != nil && (subject == bindfs || subject == rclone) {
			fmt.Printf("  (%s is not installed: sudo apt-get install %[1]s)\n", subject)
			continue
		}
		found = append(found, subject)
	}
	return found
}

// mount mounts a subject with its default settings, and catfs with those of conf.
func (b *bench) mount(subject string, conf ...string) (*mounted, error) {
	if subject == raw {
		return &mounted{dir: b.data.root}, nil
	}
	point, err := os.MkdirTemp(b.dir, "mnt")
	if err != nil {
		return nil, err
	}
	m := &mounted{dir: point, mountpoint: point}
	var args []string
	switch subject {
	case bindfs:
		args = []string{"bindfs", "--no-allow-other", "-r", b.data.root, point}
	case rclone:
		args = []string{"rclone", "mount", "--config", "", "--read-only", "--daemon", b.data.root, point}
	default:
		m.dir = filepath.Join(point, "spark_catalog/default")
		args = []string{b.catfs, "mount", "--conf", fmt.Sprint("mount.passthrough=", subject == catfs), b.data.root, point}
		for _, setting := range conf {
			args = append(args, "--conf", setting)
		}
	}
	if output, err := exec.CommandContext(b.ctx, args[0], args[1:]...).CombinedOutput(); err != nil {
		_ = os.Remove(point)
		return nil, fmt.Errorf("%q: %w: %s", args, err, output)
	}
	return m, nil
}

func (m *mounted) close() {
	if m.mountpoint == "" {
		return
	}
	if err := fusemount.Unmount(m.mountpoint, true); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
	}
	_, _ = os.Remove(m.mountpoint), os.RemoveAll(m.cache)
}

func (b *bench) passthroughAllowed() (bool, error) {
	m, err := b.mount(catfs)
	if err != nil {
		return false, err
	}
	defer m.close()
	s, err := m.status()
	return s.Kernel.Passthrough, err
}

type status struct {
	PID    int
	Kernel struct {
		Passthrough bool
		Inodes      int
	}
	Catalogs []struct{ Requests int }
}

func (m *mounted) status() (s status, _ error) {
	text, err := os.ReadFile(filepath.Join(m.mountpoint, ".meta/status.json"))
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	return s, err
}

// requests counts the calls that the mount has made to servers.
func (m *mounted) requests() (count int, _ error) {
	s, err := m.status()
	for _, c := range s.Catalogs {
		count += c.Requests
	}
	return count, err
}
