package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/sim/admission"
	"stowage/internal/sim/operator"
	"stowage/internal/sim/scheduler"
	"stowage/internal/sim/workload"
)

// Template is the outcome of admitting a pod, shared by all that are alike. It
// does not keep the admitted pod, which at a kilobyte each would be most of a
// large cluster's memory.
type Template struct {
	Class            *scheduler.Class
	PreemptionPolicy corev1.PreemptionPolicy
	QOS              corev1.PodQOSClass
	// Owner is the outermost controller, or nil.
	Owner *object.Ref
	// Origin is where the pod or its workload is written.
	Origin object.Origin

	// It comes from either a pod in the input or a workload's revision.
	source   *corev1.Pod
	revision *workload.Workload

	admissionResult
	// policies are those that it was made under.
	policies   *policyEra
	usage      admission.Usage
	nodeName   string
	unmodelled unmodelled
	// ticket is nil unless Kueue manages the pods, and podGroup empty unless they are a gang.
	ticket   *ticket
	podGroup string
	// live means that source is as the API server holds it.
	live, finished, terminating, static, gated, ephemeral bool
	// Estimated means that a rule guessed the pod, or its sidecar.
	Estimated bool

	// kubeletMayRefuse means that a node which the scheduler accepts may still refuse the pod.
	kubeletMayRefuse bool

	// Caches, each good for one value of Cluster.changes or Cluster.pdbs.
	failedAt, diagnosedAt int
	diagnosis             cause.Message
	pdbs                  *pdbMatches
	// watchedAt is the readyWatch's entry for watchedAs, if that is still the Owner.
	watchedAt *int
	watchedAs *object.Ref
	// whenTerminating caches Cluster.terminating, whose result has this one as before.
	whenTerminating, before *Template
}

// Totals gives the pod's effective requests and limits. They must not be changed.
func (t *Template) Totals() (requests, limits corev1.ResourceList) { return t.usage.Totals() }

// admitted makes the template of a pod that has been through admission.
func (c *Cluster) admitted(pod *corev1.Pod, result admissionResult, ownerSelector *metav1.LabelSelector, origin object.Origin) *Template {
	t := c.compile(pod, ownerSelector, origin)
	t.admissionResult, t.nodeName = result, pod.Spec.NodeName
	t.Estimated = slices.ContainsFunc(result.injections, func(i operator.Injection) bool { return i.Estimated })
	return t
}

// compile makes the template of a pod that needs no admission.
func (c *Cluster) compile(pod *corev1.Pod, ownerSelector *metav1.LabelSelector, origin object.Origin) *Template {
	if pod.Spec.Priority == nil || pod.Spec.PreemptionPolicy == nil {
		pod.Spec.Priority = new(c.api.PriorityOf(pod))
		pod.Spec.PreemptionPolicy = new(c.api.PreemptionPolicyOf(pod))
	}
	claims := len(pod.Spec.ResourceClaims)
	if c.lacksDevices {
		pod.Spec.ResourceClaims = nil
	}
	t := &Template{
		Class:            c.sched.Compile(pod, ownerSelector),
		PreemptionPolicy: *pod.Spec.PreemptionPolicy,
		QOS:              pod.Status.QOSClass,
		Origin:           origin,
		usage:            c.lastUsage.Next(pod),
		gated:            len(pod.Spec.SchedulingGates) > 0,
		unmodelled:       c.unmodelledIn(pod),
		podGroup:         c.podGroupOf(pod),
		policies:         c.policies,
		failedAt:         -1,
	}
	c.lastUsage = t.usage
	t.unmodelled.devices = claims > len(t.Class.ResourceClaims())
	t.kubeletMayRefuse = pod.Spec.OS != nil || pod.Labels[corev1.LabelOSStable] != "" || !t.Class.Profile().RunsAllFilters()
	if t.QOS == "" {
		t.QOS = admission.QOS(pod)
	}
	for i := range pod.Spec.Volumes {
		t.ephemeral = t.ephemeral || pod.Spec.Volumes[i].Ephemeral != nil
	}
	return t
}

// asCreated strips what the API server ignores in a new pod.
func asCreated(source *corev1.Pod) corev1.Pod {
	pod := *source
	pod.Status = corev1.PodStatus{}
	pod.DeletionTimestamp = nil
	return pod
}
