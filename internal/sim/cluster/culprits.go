package cluster

import (
	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/cause"
	"stowage/internal/sim/scheduler"
)

// Breach is a preemption that a budget would not have allowed as an eviction.
type Breach struct {
	Victim *Pod
	Budget *cause.BrokenBudget
}

// Breaches gives them in the order that they happened.
func (c *Cluster) Breaches() []Breach { return c.breaches }

// noteBreaches is called just before a pod is preempted.
func (c *Cluster) noteBreaches(victim *Pod) {
	if !victim.healthy() {
		return
	}
	c.IndexBudgets()
	for _, b := range c.pdbs.covering(victim) {
		spec := &b.object.Spec
		if b.allowed() > 0 || spec.MinAvailable == nil && spec.MaxUnavailable == nil {
			continue
		}
		rule := "maxUnavailable " + spec.MaxUnavailable.String()
		if spec.MinAvailable != nil {
			rule = "minAvailable " + spec.MinAvailable.String()
		}
		ready := b.totalHealthy()
		push(c, &c.breaches, Breach{victim, &cause.BrokenBudget{
			Budget: cause.SourceOf(c.entries[b.ref()].Object), Victim: victim.Ref(), Rule: rule, Ready: ready, Pods: max(ready, b.matching),
		}})
	}
}

// Verdicts gives every node's verdict on a Pending pod.
func (c *Cluster) Verdicts(p *Pod) []scheduler.Verdict { return c.sched.Explain(&p.engine) }

// InjectedForNamespace reports whether it is the pod's namespace that asks for its sidecars.
func (c *Cluster) InjectedForNamespace(p *Pod) bool { return c.injector.ForNamespace(new(p.Source())) }

// Outdated reports whether a rollout has yet to replace the pod.
func (p *Pod) Outdated() bool {
	ctl := p.controller
	return ctl != nil && ctl.workload != nil && ctl.rolling && ctl.outdated(p)
}

// ResizePod gives a running pod of the input the requests of an edited copy, where it stands.
func (c *Cluster) ResizePod(p *Pod, edited *corev1.Pod) {
	t := *p.Template
	resized := c.compile(edited, nil, t.Origin)
	t.Class, t.usage, t.source, t.pdbs = resized.Class, resized.usage, edited, nil
	to := p.state
	to.Template = &t
	c.replaceTemplate(p, to)
}
