package cluster

import (
	"fmt"
	"iter"
	"math"

	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/finding"
	"stowage/internal/kube/object"
	"stowage/internal/sim/scheduler"
	"stowage/internal/sim/workload"
)

// Status is what became of a pod.
type Status uint8

// The statuses. A pod is Absent before it is made and after it is deleted.
const (
	Absent Status = iota
	Pending
	Running
	Gated
	Rejected
	Preempted
	Failed
	// Stranded is a pod on a dead node that nothing replaces. To users it has failed.
	Stranded
	// Queued is a pod whose job waits its turn for Kueue's quota, and Inadmissible one whose turn will never come.
	Queued
	Inadmissible
	Succeeded
)

// String gives the status as users see it, and nothing for Absent.
func (s Status) String() string {
	return [...]string{
		"", "Pending", "Running", "Gated", "Rejected", "Preempted", "Failed", "Failed", "Queued", "Inadmissible", "Succeeded",
	}[s]
}

// active reports whether the pod exists and has not ended.
func (s Status) active() bool {
	return s == Pending || s == Running || s == Gated || s == Stranded || s.waitsInQueue()
}

// Pod is a pod, or an attempt to create one.
type Pod struct {
	Name string
	state
	// Victims are the pods that were removed to make room for this one.
	Victims []*Pod

	engine scheduler.Pod
	// controller is nil if nothing would replace the pod. index is its number there.
	controller *controller
	index      int32
	// rank is its place in the order of arrival.
	rank int32
	// wasHealthy marks a pod that the input shows running and ready.
	wasHealthy bool
	queued     bool
	// registered means that it is or was in Cluster.named.
	registered bool
}

// state is the part of a pod that changes.
type state struct {
	Template *Template
	// NodeName is where the pod runs or ran.
	NodeName string
	// node is nil unless the pod takes up room there. On a dead node even an Absent pod may.
	node *Node
	// refusal is why a Rejected pod was refused. message is for what has no typed cause.
	refusal *cause.Refusal
	message string
	// unadmitted is why Kueue holds the pod back.
	unadmitted *cause.Unadmitted
	Status     Status
	unready    bool
	cause      Cause
}

// Namespace gives the pod's namespace.
func (p *Pod) Namespace() string { return p.Template.Class.Namespace() }

// Ref names the pod.
func (p *Pod) Ref() object.Ref {
	return object.Ref{Kind: "Pod", Namespace: p.Namespace(), Name: p.Name}
}

// Subject names the pod as findings do: by its owner, if it has one.
func (p *Pod) Subject() object.Ref {
	if p.Template.Owner != nil {
		return *p.Template.Owner
	}
	return p.Ref()
}

// Finished reports whether the pod had ended before this run.
func (p *Pod) Finished() bool { return p.Template.finished }

// Stuck reports whether the pod should run and does not.
func (p *Pod) Stuck() bool {
	return p.Status == Pending || p.Status == Rejected || p.Status == Stranded || p.Status == Inadmissible ||
		p.Status == Failed && !p.Finished()
}

// Pinned gives the only node that a DaemonSet's pod is for, or "".
func (p *Pod) Pinned() string {
	if p.engine.Pin == nil || p.engine.Pin.Object == nil {
		return ""
	}
	return p.engine.Pin.Object.Name
}

// unique reports whether the scheduler may treat the pod otherwise than its siblings.
func (p *Pod) unique() bool { return p.engine.Pin != nil || len(p.Template.Class.ResourceClaims()) > 0 }

// charged reports whether quotas count the pod.
func (s *state) charged() bool {
	return s.Status.active() && !s.Status.waitsInQueue() || s.node != nil || s.Status != Absent && s.Template.finished
}

func (s *state) healthy() bool { return s.Status == Running && !s.unready && !s.Template.terminating }

// Ready reports whether the pod runs and serves.
func (p *Pod) Ready() bool { return p.healthy() }

// Pods yields the pods that have not been deleted, in the order that they were made.
func (c *Cluster) Pods() iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		for _, p := range c.pods {
			if p.Status != Absent && !yield(p) {
				return
			}
		}
	}
}

// PodOf gives the pod behind one that a scheduler's verdict names.
func (c *Cluster) PodOf(p *scheduler.Pod) *Pod { return c.pods[p.ID] }

// Why gives the message of the pod's PodScheduled condition, or the refusal
// of the API server or the kubelet. A Pending pod's is about the cluster as it
// is now, since Kubernetes keeps trying.
func (c *Cluster) Why(p *Pod) cause.Message {
	t := p.Template
	switch {
	case p.Status == Gated:
		return cause.Message{Text: "Scheduling is blocked due to non-empty scheduling gates"}
	case p.cause != 0:
		return cause.Message{Text: p.strandedMessage()}
	case p.refusal != nil:
		return cause.Message{Text: p.refusal.For(p.Name), Cause: p.refusal}
	case p.unadmitted != nil:
		return cause.MessageOf(p.unadmitted)
	case p.Status != Pending:
		return cause.Message{Text: p.message}
	case t.nodeName != "":
		return cause.Message{Text: fmt.Sprintf("node %q not found", t.nodeName)}
	case c.whyNoGang(p) != nil:
		return cause.MessageOf(c.whyNoGang(p))
	case p.unique():
		diagnosis := c.sched.Diagnose(&p.engine)
		c.withClaimRefusal(p, diagnosis.Rejection)
		return cause.MessageOf(diagnosis)
	case t.diagnosis.Cause == nil || t.diagnosedAt != c.changes:
		t.diagnosis = cause.MessageOf(c.sched.Diagnose(&p.engine))
		t.diagnosedAt = c.changes
	}
	return t.diagnosis
}

// Message gives the text of Why.
func (c *Cluster) Message(p *Pod) string { return c.Why(p).Text }

// newPod makes a pod that is still Absent.
func (c *Cluster) newPod(name string, t *Template, rank int32) *Pod {
	id := int32(len(c.pods))
	p := &Pod{Name: name, state: state{Template: t}, rank: rank}
	// Pods of this run start after any that the input dates, in the order made.
	p.engine = scheduler.Pod{Class: t.Class, ID: id, Started: math.MaxInt64/2 + int64(id)}
	push(c, &c.pods, p)
	if t.ticket != nil {
		push(c, &c.queues.pods, p)
	}
	if t.podGroup != "" {
		c.joinGang(p)
	}
	return p
}

func (c *Cluster) register(p *Pod) {
	p.registered = true
	put(c, c.named, p.Ref(), p)
}

// transition is the one way that a pod changes state.
func (c *Cluster) transition(p *Pod, to state) {
	from := p.state
	c.changeState(p, to)
	if c.sched.UsesDevices(to.Template.Class) {
		c.moveClaims(p, from)
	}
}

// changeState is transition for a pod that keeps its devices.
func (c *Cluster) changeState(p *Pod, to state) {
	if c.journal.open > 0 {
		c.journal.notePod(p)
	}
	if p.node != nil {
		c.work.roomFreed = true
	}
	c.setState(p, to)
}

// setState keeps the scheduler, the quotas and the budgets in step with the pod.
func (c *Cluster) setState(p *Pod, to state) {
	from := p.state
	if to.Status != Pending {
		c.withdrawNomination(p)
	}
	c.count(p, -1)
	if from.node != nil {
		c.sched.Unbind(&p.engine)
		c.changes++
	}
	recharged := from.charged() != to.charged() || from.Template.terminating != to.Template.terminating
	if recharged && from.charged() {
		c.api.Release(&from.Template.usage)
	}
	if recharged && to.charged() {
		c.api.Count(&to.Template.usage)
	}
	p.state, p.engine.Class = to, to.Template.Class
	c.count(p, 1)
	c.record(p, &from)
	if to.node != nil {
		c.sched.Bind(&p.engine, to.node.engine)
		c.changes++
	}
}

// submit takes a new pod through quota and hands it to the scheduler, or to
// the kubelet if it names its node.
func (c *Cluster) submit(p *Pod) {
	t := p.Template
	refusal := t.refusal
	if refusal == nil && t.ticket != nil && t.ticket.clusterQueue == "" {
		c.traceCreation(p)
		c.transition(p, state{Template: t, Status: Queued})
		c.work.queuesChanged = true
		return
	}
	if refusal == nil {
		refusal = c.api.CheckQuota(&t.usage)
		if refusal != nil {
			refusal.Name = p.Name
		}
	}
	c.traceCreation(p)
	if refusal != nil {
		c.reject(p, refusal)
		return
	}
	if len(t.Class.ResourceClaims()) > 0 {
		c.createResourceClaims(p)
	}
	if t.gated {
		c.transition(p, state{Template: t, Status: Gated})
		return
	}
	c.transition(p, state{Template: t, Status: Pending})
	if t.ephemeral {
		c.createEphemeralClaims(p)
	}
	if t.nodeName != "" {
		c.startOnNamedNode(p)
	} else {
		c.work.enqueue(p)
	}
}

func (c *Cluster) reject(p *Pod, refusal *cause.Refusal) {
	c.transition(p, state{Template: p.Template, Status: Rejected, refusal: refusal})
}

// Source gives the pod as its author or its controller wrote it. It shares memory with the input.
func (p *Pod) Source() corev1.Pod {
	if t := p.Template; t.source != nil {
		pod := *t.source
		pod.Name = p.Name
		return pod
	}
	pod := p.Template.revision.Pod(int(p.index))
	pod.Name = p.Name
	return pod
}

// remove ends a pod as Absent or Preempted, and tells its controller.
func (c *Cluster) remove(p *Pod, status Status, message string) {
	if p.Status == Absent {
		status = Absent
	}
	c.end(p, state{Template: p.Template, Status: status, NodeName: p.NodeName, message: message})
}

func (c *Cluster) end(p *Pod, to state) {
	if p.Status.active() && p.Template.ephemeral {
		c.deleteClaims(workload.EphemeralClaims(new(p.Source())))
	}
	if p.registered && c.named[p.Ref()] == p {
		put(c, c.named, p.Ref(), nil)
	}
	if p.charged() {
		c.work.quotaFreed = true
	}
	if p.Template.ticket != nil {
		c.work.queuesChanged = true
	}
	wasActive := p.Status.active()
	c.transition(p, to)
	if p.controller != nil {
		c.notifyPodLost(p, wasActive)
	}
}

// evict deletes a pod that nobody asked to delete, and warns if it is gone for good.
func (c *Cluster) evict(p *Pod, why string) {
	c.reportLost(p, why)
	c.remove(p, Absent, "")
}

// Evict ends a pod as its kubelet does under pressure.
func (c *Cluster) Evict(p *Pod) { c.evict(p, "node "+p.NodeName+" ran short of memory") }

// Crash leaves a running pod where it is, but never ready.
func (c *Cluster) Crash(p *Pod) {
	to := p.state
	to.unready = true
	c.transition(p, to)
}

func (c *Cluster) reportLost(p *Pod, why string) {
	if p.controller == nil && p.Status.active() && !p.Template.static && !p.Template.terminating {
		c.report(finding.Finding{
			Rule: finding.LostPod, Severity: finding.Warning, Object: p.Ref(), Origin: p.Template.Origin,
			Message: "deleted because " + why + ", and it has no controller to replace it",
			Fix:     "run it under a Deployment, a StatefulSet or a Job",
		})
	}
}
