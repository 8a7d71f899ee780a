package solver

import (
	"cmp"
	"context"
	"slices"

	"stowage/internal/result"
)

// These are the shares of the cost that a change must save to be reported, and to come before the answer itself.
const minReportedSaving, leadingSaving = 0.03, 0.25

// savings sizes again under each scheduler change, and gives those that allow a cheaper cluster, the cheapest first.
func (p *problem) savings(ctx context.Context, answer *answer, objective, lowerBound float64, budget int) ([]result.Saving, error) {
	best, target := answer.mix, objective*(1-minReportedSaving)
	if target < lowerBound {
		return nil, nil
	}
	type attempt struct {
		base   *baseCluster
		advice string
		found  *totals
		mix    mix
	}
	var attempts []attempt
	for _, change := range schedulerChanges {
		if base, advice := change(p, best); base != nil {
			attempts = append(attempts, attempt{base: base, advice: advice})
		}
	}
	start := best
	if starts := p.relax(p.Requirements).starts(); len(starts) > 0 {
		start = starts[0]
	}
	_, err := p.searchAll(ctx, slices.Repeat([]mix{start}, len(attempts)), func(ctx context.Context, i int) (mix, error) {
		l := p.newSearch(p.Requirements, budget/len(attempts))
		l.base = attempts[i].base
		samples := p.samplingBudget() / 10
		if p.large() {
			l.need.Orders, l.budget, samples = 1, 2*l.budget, 0
		}
		m, err := l.improve(ctx, start)
		if err != nil || p.objective(m) > target {
			return nil, err
		}
		sure, err := p.assure(ctx, l.base, l.scaling, m, samples)
		total := p.total(sure.mix)
		// It gets few samples, so it is counted with the answer's slack at least.
		if sure.held < sureAfter && answer.slack.nodes > sure.slack.nodes {
			total = totals{total.nodes + answer.slack.nodes - sure.slack.nodes, total.cost + answer.slack.cost - sure.slack.cost}
		}
		if err != nil || p.objectiveOf(total) > target {
			return nil, err
		}
		// If the mix passes without the change, all that it saves is slack.
		passesAnyway, err := p.newSearch(p.Requirements, 0).passes(ctx, m)
		if !passesAnyway {
			attempts[i].found, attempts[i].mix = &total, sure.mix
		}
		return nil, err
	})
	if err != nil {
		return nil, err
	}

	attempts = slices.DeleteFunc(attempts, func(a attempt) bool { return a.found == nil })
	slices.SortStableFunc(attempts, func(a, b attempt) int {
		x, y := a.found, b.found
		return cmp.Or(cmp.Compare(x.cost, y.cost), cmp.Compare(x.nodes, y.nodes))
	})
	var savings []result.Saving
	for _, a := range attempts {
		saving := p.saving(a.advice, a.mix, *a.found)
		_, saving.Gap = p.boundAndGap(lowerBound, *a.found)
		saving.Leads = len(savings) == 0 && p.objectiveOf(*a.found) <= objective*(1-leadingSaving)
		savings = append(savings, saving)
	}
	return savings, nil
}

func (p *problem) saving(advice string, m mix, total totals) result.Saving {
	return result.Saving{Text: advice, Nodes: total.nodes, HourlyCost: p.hourlyCost(total), Pools: p.sizedPools(p.groups(m))}
}

// inOneZone sizes again with all the pools in one zone, where no drill needs more and zones may be what costs money. It gives that
// problem and its answer if it is cheaper. Volumes that exist cannot move, so a running cluster is left alone.
func (p *problem) inOneZone(ctx context.Context, a *answer) (*problem, *answer, error) {
	// In a larger cluster the spare node of each zone is too small a part to pay for the search.
	const share, maxNodes = 0.15, 100
	target := p.objective(a.mix) * (1 - minReportedSaving)
	if p.Detail != Everything || !p.zonal && !p.hasVolumes || slices.Contains(p.Survive, result.DrillZone) || p.unboundPods != nil ||
		p.zoneCount() < 2 || len(a.mix) == 0 || a.mix.nodes() > maxNodes || a.mix.usesKarpenter() ||
		target < p.lowerBound(a.mix) {
		return nil, nil, nil
	}
	input := p.Input
	input.zone, input.Progress = cmp.Or(a.mix.onlyZone(), a.mix.costliest().pool.zones[0]), nil
	other, found, err := solve(ctx, input, share)
	if isInfeasible(err) {
		return nil, nil, nil
	}
	if err != nil || len(other.exemptions) > len(p.exemptions) || other.objective(found.mix) > target {
		return nil, nil, err
	}
	return other, found, nil
}

func (p *problem) oneZoneSaving(a *answer) result.Saving {
	return p.saving("Keep the pools in zone "+p.zone+" alone, if you can afford to go down with it.", a.mix, p.total(a.mix))
}
