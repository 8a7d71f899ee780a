package scheduler

import (
	"slices"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/release"
	"stowage/internal/sim/scheduler/bitmap"
)

// This file follows plugins/defaultpreemption and framework/preemption, except
// that it weighs every node where upstream stops after a sample.

func (s *Scheduler) outranksAny(priority int32) bool {
	for bound := range s.bound {
		if bound < priority {
			return true
		}
	}
	return false
}

// curableNodes gives the nodes whose first failure evictions might undo.
func (s *Scheduler) curableNodes(cy *cycle) bitmap.Set {
	return s.curableBy(cy, s.release.Has(release.SmallNodesUnresolvable))
}

func (s *Scheduler) curableBy(cy *cycle, checksSize bool) bitmap.Set {
	curable := cy.sets.Empty()
	undecided := cy.sets.Copy(s.labels().present)
	for _, c := range cy.checks {
		if c.reason.Curable() {
			first := cy.sets.Copy(c.blocked)
			first.Keep(undecided)
			if c.reason == cause.Insufficient && checksSize {
				first.Drop(s.tooSmall(cy))
			}
			curable.Join(first)
		}
		undecided.Drop(c.blocked)
	}
	return curable
}

// MayPreempt reports whether pods of the class are allowed to preempt, and outrank any bound pod.
func (s *Scheduler) MayPreempt(c *Class) bool {
	return c.profile.Preempts && c.preempts && s.outranksAny(c.Priority)
}

// Preempt gives the node where room can be made for a pod that Place has none
// for, and the pods that must leave it; or nil. It changes nothing.
func (s *Scheduler) Preempt(p *Pod) (*Node, []*Pod) {
	cy := s.runFilters(p)
	if cy.rejection != nil || !s.MayPreempt(p.Class) || s.awaitsVictims(cy) {
		return nil, nil
	}
	key := costCacheKey{cy.fit, cy.class.Priority}
	curable, hopeless := s.curableBy(cy, false), s.hopelessFor(cy, key)
	curable.Drop(hopeless)
	known := s.costCache[key]
	if len(known) < len(s.nodes) {
		// Most pods that get here stay Pending, and are not worth a cache.
		for id := range curable.All() {
			hopeless.Put(id, s.costLowerBound(cy, s.nodes[id]).victims == 0)
		}
		if curable.Drop(hopeless); curable.Count() == 0 {
			return nil, nil
		}
		known = s.cachedCosts(key)
	}
	// Where resources are the only obstacle, the cost depends on that node alone.
	uncacheable := cy.sets.Empty()
	for _, c := range cy.checks {
		switch {
		case c.reason == cause.Insufficient:
		case c.failsWhenPodsLeave:
			uncacheable.Join(s.labels().present)
		default:
			uncacheable.Join(c.blocked)
		}
	}
	for _, n := range cy.nominatedNodes {
		uncacheable.Add(n.id)
	}
	s.syncPDBs()

	// The node with the best bound goes first, so that few others need a dry run.
	cy.candidates = cy.candidates[:0]
	for id := range curable.All() {
		c := candidate{node: id, preemptionCost: known[id].preemptionCost}
		c.exact = known[id].version == s.resources.versions[id] && known[id].pdbVersion == s.nodes[id].pdbVersion && !uncacheable.Has(id)
		if !c.exact {
			c.preemptionCost = s.costLowerBound(cy, s.nodes[id])
		}
		if c.victims == 0 {
			hopeless.Add(id)
			continue
		}
		cy.candidates = append(cy.candidates, c)
		if cy.cheaper(&c, &cy.candidates[0]) {
			cy.candidates[0], cy.candidates[len(cy.candidates)-1] = c, cy.candidates[0]
		}
	}

	var best *candidate
	victims := make([]*Pod, 0, 16)
	for i := range cy.candidates {
		c := &cy.candidates[i]
		if best != nil && !cy.cheaper(c, best) {
			continue
		}
		if !c.exact {
			victims, c.preemptionCost = s.victims(cy, s.nodes[c.node], victims[:0])
			if !uncacheable.Has(c.node) {
				known[c.node] = cachedCost{s.resources.versions[c.node], s.nodes[c.node].pdbVersion, c.preemptionCost}
				hopeless.Put(c.node, c.victims == 0)
			}
		}
		if c.victims > 0 && (best == nil || cy.cheaper(c, best)) {
			best = c
		}
	}
	if best == nil {
		return nil, nil
	}
	victims, _ = s.victims(cy, s.nodes[best.node], victims[:0])
	return s.nodes[best.node], victims
}

// candidate is a node where preemption may work, and its cost or a lower bound on it.
type candidate struct {
	preemptionCost
	node  int
	exact bool
}

func (cy *cycle) cheaper(a, b *candidate) bool {
	order := a.compare(b.preemptionCost)
	return order < 0 || order == 0 && cy.winsTie(a.node, b.node)
}

// podsBelow gives the node's pods of lower priority.
func (n *Node) podsBelow(priority int32) []*Pod {
	at, _ := slices.BinarySearchFunc(n.Pods(), priority, func(p *Pod, priority int32) int {
		if p.Class.Priority >= priority {
			return -1
		}
		return 1
	})
	return n.pods[at:]
}

// withoutLowerPods gives a dry run of the node without its pods of lower priority, and those pods.
func (s *Scheduler) withoutLowerPods(cy *cycle, n *Node) (*dryRun, []*Pod) {
	run := s.startDryRun(cy, n)
	lower := n.podsBelow(cy.class.Priority)
	for _, p := range lower {
		run.removePod(p)
	}
	return run, lower
}

// victims appends the pods that must leave the node, most important first. All
// lower pods go, and then come back one by one for as long as the pod still
// fits.
func (s *Scheduler) victims(cy *cycle, n *Node, victims []*Pod) (_ []*Pod, cost preemptionCost) {
	run, lower := s.withoutLowerPods(cy, n)
	if len(lower) == 0 || run.firstFailure() >= 0 {
		return victims, preemptionCost{}
	}
	hasPDBs := slices.ContainsFunc(lower, func(p *Pod) bool { return len(p.Class.pdbs) > 0 })
	violators := 0
	if hasPDBs {
		lower, violators = cy.pdbViolatorsFirst(lower)
	}
	for i, p := range lower {
		run.restorePod(p)
		if run.firstFailure() < 0 {
			continue
		}
		run.removePod(p)
		victims = append(victims, p)
		if i < violators {
			cost.violations++
		}
		cost.prioritySum += priorityWeight(p.Class.Priority)
	}
	if len(victims) == 0 {
		return victims, preemptionCost{}
	}
	if hasPDBs {
		slices.SortFunc(victims, moreImportant)
	}
	cost.victims = int32(len(victims))
	cost.topPriority = victims[0].Class.Priority
	cost.started = victims[0].Started
	return victims, cost
}
