package admission

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
	"k8s.io/utils/ptr"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/kube/release"
)

// newSecurityEvaluator takes the release for "latest", and for any version after it.
func newSecurityEvaluator(r release.Release) policy.Evaluator {
	// It fails only for a malformed check, and these are the library's own.
	evaluator, _ := policy.NewEvaluator(policy.DefaultChecks(), new(psa.MajorMinorVersion(1, int(r))))
	return evaluator
}

// securityPolicyOf reads a namespace's labels. Without any, nothing is enforced.
func securityPolicyOf(labels map[string]string) (psa.Policy, field.ErrorList) {
	open := psa.LevelVersion{Level: psa.LevelPrivileged, Version: psa.LatestVersion()}
	return psa.PolicyToEvaluate(labels, psa.Policy{Enforce: open, Audit: open, Warn: open})
}

// checkSecurityLabels refuses a namespace with a level or a version that does not exist, unless it had the same before.
func checkSecurityLabels(namespace *corev1.Namespace, old object.Value) *cause.Refusal {
	_, errs := securityPolicyOf(namespace.Labels)
	if old != nil {
		_, before := securityPolicyOf(old.GetLabels())
		if slices.EqualFunc(errs, before, func(a, b *field.Error) bool { return a.Error() == b.Error() }) {
			return nil
		}
	}
	return invalid("Namespace", errs)
}

// EnforcesSecurity reports whether Pod Security may refuse a pod in the namespace.
func (s *Server) EnforcesSecurity(namespace string) bool {
	level := s.policy(namespace).security.Level
	return level == psa.LevelBaseline || level == psa.LevelRestricted
}

// checkSecurity follows the PodSecurity plugin's enforce mode.
func (s *Server) checkSecurity(pod *corev1.Pod) *cause.Refusal {
	if !s.EnforcesSecurity(pod.Namespace) {
		return nil
	}
	enforced := s.policy(pod.Namespace).security
	checked := enforced
	meta, spec := s.asStored(pod)
	unknown := strings.Split(pod.Annotations[object.UnknownSecurity], ",")
	// Baseline refuses only what a pod states, and restricted also what it leaves out.
	// On OpenShift, a SecurityContextConstraint fills that in first.
	if slices.Contains(unknown, object.WholePod) || s.platform.fillsSecurityContexts {
		checked.Level = psa.LevelBaseline
	} else {
		isUnknown := func(c corev1.Container) bool { return slices.Contains(unknown, c.Name) }
		spec.InitContainers = slices.DeleteFunc(spec.InitContainers, isUnknown)
		spec.Containers = slices.DeleteFunc(spec.Containers, isUnknown)
	}
	result := policy.AggregateCheckResults(s.security().EvaluatePod(checked, &meta, &spec))
	if result.Allowed {
		return nil
	}
	return &cause.Refusal{
		Kind: cause.PodSecurity, Subject: podsResource, Class: string(enforced.Level),
		Detail: fmt.Sprintf("violates PodSecurity %q: %s", enforced.String(), result.ForbiddenDetail()),
	}
}

// asStored copies a pod with those of the server's changes that only Pod Security sees.
func (s *Server) asStored(pod *corev1.Pod) (metav1.ObjectMeta, corev1.PodSpec) {
	meta, spec := pod.ObjectMeta, pod.Spec
	spec.Volumes = slices.Clone(spec.Volumes)
	for i := range spec.Volumes {
		if spec.Volumes[i].VolumeSource == (corev1.VolumeSource{}) {
			spec.Volumes[i].EmptyDir = &corev1.EmptyDirVolumeSource{}
		}
	}
	spec.InitContainers, spec.Containers = slices.Clone(spec.InitContainers), slices.Clone(spec.Containers)
	for _, containers := range [...][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			context := ptr.Deref(containers[i].SecurityContext, corev1.SecurityContext{})
			containers[i].SecurityContext = &context
			s.mirrorAppArmor(&meta, &spec, &containers[i])
		}
	}
	return meta, spec
}

// mirrorAppArmor copies an unconfined profile between a container's annotation and its field, which the refusal then both names.
func (s *Server) mirrorAppArmor(meta *metav1.ObjectMeta, spec *corev1.PodSpec, c *corev1.Container) {
	const unconfined = corev1.DeprecatedAppArmorBetaProfileNameUnconfined
	key := corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix + c.Name
	profile := c.SecurityContext.AppArmorProfile
	if profile == nil && spec.SecurityContext != nil {
		profile = spec.SecurityContext.AppArmorProfile
	}
	byField := profile != nil && profile.Type == corev1.AppArmorProfileTypeUnconfined
	switch {
	case meta.Annotations[key] == unconfined && !byField:
		c.SecurityContext.AppArmorProfile = &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined}
	case byField && s.release.Has(release.AppArmorAnnotated):
		meta.Annotations = labels.Merge(meta.Annotations, labels.Set{key: unconfined})
	}
}

// MeetsSecurityLevel reports whether a spec would pass another level, at the version that the namespace enforces.
func (s *Server) MeetsSecurityLevel(namespace string, spec *corev1.PodSpec, level psa.Level) bool {
	wanted := psa.LevelVersion{Level: level, Version: s.policy(namespace).security.Version}
	pod := corev1.Pod{Spec: *spec}
	s.setDefaults(&pod)
	meta, stored := s.asStored(&pod)
	return policy.AggregateCheckResults(s.security().EvaluatePod(wanted, &meta, &stored)).Allowed
}
