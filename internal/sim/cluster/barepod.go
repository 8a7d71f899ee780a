package cluster

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"stowage/internal/kube/object"
)

// admittedPod is a pod as the API server would store it, quota aside.
type admittedPod struct {
	pod corev1.Pod
	admissionResult
	// inherited, unless nil, is the template that an earlier cluster made of it, and then the rest is not set.
	inherited *Template
}

// admitBare admits v if it is a pod. It reads the policies and changes nothing.
func (c *Cluster) admitBare(v object.Value, into *admittedPod) {
	source, isPod := v.(*corev1.Pod)
	if !isPod {
		return
	}
	// The selector of its owner may differ by now.
	if into.inherited = c.inheritedTemplate(source); into.inherited == nil || len(source.OwnerReferences) > 0 {
		into.pod, into.inherited = asCreated(source), nil
		into.admissionResult = c.admit(&into.pod, nil)
	}
}

// applyPod creates a pod. Those from firstID on come from the same input as this one.
func (c *Cluster) applyPod(source *corev1.Pod, admitted *admittedPod, origin object.Origin, firstID int32) Outcome {
	name := source.Name
	if name == "" {
		// Admission takes a pod without a name for a template, and would let it pass.
		c.reportRefusal(object.Object{Value: source, Origin: origin}, c.api.Check(source, nil).Error())
		return Refused
	}
	old := c.named[object.Ref{Kind: "Pod", Namespace: source.Namespace, Name: name}]
	if old != nil {
		o := object.Object{Value: source, Origin: origin}
		was := old.Source()
		if old.engine.ID >= firstID {
			c.reportRepeat(o, object.Object{Value: &was, Origin: old.Template.Origin})
		}
		if old.Status != Rejected {
			return c.updatePod(old, &was, o)
		}
		c.remove(old, Absent, "")
	}

	owners := c.ownershipOf(source)
	pod := &admitted.pod
	t := admitted.inherited
	if t == nil {
		t = c.admitted(pod, admitted.admissionResult, owners.ownerSelector, origin)
		t.source, t.Owner = source, owners.owner
		t.ticket = c.ticketFor(pod, owners.controller)
	}
	c.leaveTemplate(t)
	set(c, &c.ranks, c.ranks+1)
	p := c.newPod(name, t, c.ranks)
	c.register(p)
	if t.refusal == nil && c.lints() {
		for _, f := range c.lintPod(p.Ref(), pod, t, nil) {
			c.report(f)
		}
	}
	if ctl := owners.controller; ctl != nil {
		c.attach(ctl, p)
		if ctl.asRead {
			set(c, &ctl.unseen, ctl.unseen-1)
		}
	}
	c.submit(p)
	if p.Status == Rejected {
		return Refused
	}
	return Created
}

// updatePod applies a manifest to a pod that exists. Little of one may change.
func (c *Cluster) updatePod(p *Pod, was *corev1.Pod, o object.Object) Outcome {
	source := as[*corev1.Pod](o.Value)
	if err := c.api.Check(source, was); err != nil {
		c.reportRefusal(o, err.Error())
		return Refused
	}
	if equality.Semantic.DeepEqual(was, source) {
		return Unchanged
	}
	// A pod that has no node yet is created again, as it may have lost a gate or gained a toleration.
	if p.Status == Gated || p.Status == Pending && !p.Template.live {
		if p.controller == nil {
			c.remove(p, Absent, "")
			var admitted admittedPod
			c.admitBare(source, &admitted)
			c.applyPod(source, &admitted, o.Origin, int32(len(c.pods)))
			return Configured
		}
	}
	c.relabel(p, mergedLabels(p.Template.Class.Labels(), source.Labels))
	return Configured
}
