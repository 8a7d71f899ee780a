package sched

import (
	"cmp"
	"math"
	"slices"

	"stowage/internal/sched/bitmap"
)

// This file follows plugins/defaultpreemption and framework/preemption, except
// that it weighs every node where upstream stops after a sample.

// toll is what preempting on a node costs. Its fields are in order of importance.
type toll struct {
	violations  int32
	topPriority int32
	prioritySum int64
	victims     int32
	// started is the earliest start among the victims of top priority. Later is better.
	started int64
}

func (a toll) compare(b toll) int {
	switch {
	case a.violations != b.violations:
		return cmp.Compare(a.violations, b.violations)
	case a.topPriority != b.topPriority:
		return cmp.Compare(a.topPriority, b.topPriority)
	case a.prioritySum != b.prioritySum:
		return cmp.Compare(a.prioritySum, b.prioritySum)
	case a.victims != b.victims:
		return cmp.Compare(a.victims, b.victims)
	}
	return cmp.Compare(b.started, a.started)
}

// ouster remembers a node's toll for as long as the node does not change. A
// toll with no victims means that preemption does not work there.
type ouster struct {
	version int
	toll
}

type ousterKey struct {
	ranking  *ranking
	priority int32
}

// maxOusters bounds the kinds of preemptor that are remembered.
const maxOusters = 64

func (s *Scheduler) outranksAny(priority int32) bool {
	for bound := range s.bound {
		if bound < priority {
			return true
		}
	}
	return false
}

// curable gives the nodes whose first failure evictions might undo.
func (s *Scheduler) curable(t *turn) bitmap.Set {
	curable, undecided := t.sets.Empty(), t.sets.Copy(s.labels().present)
	for _, c := range t.checks {
		if c.reason.curable() {
			first := t.sets.Copy(c.blocked)
			first.Keep(undecided)
			if c.reason == Insufficient {
				first.Drop(s.tooSmall(t))
			}
			curable.Join(first)
		}
		undecided.Drop(c.blocked)
	}
	return curable
}

func (s *Scheduler) tooSmall(t *turn) bitmap.Set {
	nodes := t.sets.Empty()
	for _, need := range t.ranking.needs {
		if need.resource != podSlots {
			s.ledger.accounts[need.resource].tooSmall(need.value, nodes)
		}
	}
	return nodes
}

// MayPreempt reports whether pods of the class are allowed to preempt, and outrank any bound pod.
func (s *Scheduler) MayPreempt(c *Class) bool {
	return c.profile.Preempts && c.preempts && s.outranksAny(c.Priority)
}

// Preempt gives the node where room can be made for a pod that Place has none
// for, and the pods that must leave it; or nil. It changes nothing.
func (s *Scheduler) Preempt(p *Pod) (*Node, []*Pod) {
	t := s.begin(p)
	if t.refusal != "" || !s.MayPreempt(p.Class) {
		return nil, nil
	}
	// Where resources are the only obstacle, the toll depends on that node alone.
	tangled := t.sets.Empty()
	for _, c := range t.checks {
		switch c.reason {
		case Insufficient:
		case AffinityMismatch:
			tangled.Join(s.labels().present)
		default:
			tangled.Join(c.blocked)
		}
	}
	known := s.oustersFor(ousterKey{t.ranking, t.class.Priority})

	best, least := -1, toll{}
	victims := make([]*Pod, 0, 16)
	for id := range s.curable(t).All() {
		o := known[id]
		if o.version != s.ledger.versions[id] || tangled.Has(id) {
			var budgeted bool
			victims, o.toll, budgeted = s.victims(t, s.nodes[id], victims[:0])
			if o.version = s.ledger.versions[id]; !budgeted && !tangled.Has(id) {
				known[id] = o
			}
		}
		if o.victims == 0 {
			continue
		}
		if order := o.compare(least); best < 0 || order < 0 || order == 0 && t.precedes(id, best) {
			best, least = id, o.toll
		}
	}
	if best < 0 {
		return nil, nil
	}
	victims, _, _ = s.victims(t, s.nodes[best], victims[:0])
	return s.nodes[best], victims
}

func (s *Scheduler) oustersFor(key ousterKey) []ouster {
	known := s.ousters[key]
	if len(known) < len(s.nodes) {
		if len(s.ousters) >= maxOusters {
			clear(s.ousters)
		}
		known = make([]ouster, len(s.nodes))
		s.ousters[key] = known
	}
	return known
}

// SetBudgets gives a class the disruption budgets that cover its pods. The
// caller keeps their allowances current.
func (s *Scheduler) SetBudgets(c *Class, budgets []*Budget) {
	if c.budgets = budgets; len(c.identity.pods) > 0 {
		clear(s.ousters)
	}
}

// below gives the node's pods of lower priority.
func (n *Node) below(priority int32) []*Pod {
	at, _ := slices.BinarySearchFunc(n.Pods(), priority, func(p *Pod, priority int32) int {
		if p.Class.Priority >= priority {
			return -1
		}
		return 1
	})
	return n.pods[at:]
}

// emptied gives a trial of the node without its pods of lower priority, and those pods.
func (s *Scheduler) emptied(t *turn, n *Node) (*trial, []*Pod) {
	x, lower := s.try(t, n), n.below(t.class.Priority)
	for _, p := range lower {
		x.shift(p, 1)
	}
	return x, lower
}

// victims appends the pods that must leave the node, most important first. All
// lower pods go, and then come back one by one for as long as the pod still
// fits. budgeted reports whether a disruption budget had a say.
func (s *Scheduler) victims(t *turn, n *Node, victims []*Pod) (_ []*Pod, cost toll, budgeted bool) {
	x, lower := s.emptied(t, n)
	if len(lower) == 0 || x.obstacle() >= 0 {
		return victims, toll{}, false
	}
	budgeted = slices.ContainsFunc(lower, func(p *Pod) bool { return len(p.Class.budgets) > 0 })
	protected := 0
	if budgeted {
		lower, protected = protectedFirst(lower)
	}
	for i, p := range lower {
		if x.shift(p, -1); x.obstacle() < 0 {
			continue
		}
		x.shift(p, 1)
		victims = append(victims, p)
		if i < protected {
			cost.violations++
		}
		// The offset makes every victim add to the sum, even one of negative priority.
		cost.prioritySum += int64(p.Class.Priority) + math.MaxInt32 + 1
	}
	if len(victims) == 0 {
		return victims, toll{}, budgeted
	}
	if budgeted {
		slices.SortFunc(victims, moreImportant)
	}
	cost.victims, cost.topPriority, cost.started = int32(len(victims)), victims[0].Class.Priority, victims[0].Started
	return victims, cost, budgeted
}

// protectedFirst moves to the front the pods whose loss would break a budget,
// and counts them. Budgets are spent on the most important pods first.
func protectedFirst(pods []*Pod) ([]*Pod, int) {
	var protected, others []*Pod
	spent := map[*Budget]int32{}
	for _, p := range pods {
		breaks := false
		for _, b := range p.Class.budgets {
			spent[b]++
			breaks = breaks || spent[b] > b.Allowed
		}
		if breaks {
			protected = append(protected, p)
		} else {
			others = append(others, p)
		}
	}
	return append(protected, others...), len(protected)
}
