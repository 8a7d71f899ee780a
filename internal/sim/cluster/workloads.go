package cluster

import (
	"errors"
	"iter"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"stowage/internal/kube/finding"
	"stowage/internal/kube/object"
	"stowage/internal/sim/workload"
)

// Workloads yields the objects that make pods, oldest first, but not the ReplicaSets of a Deployment.
func (c *Cluster) Workloads() iter.Seq[object.Object] {
	return func(yield func(object.Object) bool) {
		for _, e := range c.order {
			ctl := c.controllers[e.ref]
			if !e.deleted && ctl != nil && c.owningDeployment(ctl) == nil && !yield(e.Object) {
				return
			}
		}
	}
}

// Subject names a workload as its pods' Subject does.
func (c *Cluster) Subject(ref object.Ref) object.Ref { return *c.outermost(c.controllers[ref]) }

// Restart gives a Deployment, a StatefulSet or a DaemonSet a new revision of the same template. The rollout waits for Settle.
func (c *Cluster) Restart(ref object.Ref) {
	ctl := c.controllers[ref]
	c.changeController(ctl, func() {
		set(c, &ctl.workload, workload.NextRevision(ctl.entry.Value, ctl.workload))
		set(c, &ctl.rolling, len(ctl.pods) > 0)
		set(c, &ctl.template, nil)
		// The pods that a partial dump leaves out take no room now, so they must take none afterwards.
		set(c, &ctl.asRead, false)
	})
}

// Resize has a workload want another number of pods, as its autoscaler would. A CronJob of a live cluster starts a run.
func (c *Cluster) Resize(ref object.Ref, replicas int32) {
	ctl := c.controllers[ref]
	c.changeController(ctl, func() {
		if ref.Kind == "CronJob" {
			set(c, &ctl.unseen, 0)
		}
		set(c, &ctl.replicas, replicas)
		set(c, &ctl.asRead, false)
	})
}

// changeController applies a change that affects the PDBs of the controller's own pods only.
func (c *Cluster) changeController(ctl *controller, change func()) {
	recount := func() {
		for _, p := range ctl.pods {
			c.pdbs.count(p, 0)
		}
	}
	c.onUndo(recount)
	change()
	recount()
	ctl.fullSync = true
	c.work.wake(ctl)
}

// Replicas gives the number of pods that a workload wants.
func (c *Cluster) Replicas(ref object.Ref) int32 { return c.controllers[ref].replicas }

// Outdated counts the pods that a rollout has yet to replace.
func (c *Cluster) Outdated(ref object.Ref) int {
	ctl := c.controllers[ref]
	count := 0
	if _, rolls := workload.PaceOf(ctl.entry.Value, 1); rolls && ctl.rolling {
		for _, p := range ctl.replicaPods() {
			if ctl.outdated(p) && int(p.index) >= workload.Partition(ctl.entry.Value) {
				count++
			}
		}
	}
	return count
}

// restart carries out "rollout restart".
func (c *Cluster) restart(ref object.Ref) (string, error) {
	ctl := c.controllers[ref]
	if ctl.workload.Paused {
		return "", errors.New("can't restart paused deployment (run rollout resume first)")
	}
	if _, rolls := workload.PaceOf(ctl.entry.Value, 1); !rolls {
		c.report(finding.Finding{
			Rule: finding.UnrehearsedRollout, Severity: finding.Note, Object: ref, Origin: ctl.entry.Origin,
			Message: "its update strategy is OnDelete, so a restart replaces no pod",
		})
	}
	c.Restart(ref)
	return "restarted", nil
}

// EditInPlace replaces a workload with an edited copy, and its pods where they stand,
// as if it had always been written so. The edit must ask no more of a node.
func (c *Cluster) EditInPlace(edited object.Value) error {
	ctl := c.controllers[object.Object{Value: edited}.Ref()]
	if err := c.api.Check(edited, nil); err != nil {
		return err
	}
	w, _ := workload.Of(edited)
	w.KeepRevision(ctl.workload)
	c.changeController(ctl, func() {
		set(c, &ctl.entry.Value, edited)
		set(c, &ctl.workload, w)
		set(c, &ctl.template, nil)
	})
	for _, p := range ctl.replicaPods() {
		if ctl.template == nil || w.Distinct {
			c.admitTemplate(ctl, p.index, p.Name)
		}
		if ctl.template.refusal != nil {
			return errors.New(ctl.template.refusal.For(p.Name))
		}
		to := p.state
		to.Template = ctl.template
		c.replaceTemplate(p, to)
	}
	return nil
}

// replaceTemplate moves a pod to another template, which quota may count differently.
func (c *Cluster) replaceTemplate(p *Pod, to state) {
	c.changeState(p, state{Template: p.Template})
	c.changeState(p, to)
}

// Adopt gives a bare pod a controller that replaces it with a copy.
func (c *Cluster) Adopt(p *Pod) {
	ctl := c.newController(p.Ref())
	push(c, &ctl.pods, p)
	c.reassign(p, ctl)
	to := p.state
	t := *p.Template
	to.Template, t.Owner = &t, &ctl.ref
	c.transition(p, to)
}

// Bare reports whether nothing would replace the pod.
func (p *Pod) Bare() bool { return p.controller == nil && !p.Template.static }

// HPA gives the HorizontalPodAutoscaler of a workload, or nil.
func (c *Cluster) HPA(ref object.Ref) *autoscalingv2.HorizontalPodAutoscaler {
	return c.autoscalers[ref]
}
