package solver

import (
	"context"
	"maps"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"stowage/internal/kube/object"
)

// The search ends on a mix that only just passes, and so would often fail if ties and arrivals fell otherwise. This file adds slack.

const (
	// A mix that failed once in 100 would pass sureAfter samples in a row only once in 20.
	sureAfter = 300
	// firstSample is the order of the first sample. It keeps their seeds away from those of the search, and from those that users try.
	firstSample = 1 << 30
	// sampleBatch samples are played at once, on any number of cores.
	sampleBatch = 2
)

// assured is a mix with the slack that it needs to pass under other seeds and orders.
type assured struct {
	mix mix
	// slack is what was added. held counts the samples that it has passed since it last grew, and missed those that no node mended.
	slack        totals
	held, missed int
	// tried counts them all.
	tried int
	// limit is the last failure that was mended.
	limit
	// together has the workloads whose replicas all shared what was lost, in some sample.
	together map[object.Ref]bool
}

// limit is a failure, in the words of a result's Binding and BindingDetail.
type limit struct{ binding, detail string }

// note gives a localSearch.grew that keeps the last failure.
func (last *limit) note(l *localSearch) func(failure, *offering) {
	return func(f failure, o *offering) {
		binding, clause := l.describeFailure(f, o)
		*last = limit{binding, "With fewer nodes in pool " + o.pool.name + ", " + clause + "."}
	}
}

// assure plans and drills a mix under new seeds and orders, and grows it for each that fails, until it has passed sureAfter in a row.
// If the budget ends first, it adds a margin for the failures that it has not seen. One order alone asks for none of this.
func (p *problem) assure(ctx context.Context, base *baseCluster, s scaling, start mix, budget int) (assured, error) {
	a := assured{mix: start, together: map[object.Ref]bool{}}
	for next := firstSample; p.Orders > 1 && a.held+a.missed < sureAfter && budget > 0; next += sampleBatch {
		samples := make([]*luckSample, sampleBatch)
		group, batchCtx := errgroup.WithContext(ctx)
		group.SetLimit(max(1, min(runtime.GOMAXPROCS(0), maxConcurrentPods/p.planCost)))
		for i := range samples {
			l := p.newSearch(p.Requirements, 0)
			l.base, l.scaling, l.sample, l.hasty = base, s, next+i, true
			samples[i] = &luckSample{localSearch: l, timesGrown: map[*offering]int{}, limit: a.limit}
			group.Go(func() error { return samples[i].play(batchCtx, a.mix) })
		}
		if err := group.Wait(); err != nil {
			return a, err
		}
		for _, l := range samples {
			if l.held {
				a.held++
			}
			a.tried++
			maps.Copy(a.together, l.together)
			budget += l.budget
		}
		if at := slices.IndexFunc(samples, func(l *luckSample) bool { return !l.held }); at >= 0 {
			// The failed trial is charged again, so that a mix on the edge takes its margin sooner.
			if err := a.mend(ctx, samples[at]); err != nil {
				return a, err
			}
			budget += samples[at].budget
		}
	}
	if p.Orders > 1 && a.held+a.missed < sureAfter {
		a.mix = p.withMargin(start, a.mix, a.held)
	}
	before, after := p.total(start), p.total(a.mix)
	a.slack = totals{after.nodes - before.nodes, after.cost - before.cost}
	return a, nil
}

// luckSample is one seed and order that a mix is tried in.
type luckSample struct {
	*localSearch
	held bool
	// grown is the mix with the nodes that its failure calls for, or nil if none would do.
	grown      mix
	timesGrown map[*offering]int
	limit      limit
}

func (s *luckSample) play(ctx context.Context, m mix) (err error) {
	s.grew = s.limit.note(s.localSearch)
	s.held, err = s.try(ctx, m, func(f failure) {
		if grown, infeasible := s.grow(m, f, s.timesGrown); infeasible == nil {
			s.grown = grown
		}
	})
	return err
}

// mend grows the mix until it passes a sample that it has failed.
func (a *assured) mend(ctx context.Context, sample *luckSample) error {
	// A failure that takes more than this is not one of room.
	const maxGrowth, minNodes = 1.5, 3
	if len(a.mix) > 0 {
		sample.maxCost = a.mix.cost()*maxGrowth + minNodes*a.mix.costliest().price
	}
	if sample.grown != nil {
		if grown, err := sample.goOnGrowing(ctx, sample.grown, sample.timesGrown); !isInfeasible(err) {
			a.mix, a.held, a.missed, a.limit = grown, 1, 0, sample.limit
			return err
		}
	}
	a.missed++
	return nil
}

// withMargin adds to each node set that the samples made grow. How far it grew shows how widely its need varies, and the fewer
// samples it has held since, the more of that is added again.
func (p *problem) withMargin(start, m mix, held int) mix {
	unseen := 1 - math.Log1p(float64(held))/math.Log1p(sureAfter/2)
	for _, set := range m {
		spread := float64(set.count() - start.nodeSet(set.offering).count())
		if set.pool.grows() {
			continue
		}
		if m.nodes() > fewNodes {
			// A large pool that passed a few samples may still be on the edge.
			const leastSpread = 0.04
			spread = max(spread, leastSpread*float64(set.count()))
		}
		more := min(int(math.Round(spread*unseen)), set.pool.maxNodes-m.nodesOf(set.pool))
		m = p.resized(m, set.offering, max(0, more))
	}
	return m
}

// confirm grows a large mix until it passes all that its search has passed over.
func (p *problem) confirm(ctx context.Context, a assured) (mix, error) {
	need := p.Requirements
	if len(need.Survive) > 0 {
		// The samples have not only fitted on fewer nodes, but been drilled.
		need.Orders = max(1, need.Orders-a.tried)
	}
	return p.newSearch(need, 0).growToPass(ctx, a.mix)
}

// separate gives a mix in which no workload's replicas all share what a drill takes, if a few more nodes make one. It reports whether
// they do. With a budget it also looks for a cheaper one.
func (p *problem) separate(ctx context.Context, m mix, budget int) (apart mix, ok bool, err error) {
	const extraNodes = 2
	need := p.Requirements
	need.apart = true
	l := p.newSearch(need, budget)
	if len(m) == 0 || len(need.Survive) == 0 {
		return m, true, nil
	}
	dearest := 0.0
	for _, set := range m {
		dearest = max(dearest, set.price)
	}
	l.maxCost = (m.cost() + extraNodes*dearest) * (1 + tolerance)
	apart, err = l.growToPass(ctx, m)
	if err == nil && budget > 0 && apart.key() != m.key() {
		apart, err = l.improve(ctx, apart)
	}
	if isInfeasible(err) {
		return m, false, nil
	}
	return apart, true, err
}
