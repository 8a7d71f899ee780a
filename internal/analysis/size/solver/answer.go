package solver

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"stowage/internal/analysis/drill"
	"stowage/internal/platform/fleet"
	"stowage/internal/result"
	"stowage/internal/sim/cluster"
)

// answer is a mix, with all that is decided about it after the search.
type answer struct {
	assured
	// bare is the mix without its slack.
	bare    mix
	scaling scaling
	// types has the types to which a Karpenter NodePool is to be limited, by pool.
	types map[string][]string
	// need is what it passes.
	need Requirements
	// today is set if the answer is the cluster as it is.
	today *trialCluster
}

// decide takes the cheapest mix that the search found to the one to advise. found may be nil, and then the answer is too, unless
// today's cluster passes.
func (p *problem) decide(ctx context.Context, found mix, budget int) (*answer, error) {
	today, standing := p.todaysMix(), scaling{provisioners: p.provisioners}
	passingToday := sync.OnceValues(func() (*trialCluster, error) { return p.passingToday(ctx) })
	// keepToday gives today's cluster if it passes for no more than a cost. Its slack is what it would take to be sure of it.
	keepToday := func(cost float64, budget int) (*answer, error) {
		if cost < today.cost()*(1-minSaving) {
			return nil, nil
		}
		trial, err := passingToday()
		if trial == nil {
			return nil, err
		}
		sure, err := p.assure(ctx, &p.baseCluster, standing, today, budget)
		sure.mix = today
		return &answer{assured: sure, bare: today, need: p.Requirements, today: trial}, err
	}
	if found == nil {
		return keepToday(math.Inf(1), budget)
	}
	if kept, err := keepToday(found.cost(), budget); kept != nil || err != nil {
		return kept, err
	}
	sure, err := p.assure(ctx, &p.baseCluster, standing, found, budget)
	if err != nil {
		return nil, err
	}
	a := &answer{assured: sure, bare: found, scaling: standing, need: p.Requirements}
	if p.large() {
		a.mix, err = p.confirm(ctx, sure)
	} else {
		a.mix, a.need.apart, err = p.separate(ctx, a.mix, 0)
	}
	if err != nil {
		return nil, err
	}
	cost, err := p.setAutoscalers(ctx, a, budget/3)
	if err != nil && !isInfeasible(err) {
		return nil, err
	}
	if kept, todayErr := keepToday(cost, budget/2); kept != nil || todayErr != nil {
		return kept, todayErr
	}
	return a, err
}

// setAutoscalers gives the answer its scaling, and says what it then costs at rest. That is infinite if it fails on Karpenter's picks.
func (p *problem) setAutoscalers(ctx context.Context, a *answer, budget int) (cost float64, err error) {
	if !slices.ContainsFunc(p.pools, (*nodePool).grows) {
		return a.mix.cost(), nil
	}
	if a.scaling, a.types, err = p.setKarpenter(ctx, a.mix, a.need); err != nil {
		return 0, err
	}
	passed, _, err := p.rehearse(ctx, a.mix, a.scaling, a.need)
	if err != nil {
		return 0, err
	}
	if !passed {
		a.need.apart = false
		if err := p.checkLaunches(ctx, a); err != nil {
			return math.Inf(1), err
		}
	}
	if a.scaling, err = p.lowestStarts(ctx, a.mix, a.scaling, a.need); err != nil {
		return 0, err
	}
	// The samples so far began with every node of the mix.
	if slices.ContainsFunc(p.pools, func(pool *nodePool) bool {
		start, set := a.scaling.starts[pool]
		return set && start < a.mix.nodesOf(pool)
	}) {
		sure, err := p.assure(ctx, &p.baseCluster, a.scaling, a.mix, budget)
		if err != nil {
			return 0, err
		}
		sure.slack = totals{sure.slack.nodes + a.slack.nodes, sure.slack.cost + a.slack.cost}
		sure.limit = cmp.Or(sure.limit, a.limit)
		a.assured = sure
	}
	trial, err := p.cluster(ctx, a)
	if err != nil || !passed {
		return math.Inf(1), err
	}
	return p.costAtRest(trial), nil
}

// checkLaunches gives an infeasibleError if Karpenter leaves pods Pending at rest, or in a drill while it has limits that may be why.
func (p *problem) checkLaunches(ctx context.Context, a *answer) error {
	limited := !p.unbounded && slices.ContainsFunc(p.Design.Provisioners, func(other *fleet.Provisioner) bool { return len(other.Limits) > 0 })
	l := p.newSearch(a.need, 0)
	l.scaling = a.scaling
	var infeasible error
	_, err := l.try(ctx, a.mix, func(f failure) {
		if len(f.shortfalls) > 0 && f.shortfalls[0].Lack == drill.Room && (limited || f.scenario.Kind == "") {
			infeasible = f.infeasible(f.shortfalls, func(drill.Shortfall) string { return "Karpenter launches no node for it" })
		}
	})
	return cmp.Or(err, infeasible)
}

// cluster builds the answer in the order of the input.
func (p *problem) cluster(ctx context.Context, a *answer) (trialCluster, error) {
	if a.today != nil {
		return *a.today, nil
	}
	l := p.newSearch(a.need, 0)
	l.scaling = a.scaling
	return l.build(ctx, a.mix, 0)
}

// describe gives the result its pools and its costs, at rest and at peak.
func (p *problem) describe(ctx context.Context, a *answer, trial trialCluster, sizing *result.Sizing) (totals, error) {
	atRest := trial.census()
	groups := p.groupsAtRest(a, atRest)
	total := p.keptTotal
	for _, g := range groups {
		total.nodes += g.Count
		total.cost += float64(g.Count) * g.Price.Hourly
	}
	sizing.Nodes, sizing.HourlyCost, sizing.Unchanged = total.nodes, p.hourlyCost(total), a.today != nil

	most := growth{byPool: map[string]int{}}
	if slices.ContainsFunc(p.pools, (*nodePool).grows) {
		var err error
		if most, err = p.measureGrowth(ctx, trial); err != nil {
			return total, err
		}
		sizing.PeakNodes = total.nodes + most.added.nodes
		sizing.PeakHourlyCost = result.AddMoney(sizing.HourlyCost, most.added.cost)
	}
	for i := range groups {
		if g := &groups[i]; g.offering != nil && g.offering.pool.grows() && (i == 0 || groups[i-1].From != g.From) {
			g.Scaling = p.scalingOf(a, *g, len(atRest[g.From]), most)
		}
	}
	if a.today == nil {
		p.pin(groups)
	}
	sizing.Pools = p.sizedPools(groups)
	return total, nil
}

// groupsAtRest gives the groups of the answer's mix, but for the pools in which an autoscaler has chosen the nodes.
func (p *problem) groupsAtRest(a *answer, atRest census) (groups []nodeGroup) {
	planned := p.groups(a.mix)
	for _, pool := range p.pools {
		own := slices.DeleteFunc(slices.Clone(planned), func(g nodeGroup) bool { return g.offering.pool != pool })
		_, grown := a.scaling.starts[pool]
		switch nodes := atRest[pool.name]; {
		case len(own) == 0:
		case len(nodes) > 0 && (a.today != nil || pool.provisioner != nil):
			own = p.groupsOfNodes(own[0], nodes)
		case grown || a.today != nil:
			own = own[:1]
			own[0].Count = len(nodes)
		}
		groups = append(groups, own...)
	}
	// Karpenter may launch from a NodePool that has no node today.
	for _, name := range slices.Sorted(maps.Keys(atRest)) {
		if !p.KeepNodes && !slices.ContainsFunc(p.pools, func(pool *nodePool) bool { return pool.name == name }) {
			groups = append(groups, p.groupsOfNodes(nodeGroup{SizedPool: result.SizedPool{Name: name, From: name}}, atRest[name])...)
		}
	}
	return groups
}

// groupsOfNodes describes nodes that exist in a trial, in a group like the model for each type.
func (p *problem) groupsOfNodes(model nodeGroup, nodes []*cluster.Node) (groups []nodeGroup) {
	for _, n := range nodes {
		node := n.Object()
		name := fleet.InstanceTypeOf(node)
		at := slices.IndexFunc(groups, func(g nodeGroup) bool {
			return g.InstanceType == name && (name != "" || g.Allocatable.Cpu().Equal(*node.Status.Allocatable.Cpu()))
		})
		if at < 0 {
			at = len(groups)
			g := model
			g.InstanceType, g.Allocatable, g.Price, g.Count, g.Zones = name, node.Status.Allocatable, p.Design.PriceOf(node), 0, nil
			shape := p.Design.ShapeOf(node)
			g.Spot = fleet.IsSpot(node) || shape != nil && shape.Spot
			if at > 0 {
				g.current = nil
			}
			groups = append(groups, g)
		}
		groups[at].Count++
		groups[at].Zones = append(groups[at].Zones, fleet.ZoneOf(node))
	}
	for i, g := range groups {
		groups[i].Zones = inTurn(g.Zones)
	}
	return groups
}

// inTurn shortens the zones of some nodes to one of each, if going round those puts as many nodes in each.
func inTurn(zones []string) []string {
	nodes := map[string]int{}
	for _, zone := range zones {
		nodes[zone]++
	}
	once := distinct(zones)
	slices.SortStableFunc(once, func(a, b string) int { return cmp.Compare(nodes[b], nodes[a]) })
	if nodes[once[0]]-nodes[once[len(once)-1]] > 1 {
		return zones
	}
	return once
}

// growth is the most that the autoscalers make of a cluster.
type growth struct {
	// added is what the dearest moment has above the nodes at rest.
	added totals
	// byPool has the most nodes of each pool, and capacity the most that they come to, as Karpenter's limits count it.
	byPool   map[string]int
	capacity map[string]corev1.ResourceList
}

// measureGrowth plays the drills, and the peak whether or not it is one of them.
func (p *problem) measureGrowth(ctx context.Context, trial trialCluster) (growth, error) {
	most := growth{byPool: map[string]int{}, capacity: map[string]corev1.ResourceList{}}
	var atRest *totals
	measure := func() {
		var now totals
		nodes := trial.census()
		for _, name := range slices.Sorted(maps.Keys(nodes)) {
			most.byPool[name] = max(most.byPool[name], len(nodes[name]))
			capacity := corev1.ResourceList{}
			for _, n := range nodes[name] {
				now.nodes++
				if o := trial.offeringOf(n.Object()); o != nil && o.pool.provisioner == nil {
					now.cost += o.shape.Price.Hourly
					continue
				}
				now.cost += p.Design.PriceOf(n.Object()).Hourly
				p.addNominal(capacity, n.Object())
			}
			most.capacity[name] = greaterOf(most.capacity[name], capacity)
		}
		if atRest == nil {
			atRest = &now
		}
		added := totals{now.nodes - atRest.nodes, now.cost - atRest.cost}
		if cmp.Or(cmp.Compare(added.cost, most.added.cost), cmp.Compare(added.nodes, most.added.nodes)) > 0 {
			most.added = added
		}
	}
	measure()
	need := p.Requirements
	need.Survive = append(slices.Clone(need.Survive), result.DrillPeak)
	d, scenarios, err := p.scenarios(trial, need)
	if err != nil || trial.autoscaler == nil {
		return most, err
	}
	return most, trial.Rehearse(func() error {
		trial.SetAutoscaler(watchedAutoscaler{trial.autoscaler, measure})
		for _, s := range scenarios {
			if _, err := d.Shortfalls(ctx, trial.Cluster, s, func([]drill.Shortfall) {}); err != nil {
				return err
			}
		}
		return nil
	})
}

// addNominal adds a node's advertised size to a sum.
func (p *problem) addNominal(sum corev1.ResourceList, node *corev1.Node) {
	machine, _ := p.Design.Catalog.Find(fleet.InstanceTypeOf(node))
	size := fleet.ShapeFor(machine, 0).Nominal
	size["nodes"] = fleet.Count(1)
	for name, amount := range size {
		amount.Add(sum[name])
		sum[name] = amount
	}
}

// greaterOf raises each amount of b to that of a, which may be nil, and returns b.
func greaterOf(a, b corev1.ResourceList) corev1.ResourceList {
	for name, amount := range a {
		if amount.Cmp(b[name]) > 0 {
			b[name] = amount
		}
	}
	return b
}

// scalingOf gives the settings of the autoscaler of a pool that has so many nodes at rest.
func (p *problem) scalingOf(a *answer, g nodeGroup, nodes int, most growth) *result.Scaling {
	pool := g.offering.pool
	s := &result.Scaling{Autoscaler: result.ClusterAutoscaler, Peak: most.byPool[pool.name]}
	if pool.provisioner != nil {
		s.Autoscaler, s.InstanceTypes = result.Karpenter, a.types[pool.name]
		for name, limit := range pool.provisioner.Limits {
			if needed := most.capacity[pool.name][name]; p.unbounded && needed.Cmp(limit) > 0 {
				s.Limits = greaterOf(s.Limits, corev1.ResourceList{name: needed})
			}
		}
		return s
	}
	defined := pool.definition
	s.Min, s.Max, s.Start = defined.Min, defined.Max, defined.Count+len(defined.Members)
	if a.today != nil {
		return s
	}
	least, lowered := a.scaling.starts[pool]
	if !lowered {
		least = g.Count
	}
	s.Min, s.Max = least+pool.outside, max(g.offering.ceiling(), s.Peak+pool.outside)
	// It starts as it was rehearsed: at its minimum, or with all of its nodes.
	if s.Start <= s.Min && len(defined.Members) == 0 {
		s.Start = s.Min
	} else {
		s.Start = max(s.Min, min(nodes, g.Count))
	}
	return s
}
