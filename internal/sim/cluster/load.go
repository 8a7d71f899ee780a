package cluster

import (
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stowage/internal/kube/conceal"
	"stowage/internal/kube/object"
	"stowage/internal/sim/workload"
)

// load takes in what is already in the cluster, without admitting it again.
// It also stores the nodes and priority classes of applied, because live pods may use them.
func (c *Cluster) load(live, applied []object.Object) error {
	var quotas []object.Object
	// The pods take the place of what has been loaded.
	pods := live[:0]
	for _, o := range live {
		switch o.Value.(type) {
		case *corev1.Pod:
			pods = append(pods, o)
		case *corev1.ResourceQuota, *object.ClusterResourceQuota:
			quotas = append(quotas, o)
		default:
			c.loadObject(o)
		}
	}
	if len(live) == 0 {
		return nil
	}
	// Beside live nodes, the others are new in this run and get their daemons.
	liveNodes := slices.Collect(c.Nodes())
	for _, o := range applied {
		switch o.Value.(type) {
		case *corev1.Node, *schedulingv1.PriorityClass:
			if o.Value.GetName() != "" && c.entries[o.Ref()] == nil && c.api.Check(o.Value, nil) == nil {
				c.store(o)
			}
		}
	}
	if liveNodes == nil && !c.options.NewNodes {
		liveNodes = slices.Collect(c.Nodes())
	}
	if err := c.checkSize(len(pods), nil); err != nil {
		return err
	}
	for _, o := range pods {
		c.loadPod(o)
	}
	// A quota's status counts the live objects already, so it goes in after them.
	for _, o := range quotas {
		c.loadObject(o)
	}
	c.loadAdmissions()
	for _, ctl := range c.work.woken {
		c.trustInput(ctl, liveNodes)
	}
	return nil
}

func (c *Cluster) loadObject(o object.Object) {
	if e := c.entries[o.Ref()]; e != nil {
		c.reportRepeat(o, e.Object)
		return
	}
	o.Value, _ = c.api.Prune(o.Value)
	c.parsed = c.parse(o.Value, false)
	c.store(o)
	c.parsed = parsedObject{}
	claim, ok := o.Value.(*corev1.PersistentVolumeClaim)
	if ok && claim.Spec.VolumeName == "" {
		c.claims.unbound = append(c.claims.unbound, o.Ref())
	}
}

func (c *Cluster) loadPod(o object.Object) {
	source := as[*corev1.Pod](o.Value)
	first := c.named[object.Ref{Kind: "Pod", Namespace: source.Namespace, Name: source.Name}]
	if first != nil {
		c.reportRepeat(o, object.Object{Value: first.Template.source, Origin: first.Template.Origin})
		return
	}
	finished := source.Status.Phase == corev1.PodSucceeded || source.Status.Phase == corev1.PodFailed
	if source.DeletionTimestamp != nil && source.Spec.NodeName == "" && !finished {
		// It has no kubelet to wait for, so it is deleted at once.
		return
	}

	owners := c.ownershipOf(source)
	t := c.inheritedTemplate(source)
	if t == nil || !reflect.DeepEqual(t.Class.OwnerSelector(), owners.ownerSelector) {
		c.scratch = *source
		t = c.compile(&c.scratch, owners.ownerSelector, o.Origin)
	}
	t.source = source
	t.Owner = owners.owner
	t.live = true
	t.finished = finished
	t.ticket = c.ticketFor(source, owners.controller)
	c.leaveTemplate(t)
	t.terminating = source.DeletionTimestamp != nil
	_, mirror := source.Annotations[corev1.MirrorPodAnnotationKey]
	t.static = mirror || owners.owner != nil && owners.owner.Kind == "Node"

	c.ranks++
	p := c.newPod(source.Name, t, c.ranks)
	c.register(p)
	if source.Status.StartTime != nil {
		p.engine.Started = source.Status.StartTime.Unix()
	}
	if c.sched.UsesDevices(t.Class) {
		p.engine.ResourceClaims = generatedClaims(&source.Status)
	}
	to := state{Template: t, Status: Running, NodeName: source.Spec.NodeName}
	switch {
	case source.Status.Phase == corev1.PodSucceeded:
		to.Status = Succeeded
	case finished:
		to.Status = Failed
		to.message = conceal.Failure(&source.Status)
	case to.NodeName != "":
		to.node = c.nodes[to.NodeName]
		to.unready = !ready(source)
	case t.ticket != nil && slices.Contains(source.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: admissionGate}):
		to.Status = Queued
		t.gated = len(source.Spec.SchedulingGates) > 1
	case t.gated:
		to.Status = Gated
	default:
		to.Status = Pending
		c.work.enqueue(p)
	}
	c.transition(p, to)
	if to.Status == Pending {
		c.nominate(p, source.Status.NominatedNodeName)
	}
	p.wasHealthy = p.healthy()
	if owners.controller != nil {
		c.attach(owners.controller, p)
	}
	name, ok := deploymentOf(source)
	if ok && owners.controller.ref.Kind == "ReplicaSet" && !slices.Contains(c.orphanReplicaSets[name], owners.controller) {
		c.orphanReplicaSets[name] = append(c.orphanReplicaSets[name], owners.controller)
	}
}

// deploymentOf names a pod's Deployment from its ReplicaSet, which is named after it.
func deploymentOf(pod *corev1.Pod) (object.Ref, bool) {
	ref, owned := object.ControllerOf(pod)
	hash, hashed := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	if !owned || !hashed || ref.Kind != "ReplicaSet" {
		return ref, false
	}
	name, ok := strings.CutSuffix(ref.Name, "-"+hash)
	return object.Ref{Kind: "Deployment", Namespace: ref.Namespace, Name: name}, ok
}

// ready reads a pod's Ready condition. A pod without one is ready once it has left Pending.
func ready(pod *corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return pod.Status.Phase != corev1.PodPending
}

// ownership is where a pod with an owner reference belongs.
type ownership struct {
	// owner is the outermost controller, and controller the one that would replace the pod.
	owner      *object.Ref
	controller *controller
	// ownerSelector is the selector of its direct controller, if default spreading uses it.
	ownerSelector *metav1.LabelSelector
}

func (c *Cluster) ownershipOf(pod *corev1.Pod) ownership {
	direct, ok := object.ControllerOf(pod)
	if !ok {
		return ownership{}
	}
	if direct.Kind == "Node" {
		return ownership{owner: new(direct)}
	}
	ctl := c.controllers[direct]
	// Dumps often leave out ReplicaSets.
	if ref, ok := deploymentOf(pod); ok && ctl == nil && c.controllers[ref] != nil {
		deployment := c.controllers[ref]
		return ownership{owner: &deployment.ref, controller: deployment, ownerSelector: deployment.selectorFor(pod.Labels)}
	}
	if ctl == nil {
		ctl = c.newController(direct)
	}
	owners := ownership{owner: c.outermost(ctl), controller: ctl}
	if ctl.workload != nil {
		owners.ownerSelector = ctl.workload.Selector
	}
	if parent := c.owningDeployment(ctl); parent != nil {
		owners.controller = parent
	}
	return owners
}

// attach gives a controller a pod that the input lists.
func (c *Cluster) attach(ctl *controller, p *Pod) {
	c.reassign(p, ctl)
	push(c, &ctl.pods, p)
	newest := ctl.liveSibling()
	if p.Template.live && (newest == nil || newest.CreationTimestamp.Before(&p.Template.source.CreationTimestamp)) {
		set(c, &ctl.newestLive, p)
	}
	switch w := ctl.workload; {
	case w == nil || p.Finished() || p.Status == Preempted:
	case w.PerNode:
		if n := c.daemonNode(p); n != nil && !p.Template.terminating {
			put(c, ctl.onNode, n, p)
		}
	case w.StableNames:
		if ordinal, ok := workload.Ordinal(ctl.ref.Name, p.Name); ok {
			p.index = int32(ordinal - w.FirstOrdinal)
			put(c, ctl.byIndex, p.index, p)
		}
	}
	// A manifest applied over pods whose live workload is not in the input has only them to compare with.
	w, t := ctl.workload, p.Template
	if w != nil && t.revision == nil && (ctl.entry.Live() || !t.live || w.Matches(&t.source.Spec)) {
		set(c, &p.Template.revision, w)
	}
}

// trustInput stops a live controller from creating the pods that the input leaves out, since a dump may be partial.
func (c *Cluster) trustInput(ctl *controller, nodes []*Node) {
	w := ctl.workload
	if w == nil {
		return
	}
	var newest *corev1.Pod
	for _, p := range ctl.pods {
		source := p.Template.source
		if p.Status.active() && (newest == nil || newest.CreationTimestamp.Before(&source.CreationTimestamp)) {
			newest = source
		}
	}
	if newest != nil {
		w.AdoptRevision(newest.Labels)
	}
	switch {
	case w.PerNode:
		ctl.dirtyNodes = slices.DeleteFunc(slices.Collect(c.Nodes()), func(n *Node) bool { return n.entry.Live() || len(nodes) == len(c.nodes) })
		ctl.fullSync = false
		for _, n := range nodes {
			starts, _ := c.shouldRun(ctl, n)
			if starts && ctl.onNode[n] == nil {
				ctl.onNode[n] = unseen
			}
		}
	case w.StableNames:
		ctl.unseenBelow = w.Replicas
	default:
		// The pods of a Job that waits for Kueue are yet to be made.
		ctl.unseen = int(w.Replicas) - len(ctl.replicaPods())
	}
	ctl.reported = 0
	if live := object.WorkloadOf(ctl.entry.Value); live.Scalable() {
		ctl.reported = int(live.Status.Current) - len(ctl.replicaPods())
	}
	ctl.asRead = true
}

// unseen stands for a pod that the input leaves out.
var unseen = &Pod{}
