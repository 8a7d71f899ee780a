package object

import (
	"cmp"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// The workload kinds by name, for code that has a Ref and no object.
var (
	// WorkloadKinds have a pod template. Those that users write most come first.
	WorkloadKinds = []string{"Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job", "ReplicaSet", "ReplicationController"}
	// RollingKinds can replace their pods when their template changes.
	RollingKinds = []string{"Deployment", "StatefulSet", "DaemonSet"}
	// ScalableKinds have spec.replicas and a scale subresource.
	ScalableKinds = []string{"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"}
	// BatchKinds make pods that run to completion.
	BatchKinds = []string{"Job", "CronJob"}
	// IntermediateKinds are what another controller creates for one revision or one run.
	IntermediateKinds = []string{"ReplicaSet", "ReplicationController", "Job"}
)

// Workload has what the workload kinds have in common, under one set of names. It points into the object.
type Workload struct {
	// Template is nil for a kind that makes no pods, and empty for a ReplicationController that has none.
	Template *corev1.PodTemplateSpec
	Selector *metav1.LabelSelector
	// Job is the spec of a Job, or of a CronJob's Jobs.
	Job *batchv1.JobSpec
	// PerNode means one pod for each eligible node.
	PerNode  bool
	Strategy Strategy
	Status   WorkloadStatus

	// These point to fields of the spec, and are nil if the kind has no such field.
	replicas **int32
	selector **metav1.LabelSelector
}

// Strategy says how a workload replaces its pods when its template changes.
type Strategy struct {
	// Supported is true for the RollingKinds.
	Supported bool
	// Rolls is false if the pods are left alone: the workload is paused, or its strategy is OnDelete.
	Rolls    bool
	Paused   bool
	Recreate bool
	// MaxSurge and MaxUnavailable have their defaults filled in.
	MaxSurge, MaxUnavailable intstr.IntOrString
	// Partition is the index below which a StatefulSet keeps its pods as they are.
	Partition       int32
	MinReadySeconds int32
}

// WorkloadStatus counts a live workload's pods. A count that the kind does not report is 0.
type WorkloadStatus struct {
	ObservedGeneration          int64
	Current, Updated, Available int32
	// DesiredNodes is the number of nodes that should run a DaemonSet's pod.
	DesiredNodes int32
	// Failed is the number of a Job's pods that failed.
	Failed int32
}

// WorkloadOf reads an object of one of the WorkloadKinds. It gives the zero Workload for any other.
func WorkloadOf(v Value) Workload {
	var w Workload
	switch v := v.(type) {
	case *appsv1.Deployment:
		spec, status := &v.Spec, &v.Status
		w = Workload{Template: &spec.Template, selector: &spec.Selector, replicas: &spec.Replicas, Strategy: deploymentStrategy(spec)}
		w.Status = WorkloadStatus{
			ObservedGeneration: status.ObservedGeneration,
			Current:            status.Replicas, Updated: status.UpdatedReplicas, Available: status.AvailableReplicas,
		}
	case *appsv1.StatefulSet:
		spec, status := &v.Spec, &v.Status
		w = Workload{Template: &spec.Template, selector: &spec.Selector, replicas: &spec.Replicas, Strategy: statefulSetStrategy(spec)}
		w.Status = WorkloadStatus{
			ObservedGeneration: status.ObservedGeneration,
			Current:            status.Replicas, Updated: status.UpdatedReplicas, Available: status.AvailableReplicas,
		}
	case *appsv1.DaemonSet:
		spec, status := &v.Spec, &v.Status
		w = Workload{Template: &spec.Template, selector: &spec.Selector, PerNode: true, Strategy: daemonSetStrategy(spec)}
		w.Status = WorkloadStatus{
			ObservedGeneration: status.ObservedGeneration, DesiredNodes: status.DesiredNumberScheduled,
			Current: status.CurrentNumberScheduled, Updated: status.UpdatedNumberScheduled, Available: status.NumberAvailable,
		}
	case *appsv1.ReplicaSet:
		w = Workload{Template: &v.Spec.Template, selector: &v.Spec.Selector, replicas: &v.Spec.Replicas}
		w.Status = WorkloadStatus{ObservedGeneration: v.Status.ObservedGeneration, Current: v.Status.Replicas}
	case *corev1.ReplicationController:
		w = Workload{Template: cmp.Or(v.Spec.Template, &corev1.PodTemplateSpec{}), replicas: &v.Spec.Replicas}
		w.Selector = &metav1.LabelSelector{MatchLabels: v.Spec.Selector}
		w.Status = WorkloadStatus{ObservedGeneration: v.Status.ObservedGeneration, Current: v.Status.Replicas}
	case *batchv1.Job:
		w = Workload{Template: &v.Spec.Template, Selector: v.Spec.Selector, Job: &v.Spec}
		w.Status = WorkloadStatus{Current: v.Status.Active, Failed: v.Status.Failed}
	case *batchv1.CronJob:
		w = Workload{Template: &v.Spec.JobTemplate.Spec.Template, Job: &v.Spec.JobTemplate.Spec}
	}
	if w.selector != nil {
		w.Selector = *w.selector
	}
	return w
}

func deploymentStrategy(spec *appsv1.DeploymentSpec) Strategy {
	quarter := intstr.FromString("25%")
	rolling := ptr.Deref(spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
	return Strategy{
		Supported:       true,
		Rolls:           !spec.Paused,
		Paused:          spec.Paused,
		Recreate:        spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType,
		MaxSurge:        ptr.Deref(rolling.MaxSurge, quarter),
		MaxUnavailable:  ptr.Deref(rolling.MaxUnavailable, quarter),
		MinReadySeconds: spec.MinReadySeconds,
	}
}

func statefulSetStrategy(spec *appsv1.StatefulSetSpec) Strategy {
	rolling := ptr.Deref(spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	return Strategy{
		Supported:       true,
		Rolls:           spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType,
		MaxUnavailable:  ptr.Deref(rolling.MaxUnavailable, intstr.FromInt32(1)),
		Partition:       ptr.Deref(rolling.Partition, 0),
		MinReadySeconds: spec.MinReadySeconds,
	}
}

func daemonSetStrategy(spec *appsv1.DaemonSetSpec) Strategy {
	rolling := ptr.Deref(spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
	return Strategy{
		Supported:       true,
		Rolls:           spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType,
		MaxSurge:        ptr.Deref(rolling.MaxSurge, intstr.FromInt32(0)),
		MaxUnavailable:  ptr.Deref(rolling.MaxUnavailable, intstr.FromInt32(1)),
		MinReadySeconds: spec.MinReadySeconds,
	}
}

// TemplateOf points to a workload's pod template. It gives nil for a kind that makes no pods.
func TemplateOf(v Value) *corev1.PodTemplateSpec { return WorkloadOf(v).Template }

// PodSpecOf points to the spec of a pod, or of a workload's template. It gives nil for any other kind.
func PodSpecOf(v Value) *corev1.PodSpec {
	if pod, ok := v.(*corev1.Pod); ok {
		return &pod.Spec
	}
	if template := TemplateOf(v); template != nil {
		return &template.Spec
	}
	return nil
}

// Scalable reports whether the workload is of one of the ScalableKinds.
func (w Workload) Scalable() bool { return w.replicas != nil }

// Replicas gives spec.replicas, or nil if it is not stated.
func (w Workload) Replicas() *int32 {
	if w.replicas == nil {
		return nil
	}
	return *w.replicas
}

// Scaled returns a shallow copy of v with this many replicas, or false for a kind that cannot be scaled.
func Scaled(v Value, replicas int32) (Value, bool) {
	if !WorkloadOf(v).Scalable() {
		return nil, false
	}
	scaled := ShallowCopy(v)
	*WorkloadOf(scaled).replicas = &replicas
	return scaled, true
}

// DefaultSelector gives a workload of the apps group that has no selector its template's labels, as the beta APIs did.
func DefaultSelector(v Value) {
	w := WorkloadOf(v)
	if w.selector != nil && w.Selector == nil && len(w.Template.Labels) > 0 {
		*w.selector = &metav1.LabelSelector{MatchLabels: w.Template.Labels}
	}
}

// ContainerIn finds a container or an init container. It is nil if there is none of that name.
func ContainerIn(spec *corev1.PodSpec, name string) *corev1.Container {
	for _, list := range [][]corev1.Container{spec.Containers, spec.InitContainers} {
		for i := range list {
			if list[i].Name == name {
				return &list[i]
			}
		}
	}
	return nil
}

// IsSidecar reports whether an init container goes on running beside the others.
func IsSidecar(c *corev1.Container) bool {
	return c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// SameResources reports whether two lists of containers ask for the same, written alike, and run for as long.
func SameResources(a, b []corev1.Container) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range a {
		x, y := &a[i].Resources, &b[i].Resources
		if IsSidecar(&a[i]) != IsSidecar(&b[i]) || !maps.Equal(x.Requests, y.Requests) || !maps.Equal(x.Limits, y.Limits) {
			return false
		}
	}
	return true
}
