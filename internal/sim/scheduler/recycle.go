package scheduler

import "slices"

// Recycle gives a scheduler with no nodes, pods or other objects, for which the classes of s hold
// once they are Reset. s must not be used again.
func (s *Scheduler) Recycle(seed uint64) *Scheduler {
	next := New(s.release, s.profiles, seed)
	next.podIndex, next.requests, next.nodeConstraints = s.podIndex, s.requests, s.nodeConstraints
	next.podIndex.empty()
	if s.devices != nil {
		next.Devices()
	}
	// The classes know resources by number.
	for r := range s.resources.columns {
		next.resources.resource(s.resources.columns[r].name)
	}
	for _, d := range s.requests {
		for _, fit := range d.fits {
			fit.lacking, fit.version, fit.scanCost = nil, 0, 0
		}
	}
	for _, c := range s.nodeConstraints {
		c.match, c.taints = nil, taintMatch{tolerations: c.taints.tolerations}
	}
	return next
}

// Reset has a class of a recycled scheduler forget its pods and its PDBs.
func (c *Class) Reset() { c.pdbs, c.bound = nil, 0 }

// empty keeps the identities and their groups, and forgets all that has to do with nodes or namespaces.
func (x *podIndex) empty() {
	for _, c := range x.counters {
		c.group.counters = nil
	}
	x.counters, x.spare, x.sweepAt = nil, nil, 0
	for _, id := range slices.Concat(x.all, x.twins) {
		clear(id.pods)
		id.pods = id.pods[:0]
		if id.spread == nil {
			continue
		}
		for _, constraints := range [...][]spreadConstraint{id.spread.hard, id.spread.soft} {
			for i := range constraints {
				constraints[i].index, constraints[i].by, constraints[i].within = nil, nil, nil
			}
		}
	}
	clear(x.namespaces)
	x.matchNamespaces()
}
