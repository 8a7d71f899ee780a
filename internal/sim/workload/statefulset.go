package workload

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/object"
)

func (w *Workload) readStatefulSet(spec *appsv1.StatefulSetSpec) {
	w.Ordered = spec.PodManagementPolicy != appsv1.ParallelPodManagement
	w.StableNames, w.Distinct = true, true
	if spec.Ordinals != nil {
		w.FirstOrdinal = int(max(0, spec.Ordinals.Start))
	}
	w.claims = spec.VolumeClaimTemplates
	w.spec = new(*w.spec)
	w.spec.Subdomain = spec.ServiceName
}

// setIdentity adds what ties a StatefulSet's pod to its ordinal.
func (w *Workload) setIdentity(pod *corev1.Pod, index int) {
	pod.Spec.Hostname = pod.Name
	pod.Labels = withLabels(pod.Labels, map[string]string{
		appsv1.ControllerRevisionHashLabelKey: w.name + "-" + w.Revision,
		appsv1.StatefulSetPodNameLabel:        pod.Name,
		appsv1.PodIndexLabel:                  strconv.Itoa(w.FirstOrdinal + index),
	})
	if pod.Labels[object.LeaderWorkerSetLabel] != "" {
		joinGroup(pod, w.FirstOrdinal+index)
	}
	if len(w.claims) == 0 {
		return
	}

	volumes := make([]corev1.Volume, len(w.claims), len(w.claims)+len(pod.Spec.Volumes))
	for i := range w.claims {
		volumes[i].Name = w.claims[i].Name
		volumes[i].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: w.claims[i].Name + "-" + pod.Name}
	}
	for _, own := range pod.Spec.Volumes {
		// A claim template displaces the pod template's volume of the same name.
		if !slices.ContainsFunc(volumes[:len(w.claims)], func(v corev1.Volume) bool { return v.Name == own.Name }) {
			volumes = append(volumes, own)
		}
	}
	pod.Spec.Volumes = volumes
}

// Ordinal returns the ordinal in the name of a StatefulSet's pod, or false if
// that set would never give a pod this name.
func Ordinal(statefulSet, podName string) (int, bool) {
	digits, ok := strings.CutPrefix(podName, statefulSet+"-")
	ordinal, err := strconv.Atoi(digits)
	if !ok || err != nil || ordinal < 0 || strconv.Itoa(ordinal) != digits {
		return 0, false
	}
	return ordinal, true
}
