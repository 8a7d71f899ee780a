package drill

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"stowage/internal/analysis/fix"
	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/platform/fleet"
	"stowage/internal/result"
	"stowage/internal/sim/cluster"
)

// This file has the cures for a workload that goes down as a whole.

// outageChanges gives the changes that might keep a pod of the workload ready.
func (r *run) outageChanges(p problem, owner object.Object) []fix.ObjectChange {
	selector := selectorOf(owner.Value)
	if selector == nil || object.Made(owner.Value) {
		return nil
	}
	change := func(before, after string, do func(*fix.Recorder) error) fix.ObjectChange {
		return fix.ObjectChange{Before: before, After: after, Cost: fix.Setting, Object: p.subject, Do: do}
	}
	ref := owner.Ref()
	// A disk that one node attaches, or a strategy of Recreate, says that two pods are not meant to run at once.
	sharesDisk := ref.Kind == "Deployment" && singleNodeClaim(r.state, p.pod) != ""
	switch {
	case sharesDisk, p.kind == cause.OnlyReplica && (recreates(owner.Value) || len(p.pod.Template.Class.Claims()) > 0):
		return nil
	case p.kind == cause.AllDown && r.Kind == result.DrillRollout:
		return []fix.ObjectChange{change("set a rolling update with `maxUnavailable: 1` in ", "", amendWorkload(ref, allowOneUnavailable))}
	}

	var changes []fix.ObjectChange
	if _, has := r.state.KeepsBudgets(p.pod); !has && p.kind == cause.AllDown && r.Kind == result.DrillUpgrade {
		changes = append(changes, change("add a PodDisruptionBudget with `maxUnavailable: 1` for ", "", addBudget(owner, selector)))
	}
	for _, key := range r.spreadKeys() {
		over := domainNames[key]
		if p.kind == cause.AllDown {
			changes = append(changes, change("spread the replicas of ", " over "+over, spread(ref, key, 0)))
			continue
		}
		// A StatefulSet holds with a majority, which two cannot spare.
		replicas := int32(2)
		if ref.Kind == "StatefulSet" {
			replicas = 3
		}
		more := change(fmt.Sprintf("run %d replicas of ", replicas), ", spread over "+over, spread(ref, key, replicas))
		more.Cost = fix.Adjustment
		if keepsState(p.pod) {
			more.After, more.Cost = more.After+ifReplicates, fix.Concession
		}
		changes = append(changes, more)
	}
	return changes
}

// replicate gives a StatefulSet a majority that outlives a zone, or a node if there is only one zone.
func (r *run) replicate(p problem, owner object.Object) []fix.ObjectChange {
	ref := owner.Ref()
	if ref.Kind != "StatefulSet" || object.Made(owner.Value) {
		return nil
	}
	key := r.spreadKeys()[0]
	if r.state.Replicas(ref) >= 3 {
		if r.Kind != result.DrillZone {
			return nil
		}
		return []fix.ObjectChange{{
			Before: "spread ", After: " over zones, and rebuild on a new volume each replica that has to move",
			Cost: fix.Concession, Object: p.subject, Do: r.rebalance(ref),
		}}
	}
	return []fix.ObjectChange{{
		Before: "run 3 replicas of ", After: ", spread over " + domainNames[key] + ifReplicates,
		Cost: fix.Concession, Object: p.subject, Do: spread(ref, key, 3),
	}}
}

var domainNames = map[string]string{corev1.LabelTopologyZone: "zones", corev1.LabelHostname: "nodes"}

// spreadKeys gives the keys that replicas can be spread over, the widest first.
func (d *Drill) spreadKeys() []string {
	if len(d.zones) > 1 {
		return []string{corev1.LabelTopologyZone, corev1.LabelHostname}
	}
	return []string{corev1.LabelHostname}
}

func selectorOf(v object.Value) *metav1.LabelSelector {
	switch v := v.(type) {
	case *appsv1.Deployment:
		return v.Spec.Selector
	case *appsv1.StatefulSet:
		return v.Spec.Selector
	}
	return nil
}

func recreates(v object.Value) bool {
	d, ok := v.(*appsv1.Deployment)
	return ok && d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
}

// rebalance spreads a StatefulSet whose volumes hold too many of its pods in one zone.
func (d *Drill) rebalance(ref object.Ref) func(*fix.Recorder) error {
	return func(r *fix.Recorder) error {
		if err := addSpread(r, ref, corev1.LabelTopologyZone, 0); err != nil {
			return err
		}
		pods := slices.Clone(r.Cluster.PodsOf(ref))
		most, inZone := (len(pods)-1)/len(d.zones)+1, map[string]int{}
		for _, p := range pods {
			n := r.Cluster.Node(p.NodeName)
			if n == nil {
				continue
			}
			zone := fleet.ZoneOf(n.Object())
			if inZone[zone]++; inZone[zone] > most {
				r.Cluster.Delete(object.Ref{Kind: "Pod", Namespace: ref.Namespace, Name: p.Name})
				for _, claim := range p.Template.Class.Claims() {
					r.Cluster.Delete(object.Ref{Kind: "PersistentVolumeClaim", Namespace: ref.Namespace, Name: claim})
				}
			}
		}
		return nil
	}
}

// spread rolls out addSpread.
func spread(ref object.Ref, key string, replicas int32) func(*fix.Recorder) error {
	return func(r *fix.Recorder) error {
		if err := addSpread(r, ref, key, replicas); err != nil {
			return err
		}
		r.Cluster.Restart(ref)
		if replicas == 0 {
			return nil
		}
		return resize(r, ref, replicas)
	}
}

// addSpread writes a hard spread that neither a dead domain nor an old revision holds back. replicas, unless 0, is the new number.
func addSpread(r *fix.Recorder, ref object.Ref, key string, replicas int32) error {
	scaler := r.Cluster.HPA(ref)
	return amendWorkload(ref, func(m *fix.Manifest) {
		constraint := corev1.TopologySpreadConstraint{
			MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selectorOf(m.Value),
			NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor),
		}
		switch v := m.Value.(type) {
		case *appsv1.Deployment:
			constraint.MatchLabelKeys = []string{appsv1.DefaultDeploymentUniqueLabelKey}
			if replicas > 0 && scaler == nil {
				v.Spec.Replicas = &replicas
			}
		case *appsv1.StatefulSet:
			if replicas > 0 && scaler == nil {
				v.Spec.Replicas = &replicas
			}
		}
		sameKey := func(c corev1.TopologySpreadConstraint) bool { return c.TopologyKey == key }
		m.Spec.TopologySpreadConstraints = append(slices.DeleteFunc(m.Spec.TopologySpreadConstraints, sameKey), constraint)
	})(r)
}

// resize sets the replicas of a workload, and the minimum of its HPA if it has one.
func resize(r *fix.Recorder, ref object.Ref, replicas int32) error {
	if scaler := r.Cluster.HPA(ref); scaler != nil {
		hpa := object.Object{Value: scaler}.Ref()
		err := fix.Update(r, hpa, func(edited *autoscalingv2.HorizontalPodAutoscaler) {
			edited.Spec.MinReplicas, edited.Spec.MaxReplicas = &replicas, max(replicas, edited.Spec.MaxReplicas)
		})
		if err != nil {
			return err
		}
	}
	r.Cluster.Resize(ref, replicas)
	return nil
}

func addBudget(owner object.Object, selector *metav1.LabelSelector) func(*fix.Recorder) error {
	return func(r *fix.Recorder) error {
		return r.Apply(object.Object{Origin: owner.Origin, Value: &policyv1.PodDisruptionBudget{
			TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"},
			ObjectMeta: metav1.ObjectMeta{Name: owner.Value.GetName(), Namespace: owner.Value.GetNamespace()},
			Spec:       policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(1)), Selector: selector},
		}})
	}
}

// stillTogether counts the workloads whose ready pods all share a node, or a zone if that is what is lost.
// A change that only moves them together out of the scenario's way is no fix.
func stillTogether(c *cluster.Cluster, kind result.DrillKind, subjects []object.Ref) (count int) {
	if kind != result.DrillNode && kind != result.DrillDrain && kind != result.DrillZone {
		return 0
	}
	for _, subject := range subjects {
		domains := map[string]bool{}
		for _, p := range c.PodsOf(subject) {
			switch n := c.Node(p.NodeName); {
			case !p.Ready() || n == nil:
			case kind == result.DrillZone:
				domains[fleet.ZoneOf(n.Object())] = true
			default:
				domains[p.NodeName] = true
			}
		}
		if len(domains) == 1 {
			count++
		}
	}
	return count
}
