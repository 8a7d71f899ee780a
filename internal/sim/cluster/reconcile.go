package cluster

import (
	"cmp"
	"fmt"
	"slices"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/sim/workload"
)

// reconcile makes and deletes pods until a controller has done all it can for now.
func (c *Cluster) reconcile(ctl *controller) {
	switch w := ctl.workload; {
	case ctl.stopped || c.owningDeployment(ctl) != nil:
	case w == nil:
		c.replaceLost(ctl)
	case w.PerNode:
		c.reconcileDaemons(ctl)
	case w.StableNames:
		c.reconcileOrdinals(ctl)
	default:
		c.reconcileReplicas(ctl)
	}
	ctl.clearWork()
}

// createPod makes a controller's pod, which may end up Rejected.
func (c *Cluster) createPod(ctl *controller, index int32, pin *Node) *Pod {
	w := ctl.workload
	name := w.PodName(int(index))
	if pin != nil {
		name = w.PodNameOn(pin.Object().Name)
	}
	if !c.hasTemplate(ctl) || w.Distinct {
		c.admitTemplate(ctl, index, name)
	}
	p := c.newPod(name, ctl.template, ctl.rank)
	p.controller, p.index = ctl, index
	if pin != nil {
		p.engine.Pin = pin.engine
	}
	push(c, &ctl.pods, p)

	if w.StableNames {
		refusal := c.createClaims(w.Claims(int(index)), ctl.entry.Origin)
		if other := c.named[p.Ref()]; other != nil && other.Status.active() {
			refusal = &cause.Refusal{Kind: cause.AlreadyExists, Subject: "pods", Name: name}
		} else {
			c.register(p)
		}
		if refusal != nil {
			c.traceCreation(p)
			c.reject(p, refusal)
		}
	}
	if ctl.childRefusal != nil {
		c.traceCreation(p)
		c.reject(p, ctl.childRefusal)
	}
	if p.Status == Absent {
		c.submit(p)
	}
	if p.Status == Rejected && !endsWith(c.rejected, ctl) {
		push(c, &c.rejected, ctl)
	}
	return p
}

// deleteQuietly deletes a pod without waking its controller, which is the caller.
func (c *Cluster) deleteQuietly(p *Pod) {
	c.reassign(p, nil)
	c.remove(p, Absent, "")
}

// reconcileReplicas serves the kinds whose pods are interchangeable.
func (c *Cluster) reconcileReplicas(ctl *controller) {
	wanted := max(0, int(ctl.replicas)-ctl.unseen)
	if ctl.workload.Paused && !ctl.asRead && len(ctl.pods) == 0 {
		wanted = 0
	}
	if refusal := c.makeChild(ctl, wanted); refusal != ctl.childRefusal {
		set(c, &ctl.childRefusal, refusal)
	}
	if ctl.rolling || ctl.tally.rejected > 0 || ctl.tally.replicas > wanted {
		c.replaceReplicas(ctl, wanted)
		return
	}
	c.trimHistory(ctl)
	c.addReplicas(ctl, wanted-ctl.tally.replicas)
}

func (c *Cluster) addReplicas(ctl *controller, count int) {
	for range count {
		set(c, &ctl.made, ctl.made+1)
		c.createPod(ctl, ctl.made-1, nil)
	}
}

// replaceReplicas is for a controller that has pods to delete: outdated ones, refused ones, or too many.
func (c *Cluster) replaceReplicas(ctl *controller, wanted int) {
	fresh, old := make([]*Pod, 0, ctl.tally.replicas), make([]*Pod, 0, ctl.tally.replicas)
	var rejected []*Pod
	for _, p := range ctl.pods {
		switch {
		case p.controller != ctl:
		case p.Status == Rejected && p.Template.source == nil:
			rejected = append(rejected, p)
		case !p.countsAsReplica() && p.Status != Rejected:
		case ctl.rolling && ctl.outdated(p):
			old = append(old, p)
		default:
			fresh = append(fresh, p)
		}
	}
	pace, rolls := workload.PaceOf(ctl.entry.Value, wanted)
	if !rolls {
		fresh = append(old, fresh...)
		old = nil
	}
	if ctl.childRefusal != nil && !object.WorkloadOf(ctl.entry.Value).Strategy.Recreate {
		// A rolling update takes no old pod away until it has its ReplicaSet.
		pace = workload.Pace{Surge: max(1, pace.Surge)}
	}

	if surplus := len(fresh) - wanted; surplus > 0 {
		for _, p := range sortForScaleDown(fresh)[:surplus] {
			c.deleteQuietly(p)
		}
		fresh = fresh[surplus:]
	}
	if len(old) > 0 {
		old = c.scaleDownOld(old, fresh, wanted-pace.Unavailable)
	}
	set(c, &ctl.rolling, len(old) > 0 || ctl.rolling && !rolls)
	c.trimHistory(ctl)

	// A refused pod is tried again under its own name.
	for _, p := range rejected {
		c.deleteQuietly(p)
	}
	lacking := max(0, min(wanted-len(fresh), wanted+pace.Surge-len(fresh)-len(old)))
	for _, p := range rejected[:min(lacking, len(rejected))] {
		c.createPod(ctl, p.index, nil)
	}
	c.addReplicas(ctl, lacking-len(rejected))
}

// scaleDownOld deletes as many old pods as a rollout may while floor pods stay available, and gives the rest.
func (c *Cluster) scaleDownOld(old, fresh []*Pod, floor int) []*Pod {
	spare := len(old) - floor
	for _, p := range fresh {
		if p.healthy() {
			spare++
		}
	}
	spare = min(max(spare, 0), len(old))
	if spare == 0 {
		return old
	}
	for _, p := range sortForScaleDown(old)[:spare] {
		c.deleteQuietly(p)
	}
	return old[spare:]
}

// sortForScaleDown sorts pods as a ReplicaSet does before it scales down: those that
// do not run, then those that share a node with most siblings, then the newest.
func sortForScaleDown(pods []*Pod) []*Pod {
	siblings := map[*Node]int{}
	for _, p := range pods {
		siblings[p.node]++
	}
	health := func(p *Pod) int {
		switch {
		case p.healthy():
			return 2
		case p.Status == Running:
			return 1
		}
		return 0
	}
	slices.SortFunc(pods, func(a, b *Pod) int {
		return cmp.Or(cmp.Compare(health(a), health(b)), cmp.Compare(siblings[b.node], siblings[a.node]),
			cmp.Compare(b.engine.Started, a.engine.Started), cmp.Compare(b.engine.ID, a.engine.ID))
	})
	return pods
}

// replaceLost stands in for a controller that the input names but lacks: each
// lost pod comes back as it was.
func (c *Cluster) replaceLost(ctl *controller) {
	for _, lost := range ctl.lost {
		source := lost.Source()
		var pin *Node
		if ctl.ref.Kind == "DaemonSet" {
			pin = c.daemonNode(lost)
			if pin == nil {
				continue
			}
		}
		pod := asCreated(&source)
		pod.Spec.NodeName = ""
		if ctl.ref.Kind != "StatefulSet" {
			set(c, &ctl.made, ctl.made+1)
			pod.Name = fmt.Sprintf("%s-new-%d", ctl.ref.Name, ctl.made)
		}
		t := c.compile(new(pod), lost.Template.Class.OwnerSelector(), lost.Template.Origin)
		t.source = &pod
		t.Owner = lost.Template.Owner
		t.live = true
		t.ticket = lost.Template.ticket
		if pin != nil && (!c.sched.MatchesNodeAffinity(t.Class, pin.engine) || len(t.Class.Untolerated(pin.engine)) > 0) {
			continue
		}
		p := c.newPod(pod.Name, t, lost.rank)
		p.controller = ctl
		if pin != nil {
			p.engine.Pin = pin.engine
		}
		push(c, &ctl.pods, p)
		c.register(p)
		c.submit(p)
	}
}

// PodsOf gives the pods of a workload, by the name of the outermost or the direct controller.
func (c *Cluster) PodsOf(ref object.Ref) []*Pod {
	var pods []*Pod
	ctl := c.controllers[ref]
	if ctl != nil && ctl.entry != nil && ref.Kind != "CronJob" && c.owningDeployment(ctl) == nil {
		for _, p := range ctl.pods {
			if p.Status != Absent && (p.controller == ctl || !p.Status.active()) {
				pods = append(pods, p)
			}
		}
		return pods
	}
	for p := range c.Pods() {
		t := p.Template
		if t.Owner != nil && *t.Owner == ref || t.source != nil && ownedBy(t.source, ref) {
			pods = append(pods, p)
		}
	}
	return pods
}
