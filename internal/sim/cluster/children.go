package cluster

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"stowage/internal/kube/cause"
	"stowage/internal/sim/admission"
	"stowage/internal/sim/workload"
)

// This file counts the ReplicaSets of Deployments and the Jobs of CronJobs against quota. They are not stored as objects.

// child is the ReplicaSet or Job of one revision.
type child struct {
	revision *workload.Workload
	// counted is false for one that was there before this run, which quotas know already.
	counted bool
}

// makeChild creates the ReplicaSet or Job that the controller's next pods need, if it has none, or gives the quota's refusal.
func (c *Cluster) makeChild(ctl *controller, wanted int) *cause.Refusal {
	w := ctl.workload
	switch ctl.ref.Kind {
	case "Deployment":
		if w.Paused || slices.ContainsFunc(ctl.children, func(ch child) bool { return ch.revision.Revision == w.Revision }) {
			return nil
		}
	case "CronJob":
		if wanted == 0 || len(ctl.children) > 0 {
			return nil
		}
	default:
		return nil
	}
	if c.api.CountsObjects(ctl.ref.Namespace) {
		v := w.Child()
		usage := admission.ObjectUsage(v)
		if refusal := c.api.Charge(&usage); refusal != nil {
			refusal.Name = v.GetName()
			return refusal
		}
		c.onUndo(func() { c.api.Release(&usage) })
	}
	push(c, &ctl.children, child{revision: w, counted: true})
	return nil
}

// trimHistory deletes the oldest ReplicaSets beyond a Deployment's revisionHistoryLimit.
func (c *Cluster) trimHistory(ctl *controller) {
	const defaultLimit = 10
	deployment, ok := ctl.entry.Value.(*appsv1.Deployment)
	if !ok || ctl.rolling || ctl.childRefusal != nil {
		return
	}
	surplus := len(ctl.children) - 1 - int(max(0, ptr.Deref(deployment.Spec.RevisionHistoryLimit, defaultLimit)))
	if surplus <= 0 {
		return
	}
	var kept []child
	for _, ch := range ctl.children {
		if surplus > 0 && ch.revision.Revision != ctl.workload.Revision {
			surplus--
			c.deleteChild(ctl, ch)
		} else {
			kept = append(kept, ch)
		}
	}
	set(c, &ctl.children, kept)
}

func (c *Cluster) deleteChild(ctl *controller, ch child) {
	if ch.counted && c.api.CountsObjects(ctl.ref.Namespace) {
		c.updateQuota(ctl.ref.Namespace, ch.revision.Child(), nil)
		c.work.quotaFreed = true
	}
}
