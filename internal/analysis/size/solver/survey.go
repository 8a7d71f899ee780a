package solver

import (
	"cmp"
	"context"
	"slices"

	"stowage/internal/analysis/drill"
	"stowage/internal/platform/fleet"
	"stowage/internal/sim/cluster"
)

// maxSurveyed failures end a survey.
const maxSurveyed = 16

// survey is a trial that goes on past a failure, so that it tells of every part of the mix whether it is short.
type survey struct {
	// wanted has more nodes in each part that is short.
	wanted mix
	// open has the parts in which the loss of a node has failed. The rest of their nodes are left out, so they are not cleared.
	open map[part]bool
	// playing is the offering and zone of the node that the scenario under way takes.
	playing  part
	failures int
	// cut means that the trial ended early, and clears no part. hopeless means that more nodes would not end its last failure.
	cut, hopeless bool
}

func (l *localSearch) surveyOf(ctx context.Context, m mix) (*survey, error) {
	s := &survey{wanted: m, open: map[part]bool{}}
	l.survey = s
	defer func() { l.survey = nil }()
	_, err := l.try(ctx, m, func(f failure) {
		learned := len(l.learned)
		grown, infeasible := l.grow(m, f, map[*offering]int{})
		if infeasible == nil && grown.within(m) && len(l.learned) > learned && f.scenario.Kind != "" {
			return
		}
		for _, each := range grown {
			set := grown.nodeSet(each.offering)
			for z, n := range s.wanted.nodeSet(set.offering).byZone {
				set.byZone[z] = max(set.byZone[z], n)
			}
			if wanted := s.wanted.with(set); l.allows(wanted) {
				s.wanted = wanted
			}
		}
		s.failures++
		s.hopeless = infeasible != nil
		s.open[l.partAt(s.playing)] = true
		unplayed := f.scenario.Kind == "" && (len(l.need.Survive) > 0 || l.need.spot || l.need.Orders > 1)
		s.cut = unplayed || s.hopeless || s.failures == maxSurveyed
	})
	return s, err
}

// skips reports whether a survey leaves a scenario out. If not, that is the one under way.
func (l *localSearch) skips(trial trialCluster, scenario drill.Scenario) bool {
	if l.survey == nil {
		return false
	}
	l.survey.playing = part{}
	o := trial.offerings[scenario.Target]
	if o == nil {
		return false
	}
	l.survey.playing = part{o, slices.Index(o.pool.zones, fleet.ZoneOf(trial.Node(scenario.Target).Object()))}
	return l.survey.open[l.partAt(l.survey.playing)]
}

// likeliestFirst moves to the back the scenarios of all but some nodes of each offering, and gives the number left before them.
// Those have the largest pods, which are the first to find no gap. A survey that has failed by then need not go on.
func (l *localSearch) likeliestFirst(trial trialCluster, scenarios []drill.Scenario) int {
	const parts, minNodes = 8, 8
	largest := map[string]float64{}
	var (
		last  *cluster.Pod
		needs []float64
	)
	for p := range trial.Pods() {
		o := trial.offerings[p.NodeName]
		if o == nil || p.DaemonOrStatic() {
			continue
		}
		// The pods of one workload mostly come in a row.
		if last == nil || last.Template.Owner != p.Template.Owner || !last.Template.Class.AsksAlike(p.Template.Class) {
			last, needs = p, l.vector(requestsOf(trial.Cluster, p))
		}
		for r, need := range needs {
			largest[p.NodeName] = max(largest[p.NodeName], need/max(1, o.free[r]))
		}
	}
	nodes := map[*offering][]string{}
	for name, o := range trial.offerings {
		nodes[o] = append(nodes[o], name)
	}
	later := map[string]bool{}
	for _, names := range nodes {
		slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(largest[b], largest[a]), cmp.Compare(a, b)) })
		for _, name := range names[min(len(names), minNodes+len(names)/parts):] {
			later[name] = true
		}
	}
	isLater := func(s drill.Scenario) bool { return later[s.Target] }
	slices.SortStableFunc(scenarios, func(a, b drill.Scenario) int { return cmp.Compare(oneIf(isLater(a)), oneIf(isLater(b))) })
	if at := slices.IndexFunc(scenarios, isLater); at >= 0 {
		return at
	}
	return len(scenarios)
}
