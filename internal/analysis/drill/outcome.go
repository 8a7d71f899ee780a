package drill

import (
	"cmp"
	"slices"
	"strings"

	"stowage/internal/analysis/fix"
	"stowage/internal/kube/cause"
	"stowage/internal/kube/finding"
	"stowage/internal/kube/object"
	"stowage/internal/result"
)

// Rehearsal is the result of a scenario, with what the search for a fix needs to know of it.
type Rehearsal struct {
	result.Scenario
	// Played is the scenario, which can be played again.
	Played Scenario
	// FixClause is Fix in a form that can stand inside a sentence.
	FixClause string

	// deficit weighs all that is not made good.
	deficit int
	// work is what one rehearsal costs, in pods.
	work     int
	findings []finding.Finding
	// down are the workloads that fail it by going down as a whole, and changes those of the fix, or of one that is yet to be tried.
	down    []object.Ref
	changes []fix.Change
	// confirmed means that it was survived when the purchase of its cure was confirmed.
	confirmed bool
}

// deficit ranks an upgrade that gets further as better, whatever stops it there.
func (r *run) deficit(problems []problem) int {
	sum := r.nodesLeft << 16
	for _, p := range problems {
		sum += p.weight() * p.pods
	}
	return sum
}

func (r *run) rehearsal() Rehearsal {
	all := r.problems()
	problems := r.failing(all)
	deficit := r.deficit(problems)
	s := result.Scenario{
		Kind: r.Kind, Target: r.Target, Outcome: result.Whole, Survived: deficit == 0, NodesAdded: max(0, r.nodesAdded),
		Workloads: r.workloadResults(all), Culprits: culpritsOf(problems), Pods: r.pressedPods(),
	}
	s.Causes, s.Blocker = r.causes(problems)
	s.Reason = reasonOf(&s)
	var down []object.Ref
	recovers := true
	for _, p := range all {
		s.Outcome = s.Outcome.Worst(p.outcome)
		recovers = recovers && p.isOutage()
		if p.isOutage() && r.fails(p) {
			down = append(down, p.subject)
		}
	}
	for _, w := range s.Workloads {
		if recovers {
			s.RecoverySeconds = max(s.RecoverySeconds, w.RecoverySeconds)
		}
	}
	work := 1 + len(r.Created) + len(s.Workloads) + len(s.Pods)
	return Rehearsal{Scenario: s, Played: r.Scenario, deficit: deficit, work: work, findings: r.findings, down: down}
}

// workloadResults puts the worst off first. One that only stands in an operation's way is whole itself.
func (r *run) workloadResults(problems []problem) []result.ScenarioWorkload {
	outcomes := map[object.Ref]result.Outcome{}
	for _, p := range problems {
		if p.eviction.Pod == nil {
			outcomes[p.subject] = p.outcome.Worst(outcomes[p.subject])
		}
	}
	workloads := make([]result.ScenarioWorkload, 0, len(r.ReadyChanges))
	for change := range r.workloadChanges {
		before := r.baseline(change.Subject)
		w := result.ScenarioWorkload{
			Object: before.name, Namespace: change.Subject.Namespace, UnderBudget: change.Budget.Name,
			Wanted: before.ready + change.growth, Lowest: before.ready + change.Lowest, After: before.ready + change.Net,
			Outcome: cmp.Or(outcomes[change.Subject], result.Whole),
		}
		if w.After < w.Wanted && r.state.QuorumLoss() != "" {
			w.Outcome = result.Lost
		}
		if len(before.parts) == 1 || w.Lowest == 0 {
			w.Parts = partNames(change.Subject, before.parts)
		}
		if w.Object == "" {
			// It had no pods before.
			w.Object = change.Subject.String()
		}
		if change.Lowest < 0 && w.After >= w.Wanted {
			w.RecoverySeconds = r.recovery(change.Lost)
		}
		workloads = append(workloads, w)
	}
	slices.SortStableFunc(workloads, result.ScenarioWorkload.Compare)
	return workloads
}

func culpritsOf(problems []problem) []result.Culprit {
	var culprits []result.Culprit
	seen := map[object.Ref]bool{}
	for _, p := range problems {
		if !seen[p.subject] {
			seen[p.subject] = true
			culprits = append(culprits, result.Culprit{Object: result.NameOf(p.subject), Namespace: p.subject.Namespace})
		}
	}
	return culprits
}

// causes gives the first problem of each blocker, and the blockers as one text.
func (r *run) causes(problems []problem) (causes []result.Cause, text string) {
	var blockers []cause.Blocker
	unplaced := 0
	for _, p := range problems {
		if p.kind == cause.Unplaced {
			unplaced++
			if unplaced > maxDiagnosed {
				continue
			}
		}
		blocker := p.blocker()
		if slices.Contains(blockers, blocker) {
			continue
		}
		blockers = append(blockers, blocker)
		message := r.messageOf(p)
		causes = append(causes, result.Cause{
			Object: result.NameOf(p.subject), Namespace: p.subject.Namespace, Message: message.Text, Cause: message.Cause, Blocker: blocker,
		})
	}
	return causes, cause.JoinBlockers(blockers)
}

// reasonOf gives the blocker and the message of each cause as one text.
func reasonOf(s *result.Scenario) string {
	sentences := []string{s.Blocker}
	for _, c := range s.Causes {
		sentence := strings.TrimSuffix(c.Message, ".")
		if c.Object != "" {
			sentence = c.Namespace + "/" + c.Object + ": " + sentence
		}
		sentences = append(sentences, sentence)
	}
	return strings.Join(sentences, ". ")
}
