package scheduler

import "slices"

// PDB is the state of a PodDisruptionBudget.
type PDB struct {
	allowed int32
	// cachedAllowed is the value that the cached costs assume. changed means that it is in Scheduler.changedPDBs.
	cachedAllowed int32
	changed       bool
	// covered counts the classes that it covers, by identity.
	covered map[*identity]int
	// spent is scratch space for pdbViolatorsFirst, and 0 outside it.
	spent int32
}

// SetAllowed keeps a PDB current.
func (s *Scheduler) SetAllowed(b *PDB, allowed int32) {
	b.allowed = allowed
	if !b.changed && allowed != b.cachedAllowed {
		b.changed = true
		s.changedPDBs = append(s.changedPDBs, b)
	}
}

// SetPDBs gives a class the PDBs that cover its pods.
func (s *Scheduler) SetPDBs(c *Class, pdbs []*PDB) {
	for _, b := range c.pdbs {
		b.covered[c.identity]--
		if b.covered[c.identity] == 0 {
			delete(b.covered, c.identity)
		}
	}
	for _, b := range pdbs {
		if b.covered == nil {
			b.covered = map[*identity]int{}
		}
		b.covered[c.identity]++
	}
	c.pdbs = pdbs
	if c.bound > 0 {
		clear(s.costCache)
	}
}

// syncPDBs forgets the costs of the nodes where a PDB's allowance has changed.
func (s *Scheduler) syncPDBs() {
	for _, b := range s.changedPDBs {
		// A change between two allowances that no single node could use up changes no cost.
		if b.cachedAllowed != b.allowed && min(b.cachedAllowed, b.allowed) < s.mostPods && len(s.costCache) > 0 {
			for id := range b.covered {
				for _, p := range id.pods {
					p.node.pdbVersion++
				}
			}
		}
		b.cachedAllowed, b.changed = b.allowed, false
	}
	clear(s.changedPDBs)
	s.changedPDBs = s.changedPDBs[:0]
}

// pdbViolatorsFirst moves to the front the pods whose loss would break a PDB,
// and counts them. A PDB's allowance is spent on the most important pods first.
func (cy *cycle) pdbViolatorsFirst(pods []*Pod) ([]*Pod, int) {
	ordered := cy.ordered[:0]
	violators := 0
	for _, p := range pods {
		breaks := false
		for _, b := range p.Class.pdbs {
			b.spent++
			breaks = breaks || b.spent > b.allowed
		}
		if breaks {
			ordered = slices.Insert(ordered, violators, p)
			violators++
		} else {
			ordered = append(ordered, p)
		}
	}
	for _, p := range pods {
		for _, b := range p.Class.pdbs {
			b.spent = 0
		}
	}
	cy.ordered = ordered
	return ordered, violators
}
