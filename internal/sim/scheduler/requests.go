package scheduler

import (
	"encoding/binary"
	"maps"
	"slices"

	"stowage/internal/kube/object"
	"stowage/internal/kube/release"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// What NodeResourcesFit scoring counts for a container that states no request.
const (
	defaultMilliCPU = 100
	defaultMemory   = 200 << 20
)

// compute is an amount of CPU in millicores and of memory in bytes, indexed by
// the resources cpu and memory.
type compute [2]int64

// podRequests is what a pod asks of a node. Equal requests are one value, so that
// unrelated workloads share their resourceFit.
type podRequests struct {
	// amounts has every resource with a request above zero, and one pod slot.
	amounts []amount
	actual  compute
	// nonZero has defaults for missing requests, and is what a bound pod counts as in NodeResourcesFit scoring.
	// scored is the same while the pod is being placed, when upstream ignores pod-level requests.
	nonZero, scored compute
	fits            []*resourceFit
}

type amount struct {
	resource resourceID
	value    int64
}

type requestsKey struct {
	actual, nonZero, scored compute
	others                  string
}

func (d *podRequests) of(r resourceID) int64 {
	for _, a := range d.amounts {
		if a.resource == r {
			return a.value
		}
	}
	return 0
}

// lastRequests spares the live replicas of a workload, which come in a row, from each being summed.
type lastRequests struct {
	containers, initContainers []corev1.Container
	*podRequests
}

func (s *Scheduler) requestsFor(pod *corev1.Pod) *podRequests {
	spec, last := &pod.Spec, &s.lastRequests
	if len(spec.InitContainers) == 0 || spec.Resources != nil || spec.Overhead != nil || mayBeResizing(pod) {
		return s.internRequests(pod)
	}
	if !object.SameResources(spec.InitContainers, last.initContainers) || !object.SameResources(spec.Containers, last.containers) {
		*last = lastRequests{spec.Containers, spec.InitContainers, s.internRequests(pod)}
	}
	return last.podRequests
}

func (s *Scheduler) internRequests(pod *corev1.Pod) *podRequests {
	requests, nonZero, scored := requestsOf(s.release, pod)
	key := requestsKey{actual: computeOf(requests, compute{}), nonZero: nonZero, scored: scored}

	var others []amount
	if hasOthers(requests) {
		s.key = s.key[:0]
		for _, name := range slices.Sorted(maps.Keys(requests)) {
			id := s.resources.resource(name)
			value := measure(name, requests[name])
			if id > podSlots && value > 0 {
				others = append(others, amount{id, value})
				s.key = binary.AppendVarint(binary.AppendVarint(s.key, int64(id)), value)
			}
		}
		key.others = string(s.key)
	}

	d := s.requests[key]
	if d == nil {
		d = &podRequests{actual: key.actual, nonZero: nonZero, scored: scored, amounts: make([]amount, 0, 3+len(others))}
		for r, value := range key.actual {
			if value > 0 {
				d.amounts = append(d.amounts, amount{resourceID(r), value})
			}
		}
		d.amounts = append(append(d.amounts, amount{podSlots, 1}), others...)
		s.requests[key] = d
	}
	return d
}

func hasOthers(requests corev1.ResourceList) bool {
	count := len(requests)
	for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if _, ok := requests[name]; ok {
			count--
		}
	}
	return count > 0
}

// requestsOf follows framework/types.go and noderesources/resource_allocation.go.
func requestsOf(r release.Release, pod *corev1.Pod) (requests corev1.ResourceList, nonZero, scored compute) {
	spec := &pod.Spec
	resizing := mayBeResizing(pod)
	if len(spec.Containers) == 1 && len(spec.InitContainers) == 0 && spec.Resources == nil && spec.Overhead == nil && !resizing {
		requests = spec.Containers[0].Resources.Requests
		nonZero = computeOf(requests, compute{defaultMilliCPU, defaultMemory})
		return requests, nonZero, nonZero
	}

	// The library's options escape to the heap with the pod, so it gets a copy
	// and callers can keep theirs on the stack.
	whole := *pod
	if !r.Has(release.PodLevelResources) {
		whole.Spec.Resources = nil
	}
	bySum := resizing && r.Has(release.ResizedRequestsBySum)
	if resizing && r.Has(release.ResizedRequests) && !bySum {
		applyResize(r, &whole)
	}
	total := func(defaults corev1.ResourceList, skipPodLevel bool) corev1.ResourceList {
		return resourcehelper.PodRequests(&whole, resourcehelper.PodResourcesOptions{
			UseStatusResources: bySum, InPlacePodLevelResourcesVerticalScalingEnabled: bySum,
			NonMissingContainerRequests: defaults, SkipPodLevelResources: skipPodLevel,
		})
	}
	defaults := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(defaultMilliCPU, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(defaultMemory, resource.DecimalSI),
	}
	requests = total(nil, false)
	scored = computeOf(requests, compute{})
	if resizing || spec.Resources != nil || !statesCompute(spec.Containers) || !statesCompute(spec.InitContainers) {
		scored = computeOf(total(defaults, true), compute{})
	}
	if !r.Has(release.SidecarsInScores) {
		return requests, nonZeroWithSidecarsAsInit(&whole.Spec), scored
	}
	if !resourcehelper.IsPodLevelRequestsSet(&whole) {
		return requests, scored, scored
	}
	for name := range requests {
		delete(defaults, name)
	}
	return requests, computeOf(total(defaults, false), compute{}), scored
}

// statesCompute reports whether no container needs a default for scoring.
func statesCompute(containers []corev1.Container) bool {
	for i := range containers {
		_, hasCPU := containers[i].Resources.Requests[corev1.ResourceCPU]
		_, hasMemory := containers[i].Resources.Requests[corev1.ResourceMemory]
		if !hasCPU || !hasMemory {
			return false
		}
	}
	return true
}

// nonZeroWithSidecarsAsInit counts sidecars only while the pod starts, beside the init containers that follow them.
func nonZeroWithSidecarsAsInit(spec *corev1.PodSpec) (total compute) {
	defaults := compute{defaultMilliCPU, defaultMemory}
	for i := range spec.Containers {
		for r, value := range computeOf(spec.Containers[i].Resources.Requests, defaults) {
			total[r] += value
		}
	}
	sidecars := corev1.ResourceList{}
	for i := range spec.InitContainers {
		c := &spec.InitContainers[i]
		running := sidecars.DeepCopy()
		for name, quantity := range c.Resources.Requests {
			sum := running[name]
			sum.Add(quantity)
			running[name] = sum
		}
		if object.IsSidecar(c) {
			sidecars = running
		}
		for r, value := range computeOf(running, defaults) {
			total[r] = max(total[r], value)
		}
	}
	for r, value := range computeOf(spec.Overhead, compute{}) {
		total[r] += value
	}
	return total
}

func computeOf(list corev1.ResourceList, absent compute) compute {
	if q, ok := list[corev1.ResourceCPU]; ok {
		absent[cpu] = measure(corev1.ResourceCPU, q)
	}
	if q, ok := list[corev1.ResourceMemory]; ok {
		absent[memory] = measure(corev1.ResourceMemory, q)
	}
	return absent
}

// maxAmount is more than any node offers (4 PiB, or 4 trillion cores). Requests stop
// just above it and allocatable at it, so sums cannot wrap and nothing too
// large seems to fit.
const maxAmount = 1 << 52

// measure gives a quantity in the scheduler's unit, rounded up.
func measure(name corev1.ResourceName, q resource.Quantity) int64 {
	scale := resource.Scale(0)
	limit := float64(maxAmount)
	if name == corev1.ResourceCPU {
		scale = resource.Milli
		limit = maxAmount / 1000
	}
	if q.AsApproximateFloat64() > limit {
		return maxAmount + 1
	}
	return max(0, q.ScaledValue(scale))
}

// Quantity gives an amount in the scheduler's unit (millicores, bytes or a count) as a quantity.
func Quantity(name corev1.ResourceName, value int64) resource.Quantity {
	switch {
	case name == corev1.ResourceCPU:
		return *resource.NewMilliQuantity(value, resource.DecimalSI)
	case value%1024 == 0 && !IsExtended(name) && name != corev1.ResourcePods:
		return *resource.NewQuantity(value, resource.BinarySI)
	}
	return *resource.NewQuantity(value, resource.DecimalSI)
}
