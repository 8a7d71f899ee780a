package admission

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"stowage/internal/kube/object"
	"stowage/internal/sim/admission/validate"
)

// Usage is what one object costs a quota, with the facts that scopes match on.
// Replicas can share one.
type Usage struct {
	namespace string
	resource  string // such as "pods" or "deployments.apps"
	class     string // a pod's PriorityClass or a claim's VolumeAttributesClass

	// These are a pod's totals. Any other object is kept as other, and read when a quota asks.
	requests, limits corev1.ResourceList
	other            object.Value

	// The containers that must state what a quota limits.
	containers, initContainers []corev1.Container

	finished, terminating, bestEffort, crossNamespace bool

	// summed means that the totals come from several containers, and from nothing else.
	summed bool

	// bill is a cache, for one Server.
	bill *bill
}

// PodUsage returns the cost of an admitted or live pod. A finished one counts
// only towards count/pods.
func PodUsage(pod *corev1.Pod) Usage { return new(Usage).Next(pod) }

// Next is PodUsage, but shares the totals of the last pod if they are the same, as those of a workload's replicas are.
func (u *Usage) Next(pod *corev1.Pod) Usage {
	qos := pod.Status.QOSClass
	if qos == "" {
		qos = QOS(pod)
	}
	next := Usage{
		namespace:   pod.Namespace,
		resource:    podsResource,
		class:       pod.Spec.PriorityClassName,
		finished:    pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed,
		terminating: ptr.Deref(pod.Spec.ActiveDeadlineSeconds, -1) >= 0,
		bestEffort:  qos == corev1.PodQOSBestEffort,
		crossNamespace: anyTerm(pod.Spec.Affinity, func(term *corev1.PodAffinityTerm) bool {
			return len(term.Namespaces) > 0 || term.NamespaceSelector != nil
		}),
	}
	if !resourcehelper.IsPodLevelResourcesSet(pod) {
		next.containers, next.initContainers = pod.Spec.Containers, pod.Spec.InitContainers
	}
	next.summed = len(next.containers)+len(next.initContainers) > 1 && pod.Spec.Resources == nil && len(pod.Spec.Overhead) == 0
	if next.summed && u.summed &&
		object.SameResources(u.containers, next.containers) && object.SameResources(u.initContainers, next.initContainers) {
		next.requests, next.limits = u.requests, u.limits
	} else {
		next.requests, next.limits = Totals(pod)
	}
	return next
}

// Overdue returns the cost of the pod once it has outstayed its deletion, which is that of a finished one.
func (u Usage) Overdue() Usage {
	u.finished, u.bill = true, nil
	return u
}

// Totals returns what the function Totals did for the pod, at no further cost.
func (u *Usage) Totals() (requests, limits corev1.ResourceList) { return u.requests, u.limits }

// ObjectUsage returns the cost of an object of one of object.Kinds. Pass a new claim as
// Claim left it, so that it is charged to its default class.
func ObjectUsage(v object.Value) Usage {
	if pod, ok := v.(*corev1.Pod); ok {
		return PodUsage(pod)
	}
	u := Usage{namespace: v.GetNamespace(), other: v}
	_, u.resource = namesOf(v)
	if claim, ok := v.(*corev1.PersistentVolumeClaim); ok {
		u.class = ptr.Deref(claim.Spec.VolumeAttributesClassName, "")
	}
	return u
}

// objectAmount returns what an object other than a pod adds to one resource of a quota.
func (u *Usage) objectAmount(name corev1.ResourceName) resource.Quantity {
	counted, prefixed := strings.CutPrefix(string(name), "count/")
	if counted == u.resource && (prefixed || validate.IsObjectCount(name)) {
		return count(1)
	}
	switch v := u.other.(type) {
	case *corev1.PersistentVolumeClaim:
		return claimAmount(v, name)
	case *corev1.Service:
		return serviceAmount(&v.Spec, name)
	}
	return resource.Quantity{}
}

func claimAmount(claim *corev1.PersistentVolumeClaim, name corev1.ResourceName) resource.Quantity {
	class, inClass, byClass := strings.Cut(string(name), ".storageclass.storage.k8s.io/")
	if byClass && class == volume.GetPersistentVolumeClaimClass(claim) {
		name = corev1.ResourceName(inClass)
	}
	if name == corev1.ResourcePersistentVolumeClaims {
		return count(1)
	}
	if name != corev1.ResourceRequestsStorage {
		return resource.Quantity{}
	}
	size := claim.Spec.Resources.Requests[corev1.ResourceStorage]
	if allocated, set := claim.Status.AllocatedResources[corev1.ResourceStorage]; set && allocated.Cmp(size) > 0 {
		size = allocated
	}
	size.RoundUp(0)
	return size
}

func serviceAmount(spec *corev1.ServiceSpec, name corev1.ResourceName) resource.Quantity {
	balanced := spec.Type == corev1.ServiceTypeLoadBalancer
	if name == corev1.ResourceServicesLoadBalancers && balanced {
		return count(1)
	}
	if name != corev1.ResourceServicesNodePorts || !balanced && spec.Type != corev1.ServiceTypeNodePort {
		return resource.Quantity{}
	}
	var nodePorts int64
	for _, port := range spec.Ports {
		if !balanced || port.NodePort != 0 || ptr.Deref(spec.AllocateLoadBalancerNodePorts, true) {
			nodePorts++
		}
	}
	return count(nodePorts)
}

func count(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.DecimalSI) }

// podMetric says how to read one of a quota's resources off a pod.
type podMetric struct {
	source metricSource
	name   corev1.ResourceName // the key in requests or limits
}

type metricSource int

const (
	notPods metricSource = iota
	allPods
	unfinishedPods
	podRequests
	podLimits
)

// podMetricFor follows pkg/quota/v1/evaluator/core/pods.go. Limits on huge pages and
// extended resources are legal in a quota but count nothing.
func podMetricFor(quotaName corev1.ResourceName) podMetric {
	compute := func(name corev1.ResourceName) bool {
		return validate.IsCPUOrMemory(name) || name == corev1.ResourceEphemeralStorage
	}
	prefix, rest, _ := strings.Cut(string(quotaName), ".")
	switch name := corev1.ResourceName(rest); {
	case quotaName == "count/pods":
		return podMetric{source: allPods}
	case quotaName == corev1.ResourcePods:
		return podMetric{source: unfinishedPods}
	case compute(quotaName) || validate.IsHugePages(quotaName):
		return podMetric{podRequests, quotaName}
	case prefix == "requests" && (compute(name) || validate.IsHugePages(name) || validate.IsExtended(name)),
		prefix == "requests" && strings.HasPrefix(rest, resourcev1.ResourceDeviceClassPrefix):
		return podMetric{podRequests, name}
	case prefix == "limits" && compute(name):
		return podMetric{podLimits, name}
	}
	return podMetric{source: notPods}
}

// amount returns what u adds to one resource of a quota.
func (u *Usage) amount(e *quotaEntry) resource.Quantity {
	switch source := e.metric.source; {
	case u.resource == resourceClaimsResource && e.deviceClass != "":
		return claimedDevices(u.other.(*resourcev1.ResourceClaim), e)
	case u.resource != podsResource:
		return u.objectAmount(e.name)
	case source == notPods, u.finished && source != allPods:
		return resource.Quantity{}
	case source == podRequests:
		return u.requests[e.metric.name]
	case source == podLimits:
		return u.limits[e.metric.name]
	}
	return count(1)
}

// containersMissing returns the sorted names of the containers that leave out the value
// that m reads. Only CPU and memory have to be stated.
func (u *Usage) containersMissing(m podMetric) []string {
	if !validate.IsCPUOrMemory(m.name) {
		return nil
	}
	var names []string
	for _, containers := range [...][]corev1.Container{u.containers, u.initContainers} {
		for i := range containers {
			list := containers[i].Resources.Requests
			if m.source == podLimits {
				list = containers[i].Resources.Limits
			}
			if _, stated := list[m.name]; !stated {
				names = append(names, containers[i].Name)
			}
		}
	}
	slices.Sort(names)
	return names
}

func (u *Usage) inScope(scope corev1.ScopedResourceSelectorRequirement) bool {
	pod := u.resource == podsResource
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return pod && u.terminating
	case corev1.ResourceQuotaScopeNotTerminating:
		return pod && !u.terminating
	case corev1.ResourceQuotaScopeBestEffort:
		return pod && u.bestEffort
	case corev1.ResourceQuotaScopeNotBestEffort:
		return pod && !u.bestEffort
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return pod && u.crossNamespace
	case corev1.ResourceQuotaScopePriorityClass:
		return pod && u.classMatches(scope)
	case corev1.ResourceQuotaScopeVolumeAttributesClass:
		return u.resource == claimsResource && u.classMatches(scope)
	}
	return false
}

func (u *Usage) classMatches(scope corev1.ScopedResourceSelectorRequirement) bool {
	listed := u.class != "" && slices.Contains(scope.Values, u.class)
	switch scope.Operator {
	case corev1.ScopeSelectorOpIn:
		return listed
	case corev1.ScopeSelectorOpNotIn:
		return !listed
	case corev1.ScopeSelectorOpExists:
		return u.class != ""
	case corev1.ScopeSelectorOpDoesNotExist:
		return u.class == ""
	}
	return false
}
