package workload

import (
	"cmp"
	"slices"

	"stowage/internal/kube/object"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

const templateGenerationLabel = "pod-template-generation"

func (w *Workload) readDaemonSet(set *appsv1.DaemonSet) {
	w.labels = withLabels(w.labels, map[string]string{
		appsv1.DefaultDaemonSetUniqueLabelKey: w.Revision,
		templateGenerationLabel:               cmp.Or(set.Annotations[appsv1.DeprecatedTemplateGeneration], "1"),
	})
	w.spec = new(*w.spec)
	w.spec.Tolerations = daemonTolerations(w.spec)
}

// daemonTolerations adds what keeps a daemon on a node that is in trouble.
func daemonTolerations(spec *corev1.PodSpec) []corev1.Toleration {
	tolerations := slices.Clone(spec.Tolerations)
	tolerate := func(key string, effect corev1.TaintEffect) {
		added := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}
		stated := false
		for i := range tolerations {
			if added.MatchToleration(&tolerations[i]) {
				tolerations[i] = added // drops the template's time limit
				stated = true
			}
		}
		if !stated {
			tolerations = append(tolerations, added)
		}
	}
	tolerate(corev1.TaintNodeNotReady, corev1.TaintEffectNoExecute)
	tolerate(corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute)
	tolerate(corev1.TaintNodeDiskPressure, corev1.TaintEffectNoSchedule)
	tolerate(corev1.TaintNodeMemoryPressure, corev1.TaintEffectNoSchedule)
	tolerate(corev1.TaintNodePIDPressure, corev1.TaintEffectNoSchedule)
	tolerate(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule)
	if spec.HostNetwork {
		tolerate(corev1.TaintNodeNetworkUnavailable, corev1.TaintEffectNoSchedule)
	}
	return slices.Clip(tolerations)
}

// Eligibility tells which nodes a DaemonSet wants a pod on.
type Eligibility struct {
	spec     *corev1.PodSpec
	affinity nodeaffinity.RequiredNodeAffinity
}

// Eligibility reads a DaemonSet's template as its controller does: before admission.
func (w *Workload) Eligibility() Eligibility {
	return Eligibility{w.spec, nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *w.spec})}
}

// ShouldRun reports whether the controller starts a pod on the node, and whether it
// keeps one that is there.
func (e Eligibility) ShouldRun(node *corev1.Node) (starts, keeps bool) {
	matches, _ := e.affinity.Match(node)
	if !matches || e.spec.NodeName != "" && e.spec.NodeName != node.Name {
		return false, false
	}
	starts, keeps = true, true
	for i := range node.Spec.Taints {
		taint := &node.Spec.Taints[i]
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !object.Tolerates(taint, e.spec.Tolerations...) {
			starts = false
			keeps = keeps && taint.Effect != corev1.TaintEffectNoExecute
		}
	}
	return starts, keeps
}

// DaemonNode gives the node that a DaemonSet's pod is meant for, bound or not.
func DaemonNode(spec *corev1.PodSpec) string {
	if spec.NodeName != "" {
		return spec.NodeName
	}
	for _, term := range object.RequiredTerms(object.NodeAffinityOf(spec)) {
		for _, r := range term.MatchFields {
			if r.Key == metav1.ObjectNameField && r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 {
				return r.Values[0]
			}
		}
	}
	return ""
}
