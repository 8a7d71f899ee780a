package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"
)

// meter keeps a progress bar on one line of a terminal. It shows nothing for the first second, and then counts the seconds
// even while the work has no news.
type meter struct {
	// out is nil unless it is a terminal.
	out   io.Writer
	began time.Time

	mu      sync.Mutex
	caption func() string
	// timer is nil before the first news, and after erase.
	timer *time.Timer
	width int
}

func newMeter(out io.Writer) *meter {
	if file, ok := out.(term.File); ok && term.IsTerminal(file.Fd()) {
		return &meter{out: out, began: time.Now()}
	}
	return &meter{}
}

// withMeter runs work that may report its progress, and erases the bar before anything else is written.
func withMeter[T any](cmd *cobra.Command, work func(*meter) (T, error)) (T, error) {
	return withInputMeter(cmd, func(m *meter) (T, error) {
		m.showf(0, 0, "Working")
		return work(m)
	})
}

// withInputMeter is withMeter, but shows nothing until input comes. Until then a login may be asking for a password.
func withInputMeter[T any](cmd *cobra.Command, work func(*meter) (T, error)) (T, error) {
	m := newMeter(cmd.ErrOrStderr())
	defer m.erase()
	return work(m)
}

// show sets the bar and the caption. With a total of 0 there is no bar.
func (m *meter) show(done, total int64, caption func() string) {
	if m.out == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.caption = caption
	if total > 0 {
		const cells = 30
		m.caption = func() string {
			return fmt.Sprintf("[%-*s] %s", cells, strings.Repeat("=", int(cells*min(done, total)/total)), caption())
		}
	}
	if m.timer == nil {
		m.timer = time.AfterFunc(time.Second-time.Since(m.began), m.draw)
	}
}

func (m *meter) draw() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.timer == nil {
		return
	}
	line := fmt.Sprintf("%s (%d s)", m.caption(), time.Since(m.began)/time.Second)
	m.width = max(m.width, len(line))
	fmt.Fprintf(m.out, "\r%-*s", m.width, line)
	m.timer.Reset(100 * time.Millisecond)
}

func (m *meter) showf(done, total int, format string, args ...any) {
	m.show(int64(done), int64(total), func() string { return fmt.Sprintf(format, args...) })
}

func (m *meter) showReading(done, total int64) {
	switch total {
	case 0:
		m.showf(0, 0, "Read %d MiB", done>>20)
	case done:
		m.showf(0, 0, "Planning")
	default:
		m.show(done, total, func() string { return fmt.Sprintf("Read %d%%", 100*done/total) })
	}
}

func (m *meter) showFetching(done, total int) { m.showf(done, total, "Fetched %d of %d", done, total) }

func (m *meter) erase() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.timer != nil {
		m.timer.Stop()
	}
	if m.width > 0 {
		fmt.Fprint(m.out, "\r", strings.Repeat(" ", m.width), "\r")
	}
	m.timer, m.width = nil, 0
}
