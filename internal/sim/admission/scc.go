package admission

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
)

// firstProjectUID is where the ranges start that OpenShift gives its projects.
const firstProjectUID = 1_000_000_000

// privilegedProjects are those in which OpenShift applies no SecurityContextConstraint.
var privilegedProjects = []string{"default", "kube-public", "kube-system", "openshift"}

// BeyondDefaultSCC says what an admitted pod asks for that OpenShift's restricted-v2 does not grant, or gives "".
func (s *Server) BeyondDefaultSCC(pod *corev1.Pod) string {
	if !s.platform.fillsSecurityContexts || slices.Contains(privilegedProjects, pod.Namespace) ||
		strings.HasPrefix(pod.Namespace, "openshift-") {
		return ""
	}
	meta, spec := s.asStored(pod)
	baseline := psa.LevelVersion{Level: psa.LevelBaseline, Version: psa.LatestVersion()}
	asks := policy.AggregateCheckResults(s.security().EvaluatePod(baseline, &meta, &spec)).ForbiddenReasons
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		user := c.SecurityContext.RunAsUser
		if user == nil && spec.SecurityContext != nil {
			user = spec.SecurityContext.RunAsUser
		}
		if user != nil && *user < firstProjectUID {
			return strings.Join(append(asks, fmt.Sprintf("runAsUser %d", *user)), ", ")
		}
	}
	return strings.Join(asks, ", ")
}
