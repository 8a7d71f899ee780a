package drill

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"stowage/internal/analysis/fix"
	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/result"
	"stowage/internal/sim/cluster"
)

// deleteDeadNodes changes how the scenario is played rather than the cluster, so the goal looks for its key.
var deleteDeadNodes = fix.Change{
	Text: "have the Node of a dead machine deleted, as clouds do (`--node-deleted`)",
	Cost: fix.Setting,
	Key:  "node-deleted",
}

// propose gives the candidates that might help a scenario which is still lost with the trial's changes.
func propose(trial fix.Trial[replay]) []fix.Candidate {
	r, problems := trial.Outcome.run, trial.Outcome.problems
	if len(problems) > 0 && problems[0].kind == cause.NoQuorum {
		return r.controlPlaneCandidates()
	}
	var changes []fix.ObjectChange
	for _, t := range problems {
		for _, c := range r.objectChanges(t, problems) {
			c.Workload = t.subject
			changes = append(changes, c)
		}
	}
	var candidates []fix.Candidate
	for _, c := range fix.Batch(changes, named) {
		candidates = append(candidates, fix.Fixed(c))
	}
	candidates = append(candidates, r.deadNodeCandidates(problems)...)
	return slices.Concat(r.haltCandidates(), candidates, r.quotaCandidates(problems), r.nodeCandidates(problems, trial.Changes))
}

func (r *run) deadNodeCandidates(problems []problem) []fix.Candidate {
	held := slices.ContainsFunc(problems, func(t problem) bool { return t.kind <= cause.ToleratesDeadNode })
	if !held || r.deleted || r.died == nil || r.Kind == result.DrillZone {
		return nil
	}
	return []fix.Candidate{fix.Fixed(deleteDeadNodes)}
}

// proposeFree has a priority in place of the candidates that buy something, or give up a safeguard.
func (o *Rehearsal) proposeFree(trial fix.Trial[replay]) []fix.Candidate {
	candidates := slices.DeleteFunc(propose(trial), func(c fix.Candidate) bool {
		cost := fix.TotalCost(c.Changes(1))
		return cost == fix.Capacity || cost == fix.LastResort
	})
	r := trial.Outcome
	var changes []fix.ObjectChange
	for _, t := range r.problems {
		// A priority that only passes the lack of room on to other pods is no cure.
		wasCulprit := slices.Contains(o.Culprits, result.Culprit{Object: result.NameOf(t.subject), Namespace: t.subject.Namespace})
		if !wasCulprit || !t.blocker().LacksRoom() || t.pod.Workload() == nil || r.baseline(t.subject).system {
			continue
		}
		if owner, found := r.state.Object(*t.pod.Workload()); found && !object.Made(owner.Value) {
			changes = append(changes, raisePriority(t, owner.Ref()))
		}
	}
	for _, c := range fix.Batch(changes, named) {
		candidates = append(candidates, fix.Fixed(c))
	}
	return candidates
}

// objectChanges gives the changes to manifests that might end one problem of all.
func (r *run) objectChanges(t problem, all []problem) []fix.ObjectChange {
	if t.pod == nil || t.kind == cause.DoNotDisrupt {
		return nil
	}
	// owner is the zero Object for a bare pod, and for an owner that the input only names.
	var owner object.Object
	if ref := t.pod.Workload(); ref != nil {
		owner, _ = r.state.Object(*ref)
	}

	var changes []fix.ObjectChange
	// A PDB that only waits for a replacement pod is not at fault.
	lacksPods := func(other problem) bool {
		return other.subject == t.subject && other.kind > cause.DrainHeld && !other.isOutage()
	}
	switch {
	case t.kind == cause.BarePodLost:
		changes = append(changes, runUnderDeployment(t.subject))
	case t.kind == cause.DrainHeld && !slices.ContainsFunc(all, lacksPods):
		changes = r.pdbChanges(t, owner)
	case t.isOutage():
		changes = r.outageChanges(t, owner)
	case owner.Value != nil && !r.baseline(t.subject).system:
		for _, c := range r.workloadEdits(t, owner) {
			amend := amendWorkload(owner.Ref(), c.Edit)
			changes = append(changes, fix.ObjectChange{Before: c.Text + " in ", Cost: c.Cost, Object: t.subject, Do: amend})
		}
	}
	heldByVolume := t.filter.Reason == cause.VolumeAffinityMismatch || t.filter.Reason == cause.VolumeZoneMismatch
	if (heldByVolume || t.kind == cause.WaitsOnDeadNode) && owner.Value != nil {
		changes = append(changes, r.replicate(t, owner)...)
	}
	if heldByVolume {
		changes = append(changes, useRegionalStorage(t.subject))
	}
	return changes
}

func runUnderDeployment(pod object.Ref) fix.ObjectChange {
	return fix.ObjectChange{Before: "run ", After: " under a Deployment", Cost: fix.Setting, Object: pod, Do: func(r *fix.Recorder) error {
		r.Cluster.Adopt(r.Cluster.Pod(pod))
		return nil
	}}
}

// pdbChanges gives the ways past the PDBs that hold a drain.
func (r *run) pdbChanges(t problem, owner object.Object) []fix.ObjectChange {
	var changes []fix.ObjectChange
	pdb, overlapping := t.eviction.Budgets[0], t.eviction.Budgets[1:]
	if len(overlapping) > 0 {
		// An operator would make its own PDB again, so that is the one to keep.
		kept := max(0, slices.IndexFunc(t.eviction.Budgets, func(ref object.Ref) bool {
			_, _, operated := r.state.BudgetFix(ref)
			return operated
		}))
		for i, ref := range t.eviction.Budgets {
			if i != kept {
				changes = append(changes, fix.DeleteOverlappingPDB(ref))
			}
		}
		return changes
	}
	resource, setting, operated := r.state.BudgetFix(pdb)
	if !operated && r.baseline(t.subject).stuck == 0 && !t.pod.Ready() && t.pod.Status == cluster.Running {
		changes = append(changes, fix.AllowUnhealthyEviction(pdb))
	}
	cost := fix.Setting
	if _, scalable := object.Scaled(owner.Value, 2); scalable && r.state.Replicas(owner.Ref()) == 1 {
		// Letting the only replica go means downtime.
		cost = fix.Concession
		second := runTwoReplicas(t.subject, owner.Ref())
		// An operator sets replication up itself.
		if keepsState(t.pod) && !object.Made(owner.Value) {
			second.After = ifReplicates
		}
		changes = append(changes, second)
	}
	switch {
	case !operated:
		changes = append(changes, fix.AllowOneDisruption(pdb, cost), fix.DeletePDB(pdb))
	case setting != "":
		changes = append(changes, fix.AllowOneDisruptionBy(setting, resource, pdb, cost))
	}
	return changes
}

func runTwoReplicas(subject, owner object.Ref) fix.ObjectChange {
	return fix.ObjectChange{Before: "run 2 replicas of ", Cost: fix.Capacity, Object: subject, Do: func(r *fix.Recorder) error {
		if before, _ := r.Cluster.Object(owner); r.Cluster.HPA(owner) == nil {
			after, _ := object.Scaled(before.Value, 2)
			r.Edits = append(r.Edits, fix.Edit{Before: before, After: after})
		}
		return resize(r, owner, 2)
	}}
}

// useRegionalStorage unties a workload's volumes from their zone or node.
func useRegionalStorage(subject object.Ref) fix.ObjectChange {
	return fix.ObjectChange{
		Before: "give ", After: " storage that every node can reach, such as a regional disk", Cost: fix.Concession, Object: subject,
		Do: func(r *fix.Recorder) error {
			for _, p := range r.Cluster.PodsOf(subject) {
				untieVolumes(r.Cluster, p)
			}
			return nil
		},
	}
}

func untieVolumes(c *cluster.Cluster, p *cluster.Pod) {
	for _, name := range p.Template.Class.Claims() {
		o, _ := c.Object(object.Ref{Kind: "PersistentVolumeClaim", Namespace: p.Namespace(), Name: name})
		claim, found := o.Value.(*corev1.PersistentVolumeClaim)
		if !found {
			continue
		}
		o, found = c.Object(object.Ref{Kind: "PersistentVolume", Name: claim.Spec.VolumeName})
		if !found {
			continue
		}
		volume, _ := o.Value.DeepCopyObject().(*corev1.PersistentVolume)
		volume.Labels = nil
		volume.Spec.NodeAffinity = nil
		c.Overwrite(volume)
	}
}

// quotaCandidates raises each ResourceQuota that has refused a pod. The size is the number of pods to make room for.
func (r *run) quotaCandidates(problems []problem) []fix.Candidate {
	var candidates []fix.Candidate
	var seen []object.Ref
	for _, t := range problems {
		if t.kind != cause.Refused {
			continue
		}
		refusal := r.state.Why(t.pod).ExceededQuota()
		if refusal == nil {
			continue
		}
		stored, found := r.state.Quota(t.subject.Namespace, refusal.Quota)
		if !found {
			continue
		}
		ref := stored.Ref()
		if slices.Contains(seen, ref) {
			continue
		}
		seen = append(seen, ref)
		candidates = append(candidates, fix.Candidate{Guess: t.pods, Changes: func(pods int) []fix.Change {
			// Outside a rehearsal, the quota is as the user wrote it.
			quota, _ := r.state.Object(ref)
			raise := fix.RaiseQuota(quota, named(ref), refusal.HardFor(pods))
			raise.Key, raise.Size = named(ref), pods
			return []fix.Change{raise}
		}})
	}
	return candidates
}
