package scheduler

import (
	"stowage/internal/kube/cause"
	"stowage/internal/sim/scheduler/bitmap"
)

// check is what a filter finds for one pod: the nodes that it blocks for one reason, how to
// explain that, and how to tell whether evictions would change it.
//
// A check that limits the pods in a topology domain needs only counter and limit. Any other sets explain if
// it has facts to add, and stillFails if evictions can change its answer.
type check struct {
	reason cause.Reason
	// failsWhenPodsLeave means that evictions can make the check fail on a node that passes it.
	failsWhenPodsLeave bool
	// countsMounts means that stillFails reads dryRun.mounts.
	countsMounts bool

	blocked bitmap.Set
	// subject names the port, disk, claim or label in question.
	subject string

	// counter counts the pods in each domain, where at most limit may be.
	counter *domainCounter
	limit   int64
	// skewOf is set if the limit rises with the count of the emptiest domain.
	skewOf *spreadConstraint

	explain explainFunc
	// stillFails answers for the node of a dry run, which has removed so many pods of group.
	stillFails func(run *dryRun, removed int64) bool
	group      *group
}

// explainFunc adds the facts to a blocker, which has its Reason and Subject already.
type explainFunc func(s *Scheduler, cy *cycle, n *Node, b *Blocker)

// runFilters starts a pod's cycle, and finds its feasible nodes.
func (s *Scheduler) runFilters(p *Pod) *cycle {
	cy := s.startCycle(p)
	s.resources.syncLoads()
	cy.fit = s.fitFor(cy.class.requests, cy.profile)
	cy.fit.refresh(&s.resources)
	s.addChecks(cy)
	if len(cy.nominatedNodes) > 0 {
		cy.checkAffinityTwice()
	}
	cy.feasible = cy.sets.Copy(s.labels().present)
	for i := range cy.checks {
		cy.feasible.Drop(cy.checks[i].blocked)
	}
	cy.feasibleCount = cy.feasible.Count()
	return cy
}

// block rules out some nodes, for a reason that evictions do not change. nodes and explain may be nil.
func (cy *cycle) block(reason cause.Reason, nodes bitmap.Set, explain explainFunc) {
	if nodes != nil {
		cy.checks = append(cy.checks, check{reason: reason, blocked: nodes, explain: explain})
	}
}

// blockAbove rules out the nodes whose domain has more than limit of the counted pods.
func (cy *cycle) blockAbove(reason cause.Reason, counter *domainCounter, limit int64, subject string) {
	if counter.total > limit || len(cy.nominatedNodes) > 0 {
		cy.addCountCheck(check{reason: reason, counter: counter, limit: limit, subject: subject})
	}
}

// addCountCheck finds the nodes that a check with a counter blocks, and adds the check.
func (cy *cycle) addCountCheck(c check) {
	c.group = c.counter.group
	c.blocked = cy.sets.Empty()
	c.counter.counts.Above(c.limit, c.blocked)
	for _, n := range cy.nominatedNodes {
		if c.counter.counts.Get(n.id)+cy.nominatedCount(&c, n) > c.limit {
			c.blocked.Add(n.id)
		}
	}
	cy.checks = append(cy.checks, c)
}

// reject turns the pod away from all nodes. The first rejection stands.
func (cy *cycle) reject(why *cause.Rejection) {
	if cy.rejection == nil {
		cy.rejection = why
	}
}
