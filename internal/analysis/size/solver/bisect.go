package solver

import (
	"context"
	"math"
	"slices"
)

// A large cluster can afford only some ten trials. So each must tell of every offering whether it is short, and all are bisected at once.

const (
	// largePlanCost is the planCost above which a cluster that is drilled is large.
	largePlanCost = 1500
	// firstStride is the share of its nodes by which an offering first grows or shrinks. It doubles until the count is bracketed.
	firstStride = 1.0 / 8
	// leastStep is the share of the cost for which another trial is not worth it.
	leastStep = 0.002
)

// large goes by the cost of a trial, of which the drills are about two thirds.
func (p *problem) large() bool {
	if len(p.Survive) == 0 {
		return p.planCost > 3*largePlanCost
	}
	return p.planCost > largePlanCost
}

// precision is the share of its nodes to which an offering is bisected. The margin of a large cluster is about as much.
func (p *problem) precision() float64 { return min(float64(p.planCost)/6e5, 0.035) }

// part is what has a count of its own: an offering, or one zone of it if pods are tied to zones there.
type part struct {
	*offering
	zone int
}

const allZones = -1

// partAt gives the part that has an offering's nodes in a zone.
func (l *localSearch) partAt(at part) part {
	if !l.tied[at.offering] {
		at.zone = allZones
	}
	return at
}

func (m mix) countOf(p part) int {
	if p.zone == allZones {
		return m.nodeSet(p.offering).count()
	}
	return m.nodeSet(p.offering).byZone[p.zone]
}

func (l *localSearch) withCount(m mix, p part, count int) mix {
	if p.zone == allZones {
		return l.resized(m, p.offering, count-m.countOf(p))
	}
	set := m.nodeSet(p.offering)
	set.byZone[p.zone] = count
	return m.with(set)
}

// bracket is the most nodes that were too few for a part, and the fewest that were enough. Either is unseen at first.
type bracket struct {
	short, enough int
	stride        float64
}

const unseen = -1

// bisect gives the cheapest passing mix that it reaches from a start.
func (l *localSearch) bisect(ctx context.Context, start mix) (best mix, err error) {
	brackets := map[part]*bracket{}
	m := l.withinBounds(start)
	for round := 0; best == nil || l.budget > 0; round++ {
		if best == nil && l.maxCost > 0 && m.cost() > l.maxCost*(1+2*firstStride) {
			return nil, &infeasibleError{}
		}
		// The first mix to pass shows all that no number of nodes can fix.
		l.hasty = best != nil && l.learned != nil
		s, err := l.surveyOf(ctx, m)
		switch {
		case err != nil:
			return nil, err
		case s.failures == 0:
			best = ranked([]mix{best, m})[0]
		case best != nil && s.hopeless:
			return best, nil
		case best == nil && (s.hopeless || round == maxGrowthRounds/4):
			// One failure at a time is slower, and tells why there is no answer.
			return l.growToPass(ctx, m)
		}
		next := m
		for _, p := range l.partsOf(s.wanted) {
			if brackets[p] == nil {
				brackets[p] = &bracket{unseen, unseen, firstStride}
			}
			next = l.narrow(next, p, brackets[p], s)
		}
		if best != nil && (next.key() == m.key() || math.Abs(next.cost()-best.cost()) < leastStep*best.cost()) {
			break
		}
		m = next
	}
	return best, nil
}

func (l *localSearch) partsOf(m mix) (parts []part) {
	for _, set := range m {
		for z := range set.byZone {
			parts = append(parts, l.partAt(part{set.offering, z}))
		}
	}
	return slices.Compact(parts)
}

// narrow takes in what a survey says of one part, and gives the mix with the count to try next.
func (l *localSearch) narrow(m mix, p part, b *bracket, s *survey) mix {
	tried := m.countOf(p)
	switch {
	case s.wanted.countOf(p) > tried:
		b.short = tried
		if b.enough <= tried {
			b.enough = unseen
		}
	case s.cut || s.open[p]:
		return m
	default:
		b.enough = tried
	}
	stride := max(1, int(b.stride*float64(tried)))
	b.stride *= 2
	if b.enough == unseen {
		room := p.pool.maxNodes - m.nodesOf(p.pool)
		return l.withCount(m, p, tried+min(max(stride, s.wanted.countOf(p)-tried), room))
	}
	mayPass := func(other mix) bool { return l.allows(other) && l.relaxation().admits(other) }
	if b.short == unseen && tried > 0 {
		fewer := max(0, tried-stride)
		if next := l.withCount(m, p, fewer); mayPass(next) {
			return next
		}
		b.short = fewer
	}
	// From here on it grows again only by bad luck, or for what another part has lost.
	b.stride = l.precision()
	for float64(b.enough-b.short) > max(1, l.precision()*float64(b.enough)) {
		middle := (b.short + b.enough + 1) / 2
		if next := l.withCount(m, p, middle); mayPass(next) {
			return next
		}
		b.short = middle
	}
	return l.withCount(m, p, b.enough)
}
