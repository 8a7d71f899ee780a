// Package parallel spreads independent rehearsals over the cores. A cluster belongs
// to one goroutine, so each further core builds its own from the same input.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"stowage/internal/sim/cluster"
)

const (
	// minRehearsals is the number of rehearsals below which another cluster is not worth building.
	minRehearsals = 16
	// maxTotalPods bounds the pods of all the copies together, and so their memory.
	maxTotalPods = 160_000
)

// Clusters is a settled cluster, and the means to make more like it.
type Clusters struct {
	// Primary is the cluster itself. It is free for other use between calls of Each.
	Primary *cluster.Cluster
	replay  func(context.Context) (*cluster.Cluster, error)
	// copies are nil until they are first needed.
	copies []*cluster.Cluster
}

// New takes a function that builds primary again, and is safe for concurrent use.
func New(primary *cluster.Cluster, replay func(context.Context) (*cluster.Cluster, error)) *Clusters {
	pods := 1
	for range primary.Pods() {
		pods++
	}
	primary.IndexBudgets()
	workers := max(1, min(runtime.GOMAXPROCS(0), maxTotalPods/pods))
	return &Clusters{Primary: primary, replay: replay, copies: make([]*cluster.Cluster, workers-1)}
}

// Discard hands the copies to their Recycler. Each builds new ones if it is worth it.
func (c *Clusters) Discard() {
	for i, state := range c.copies {
		if state != nil {
			state.Discard()
			c.copies[i] = nil
		}
	}
}

// Each calls do for every i below n, from several goroutines. do must leave its
// cluster as it found it. progress, unless nil, is told how many are done; its calls do not overlap.
func (c *Clusters) Each(ctx context.Context, n int, progress func(done int), do func(state *cluster.Cluster, i int) error) error {
	var (
		next atomic.Int64
		mu   sync.Mutex
		done int
	)
	group, ctx := errgroup.WithContext(ctx)
	work := func(state *cluster.Cluster) error {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := do(state, i); err != nil {
				return err
			}
			if progress != nil {
				mu.Lock()
				done++
				progress(done)
				mu.Unlock()
			}
		}
		return nil
	}

	// The primary starts at once, and a copy that is not built by the time it has finished is given up.
	building, giveUp := context.WithCancel(ctx)
	defer giveUp()
	group.Go(func() error {
		defer giveUp()
		return work(c.Primary)
	})
	for i := range c.copies {
		if c.copies[i] == nil && n < minRehearsals {
			continue
		}
		group.Go(func() error {
			if c.copies[i] == nil {
				state, err := c.replay(building)
				if building.Err() != nil {
					return nil //nolint:nilerr // The primary has finished, or reports the interruption.
				}
				if err != nil {
					return err
				}
				state.IndexBudgets()
				c.copies[i] = state
			}
			return work(c.copies[i])
		})
	}
	return group.Wait()
}
