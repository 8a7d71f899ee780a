package solver

import (
	"context"
	"fmt"
	"math"
	"slices"

	"stowage/internal/analysis/drill"
	"stowage/internal/kube/finding"
	"stowage/internal/kube/object"
	"stowage/internal/text/words"
)

// maxGrowthRounds bounds the trials in which one mix is grown.
const maxGrowthRounds = 80

// growToPass adds nodes for whatever fails, until nothing does.
func (l *localSearch) growToPass(ctx context.Context, m mix) (mix, error) {
	return l.goOnGrowing(ctx, l.withinBounds(m), map[*offering]int{})
}

func (l *localSearch) goOnGrowing(ctx context.Context, m mix, timesGrown map[*offering]int) (mix, error) {
	for round := 0; ; round++ {
		if l.maxCost > 0 && m.cost() > l.maxCost {
			return nil, &infeasibleError{}
		}
		var infeasible *infeasibleError
		grown := m
		passed, err := l.try(ctx, m, func(f failure) {
			grown, infeasible = l.grow(m, f, timesGrown)
			if round == maxGrowthRounds || grown.nodes() > object.MaxNodes/2 {
				reason := fmt.Sprintf("it still has no place on %d nodes", m.nodes())
				infeasible = f.infeasible(f.shortfalls, func(drill.Shortfall) string { return reason })
			}
		})
		if infeasible != nil {
			return nil, infeasible
		}
		if err != nil || passed {
			return m, err
		}
		m = grown
	}
}

// withinBounds brings each pool to its minimum or its maximum, if it is past one.
func (p *problem) withinBounds(m mix) mix {
	for _, pool := range p.pools {
		if lacking := pool.minNodes - m.nodesOf(pool); lacking > 0 {
			m = p.resized(m, m.mainOffering(pool), lacking)
		}
		for excess := m.nodesOf(pool) - pool.maxNodes; excess > 0; excess-- {
			m = p.resized(m, m.mainOffering(pool), -1)
		}
	}
	return m
}

// grow adds the nodes that should fix one failure. timesGrown counts the rounds in which each offering has grown.
func (l *localSearch) grow(m mix, f failure, timesGrown map[*offering]int) (mix, *infeasibleError) {
	m, infeasible := l.growSpare(m, f)
	if infeasible != nil || len(f.shortfalls) == 0 {
		return m, infeasible
	}
	plan := l.planScaleUps(m, f)
	unschedulable := &plan.unschedulable
	planFailed := f.scenario.Kind == ""
	mayExempt := l.learned != nil && (!planFailed || !slices.ContainsFunc(unschedulable.shortfalls, isNew))
	if len(unschedulable.shortfalls) > 0 && !mayExempt {
		return m, f.infeasible(unschedulable.shortfalls, unschedulable.reason)
	}
	// While other pods lack room, an unschedulable one may only be waiting for them. So it is exempted last.
	if len(plan.scaleUps) == 0 {
		if len(plan.limited.shortfalls) > 0 {
			return m, f.limitReached(plan.limited)
		}
		for _, s := range unschedulable.shortfalls {
			l.learned[exemption{f.scenario.Kind, s.Subject}] = true
		}
		if planFailed {
			l.leftOut = append(l.leftOut, f.infeasible(unschedulable.shortfalls, unschedulable.reason).findings...)
		}
		return m, nil
	}

	if l.grew != nil {
		l.grew(f, plan.scaleUps[0].offering)
	}
	grown := map[*offering]bool{}
	for _, up := range plan.scaleUps {
		needed := max(1, up.minNodes, int(math.Ceil(slices.Max(up.load))))
		step := minGrowth(m.nodeSet(up.offering).count(), timesGrown[up.offering])
		m = l.applyScaleUp(m, up, max(needed, step))
		grown[up.offering] = true
		l.tied[up.offering] = l.tied[up.offering] || up.zoneBound && !up.offering.pool.singleType
	}
	for o := range grown {
		timesGrown[o]++
	}
	return m, nil
}

// minGrowth grows exponentially with the rounds that were not enough, so that a poor estimate costs few trials.
func minGrowth(nodes, timesGrown int) int {
	relative := (nodes << min(timesGrown, 6)) / 64
	absolute := 1 << min(timesGrown/3, 8)
	return max(relative, absolute)
}

// growSpare grows the pools that have too little spare capacity.
func (l *localSearch) growSpare(m mix, f failure) (mix, *infeasibleError) {
	for _, pool := range l.pools {
		deficit := f.spareDeficits[pool]
		if deficit <= 0 {
			continue
		}
		nodes := m.nodesOf(pool)
		if nodes >= pool.maxNodes {
			message := fmt.Sprintf("pool %s cannot keep %.0f%% spare with its maximum of %s",
				pool.name, 100*l.need.Spare, words.Count(pool.maxNodes, "node"))
			return m, &infeasibleError{[]finding.Finding{impossibleFinding(object.Ref{}, pool.origin, message, "raise its max, or lower --spare")}}
		}
		more := int(math.Ceil(deficit * float64(nodes)))
		m = l.resized(m, m.mainOffering(pool), min(more, pool.maxNodes-nodes))
	}
	return m, nil
}

// isNew is false for a live pod. Most clusters have a live pod that cannot run, so that does not stop the sizing.
func isNew(s drill.Shortfall) bool { return s.Pod == nil || s.Pod.Source().UID == "" }

// applyScaleUp adds about so many nodes, as far as the pool's maximum allows.
func (l *localSearch) applyScaleUp(m mix, up *scaleUp, nodes int) mix {
	pool := up.offering.pool
	grown := m.nodeSet(up.offering)
	others := l.zoneLoads(m, up.offering)
	// useful is grown with the zones that the pods cannot use marked as full.
	useful := nodeSet{byZone: slices.Clone(grown.byZone)}
	for z := range useful.byZone {
		if !up.zones.has(z) {
			useful.byZone[z] = math.MaxInt
		}
	}
	// A real pool fills all its zones in turn, so this goes on until a node lands in a zone that the pods can use.
	landed := false
	for room := pool.maxNodes - m.nodesOf(pool); room > 0 && (nodes > 0 || !landed); room-- {
		z := emptiest(grown, others)
		if up.zoneBound || room == 1 && !landed {
			z = emptiest(useful, others)
			useful.byZone[z]++
		}
		grown.byZone[z]++
		nodes--
		landed = landed || up.zones.has(z)
	}
	if pool.singleType {
		most := slices.Max(grown.byZone)
		for z, n := range grown.byZone {
			if n > 0 && n < most-1 {
				grown.byZone[z] = most - 1
			}
		}
	}
	m = m.with(grown)
	if excess := m.nodesOf(pool) - pool.maxNodes; excess > 0 {
		return l.resized(m, up.offering, -excess)
	}
	return m
}
