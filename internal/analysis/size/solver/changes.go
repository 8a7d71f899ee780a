package solver

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stowage/internal/kube/object"
	"stowage/internal/sim/cluster"
	"stowage/internal/sim/scheduler"
	"stowage/internal/text/words"
)

// schedulerChanges keep the scheduler from spreading small pods over the nodes that other pods need.
// Each gives the changed cluster and the advice to print, or nil if it does not apply.
var schedulerChanges = []func(*problem, mix) (*baseCluster, string){
	(*problem).withGPUTaint, (*problem).withMostAllocated, (*problem).withPriorityClass,
}

// withGPUTaint keeps the pods that need no GPU off the nodes that have some, if they can go there today and elsewhere too.
func (p *problem) withGPUTaint(best mix) (*baseCluster, string) {
	gpu := slices.IndexFunc(p.resources, object.IsGPU)
	if gpu < 0 {
		return nil, ""
	}
	intrudes := func(class *podClass) bool {
		return class.needs[gpu] == 0 &&
			slices.ContainsFunc(best, func(set nodeSet) bool { return set.total[gpu] > 0 && class.fitting.Has(set.id) })
	}
	if !slices.ContainsFunc(p.classes, intrudes) {
		return nil, ""
	}
	base := p.baseCluster
	base.taintsGPUs = true
	toleration := corev1.Toleration{Key: string(p.resources[gpu]), Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}
	tolerate := func(o object.Object, spec *corev1.PodSpec) bool {
		asks := slices.ContainsFunc(slices.Concat(spec.Containers, spec.InitContainers), func(c corev1.Container) bool {
			return scheduler.Measure(p.resources[gpu], c.Resources.Limits) > 0
		})
		spec.Tolerations = append(spec.Tolerations, toleration)
		return asks || o.Ref().Kind == "DaemonSet"
	}
	base.objects = withPodSpecs(base.objects, tolerate)
	base.unboundPods = slices.Clone(base.unboundPods)
	for i, pods := range base.unboundPods {
		base.unboundPods[i] = withPodSpecs(pods, tolerate)
	}
	return &base, fmt.Sprintf("Pods that need no GPU take the CPU and memory that GPUs need. Taint the GPU nodes with `%s:NoSchedule`, "+
		"and have DaemonSets and the pods that ask for a GPU tolerate it.", toleration.Key)
}

// withGPUTaints gives a copy of the objects in which each node has a taint for each kind of GPU that it has.
func withGPUTaints(objects []object.Object) []object.Object {
	objects = slices.Clone(objects)
	for i, o := range objects {
		if node, ok := o.Value.(*corev1.Node); ok {
			tainted := *node
			for _, name := range slices.Sorted(maps.Keys(node.Status.Allocatable)) {
				taint := corev1.Taint{Key: string(name), Effect: corev1.TaintEffectNoSchedule}
				if object.IsGPU(name) && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
					tainted.Spec.Taints = append(slices.Clip(tainted.Spec.Taints), taint)
				}
			}
			objects[i].Value = &tainted
		}
	}
	return objects
}

// withPodSpecs gives a copy of the objects, with the edits to pods and pod templates for which edit reports true.
func withPodSpecs(objects []object.Object, edit func(object.Object, *corev1.PodSpec) bool) []object.Object {
	objects = slices.Clone(objects)
	for i, o := range objects {
		edited, _ := o.Value.DeepCopyObject().(object.Value)
		var spec *corev1.PodSpec
		if pod, isPod := edited.(*corev1.Pod); isPod {
			spec = &pod.Spec
		} else if template := object.TemplateOf(edited); template != nil {
			spec = &template.Spec
		}
		if spec != nil && edit(o, spec) {
			objects[i].Value = edited
		}
	}
	return objects
}

// withMostAllocated has the scheduler pack nodes, if it spreads pods today.
func (p *problem) withMostAllocated(mix) (*baseCluster, string) {
	base := p.baseCluster
	base.options.Profiles, base.options.Recycler = slices.Clone(base.options.Profiles), new(cluster.Recycler)
	if base.options.Profiles[0].Strategy != scheduler.LeastAllocated {
		return nil, ""
	}
	for i, profile := range base.options.Profiles {
		packing := *profile
		packing.Strategy = scheduler.MostAllocated
		base.options.Profiles[i] = &packing
	}
	return &base, "The scheduler spreads small pods over nodes that others need. Have it pack them: " +
		"a scheduler profile whose NodeResourcesFit has `scoringStrategy: {type: MostAllocated}`. On a managed control plane that may " +
		"take a second scheduler."
}

// hardToPlace gives the workloads whose pods need a large part of a node, or can use few of the nodes.
// If all are like that it leaves out the smallest, since raising every priority changes nothing.
func (p *problem) hardToPlace(m mix) map[object.Ref]bool {
	const largeShareOfNode, smallShareOfNodes = 0.25, 0.5
	hard := map[object.Ref]bool{}
	anyEasy := false
	shares := map[object.Ref]float64{}
	for _, class := range p.classes {
		usableNodes, shareOfNode := 0.0, 0.0
		for _, set := range m {
			if class.fitting.Has(set.id) {
				usableNodes += float64(set.count())
				shareOfNode = max(shareOfNode, 1/podsThatFit(class.needs, set.free))
			}
		}
		shares[class.subject] = max(shares[class.subject], shareOfNode)
		if shareOfNode >= largeShareOfNode || usableNodes <= smallShareOfNodes*float64(m.nodes()) {
			hard[class.subject] = true
		} else {
			anyEasy = true
		}
	}
	if !anyEasy && len(shares) > 0 {
		least := slices.Min(slices.Collect(maps.Values(shares)))
		maps.DeleteFunc(hard, func(subject object.Ref, _ bool) bool { return shares[subject] == least })
	}
	return hard
}

// withPriorityClass has the workloads that are hard to place scheduled first.
func (p *problem) withPriorityClass(best mix) (*baseCluster, string) {
	const name = "stowage-first"
	hard := p.hardToPlace(best)
	base := p.baseCluster
	raised := map[object.Ref]bool{}
	base.objects = withPodSpecs(base.objects, func(o object.Object, spec *corev1.PodSpec) bool {
		if !hard[o.Ref()] || o.Live() || spec.PriorityClassName != "" {
			return false
		}
		spec.PriorityClassName, raised[o.Ref()] = name, true
		return true
	})
	if len(raised) == 0 {
		return nil, ""
	}
	base.objects = append(base.objects, object.Object{Value: &schedulingv1.PriorityClass{
		TypeMeta:   metav1.TypeMeta{APIVersion: "scheduling.k8s.io/v1", Kind: "PriorityClass"},
		ObjectMeta: metav1.ObjectMeta{Name: name}, Value: 1000,
	}})
	return &base, fmt.Sprintf("Small pods that come first take the room that others need. Give %s a PriorityClass of 1000: "+
		"they are the hardest to place, by their share of a node or by the nodes that they can use.", words.Few(namesIn(raised)))
}
