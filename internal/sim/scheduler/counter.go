package scheduler

import (
	"slices"

	"stowage/internal/sim/scheduler/bitmap"
)

// domainCounter gives each node the number of a group's pods in its domain.
type domainCounter struct {
	group    *group
	topology *topology
	// scope is set for spreading, which counts only on some nodes and leaves
	// out pods that are terminating.
	scope  *spreadScope
	counts bitmap.Column
	words  int
	total  int64
	used   bool
}

func (x *podIndex) counter(g *group, by *topology, within *spreadScope) *domainCounter {
	for _, t := range g.counters {
		if t.topology == by && t.scope == within {
			t.used = true
			return t
		}
	}
	t := x.newCounter(len(by.labelled))
	t.group = g
	t.topology = by
	t.scope = within
	t.total = 0
	t.used = true
	t.countAll()
	g.counters = append(g.counters, t)
	x.counters = append(x.counters, t)
	return t
}

// fewDomains is the most domains that a topology of zones, rather than of nodes, is expected to have.
const fewDomains = 8

// countAll counts the group from scratch. With few domains it sums first, because each change to a domain writes all its nodes.
func (c *domainCounter) countAll() {
	var sums [fewDomains]int64
	domains := c.topology.domains
	for _, id := range c.group.members {
		for _, p := range id.pods {
			if len(domains) > fewDomains {
				c.count(id, p.node.id, 1)
			} else if c.includes(id, p.node.id) {
				sums[c.topology.domainOf[p.node.id]]++
			}
		}
	}
	for domain, sum := range sums {
		if sum > 0 {
			c.total += sum
			c.counts.Shift(domains[domain], sum)
		}
	}
}

func (x *podIndex) newCounter(words int) *domainCounter {
	for len(x.spare) > 0 {
		t := x.spare[len(x.spare)-1]
		x.spare = x.spare[:len(x.spare)-1]
		if t.words == words {
			t.counts.Clear()
			return t
		}
	}
	return &domainCounter{counts: bitmap.NewColumn(words), words: words}
}

func (c *domainCounter) includes(id *identity, node int) bool {
	return c.topology.domainOf[node] >= 0 && (c.scope == nil || !id.terminating && c.scope.nodes.Has(node))
}

func (c *domainCounter) count(id *identity, node int, delta int64) {
	if c.includes(id, node) {
		c.total += delta
		c.counts.Shift(c.topology.domains[c.topology.domainOf[node]], delta)
	}
}

// split cuts the parts until all nodes of each have one count.
func (c *domainCounter) split(parts *bitmap.Partition) {
	domains := c.topology.domains
	if len(domains) > fewDomains || c.total == 0 {
		parts.SplitBy(&c.counts)
		return
	}
	// With few domains, one digit for each pair of counts is enough.
	counts := make([]int64, 0, fewDomains+1)
	digits := uint64(0)
	if !c.topology.complete {
		counts = append(counts, 0)
	}
	for _, domain := range domains {
		if len(domain) == 0 {
			continue
		}
		count := c.counts.Get(domain.First())
		for _, other := range counts {
			if differ := uint64(count ^ other); differ&digits == 0 {
				digits |= differ & -differ
			}
		}
		counts = append(counts, count)
	}
	parts.SplitByDigits(&c.counts, digits)
}

// podsInDomain gives the pods counted in the node's domain, most important first.
func (c *domainCounter) podsInDomain(node int) []*Pod {
	var pods []*Pod
	for _, id := range c.group.members {
		for _, p := range id.pods {
			if c.includes(id, p.node.id) && c.topology.domainOf[p.node.id] == c.topology.domainOf[node] {
				pods = append(pods, p)
			}
		}
	}
	slices.SortFunc(pods, moreImportant)
	return slices.Compact(pods)
}

func (x *podIndex) dropCounters(outdated func(*domainCounter) bool) {
	x.counters = slices.DeleteFunc(x.counters, func(c *domainCounter) bool {
		if !outdated(c) {
			return false
		}
		c.group.counters = slices.DeleteFunc(c.group.counters, func(other *domainCounter) bool { return other == c })
		x.spare = append(x.spare, c)
		return true
	})
}

// sweep drops the small counters that no pod has asked for since the last sweep.
// They are quick to count again, and a workload's replicas mostly come together.
func (x *podIndex) sweep() {
	const batch, small = 64, 1024
	if len(x.counters) < x.sweepAt {
		return
	}
	x.dropCounters(func(c *domainCounter) bool {
		idle := !c.used
		c.used = false
		return idle && c.total < small
	})
	x.sweepAt = len(x.counters) + len(x.counters)/4 + batch
}
