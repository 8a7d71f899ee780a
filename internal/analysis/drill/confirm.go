package drill

import (
	"context"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"stowage/internal/analysis/fix"
	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/result"
	"stowage/internal/sim/cluster"
	"stowage/internal/sim/scheduler"
)

// The search for a fix adds nodes beside pods that stay where they are. A user writes them into a file, and then every pod lands anew.
// So the nodes for one kind of drill are confirmed together on the input as it would then be, in many orders, and raised until they hold.

const (
	// podsToConfirm bounds the pods that are placed to try one number of nodes in all its orders.
	podsToConfirm = 100_000
	maxOrders     = 200
	// A cluster too large for fewOrders gets a margin, and as many as podsIfLarge pay for.
	fewOrders, podsIfLarge = 10, 50_000
	// Once a large one has lost a scenario, only one in so many of the rest is played.
	sampledOneIn = 16
)

// Pods spread over new nodes too, so where a large pod finds no gap it takes a share of the pool to widen one.
// These are the least shares, in percent, that one raise after another adds. A large cluster affords fewer.
var (
	raises        = []int{0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30}
	raisesIfLarge = []int{0, 0, 2, 2, 4, 6, 8, 10, 15, 20, 20}
)

// confirm gives the scenarios the nodes that hold. If none are seen to, it gives nil.
func (p *purchase) confirm(ctx context.Context, c *cluster.Cluster) (*result.Purchase, error) {
	orders := min(podsToConfirm/((1+c.PodCount())*(1+len(p.names))), maxOrders)
	p.large = orders < fewOrders
	p.openPools()
	percents := raises
	switch {
	case p.large && p.live:
		orders = 1
	case p.large:
		orders, percents = min(max(podsIfLarge/c.PodCount(), 1), fewOrders/2), raisesIfLarge
		for i, size := range p.sizes {
			p.sizes[i] += min(size, marginOf(p.growths[i]))
		}
	case p.live:
		// Only ties fall otherwise there.
		orders /= 4
	}
	if p.large && slices.Contains(p.names, string(result.DrillNode)) {
		// A drain needs room for the same pods.
		p.names = slices.DeleteFunc(p.names, func(name string) bool { return name == string(result.DrillDrain) })
	}
	// bare is the purchase that holds in the input's own order.
	var bare *result.Purchase
	// The order that failed last is the likeliest to fail again.
	for raised, first := 0, 0; ; raised++ {
		holds, lacking, err := p.try(ctx, c, first, orders)
		if err != nil || holds < orders && raised == len(percents) {
			return nil, err
		}
		if holds > 0 && bare == nil {
			bare = p.price()
		}
		if holds == orders {
			break
		}
		first = (first + holds) % orders
		for i, g := range p.growths {
			if lacking[i] == 0 {
				continue
			}
			p.sizes[i] += max(lacking[i], g.Pool.Size*percents[raised]/100)
			if p.large && !p.live {
				// It goes on to as many in each zone, so that it does not matter which zone a user begins with.
				zones := len(g.Models)
				p.sizes[i] = (p.sizes[i] + marginOf(g) + zones - 1) / zones * zones
			}
		}
	}
	for _, r := range p.lost {
		if r.Fix != "" {
			r.setFix(append(slices.DeleteFunc(slices.Clone(r.changes), fix.Change.AddsNodes), p.change()))
		}
	}
	bought := p.price()
	bought.Orders, bought.SlackNodes = orders, bought.Nodes-bare.Nodes
	bought.SlackHourlyCost = result.AddMoney(bought.HourlyCost, -bare.HourlyCost)
	return bought, nil
}

// marginOf gives the nodes by which the room that chance leaves in a pool may vary. That goes with the root of its size.
func marginOf(g fix.Growth) int { return int(math.Sqrt(float64(g.Pool.Size)) / 2) }

// try goes round the orders from one of them. It gives the number that hold before one does not,
// and how many nodes each growth lacks in that one.
func (p *purchase) try(ctx context.Context, c *cluster.Cluster, first, orders int) (holds int, lacking []int, err error) {
	if p.large && p.live {
		// Its pods stay where they are, so it need not be built again.
		err = c.Rehearse(func() (err error) {
			lacking, err = p.lackingIn(ctx, c, append(slices.Clone(p.others), p.change()), 0)
			return err
		})
		if lacking == nil {
			holds = orders
		}
		return holds, lacking, err
	}
	counts, objects, err := p.written(c)
	if err != nil {
		return 0, nil, err
	}
	// The first goes alone, since it most often fails.
	for holds < orders {
		results := make([][]int, min(orders-holds, max(1, min(holds, 4*runtime.GOMAXPROCS(0)))))
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(runtime.GOMAXPROCS(0))
		for i := range results {
			group.Go(func() error {
				order := (first + holds + i) % orders
				state, err := p.Rebuild(ctx, counts, objects, order)
				if err == nil {
					defer state.Discard()
					results[i], err = p.lackingIn(ctx, state, p.others, order)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return 0, nil, err
		}
		if at := slices.IndexFunc(results, func(lacking []int) bool { return lacking != nil }); at >= 0 {
			return holds + at, results[at], nil
		}
		holds += len(results)
	}
	return holds, nil, nil
}

// written gives the purchase as a user would write it: the new counts of defined pools, and any other nodes.
func (p *purchase) written(c *cluster.Cluster) (counts map[string]int, objects []object.Object, err error) {
	counts = map[string]int{}
	recorder := &fix.Recorder{Cluster: c}
	err = c.Rehearse(func() error {
		growths, sizes := p.bought()
		for i, g := range growths {
			if g.RaisesCount(p.Design) {
				counts[g.Pool.Name] = g.Pool.Size + sizes[i]
			} else if err := g.AddNodes(p.Design, sizes[i]).Do(recorder); err != nil {
				return err
			}
		}
		return nil
	})
	for _, value := range recorder.Applied {
		objects = append(objects, object.Object{Value: value})
	}
	return counts, objects, err
}

// lackingIn makes some changes, and plays the scenarios. It gives nil if none leaves a pod Pending that more nodes would take.
func (p *purchase) lackingIn(ctx context.Context, c *cluster.Cluster, changes []fix.Change, order int) (lacking []int, err error) {
	// In another order a change may find nothing to change.
	_, _ = prepare(ctx, &fix.Recorder{Cluster: c}, changes)
	own := p.large && order == 0
	if own {
		p.survived = map[string]bool{}
	}
	d, err := New(c, p.Setup)
	if err != nil {
		return nil, err
	}
	for _, name := range p.names {
		// A node that an autoscaler added, or a workload that can be rolled out, may not be there in this order.
		scenarios, _ := d.Scenarios(c, []string{name})
		for i, s := range scenarios {
			if p.large && lacking != nil && i%sampledOneIn != 0 {
				continue
			}
			r := d.newRun(c, s, p.others)
			r.thorough, r.diagnoses = true, math.MaxInt
			err := c.Rehearse(func() error {
				if err := r.play(ctx); err != nil {
					return err
				}
				problems := r.failing(r.problems())
				if own {
					p.survived[string(s.Kind)+"/"+s.Target] = len(problems) == 0
				}
				lacking = p.raise(lacking, r, problems)
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return lacking, nil
}

// mends reports whether confirming a large cluster's purchase has shown that a scenario is survived with it.
func (p *purchase) mends(r *Rehearsal) bool {
	kind := r.Kind
	if kind == result.DrillDrain && r.lacksOnlyRoom() {
		kind = result.DrillNode
	}
	// Pods that were only moved out of the way of this one would fail another of its kind.
	return slices.Contains(p.names, string(kind)) && p.survived[string(kind)+"/"+r.Target]
}

// raise adds to lacking the nodes that a scenario's Pending pods call for.
func (p *purchase) raise(lacking []int, r *run, failing []problem) []int {
	pending := make([][]problem, len(p.growths))
	for _, t := range failing {
		if t.kind != cause.Unplaced || t.pod.Pinned() != "" {
			continue
		}
		at := slices.IndexFunc(p.growths, func(g fix.Growth) bool { return r.couldGrow(g, t) })
		if at >= 0 {
			pending[at] = append(pending[at], t)
		}
	}
	for i, problems := range pending {
		if len(problems) == 0 {
			continue
		}
		if lacking == nil {
			lacking = make([]int, len(p.growths))
		}
		lacking[i] = max(lacking[i], r.nodesToBuy(problems, p.growths[i]))
		if p.large && !p.live && len(r.nodes) == 1 {
			lacking[i] = max(lacking[i], r.nodesToWidenGaps(problems[0], p.growths[i].Pool.Name))
		}
	}
	return lacking
}

// nodesToWidenGaps guesses the nodes that it takes to leave room for a pod on some of a pool's, if all its pods are spread over them anew.
func (r *run) nodesToWidenGaps(pending problem, pool string) (more int) {
	// The widest gaps are luck, which the next plan does not have. A pod with a volume needs one in its own zone.
	const luckyOneIn, luckyInEachZone = 20, 4
	if pending.pod.Template.Class.Profile().Strategy != scheduler.LeastAllocated {
		return 0
	}
	nodes := slices.DeleteFunc(alive(r.state), func(n *cluster.Node) bool { return poolOf(n.Object()) != pool })
	lucky := min(max(len(nodes)/luckyOneIn, luckyInEachZone*len(r.zones)), len(nodes)/3)
	for _, need := range r.state.Requests(pending.pod) {
		if need.Resource == corev1.ResourcePods || len(nodes) == 0 {
			continue
		}
		gaps := make([]int64, len(nodes))
		var used, bySmallPods int64
		for i, n := range nodes {
			gaps[i] = r.state.Free(n, need.Resource)
			used += scheduler.Measure(need.Resource, n.Object().Status.Allocatable) - gaps[i]
			for _, p := range r.state.PodsOn(n) {
				requests, _ := p.Template.Totals()
				if amount := scheduler.Measure(need.Resource, requests); amount < need.Amount && !p.DaemonOrStatic() {
					bySmallPods += amount
				}
			}
		}
		slices.Sort(gaps)
		// Pods as large as this one leave a gap that fits it, so only smaller ones need thinning out.
		short := min(need.Amount-gaps[len(gaps)-1-lucky], bySmallPods/int64(len(nodes)))
		if each := used/int64(len(nodes)) - short; short > 0 && each > 0 {
			more = max(more, min(int(used/each)-len(nodes), len(nodes)))
		}
	}
	return more
}
