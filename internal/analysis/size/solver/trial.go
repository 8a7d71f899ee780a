package solver

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"stowage/internal/analysis/drill"
	"stowage/internal/kube/finding"
	"stowage/internal/kube/object"
	"stowage/internal/platform/fleet"
	"stowage/internal/result"
	"stowage/internal/sim/cluster"
)

// exemptions are the failures that no number of nodes can fix. The search ignores them, and sizes for the rest.
type exemptions map[exemption]bool

// exemption is a workload that fails a kind of drill, or with no kind the plan. The zero Ref is the control plane.
type exemption struct {
	kind    result.DrillKind
	subject object.Ref
}

// localSearch changes one mix step by step. It has its own budget and caches, so parallel searches cannot affect each other.
type localSearch struct {
	*problem
	need    Requirements
	base    *baseCluster
	scaling scaling
	// sample, unless 0, is the only order that is tried. It is drilled too.
	sample int
	// together gets the workloads whose replicas all shared what was lost, where that was put down to chance.
	together map[object.Ref]bool
	// grew, unless nil, is told of each failure for which an offering gets more nodes.
	grew func(failure, *offering)
	// survey is nil unless a trial is to go on past a failure.
	survey *survey
	// hasty has a large cluster lose only the nodes that are likeliest to fail it. The answer is drilled in full later.
	hasty bool
	// tied has the offerings that have grown for pods which are tied to a zone.
	tied map[*offering]bool
	// budget is the effort that it may still spend.
	budget int
	// maxCost, unless 0, is the cost at which it stops growing a mix.
	maxCost float64
	// learned is nil unless the search may add exemptions. leftOut reports those that concern the plan.
	learned exemptions
	leftOut []finding.Finding
	// failedSupply has, by index of constraint, an expected supply that was not enough.
	failedSupply map[int]float64
	// passed caches the verdict on each mix, by key. failed lists those that did not pass.
	passed map[string]bool
	failed []mix
	// The arrival order and the scenario that failed last are tried first, to fail early.
	lastFailedOrder    int
	lastFailedScenario drill.Scenario
	relaxed            *relaxation
}

func (p *problem) newSearch(need Requirements, budget int) *localSearch {
	return &localSearch{
		problem: p, need: need, base: &p.baseCluster, scaling: scaling{provisioners: p.provisioners}, budget: budget,
		passed: map[string]bool{}, failedSupply: map[int]float64{}, together: map[object.Ref]bool{}, tied: map[*offering]bool{},
	}
}

func (l *localSearch) relaxation() *relaxation {
	if l.relaxed == nil {
		l.relaxed = l.relax(l.need)
	}
	return l.relaxed
}

// trialCluster is the base cluster settled on a mix.
type trialCluster struct {
	*cluster.Cluster
	// offerings has the offering of each node that it starts with, and groups that of each pool as its nodes' labels name it.
	offerings, groups map[string]*offering
	// autoscaler is nil if nothing grows.
	autoscaler cluster.Autoscaler
}

// offeringOf is nil for a node that is kept, or that Karpenter or Fargate has added.
func (t trialCluster) offeringOf(node *corev1.Node) *offering {
	if o := t.offerings[node.Name]; o != nil {
		return o
	}
	if o := t.groups[node.Labels[object.PoolLabel]]; o != nil && o.pool.elastic && fleet.Added(node) {
		return o
	}
	return nil
}

// build settles the workloads on a mix. In the order of the input they must fit on it as it is, so that it is the cluster at rest.
func (l *localSearch) build(ctx context.Context, m mix, order int) (trialCluster, error) {
	trial := trialCluster{offerings: make(map[string]*offering, m.nodes()), groups: map[string]*offering{}}
	var objects []object.Object
	var elastic []*fleet.Pool
	var last *nodePool
	for _, g := range l.groups(m) {
		pool, from := g.fleetPool(len(l.keptGroups) > 0), g.offering.pool
		if from.elastic && from != last {
			elastic = append(elastic, l.scalingGroup(m, g, pool))
		}
		last = from
		if start, fewer := l.scaling.starts[from]; fewer {
			pool.Count = start
		}
		nodes, csiNodes := g.offering.objects(&pool)
		trial.groups[pool.Name] = g.offering
		for _, n := range nodes {
			trial.offerings[n.Value.GetName()] = g.offering
		}
		objects = slices.Concat(objects, nodes, csiNodes)
	}
	l.budget -= l.planCost + len(objects)
	base := *l.base
	if scaler := l.scaling.provisioners.WithGroups(elastic); scaler != nil {
		trial.autoscaler = scaler
		if order > 0 || l.scaling.starts != nil {
			base.options.Autoscaler = scaler
		}
	}
	var err error
	if trial.Cluster, err = base.build(ctx, objects, order, l.Namespace); err == nil {
		trial.SetAutoscaler(trial.autoscaler)
	}
	return trial, err
}

// failure is the first check that a mix does not pass. Its pods are valid only during the onFailure call.
type failure struct {
	trialCluster
	// scenario has no Kind if the plan itself fails.
	scenario   drill.Scenario
	order      int
	shortfalls []drill.Shortfall
	// spareDeficits has the share by which each pool must grow to keep its spare capacity.
	spareDeficits map[*nodePool]float64
}

// when says in which drill or order the failure came, as the end of a clause.
func (f failure) when() (clause string) {
	switch f.scenario.Kind {
	case "":
	case spotLoss:
		clause = " when all spot nodes are lost"
	default:
		clause = " when " + f.scenario.String()
	}
	if f.order > 0 {
		clause += " in another order"
	}
	return clause
}

// passes is try, but skips the trial if the result is cached or the relaxation rules the mix out.
func (l *localSearch) passes(ctx context.Context, m mix) (bool, error) {
	key := m.key()
	if verdict, known := l.passed[key]; known {
		return verdict, nil
	}
	if !l.allows(m) || !l.relaxation().admits(m) {
		return false, nil
	}
	for i, failed := range l.failedSupply {
		if r := &l.relaxed.constraints[i]; r.supply(m, r.expected) <= failed {
			return false, nil
		}
	}
	return l.try(ctx, m, func(f failure) { l.recordFailedSupply(m, f) })
}

// recordFailedSupply notes how much of the lacking resource a failed mix had, so that passes can skip mixes with no more.
// That is a heuristic, so it is used only where trials are expensive.
func (l *localSearch) recordFailedSupply(m mix, f failure) {
	const minPlanCost = 1000
	if m.nodes() <= fewNodes || l.planCost < minPlanCost || len(f.shortfalls) == 0 {
		return
	}
	s := f.shortfalls[0]
	usable := l.offeringsFor[s.Subject]
	if s.Lack != drill.Room || usable == nil {
		return
	}
	lacking := slices.Index(l.resources, f.LastFailedFilter(s.Pod).Resource)
	constraints := l.relaxed.constraints
	narrowest := -1
	for i, c := range constraints {
		if c.offerings == nil || c.resource != lacking || !subset(usable, c.offerings) {
			continue
		}
		if narrowest < 0 || c.offerings.Count() < constraints[narrowest].offerings.Count() {
			narrowest = i
		}
	}
	if narrowest >= 0 {
		c := &constraints[narrowest]
		l.failedSupply[narrowest] = c.supply(m, c.expected)
	}
}

// try builds a mix in each arrival order and runs the drills. It calls onFailure for the first failure, if any.
func (l *localSearch) try(ctx context.Context, m mix, onFailure func(failure)) (passed bool, err error) {
	l.mu.Lock()
	l.rehearsals++
	l.mu.Unlock()
	orders := []int{l.lastFailedOrder}
	for order := range max(1, l.need.Orders) {
		if order != l.lastFailedOrder {
			orders = append(orders, order)
		}
	}
	if l.sample != 0 {
		orders = []int{l.sample}
	}
	for _, order := range orders {
		passed, err = l.tryOrder(ctx, m, order, onFailure)
		if err != nil {
			return false, err
		}
		if !passed {
			l.lastFailedOrder = order
			l.failed = append(l.failed, m)
			break
		}
	}
	l.passed[m.key()] = passed
	return passed, nil
}

func (l *localSearch) tryOrder(ctx context.Context, m mix, order int, onFailure func(failure)) (bool, error) {
	trial, err := l.build(ctx, m, order)
	if err != nil {
		return false, err
	}
	defer trial.Discard()
	f := failure{trialCluster: trial, order: order}
	f.shortfalls = slices.DeleteFunc(unscheduled(trial.Cluster), func(s drill.Shortfall) bool {
		return l.isExempt(exemption{subject: s.Subject})
	})
	if len(f.shortfalls) == 0 && trial.NodeCount() == 0 {
		f.shortfalls = []drill.Shortfall{{Lack: drill.Survivors}}
	}
	if len(f.shortfalls) == 0 && order == 0 {
		f.spareDeficits = l.spareDeficits(trial)
	}
	if len(f.shortfalls)+len(f.spareDeficits) > 0 {
		onFailure(f)
		return false, nil
	}
	if order != l.sample || len(l.need.Survive) == 0 && !l.need.spot {
		return true, nil
	}
	return l.runDrills(ctx, f, onFailure)
}

// unscheduled gives the pods that do not run, by template. A bare pod that is preempted has not run either.
func unscheduled(c *cluster.Cluster) (shortfalls []drill.Shortfall) {
	at := map[*cluster.Template]int{}
	for p := range c.Pods() {
		if !p.Stuck() && (p.Status != cluster.Preempted || p.Template.Owner != nil) {
			continue
		}
		if _, seen := at[p.Template]; !seen {
			at[p.Template] = len(shortfalls)
			shortfalls = append(shortfalls, drill.Shortfall{Subject: p.Subject(), Lack: drill.Room, Pod: p})
		}
		shortfalls[at[p.Template]].Pods += 1 + p.HeldBack()
	}
	return shortfalls
}

// spareDeficits gives each pool that has too little spare capacity, and the share by which it must grow.
func (l *localSearch) spareDeficits(trial trialCluster) map[*nodePool]float64 {
	if l.need.Spare == 0 {
		return nil
	}
	type load struct{ has, free [2]float64 }
	loads := map[*nodePool]load{}
	for name, o := range trial.offerings {
		sum := loads[o.pool]
		for r := range sum.has {
			sum.has[r] += o.total[r]
			sum.free[r] += float64(trial.Free(trial.Node(name), l.resources[r]))
		}
		loads[o.pool] = sum
	}
	deficits := map[*nodePool]float64{}
	for pool, sum := range loads {
		if pool.controlPlane && len(pool.offerings[0].shape.Taints) > 0 {
			continue // it runs no applications
		}
		for r, has := range sum.has {
			excess := (has-sum.free[r])/(has*(1-l.need.Spare)) - 1
			if excess > 1e-9 {
				deficits[pool] = max(deficits[pool], excess)
			}
		}
	}
	return deficits
}

// runDrills plays the drills on the cluster of a failure that is yet to be filled in.
func (l *localSearch) runDrills(ctx context.Context, f failure, onFailure func(failure)) (bool, error) {
	trial := f.trialCluster
	d, scenarios, err := l.scenarios(trial, l.need)
	if err != nil {
		return false, err
	}
	if l.need.spot {
		scenarios = append(scenarios, drill.Scenario{Kind: spotLoss})
	}
	// The scenario that failed last comes first, then those of a whole zone or workload, then the nodes from the largest.
	priority := func(s drill.Scenario) float64 {
		if s.Kind == l.lastFailedScenario.Kind && s.Target == l.lastFailedScenario.Target {
			return 2e18
		}
		if o := trial.offerings[s.Target]; o != nil && s.Kind != result.DrillZone {
			return o.total[cpu]
		}
		return 1e18
	}
	slices.SortStableFunc(scenarios, func(x, y drill.Scenario) int { return cmp.Compare(priority(y), priority(x)) })
	likeliest := len(scenarios)
	if l.large() {
		likeliest = l.likeliestFirst(trial, scenarios)
	}
	passed := true
	for i, s := range scenarios {
		if i == likeliest && (!passed || l.hasty) {
			break
		}
		if l.skips(trial, s) {
			continue
		}
		look := func(shortfalls []drill.Shortfall) {
			f.scenario, f.shortfalls = s, l.fixable(trial, s, shortfalls)
			if len(f.shortfalls) > 0 {
				passed = false
				onFailure(f)
			}
		}
		var podsCreated int
		if s.Kind == spotLoss {
			podsCreated, err = l.loseSpot(ctx, trial, d, look)
		} else {
			podsCreated, err = d.Shortfalls(ctx, trial.Cluster, s, look)
		}
		l.budget -= 10 + 2*podsCreated
		if err != nil || !passed && (l.survey == nil || l.survey.cut) {
			l.lastFailedScenario = s
			return false, err
		}
	}
	return passed, nil
}

func (p *problem) scenarios(trial trialCluster, need Requirements) (*drill.Drill, []drill.Scenario, error) {
	d, err := drill.New(trial.Cluster, drill.Setup{Design: p.Design, NodeDeleted: need.NodeDeleted, Strict: need.Strict})
	if err != nil || len(need.Survive) == 0 {
		return d, nil, err
	}
	scenarios, err := d.Scenarios(trial.Cluster, namesOf(need.Survive))
	return d, scenarios, err
}

func namesOf(kinds []result.DrillKind) []string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = string(kind)
	}
	return names
}

// fixable keeps the shortfalls that more nodes should fix.
func (l *localSearch) fixable(trial trialCluster, scenario drill.Scenario, shortfalls []drill.Shortfall) []drill.Shortfall {
	kind := scenario.Kind
	fixable := slices.DeleteFunc(slices.Clone(shortfalls), func(s drill.Shortfall) bool {
		if s.Lack == drill.Distance && !l.need.apart && (l.packedByKarpenter(s.Subject) || l.hasOtherPlaces(trial, kind, s.Subject)) {
			l.together[s.Subject] = true
			return true
		}
		return s.Lack == drill.Change || l.isExempt(exemption{kind, s.Subject})
	})
	// While any is fixable, the others may only follow from it, as when a PDB waits for a Pending replacement.
	if len(fixable) == 0 && l.learned != nil {
		for _, s := range shortfalls {
			if s.Lack != drill.Distance {
				l.learned[exemption{kind, s.Subject}] = true
			}
		}
	}
	return fixable
}

// packedByKarpenter reports whether Karpenter picks the nodes for a workload in this trial, so that no count can keep its pods apart.
func (l *localSearch) packedByKarpenter(subject object.Ref) bool {
	return l.scaling.starts != nil &&
		slices.ContainsFunc(l.offerings, func(o *offering) bool { return o.pool.provisioner != nil && l.canUse(subject, o) })
}

// hasOtherPlaces reports whether a workload has more than one of what a drill takes: nodes, zones or pools.
func (p *problem) hasOtherPlaces(trial trialCluster, kind result.DrillKind, subject object.Ref) bool {
	places := map[string]bool{}
	for name, o := range trial.offerings {
		if !p.canUse(subject, o) {
			continue
		}
		switch kind {
		case result.DrillZone:
			if n := trial.Node(name); n != nil {
				places[fleet.ZoneOf(n.Object())] = true
			} else {
				places[""] = true // it went with the lost zone
			}
		case result.DrillPool:
			places[o.pool.name] = true
		case spotLoss:
			places[strconv.FormatBool(o.shape.Spot)] = true
		default:
			places[name] = true
		}
		if len(places) > 1 {
			return true
		}
	}
	return p.usesKept[subject]
}

func (l *localSearch) isExempt(e exemption) bool { return l.exemptions[e] || l.learned[e] }
