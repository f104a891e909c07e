package reshape

import (
	"bytes"
	"errors"
	"os"
	"sync"
)

// maxSpooled is the most of a chunk that is kept in memory.
const maxSpooled = 16 << 20

var spoolMemory = sync.Pool{New: func() any { return new([maxSpooled]byte) }}

func newSpool(dir string) *spool {
	return &spool{dir: dir, memory: spoolMemory.Get().(*[maxSpooled]byte)[:0]}
}

// spool holds bytes in memory, or in a file with no name once they are many.
type spool struct {
	dir    string
	memory []byte
	file   *os.File
}

func (s *spool) Write(p []byte) (_ int, err error) {
	if s.file == nil && len(s.memory)+len(p) <= maxSpooled {
		s.memory = append(s.memory, p...)
		return len(p), nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "catfs-chunk-"); err != nil {
			return 0, err
		}
		_, err = s.file.Write(s.memory)
		if err = errors.Join(err, os.Remove(s.file.Name())); err != nil {
			return 0, err
		}
	}
	return s.file.Write(p)
}

func (s *spool) ReadAt(p []byte, offset int64) (int, error) {
	if s.file != nil {
		return s.file.ReadAt(p, offset)
	}
	return bytes.NewReader(s.memory).ReadAt(p, offset)
}

func (s *spool) close() {
	spoolMemory.Put((*[maxSpooled]byte)(s.memory[:maxSpooled]))
	if s.file != nil {
		_ = s.file.Close()
	}
}
