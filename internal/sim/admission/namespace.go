package admission

import (
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	psa "k8s.io/pod-security-admission/api"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
)

// settings are what a Namespace object says about the pods in it.
type settings struct {
	labels, annotations map[string]string
	terminating         bool
	security            psa.LevelVersion

	// ownSelector means that nodeSelector stands in place of the cluster's default, even if it is empty.
	ownSelector  bool
	nodeSelector map[string]string
	// selectorKey is the annotation that nodeSelector comes from.
	selectorKey                   string
	defaultTolerations, whitelist []corev1.Toleration
	// unapplied is an annotation that cannot be read, or whose plugin may or may not be on.
	unapplied string
	live      bool
}

// PutNamespace stores or replaces a namespace, or with nil forgets it. What exists
// in it joins or leaves the ClusterResourceQuotas that start or stop selecting it.
func (s *Server) PutNamespace(name string, v *corev1.Namespace, existing iter.Seq[Usage]) (undo func()) {
	ns := s.namespace(name)
	before := ns.settings
	left := s.clusterQuotasOf(name)
	ns.settings = s.settingsOf(v)
	delete(s.selecting, name)
	joined := s.clusterQuotasOf(name)

	var usages []*Usage
	if !slices.Equal(left, joined) {
		for u := range existing {
			if u.namespace == name {
				usages = append(usages, new(u))
			}
		}
	}
	move := func(from, to []*trackedQuota) {
		for _, u := range usages {
			addUsage(from, u, -1)
			addUsage(to, u, +1)
		}
	}
	move(left, joined)
	return s.changeQuotas(func() {
		move(joined, left)
		ns.settings = before
	})
}

func (s *Server) settingsOf(v *corev1.Namespace) settings {
	if v == nil {
		return settings{}
	}
	security, _ := securityPolicyOf(v.Labels)
	set := settings{labels: v.Labels, annotations: v.Annotations, security: security.Enforce, live: v.UID != ""}
	set.terminating = set.live && (v.DeletionTimestamp != nil || v.Status.Phase == corev1.NamespaceTerminating)
	for _, key := range object.NamespacePlacement {
		value, stated := v.Annotations[key]
		applies := s.platform.namespacePlacement
		if key == object.ProjectNodeSelector {
			applies = s.platform.projectSelectors
		}
		switch {
		case !stated:
		case applies && set.readPlacement(key, value) == nil:
		case applies || s.platform.unknown && value != "":
			set.unapplied = key
		}
	}
	return set
}

// readPlacement reads one of object.NamespacePlacement. Of the two node selectors, the later one stands.
func (set *settings) readPlacement(key, value string) (err error) {
	switch key {
	case object.DefaultTolerations:
		set.defaultTolerations, err = object.ParseTolerations(value)
	case object.TolerationsWhitelist:
		set.whitelist, err = object.ParseTolerations(value)
	default:
		set.ownSelector = true
		set.selectorKey = key
		set.nodeSelector, err = object.ParseNodeSelector(value)
	}
	return err
}

// UnappliedAnnotation names an annotation by which the namespace may place its pods, and which is not simulated.
func (s *Server) UnappliedAnnotation(namespace string) string { return s.policy(namespace).unapplied }

// NodeSelectorOf gives the node selector that every new pod of the namespace gets.
func (s *Server) NodeSelectorOf(namespace string) map[string]string {
	ns := s.policy(namespace)
	// OpenShift gives its own namespaces an empty annotation, which only a live one shows.
	if ns.ownSelector || !ns.live && strings.HasPrefix(namespace, "openshift-") {
		return ns.nodeSelector
	}
	return s.defaultNodeSelector
}

// DaemonsMayRun reports whether a namespace's DaemonSets make pods for a node. Only OpenShift's
// controller heeds the namespace's node selector; Kubernetes' own makes pods that stay Pending.
func (s *Server) DaemonsMayRun(namespace string, node *corev1.Node) bool {
	return !s.platform.projectSelectors || labels.ValidatedSetSelector(s.NodeSelectorOf(namespace)).Matches(labels.Set(node.Labels))
}

// addNodeSelector follows PodNodeSelector and OriginPodNodeEnvironment.
func (s *Server) addNodeSelector(pod *corev1.Pod) *cause.Refusal {
	required := s.NodeSelectorOf(pod.Namespace)
	if len(required) == 0 {
		return nil
	}
	if labels.Conflicts(required, pod.Spec.NodeSelector) {
		owner := "project"
		if s.policy(pod.Namespace).selectorKey == object.NamespaceNodeSelector {
			owner = "namespace"
		}
		return &cause.Refusal{
			Kind: cause.NodeSelectorConflict, Subject: podsResource, NodeSelector: required,
			Detail: "pod node label selector conflicts with its " + owner + " node label selector",
		}
	}
	merged := maps.Clone(required)
	maps.Copy(merged, pod.Spec.NodeSelector)
	pod.Spec.NodeSelector = merged
	return nil
}

// addNamespaceTolerations is the mutating half of PodTolerationRestriction.
func (s *Server) addNamespaceTolerations(pod *corev1.Pod) *cause.Refusal {
	if !s.platform.namespacePlacement {
		return nil
	}
	added := s.policy(pod.Namespace).defaultTolerations
	if QOS(pod) != corev1.PodQOSBestEffort {
		added = append(slices.Clip(added), corev1.Toleration{
			Key: corev1.TaintNodeMemoryPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule,
		})
	}
	if len(added) > 0 {
		pod.Spec.Tolerations = withoutRedundant(slices.Concat(pod.Spec.Tolerations, added))
	}
	return s.checkWhitelist(pod)
}

// checkWhitelist is the validating half of PodTolerationRestriction.
func (s *Server) checkWhitelist(pod *corev1.Pod) *cause.Refusal {
	whitelist := s.policy(pod.Namespace).whitelist
	if len(whitelist) == 0 {
		return nil
	}
	for _, t := range pod.Spec.Tolerations {
		if !slices.ContainsFunc(whitelist, func(allowed corev1.Toleration) bool { return sameToleration(allowed, t) || covers(allowed, t) }) {
			return &cause.Refusal{
				Kind: cause.TolerationNotAllowed, Subject: podsResource,
				Detail: "pod tolerations (possibly merged with namespace default tolerations) conflict with its namespace whitelist",
			}
		}
	}
	return nil
}
