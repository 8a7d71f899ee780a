package scheduler

import "stowage/internal/kube/cause"

// dryRun asks what the filters would say of one node if some of its pods were
// gone, without touching the cluster.
type dryRun struct {
	s     *Scheduler
	cycle *cycle
	node  *Node
	// free is what the node has left of each amount that the pod requests.
	free []int64
	// checks are those that can fail on this node. removed counts, for each, the pods of its group that are gone.
	checks  []*check
	removed []int64
	// mounts are the node's volumes. They are counted only if a check needs them.
	mounts mountCounts
}

func (s *Scheduler) startDryRun(cy *cycle, n *Node) *dryRun {
	run := &cy.dryRun
	*run = dryRun{
		s: s, cycle: cy, node: n,
		free: run.free[:0], checks: run.checks[:0], removed: run.removed[:0],
	}
	for _, need := range cy.fit.amounts {
		run.free = append(run.free, s.freeFor(cy, n, need.resource))
	}
	for i := range cy.checks {
		c := &cy.checks[i]
		if !c.blocked.Has(n.id) && !c.failsWhenPodsLeave {
			continue
		}
		var removed int64
		if c.counter != nil {
			removed = -cy.nominatedCount(c, n)
		}
		run.checks = append(run.checks, c)
		run.removed = append(run.removed, removed)
		if c.countsMounts {
			run.mounts = s.mountsOn(n).clone()
		}
	}
	return run
}

func (run *dryRun) removePod(p *Pod) { run.adjust(p, 1) }

func (run *dryRun) restorePod(p *Pod) { run.adjust(p, -1) }

func (run *dryRun) adjust(p *Pod, sign int64) {
	for i, need := range run.cycle.fit.amounts {
		run.free[i] += sign * p.Class.requests.of(need.resource)
	}
	for i, c := range run.checks {
		if c.group != nil && c.group.mayHave(p.Class.identity) {
			run.removed[i] += sign * p.Class.identity.weight(c.group)
		}
	}
	if run.mounts.users != nil {
		run.mounts.add(&run.s.storage, p.Class, -int(sign))
	}
}

// firstFailure gives the index in checks of the first check that fails, or -1.
func (run *dryRun) firstFailure() int {
	for i := range run.checks {
		if run.fails(i) {
			return i
		}
	}
	return -1
}

func (run *dryRun) fails(i int) bool {
	c := run.checks[i]
	switch {
	// The first two cases are nearly all of preemption's work, so they avoid an indirect call.
	case c.counter != nil:
		return c.counter.counts.Get(run.node.id)-run.removed[i] > c.limit
	case c.reason == cause.Insufficient:
		return run.lacksResources()
	case c.stillFails != nil:
		return c.stillFails(run, run.removed[i])
	}
	return true
}
