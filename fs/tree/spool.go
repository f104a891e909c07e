package tree

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/warehouse"
)

const (
	// A large file's writes are made on another core while its writer sends the next.
	spoolFrom     = 4 << 20
	minSpooled    = 32 << 10
	spoolChunk    = 1 << 20
	spooledChunks = 4
	// spoolPiece keeps the page cache to small folios, as a plain cp does. Large ones can be slow to come by.
	spoolPiece = 64 << 10
	// spoolReserve is the space that is claimed ahead, so that a full disk still fails the write that meets it.
	spoolReserve = 32 << 20
)

var chunks = sync.Pool{New: func() any { return new([spoolChunk]byte) }}

type chunk struct {
	buffer *[spoolChunk]byte
	length int
	offset int64
}

// spooledFile is a file whose large writes may return before they are made. Every
// other call waits for those. After one write has failed, every call fails.
type spooledFile struct {
	*warehouse.File
	queue   chan chunk
	pending sync.WaitGroup
	// end is where the last write ended, and reserved how far the disk's space is claimed.
	end, reserved int64

	mu     sync.Mutex
	failed error
}

func newSpooledFile(file *warehouse.File) *spooledFile { return &spooledFile{File: file} }

func (f *spooledFile) fail(err error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failed == nil {
		f.failed = err
	}
	return f.failed
}

func (f *spooledFile) drain() error {
	f.pending.Wait()
	return f.fail(nil)
}

// Write writes at an offset, or at the end if that is negative.
func (f *spooledFile) Write(data []byte, offset int64) error {
	sequential := offset == f.end
	f.end = offset + int64(len(data))
	if sequential && offset >= spoolFrom && len(data) >= minSpooled && len(data) <= spoolChunk && f.reserve(offset) {
		return f.spool(data, offset)
	}
	if err := f.drain(); err != nil {
		return err
	}
	return f.fail(writeAt(f.File, data, offset))
}

func writeAt(file *warehouse.File, data []byte, offset int64) error {
	if offset < 0 {
		return file.Append(data)
	}
	_, err := file.WriteAt(data, offset)
	return err
}

func (f *spooledFile) reserve(offset int64) bool {
	if f.end > f.reserved && f.reserved >= 0 {
		length := int64(spoolReserve)
		if f.reserved = offset + length; f.File.Allocate(unix.FALLOC_FL_KEEP_SIZE, offset, length) != nil {
			f.reserved = -1 // the disk is nearly full, or cannot do that
		}
	}
	return f.reserved > 0
}

func (f *spooledFile) spool(data []byte, offset int64) error {
	if f.queue == nil {
		f.queue = make(chan chunk, spooledChunks)
		go func() {
			for c := range f.queue {
				for at := 0; at < c.length; at += spoolPiece {
					_, err := f.WriteAt(c.buffer[at:min(at+spoolPiece, c.length)], c.offset+int64(at))
					_ = f.fail(err)
				}
				chunks.Put(c.buffer)
				f.pending.Done()
			}
		}()
	}
	buffer := chunks.Get().(*[spoolChunk]byte)
	f.pending.Add(1)
	f.queue <- chunk{buffer, copy(buffer[:], data), offset}
	return f.fail(nil)
}

// settle also gives back the space that was claimed ahead. That moves the file's times, so it cannot wait for Close.
func (f *spooledFile) settle() error {
	err := f.drain()
	if f.reserved != 0 {
		f.reserved = 0
		if info, err := f.File.Stat(); err == nil {
			_ = f.File.SetAttrs(warehouse.Attrs{Size: &info.Size})
		}
	}
	return err
}

func (f *spooledFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.drain(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

func (f *spooledFile) Stat() (warehouse.Info, error) {
	failure := f.settle()
	info, err := f.File.Stat()
	return info, errors.Join(failure, err)
}

func (f *spooledFile) SetAttrs(attrs warehouse.Attrs) error {
	if err := f.settle(); err != nil {
		return err
	}
	return f.File.SetAttrs(attrs)
}

func (f *spooledFile) Allocate(mode uint32, offset, length int64) error {
	if err := f.settle(); err != nil {
		return err
	}
	return f.File.Allocate(mode, offset, length)
}

func (f *spooledFile) Sync() error {
	if err := f.settle(); err != nil {
		return err
	}
	return f.fail(f.File.Sync())
}

func (f *spooledFile) Close() error {
	_ = f.settle() // its writer has been told
	if f.queue != nil {
		close(f.queue)
	}
	return f.File.Close()
}
