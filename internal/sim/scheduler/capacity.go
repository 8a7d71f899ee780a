package scheduler

import (
	"math"
	"slices"

	"stowage/internal/kube/cause"
	"stowage/internal/sim/scheduler/bitmap"
)

// Unlimited is the number of pods from which a Capacity is only a lower bound.
const Unlimited = math.MaxInt32

// Capacity is how many more pods of a class the nodes take.
type Capacity struct {
	Pods int64
	// Limit is what stops the next on most of the nodes that took any. It means nothing if Pods is 0.
	Limit cause.FailedFilter
}

// Capacity counts the pods without placing them. It reports false where the count could depend
// on which nodes they choose, so that they must be placed one by one.
func (s *Scheduler) Capacity(c *Class) (Capacity, bool) {
	single, ok := s.onePerNode(c)
	if !ok || c.volumes != nil || s.UsesDevices(c) || !c.profile.RunsAllFilters() ||
		!slices.Contains(c.profile.Filters, PodTopologySpread) || !slices.Contains(c.profile.Filters, InterPodAffinity) {
		return Capacity{}, false
	}
	cy := s.runFilters(&Pod{Class: c})
	hard := s.spreadConstraintsOf(c).hard
	if cy.rejection != nil || len(hard) > 1 {
		return Capacity{}, false
	}
	nodes := cy.feasible
	spreads := len(hard) == 1 && c.identity.weight(hard[0].counted) > 0
	if spreads {
		// A domain that is too full now opens again as the others catch up.
		nodes = cy.sets.Copy(s.labels().present)
		for _, check := range cy.checks {
			if check.reason != cause.SpreadSkewed {
				nodes.Drop(check.blocked)
			}
		}
	}

	var by *topology
	var within *spreadScope
	var room []int64
	if spreads {
		by, within = s.topologyAndScope(&hard[0], nil)
		room = make([]int64, len(by.domains))
		if nodes.Shared(within.nodes) < nodes.Count() {
			return Capacity{}, false
		}
	}
	needs := cy.fit.amounts
	// full counts the nodes by the resource that runs out first. Its last entry counts those that take only one pod.
	full := make([]int, len(needs)+1)
	total := int64(0)
	for node := range nodes.All() {
		fit := int64(math.MaxInt64)
		first := 0
		for i, need := range needs {
			free := s.resources.columns[need.resource].free[node]
			if i == 0 || free < fit*need.value {
				fit = free / need.value
				first = i
			}
		}
		fit = min(fit, Unlimited)
		if single != cause.NotNamed && fit > 1 {
			fit = 1
			first = len(needs)
		}
		full[first]++
		total += fit
		if spreads {
			room[by.domainOf[node]] += fit
		}
	}
	if total == 0 {
		return Capacity{}, true
	}
	if spreads {
		if even := s.spreadRoom(&hard[0], by, within, room); even < total {
			return Capacity{even, cause.FailedFilter{Reason: cause.SpreadSkewed}}, true
		}
	}
	if most := slices.Index(full, slices.Max(full)); most < len(needs) {
		return Capacity{total, cause.FailedFilter{Reason: cause.Insufficient, Resource: s.resources.columns[needs[most].resource].name}}, true
	}
	return Capacity{total, cause.FailedFilter{Reason: single}}, true
}

// spreadRoom gives how many pods the domains take in all, with none more than maxSkew above the one that ends with fewest.
func (s *Scheduler) spreadRoom(c *spreadConstraint, by *topology, within *spreadScope, room []int64) (total int64) {
	counter := s.podIndex.counter(c.counted, by, within)
	least := int64(math.MaxInt64)
	counted := func(domain bitmap.Sparse) int64 { return counter.counts.Get(domain.First()) }
	for i, domain := range by.domains {
		if domain.Meets(within.nodes) {
			least = min(least, counted(domain)+room[i])
		}
	}
	if int64(by.countDomains(within.nodes)) < c.minDomains {
		least = 0
	}
	for i, domain := range by.domains {
		if room[i] > 0 {
			total += min(room[i], max(0, least+c.maxSkew-counted(domain)))
		}
	}
	return total
}

// onePerNode gives the reason why two pods of the class cannot share a node, or NotNamed if they can.
// It reports false if the pods constrain each other beyond one node, other than by topology spread.
func (s *Scheduler) onePerNode(c *Class) (reason cause.Reason, ok bool) {
	id := c.identity
	for _, h := range id.exclusives {
		reason = h.reason
		if reason != cause.PortInUse {
			return reason, false
		}
	}
	if c.podConstraints == nil {
		return reason, true
	}
	terms := s.incomingTerms(c)
	if len(terms.affinity) > 0 && id.weight(&terms.affinity[0].selection.group) > 0 {
		return reason, false
	}
	for _, term := range terms.antiAffinity {
		if id.weight(&term.selection.group) == 0 {
			continue
		}
		if x := s.labels(); x.topology(term.topologyKey).countDomains(x.present) < x.count {
			return reason, false
		}
		if reason == cause.NotNamed {
			reason = cause.AntiAffinityMismatch
		}
	}
	return reason, true
}

// SelfConflict gives the reason why two pods of the class cannot share a node. It gives NotNamed
// if they can, or if they constrain each other in a wider way.
func (s *Scheduler) SelfConflict(c *Class) cause.Reason {
	if reason, ok := s.onePerNode(c); ok && c.profile.RunsAllFilters() {
		return reason
	}
	return cause.NotNamed
}
