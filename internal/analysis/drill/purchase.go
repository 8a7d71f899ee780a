package drill

import (
	"slices"

	"stowage/internal/analysis/fix"
	"stowage/internal/result"
)

// purchase is the nodes that the fixes of some scenarios add.
type purchase struct {
	*Drill
	lost []*Rehearsal
	// names are the scenarios to play again.
	names   []string
	growths []fix.Growth
	sizes   []int
	// others are the changes that go with the nodes.
	others []fix.Change
	// large means that the cluster is too large for fewOrders.
	large bool
	// survived has, for such a cluster, how the scenarios fared when they were last played in the input's own order.
	survived map[string]bool
}

// newPurchase gives nil if none of the fixes adds a node.
func (d *Drill) newPurchase(lost []*Rehearsal, others []fix.Change, asked []string) *purchase {
	p := &purchase{Drill: d, others: others}
	for _, r := range lost {
		if slices.ContainsFunc(r.changes, fix.Change.AddsNodes) {
			p.add(r, asked)
		}
	}
	if len(p.lost) == 0 {
		return nil
	}
	return p
}

// openPools lets every pool grow in all its zones, as one that holds only by luck needs nodes too.
func (p *purchase) openPools() {
	for _, pool := range p.pools {
		even := pool.RoundRobin(p.Design)
		switch {
		case !p.growsByHand(pool) || pool.controlPlane:
		case p.large && !p.live:
			// The zone that is short will be another once the pods land anew.
			p.addGrowth(even, 0)
		case !slices.ContainsFunc(p.growths, func(g fix.Growth) bool { return g.Key() == even.Key() }):
			p.growths, p.sizes = append(p.growths, even), append(p.sizes, 0)
		}
	}
}

func (p *purchase) add(r *Rehearsal, asked []string) {
	p.lost = append(p.lost, r)
	name := nameOf(&r.Scenario)
	// Other pods will be on each node, so any of them may be the one that fails next.
	if slices.Contains(asked, string(r.Kind)) && len(r.Played.nodes) <= 1 && r.Kind != result.DrillRollout {
		name = string(r.Kind)
	}
	if !slices.Contains(p.names, name) {
		p.names = append(p.names, name)
	}
	for _, c := range r.changes {
		if c.AddsNodes() {
			p.addGrowth(*c.Growth, c.Size)
		}
	}
}

// addGrowth keeps one way to grow each pool. If the scenarios need nodes in different zones, it grows evenly.
func (p *purchase) addGrowth(g fix.Growth, size int) {
	inPlace := func(g fix.Growth) bool { return !g.Separate && g.Zone == "" }
	for i, known := range p.growths {
		switch {
		case known.Key() == g.Key():
			p.sizes[i] = max(p.sizes[i], size)
		case known.Pool.Name == g.Pool.Name && inPlace(known) && inPlace(g):
			perZone := max((p.sizes[i]-1)/len(known.Models), (size-1)/len(g.Models)) + 1
			even := g.Pool.RoundRobin(p.Design)
			p.growths[i], p.sizes[i] = even, perZone*len(even.Models)
		default:
			continue
		}
		return
	}
	p.growths, p.sizes = append(p.growths, g), append(p.sizes, size)
}

// bought gives the growths that have any nodes, and their sizes.
func (p *purchase) bought() (growths []fix.Growth, sizes []int) {
	for i, size := range p.sizes {
		if size > 0 {
			growths, sizes = append(growths, p.growths[i]), append(sizes, size)
		}
	}
	return growths, sizes
}

func (p *purchase) change() fix.Change {
	growths, sizes := p.bought()
	return fix.AddAll(p.Design, growths, sizes)
}

func (p *purchase) edits() (edits []result.Edit) {
	growths, sizes := p.bought()
	for i, g := range growths {
		edits = append(edits, g.Edits(p.Design, sizes[i])...)
	}
	return edits
}

func (p *purchase) price() *result.Purchase {
	total := new(result.Purchase)
	for i, g := range p.growths {
		total.Nodes += p.sizes[i]
		price := p.Design.PriceOf(g.Models[0])
		total.HourlyCost = result.AddMoney(total.HourlyCost, float64(p.sizes[i])*price.Hourly)
		total.BorrowedFrom = total.BorrowedFrom.With(price)
	}
	return total
}
