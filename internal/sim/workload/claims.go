package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stowage/internal/kube/object"
)

// Claims returns the claims that a StatefulSet creates for the pod with this
// index, unless they exist. Their specs share memory with the claim templates.
func (w *Workload) Claims(index int) []*corev1.PersistentVolumeClaim {
	var claims []*corev1.PersistentVolumeClaim
	for i := range w.claims {
		template := &w.claims[i]
		claim := newClaim(w.namespace, template.Name+"-"+w.PodName(index), &template.ObjectMeta, &template.Spec)
		if w.Selector != nil {
			claim.Labels = withLabels(claim.Labels, w.Selector.MatchLabels)
		}
		claims = append(claims, claim)
	}
	return claims
}

// EphemeralClaims returns the claims that are created for a pod's generic
// ephemeral volumes, and deleted with the pod.
func EphemeralClaims(pod *corev1.Pod) []*corev1.PersistentVolumeClaim {
	var claims []*corev1.PersistentVolumeClaim
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		if volume.Ephemeral == nil || volume.Ephemeral.VolumeClaimTemplate == nil {
			continue
		}
		template := volume.Ephemeral.VolumeClaimTemplate
		claims = append(claims, newClaim(pod.Namespace, pod.Name+"-"+volume.Name, &template.ObjectMeta, &template.Spec))
	}
	return claims
}

func newClaim(namespace, name string, meta *metav1.ObjectMeta, spec *corev1.PersistentVolumeClaimSpec) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: meta.Labels, Annotations: meta.Annotations},
		Spec:       *spec,
	}
}

// DeletesClaims reports whether a StatefulSet deletes a pod's claims when it is
// scaled down, and when it is deleted.
func DeletesClaims(v object.Value) (whenScaled, whenDeleted bool) {
	set, ok := v.(*appsv1.StatefulSet)
	if !ok || set.Spec.PersistentVolumeClaimRetentionPolicy == nil {
		return false, false
	}
	const remove = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	policy := set.Spec.PersistentVolumeClaimRetentionPolicy
	return policy.WhenScaled == remove, policy.WhenDeleted == remove
}
