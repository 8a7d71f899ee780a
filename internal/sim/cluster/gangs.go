package cluster

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/sim/admission/validate"
	"stowage/internal/sim/scheduler"
)

// This file places the pods of a PodGroup all or not at all, as Volcano and the coscheduling plugin do.

// gang is the pods that have ever named one PodGroup.
type gang struct {
	pods []*Pod
	// why is good for one value of Cluster.changes.
	why     *cause.Unschedulable
	triedAt int
}

// podGroupOf gives the name of the PodGroup that a pod asks for, or "". Only Volcano reads the annotation.
func (c *Cluster) podGroupOf(pod *corev1.Pod) string {
	if name := pod.Annotations[object.PodGroupAnnotation]; name != "" && !c.sched.Serves(pod.Spec.SchedulerName) {
		return name
	}
	return pod.Labels[object.PodGroupLabel]
}

func (p *Pod) podGroupRef() object.Ref {
	return object.Ref{Kind: "PodGroup", Namespace: p.Namespace(), Name: p.Template.podGroup}
}

func (c *Cluster) joinGang(p *Pod) {
	ref := p.podGroupRef()
	if c.gangs[ref] == nil {
		put(c, c.gangs, ref, &gang{})
	}
	push(c, &c.gangs[ref].pods, p)
	c.changes++
}

// podGroup gives nil if the pod names none, or one that does not exist.
func (c *Cluster) podGroup(p *Pod) *object.PodGroup {
	if p.Template.podGroup == "" {
		return nil
	}
	o, _ := c.Object(p.podGroupRef())
	return as[*object.PodGroup](o.Value)
}

// unstarted gives the Pending pods of the pod's gang, and the number that run, if too few do for the others to come one by one.
func (c *Cluster) unstarted(p *Pod) (pending []*Pod, running int) {
	group := c.podGroup(p)
	if group == nil || p.Status != Pending {
		return nil, 0
	}
	for _, member := range c.gangs[p.podGroupRef()].pods {
		switch member.Status {
		case Pending:
			pending = append(pending, member)
		case Running, Succeeded:
			running++
		default:
		}
		if running >= int(group.Spec.MinMember) {
			return nil, 0
		}
	}
	return pending, running
}

// scheduleGang serves a pod whose gang has not started, and reports false for any other.
func (c *Cluster) scheduleGang(p *Pod) bool {
	if p.Template.podGroup == "" {
		return false
	}
	if g := c.gangs[p.podGroupRef()]; g.why == nil || g.triedAt != c.changes {
		pending, _ := c.unstarted(p)
		if pending == nil {
			return false
		}
		if c.whyNoGang(p) == nil {
			for _, member := range pending {
				if n := c.sched.Place(&member.engine); n != nil {
					c.Bind(member, c.byEngineID[n.ID()])
				}
			}
			return p.Status != Pending
		}
	}
	push(c, &c.waiting, p)
	return true
}

// whyNoGang says why a Pending pod's gang cannot start. It gives nil if it can, has already, or does not exist.
func (c *Cluster) whyNoGang(p *Pod) *cause.Unschedulable {
	if p.Template.podGroup == "" {
		return nil
	}
	g := c.gangs[p.podGroupRef()]
	if g.triedAt != c.changes || g.why == nil {
		g.why = nil
		c.tryGang(p, func(short *cause.Gang, next *Pod) {
			g.why = &cause.Unschedulable{}
			if next != nil {
				g.why = c.sched.Diagnose(&next.engine)
				g.why.Preemption, g.why.AfterEviction, g.why.DynamicResources = cause.PreemptionNotRun, nil, cause.Never
			}
			g.why.Gang = short
		})
		g.triedAt = c.changes
	}
	return g.why
}

// tryGang places all that it can of an unstarted gang. If that is too few, it calls failed with the first pod that
// found no node, or with nil if none was tried. It then takes them all back.
func (c *Cluster) tryGang(p *Pod, failed func(short *cause.Gang, next *Pod)) {
	pending, running := c.unstarted(p)
	if pending == nil {
		return
	}
	spec := &c.podGroup(p).Spec
	short := &cause.Gang{Name: p.Template.podGroup, Members: running + len(pending), Fitting: running, MinMember: int(spec.MinMember)}
	if short.Members < short.MinMember {
		failed(short, nil)
		return
	}
	work, watch := c.work, c.watch.on
	c.work, c.watch.on = workQueue{}, false
	mark := c.begin()
	var next *Pod
	for _, member := range pending {
		if n := c.sched.Place(&member.engine); n != nil {
			c.Assume(member, c.byEngineID[n.ID()])
			short.Fitting++
		} else if next == nil {
			next = member
		}
	}
	if short.Fitting < short.MinMember {
		failed(short, next)
	}
	c.finish(mark, true)
	c.work, c.watch.on = work, watch
	if short.Fitting >= short.MinMember && running == 0 {
		if short.Lacking = c.lacking(spec.MinResources); short.Lacking != "" {
			failed(short, nil)
		}
	}
}

// lacking gives a resource of which the nodes together have less free than a list asks, or "".
func (c *Cluster) lacking(wanted corev1.ResourceList) corev1.ResourceName {
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		// Volcano's controllers also write a quota's names here, such as count/pods and requests.cpu.
		ofNodes := name == corev1.ResourceCPU || name == corev1.ResourceMemory || validate.IsExtended(name)
		if !ofNodes || strings.HasPrefix(string(name), "count/") {
			continue
		}
		left := scheduler.Measure(name, wanted)
		for n := range c.Nodes() {
			if left -= max(0, c.Free(n, name)); left <= 0 {
				break
			}
		}
		if left > 0 {
			return name
		}
	}
	return ""
}

// asBlocked calls look with the pod, or for one of a gang that cannot start, with the member that finds no node beside the others.
func (c *Cluster) asBlocked(p *Pod, look func(*scheduler.Pod)) {
	looked := false
	c.tryGang(p, func(_ *cause.Gang, next *Pod) {
		if looked = next != nil; looked {
			look(&next.engine)
		}
	})
	if !looked {
		look(&p.engine)
	}
}
