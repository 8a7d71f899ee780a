package cli

import (
	"fmt"
	"strconv"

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
	meter := newMeter(cmd.ErrOrStderr())
	defer meter.erase()
	return cluster.Orders(cmd.Context(), int(*n), func(done int) {
		meter.show(int64(done), int64(*n), func() string { return fmt.Sprintf("Tried %d of %d orders", done, *n) })
	})
}
