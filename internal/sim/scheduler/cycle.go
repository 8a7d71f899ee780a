package scheduler

import (
	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/cause"
	"stowage/internal/sim/scheduler/bitmap"
)

// cycle is one pod's scheduling cycle. The scheduler reuses a single one, so that placing a pod allocates nothing.
type cycle struct {
	pod     *Pod
	class   *Class
	profile *Profile
	// start is the node that wins ties. Then come those after it, and then those before.
	start int
	// nominatedNodes is the same slice as Scheduler.nominatedNodes.
	nominatedNodes []*Node

	// rejection is set when the pod is turned away before any node is looked at.
	rejection     *cause.Rejection
	checks        []check
	claims        []*corev1.PersistentVolumeClaim
	mounts        []mount
	devices       deviceClaims
	affinity      []*domainCounter
	feasible      bitmap.Set
	feasibleCount int

	fit         *resourceFit
	preferences preferences
	dryRun      dryRun
	candidates  []candidate
	ordered     []*Pod

	sets      bitmap.Arena
	partition bitmap.Partition
	samples   []int
	order     []int
}

func (s *Scheduler) startCycle(p *Pod) *cycle {
	s.podIndex.sweep()
	cy := &s.cycle
	cy.pod = p
	cy.class = p.Class
	cy.profile = p.Class.profile
	cy.nominatedNodes = s.nominatedNodes
	cy.rejection = nil
	cy.checks = cy.checks[:0]
	cy.fit = nil
	if s.devices != nil {
		cy.devices = deviceClaims{allocated: cy.devices.allocated[:0], waiting: cy.devices.waiting[:0]}
	}
	cy.start = 0
	cy.sets.Reset(s.resources.words)
	if s.seed != 0 && len(s.nodes) > 0 {
		cy.start = int(scramble(scramble(s.seed)+uint64(p.ID)) % uint64(len(s.nodes)))
	}
	return cy
}

// scramble is the SplitMix64 finaliser. Ties depend on the seed and the pod
// alone, never on what was rehearsed before.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// winsTie reports whether node a wins a tie against node b.
func (cy *cycle) winsTie(a, b int) bool {
	if (a >= cy.start) != (b >= cy.start) {
		return a >= cy.start
	}
	return a < b
}
