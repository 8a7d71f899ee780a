package cluster

import (
	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/conceal"
)

// Recheck is the engine's own answer for a pod that a real scheduler left Pending. It is about
// the cluster as it was read, before anything is applied or placed.
type Recheck struct {
	// Pod has its current status, which may have changed since.
	Pod *Pod
	// Recorded is the message of the pod's PodScheduled condition.
	Recorded string
	// Node is where the engine would place the pod, after preempting so many Victims.
	Node    string
	Victims int
	// Diagnosis is the engine's own, if there is no such node.
	Diagnosis *cause.Unschedulable
	// Nodes is the number of nodes at the time.
	Nodes int
}

// Rechecks gives those that Options.RecheckPending asked for, in the order of the input.
func (c *Cluster) Rechecks() []Recheck { return c.rechecks }

// recheckPending runs between loading and applying, when the workQueue holds just
// the live pods that have no node. It places none of them.
func (c *Cluster) recheckPending() {
	for _, queued := range c.work.arrived {
		p := queued.pod
		source := p.Template.source
		// What the engine does not model has a finding of its own.
		message := recordedFailure(source)
		if message != "" && c.sched.Serves(source.Spec.SchedulerName) && !p.Template.unmodelled.devices && p.Template.podGroup == "" {
			c.rechecks = append(c.rechecks, Recheck{Pod: p, Recorded: message})
		}
	}
	if len(c.rechecks) == 0 {
		return
	}
	// Nodes that are new in this run have been loaded too, and no scheduler has seen them.
	known := 0
	for n := range c.Nodes() {
		if n.entry.Live() || len(n.engine.Pods()) > 0 || c.hasNominees(n) {
			known++
			continue
		}
		defer c.sched.SetNode(n.engine, n.Object())
		c.sched.SetNode(n.engine, nil)
	}
	if known == 0 {
		c.rechecks = nil
	}
	for i := range c.rechecks {
		c.rechecks[i].Nodes = known
		c.recheck(&c.rechecks[i])
	}
}

func (c *Cluster) recheck(o *Recheck) {
	pod := &o.Pod.engine
	if n := c.sched.Place(pod); n != nil {
		o.Node = n.Object.Name
		return
	}
	if n, victims := c.findVictims(pod); n != nil {
		o.Node = n.Object.Name
		o.Victims = len(victims)
		return
	}
	o.Diagnosis = c.sched.Diagnose(pod)
}

// recordedFailure gives a scheduler's reason for leaving a pod Pending, or "".
// A pod with a nominated node is only waiting for its victims to leave.
func recordedFailure(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable &&
			pod.Status.NominatedNodeName == "" {
			return conceal.Addresses(c.Message)
		}
	}
	return ""
}
