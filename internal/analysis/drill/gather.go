package drill

import (
	"cmp"
	"context"
	"math"
	"slices"

	"stowage/internal/analysis/fix"
	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/sim/cluster"
)

// The loss of a large zone moves thousands of pods, and hundreds of workloads suffer in several ways. Trying one change at a time would
// take hundreds of rehearsals, so each round answers every problem at once, with the cheapest change that it has not had yet.

const (
	// largeWork is the work above which a scenario's fix is gathered.
	largeWork = 2000
	// A scenario is given up after maxGatherRounds, or after maxStalls in a row that bring it no nearer.
	maxGatherRounds, maxStalls = 16, 4
	// A pool that still lacks room gets at least 1/growthParts more than it has got so far, and 1/poolParts of its size.
	growthParts, poolParts = 8, 50
)

// gathering is a fix in the making.
type gathering struct {
	*Drill
	gathered
	// tried counts the changes that each trouble has had.
	tried map[trouble]int
	// moved has the pools of the stranded pods that the last round answered. Their fix starts pods, which may need nodes.
	moved []*pool
}

type gathered struct {
	edits []edit
	// others are the changes that are not to one workload.
	others []fix.Change
}

type edit struct {
	trouble
	change fix.ObjectChange
}

// trouble is what stays the same of a problem from one rehearsal to the next.
type trouble struct {
	subject object.Ref
	blocker cause.Blocker
}

// attempt is how far a scenario has come.
type attempt struct {
	*Rehearsal
	// nearest is its least deficit so far, and stalls counts the rounds since.
	rounds, nearest, stalls int
	// wantsRoom means that its last round found nothing else wrong.
	wantsRoom bool
}

// goesOn takes the deficit of another round, and reports whether one more is worth it.
func (a *attempt) goesOn(deficit int) bool {
	a.rounds++
	a.stalls++
	if deficit < a.nearest {
		a.nearest, a.stalls = deficit, 0
	}
	// Room is found in the end, however long the same few pods lack it.
	return a.rounds < maxGatherRounds && (a.stalls < maxStalls || a.wantsRoom)
}

// gatherFixes fixes scenarios that are lost alike. They take turns, so that each round serves them all.
func (d *Drill) gatherFixes(ctx context.Context, c *cluster.Cluster, lost []*Rehearsal) {
	g := &gathering{Drill: d, tried: map[trouble]int{}}
	// sound are the last changes that could be made.
	var sound gathered
	unfixed := make([]*attempt, len(lost))
	for i, scenario := range lost {
		unfixed[i] = &attempt{Rehearsal: scenario, nearest: math.MaxInt}
	}
	for len(unfixed) > 0 {
		if progress := d.progress("Found fixes for", len(lost)); progress != nil {
			progress(len(lost) - len(unfixed))
		}
		scenario, made, added := unfixed[0], false, false
		trial := d.newSearch(c, scenario.Rehearsal, object.Ref{}).Inspect(ctx, g.changes(), func(t fix.Trial[replay]) {
			made, sound = true, g.gathered
			scenario.wantsRoom = !slices.ContainsFunc(t.Outcome.problems, func(p problem) bool { return !p.blocker().LacksRoom() })
			added = g.answer(t)
		})
		switch unfixed = unfixed[1:]; {
		case trial.Reached():
			scenario.setFix(trial.Changes)
			if slices.ContainsFunc(trial.Changes, fix.Change.AddsNodes) {
				// The purchase of those nodes is confirmed for the others too.
				unfixed = slices.DeleteFunc(unfixed, func(other *attempt) bool {
					if other.wantsRoom {
						other.changes = trial.Changes
					}
					return other.wantsRoom
				})
			}
		case scenario.goesOn(trial.Deficit) && (added || !made && g.makeRoom()):
			unfixed = append(unfixed, scenario)
		default:
			g.gathered = sound
		}
	}
}

// makeRoom adds a node in each zone for the pods that the last changes start, and reports whether there were any.
func (g *gathering) makeRoom() bool {
	for _, p := range g.moved {
		growth := p.RoundRobin(g.Design)
		g.others = fix.Supersede(g.others, []fix.Change{g.grow(growth, len(growth.Models))})
	}
	added := len(g.moved) > 0
	g.moved = nil
	return added
}

func (g *gathering) changes() []fix.Change {
	edits := make([]fix.ObjectChange, len(g.edits))
	for i, e := range g.edits {
		edits[i] = e.change
	}
	return append(fix.Batch(edits, named), g.others...)
}

// answer adds changes for the problems of a trial, and reports whether it had any.
func (g *gathering) answer(trial fix.Trial[replay]) (added bool) {
	r, problems := trial.Outcome.run, trial.Outcome.problems
	pending := slices.DeleteFunc(slices.Clone(problems), func(p problem) bool { return p.kind != cause.Unplaced || p.pod.Pinned() != "" })
	growths := r.growthsForAll(pending)
	g.edits, g.moved = slices.Clone(g.edits), nil
	waiting := make([][]problem, len(growths))
	for _, p := range problems {
		t := trouble{p.subject, p.blocker()}
		options := r.objectChanges(p, problems)
		slices.SortStableFunc(options, func(a, b fix.ObjectChange) int { return cmp.Compare(a.Cost, b.Cost) })
		options = options[min(len(options), g.tried[t]):]
		if p.kind == cause.Unplaced && (len(options) == 0 || options[0].Cost >= fix.Capacity) {
			if at := slices.IndexFunc(growths, func(growth fix.Growth) bool { return r.couldGrow(growth, p) }); at >= 0 {
				waiting[at] = append(waiting[at], p)
				continue
			}
		}
		if len(options) == 0 {
			continue
		}
		g.edit(t, options[0])
		added = true
		if n := r.state.Node(p.pod.NodeName); n != nil {
			if on := g.pool(poolOf(n.Object())); on != nil && g.growsByHand(on) && !slices.Contains(g.moved, on) {
				g.moved = append(g.moved, on)
			}
		}
	}
	var more []fix.Change
	for i, growth := range growths {
		if len(waiting[i]) > 0 {
			more = append(more, g.grow(growth, max(r.nodesToBuy(waiting[i], growth), growth.Pool.Size/poolParts)))
		}
	}
	if len(pending) > 0 {
		more = append(more, fix.RaisePoolLimits(r.Autoscaler, r.state)...)
	}
	for _, c := range slices.Concat(r.haltCandidates(), r.quotaCandidates(problems), r.deadNodeCandidates(problems)) {
		more = append(more, c.Changes(max(1, c.Guess))...)
	}
	more = slices.DeleteFunc(more, func(c fix.Change) bool {
		return slices.ContainsFunc(g.others, func(had fix.Change) bool { return had.Text == c.Text })
	})
	g.others = fix.Supersede(g.others, more)
	return added || len(more) > 0
}

// edit answers a trouble with a change, in place of one that has not ended it.
func (g *gathering) edit(t trouble, change fix.ObjectChange) {
	if g.tried[t] > 0 {
		g.edits = slices.DeleteFunc(g.edits, func(e edit) bool { return e.trouble == t })
	}
	change.Workload = t.subject
	g.edits = append(g.edits, edit{t, change})
	g.tried[t]++
}

// grow adds at least so many nodes to those that a growth has already.
func (g *gathering) grow(growth fix.Growth, nodes int) fix.Change {
	had := 0
	if at := slices.IndexFunc(g.others, func(c fix.Change) bool { return c.Key == growth.Key() }); at >= 0 {
		had = g.others[at].Size
	}
	return growth.AddNodes(g.Design, had+max(nodes, had/growthParts))
}

// growthsForAll gives one way to grow each pool that some Pending pod could use.
func (r *run) growthsForAll(pending []problem) (all []fix.Growth) {
	for _, p := range pending {
		if slices.ContainsFunc(all, func(g fix.Growth) bool { return r.couldGrow(g, p) }) || !p.blocker().LacksRoom() {
			continue
		}
		if growths := r.growths([]problem{p}); len(growths) > 0 {
			all = append(all, growths[0])
		}
	}
	return all
}
