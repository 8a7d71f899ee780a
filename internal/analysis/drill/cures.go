package drill

import (
	"context"
	"slices"

	"stowage/internal/analysis/fix"
	"stowage/internal/kube/object"
	"stowage/internal/result"
	"stowage/internal/sim/cluster"
	"stowage/internal/text/words"
)

// Nobody makes one change for each lost node. This file joins the fixes of one kind of drill into one cure, and rehearses that.

// maxFreeSearches bounds the scenarios of one cure for which a fix without new nodes is sought.
const maxFreeSearches = 40

// cures gives one for each kind of drill that is lost, or for several if it is the same. asked are the names of the scenarios.
func (d *Drill) cures(ctx context.Context, c *cluster.Cluster, all []*Rehearsal, asked []string) ([]result.Cure, error) {
	var groups [][]*Rehearsal
	for _, r := range all {
		at := slices.IndexFunc(groups, func(g []*Rehearsal) bool { return needsAlike(g[0].Kind, r.Kind) })
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], r)
	}
	var cures []result.Cure
	done := 0
	for _, lost := range groups {
		if progress := d.progress("Tried a cure on", len(all)); progress != nil {
			progress(done)
		}
		done += len(lost)
		cure, err := d.cure(ctx, c, lost, asked)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(cures, func(other result.Cure) bool { return other.Fix == cure.Fix && cure.Fix != "" && cure.Purchase == nil })
		if at < 0 {
			cures = append(cures, cure)
			continue
		}
		same := &cures[at]
		same.Kinds, same.Lost, same.Mends = append(same.Kinds, cure.Kinds...), same.Lost+cure.Lost, same.Mends+cure.Mends
	}
	return cures, nil
}

func needsAlike(a, b result.DrillKind) bool {
	takesOneNode := []result.DrillKind{result.DrillNode, result.DrillDrain}
	return a == b || slices.Contains(takesOneNode, a) && slices.Contains(takesOneNode, b)
}

func (d *Drill) cure(ctx context.Context, c *cluster.Cluster, lost []*Rehearsal, asked []string) (cure result.Cure, err error) {
	cure.Lost = len(lost)
	for _, r := range lost {
		if !slices.Contains(cure.Kinds, r.Kind) {
			cure.Kinds = append(cure.Kinds, r.Kind)
		}
	}
	changes := joinFixes(lost, func(r *Rehearsal) []fix.Change { return r.changes })
	p := d.newPurchase(lost, changes, asked)
	if p == nil {
		cure.Remedy = d.adopt(ctx, c, lost, changes)
		return cure, ctx.Err()
	}

	free := d.findFree(ctx, c, lost)
	withoutNodes, mended := d.rehearseRemedy(ctx, c, lost, free)
	if cure.Purchase, err = p.confirm(ctx, c); err != nil {
		return cure, err
	}
	if cure.Purchase != nil {
		for _, r := range lost {
			r.confirmed = p.mends(r)
		}
		cure.Remedy = d.adopt(ctx, c, lost, append(changes, p.change()))
		cure.Edits = append(p.edits(), cure.Edits...)
		if 2*withoutNodes.Mends > cure.Mends {
			cure.Free = &withoutNodes
		}
		return cure, ctx.Err()
	}

	for _, r := range p.lost {
		r.setFix(nil)
	}
	for _, r := range mended {
		r.setFix(free)
	}
	if cure.Remedy = withoutNodes; len(mended) == 0 {
		cure.Remedy = d.adopt(ctx, c, lost, changes)
	}
	return cure, ctx.Err()
}

// adopt rehearses a remedy, and makes it the fix of each scenario that it mends and that has none.
func (d *Drill) adopt(ctx context.Context, c *cluster.Cluster, lost []*Rehearsal, changes []fix.Change) result.Remedy {
	remedy, mended := d.rehearseRemedy(ctx, c, lost, changes)
	for _, r := range mended {
		if r.Fix == "" {
			r.setFix(changes)
		}
	}
	return remedy
}

// joinFixes gives the changes of some fixes but for their nodes, with those that differ only in their objects as one.
func joinFixes(lost []*Rehearsal, changesOf func(*Rehearsal) []fix.Change) []fix.Change {
	var (
		batched []fix.ObjectChange
		others  []fix.Change
	)
	for _, r := range lost {
		for _, c := range changesOf(r) {
			at := slices.IndexFunc(others, func(other fix.Change) bool { return other.Text == c.Text || c.Key != "" && other.Key == c.Key })
			switch {
			case c.Batch != nil:
				batched = append(batched, c.Batch...)
			case c.AddsNodes():
			case at < 0:
				others = append(others, c)
			case c.Size > others[at].Size:
				others[at] = c
			}
		}
	}
	return append(fix.Batch(batched, named), others...)
}

// findFree gives the changes that do without new nodes, as found for one scenario of each culprit.
func (d *Drill) findFree(ctx context.Context, c *cluster.Cluster, lost []*Rehearsal) []fix.Change {
	if slices.ContainsFunc(lost, func(r *Rehearsal) bool { return len(r.Culprits) > maxSampled }) {
		return nil
	}
	sampled := withNewCulprits(lost)
	sampled = sampled[:min(len(sampled), maxFreeSearches)]
	return joinFixes(sampled, func(r *Rehearsal) []fix.Change {
		trial, _ := d.newSearch(c, r, object.Ref{}).Combine(ctx, r.proposeFree)
		return trial.Changes
	})
}

// rehearseRemedy makes the changes once, and plays each lost scenario again.
func (d *Drill) rehearseRemedy(
	ctx context.Context, c *cluster.Cluster, lost []*Rehearsal, changes []fix.Change,
) (remedy result.Remedy, mended []*Rehearsal) {
	if len(changes) == 0 {
		return remedy, nil
	}
	// Changes that cannot be made together mend nothing.
	_ = c.Rehearse(func() error {
		recorder := &fix.Recorder{Cluster: c}
		gained, err := prepare(ctx, recorder, changes)
		if err != nil {
			return err
		}
		for _, r := range lost {
			if r.confirmed {
				mended = append(mended, r)
				continue
			}
			err := c.Rehearse(func() error {
				_, score, err := d.replay(ctx, c, r, object.Ref{}, changes, gained)
				if err == nil && score.Reached() {
					mended = append(mended, r)
				}
				return err
			})
			if err != nil {
				return err
			}
		}
		if remedy.Mends = len(mended); remedy.Mends > 0 {
			remedy.Fix, remedy.Edits = words.Sentence(fix.Join(changes, "; ")), fix.Lines(recorder.Edits)
		}
		return nil
	})
	return remedy, mended
}
