package sched

import (
	"math/bits"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"stowage/internal/sched/bitmap"
)

// ranking is how one demand fares on every node under one profile: where it
// does not fit, and its two resource scores. A table of both is kept only while
// it is cheaper than looking at the nodes, so pods that are all different cost
// no memory and pods that are alike cost one update each.
type ranking struct {
	rater
	// needs are the amounts that the profile filters on.
	needs []amount

	// version is the ledger's when the table was last right.
	version int
	// saved is what a table would have saved since then, in nodes scored.
	saved   int
	lacking bitmap.Set
	scores  bitmap.Column
}

// scanDiscount is how many nodes a pruned scan passes in the time that scoring one takes.
const scanDiscount = 8

func (s *Scheduler) rankingFor(d *demand, profile *Profile) *ranking {
	for _, r := range d.rankings {
		if r.profile == profile {
			return r
		}
	}
	r := &ranking{rater: s.newRater(d, profile), needs: d.amounts}
	if len(profile.IgnoredResources)+len(profile.IgnoredGroups) > 0 {
		r.needs = slices.DeleteFunc(slices.Clone(d.amounts), func(a amount) bool { return profile.ignores(s.ledger.accounts[a.resource].name) })
	}
	d.rankings = append(d.rankings, r)
	return r
}

func (p *Profile) ignores(name corev1.ResourceName) bool {
	group, _, _ := strings.Cut(string(name), "/")
	return IsExtended(name) && (slices.Contains(p.IgnoredResources, name) || slices.Contains(p.IgnoredGroups, group))
}

// refresh brings the table up to date once scans have cost as much as that does.
func (r *ranking) refresh(l *ledger) {
	nodes := l.words * 64
	behind := l.version - r.version
	if len(r.lacking) != l.words || behind > len(l.changed) {
		behind = nodes
	}
	if r.saved += nodes / scanDiscount; r.saved < min(behind, nodes) {
		return
	}
	if behind >= nodes {
		if len(r.lacking) != l.words {
			r.lacking, r.scores = make(bitmap.Set, l.words), bitmap.NewColumn(l.words)
		}
		for node := range nodes {
			r.update(l, node)
		}
	} else {
		for _, node := range l.changed[len(l.changed)-behind:] {
			r.update(l, int(node))
		}
	}
	r.version, r.saved = l.version, 0
}

func (r *ranking) current(l *ledger) bool { return r.version == l.version && len(r.lacking) == l.words }

func (r *ranking) update(l *ledger, node int) {
	lacks := false
	for _, a := range r.needs {
		lacks = lacks || l.accounts[a.resource].free[node] < a.value
	}
	r.lacking.Put(node, lacks)
	if !lacks || !r.filtered {
		r.scores.Put(node, r.total(l, node))
	}
}

// unfit gives the nodes without room for the demand.
func (r *ranking) unfit(l *ledger, sets *bitmap.Arena) bitmap.Set {
	if r.current(l) {
		return r.lacking
	}
	unfit := sets.Empty()
	for _, a := range r.needs {
		l.accounts[a.resource].lacking(a.value, unfit)
	}
	return unfit
}

// best gives the node with the highest resource score, if that reaches floor.
// It may overwrite nodes.
func (r *ranking) best(l *ledger, t *turn, nodes bitmap.Sparse, floor int64) (node int, score int64, ok bool) {
	if !r.current(l) {
		return r.scan(l, t, nodes, floor)
	}
	score, top := r.scores.Greatest(nodes, floor)
	if len(top) == 0 {
		return 0, 0, false
	}
	return top.From(t.start), score, true
}

func (r *ranking) scan(l *ledger, t *turn, nodes bitmap.Sparse, floor int64) (best int, score int64, ok bool) {
	needCPU, needMemory := float32(r.demand.real[cpu]), float32(r.demand.real[memory])
	limit := r.loadLimit(floor)
	for _, chunk := range nodes {
		gauges := (*[64]gauge)(l.gauges[chunk.At<<6:])
		for word := chunk.Bits; word != 0; word &= word - 1 {
			i := bits.TrailingZeros64(word) & 63
			g := &gauges[i]
			if g.load[cpu]+needCPU*g.unit[cpu] > limit || g.load[memory]+needMemory*g.unit[memory] > limit {
				continue
			}
			node := chunk.At<<6 + i
			total := r.total(l, node)
			if total < floor || ok && total == score && !t.precedes(node, best) {
				continue
			}
			best, score, ok, floor = node, total, true, total
			// Nodes come in rising order, so past the start no later one wins a tie.
			if node >= t.start {
				floor++
			}
			limit = r.loadLimit(floor)
		}
	}
	return best, score, ok
}
