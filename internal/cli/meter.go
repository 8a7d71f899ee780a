package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/term"
)

// meter keeps a progress bar on one line of a terminal. It shows nothing until it is due.
type meter struct {
	// out is nil unless it is a terminal.
	out   io.Writer
	due   time.Time
	width int
}

func newMeter(out io.Writer) *meter {
	if file, ok := out.(term.File); ok && term.IsTerminal(file.Fd()) {
		return &meter{out: out, due: time.Now().Add(time.Second)}
	}
	return &meter{}
}

// show draws a bar after the caption, unless total is 0.
func (m *meter) show(done, total int64, caption func() string) {
	if m.out == nil || time.Now().Before(m.due) {
		return
	}
	m.due = time.Now().Add(100 * time.Millisecond)
	line := caption()
	if total > 0 {
		const cells = 30
		line = fmt.Sprintf("[%-*s] %s", cells, strings.Repeat("=", int(cells*done/total)), line)
	}
	m.width = max(m.width, len(line))
	fmt.Fprintf(m.out, "\r%-*s", m.width, line)
}

func (m *meter) showReading(done, total int64) {
	m.show(done, total, func() string {
		if total == 0 {
			return fmt.Sprintf("Read %d MiB", done>>20)
		}
		return fmt.Sprintf("Read %d%%", 100*done/total)
	})
}

func (m *meter) erase() {
	if m.width > 0 {
		fmt.Fprint(m.out, "\r", strings.Repeat(" ", m.width), "\r")
	}
}
