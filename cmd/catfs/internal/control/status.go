package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// StatusFile is the name of a Status in a mount's .meta directory.
const StatusFile = "status.json"

// Status is a mount's status.json. Its keys are part of catfs's interface.
type Status struct {
	Mountpoint     string          `json:"mountpoint"`
	PID            int             `json:"pid"`
	Started        time.Time       `json:"started"`
	Socket         string          `json:"socket"`
	DefaultCatalog string          `json:"default_catalog"`
	ReadOnly       bool            `json:"read_only"`
	AllowOther     bool            `json:"allow_other"`
	Trash          TrashStatus     `json:"trash"`
	Catalogs       []CatalogStatus `json:"catalogs"`
	Cache          CacheStatus     `json:"cache"`
	Derived        DerivedStatus   `json:"derived"`
	Watches        int             `json:"watches"`
	Polled         int             `json:"polled"`
	Overflows      uint64          `json:"overflows"`
	Kernel         KernelStatus    `json:"kernel"`
	Reloads        ReloadStatus    `json:"reloads"`
	Log            LogStatus       `json:"log"`
	// Metrics and Pprof are the addresses that were bound, or empty.
	Metrics  string   `json:"metrics"`
	Pprof    string   `json:"pprof"`
	Warnings []string `json:"warnings"`
}

// LogStatus describes the log. File is empty for stderr. The counts are of all records, whatever the level lets through.
type LogStatus struct {
	Level    string `json:"level"`
	Format   string `json:"format"`
	File     string `json:"file"`
	Warnings uint64 `json:"warnings"`
	Errors   uint64 `json:"errors"`
}

// CatalogStatus describes one catalog.
type CatalogStatus struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Warehouse string `json:"warehouse"`
	Layout    string `json:"layout"`
	Loaded    bool   `json:"loaded"`
	// Server says where a catalog on a server is, with no secret. Requests counts the calls to it.
	Server   string `json:"server,omitempty"`
	Polled   bool   `json:"polled"`
	Requests uint64 `json:"requests"`
	// Error says why the catalog cannot be entered, if its settings rule that out or it last failed to load.
	Error string `json:"error,omitempty"`
}

// CacheStatus describes the cache of listings. An entry is one directory.
type CacheStatus struct {
	Bytes       int64   `json:"bytes"`
	MaxBytes    int64   `json:"max_bytes"`
	Entries     int     `json:"entries"`
	Hits        uint64  `json:"hits"`
	Misses      uint64  `json:"misses"`
	Evictions   uint64  `json:"evictions"`
	TTLSeconds  float64 `json:"ttl_seconds"`
	PollSeconds float64 `json:"poll_seconds"`
}

// DerivedStatus describes the files that catfs makes from others. Made counts those of this mount, and Bytes is as of its last.
type DerivedStatus struct {
	Bytes    int64  `json:"bytes"`
	MaxBytes int64  `json:"max_bytes"`
	Made     uint64 `json:"made"`
}

// TrashStatus says how much the catalogs' trash holds. In status.json it can be a minute old.
type TrashStatus struct {
	Bytes    int64 `json:"bytes"`
	Removals int   `json:"removals"`
}

// KernelStatus says what the kernel does for itself, and how often it has had to ask.
type KernelStatus struct {
	Cache            bool              `json:"cache"`
	Passthrough      bool              `json:"passthrough"`
	Inodes           int               `json:"inodes"`
	Requests         map[string]uint64 `json:"requests"`
	PassthroughOpens uint64            `json:"passthrough_opens"`
	Notifications    uint64            `json:"notifications"`
}

// ReadStatus reads a mount's status through the mount. That is how a command
// finds the socket, whatever environment the daemon was started in.
func ReadStatus(mountpoint string) (*Status, error) {
	defer WarnIfSlow(mountpoint).Stop()
	text, err := os.ReadFile(filepath.Join(mountpoint, ".meta", StatusFile))
	switch {
	case IsDead(err):
		return nil, fmt.Errorf("the catfs process of %s has died: mount it again, or run `catfs unmount %[1]s`: %w", mountpoint, unix.ENOTCONN)
	case errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("%s belongs to another user: run the command as that user", mountpoint)
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("%s is mounted by a program that takes no commands: read the files in it, or name another mount: %w", mountpoint, err)
	case err != nil:
		return nil, err
	}
	status := &Status{}
	if err := json.Unmarshal(text, status); err != nil {
		return nil, fmt.Errorf("%s is mounted by another program named catfs: %w", mountpoint, err)
	}
	return status, nil
}

// WarnIfSlow says what to do if a request to a mount, which cannot be given up, does not return.
func WarnIfSlow(mountpoint string) *time.Timer {
	return time.AfterFunc(2*time.Second, func() {
		fmt.Fprintf(os.Stderr, "catfs: waiting for %s, whose process is stopped or stuck: `catfs unmount --force %[1]s` gets rid of it\n", mountpoint)
	})
}

// IsDead reports whether an error came from a mount whose server has exited.
func IsDead(err error) bool {
	return errors.Is(err, unix.ENOTCONN) || errors.Is(err, unix.ECONNABORTED)
}
