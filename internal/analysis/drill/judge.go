package drill

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/result"
	"stowage/internal/sim/cluster"
)

// This file judges a scenario by what the users of each workload would feel.

// fails reports whether a problem keeps the scenario from being survived.
func (r *run) fails(p problem) bool {
	if r.only != (object.Ref{}) {
		return p.subject == r.only && p.outcome.AtLeast(result.Interrupted)
	}
	return !p.outcome.Survived(r.Strict)
}

func (r *run) failing(problems []problem) []problem {
	return slices.DeleteFunc(slices.Clone(problems), func(p problem) bool { return !r.fails(p) })
}

// judgeShortage judges a workload that ends with fewer pods than it should. replacements are its new pods that are not ready.
func (r *run) judgeShortage(p problem, change cluster.ReadyChange, replacements []*cluster.Pod) result.Outcome {
	switch {
	case p.kind == cause.Unplaced && isPlaceholder(p.pod):
		return result.Degraded
	case !r.takesNodes() || change.Lost == nil:
		return result.Lost
	// Its work is late and not lost, which is no reason to keep a machine idle.
	case p.pod != nil && (p.kind == cause.Unplaced || p.pod.Status == cluster.Queued) && runsToCompletion(p.pod):
		return result.Degraded
	case p.kind != cause.Unplaced && p.pod != nil && p.pod.Status != cluster.Stranded, p.pod == nil, !r.holds(change):
		return result.Lost
	}
	for i, pod := range replacements {
		asLast := i > 0 && pod.Template.Class == replacements[i-1].Template.Class
		if !asLast && (pod.Status != cluster.Pending || !r.state.Tied(pod)) {
			return result.Lost
		}
	}
	return result.Degraded
}

// takesNodes is false of the scenarios in which nothing is lost that a replica could be tied to.
func (s Scenario) takesNodes() bool {
	return s.Kind != result.DrillRollout && s.Kind != result.DrillPeak && s.Kind != result.DrillPressure
}

// holds reports whether a workload that has lost pods keeps its budget. Without one, a StatefulSet needs a majority and any other one pod.
func (r *run) holds(change cluster.ReadyChange) bool {
	before := r.baseline(change.Subject).ready
	after := before + change.Net
	if after <= 0 {
		return false
	}
	if kept, has := r.state.KeepsBudgets(change.Lost); has {
		return kept
	}
	owner := change.Lost.Workload()
	return owner == nil || owner.Kind != "StatefulSet" || 2*after > before
}

// outage gives the problem of a workload that has no ready pod for a while, if that is felt.
func (r *run) outage(change cluster.ReadyChange) (problem, bool) {
	if change.Lowest == 0 {
		return problem{}, false
	}
	before := r.baseline(change.Subject)
	lost := change.Lost
	if before.ready == 0 || before.ready+change.Lowest > 0 || before.system ||
		lost.DaemonOrStatic() || isPlaceholder(lost) || runsToCompletion(lost) {
		return problem{}, false
	}
	p := problem{kind: cause.AllDown, outcome: result.Lost, subject: change.Subject, pods: before.ready, pod: lost}
	switch {
	case before.singleReplicas():
		p.kind, p.outcome, p.message = cause.OnlyReplica, result.Interrupted, "it has one replica, so it is down until that is back"
	case r.Kind == result.DrillRollout:
		p.message = "its strategy stops every old pod before a new one is ready"
	case r.Kind == result.DrillDrain || r.Kind == result.DrillUpgrade:
		p.message = "they are drained together, and no PodDisruptionBudget keeps one ready"
	case r.takesNodes():
		p.message = "they all run in what is lost"
	default:
		p.message = "they are all evicted together"
	}
	return p, true
}

// isPlaceholder reports whether a pod is there to be preempted, as those that keep room for others are.
func isPlaceholder(p *cluster.Pod) bool { return p.Template.Class.Priority < 0 }

func runsToCompletion(p *cluster.Pod) bool {
	policy := p.Source().Spec.RestartPolicy
	return p.Template.Owner != nil && (policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure)
}
