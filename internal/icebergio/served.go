package icebergio

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"time"
	"weak"

	"github.com/apache/iceberg-go/table"

	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/limit"
	"github.com/catfs/catfs/internal/reshape"
)

// servedScheme starts the location of metadata that a catalog sent. No file has it.
const servedScheme = "served://"

// loanTime is how long Load is sure to find metadata after Lend.
const loanTime = 30 * time.Second

// Served is metadata that a catalog sent, whose file may be missing or closed to catfs.
type Served struct {
	metadata Metadata // whoever holds a pointer to this keeps all of it
	location string
	parse    contain.Once
	err      error
	loan     *time.Timer
}

// served holds each for as long as anything else does.
var served = struct {
	sync.Mutex
	byLocation map[string]weak.Pointer[Served]
}{byLocation: map[string]weak.Pointer[Served]{}}

func findServed(location string) *Served {
	served.Lock()
	defer served.Unlock()
	return served.byLocation[location].Value()
}

// Serve returns the same pointer while it is given the same key, and then does not read the text. name is for messages.
func Serve(key, name string, text []byte) *Served {
	location := servedScheme + key
	served.Lock()
	s := served.byLocation[location].Value()
	if s == nil {
		s = &Served{metadata: Metadata{Path: name}, location: location}
		s.loan = time.AfterFunc(loanTime, func() { runtime.KeepAlive(s) })
		served.byLocation[location] = weak.Make(s)
		runtime.AddCleanup(s, forgetServed, location)
	}
	served.Unlock()
	s.parse.Do(func() {
		if err := s.read(text); err != nil {
			s.err = fmt.Errorf("%s cannot be read: %w", name, err)
		}
	})
	return s
}

func forgetServed(location string) {
	served.Lock()
	defer served.Unlock()
	if served.byLocation[location].Value() == nil {
		delete(served.byLocation, location)
	}
}

func (s *Served) read(text []byte) (err error) {
	defer reshape.Recover(&err)
	if err := limit.JSON(text); err != nil {
		return err
	}
	if s.metadata.Metadata, err = table.ParseMetadataBytesDeferredSnapshots(text); err != nil {
		err = explain(text, err)
	}
	return err
}

// Metadata returns what was parsed.
func (s *Served) Metadata() (*Metadata, error) {
	if s.err != nil {
		return nil, s.err
	}
	return &s.metadata, nil
}

// Lend returns a location by which Load finds it for a while, even if a commit replaces it at once.
func (s *Served) Lend() string {
	s.loan.Reset(loanTime)
	return s.location
}

func isServed(location string) bool { return strings.HasPrefix(location, servedScheme) }

func loadServed(location string) (*Metadata, error) {
	s := findServed(location)
	if s == nil {
		return nil, fmt.Errorf("the table's metadata has changed since its catalog was asked, over %v ago: try again", loanTime)
	}
	return s.Metadata()
}
