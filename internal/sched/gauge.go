package sched

import "math"

// gauges are a rough view of the nodes' CPU and memory, in percent. They give
// upper bounds on scores, so that few nodes need scoring exactly.
type gauges struct {
	nodes  []gauge
	blocks []gaugeBlock
}

// gauge is one node: how much is requested, really and with padding, and how
// much one millicore or byte is. A unit is 0 if the node has none of the resource.
type gauge struct {
	load, padded, unit [2]float32
}

// levels is the number of steps from empty to full.
const levels = 256

// gaugeBlock is 64 nodes.
type gaugeBlock struct {
	// unit is the least among them.
	unit [2]float32
	// atMost has, for each level of load, the nodes at or below it.
	atMost [2][levels + 1]uint64
}

// allowance covers the rounding of float32, in percent.
const allowance = 1e-3

func level(load float32) int { return int(load * (levels / 100.0)) }

func (g *gauges) grow(words int) {
	first := len(g.blocks)
	g.nodes, g.blocks = lengthen(g.nodes, words*64), lengthen(g.blocks, words)
	for at := first; at < words; at++ {
		for r := range g.blocks[at].atMost {
			for i := range g.blocks[at].atMost[r] {
				g.blocks[at].atMost[r][i] = math.MaxUint64
			}
		}
	}
}

// calibrate reads the size of a node.
func (g *gauges) calibrate(node int, r resourceID, allocatable int64) {
	unit, block := &g.nodes[node].unit[r], &g.blocks[node>>6]
	if *unit = 0; allocatable > 0 {
		*unit = 100 / float32(allocatable)
	}
	// A node without the resource reads as empty whatever is asked of it, so it needs no say.
	if *unit > 0 && (block.unit[r] == 0 || *unit < block.unit[r]) {
		block.unit[r] = *unit
	}
}

// read takes a node's new load.
func (g *gauges) read(node int, r resourceID, requested, padded int64) {
	n, atMost := &g.nodes[node], &g.blocks[node>>6].atMost[r]
	from := level(n.load[r])
	n.load[r], n.padded[r] = min(100, float32(requested)*n.unit[r]), min(100, float32(padded)*n.unit[r])
	to := level(n.load[r])
	for i := min(from, to); i < max(from, to); i++ {
		atMost[i] ^= 1 << (node & 63)
	}
}

// within gives the nodes of a block that may stay under limit with need added.
// Those that are left out surely do not, if they have room for it at all.
func (b *gaugeBlock) within(limit float32, need *[2]float32) uint64 {
	roomCPU, roomMemory := limit-need[cpu]*b.unit[cpu], limit-need[memory]*b.unit[memory]
	if roomCPU < 0 || roomMemory < 0 {
		return 0
	}
	return b.atMost[cpu][min(level(roomCPU), levels)] & b.atMost[memory][min(level(roomMemory), levels)]
}

// estimator bounds a plain rater's total from above. Free of divisions, it is
// several times cheaper, and is seldom off.
type estimator struct {
	real, scored [2]float32
	// A load scores base+slope*load.
	base, slope              float32
	fitWeight, balanceWeight int64
}

func (r *rater) estimator() estimator {
	d := r.demand
	e := estimator{
		real:   [2]float32{float32(d.real[cpu]), float32(d.real[memory])},
		scored: [2]float32{float32(d.scored[cpu]), float32(d.scored[memory])},
		base:   allowance, slope: 1, fitWeight: r.profile.Weights[NodeResourcesFit],
	}
	if r.profile.Strategy == LeastAllocated {
		e.base, e.slope = maxScore+allowance, -1
	}
	if r.balances {
		e.balanceWeight = r.profile.Weights[NodeResourcesBalancedAllocation]
	}
	return e
}

func (e *estimator) atMost(g *gauge) int64 {
	if g.unit[cpu] == 0 || g.unit[memory] == 0 {
		return math.MaxInt64
	}
	fit := int64(e.base+e.slope*capped(g.padded[cpu]+e.scored[cpu]*g.unit[cpu])) +
		int64(e.base+e.slope*capped(g.padded[memory]+e.scored[memory]*g.unit[memory]))
	gap := capped(g.load[cpu]+e.real[cpu]*g.unit[cpu]) - capped(g.load[memory]+e.real[memory]*g.unit[memory])
	gap = math.Float32frombits(math.Float32bits(gap) &^ (1 << 31))
	return fit>>1*e.fitWeight + int64(maxScore+allowance-gap*0.5)*e.balanceWeight
}

// capped is min(load, 100) without the built-in's care for NaN.
func capped(load float32) float32 {
	if load > 100 {
		return 100
	}
	return load
}
