package scheduler

import (
	"cmp"
	"math"
	"slices"

	"stowage/internal/sim/scheduler/bitmap"
)

// preemptionCost is what preempting on a node costs. Its fields are in order of importance.
type preemptionCost struct {
	violations  int32
	topPriority int32
	prioritySum int64
	victims     int32
	// started is the earliest start among the victims of top priority. Later is better.
	started int64
}

func (a preemptionCost) compare(b preemptionCost) int {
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

// cachedCost is a node's preemptionCost, valid until the node changes. No victims means that preemption does not work there.
type cachedCost struct {
	version    int
	pdbVersion int32
	preemptionCost
}

type costCacheKey struct {
	fit      *resourceFit
	priority int32
}

// maxCostCaches bounds the kinds of preemptor whose costs are cached.
const maxCostCaches = 64

func (s *Scheduler) cachedCosts(key costCacheKey) []cachedCost {
	known, cached := s.costCache[key]
	if !cached && len(s.costCache) >= maxCostCaches {
		// Any one may go, as a cache decides nothing.
		for other, costs := range s.costCache {
			delete(s.costCache, other)
			known = costs[:0]
			break
		}
	}
	if len(known) < len(s.nodes) {
		known = lengthen(known, len(s.nodes))
		s.costCache[key] = known
	}
	return known
}

// hopelessNodes are known to have no room for one kind of preemptor, even without their lower pods.
// A Pending pod is tried again whenever any pod leaves, and this keeps that to the nodes that have changed.
type hopelessNodes struct {
	bitmap.Set
	version int
}

func (s *Scheduler) hopelessFor(cy *cycle, key costCacheKey) bitmap.Set {
	table, hopeless := &s.resources, s.hopeless[key]
	if changed, known := table.changedSince(hopeless.version); known && len(hopeless.Set) == table.words {
		for _, node := range changed {
			hopeless.Put(int(node), false)
		}
	} else if hopeless.Set = make(bitmap.Set, table.words); cy.fit.filtered {
		hopeless.Join(s.tooSmall(cy))
	}
	s.hopeless[key] = hopelessNodes{hopeless.Set, table.version}
	return hopeless.Set
}

// priorityWeight makes every victim add to a cost's sum, even one of negative priority.
func priorityWeight(priority int32) int64 { return int64(priority) + math.MaxInt32 + 1 }

// priorityBand sums up a node's pods of one priority.
type priorityBand struct {
	priority     int32
	sum, largest compute
	latest       int64
}

// priorityBands gives a node's bands, lowest first.
func (s *Scheduler) priorityBands(n *Node) []priorityBand {
	if version := s.resources.versions[n.id]; n.bandsVersion != version {
		n.bands = n.bands[:0]
		n.bandsVersion = version
		for _, p := range n.pods {
			at := 0
			for at < len(n.bands) && n.bands[at].priority < p.Class.Priority {
				at++
			}
			if at == len(n.bands) || n.bands[at].priority != p.Class.Priority {
				n.bands = slices.Insert(n.bands, at, priorityBand{priority: p.Class.Priority, latest: p.Started})
			}
			t := &n.bands[at]
			t.latest = max(t.latest, p.Started)
			for r, value := range p.Class.requests.actual {
				t.sum[r] += value
				t.largest[r] = max(t.largest[r], value)
			}
		}
	}
	return n.bands
}

// costLowerBound bounds a node's cost from below, from the CPU and memory that must
// be freed there. It has no victims if all lower pods together are too little.
func (s *Scheduler) costLowerBound(cy *cycle, n *Node) preemptionCost {
	var short, freed, largest compute
	for r, value := range cy.class.requests.actual {
		if cy.fit.filtered && value > 0 {
			short[r] = value - s.resources.columns[r].free[n.id]
		}
	}
	bands := s.priorityBands(n)
	for i := range bands {
		top := &bands[i]
		if top.priority >= cy.class.Priority {
			break
		}
		for r := range freed {
			freed[r] += top.sum[r]
			largest[r] = max(largest[r], top.largest[r])
		}
		if freed[cpu] < short[cpu] || freed[memory] < short[memory] {
			continue
		}
		victims := int64(1)
		for r, value := range short {
			if value > largest[r] {
				victims = max(victims, (value+largest[r]-1)/largest[r])
			}
		}
		return preemptionCost{
			topPriority: top.priority, victims: int32(victims), started: top.latest,
			prioritySum: priorityWeight(top.priority) + (victims-1)*priorityWeight(bands[0].priority),
		}
	}
	return preemptionCost{}
}
