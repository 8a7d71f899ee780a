package cluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/utils/ptr"

	"stowage/internal/kube/object"
	"stowage/internal/platform/fleet"
)

// This file serves the autoscalers when they remove nodes.

// PodBudget is a PodDisruptionBudget that selects a pod.
type PodBudget struct {
	Ref object.Ref
	// Spent means that it allows no disruption, and Excused that its policy lets this pod go all the same, as it is not ready.
	Spent, Excused bool
}

// BudgetsOf gives the budgets that select a pod, by name.
func (c *Cluster) BudgetsOf(p *Pod) []PodBudget {
	c.IndexBudgets()
	var all []PodBudget
	for _, b := range c.pdbs.covering(p) {
		lenient := ptr.Deref(b.object.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow
		all = append(all, PodBudget{Ref: b.ref(), Spent: b.allowed() < 1, Excused: lenient && !p.healthy()})
	}
	slices.SortFunc(all, func(a, b PodBudget) int { return cmp.Compare(a.Ref.Name, b.Ref.Name) })
	return all
}

// Static reports whether the pod is a kubelet's own.
func (p *Pod) Static() bool { return p.Template.static }

// Terminating reports whether the pod is being deleted.
func (p *Pod) Terminating() bool { return p.Template.terminating }

// NotReady reports whether the node's Ready condition is false or unknown.
func (n *Node) NotReady() bool { return notReady(n.Object()) }

// Unbind makes a running pod Pending, and does not queue it for the scheduler. It is for rehearsals.
func (c *Cluster) Unbind(p *Pod) { c.transition(p, state{Template: p.Template, Status: Pending}) }

// Relieved gives the nodes on which a step has left less of some resource requested, or fewer pods.
func (c *Cluster) Relieved(change Change) map[*Node]bool {
	type use struct {
		node     *Node
		resource corev1.ResourceName
	}
	if !slices.ContainsFunc(change.Pods, func(p PodChange) bool { return p.Before == Running }) {
		return nil
	}
	grown := map[use]int64{}
	for _, p := range change.Pods {
		n, sign := c.nodes[p.Node], int64(1)
		if p.Before == Running {
			sign = -1
		}
		if n == nil || n.dead || p.Before != Running && p.After != Running {
			continue
		}
		grown[use{n, corev1.ResourcePods}] += sign
		for _, request := range c.Requests(p.Pod) {
			grown[use{n, request.Resource}] += sign * request.Amount
		}
	}
	relieved := map[*Node]bool{}
	for u, amount := range grown {
		if amount < 0 {
			relieved[u.node] = true
		}
	}
	return relieved
}

// ObjectCount gives the number of objects that there have ever been, pods aside.
func (c *Cluster) ObjectCount() int { return len(c.order) }

// NodesSince gives the nodes that were added after an ObjectCount and still exist.
func (c *Cluster) NodesSince(count int) []*Node {
	var nodes []*Node
	for _, e := range c.order[count:] {
		if !e.deleted && e.ref.Kind == "Node" {
			nodes = append(nodes, c.nodes[e.ref.Name])
		}
	}
	return nodes
}

// Platform gives the platform that the cluster runs on.
func (c *Cluster) Platform() fleet.Platform { return c.options.Platform }
