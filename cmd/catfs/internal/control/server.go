package control

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/internal/contain"
)

const (
	// Work that ends within quietPeriod reports no progress.
	quietPeriod      = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
	outputChunk      = 256 << 10
	acceptPause      = 100 * time.Millisecond
)

// Handler runs a request. Its context ends when the caller hangs up. It need not
// check its writes to out: a failed one means that nobody is reading.
type Handler func(ctx context.Context, request Request, out *bufio.Writer, progress func(what string, done, total int)) error

// Listen opens a socket in a private directory.
func Listen(socket string) (listener *net.UnixListener, _ error) {
	err := withShortPath(socket, func(path string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot open the control socket %s: %w", socket, err)
	}
	listener.SetUnlinkOnClose(false) // the short path is no longer valid
	return listener, nil
}

// Serve answers requests until the listener is closed.
func Serve(listener *net.UnixListener, handle Handler, log *slog.Logger) {
	for {
		switch conn, err := listener.AcceptUnix(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of descriptors, for now
			time.Sleep(acceptPause)
		default:
			go serveCaller(conn, handle, log)
		}
	}
}

func serveCaller(conn *net.UnixConn, handle Handler, log *slog.Logger) {
	defer func() { _ = conn.Close() }()
	var request Request
	if gob.NewDecoder(conn).Decode(&request) != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()
	r := &reply{encoder: gob.NewEncoder(conn), nextProgress: time.Now().Add(quietPeriod)}
	if request.Rows.Format != "" {
		r.blocks = conn
	}
	out := bufio.NewWriterSize(r, outputChunk)
	began := time.Now()
	err := requireOwner(conn)
	if err == nil {
		err = contain.Call(func() error { return handle(ctx, request, out, r.progress) })
	}
	if caught, ok := errors.AsType[*contain.Panic](err); ok {
		log.Error(caught.Error(), "command", request.Command, "stack", caught.Stack)
	}
	log.Debug("ran a command", "command", request.Command, "took", time.Since(began), "ok", err == nil)
	last := frame{Last: true}
	if err = errors.Join(err, out.Flush()); err != nil {
		last.Error = err.Error()
	}
	_ = r.send(last)
}

func requireOwner(conn *net.UnixConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var peer *unix.Ucred
	if controlErr := raw.Control(func(fd uintptr) {
		peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	}); controlErr != nil {
		return controlErr
	}
	if err == nil && int(peer.Uid) != os.Geteuid() {
		return errors.New("only the user who mounted it may send it commands")
	}
	return err
}

type reply struct {
	mu           sync.Mutex
	encoder      *gob.Encoder
	nextProgress time.Time
	// blocks takes the output, if the caller reads it in blocks.
	blocks io.Writer
}

func (r *reply) send(f frame) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.encoder.Encode(f)
}

func (r *reply) Write(output []byte) (int, error) {
	if r.blocks != nil {
		return len(output), r.sendBlock(output)
	}
	return len(output), r.send(frame{Output: output})
}

func (r *reply) progress(what string, done, total int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now := time.Now(); now.After(r.nextProgress) {
		r.nextProgress = now.Add(progressInterval)
		_ = r.encoder.Encode(frame{Progress: &Progress{what, done, total}})
	}
}
