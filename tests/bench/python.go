package main

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

//go:embed lake/*.py
var lakePackage embed.FS

// library is a Python process that has imported pyiceberg, deltalake, DuckDB and pyarrow. See lake/serve.py.
type library struct {
	dir      string
	process  *exec.Cmd
	requests io.WriteCloser
	answers  *json.Decoder
}

func (b *bench) startLibrary() (_ *library, err error) {
	l := &library{}
	if l.process, err = b.pythonCommand("import lake.serve"); err != nil {
		return nil, err
	}
	if l.dir, err = os.MkdirTemp(b.dir, "python"); err != nil {
		return nil, err
	}
	l.process.Dir, l.process.Stderr = l.dir, os.Stderr
	requests, inErr := l.process.StdinPipe()
	answers, outErr := l.process.StdoutPipe()
	if err = errors.Join(inErr, outErr, os.CopyFS(l.dir, lakePackage)); err == nil {
		err = l.process.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(l.dir))
	}
	l.requests, l.answers = requests, json.NewDecoder(answers)
	return l, nil
}

func (l *library) close() {
	_, _, _ = l.requests.Close(), l.process.Wait(), os.RemoveAll(l.dir)
}

// call runs the function that request names first, and decodes what it returns into answer, unless that is nil.
func (l *library) call(answer any, request ...any) error {
	err := json.NewEncoder(l.requests).Encode(request)
	if err == nil {
		err = l.answers.Decode(&answer)
	}
	if err != nil {
		return fmt.Errorf("no answer from Python to %v: %w", request, err)
	}
	return nil
}

// read calls a function of lake/readers.py, which times itself.
func (l *library) read(request ...any) (outcome, error) {
	var answer struct {
		Seconds float64
		Result  []string
	}
	err := l.call(&answer, request...)
	return outcome{time.Duration(answer.Seconds * float64(time.Second)), answer.Result}, err
}
