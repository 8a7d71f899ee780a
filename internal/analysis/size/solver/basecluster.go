package solver

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stowage/internal/kube/object"
	"stowage/internal/platform/fleet"
	"stowage/internal/sim/cluster"
	"stowage/internal/sim/step"
)

// baseCluster holds the workloads and the nodes that stay. Each trial adds its own nodes to it.
type baseCluster struct {
	objects []object.Object
	// unboundPods are the live pods of the sized nodes, Pending again. They are grouped by owner, as an arrival order shuffles whole
	// workloads.
	unboundPods [][]object.Object
	options     cluster.Options
	steps       []Step
	// taintsGPUs keeps the pods that ask for no GPU off the sized nodes that have some.
	taintsGPUs bool
}

// sizedFromLabel names a new node's pool, for the pool's stand-in DaemonSets to select.
const sizedFromLabel = "stowage/sized-from"

// setBaseCluster keeps every node but those in sized, which has the pool of each node that is sized.
func (p *problem) setBaseCluster(sized map[string]*nodePool) {
	p.options = p.Options
	p.options.NewNodes, p.options.MayBeEmpty, p.options.Recycler = true, true, new(cluster.Recycler)
	stays := map[string]bool{}
	for n := range p.State.Nodes() {
		if node := n.Object(); sized[node.Name] == nil && !n.Dead() && !fleet.Added(node) {
			stays[node.Name] = true
			p.objects = append(p.objects, object.Object{Value: node, Origin: n.Origin()})
		}
	}
	ownerIndex := map[object.Ref]int{}
	standIns := map[standInKey]bool{}
	for _, o := range p.Objects {
		switch v := o.Value.(type) {
		case *corev1.Node:
		case *storagev1.CSINode:
			if stays[v.Name] {
				p.objects = append(p.objects, o)
			}
		case *corev1.Pod:
			owner, owned := object.ControllerOf(v)
			_, mirror := v.Annotations[corev1.MirrorPodAnnotationKey]
			switch {
			case !o.Live() || stays[v.Spec.NodeName]:
				p.objects = append(p.objects, o)
			case v.DeletionTimestamp != nil || v.Status.Phase == corev1.PodSucceeded || v.Status.Phase == corev1.PodFailed:
			case mirror || owner.Kind == "Node" || owner.Kind == "DaemonSet":
				p.addStandIn(v, o.Origin, sized[v.Spec.NodeName], standIns)
			default:
				if !owned {
					owner = o.Ref()
				}
				at, seen := ownerIndex[owner]
				if !seen {
					at = len(p.unboundPods)
					ownerIndex[owner] = at
					p.unboundPods = append(p.unboundPods, nil)
				}
				p.unboundPods[at] = append(p.unboundPods[at], object.Object{Value: unbound(v), Origin: o.Origin})
			}
		default:
			// The status of a live PDB or quota counts the pods where they were. Without a UID it is worked out again.
			if o.Live() && (o.Ref().Kind == "PodDisruptionBudget" || object.QuotaSpecOf(v) != nil) {
				o.Value, _ = v.DeepCopyObject().(object.Value)
				o.Value.SetUID("")
			}
			p.objects = append(p.objects, o)
		}
	}
	p.releaseClaims()
	for _, s := range p.Steps {
		if onWorkloads(s.Step) {
			files := slices.DeleteFunc(slices.Clone(s.Files), func(o object.Object) bool { return o.Ref().Kind == "Node" })
			p.steps = append(p.steps, Step{s.Step, files})
		}
	}
}

type standInKey struct{ namespace, name, pool string }

// addStandIn makes every node of a pool run a static pod, or a pod whose DaemonSet the input lacks. The pool may be nil.
func (p *problem) addStandIn(pod *corev1.Pod, origin object.Origin, pool *nodePool, added map[standInKey]bool) {
	if pool == nil {
		return
	}
	name := strings.TrimSuffix(pod.Name, "-"+pod.Spec.NodeName)
	if owner, _ := object.ControllerOf(pod); owner.Kind == "DaemonSet" {
		if _, known := p.State.Object(owner); known {
			return
		}
		name = owner.Name
	}
	key := standInKey{pod.Namespace, name, pool.name}
	if added[key] {
		return
	}
	added[key] = true
	pool.needsPoolLabel = true
	p.objects = append(p.objects, object.Object{Value: standInDaemonSet(pod, name, pool), Origin: origin})
}

// onWorkloads is false for a step on nodes, whose effect the pools already show.
func onWorkloads(s step.Step) bool {
	onNodes := func(t step.Target) bool { return t.Kind == "Node" }
	switch s := s.(type) {
	case step.Cordon, step.Taint, step.Drain, step.Fail:
		return false
	case step.Label:
		return !slices.ContainsFunc(s.Targets, onNodes)
	case step.Delete:
		return !slices.ContainsFunc(s.Targets, onNodes)
	}
	return true
}

func unbound(pod *corev1.Pod) *corev1.Pod {
	again := *pod
	again.Spec.NodeName = ""
	again.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: pod.Status.QOSClass}
	return &again
}

// standInDaemonSet runs a copy of a pod on every node of a pool.
func standInDaemonSet(pod *corev1.Pod, name string, pool *nodePool) *appsv1.DaemonSet {
	spec := pod.Spec
	spec.NodeName, spec.Affinity = "", nil
	spec.NodeSelector = map[string]string{sizedFromLabel: pool.token}
	spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	spec.PriorityClassName = fleet.NodeCritical
	spec.Priority, spec.PreemptionPolicy, spec.RuntimeClassName, spec.Overhead = nil, nil, nil, nil
	labels := map[string]string{sizedFromLabel: pool.token}
	return &appsv1.DaemonSet{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "DaemonSet"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: name + "-" + pool.token, UID: pod.UID,
			Annotations: map[string]string{object.SystemAnnotation: "true"},
		},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec},
		},
	}
}

// build settles the base cluster on some nodes. Arrival orders are numbered as in a plan: 0 is the order of the input.
// Every third sample changes only the seed, since the order of the input may be the one that is hard to fit.
func (s baseCluster) build(ctx context.Context, nodes []object.Object, order int, namespace string) (*cluster.Cluster, error) {
	options, pods := s.options, s.unboundPods
	options.Seed += uint64(order)
	if order > 0 && (order < firstSample || order%3 != 0) || options.Shuffle {
		options.Shuffle = true
		pods = slices.Clone(pods)
		rng := rand.New(rand.NewPCG(options.Seed, 0))
		rng.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	}
	if s.taintsGPUs {
		nodes = withGPUTaints(nodes)
	}
	c, err := cluster.New(ctx, slices.Concat(nodes, s.objects, slices.Concat(pods...)), options)
	if err != nil {
		return nil, err
	}
	for i, taken := range s.steps {
		if _, err := c.Do(ctx, taken.Step, taken.Files, namespace); err != nil {
			return nil, fmt.Errorf("a step cannot be taken on other nodes (number %d of those on workloads): %w", i+1, err)
		}
	}
	return c, nil
}
