package cluster

import (
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/object"
	"stowage/internal/sim/workload"
)

// policyEra stands for the policies that admission goes by. Clusters that were given the same ones in the same order are in one era.
type policyEra struct {
	// began is the policy that it began with, or nil if that was another kind of change.
	began object.Value
	next  *policyEra
}

// changePolicies begins the era of a new or changed policy. nil begins one that no cluster has been in.
func (c *Cluster) changePolicies(policy object.Value) {
	c.changes++
	if next := c.policies.next; policy == nil || next == nil || !reflect.DeepEqual(next.began, policy) {
		c.policies.next = &policyEra{began: policy}
	}
	set(c, &c.policies, c.policies.next)
}

// admissions are the templates that a controller has had admitted. Drills replace the same pods over and over,
// so these outlast a rehearsal.
type admissions struct {
	workload *workload.Workload
	sibling  *corev1.Pod
	// byName takes the place of common if the pods differ.
	common *Template
	byName map[string]*Template
}

// admitTemplate sets the controller's template to that of the pod with an index.
func (c *Cluster) admitTemplate(ctl *controller, index int32, name string) {
	known, w := &ctl.admissions, ctl.workload
	if sibling := ctl.liveSibling(); !w.MakesSamePods(known.workload) || sibling != known.sibling {
		*known = admissions{workload: w, sibling: sibling}
	}
	t := known.common
	if w.Distinct {
		t = known.byName[name]
	}
	if t == nil || c.lints() || t.policies != c.policies || !w.PerNode && !c.steersAlike(t) {
		t = c.admitAnew(ctl, index, name)
	}
	if t.revision == nil {
		t.revision, t.Owner = w, c.outermost(ctl)
	}
	switch {
	case !w.Distinct:
		known.common = t
	case known.byName == nil:
		known.byName = map[string]*Template{name: t}
	default:
		known.byName[name] = t
	}
	set(c, &ctl.template, t)
}

// hasTemplate reports whether the controller's template was admitted under today's policies.
func (c *Cluster) hasTemplate(ctl *controller) bool {
	return ctl.template != nil && ctl.template.policies == c.policies
}

func (c *Cluster) admitAnew(ctl *controller, index int32, name string) *Template {
	pod := &c.scratch
	*pod = ctl.workload.Pod(int(index))
	pod.Name = ""
	if ctl.workload.Distinct {
		pod.Name = name
	}
	t := c.admitted(pod, c.admit(pod, ctl), ctl.workload.Selector, ctl.entry.Origin)
	t.ticket = c.ticketFor(pod, ctl)
	t.Estimated = t.Estimated || ctl.annotation(object.MadeAnnotation) == object.MadeAsEstimate
	if c.lints() && t.refusal == nil && !c.hasTemplate(ctl) {
		set(c, &ctl.findings, c.lintPod(*c.outermost(ctl), pod, t, ctl))
	}
	return t
}

// steering gives the node labels that the autoscaler's webhook has a new pod select.
func (c *Cluster) steering(namespace string, labels map[string]string) map[string]string {
	if c.options.Autoscaler == nil {
		return nil
	}
	return c.options.Autoscaler.Steering(namespace, labels)
}

// steersAlike reports whether today's autoscaler would do to a template what the one that saw it did.
func (c *Cluster) steersAlike(t *Template) bool {
	return maps.Equal(t.steering, c.steering(t.Class.Namespace(), t.Class.Labels()))
}
