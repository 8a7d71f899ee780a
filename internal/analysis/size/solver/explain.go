package solver

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"stowage/internal/analysis/drill"
	"stowage/internal/kube/cause"
	"stowage/internal/kube/finding"
	"stowage/internal/kube/object"
	"stowage/internal/result"
	"stowage/internal/sim/cluster"
	"stowage/internal/sim/parallel"
	"stowage/internal/sim/scheduler"
	"stowage/internal/text/words"
)

// explain writes the answer into the result, with what limits it and what each requirement costs.
func (p *problem) explain(ctx context.Context, a *answer, sizing *result.Sizing) error {
	trial, err := p.cluster(ctx, a)
	if err != nil {
		return err
	}
	defer trial.Discard()
	total, err := p.describe(ctx, a, trial, sizing)
	if err != nil || p.Detail == Totals {
		return err
	}
	if last := cmp.Or(a.limit, p.limit); a.today == nil && last.binding != "" {
		sizing.Binding, sizing.BindingDetail = last.binding, last.detail
	} else if _, err := p.findBinding(ctx, a.mix, sizing, 1); err != nil {
		return err
	}
	bound := p.lowerBound(a.mix)
	if a.today != nil || p.provisioners != nil {
		// Neither the pods that run today nor Karpenter's own picks are held to all that the bound assumes.
		bound = min(bound, p.objectiveOf(total))
	}
	sizing.LowerBound, sizing.Gap = p.boundAndGap(bound, total)
	if p.Orders > 1 {
		sizing.Slack = &result.Slack{
			Nodes: a.slack.nodes, HourlyCost: result.AddMoney(a.slack.cost, 0), Included: a.today == nil, Held: a.held, Missed: a.missed,
			Margin: a.held+a.missed < sureAfter,
		}
	}

	p.reportCostGaps(a.mix)
	if p.Spare > 0 && a.mix.usesKarpenter() {
		p.report(finding.SizeAssumed, finding.Warning, object.Origin{}, "Karpenter keeps nothing spare, so --spare does not hold in its pools",
			"run placeholder pods of a negative priority")
	}
	// What follows counts nodes, and Karpenter takes no count.
	if err := p.reportDrills(ctx, a, trial, sizing); err != nil || p.Detail == Pools || a.mix.usesKarpenter() {
		return err
	}
	sizing.Requirements, err = p.costByRequirement(ctx, a.bare, total, p.budget()/5)
	if err != nil {
		return err
	}
	sizing.Savings, err = p.savings(ctx, a, p.objectiveOf(total), bound, p.budget()/8)
	return err
}

// stage is a requirement together with all those before it.
type stage struct {
	name string
	need Requirements
}

func (p *problem) stages() []stage {
	need := Requirements{Orders: 1, NodeDeleted: p.NodeDeleted, Strict: p.Strict}
	stages := []stage{{"fit", need}}
	need.Spare = p.Spare
	if p.Spare > 0 {
		stages = append(stages, stage{"spare", need})
	}
	for i, kind := range p.Survive {
		need.Survive = p.Survive[:i+1]
		stages = append(stages, stage{string(kind), need})
	}
	need.spot = p.spot
	if p.spot {
		stages = append(stages, stage{string(spotLoss), need})
	}
	need.Orders = p.Orders
	if p.Orders > 1 {
		stages = append(stages, stage{"orders", need})
	}
	return stages
}

// costByRequirement drops the requirements one by one from the last, and sizes again. Each search also starts from the
// answer to the stricter stage, so dropping a requirement never raises the cost.
func (p *problem) costByRequirement(ctx context.Context, best mix, answer totals, budget int) ([]result.Requirement, error) {
	stages := p.stages()
	last := len(stages) - 1
	cheapest := make([]mix, len(stages))
	cheapest[last] = best
	for i := last - 1; i >= 0; i-- {
		need, stricter := stages[i].need, cheapest[i+1]
		starts, budgetEach := append([]mix{stricter}, firstN(p.relax(need).starts(), 1)...), budget/last/2
		if p.large() {
			starts, budgetEach = starts[len(starts)-1:], budget
		}
		if p.large() && stages[i+1].name == "orders" {
			// That is the search which gave the best.
			starts = nil
		}
		found, err := p.improveAll(ctx, starts, need, budgetEach)
		if err != nil {
			return nil, err
		}
		cheapest[i] = ranked(append(found, stricter))[0]
	}

	requirements := make([]result.Requirement, len(stages))
	previous := 0.0
	for i, s := range stages {
		total := p.total(cheapest[i])
		if i == last || p.objectiveOf(total) > p.objectiveOf(answer) {
			total = answer
		}
		objective := p.reportedObjective(total)
		requirements[i] = result.Requirement{
			Name: s.name, Nodes: total.nodes, HourlyCost: p.hourlyCost(total),
			Adds: result.AddMoney(objective, -previous), Lost: slices.Contains(p.lostDrills, result.DrillKind(s.name)),
		}
		previous = objective
	}
	return requirements, nil
}

// maxRemoved bounds the nodes that are taken off a mix after the search.
const maxRemoved = 8

// findBinding records what fails with one node less. If nothing does, as when the budget ran out, it goes on with the smaller mix for
// so many tries, and gives that.
func (p *problem) findBinding(ctx context.Context, best mix, sizing *result.Sizing, tries int) (mix, error) {
	need := p.Requirements
	need.apart = best.nodes() <= fewNodes
	l := p.newSearch(need, 0)
	for range tries {
		shrinkable := slices.DeleteFunc(slices.Clone(best), func(set nodeSet) bool { return !p.allows(p.resized(best, set.offering, -1)) })
		oneIdleNode := best.nodes()+p.keptTotal.nodes == 1 && len(p.classes) == 0
		if len(shrinkable) == 0 || oneIdleNode {
			sizing.Binding, sizing.BindingDetail = "min", "Every pool is as small as it may be."
			break
		}
		removed := shrinkable.costliest().offering
		smaller := p.resized(best, removed, -1)
		passed, err := l.try(ctx, smaller, func(f failure) {
			binding, clause := l.describeFailure(f, removed)
			sizing.Binding = binding
			sizing.BoundByPlatform = len(f.shortfalls) > 0 && !slices.ContainsFunc(f.shortfalls, func(s drill.Shortfall) bool {
				return !p.Design.IsPlatformWorkload(s.Subject)
			})
			sizing.BindingDetail = fmt.Sprintf("With one node less in pool %s, %s.", removed.pool.name, clause)
		})
		if err != nil || !passed {
			return best, err
		}
		best = smaller
	}
	return best, nil
}

// describeFailure gives the result's Binding for a failure, and a clause that says what went wrong.
func (l *localSearch) describeFailure(f failure, taken *offering) (binding, what string) {
	if len(f.shortfalls) == 0 {
		return "spare", fmt.Sprintf("less than %.4g%% is spare", 100*l.need.Spare)
	}
	// The pool is short for the pods that can use it. Others may fail by the way.
	s := f.shortfalls[max(0, slices.IndexFunc(f.shortfalls, func(s drill.Shortfall) bool { return l.canUse(s.Subject, taken) }))]
	binding = l.scarcestResource(taken)
	if s.Lack == drill.Room && s.Pod.Status == cluster.Pending {
		binding = bindingOf(f.filterIn(taken.pool, s.Pod), binding)
	}
	name := s.Subject.Namespace + "/" + s.Subject.String()
	switch {
	case s.Lack == drill.Distance:
		what = "all the replicas of " + name + " go down"
	case s.Lack != drill.Room:
		what = "no node is left"
	case binding == "pods":
		what = name + " finds no node (pod slots)"
	default:
		what = name + " finds no node (" + binding + ")"
	}
	if f.scenario.Kind != "" {
		binding = string(f.scenario.Kind) + " drill"
	}
	return binding, what + f.when()
}

// filterIn says what keeps a pod off a pool: what is lacking on most of the nodes that have nothing else against it, or else the rule
// that rules out most. Other pools have no say.
func (f failure) filterIn(pool *nodePool, pod *cluster.Pod) (filter cause.FailedFilter) {
	nodes := map[cause.FailedFilter]int{}
	isRoom := func(h cause.FailedFilter) float64 { return oneIf(h.Reason.LacksRoom()) }
	for _, n := range f.census()[pool.name] {
		blockers := f.Blockers(pod, n)
		if len(blockers) == 0 || n.Object().Spec.Unschedulable {
			continue
		}
		b := blockers[max(0, slices.IndexFunc(blockers, func(b scheduler.Blocker) bool { return !b.Reason.LacksRoom() }))]
		h := cause.FailedFilter{Reason: b.Reason, Resource: b.Resource}
		nodes[h]++
		if cmp.Or(cmp.Compare(isRoom(h), isRoom(filter)), cmp.Compare(nodes[h], nodes[filter])) > 0 {
			filter = h
		}
	}
	return filter
}

// bindingOf names the filter that a pod failed. It gives the fallback if no filter did, because no suitable node was left.
func bindingOf(h cause.FailedFilter, fallback string) string {
	if h.Reason == cause.NotNamed {
		return fallback
	}
	switch h.Reason.Category() {
	case cause.CategoryResources:
		return string(h.Resource)
	case cause.CategoryDevices:
		return "devices"
	case cause.CategoryPodAntiAffinity:
		return "anti-affinity"
	case cause.CategorySpread:
		return "spread"
	case cause.CategoryNodeName:
		return fallback
	case cause.CategoryVolumeLocation:
		return "its volume's zone"
	default:
		return "placement"
	}
}

// scarcestResource names the resource that the pods would take most of on an offering.
func (p *problem) scarcestResource(o *offering) string {
	parts := make([]float64, len(p.resources))
	for _, class := range p.classes {
		for r, need := range class.needs {
			parts[r] += oneIf(class.fitting.Has(o.id)) * float64(class.pods) * need / max(1, o.free[r])
		}
	}
	return string(p.resources[slices.Index(parts, slices.Max(parts))])
}

// reportCostGaps warns of what the answer's cost leaves out.
func (p *problem) reportCostGaps(best mix) {
	for _, set := range best {
		if !p.byCount && !set.shape.Price.Known() {
			p.report(finding.SizeUnpriced, finding.Warning, set.pool.origin,
				fmt.Sprintf("the cost leaves out %s of pool %s, which are needed and have no price",
					words.Count(set.count(), "node"), set.pool.name), "")
		}
	}
}

// reportDrills runs the drills on the answer without exemptions, and reports what still fails.
func (p *problem) reportDrills(ctx context.Context, a *answer, trial trialCluster, sizing *result.Sizing) error {
	d, scenarios, err := p.scenarios(trial, p.Requirements)
	if err != nil {
		return err
	}
	var lost []drill.Scenario
	together := map[object.Ref]bool{}
	for _, s := range scenarios {
		_, err := d.Shortfalls(ctx, trial.Cluster, s, func(shortfalls []drill.Shortfall) {
			if slices.ContainsFunc(shortfalls, func(short drill.Shortfall) bool { return short.Lack != drill.Distance }) {
				lost = append(lost, s)
				return
			}
			for _, short := range shortfalls {
				together[short.Subject] = true
			}
		})
		if err != nil {
			return err
		}
	}
	if len(together)+len(a.together) > 0 {
		sizing.Unspread = &result.Unspread{AsWritten: len(together) > 0}
		// Those that fail as it is written come first.
		sizing.Unspread.Workloads = distinct(append(namesIn(together), namesIn(a.together)...))
	}
	if err := p.reportSpot(ctx, trial, d); err != nil || len(lost) == 0 {
		return err
	}
	return p.reportLostDrills(ctx, a, trial, d, lost)
}

// reportLostDrills says why no number of nodes passes some scenarios.
func (p *problem) reportLostDrills(ctx context.Context, a *answer, b trialCluster, d *drill.Drill, lost []drill.Scenario) error {
	workers := parallel.New(b.Cluster, func(ctx context.Context) (*cluster.Cluster, error) {
		again, err := p.cluster(ctx, a)
		return again.Cluster, err
	})
	outcomes := make([]*drill.Rehearsal, len(lost))
	err := workers.Each(ctx, len(lost), nil, func(c *cluster.Cluster, i int) error {
		outcome, err := d.Play(ctx, c, lost[i])
		outcomes[i] = &outcome
		return err
	})
	if err == nil {
		err = d.FindFixes(ctx, workers, slices.DeleteFunc(slices.Clone(outcomes), func(o *drill.Rehearsal) bool { return o.Survived }))
	}
	if err != nil {
		return err
	}
	told := map[string]bool{}
	for _, o := range outcomes {
		if o.Survived || told[string(o.Kind)+o.Blocker] {
			continue
		}
		told[string(o.Kind)+o.Blocker] = true
		p.lostDrills = append(p.lostDrills, o.Kind)
		first := o.Causes[0]
		f := finding.Finding{
			Rule: finding.SizeDrillLost, Severity: finding.Error, Object: first.Ref(),
			Message: fmt.Sprintf("no number of nodes passes the %s drill, since %s; the answer has no room for those pods. When %s: %s",
				o.Kind, o.Blocker, o.Played, cause.Message{Text: first.Message, Cause: first.Cause}.Brief()),
			Fix: "change that and size again, or leave " + string(o.Kind) + " out of --survive",
		}
		if o.Fix != "" {
			f.Fix = o.FixClause + "; then size again"
		}
		if found, ok := b.Object(first.Ref()); ok {
			f.Origin = found.Origin
		}
		p.findings = append(p.findings, f)
	}
	return nil
}
