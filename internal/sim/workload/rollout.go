package workload

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"stowage/internal/kube/conceal"
	"stowage/internal/kube/object"
)

// Pace bounds a change of template: how many pods there may be above the
// wanted number, and how many of that number may be down.
type Pace struct {
	Surge, Unavailable int
}

// PaceOf gives the pace at which a workload of this size replaces its pods. It
// reports false for one that leaves them alone.
func PaceOf(v object.Value, size int) (Pace, bool) {
	w := object.WorkloadOf(v)
	strategy := &w.Strategy
	switch {
	case strategy.Recreate:
		return Pace{Unavailable: size}, strategy.Rolls
	case !strategy.Supported:
		return Pace{}, false
	}
	// A DaemonSet rounds maxUnavailable up, and a Deployment down.
	pace := Pace{Surge: portion(strategy.MaxSurge, size, true), Unavailable: portion(strategy.MaxUnavailable, size, w.PerNode)}
	if pace.Surge == 0 {
		// Nothing could move otherwise.
		pace.Unavailable = max(1, pace.Unavailable)
	}
	return pace, strategy.Rolls
}

func portion(bound intstr.IntOrString, size int, roundUp bool) int {
	// Validation refuses what cannot be read, and the error's value is 0.
	value, _ := intstr.GetScaledValueFromIntOrPercent(&bound, size, roundUp)
	return max(0, value)
}

// Partition gives the index below which a StatefulSet keeps its pods as they are.
func Partition(v object.Value) int { return int(object.WorkloadOf(v).Strategy.Partition) }

// AdoptRevision makes the pods carry the revision labels of a pod that the real
// controller made, so that selectors treat old and new alike.
func (w *Workload) AdoptRevision(podLabels map[string]string) {
	for _, key := range []string{appsv1.DefaultDeploymentUniqueLabelKey, appsv1.ControllerRevisionHashLabelKey} {
		if value, ok := podLabels[key]; ok && w.labels[key] != "" {
			revision := map[string]string{key: value}
			w.labels = withLabels(w.labels, revision)
			if w.Selector != nil && w.Selector.MatchLabels[key] != "" {
				selector := *w.Selector
				selector.MatchLabels = withLabels(selector.MatchLabels, revision)
				w.Selector = &selector
			}
		}
	}
}

// MakesSamePods reports whether another reading, which may be nil, is of the same object and revision.
func (w *Workload) MakesSamePods(other *Workload) bool {
	return w == other || other != nil && w.Source == other.Source && w.seed == other.seed && maps.Equal(w.labels, other.labels)
}

// Matches reports whether a running pod could have come from the template. Admission
// adds to a pod, so it need only have the images, resources and node selector stated.
func (w *Workload) Matches(pod *corev1.PodSpec) bool {
	stated := w.spec
	containers := slices.Concat(pod.InitContainers, pod.Containers)
	for _, want := range slices.Concat(stated.InitContainers, stated.Containers) {
		at := slices.IndexFunc(containers, func(c corev1.Container) bool {
			return c.Name == want.Name && conceal.SameImage(c.Image, want.Image)
		})
		if at < 0 || !includes(containers[at].Resources.Requests, want.Resources.Requests) ||
			!includes(containers[at].Resources.Limits, want.Resources.Limits) {
			return false
		}
	}
	return labels.SelectorFromValidatedSet(stated.NodeSelector).Matches(labels.Set(pod.NodeSelector))
}

func includes(all, part corev1.ResourceList) bool {
	for name, quantity := range part {
		if quantity.Cmp(all[name]) != 0 {
			return false
		}
	}
	return true
}

// KeepRevision gives the pods the names and labels of an earlier Workload with the same template.
func (w *Workload) KeepRevision(earlier *Workload) {
	w.Revision, w.name, w.seed = earlier.Revision, earlier.name, earlier.seed
	w.AdoptRevision(earlier.labels)
}
