package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"stowage"
)

// orderCount is the value of --orders, and 0 without the flag.
type orderCount int

func (n *orderCount) Set(text string) error {
	value, err := strconv.Atoi(text)
	if err != nil || value < 1 || value > stowage.MaxOrders {
		return fmt.Errorf("give a number from 1 to %d", stowage.MaxOrders)
	}
	*n = orderCount(value)
	return nil
}

func (n *orderCount) String() string { return strconv.Itoa(int(*n)) }

func (*orderCount) Type() string { return "N" }

// try gives nil without the flag.
func (n *orderCount) try(cmd *cobra.Command, cluster *stowage.Cluster) (*stowage.Orders, error) {
	if *n == 0 {
		return nil, nil
	}
	var progress func(int)
	if file, ok := cmd.ErrOrStderr().(term.File); ok && term.IsTerminal(file.Fd()) {
		meter := &meter{out: file, total: int(*n), due: time.Now().Add(time.Second)}
		defer meter.erase()
		progress = meter.show
	}
	return cluster.Orders(cmd.Context(), int(*n), progress)
}

// meter keeps a count on one line of a terminal. It shows nothing until it is due.
type meter struct {
	out   io.Writer
	total int
	due   time.Time
	width int
}

func (m *meter) show(done int) {
	if now := time.Now(); now.After(m.due) {
		m.due = now.Add(100 * time.Millisecond)
		line := fmt.Sprintf("Tried %d of %d orders", done, m.total)
		m.width = len(line)
		fmt.Fprint(m.out, "\r", line)
	}
}

func (m *meter) erase() {
	if m.width > 0 {
		fmt.Fprint(m.out, "\r", strings.Repeat(" ", m.width), "\r")
	}
}
