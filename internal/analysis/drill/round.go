package drill

import (
	"cmp"
	"context"
	"slices"

	"stowage/internal/analysis/loaded"
	"stowage/internal/kube/object"
	"stowage/internal/result"
	"stowage/internal/sim/cluster"
	"stowage/internal/sim/kubelet"
	"stowage/internal/sim/parallel"
)

// Round is the scenarios of one question, played. A fix costs far more than a scenario, so it is sought only where it is wanted.
type Round struct {
	drill   *Drill
	workers *parallel.Clusters
	// asked are the names of the scenarios.
	asked      []string
	rehearsals []Rehearsal
	sufferers  []*sufferer
	cures      []result.Cure
}

// Play is [Ask] up to the search for fixes.
func Play(ctx context.Context, c *loaded.Cluster, o Options) (*Round, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	rebuilt := *c
	rebuilt.Options.Recycler = new(cluster.Recycler)
	setup := Setup{
		Design: c.Design, Autoscaler: c.Autoscaler, Namespace: c.Input.Namespace,
		Lose: o.Lose, NodeDeleted: o.NodeDeleted, Strict: o.Strict, Factor: kubelet.Factor(o.UsageFactor), Surge: o.Surge,
		Rebuild: rebuilt.Grown, Progress: o.Progress,
	}
	if c.Usage != nil {
		setup.Use = c.SeriesOf
	}
	d, err := New(c.State, setup)
	if err != nil {
		return nil, err
	}
	r := &Round{drill: d, workers: rebuilt.Workers(), asked: d.orUsual(o.Scenarios)}
	if r.rehearsals, err = d.PlayAll(ctx, r.workers, o.Scenarios); err != nil {
		return nil, err
	}
	r.sufferers = d.sufferers(r.rehearsals)
	return r, nil
}

// Mend seeks fixes for some of the lost scenarios and of the interrupted workloads.
func (r *Round) Mend(ctx context.Context, scenario func(*result.Scenario) bool, workload func(object.Ref) bool) (err error) {
	var lost []*Rehearsal
	for i := range r.rehearsals {
		if played := &r.rehearsals[i]; !played.Survived && scenario(&played.Scenario) {
			lost = append(lost, played)
		}
	}
	interrupted := slices.DeleteFunc(slices.Clone(r.sufferers), func(s *sufferer) bool {
		return s.Outcome != result.Interrupted || !workload(s.ref())
	})
	err = cmp.Or(r.drill.FindFixes(ctx, r.workers, withoutRepeats(lost)), r.drill.fixInterruptions(ctx, r.workers, interrupted))
	if err != nil {
		return err
	}
	// The cures build clusters of their own.
	r.workers.Discard()
	r.cures, err = r.drill.cures(ctx, r.workers.Primary, lost, r.asked)
	return err
}

// Scorecard gives the answer, with the fixes that have been found. c is the cluster that was drilled, or one that no drill tells from it.
func (r *Round) Scorecard(c *loaded.Cluster) *result.Scorecard {
	d := r.drill
	warnings := slices.Concat(d.warnings(r.rehearsals, r.sufferers), d.notes)
	pressed := slices.ContainsFunc(r.rehearsals, func(o Rehearsal) bool { return o.Kind == result.DrillPressure })
	if pressed {
		warnings = append(warnings, c.UsageWarnings()...)
	}
	card := &result.Scorecard{
		Scenarios: make([]result.Scenario, len(r.rehearsals)), Cures: r.cures, MeasuredPeaks: pressed && d.growsToPeaks(),
	}
	for i := range r.rehearsals {
		card.Scenarios[i] = r.rehearsals[i].Scenario
	}
	for _, s := range r.sufferers {
		card.Workloads = append(card.Workloads, s.AffectedWorkload)
	}
	card.Findings, card.Coverage = c.Report(loaded.IfMoved, append(warnings, AssumedZones(c.Design, card.Scenarios)...)...)
	card.Failures = failures(c, card.Scenarios)
	card.Judgement = c.Judge(card.Failures, card.Findings)
	return card
}
