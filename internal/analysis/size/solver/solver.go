// Package solver looks for the cheapest cluster that runs some workloads.
//
// An offering is one kind of node in one pool, and a mix says how many nodes of each offering there are. A linear
// relaxation gives a lower bound on the cost, and some mixes to start from. A local search then grows and trims each
// start. It tests a mix by building it in the engine (a trial), so the answer has passed the same plans and drills as
// any other cluster. Effort is counted in pods placed and not in time, which makes the answer repeatable.
package solver

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"stowage/internal/input/catalog"
	"stowage/internal/kube/finding"
	"stowage/internal/kube/object"
	"stowage/internal/platform/fleet"
	"stowage/internal/result"
	"stowage/internal/sim/autoscaler"
	"stowage/internal/sim/cluster"
	"stowage/internal/sim/step"
)

// Input is the cluster as it is, and what the sized one must meet.
type Input struct {
	// State is the settled cluster that Objects, Options and Steps give.
	State     *cluster.Cluster
	Design    *fleet.Design
	Objects   []object.Object
	Options   cluster.Options
	Steps     []Step
	Namespace string
	// Platform is what the user says the nodes run on, for when their labels do not tell.
	Platform fleet.Platform

	// Today plans the cluster as it is, in an order of arrival. TodaysAutoscaler is its own, or nil.
	Today            func(ctx context.Context, order int) (*cluster.Cluster, error)
	TodaysAutoscaler cluster.Autoscaler
	// Autoscale leaves elastic pools to their autoscalers.
	Autoscale bool

	Requirements
	// Types are those that a pool may change to. If Architectures is empty, a pool keeps its architecture.
	Types         []catalog.Type
	Architectures []string
	MaxPools      int
	// Designed means that the pools are only a starting point, so they keep their types only if Types has them.
	Designed bool
	// KeepNodes means that every node stays as it is, and only more of the same kinds may be added.
	KeepNodes bool
	Detail    Detail
	// Progress, unless nil, is told how much is done. Calls do not overlap.
	Progress func(done, total int)

	// zone, unless empty, is the only one that the pools which have it may use.
	zone string
	// unbounded lifts the maximums of elastic pools and Karpenter's limits, and opens the spot pools.
	unbounded bool
}

// Detail is how much of the result is wanted.
type Detail int

const (
	// Totals is the nodes and their cost alone.
	Totals Detail = iota
	// Pools is all but the result's Requirements and Savings.
	Pools
	// Everything is the whole result.
	Everything
)

// Step is a what-if step that the cluster has taken, with the objects of its files.
type Step struct {
	Step  step.Step
	Files []object.Object
}

// Requirements are what a cluster must pass, besides running the pods in the order of the input.
type Requirements struct {
	Spare               float64
	Survive             []result.DrillKind
	NodeDeleted, Strict bool
	// With more than one of Orders, the answer also gets slack for those that were not tried.
	Orders int
	// spot asks that the work which did not ask for spot machines survive the loss of them all.
	spot bool
	// apart fails a drill in which all the replicas of a workload share what is lost, even if they had other places to go.
	apart bool
}

// problem is an Input prepared for the search. While local searches run, only the fields under mu change.
type problem struct {
	Input
	baseCluster
	podDemand
	pools     []*nodePool
	offerings []*offering
	// keptGroups are the nodes that stay as they are, and keptTotal sums them.
	keptGroups []nodeGroup
	keptTotal  totals
	// byCount means that nothing has a price, so the number of nodes is minimised.
	byCount bool
	// zonal means that it matters which zones the nodes are in.
	zonal bool
	// namesZone means that a pod or a volume asks for a zone by name.
	namesZone bool
	// hasVolumes means that some pods have claims, which may tie them to a zone.
	hasVolumes bool
	// poolsLimited means that MaxPools is the user's.
	poolsLimited bool
	// provisioners runs Karpenter and Fargate as they are set today. It may be nil.
	provisioners *autoscaler.Autoscaler
	// guarded has the workloads that may land on spot machines and did not ask to, and fragile those of them that must not.
	guarded, fragile map[object.Ref]bool
	exemptions       exemptions
	// firstStart is the key of the start from which the first passing mix grew.
	firstStart string
	// limit is the last failure that the bisection of a large cluster met.
	limit    limit
	findings []finding.Finding
	// lostDrills are the drills that the answer does not pass.
	lostDrills []result.DrillKind

	mu                        sync.Mutex
	rehearsals                int
	searchesDone, searchesDue int
}

const (
	// searchEffort is the budget in pods placed. It is adjusted to pay for at least minPlans plans and at most maxPlans.
	searchEffort       = 900_000
	minPlans, maxPlans = 30, 1500
	// The samples have a budget of their own.
	samplingEffort, minSampledPlans = 1_500_000, 9
	// maxStarts mixes are grown and trimmed, and the cheapest maxFinalists of them are improved further.
	maxStarts, maxFinalists = 6, 2
	// A start is abandoned once it costs maxCostOverFirst times the first passing mix, as trimming is unlikely to make up for that.
	maxCostOverFirst = 1.02
	// maxConcurrentPods bounds the memory of the searches that run at once.
	maxConcurrentPods = 100_000
)

// Solve gives the cheapest cluster that it finds, with no Pools if none meets the requirements. The caller adds today's
// totals, the coverage and the findings. It runs on all cores, and gives the same answer on any number of them.
func Solve(ctx context.Context, input Input) (*result.Sizing, []finding.Finding, error) {
	p, a, err := solve(ctx, input, 1)
	bounded := func(pool *nodePool) bool { return pool.grows() || pool.closedToSpot || pool.heldAtToday }
	if isInfeasible(err) && slices.ContainsFunc(p.pools, bounded) {
		// The bounds of an elastic pool are part of the answer.
		input.unbounded = true
		if wider, found, widerErr := solve(ctx, input, 1); !isInfeasible(widerErr) {
			p, a, err = wider, found, widerErr
		}
	}
	infeasible, failed := errors.AsType[*infeasibleError](err)
	if err != nil && !failed {
		return nil, nil, err
	}
	sizing := &result.Sizing{Objective: result.LeastCost, ControlPlane: p.Design.Fee}
	if p.byCount {
		sizing.Objective = result.FewestNodes
	}
	if failed {
		sizing.Rehearsals = p.rehearsals
		return sizing, append(p.findings, infeasible.findings...), nil
	}
	inOneZone, cheaper, err := p.inOneZone(ctx, a)
	// A cluster that is designed from nothing has no zones to give up, and nor has an answer that is in one already.
	if cheaper != nil && (p.Designed && p.Design.Platform != fleet.OpenShift || a.mix.onlyZone() != "") {
		p, a, cheaper = inOneZone, cheaper, nil
	}
	if err == nil {
		err = p.explain(ctx, a, sizing)
	}
	if err != nil {
		return nil, nil, err
	}
	if cheaper != nil {
		sizing.Savings = append(sizing.Savings, inOneZone.oneZoneSaving(cheaper))
	}
	sizing.Rehearsals = p.rehearsals
	return sizing, p.findings, nil
}

// solve searches with a share of the usual effort, and decides on the answer. It gives the problem even if that is infeasible.
func solve(ctx context.Context, input Input, share float64) (*problem, *answer, error) {
	p := &problem{Input: input, exemptions: exemptions{}}
	if err := p.prepare(ctx); err != nil {
		return nil, nil, err
	}
	p.searchesDue = 1 + maxStarts + maxFinalists
	if p.Detail == Everything {
		p.searchesDue += 2*(len(p.stages())-1) + len(schedulerChanges)
	}
	budget := int(share * float64(p.budget()))
	found, searchErr := p.search(ctx, budget)
	if searchErr != nil && !isInfeasible(searchErr) {
		return nil, nil, searchErr
	}
	a, err := p.decide(ctx, found, int(share*float64(p.samplingBudget())))
	if err == nil && a == nil {
		err = searchErr
	}
	return p, a, err
}

func (p *problem) budget() int {
	return min(max(searchEffort, minPlans*p.planCost), maxPlans*p.planCost)
}

// samplingBudget is for assure. A large cluster cannot afford all the samples anyway, and takes a margin after a few.
func (p *problem) samplingBudget() int {
	const maxSampledPlanCost = 1000
	return max(samplingEffort*maxSampledPlanCost/max(p.planCost, maxSampledPlanCost), minSampledPlans*p.planCost)
}

// search gives the cheapest passing mix that it finds within the budget.
func (p *problem) search(ctx context.Context, budget int) (mix, error) {
	// Mixes are compared in the input's arrival order alone. Only the finalists are tried in the other orders.
	oneOrder := p.Requirements
	oneOrder.Orders = 1
	first, err := p.firstFeasible(ctx, oneOrder, budget)
	if err != nil || p.hasNoChoice() {
		return first, err
	}
	starts := []mix{first}
	for _, start := range p.relax(oneOrder).starts() {
		if start.key() != p.firstStart {
			starts = append(starts, start)
		}
	}
	found, err := p.searchAll(ctx, starts, func(ctx context.Context, i int) (mix, error) {
		l := p.newSearch(oneOrder, budget/2/len(starts))
		l.maxCost = first.cost() * maxCostOverFirst
		return l.growAndTrim(ctx, starts[i])
	})
	if err != nil {
		return nil, err
	}
	found = ranked(append(found, first))
	retyped, err := p.tryOtherTypes(ctx, found[0], oneOrder, budget/3)
	if err != nil {
		return nil, err
	}
	found = ranked(append(found, retyped...))
	// What fine-tuning a large mix saves, its slack mostly takes back.
	if p.Orders > 1 && found[0].nodes() > fewNodes {
		budget /= 3
	}
	if p.large() {
		return p.newSearch(oneOrder, budget/2).improve(ctx, found[0])
	}
	best, err := p.refine(ctx, firstN(found, maxFinalists), budget/2)
	if err == nil && best.nodes() <= fewNodes {
		best, _, err = p.separate(ctx, best, budget/4)
	}
	if err != nil {
		return nil, err
	}
	return p.findBinding(ctx, best, &result.Sizing{}, maxRemoved)
}

// firstFeasible finds any mix that passes, and spends the budget on bisecting a large one.
// On the way it learns the exemptions, which all later searches share.
func (p *problem) firstFeasible(ctx context.Context, need Requirements, budget int) (mix, error) {
	defer p.searchDone()
	starts := append(firstN(p.relax(need).starts(), 3), p.largestMix(), p.currentMix())
	var firstErr error
	for _, start := range starts {
		l := p.newSearch(need, budget)
		l.learned = maps.Clone(p.exemptions)
		reach := l.growToPass
		if p.large() {
			reach, l.grew = l.bisect, p.limit.note(l)
		}
		m, err := reach(ctx, start)
		if isInfeasible(err) {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		p.exemptions = l.learned
		p.firstStart = start.key()
		p.findings = append(p.findings, l.leftOut...)
		return m, err
	}
	return nil, firstErr
}

// tryOtherTypes replaces the mix's costliest node set with other types for slightly less money. It does so only when the
// mix costs far more than the relaxation, which is then a poor guide: the cost comes from how the scheduler fills the nodes.
func (p *problem) tryOtherTypes(ctx context.Context, m mix, need Requirements, budget int) ([]mix, error) {
	const minCostOverIdeal, maxTried = 1.3, 12
	x := p.relax(need)
	ideal := x.ideal()
	if m.nodes() <= fewNodes || ideal == nil || m.cost() < minCostOverIdeal*ideal.cost() {
		return nil, nil
	}
	others := x.retyped(m, m.costliest(), m.cost()*(1-minSaving))
	slices.SortStableFunc(others, func(a, b mix) int { return cmp.Compare(x.risk(a, m.cost()), x.risk(b, m.cost())) })
	others = firstN(others, maxTried)
	return p.searchAll(ctx, others, func(ctx context.Context, i int) (mix, error) {
		l := p.newSearch(need, budget)
		passed, err := l.passes(ctx, others[i])
		if !passed {
			return nil, err
		}
		return l.trim(ctx, others[i])
	})
}

// refine improves the finalists under all the requirements, and gives the cheapest.
func (p *problem) refine(ctx context.Context, finalists []mix, budget int) (mix, error) {
	found, err := p.improveAll(ctx, finalists, p.Requirements, budget/len(finalists))
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		// Another arrival order has exposed a failure that is not exempt yet, so start again.
		return p.firstFeasible(ctx, p.Requirements, 0)
	}
	return found[0], nil
}

// improveAll improves each start with a budget of its own.
func (p *problem) improveAll(ctx context.Context, starts []mix, need Requirements, budgetEach int) ([]mix, error) {
	return p.searchAll(ctx, starts, func(ctx context.Context, i int) (mix, error) {
		return p.newSearch(need, budgetEach).improve(ctx, starts[i])
	})
}

// searchAll calls run for the index of each start, in parallel. It gives the distinct mixes that they reach, the cheapest first.
func (p *problem) searchAll(ctx context.Context, starts []mix, run func(ctx context.Context, i int) (mix, error)) ([]mix, error) {
	found := make([]mix, len(starts))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, min(runtime.GOMAXPROCS(0), maxConcurrentPods/p.planCost)))
	for i := range starts {
		group.Go(func() (err error) {
			defer p.searchDone()
			found[i], err = run(ctx, i)
			if isInfeasible(err) {
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return ranked(found), nil
}

// searchDone reports progress.
func (p *problem) searchDone() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.searchesDone++
	if p.Progress != nil {
		p.Progress(min(p.searchesDone, p.searchesDue), p.searchesDue)
	}
}

func firstN[T any](list []T, n int) []T { return list[:min(len(list), n)] }

func (p *problem) report(rule finding.Rule, severity finding.Severity, at object.Origin, message, fix string) {
	p.findings = append(p.findings, finding.Finding{Rule: rule, Severity: severity, Origin: at, Message: message, Fix: fix})
}
