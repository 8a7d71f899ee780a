package cluster

import (
	"slices"

	"stowage/internal/kube/object"
)

// ReadyChange is how the number of ready pods of one workload, or one bare pod, has changed since Watch began.
type ReadyChange struct {
	Subject object.Ref
	// Net is the change in their number, and Lowest the least that it has been.
	Net, Lowest int
	// Budget is a PodDisruptionBudget that they fell under, if its Name is set.
	Budget object.Ref
	// Lost is the first of them to stop, if any has.
	Lost *Pod
}

// readyWatch follows the pods that are ready. It ignores the DaemonSet and static pods of nodes that come or go.
// A cluster has one, as a drill watches thousands of times.
type readyWatch struct {
	on bool
	// nodes is how many there had been at the start.
	nodes   int
	changes []ReadyChange
	// at has the place that each subject last had among the changes. Another may have it by now.
	at map[object.Ref]*int
}

// Impact is what happened during Watch. Its pods are valid until the rehearsal ends.
type Impact struct {
	// ReadyChanges are in the order of their first change.
	ReadyChanges []ReadyChange
	// Created has the pods that were made meanwhile and still exist.
	Created []*Pod
}

// Watch runs act, which must leave the cluster settled, and gives its impact on the pods.
func (c *Cluster) Watch(act func() error) (Impact, error) {
	c.IndexBudgets()
	w, pods := &c.watch, len(c.pods)
	w.on, w.nodes, w.changes = true, len(c.byEngineID), w.changes[:0]
	err := act()
	w.on = false
	return Impact{slices.Clone(w.changes), c.PodsSince(pods)}, err
}

// PodCount gives the number of pods that there have ever been.
func (c *Cluster) PodCount() int { return len(c.pods) }

// PodsSince gives those that were made after a PodCount and still exist.
func (c *Cluster) PodsSince(count int) []*Pod {
	return slices.DeleteFunc(slices.Clone(c.pods[count:]), func(p *Pod) bool { return p.Status == Absent })
}

func (w *readyWatch) changeOf(p *Pod) *ReadyChange {
	t, subject := p.Template, p.Subject()
	if t.Owner == nil || t.watchedAs != t.Owner {
		t.watchedAs, t.watchedAt = t.Owner, w.at[subject]
	}
	if t.watchedAt == nil {
		t.watchedAt = new(int)
		w.at[subject] = t.watchedAt
	}
	if at := *t.watchedAt; at >= len(w.changes) || w.changes[at].Subject != subject {
		*t.watchedAt = len(w.changes)
		w.changes = append(w.changes, ReadyChange{Subject: subject})
	}
	return &w.changes[*t.watchedAt]
}

// record notes that a pod has left a state for its present one, if Watch is running.
func (c *Cluster) record(p *Pod, from *state) {
	w := &c.watch
	if !w.on || from.healthy() == p.healthy() {
		return
	}
	n := p.node
	if from.healthy() {
		n = from.node
	}
	if n != nil && (n.dead || n.engine.ID() >= w.nodes) && p.DaemonOrStatic() {
		return
	}
	s := w.changeOf(p)
	if p.healthy() {
		s.Net++
		return
	}
	s.Net--
	s.Lowest = min(s.Lowest, s.Net)
	if s.Lost == nil {
		s.Lost = p
	}
	if c.pdbs != nil {
		for _, b := range c.pdbs.covering(&Pod{Name: p.Name, state: *from}) {
			if b.slack() < 0 {
				s.Budget = b.ref()
			}
		}
	}
}
