// Package rightsize turns measured use into requests and limits, and keeps the advice that passes a rehearsal.
package rightsize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"stowage/internal/analysis/cost"
	"stowage/internal/analysis/inventory"
	"stowage/internal/analysis/loaded"
	"stowage/internal/analysis/size"
	"stowage/internal/analysis/size/solver"
	"stowage/internal/input/usage"
	"stowage/internal/kube/finding"
	"stowage/internal/kube/object"
	"stowage/internal/platform/fleet"
	"stowage/internal/result"
	"stowage/internal/sim/cluster"
)

// Options say how to advise.
type Options struct {
	// Policy is balanced if it is empty.
	Policy result.Policy
	// Size is for the nodes and cost before and after. Its NodeDeleted and Strict also apply to the rehearsal's drills.
	Size size.Options
	// Progress, unless nil, is told how far a stage has come. Calls do not overlap.
	Progress func(stage string, done, total int)
}

// Check finds what is wrong with the options, whatever the cluster.
func (o Options) Check() error {
	if _, ok := policies[o.policy()]; !ok {
		return fmt.Errorf("unknown policy %q: use savings, balanced or headroom", o.Policy)
	}
	return o.Size.Check()
}

func (o Options) policy() result.Policy { return cmp.Or(o.Policy, result.PolicyBalanced) }

func (o Options) progress(stage string) func(done, total int) {
	if o.Progress == nil {
		return nil
	}
	return func(done, total int) { o.Progress(stage, done, total) }
}

// Input is a settled cluster, its measured use, and the options to advise by.
type Input struct {
	state  *cluster.Cluster
	design *fleet.Design
	// replay builds state again from rewritten objects. It is safe for concurrent use.
	replay func(context.Context, rewriteFunc) (*cluster.Cluster, error)
	// grown, unless nil, is replay with other counts for some pools, and with more nodes.
	grown       func(ctx context.Context, rewrite rewriteFunc, counts map[string]int, nodes []object.Object) (*cluster.Cluster, error)
	history     *usage.History
	policy      result.Policy
	nodeDeleted bool
	strict      bool
	// progress, unless nil, is told how many scenarios of each trial are done.
	progress func(done, total int)
}

// InputOf checks the options, and that the cluster has measured use.
func InputOf(c *loaded.Cluster, o Options) (Input, error) {
	if err := o.Check(); err != nil {
		return Input{}, err
	}
	if c.Usage == nil {
		return Input{}, errors.New("there is no measured use: give --usage FILE or --prometheus URL")
	}
	return Input{
		state:  c.State,
		design: c.Design,
		replay: func(ctx context.Context, rewrite rewriteFunc) (*cluster.Cluster, error) {
			return rewritten(c, rewrite).Replay(ctx, c.Options)
		},
		grown: func(ctx context.Context, rewrite rewriteFunc, counts map[string]int, nodes []object.Object) (*cluster.Cluster, error) {
			return rewritten(c, rewrite).Grown(ctx, counts, nodes, 0)
		},
		history:     c.Usage,
		policy:      o.policy(),
		nodeDeleted: o.Size.NodeDeleted,
		strict:      o.Size.Strict,
		progress:    o.progress("Rehearsing the advice"),
	}, nil
}

// Ask advises on requests and limits from the cluster's measured use, rehearses the advice, and sizes the
// cluster with and without it. It leaves the cluster as it was.
//
// Unless the answer is incomplete, deliver gets the edits, and returns a finding for each that must be made by hand.
func Ask(ctx context.Context, c *loaded.Cluster, o Options, deliver func([]Edit) []finding.Finding) (*result.Rightsizing, error) {
	in, err := InputOf(c, o)
	if err != nil {
		return nil, err
	}
	r := &result.Rightsizing{Policy: in.policy, NodesNow: c.State.NodeCount(), Spending: inventory.Spending(c)}
	a, err := advise(ctx, in)
	if err != nil {
		return nil, err
	}
	if now := cost.Of(c); now != nil {
		r.HourlyCostNow, r.BorrowedFrom = now.Hourly, now.BorrowedFrom
		r.BilledByPod = len(now.Pods) > 0
	}
	r.Containers = a.rankedContainers(corePrice(c))
	r.Autoscalers, r.Growth = a.targets(), a.growth
	r.Findings, r.Coverage = c.Report(loaded.IfMoved, a.findings...)
	if !r.Accepted() {
		r.NodesBefore, r.HourlyCostBefore = r.NodesNow, r.HourlyCostNow
		r.NodesAfter, r.HourlyCostAfter = r.NodesNow, r.HourlyCostNow
		return r, nil
	}
	if err := sizeBeforeAndAfter(ctx, c, o, a.rewrite, r); err != nil {
		return nil, err
	}
	if !r.BilledByPod {
		if r.ScaledDown, err = scaledDown(ctx, c, a.rewrite); err != nil {
			return nil, err
		}
	}
	byHand := deliver(a.edits)
	r.Findings, r.Coverage = c.Report(loaded.IfMoved, append(a.findings, byHand...)...)
	return r, nil
}

// rewritten gives a copy of a cluster with other input. The copy shares the settled state.
func rewritten(c *loaded.Cluster, rewrite rewriteFunc) *loaded.Cluster {
	other := *c
	other.Objects = rewrite(c.Objects)
	other.Steps = slices.Clone(c.Steps)
	for i := range other.Steps {
		other.Steps[i].Files = rewrite(other.Steps[i].Files)
	}
	return &other
}

func sizeBeforeAndAfter(ctx context.Context, c *loaded.Cluster, o Options, rewrite rewriteFunc, r *result.Rightsizing) error {
	o.Size.Progress = o.progress("Sizing as it is")
	before, err := size.Search(ctx, c, o.Size, solver.Totals)
	if err != nil {
		return err
	}
	after := before
	if rewrite != nil {
		// Sizing takes its pools from the state and its pods from the input, so both start from the same nodes.
		o.Size.Progress = o.progress("Sizing with the advice")
		after, err = size.Search(ctx, rewritten(c, rewrite), o.Size, solver.Totals)
		if err != nil {
			return err
		}
	}
	r.NodesBefore, r.HourlyCostBefore = before.Nodes, before.HourlyCost
	r.NodesAfter, r.HourlyCostAfter = after.Nodes, after.HourlyCost
	r.BorrowedFrom = r.BorrowedFrom.Union(before.BorrowedFrom).Union(after.BorrowedFrom)
	return nil
}
