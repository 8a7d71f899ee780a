package workload

import (
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// DisruptionsAllowed computes a budget's status.disruptionsAllowed from the
// pods that match it, the summed replicas of those pods' controllers, and how
// many of the pods are ready. A budget that cannot be read allows nothing.
func DisruptionsAllowed(spec *policyv1.PodDisruptionBudgetSpec, matching, expected, healthy int32) int32 {
	bound := spec.MaxUnavailable
	if bound == nil {
		bound = spec.MinAvailable
		if bound != nil && bound.Type == intstr.Int {
			expected = matching
		}
	}
	if bound == nil || expected <= 0 {
		return 0
	}
	pods, err := intstr.GetScaledValueFromIntOrPercent(bound, int(expected), true)
	if err != nil || pods < 0 {
		return 0
	}
	mustStay := pods
	if spec.MaxUnavailable != nil {
		mustStay = max(0, int(expected)-pods)
	}
	return int32(max(0, int(healthy)-mustStay))
}
