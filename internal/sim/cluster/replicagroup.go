package cluster

import (
	"fmt"
	"iter"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/object"
)

// ReplicaGroup is pods that could be scaled up: a controller's, or one pod and its copies.
type ReplicaGroup struct {
	// Ref is what Fill and Count take.
	Ref    object.Ref
	Origin object.Origin
	// Wanted is the number of pods now, and Stuck those of them that do not run.
	Wanted int
	Stuck  []*Pod
	// Autoscaler is nil if none targets it.
	Autoscaler *autoscalingv2.HorizontalPodAutoscaler
	// SharedDisk names a ReadWriteOnce claim that every further pod would mount, if there is one.
	SharedDisk string
}

// ReplicaGroupOf takes a pod, a workload or any owner of pods. It reports false if there is nothing to make more of.
func (c *Cluster) ReplicaGroupOf(ref object.Ref) (ReplicaGroup, bool) {
	if ctl := c.controllers[ref]; ctl != nil {
		if parent := c.owningDeployment(ctl); parent != nil {
			ctl = parent
		}
		return c.replicaGroup(ctl)
	}
	if ref.Kind == "Pod" {
		p := c.Pod(ref)
		group := ReplicaGroup{Ref: ref, Origin: p.Template.Origin, Wanted: 1, SharedDisk: c.sharedDisk(p.Namespace(), p.Source().Spec.Volumes)}
		if p.Stuck() {
			group.Stuck = []*Pod{p}
		}
		return group, true
	}
	// The input has at most the controllers between this owner and its pods.
	p := newest(c.PodsOf(ref))
	switch {
	case p == nil:
		return ReplicaGroup{}, false
	case p.controller == nil:
		return c.ReplicaGroupOf(p.Ref())
	}
	return c.replicaGroup(p.controller)
}

// ReplicaGroups yields the groups of the workloads, and then of the owners that the input only names.
// It leaves out DaemonSets, finished Jobs, empty ReplicaSets, and the Jobs of a CronJob that is in the input.
func (c *Cluster) ReplicaGroups() iter.Seq[ReplicaGroup] {
	return func(yield func(ReplicaGroup) bool) {
		var controllers []*controller
		for o := range c.Workloads() {
			ctl := c.controllers[o.Ref()]
			owner := c.controllers[*c.outermost(ctl)]
			over := ctl.replicas == 0 && (ctl.ref.Kind == "Job" || ctl.ref.Kind == "ReplicaSet")
			if !over && (owner == ctl || owner == nil || owner.entry == nil) {
				controllers = append(controllers, ctl)
			}
		}
		seen := map[*controller]bool{}
		for p := range c.Pods() {
			ctl := p.controller
			if ctl != nil && ctl.entry == nil && p.countsAsReplica() && !seen[ctl] {
				seen[ctl] = true
				controllers = append(controllers, ctl)
			}
		}
		for _, ctl := range controllers {
			if ctl.ref.Kind == "DaemonSet" {
				continue
			}
			if group, ok := c.replicaGroup(ctl); ok && !yield(group) {
				return
			}
		}
	}
}

func (c *Cluster) replicaGroup(ctl *controller) (ReplicaGroup, bool) {
	group := ReplicaGroup{Ref: ctl.ref, Autoscaler: c.autoscalers[ctl.ref]}
	if group.Autoscaler == nil {
		group.Autoscaler = c.autoscalers[*c.outermost(ctl)]
	}
	pods := ctl.owned()
	if ctl.ref.Kind == "CronJob" {
		for _, job := range c.dependents[ctl.ref] {
			if run := c.controllers[job.ref]; run != nil && run.entry == job {
				pods = append(pods, run.owned()...)
			}
		}
	}
	for _, p := range pods {
		if p.Stuck() {
			group.Stuck = append(group.Stuck, p)
		}
		if p.countsAsReplica() || p.Stuck() {
			group.Wanted++
		}
	}
	if ctl.workload == nil {
		model := c.model(ctl.ref)
		if model == nil {
			return ReplicaGroup{}, false
		}
		group.Origin = model.Template.Origin
		group.SharedDisk = c.sharedDisk(ctl.ref.Namespace, model.Source().Spec.Volumes)
		return group, true
	}
	// A live CronJob has only the pods of the runs that are under way.
	group.Origin = ctl.entry.Origin
	if ctl.ref.Kind != "CronJob" {
		group.Wanted = int(ctl.replicas)
	}
	group.SharedDisk = c.sharedDisk(ctl.ref.Namespace, object.TemplateOf(ctl.entry.Value).Spec.Volumes)
	return group, true
}

func (c *Cluster) sharedDisk(namespace string, volumes []corev1.Volume) string {
	for i := range volumes {
		if source := volumes[i].PersistentVolumeClaim; source != nil {
			o, exists := c.Object(object.Ref{Kind: "PersistentVolumeClaim", Namespace: namespace, Name: source.ClaimName})
			if exists &&
				slices.Equal(as[*corev1.PersistentVolumeClaim](o.Value).Spec.AccessModes, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}) {
				return source.ClaimName
			}
		}
	}
	return ""
}

// model gives the pod that ref names, or the newest of a controller that has no template. It may be nil.
func (c *Cluster) model(ref object.Ref) *Pod {
	if ctl := c.controllers[ref]; ctl != nil {
		return newest(ctl.owned())
	}
	return c.Pod(ref)
}

// newest prefers a pod that has not ended. It gives nil for none.
func newest(pods []*Pod) *Pod {
	var found *Pod
	for _, p := range pods {
		switch {
		case found == nil || p.countsAsReplica() && !found.countsAsReplica():
			found = p
		case p.countsAsReplica() == found.countsAsReplica() && createdAt(p) >= createdAt(found):
			found = p
		}
	}
	return found
}

// createdAt is the same for all pods that the input does not date.
func createdAt(p *Pod) int64 { return p.Source().CreationTimestamp.Unix() }

// copiesOf gives a function that creates one more pod like model, with no controller.
func (c *Cluster) copiesOf(model *Pod) func() *Pod {
	var t *Template
	made := 0
	return func() *Pod {
		made++
		name := fmt.Sprintf("%s-copy-%d", model.Name, made)
		// An ephemeral claim is named after its pod.
		if t == nil || t.ephemeral {
			t = c.templateLike(model, name)
		}
		p := c.newPod(name, t, model.rank)
		p.engine.Pin = model.engine.Pin
		c.submit(p)
		return p
	}
}

// templateLike makes the template of a new pod with model's spec. A live model has been through admission already.
func (c *Cluster) templateLike(model *Pod, name string) *Template {
	like := model.Template
	source := asCreated(new(model.Source()))
	source.Name = name
	pod := source
	var result admissionResult
	if !like.live {
		result = c.admit(&pod, model.controller)
	} else if !like.static {
		pod.Spec.NodeName = ""
	}
	t := c.admitted(&pod, result, like.Class.OwnerSelector(), like.Origin)
	t.source = &source
	t.Owner = like.Owner
	return t
}
