package cluster

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/finding"
	"stowage/internal/kube/object"
	"stowage/internal/kube/podtemplate"
	"stowage/internal/sim/workload"
)

// controller creates and deletes a workload's pods. A Deployment's also does the work of its ReplicaSets'.
type controller struct {
	ref object.Ref
	// entry and workload are nil for an owner that the input only names. Such a
	// controller can only replace a lost pod with a copy.
	entry    *entry
	workload *workload.Workload
	// replicas is the workload's, within its autoscaler's range.
	replicas   int32
	rank       int32
	unscalable bool
	// stopped means that its workload has been deleted.
	stopped bool

	// pods has every pod that it ever had, and made counts those that it made.
	pods []*Pod
	made int32
	// newestLive is nil unless the input shows any of them.
	newestLive *Pod
	// tally is of the pods that it has now.
	tally tally
	// losses counts the pods that were taken from a Job.
	losses int32
	// byIndex is for StatefulSets. All pods below readyBelow are known to run.
	byIndex    map[int32]*Pod
	readyBelow int32
	// onNode and reach are for DaemonSets.
	onNode map[*Node]*Pod
	reach  workload.Eligibility
	// goneBelow is the number of its first pods that a DaemonSet's rollout knows to be gone.
	goneBelow int

	// children are a Deployment's ReplicaSets, oldest first, or a CronJob's Job. childRefusal is why quota refused the latest.
	children     []child
	childRefusal *cause.Refusal

	// asRead marks a live controller that nothing in this run has changed. It does not create the pods that the input leaves out.
	asRead bool
	// unseen is the number of those pods. For a StatefulSet they are the empty indexes below unseenBelow.
	unseen      int
	unseenBelow int32
	// reported is how many of them its status counts.
	reported int
	// rolling marks one with pods from an earlier template.
	rolling bool

	// template is admitted from workload.
	template *Template
	findings []finding.Finding

	admissions admissions

	// These belong to the workQueue.
	woken, fullSync bool
	dirtyNodes      []*Node
	lost            []*Pod
	// outdatedNodes is scratch space for rollDaemons.
	outdatedNodes []*Node
}

func (c *Cluster) newController(ref object.Ref) *controller {
	ctl := &controller{ref: ref, rank: c.ranks, unscalable: unscalable(ref.Kind), admissions: c.inherited.admissions[ref]}
	delete(c.inherited.admissions, ref)
	put(c, c.controllers, ref, ctl)
	return ctl
}

// owningDeployment gives the Deployment that runs a ReplicaSet, or nil.
func (c *Cluster) owningDeployment(ctl *controller) *controller {
	if ctl.entry == nil || ctl.ref.Kind != "ReplicaSet" {
		return nil
	}
	ref, ok := object.ControllerOf(ctl.entry.Value)
	if ok && c.controllers[ref] != nil && c.controllers[ref].entry != nil && ref.Kind == "Deployment" {
		return c.controllers[ref]
	}
	return nil
}

// outermost names the workload that users know a controller's pods by.
func (c *Cluster) outermost(ctl *controller) *object.Ref {
	if ctl.entry != nil && (slices.Contains(object.IntermediateKinds, ctl.ref.Kind) || object.Made(ctl.entry.Value)) {
		if ref, ok := object.ControllerOf(ctl.entry.Value); ok {
			return &ref
		}
	}
	return &ctl.ref
}

// selectorFor gives the selector of the Deployment's ReplicaSet that has a pod with these labels.
func (ctl *controller) selectorFor(labels map[string]string) *metav1.LabelSelector {
	const key = appsv1.DefaultDeploymentUniqueLabelKey
	if ctl.workload == nil {
		return nil
	}
	selector := *ctl.workload.Selector
	selector.MatchLabels = mergedLabels(selector.MatchLabels, map[string]string{key: labels[key]})
	return &selector
}

// countsAsReplica reports whether the pod counts towards its controller's replicas. One
// that its kubelet refused does: Kubernetes would replace it for ever, in vain.
func (p *Pod) countsAsReplica() bool {
	return p.Status.active() && !p.Template.terminating || p.Status == Stranded || p.Status == Failed && !p.Finished()
}

func (ctl *controller) replicaPods() []*Pod {
	var members []*Pod
	for _, p := range ctl.pods {
		if p.controller == ctl && p.countsAsReplica() {
			members = append(members, p)
		}
	}
	return members
}

// outdated reports whether the pod comes from an earlier template.
func (ctl *controller) outdated(p *Pod) bool {
	return p.Template.revision == nil || p.Template.revision.Revision != ctl.workload.Revision
}

func (ctl *controller) upToDate(p *Pod) bool { return !ctl.outdated(p) }

// setWorkload starts, updates or with now nil stops a workload's controller.
func (c *Cluster) setWorkload(e *entry, old, now object.Value) {
	ctl := c.controllers[e.ref]
	c.dropPDBIndex()
	if now == nil {
		c.stop(ctl)
		return
	}
	w := c.parsed.workload
	if c.parsed.value != now {
		w, _ = workload.Of(now)
	}
	if ctl == nil {
		ctl = c.newController(e.ref)
	}
	if ctl.entry == nil {
		c.setObject(ctl, e, w)
	}

	outcome := podtemplate.Changed
	if old != nil {
		outcome = workload.Compare(old, now)
	}
	if outcome == podtemplate.Unknown {
		c.reportUncompared(e)
	}
	if outcome != podtemplate.Changed {
		w.KeepRevision(ctl.workload)
	} else {
		if old != nil {
			w = ctl.nextRevision(w)
		}
		set(c, &ctl.rolling, len(ctl.pods) > 0)
		set(c, &ctl.template, nil)
		set(c, &ctl.reported, 0)
	}
	set(c, &ctl.workload, w)
	if old == nil && e.ref.Kind == "Deployment" && (e.Live() || slices.ContainsFunc(ctl.pods, ctl.upToDate)) {
		push(c, &ctl.children, child{revision: w})
	}
	if w.PerNode {
		set(c, &ctl.reach, w.Eligibility())
	}
	if old != nil {
		c.stopTrustingInput(ctl)
	}
	c.rescale(ctl, !e.Live() || old != nil)
	ctl.fullSync = true
	c.work.wake(ctl)
}

// nextRevision gives a changed template its revision: that of the pods which it rolls back to, or else one that no pod has.
func (ctl *controller) nextRevision(w *workload.Workload) *workload.Workload {
	taken := map[string]bool{ctl.workload.Revision: true}
	for _, p := range ctl.replicaPods() {
		earlier := p.Template.revision
		if earlier == nil || taken[earlier.Revision] {
			continue
		}
		if workload.Compare(earlier.Source, w.Source) != podtemplate.Changed {
			w.KeepRevision(earlier)
			return w
		}
		taken[earlier.Revision] = true
	}
	for taken[w.Revision] {
		w = workload.NextRevision(w.Source, w)
	}
	return w
}

// setObject gives a controller its workload object, and attaches the pods that were loaded before it.
func (c *Cluster) setObject(ctl *controller, e *entry, w *workload.Workload) {
	set(c, &ctl.entry, e)
	set(c, &ctl.workload, w)
	switch {
	case w.PerNode:
		set(c, &ctl.onNode, map[*Node]*Pod{})
		push(c, &c.daemons, ctl)
	case w.StableNames:
		set(c, &ctl.byIndex, map[int32]*Pod{})
	}
	pods := ctl.owned()
	for _, replicaSet := range c.orphanReplicaSets[ctl.ref] {
		pods = append(pods, replicaSet.owned()...)
	}
	set(c, &ctl.pods, nil)
	set(c, &ctl.goneBelow, 0)
	set(c, &ctl.newestLive, nil)
	for _, p := range pods {
		c.attach(ctl, p)
	}
}

// owned gives the pods that have been neither deleted nor orphaned.
func (ctl *controller) owned() []*Pod {
	return slices.DeleteFunc(slices.Clone(ctl.pods), func(p *Pod) bool { return p.controller != ctl || p.Status == Absent })
}

// stopTrustingInput has a live controller create all its missing pods from now on, except those that its status counts.
func (c *Cluster) stopTrustingInput(ctl *controller) {
	if !ctl.asRead {
		return
	}
	set(c, &ctl.asRead, false)
	set(c, &ctl.unseen, max(0, ctl.reported))
	if ctl.reported <= 0 {
		set(c, &ctl.unseenBelow, 0)
		set(c, &ctl.readyBelow, 0)
	}
}

// rescale sets the number of pods wanted. autoscale is false for a live workload, which its HPA has scaled already.
func (c *Cluster) rescale(ctl *controller, autoscale bool) {
	w := ctl.workload
	if hpa := c.autoscalers[ctl.ref]; hpa != nil && autoscale {
		// It writes its count into the workload, where that outlasts the autoscaler.
		replicas := workload.ClampReplicas(hpa, w.Replicas)
		scaled, ok := object.Scaled(ctl.entry.Value, replicas)
		if ok && replicas != w.Replicas {
			set(c, &ctl.entry.Value, scaled)
			set(c, &w.Replicas, replicas)
		}
	}
	set(c, &ctl.replicas, c.wantedReplicas(ctl))
}

func (c *Cluster) setAutoscaler(old, now *autoscalingv2.HorizontalPodAutoscaler) {
	if old != nil {
		put(c, c.autoscalers, workload.ScaleTarget(old), nil)
	}
	if now == nil {
		return
	}
	put(c, c.autoscalers, workload.ScaleTarget(now), now)
	ctl := c.controllers[workload.ScaleTarget(now)]
	if ctl != nil && ctl.workload != nil && now.UID == "" {
		before := ctl.replicas
		c.rescale(ctl, true)
		if ctl.replicas != before {
			c.stopTrustingInput(ctl)
			c.dropPDBIndex()
			c.work.wake(ctl)
		}
	}
}

// stop deletes a controller's pods, and the objects that it owns.
func (c *Cluster) stop(ctl *controller) {
	parent := c.owningDeployment(ctl)
	if ctl.deletesClaims() {
		var claims []*corev1.PersistentVolumeClaim
		for _, p := range ctl.pods {
			claims = append(claims, ctl.workload.Claims(int(p.index))...)
		}
		// They go last, or the pods' controller would make them again.
		defer c.deleteClaims(claims)
	}
	for _, ch := range ctl.children {
		c.deleteChild(ctl, ch)
	}
	put(c, c.controllers, ctl.ref, nil)
	set(c, &ctl.stopped, true)
	set(c, &ctl.workload, nil)
	for _, p := range ctl.pods {
		if p.controller == ctl && p.Status != Absent {
			c.reassign(p, nil)
			c.remove(p, Absent, "")
		}
	}
	if parent != nil {
		for _, p := range parent.replicaPods() {
			if p.Template.source != nil && ownedBy(p.Template.source, ctl.ref) {
				c.remove(p, Absent, "")
			}
		}
	}
	for _, e := range c.dependents[ctl.ref] {
		if !e.deleted && ownedBy(e.Value, ctl.ref) {
			c.deleteEntry(e)
		}
	}
}

func (ctl *controller) deletesClaims() bool {
	if ctl.entry == nil {
		return false
	}
	_, whenDeleted := workload.DeletesClaims(ctl.entry.Value)
	return whenDeleted
}

func ownedBy(v object.Value, owner object.Ref) bool {
	ref, ok := object.ControllerOf(v)
	return ok && ref == owner
}

// notifyPodLost tells a controller that one of its pods has gone.
func (c *Cluster) notifyPodLost(p *Pod, wasActive bool) {
	ctl := p.controller
	switch w := ctl.workload; {
	case w == nil:
		if wasActive && (p.Template.source == nil || p.Template.source.DeletionTimestamp == nil) {
			ctl.lost = append(ctl.lost, p)
		}
	case w.PerNode:
		if n := c.daemonNode(p); n != nil && ctl.onNode[n] == p {
			put(c, ctl.onNode, n, nil)
			c.work.wakeOn(ctl, n)
		}
	case w.StableNames:
		set(c, &ctl.readyBelow, max(0, min(ctl.readyBelow, p.index)))
		if wasActive {
			c.restartGroup(p)
		}
	case wasActive:
		c.countLoss(ctl)
	}
	c.work.wake(ctl)
}

// countLoss fails a Job that has lost too many pods, which ends the rest.
func (c *Cluster) countLoss(ctl *controller) {
	allowed, limited := workload.FailuresAllowed(ctl.entry.Value)
	if !limited {
		return
	}
	set(c, &ctl.losses, ctl.losses+1)
	if ctl.losses <= allowed || ctl.replicas == 0 {
		return
	}
	set(c, &ctl.replicas, 0)
	c.report(finding.Finding{
		Rule: finding.JobFailed, Severity: finding.Error, Object: ctl.ref, Origin: ctl.entry.Origin,
		Message: "BackoffLimitExceeded: a pod that is preempted or deleted counts as failed, so the Job ends and makes no more",
		Fix:     "raise backoffLimit, or add a podFailurePolicy that ignores the condition DisruptionTarget",
	})
}

// reassign gives a pod another controller, or none.
func (c *Cluster) reassign(p *Pod, ctl *controller) {
	assign := func(ctl *controller) {
		c.count(p, -1)
		p.controller = ctl
		c.count(p, 1)
	}
	if old := p.controller; c.journal.open > 0 {
		c.onUndo(func() { assign(old) })
	}
	assign(ctl)
}
