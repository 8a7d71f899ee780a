package scheduler

import (
	"math/bits"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"stowage/internal/sim/scheduler/bitmap"
)

// resourceFit is how one podRequests fits every node under one profile: where it does not fit, and its two
// resource scores. Both are cached in a table only while updating that is cheaper than scanning the nodes.
// So pods that all differ cost no memory, and pods that are alike cost one update each.
type resourceFit struct {
	resourceScorer
	// amounts are the amounts that the profile filters on.
	amounts []amount

	// version is the resourceTable's when the table was last right.
	version int
	// scanCost is the cost of the scans since then.
	scanCost int
	lacking  bitmap.Set
	scores   bitmap.Column
}

// The relative cost of each piece of work, which decides when a table pays.
const (
	costOfEstimate = 1
	costOfUpdate   = 5
	costOfSpan     = 8
)

func (s *Scheduler) fitFor(d *podRequests, profile *Profile) *resourceFit {
	for _, r := range d.fits {
		if r.profile == profile {
			return r
		}
	}
	r := &resourceFit{resourceScorer: s.newResourceScorer(d, profile), amounts: d.amounts}
	if len(profile.IgnoredResources)+len(profile.IgnoredGroups) > 0 {
		r.amounts = slices.DeleteFunc(slices.Clone(d.amounts), func(a amount) bool {
			return profile.ignores(s.resources.columns[a.resource].name)
		})
	}
	d.fits = append(d.fits, r)
	return r
}

func (p *Profile) ignores(name corev1.ResourceName) bool {
	group, _, _ := strings.Cut(string(name), "/")
	return IsExtended(name) && (slices.Contains(p.IgnoredResources, name) || slices.Contains(p.IgnoredGroups, group))
}

// refresh brings the table up to date, once the scans since the last update have cost as much as that does.
func (r *resourceFit) refresh(table *resourceTable) {
	nodes := table.words * 64
	changed, known := table.changedSince(r.version)
	behind := len(changed)
	if len(r.lacking) != table.words || !known {
		behind = nodes
	}
	if r.scanCost+table.words*costOfEstimate < min(behind, nodes)*costOfUpdate {
		return
	}
	if behind >= nodes {
		if len(r.lacking) != table.words {
			r.lacking = make(bitmap.Set, table.words)
			r.scores = bitmap.NewColumn(table.words)
		}
		for node := range nodes {
			r.update(table, node)
		}
	} else {
		for _, node := range changed {
			r.update(table, int(node))
		}
	}
	r.version, r.scanCost = table.version, 0
}

func (r *resourceFit) current(table *resourceTable) bool {
	return r.version == table.version && len(r.lacking) == table.words
}

func (r *resourceFit) update(table *resourceTable, node int) {
	lacks := false
	for _, a := range r.amounts {
		lacks = lacks || table.columns[a.resource].free[node] < a.value
	}
	r.lacking.Put(node, lacks)
	if !lacks || !r.filtered {
		r.scores.Put(node, r.total(table, node))
	}
}

// unfit gives the nodes without room for the requests.
func (r *resourceFit) unfit(table *resourceTable, sets *bitmap.Arena) bitmap.Set {
	if r.current(table) {
		return r.lacking
	}
	unfit := sets.Empty()
	for _, a := range r.amounts {
		r.scanCost += costOfSpan * table.columns[a.resource].lacking(a.value, unfit)
	}
	return unfit
}

// best gives the node with the highest resource score, if that reaches floor.
// It may overwrite nodes.
func (r *resourceFit) best(table *resourceTable, cy *cycle, nodes bitmap.Sparse, floor int64) (node int, score int64, ok bool) {
	if !r.current(table) {
		return r.scan(table, cy, nodes, floor)
	}
	score, top := r.scores.Greatest(nodes, floor)
	if len(top) == 0 {
		return 0, 0, false
	}
	return top.From(cy.start), score, true
}

// scan is best without the table. It skips most nodes a block at a time, and most of the rest on an estimate.
func (r *resourceFit) scan(table *resourceTable, cy *cycle, nodes bitmap.Sparse, floor int64) (best int, score int64, ok bool) {
	estimate := r.estimator()
	limit := r.loadLimit(floor)
	looked := len(nodes)
	for _, chunk := range nodes {
		loads := (*[64]nodeLoad)(table.loads.nodes[chunk.At<<6:])
		word := chunk.Bits
		if r.bounded {
			word &= table.loads.within(chunk.At, limit, &estimate.actual)
		}
		for ; word != 0; word &= word - 1 {
			i := bits.TrailingZeros64(word) & 63
			looked++
			if r.plain && estimate.atMost(&loads[i]) < floor {
				continue
			}
			node := chunk.At<<6 + i
			total := r.total(table, node)
			looked += costOfUpdate
			if total < floor || ok && total == score && !cy.winsTie(node, best) {
				continue
			}
			best = node
			score = total
			ok = true
			floor = total
			// Nodes come in rising order, so past the start no later one wins a tie.
			if node >= cy.start {
				floor++
			}
			limit = r.loadLimit(floor)
			if r.bounded {
				word &= table.loads.within(chunk.At, limit, &estimate.actual) | 1<<i
			}
		}
	}
	r.scanCost += looked * costOfEstimate
	return best, score, ok
}
