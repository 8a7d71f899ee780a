package solver

import (
	"context"
	"encoding/binary"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/finding"
	"stowage/internal/kube/object"
	"stowage/internal/platform/fleet"
	"stowage/internal/sim/cluster"
	"stowage/internal/sim/scheduler"
	"stowage/internal/sim/scheduler/bitmap"
)

// podDemand is what the pods request, and which offerings could run them.
type podDemand struct {
	// resources gives the order of every vector of amounts. It begins with CPU, memory and pod slots.
	resources []corev1.ResourceName
	classes   []*podClass
	// offeringsFor has, by workload, the offerings on whose empty nodes one of its pods could run.
	offeringsFor map[object.Ref]bitmap.Set
	// zoneBound has the workloads that cannot use every zone of such an offering.
	zoneBound map[object.Ref]bool
	// usesKept has the workloads that may run on a node that stays.
	usesKept map[object.Ref]bool
	// keptFree has what is left on each node that stays, by resource.
	keptFree [][]float64
	// planCost is the effort of building the cluster once.
	planCost int
}

// The first indexes of podDemand.resources.
const cpu, memory, slots = 0, 1, 2

// podClass is identical pods of one workload.
type podClass struct {
	subject object.Ref
	pods    int
	needs   []float64
	// allowed has the offerings that its selectors and tolerations admit, and fitting those of them that are large enough. kept has the
	// indexes of the kept nodes that it may use.
	allowed, fitting, kept bitmap.Set
	// onePerNode is why two of its pods cannot share a node, or NotNamed if they can.
	onePerNode cause.Reason
	// mayWait means that a drill can be survived with some of its pods Pending: they may be tied to what was lost, or be placeholders.
	mayWait bool
	// finishes marks work that runs to completion.
	stateful, finishes, asksForSpot bool
}

// hasPlacementRule reports whether other pods decide where a pod may go.
func hasPlacementRule(spec *corev1.PodSpec) bool {
	a := spec.Affinity
	return a != nil && (a.PodAffinity != nil && len(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		a.PodAntiAffinity != nil && len(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0) ||
		slices.ContainsFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
			return c.WhenUnsatisfiable == corev1.DoNotSchedule
		})
}

// canUse reports whether a pod of a workload could run on an empty node of an offering.
func (d *podDemand) canUse(subject object.Ref, o *offering) bool {
	usable := d.offeringsFor[subject]
	return usable != nil && usable.Has(o.id)
}

// isStatic reports whether a filter's result is independent of other pods.
func isStatic(r cause.Reason) bool { return r.Static() && r.AlwaysLasts() }

// isStaticOrVolume is isStatic for live pods, whose volumes cannot move.
func isStaticOrVolume(r cause.Reason) bool {
	return isStatic(r) || r.Category() == cause.CategoryVolumeLocation
}

func newSet(size int) bitmap.Set { return make(bitmap.Set, size/64+1) }

// measureDemand builds the base cluster on one sample node for each offering and zone, with every node cordoned.
// DaemonSet pods still run, which shows what they take. The other pods stay Pending, and are checked against each sample.
func (p *problem) measureDemand(ctx context.Context) error {
	var nodes []object.Object
	offeringOf := map[string]*offering{}
	for _, o := range p.offerings {
		for _, node := range o.samples("sample") {
			nodes = append(nodes, node)
			offeringOf[node.Value.GetName()] = o
		}
	}
	base := p.baseCluster
	base.objects = cordoned(p.objects)
	c, err := base.build(ctx, cordoned(nodes), 0, p.Namespace)
	if err != nil {
		return err
	}
	defer c.Discard()
	samples := make([]sample, len(nodes))
	for i, node := range nodes {
		name := node.Value.GetName()
		samples[i] = sample{c.Node(name), offeringOf[name]}
		if samples[i].node == nil {
			pool := offeringOf[name].pool
			return pool.origin.Errorf("pool %q cannot be sized, as the API server refuses its nodes: run stowage plan to see why", pool.name)
		}
	}

	// tooSmall has the offerings on which some DaemonSet pod does not fit.
	tooSmall := newSet(len(p.offerings))
	var movable []*cluster.Pod
	for pod := range c.Pods() {
		switch {
		case pod.DaemonOrStatic() && pod.Status == cluster.Pending && offeringOf[pod.Pinned()] != nil:
			tooSmall.Add(offeringOf[pod.Pinned()].id)
		case pod.TiedToNode() || pod.Status != cluster.Pending && pod.Status != cluster.Running:
		case pod.Status == cluster.Running && fleet.Added(c.Node(pod.NodeName).Object()):
			// Fargate has given it a node of its own.
		default:
			movable = append(movable, pod)
		}
	}
	p.resources = requestedResources(c, movable)
	var kept []*cluster.Node
	for n := range c.Nodes() {
		if o := offeringOf[n.Object().Name]; o != nil {
			o.total = p.withDevices(c, n, p.measure(o.allocatable))
			// DaemonSets may differ by zone. Taking the most that is free keeps the lower bound valid.
			o.free = maxEach(o.free, p.roomOn(c, n))
		} else if !fleet.Added(n.Object()) {
			kept = append(kept, n)
			p.keptFree = append(p.keptFree, p.roomOn(c, n))
		}
	}
	p.classify(c, movable, samples, kept, tooSmall)
	p.planCost = 300 + len(p.objects)/2 + p.State.NodeCount()
	for _, class := range p.classes {
		p.planCost += class.pods
	}
	for _, pool := range p.pools {
		usable := slices.DeleteFunc(slices.Clone(pool.offerings), func(o *offering) bool { return tooSmall.Has(o.id) || p.wastesDevices(o) })
		// A pool whose DaemonSets fit on nothing keeps its offerings, so that a trial reports why.
		if len(usable) > 0 {
			pool.offerings = usable
		}
	}
	if p.unboundPods != nil {
		p.report(finding.SizeAssumed, finding.Note, object.Origin{},
			"the live pods are scheduled afresh on the new nodes, and their volumes stay where they are", "")
	}
	return nil
}

// sample is an empty node of an offering.
type sample struct {
	node     *cluster.Node
	offering *offering
}

// cordoned gives a copy of the objects in which every node is unschedulable.
func cordoned(objects []object.Object) []object.Object {
	objects = slices.Clone(objects)
	for i, o := range objects {
		if node, ok := o.Value.(*corev1.Node); ok {
			changed := *node
			changed.Spec.Unschedulable = true
			objects[i].Value = &changed
		}
	}
	return objects
}

// requestedResources gives CPU, memory and pods, and then whatever else the pods request.
func requestedResources(c *cluster.Cluster, pods []*cluster.Pod) []corev1.ResourceName {
	resources := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods}
	for i, pod := range pods {
		if i > 0 && pods[i-1].Template == pod.Template {
			continue
		}
		for _, request := range requestsOf(c, pod) {
			if !slices.Contains(resources, request.Resource) {
				resources = append(resources, request.Resource)
			}
		}
	}
	return resources
}

// wastesDevices reports whether a type from the catalog has accelerators that no pod can use in its pool.
func (p *problem) wastesDevices(o *offering) bool {
	t, _ := p.Design.Catalog.Find(o.shape.Name)
	device := slices.Index(p.resources, t.Device)
	return o.currentByZone == nil && t.Devices > 0 && (device < 0 || !slices.ContainsFunc(p.classes, func(class *podClass) bool {
		return class.needs[device] > 0 && class.fitting.Has(o.id)
	}))
}

func (p *problem) measure(list corev1.ResourceList) []float64 {
	amounts := make([]float64, len(p.resources))
	for i, name := range p.resources {
		amounts[i] = float64(scheduler.Measure(name, list))
	}
	return amounts
}

// vector leaves out any resource that podDemand does not track.
func (p *problem) vector(needs []scheduler.Request) []float64 {
	amounts := make([]float64, len(p.resources))
	for _, need := range needs {
		if at := slices.Index(p.resources, need.Resource); at >= 0 {
			amounts[at] = float64(need.Amount)
		}
	}
	return amounts
}

// roomOn gives what a node has left beside the pods that are tied to it.
func (p *problem) roomOn(c *cluster.Cluster, n *cluster.Node) []float64 {
	room := p.withDevices(c, n, p.measure(n.Object().Status.Allocatable))
	for _, pod := range c.PodsOn(n) {
		if pod.TiedToNode() {
			for i, amount := range p.vector(requestsOf(c, pod)) {
				room[i] = max(0, room[i]-amount)
			}
		}
	}
	return room
}

// maxEach raises each element of b to that of a, which may be nil, and returns b.
func maxEach(a, b []float64) []float64 {
	for i := range a {
		b[i] = max(a[i], b[i])
	}
	return b
}

func fitsIn(room, needs []float64) bool {
	for i, need := range needs {
		if need > room[i] {
			return false
		}
	}
	return true
}

// classify groups the pods by template, and finds where each class could run.
func (p *problem) classify(c *cluster.Cluster, pods []*cluster.Pod, samples []sample, kept []*cluster.Node, tooSmall bitmap.Set) {
	p.offeringsFor = map[object.Ref]bitmap.Set{}
	p.zoneBound, p.usesKept = map[object.Ref]bool{}, map[object.Ref]bool{}
	// Each bare pod is a class of its own, and most can run on the same nodes, so this is cached by the set of nodes.
	cache := map[string]eligibility{}
	for i, pod := range pods {
		if i > 0 && pods[i-1].Template == pod.Template {
			p.classes[len(p.classes)-1].pods += 1 + pod.HeldBack()
			continue
		}
		reasons := isStatic
		if pod.Source().UID != "" {
			reasons = isStaticOrVolume
		}
		nodes, requests := c.EligibleNodes(pod, reasons)
		key := keyOf(nodes)
		eligible, known := cache[key]
		if !known {
			eligible = p.eligibilityOf(nodes, samples, kept)
			eligible.offerings.Drop(tooSmall)
			cache[key] = eligible
		}
		class := &podClass{
			subject: pod.Subject(), pods: 1 + pod.HeldBack(), needs: p.vector(append(requests, c.DeviceRequests(pod)...)),
			allowed: eligible.offerings, fitting: newSet(len(p.offerings)), kept: eligible.kept, onePerNode: c.SelfConflict(pod),
		}
		spec, hasClaims := new(pod.Source().Spec), len(pod.Template.Class.Claims()) > 0
		class.mayWait = hasClaims || class.onePerNode != cause.NotNamed || hasPlacementRule(spec) || pod.Template.Class.Priority < 0
		class.stateful = hasClaims || class.subject.Kind == "StatefulSet"
		class.finishes = spec.RestartPolicy == corev1.RestartPolicyNever || spec.RestartPolicy == corev1.RestartPolicyOnFailure
		class.asksForSpot = asksForSpot(spec)
		p.usesKept[class.subject] = p.usesKept[class.subject] || class.kept.Count() > 0
		for id := range class.allowed.All() {
			class.fitting.Put(id, fitsIn(p.offerings[id].free, class.needs))
		}
		p.classes = append(p.classes, class)
		if p.offeringsFor[class.subject] == nil {
			p.offeringsFor[class.subject] = slices.Clone(class.fitting)
		}
		p.offeringsFor[class.subject].Join(class.fitting)
		if eligible.zoneBound {
			p.zoneBound[class.subject] = true
		}
	}
}

// eligibility is a set of feasible nodes, translated to offerings and to indexes of kept nodes.
type eligibility struct {
	offerings, kept bitmap.Set
	// zoneBound means that some offering is feasible in one zone and not in another.
	zoneBound bool
}

func (p *problem) eligibilityOf(feasible bitmap.Set, samples []sample, kept []*cluster.Node) eligibility {
	e := eligibility{offerings: newSet(len(p.offerings)), kept: newSet(len(kept))}
	for _, s := range samples {
		if feasible.Has(s.node.ID()) {
			e.offerings.Add(s.offering.id)
		}
	}
	e.zoneBound = slices.ContainsFunc(samples, func(s sample) bool { return e.offerings.Has(s.offering.id) && !feasible.Has(s.node.ID()) })
	for i, n := range kept {
		e.kept.Put(i, feasible.Has(n.ID()))
	}
	return e
}

func keyOf(set bitmap.Set) string {
	key := make([]byte, 0, 8*len(set))
	for _, word := range set {
		key = binary.LittleEndian.AppendUint64(key, word)
	}
	return string(key)
}
