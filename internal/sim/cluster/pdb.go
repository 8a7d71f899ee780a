package cluster

import (
	"maps"
	"slices"

	policyv1 "k8s.io/api/policy/v1"

	"stowage/internal/kube/object"
	"stowage/internal/sim/scheduler"
	"stowage/internal/sim/workload"
)

// pdbIndex is the disruption controller: it keeps each PodDisruptionBudget's
// status current as pods come and go.
type pdbIndex struct {
	sched *scheduler.Scheduler
	// anchored files each budget under one label that its pods have, or else the empty one.
	anchored map[pdbAnchor][]*pdbState
	// stale are those of which the scheduler has an old status. Only a preemption needs it.
	stale []*pdbState
}

type pdbAnchor struct{ namespace, key, value string }

type pdbState struct {
	scheduler.PDB
	object *policyv1.PodDisruptionBudget
	stale  bool
	// wereHealthy counts the pods that were healthy in the input.
	matching, healthy, wereHealthy int32
	// owners counts the matching pods by controller.
	owners []ownedPods
}

type ownedPods struct {
	ctl  *controller
	pods int32
}

func (b *pdbState) addOwned(ctl *controller, pods int32) {
	at := slices.IndexFunc(b.owners, func(o ownedPods) bool { return o.ctl == ctl })
	switch {
	case at < 0 && pods != 0:
		b.owners = append(b.owners, ownedPods{ctl, pods})
	case at < 0:
	case b.owners[at].pods == -pods:
		b.owners = slices.Delete(b.owners, at, at+1)
	default:
		b.owners[at].pods += pods
	}
}

// pdbMatches is the budgets that select a template's pods.
type pdbMatches struct {
	index *pdbIndex
	pdbs  []*pdbState
}

func (c *Cluster) dropPDBIndex() {
	c.pdbs = nil
	c.onUndo(func() { c.pdbs = nil })
}

// IndexBudgets indexes the PDBs. Call it before a series of rehearsals, so that they share the index.
func (c *Cluster) IndexBudgets() {
	if c.pdbs != nil {
		return
	}
	x := &pdbIndex{sched: c.sched, anchored: map[pdbAnchor][]*pdbState{}}
	for o := range c.Objects("PodDisruptionBudget") {
		pdb := as[*policyv1.PodDisruptionBudget](o.Value)
		if pdb.Spec.Selector == nil {
			continue
		}
		anchor := pdbAnchor{namespace: pdb.Namespace}
		if labels := pdb.Spec.Selector.MatchLabels; len(labels) > 0 {
			anchor.key = slices.Min(slices.Collect(maps.Keys(labels)))
			anchor.value = labels[anchor.key]
		}
		x.anchored[anchor] = append(x.anchored[anchor], &pdbState{object: pdb})
	}
	for _, p := range c.pods {
		if p.wasHealthy {
			for _, b := range x.covering(p) {
				b.wereHealthy++
			}
		}
	}
	for _, p := range c.pods {
		x.count(p, 1)
	}
	c.pdbs = x
}

func (x *pdbIndex) covering(p *Pod) []*pdbState {
	t := p.Template
	if t.pdbs != nil && t.pdbs.index == x {
		return t.pdbs.pdbs
	}
	if t.pdbs == nil && len(x.anchored) == 0 {
		return nil
	}
	t.pdbs = &pdbMatches{index: x}
	labels := t.Class.Labels()
	var forPreemption []*scheduler.PDB
	consider := func(key, value string) {
		for _, b := range x.anchored[pdbAnchor{t.Class.Namespace(), key, value}] {
			selector := b.object.Spec.Selector
			if !scheduler.Selects(selector, labels) {
				continue
			}
			t.pdbs.pdbs = append(t.pdbs.pdbs, b)
			// Preemption overlooks empty selectors, pods without labels, and evictions under way.
			_, disrupted := b.object.Status.DisruptedPods[p.Name]
			if len(labels) > 0 && len(selector.MatchLabels)+len(selector.MatchExpressions) > 0 && !disrupted {
				forPreemption = append(forPreemption, &b.PDB)
			}
		}
	}
	consider("", "")
	for key, value := range labels {
		consider(key, value)
	}
	x.sched.SetPDBs(t.Class, forPreemption)
	return t.pdbs.pdbs
}

// count adds a pod to its budgets, or with sign -1 takes it out; 0 only refreshes them. A nil index counts nothing.
func (x *pdbIndex) count(p *Pod, sign int32) {
	if x == nil || !p.Status.active() {
		return
	}
	for _, b := range x.covering(p) {
		b.matching += sign
		if p.healthy() {
			b.healthy += sign
		}
		if p.controller != nil {
			b.addOwned(p.controller, sign)
		}
		if !b.stale {
			b.stale, x.stale = true, append(x.stale, b)
		}
	}
}

// findVictims gives the node where preemption can make room for a pod and the pods that must leave it, or nil.
func (c *Cluster) findVictims(p *scheduler.Pod) (*scheduler.Node, []*scheduler.Pod) {
	if !c.sched.MayPreempt(p.Class) {
		return nil, nil
	}
	c.IndexBudgets()
	for _, b := range c.pdbs.stale {
		b.stale = false
		c.sched.SetAllowed(&b.PDB, b.allowed())
	}
	c.pdbs.stale = c.pdbs.stale[:0]
	return c.sched.Preempt(p)
}

// DisruptionsAllowed gives what a PodDisruptionBudget's status would say now.
func (c *Cluster) DisruptionsAllowed(ref object.Ref) int32 {
	c.IndexBudgets()
	for _, pdbs := range c.pdbs.anchored {
		for _, b := range pdbs {
			if b.object.Namespace == ref.Namespace && b.object.Name == ref.Name {
				return b.allowed()
			}
		}
	}
	return 0
}

// KeepsBudgets reports whether the budgets that select a pod have the healthy pods that they need, and whether it has any.
func (c *Cluster) KeepsBudgets(p *Pod) (kept, has bool) {
	c.IndexBudgets()
	pdbs := c.pdbs.covering(p)
	return !slices.ContainsFunc(pdbs, func(b *pdbState) bool { return b.slack() < 0 }), len(pdbs) > 0
}

// unscalable reports whether a built-in kind has no scale subresource. The disruption
// controller fails on its pods, and then allows nothing.
func unscalable(kind string) bool {
	return !slices.Contains(object.ScalableKinds, kind) && slices.Contains(object.WorkloadKinds, kind)
}

func (b *pdbState) ref() object.Ref {
	return object.Ref{Kind: "PodDisruptionBudget", Namespace: b.object.Namespace, Name: b.object.Name}
}

// totalHealthy also counts the pods that a live status knows and the input leaves out.
func (b *pdbState) totalHealthy() int32 {
	if b.object.UID == "" {
		return b.healthy
	}
	return b.healthy + max(0, b.object.Status.CurrentHealthy-b.wereHealthy)
}

func (b *pdbState) allowed() int32 { return max(0, b.slack()) }

// slack gives the number of healthy pods above what the budget needs. It is negative below that.
func (b *pdbState) slack() int32 {
	var expected int32
	given := b.object.UID != ""
	for _, owner := range b.owners {
		switch ctl, pods := owner.ctl, owner.pods; {
		case ctl.unscalable && workload.NeedsScale(&b.object.Spec):
			return 0
		case ctl.workload == nil || ctl.workload.PerNode:
			expected += pods
		default:
			expected, given = expected+ctl.replicas, given && ctl.asRead
		}
	}
	// A live status also knows the pods that the input leaves out, so it stands, moved by what happened since.
	if status := &b.object.Status; given {
		slack := status.DisruptionsAllowed
		if slack == 0 {
			slack = min(0, status.CurrentHealthy-status.DesiredHealthy)
		}
		return slack + b.healthy - b.wereHealthy
	}
	return workload.DisruptionsAllowed(&b.object.Spec, b.matching, expected, b.healthy)
}
