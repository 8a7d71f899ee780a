package drill

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"stowage/internal/analysis/fix"
	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/result"
	"stowage/internal/sim/cluster"
	"stowage/internal/sim/parallel"
	"stowage/internal/text/words"
)

// The search is bounded in rehearsals and pods, not in time, so that it is repeatable.
const (
	// maxSharedFixes is the number of scenarios with one blocker whose fixes are tried on the rest.
	maxSharedFixes = 3
	// podsPerSearch gives a scenario that moves many pods fewer rehearsals.
	podsPerSearch = 1_000_000
	minRehearsals = 16
	maxRehearsals = 200
	// maxSearches and podsInAll bound the scenarios that get a search of their own.
	maxSearches = 300
	podsInAll   = 100_000
)

// FindFixes sets the fix of each lost scenario, if it finds one.
func (d *Drill) FindFixes(ctx context.Context, workers *parallel.Clusters, lost []*Rehearsal) error {
	var rest []*Rehearsal
	for _, alike := range lostAlike(lost) {
		if alike[0].isLarge() {
			d.gatherFixes(ctx, workers.Primary, alike)
			continue
		}
		unfixed, err := d.shareFixes(ctx, workers, alike)
		if err != nil {
			return err
		}
		if alike[0].Kind == result.DrillRollout {
			// No other scenario's fix can serve these, so they must not be left out.
			rest, unfixed = unfixed, rest
		}
		rest = append(rest, unfixed...)
	}

	n, pods := 0, 0
	for n < min(len(rest), maxSearches) && pods < podsInAll {
		pods += rest[n].work
		n++
	}
	if n < len(rest) {
		d.assume("to stay quick, no fix was sought for " + words.Count(len(rest)-n, "lost scenario") +
			"; name one, as in " + string(rest[n].Kind) + "/" + rest[n].Target + ", to have its own")
	}
	return workers.Each(ctx, n, d.progress("Sought fixes for", n), func(c *cluster.Cluster, i int) error {
		if trial, found := d.newSearch(c, rest[i], object.Ref{}).Combine(ctx, propose); found {
			rest[i].setFix(trial.Changes)
		}
		return ctx.Err()
	})
}

// withoutRepeats thins out the nodes' scenarios, where very many only lack room, to those with a culprit of their own.
// The rest get the cure that these lead to, if it mends them.
func withoutRepeats(lost []*Rehearsal) []*Rehearsal {
	const many = 100
	var kept, alike []*Rehearsal
	for _, r := range lost {
		if needsAlike(r.Kind, result.DrillNode) && r.lacksOnlyRoom() {
			alike = append(alike, r)
		} else {
			kept = append(kept, r)
		}
	}
	if len(alike) <= many {
		return lost
	}
	slices.SortStableFunc(alike, worstFirst)
	return append(withNewCulprits(alike), kept...)
}

func (o *Rehearsal) lacksOnlyRoom() bool {
	return !slices.ContainsFunc(o.Causes, func(c result.Cause) bool { return !c.Blocker.LacksRoom() })
}

// withNewCulprits gives the scenarios that have a culprit which none before them has.
func withNewCulprits(lost []*Rehearsal) (kept []*Rehearsal) {
	seen := map[result.Culprit]bool{}
	for _, r := range lost {
		known := len(seen)
		for _, c := range r.Culprits {
			seen[c] = true
		}
		if len(seen) > known {
			kept = append(kept, r)
		}
	}
	return kept
}

func worstFirst(a, b *Rehearsal) int { return cmp.Compare(b.deficit, a.deficit) }

// fixInterruptions looks for a way to keep each of the first interrupted workloads up.
func (d *Drill) fixInterruptions(ctx context.Context, workers *parallel.Clusters, all []*sufferer) error {
	n, pods := 0, 0
	for ; n < len(all) && pods < podsInAll/4; n++ {
		pods += all[n].worst.work
	}
	return workers.Each(ctx, n, nil, func(c *cluster.Cluster, i int) error {
		s := all[i]
		if trial, found := d.newSearch(c, s.worst, s.ref()).Combine(ctx, propose); found {
			s.Fix, s.Edits = words.Sentence(fix.Join(trial.Changes, "; ")), fix.Lines(trial.Edits)
		}
		return ctx.Err()
	})
}

// lostAlike groups the lost scenarios by kind and blocker, in order of first appearance.
func lostAlike(lost []*Rehearsal) [][]*Rehearsal {
	type failure struct {
		kind    result.DrillKind
		blocker string
	}
	var groups [][]*Rehearsal
	index := map[failure]int{}
	for _, o := range lost {
		key := failure{o.Kind, o.Blocker}
		if _, known := index[key]; !known {
			index[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], o)
	}
	return groups
}

// shareFixes tries the fix of the worst scenario on the others, so that one fix serves all.
// It returns the scenarios that still need a search of their own.
func (d *Drill) shareFixes(ctx context.Context, workers *parallel.Clusters, lost []*Rehearsal) ([]*Rehearsal, error) {
	if lost[0].Kind == result.DrillRollout {
		return lost, nil
	}
	slices.SortStableFunc(lost, worstFirst)
	var fixed []*Rehearsal
	for round := 0; round < maxSharedFixes && len(lost) > 0; round++ {
		worst := lost[0]
		lost = lost[1:]
		trial, found := d.newSearch(workers.Primary, worst, object.Ref{}).Combine(ctx, propose)
		if found {
			worst.setFix(trial.Changes)
		} else if worst.lacksOnlyRoom() {
			// Its own pods spread over the new nodes, so it may take many more than the search would try.
			d.gatherFixes(ctx, workers.Primary, []*Rehearsal{worst})
		}
		changes := worst.changes
		if changes == nil {
			continue
		}

		// A later fix that serves the earlier scenarios too replaces theirs.
		others := slices.DeleteFunc(slices.Concat(lost, fixed), func(o *Rehearsal) bool { return !mayHelp(changes, o) })
		err := workers.Each(ctx, len(others), d.progress("Tried a fix on", len(others)), func(c *cluster.Cluster, i int) error {
			trial := d.newSearch(c, others[i], object.Ref{}).Try(ctx, changes...)
			if trial.Reached() {
				others[i].setFix(trial.Changes)
			}
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}

		fixed = append(fixed, worst)
		var unfixed []*Rehearsal
		for _, o := range lost {
			if o.Fix == "" {
				unfixed = append(unfixed, o)
			} else {
				fixed = append(fixed, o)
			}
		}
		lost = unfixed
	}
	return lost, ctx.Err()
}

// mayHelp saves rehearsing a fix that only edits workloads other than the one worst off in a scenario.
func mayHelp(changes []fix.Change, o *Rehearsal) bool {
	return slices.ContainsFunc(changes, func(c fix.Change) bool {
		return c.Workloads == nil || slices.Contains(c.Workloads, o.Causes[0].Ref())
	})
}

// isLarge is false of a loss of quorum, which has one problem however many pods it takes.
func (o *Rehearsal) isLarge() bool {
	return o.work > largeWork && len(o.Culprits) > maxSampled
}

// setFix parts the changes with semicolons, as their texts list objects with commas.
func (o *Rehearsal) setFix(changes []fix.Change) {
	o.changes, o.FixClause, o.Fix = changes, fix.Join(changes, "; "), ""
	if len(changes) > 0 {
		o.Fix = words.Sentence(o.FixClause)
	}
}

// replay is a scenario played again with some changes made. It is valid only during its rehearsal.
type replay struct {
	*run
	problems []problem
}

var errHarmful = errors.New("the changes cost a workload pods before the scenario begins")

// newSearch searches for changes with which a scenario is survived or, if only is set, with which that workload stays up in it.
func (d *Drill) newSearch(c *cluster.Cluster, lost *Rehearsal, only object.Ref) *fix.Search[replay] {
	survived := func(ctx context.Context, recorder *fix.Recorder, changes []fix.Change) (replay, fix.Score, error) {
		gained, err := prepare(ctx, recorder, changes)
		if err != nil {
			return replay{}, fix.Score{}, err
		}
		return d.replay(ctx, c, lost, only, changes, gained)
	}
	return fix.NewSearch(c, survived, min(max(podsPerSearch/lost.work, minRehearsals), maxRehearsals))
}

// replay plays a scenario again on a cluster that has the changes, by which some workloads have gained pods.
func (d *Drill) replay(
	ctx context.Context, c *cluster.Cluster, lost *Rehearsal, only object.Ref, changes []fix.Change, gained map[object.Ref]int,
) (replay, fix.Score, error) {
	down := lost.down
	if only != (object.Ref{}) {
		down = []object.Ref{only}
	}
	together := stillTogether(c, lost.Kind, down)
	r := d.newRun(c, lost.Played, changes)
	r.thorough, r.diagnoses, r.only, r.gained = true, math.MaxInt, only, gained
	if err := r.play(ctx); err != nil {
		return replay{}, fix.Score{}, err
	}
	problems := r.failing(r.problems())
	// Pods that are apart and lack room are nearer to a fix than pods that are together.
	return replay{r, problems}, fix.Score{Deficit: r.deficit(problems) + together<<8, TieBreak: blockedByRules(problems)}, nil
}

// prepare makes the changes ahead of a scenario, and gives the ready pods that each workload gains. They must harm none.
func prepare(ctx context.Context, r *fix.Recorder, changes []fix.Change) (map[object.Ref]int, error) {
	effect, err := r.Cluster.Watch(func() error {
		if err := r.Do(changes); err != nil {
			return err
		}
		return r.Cluster.Settle(ctx)
	})
	gained := map[object.Ref]int{}
	for _, change := range effect.ReadyChanges {
		if gained[change.Subject] = change.Net; change.Net < 0 {
			return nil, errHarmful
		}
	}
	return gained, err
}

// blockedByRules counts the Pending pods that more room would not help.
func blockedByRules(problems []problem) int {
	pods := 0
	for _, t := range problems {
		if t.kind == cause.Unplaced && !t.filter.Reason.LacksRoom() {
			pods += t.pods
		}
	}
	return pods
}
