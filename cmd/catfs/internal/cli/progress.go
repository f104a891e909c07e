package cli

import (
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/catfs/catfs/cmd/catfs/internal/control"
	"github.com/catfs/catfs/internal/output"
)

// logInterval spaces out progress that goes to a file or a pipe.
const logInterval = 5 * time.Second

// progressMeter shows progress on stderr. As a writer it erases that before each piece of output.
type progressMeter struct {
	out      io.Writer
	terminal bool
	onScreen bool
	logged   time.Time
}

func newProgressMeter(out io.Writer) *progressMeter {
	return &progressMeter{out: out, terminal: term.IsTerminal(int(os.Stderr.Fd()))}
}

func (m *progressMeter) show(p control.Progress) {
	text := output.Printable(p.What) + ": " + humanize.Comma(int64(p.Done))
	if p.Total > 0 {
		text += " of " + humanize.Comma(int64(p.Total))
	}
	if m.terminal {
		sayf("\r\x1b[K%s", text)
		m.onScreen = true
	} else if time.Since(m.logged) >= logInterval {
		sayf("catfs: %s\n", text)
		m.logged = time.Now()
	}
}

func (m *progressMeter) erase() {
	if m.onScreen {
		sayf("\r\x1b[K")
		m.onScreen = false
	}
}

func (m *progressMeter) Write(output []byte) (int, error) {
	m.erase()
	return m.out.Write(output)
}
