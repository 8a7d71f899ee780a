package drill

import (
	"cmp"
	"slices"

	"stowage/internal/analysis/fix"
	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/platform/fleet"
	"stowage/internal/result"
	"stowage/internal/sim/cluster"
	"stowage/internal/sim/scheduler"
)

// problem is one thing that takes a workload down, keeps it from recovering, or keeps an operation from finishing.
type problem struct {
	kind    cause.BlockerKind
	outcome result.Outcome
	subject object.Ref
	// pods is the number of pods affected, and pod is one of them or nil.
	pods int
	pod  *cluster.Pod
	// message is set where the pod has none of its own.
	message  string
	eviction cluster.BlockedEviction
	// filter goes with Unplaced, once the problem is diagnosed.
	filter cause.FailedFilter
}

// weight makes it count as progress to turn a pod that is never replaced into one that only lacks a node.
func (p problem) weight() int {
	switch p.kind {
	case cause.NoQuorum:
		return 1 << 24
	case cause.EvictionStalled:
		return 4
	case cause.Refused:
		return 2
	case cause.Unplaced, cause.NotReplaced, cause.AllDown, cause.OnlyReplica:
		return 1
	default:
		return 3
	}
}

// isOutage reports whether the workload is down only for a while.
func (p problem) isOutage() bool { return p.kind == cause.AllDown || p.kind == cause.OnlyReplica }

func (p problem) blocker() cause.Blocker {
	return cause.Blocker{Kind: p.kind, Category: p.filter.Reason.Category(), Resource: p.filter.Resource}
}

// messageOf gives the problem's own message, or else that of its pod.
func (r *run) messageOf(p problem) cause.Message {
	if p.message != "" {
		return cause.Message{Text: p.message}
	}
	return r.state.Why(p.pod)
}

// maxDiagnosed is the most workloads with Pending pods that a scenario's reason explains.
const maxDiagnosed = 3

// problems gives all that is wrong, the gravest first.
func (r *run) problems() []problem {
	if down := r.state.QuorumLoss(); down != "" {
		return []problem{{kind: cause.NoQuorum, outcome: result.Lost, pods: 1, message: down}}
	}
	all := r.withUpgrade(append(r.blockedEvictions(), r.harmedWorkloads()...))
	slices.SortStableFunc(all, func(a, b problem) int { return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(b.pods, a.pods)) })

	diagnosed := 0
	for i := range all {
		if all[i].kind == cause.Unplaced && r.fails(all[i]) && diagnosed < r.diagnoses {
			diagnosed++
			r.diagnose(&all[i])
		}
	}
	return all
}

func (r *run) blockedEvictions() []problem {
	var problems []problem
	for _, h := range r.blocked {
		p := problem{kind: cause.DrainHeld, outcome: result.Lost, subject: h.Pod.Subject(), pods: 1, pod: h.Pod, eviction: h}
		p.message = h.Message()
		if len(h.Budgets) == 0 {
			p.kind = cause.WaitsOnDeadNode
		}
		problems = append(problems, p)
	}
	return problems
}

// harmedWorkloads gives a problem for each workload that ends with fewer ready pods than it should, or has none for a while.
func (r *run) harmedWorkloads() []problem {
	var problems []problem
	var unready map[object.Ref][]*cluster.Pod
	for change := range r.workloadChanges {
		short := change.growth - change.Net
		if change.Subject == r.workload {
			short = max(short, r.outdated)
		}
		outage, down := r.outage(change.ReadyChange)
		if short <= 0 {
			if down {
				problems = append(problems, outage)
			}
			continue
		}
		if unready == nil {
			unready = r.unreadyReplacements()
		}
		p := r.classify(change.Lost, unready[change.Subject])
		if p.kind == cause.JobFailed && change.Subject.Kind == "CronJob" {
			// Its next run makes up for the one that failed.
			continue
		}
		p.subject, p.pods = change.Subject, short
		if p.outcome = r.judgeShortage(p, change.ReadyChange, unready[change.Subject]); down && p.outcome == result.Degraded {
			problems = append(problems, outage)
		}
		problems = append(problems, p)
	}
	return problems
}

// diagnose finds the filter behind an Unplaced problem. A pod that names its node never meets the filters.
func (r *run) diagnose(p *problem) {
	if p.pod.Source().Spec.NodeName == "" {
		p.filter = r.decidingFilter(p.pod)
	}
}

// decidingFilter blames a lack of room only if a new node of some pool would take the pod. Else it blames the rule that would not let it.
func (r *run) decidingFilter(pod *cluster.Pod) cause.FailedFilter {
	last := r.state.LastFailedFilter(pod)
	if !last.Reason.LacksRoom() || pod.Pinned() != "" {
		return last
	}
	var rule cause.Reason
	for _, pool := range r.pools {
		for _, model := range pool.Models {
			if r.state.LaunchBlocked(pool.Name, fleet.ZoneOf(model)) {
				continue
			}
			n := r.state.Node(model.Name)
			if n == nil {
				return last
			}
			lasting := slices.DeleteFunc(r.state.Blockers(pod, n), func(b scheduler.Blocker) bool {
				return !fix.BlocksNewNode(b) || b.Reason.LacksRoom()
			})
			if len(lasting) == 0 {
				return last
			}
			rule = max(rule, lasting[0].Reason)
		}
	}
	if rule < cause.Insufficient {
		return last
	}
	return cause.FailedFilter{Reason: rule}
}

// workloadChange is how a workload's ready pods changed, and by how many it was meant to grow.
type workloadChange struct {
	cluster.ReadyChange
	growth int
}

// workloadChanges includes the workloads that should have changed and did not.
func (r *run) workloadChanges(yield func(workloadChange) bool) {
	expected := r.growth
	if r.Kind == result.DrillRollout {
		expected = []growth{{subject: r.workload}}
	}
	unseen := make(map[object.Ref]int, len(expected))
	for _, g := range expected {
		unseen[g.subject] += g.pods
	}
	visit := func(change cluster.ReadyChange) bool {
		pods := unseen[change.Subject]
		delete(unseen, change.Subject)
		return yield(workloadChange{change, pods})
	}
	for _, change := range r.ReadyChanges {
		if !visit(change) {
			return
		}
	}
	for _, g := range expected {
		if _, left := unseen[g.subject]; left && !visit(cluster.ReadyChange{Subject: g.subject}) {
			return
		}
	}
}

// unreadyReplacements gives each workload's new pods that are not ready, with a Rejected one first if there is any.
func (r *run) unreadyReplacements() map[object.Ref][]*cluster.Pod {
	bySubject := map[object.Ref][]*cluster.Pod{}
	for _, pod := range r.Created {
		if pod.Ready() || pod.Status == cluster.Preempted {
			continue
		}
		subject := pod.Subject()
		bySubject[subject] = append(bySubject[subject], pod)
		if pods := bySubject[subject]; pod.Status == cluster.Rejected && pods[0].Status != cluster.Rejected {
			pods[0], pods[len(pods)-1] = pod, pods[0]
		}
	}
	return bySubject
}

var strandedKinds = map[cluster.Cause]cause.BlockerKind{
	cluster.Awaited:  cause.WaitsOnDeadNode,
	cluster.Tolerant: cause.ToleratesDeadNode,
	cluster.Stalled:  cause.EvictionStalled,
}

// classify takes the first pod that a workload lost, which may be nil, and its replacements that are not ready.
func (r *run) classify(lost *cluster.Pod, replacements []*cluster.Pod) problem {
	var replacement *cluster.Pod
	if len(replacements) > 0 {
		replacement = replacements[0]
	}
	for _, pod := range []*cluster.Pod{lost, replacement} {
		if p, crashed := r.crashed[pod]; crashed {
			p.pod = pod
			return p
		}
		if pod != nil && pod.Status == cluster.Stranded {
			return problem{kind: strandedKinds[pod.Cause()], pod: pod}
		}
	}
	switch {
	case replacement != nil && replacement.Status == cluster.Rejected:
		return problem{kind: cause.Refused, pod: replacement}
	case replacement != nil && replacement.Status == cluster.Pending:
		return problem{kind: cause.Unplaced, pod: replacement}
	case replacement != nil:
		return problem{kind: cause.NotReplaced, pod: replacement}
	case lost != nil && lost.Template.Owner == nil:
		return problem{kind: cause.BarePodLost, pod: lost, message: "it has no controller, so it is gone for good"}
	case lost != nil && slices.Contains(object.BatchKinds, lost.Workload().Kind):
		return problem{kind: cause.JobFailed, pod: lost, message: "BackoffLimitExceeded: a pod that is lost counts as failed, so the Job ends"}
	}
	return problem{kind: cause.NotReplaced, message: "its controller makes no new pod, as it waits for one that is not ready"}
}
