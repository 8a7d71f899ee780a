// Package size says which cluster is the cheapest that holds, and what an existing one could do without.
package size

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"stowage/internal/analysis/cost"
	"stowage/internal/analysis/loaded"
	"stowage/internal/analysis/orders"
	"stowage/internal/analysis/size/solver"
	"stowage/internal/input/catalog"
	"stowage/internal/kube/finding"
	"stowage/internal/platform/fleet"
	"stowage/internal/result"
	"stowage/internal/sim/autoscaler"
	"stowage/internal/sim/cluster"
	"stowage/internal/text/words"
)

// Options say what a cluster must withstand, and what it may be made of.
type Options struct {
	// InstanceTypes are patterns such as "m7*", or "all". With none, each pool keeps its shapes.
	InstanceTypes []string
	// Burstable lets a pattern match types whose CPU runs on credits. One that is named in full always does.
	Burstable bool
	// Architectures, such as amd64 and arm64, replace each pool's own.
	Architectures []string
	// MaxPools bounds the pairs of a pool and a type. 0 allows three for each pool of the input.
	MaxPools int
	// Survive has node, zone, drain, upgrade, pool, rollout or peak. It may be empty.
	Survive []result.DrillKind
	// NodeDeleted and Strict are as in [drill.Options].
	NodeDeleted, Strict bool
	// Spare is the part of each pool's CPU and memory, from 0 to 0.9, that must stay unrequested.
	Spare float64
	// Orders is the number of arrival orders that must fit. 0 means 1. With more, the answer also gets slack for any other order.
	Orders int
	// Brief saves the search for nodes that can be drained away, if the answer is that today's nodes are too few.
	Brief bool
	// Progress, unless nil, is told how much of the search is done. Calls do not overlap.
	Progress func(done, total int)
}

var sizableDrills = []result.DrillKind{
	result.DrillNode, result.DrillZone, result.DrillPool, result.DrillDrain, result.DrillUpgrade, result.DrillRollout, result.DrillPeak,
}

// Check finds what is wrong with the options, whatever the cluster.
func (o Options) Check() error {
	for _, kind := range o.Survive {
		if !slices.Contains(sizableDrills, kind) {
			return fmt.Errorf("a cluster cannot be sized to survive %q: use node, zone, pool, drain, upgrade, rollout or peak", kind)
		}
	}
	for _, arch := range o.Architectures {
		if arch != "amd64" && arch != "arm64" {
			return fmt.Errorf("unknown architecture %q: use amd64 or arm64", arch)
		}
	}
	switch {
	case !(o.Spare >= 0 && o.Spare <= 0.9):
		return errors.New("--spare takes a share from 0% to 90%")
	case o.Orders < 0 || o.Orders > orders.Max:
		return fmt.Errorf("--orders takes a number from 1 to %d", orders.Max)
	case o.MaxPools < 0:
		return errors.New("--max-pools takes a number from 1")
	}
	return nil
}

// Ask looks for the cheapest cluster that runs the same workloads and meets the
// requirements. It runs on all cores, and leaves this cluster as it was.
func Ask(ctx context.Context, c *loaded.Cluster, o Options) (*result.Sizing, error) {
	s, err := Search(ctx, c, o, solver.Everything)
	if err != nil || !s.Accepted() || sizesItself(c) {
		return s, err
	}
	// ROSA, which is all that Terraform defines of OpenShift, has no other layouts.
	onROSA := slices.ContainsFunc(c.Design.Pools, func(p *fleet.Pool) bool { return p.Lifecycle != nil })
	if c.Design.Platform == fleet.OpenShift && !onROSA {
		s.Topologies, err = topologies(ctx, c, o)
		if err != nil {
			return nil, err
		}
		if s.Topologies == nil {
			s.Findings = append(s.Findings, result.Finding{
				Rule: string(finding.SizeAssumed), Severity: result.SeverityNote,
				Message: "topologies are not compared for a cluster that has nodes, has taken steps or hosts others",
			})
		}
	}
	if o.Brief && s.Grows() {
		s.Existing = &result.Existing{Advice: poolAdvice(c, s.Pools)}
		return s, nil
	}
	s.Existing, err = Existing(ctx, c, o, s.Pools)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Search is Ask without the topologies and the existing nodes.
func Search(ctx context.Context, c *loaded.Cluster, o Options, detail solver.Detail) (*result.Sizing, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	if sizesItself(c) {
		return bill(ctx, c, o, detail == solver.Everything)
	}
	types, notes, err := typesFor(c, o)
	if err != nil {
		return nil, err
	}
	if c.Design.Provisioning.CreatesPools() {
		notes = append(notes, finding.Finding{
			Rule: finding.SizeAssumed, Severity: finding.Note, Origin: c.Design.Provisioning.Origin,
			Message: "the pools are sized to hold every pod, as if node auto-provisioning created no more",
		})
	}
	input := solver.Input{
		State: c.State, Design: c.Design, Objects: c.Objects, Options: c.Options,
		Namespace: c.Input.Namespace, Platform: fleet.Platform(c.Input.Platform),
		Requirements: solver.Requirements{Spare: o.Spare, NodeDeleted: o.NodeDeleted, Strict: o.Strict, Orders: max(1, o.Orders)},
		Types:        types, Architectures: o.Architectures, MaxPools: o.MaxPools,
		Designed: c.Designed, Detail: detail, Progress: o.Progress,
		Autoscale: !c.Input.NoAutoscale, TodaysAutoscaler: c.AutoscalerOrNil(),
		Today: func(ctx context.Context, order int) (*cluster.Cluster, error) {
			options := c.Options
			options.Seed, options.Shuffle = options.Seed+uint64(order), options.Shuffle || order > 0
			return c.Replay(ctx, options)
		},
	}
	// What was left out may need any of today's nodes.
	if _, coverage := c.Report(loaded.IfMoved); !coverage.Accepted() {
		input.Detail = min(detail, solver.Pools)
		input.KeepNodes = !c.Designed
	}
	if c.State.HasQueuedPods() && !c.Designed {
		input.KeepNodes = true
		notes = append(notes, finding.Finding{
			Rule: finding.SizeAssumed, Severity: finding.Warning,
			Message: "jobs wait in a queue and will need the nodes in their turn, so none is taken away; none is added for them",
			Fix:     "to size for them all at once, raise the quotas in a copy of the queues",
		})
	}
	// Only Fargate makes nodes while a mix is filled, as its pods have no other way to run.
	input.Options.Autoscaler = loaded.Infrastructure{Autoscaler: autoscaler.New(c.Design, true)}.AutoscalerOrNil()
	for _, kind := range o.Survive {
		if !slices.Contains(input.Survive, kind) {
			input.Survive = append(input.Survive, kind)
		}
	}
	for _, s := range c.Steps {
		input.Steps = append(input.Steps, solver.Step{Step: s.Step, Files: s.Files})
	}
	s, findings, err := solver.Solve(ctx, input)
	if err != nil {
		return nil, err
	}
	if c.Design.Platform == fleet.OpenShift {
		if c.Designed {
			enlargeDedicated(c, types, s)
		}
		findings = append(findings, undersized(c, s)...)
	}
	for _, pool := range s.Pools {
		if pool.Count > 0 && pool.Price.Known() {
			s.Prices, s.BorrowedFrom = result.AddNodes(s.Prices, pool.Price, pool.Count), s.BorrowedFrom.With(pool.Price)
		}
	}
	if !c.Designed {
		s.CurrentNodes = c.State.NodeCount()
		if current := cost.Of(c); current != nil && s.Objective == result.LeastCost {
			s.CurrentHourlyCost, s.BorrowedFrom = current.Hourly, s.BorrowedFrom.Union(current.BorrowedFrom)
		}
	}
	s.Findings, s.Coverage = c.Report(loaded.IfMoved, append(notes, findings...)...)
	s.Findings = slices.DeleteFunc(s.Findings, func(f result.Finding) bool { return slices.Contains(placementRules, finding.Rule(f.Rule)) })
	return s, nil
}

// placementRules concern where pods are on today's nodes, which does not apply to the answer.
var placementRules = []finding.Rule{finding.OrderedStart, finding.ThinMargin, finding.JobFailed, finding.LostPod, finding.DrainBlocked}

// typesFor gives the types that have a price. A cluster that is designed from nothing may use any.
func typesFor(c *loaded.Cluster, o Options) (types []catalog.Type, notes []finding.Finding, err error) {
	patterns := o.InstanceTypes
	if len(patterns) == 0 && c.Designed {
		patterns = []string{"all"}
	}
	if len(patterns) == 0 {
		if len(o.Architectures) > 0 || o.Burstable {
			return nil, nil, errors.New("--arch and --burstable choose among types: add --instance-types")
		}
		return nil, nil, nil
	}
	matched, err := c.Site.Catalog.Match(patterns, o.Burstable)
	var home catalog.Cloud
	if c.Designed {
		usual, _ := c.Site.Catalog.Find(c.Design.Pools[0].Shape.Name)
		home = usual.Cloud
	}
	var unpriced []string
	for _, t := range matched {
		if t.Price.Known() {
			types = append(types, t)
		} else if home == "" || t.Cloud == home {
			unpriced = append(unpriced, t.Name)
		}
	}
	if len(unpriced) > 0 {
		notes = append(notes, finding.Finding{
			Rule: finding.SizeUnpriced, Severity: finding.Note, Fix: "give their prices with --catalog FILE",
			Message: "types without a price are left out: " + words.Few(unpriced),
		})
	}
	return types, notes, err
}
