package cluster

import "slices"

// journal has the inverse of each change made since a rehearsal began. Outside
// a rehearsal it records nothing. Every write to a cluster's state goes through
// it; caches are dropped instead.
type journal struct {
	open int
	// undo has a nil for each of pods, which are most of the changes.
	undo []func()
	pods []podChange
	// pushedTo is the list that was last pushed to, when undo was pushedAt long. One entry takes back a run of pushes.
	pushedTo any
	pushedAt int
	// before has the first state of each pod that has changed, while a step is recorded.
	before map[*Pod]state
}

// podChange is the state that a pod has left.
type podChange struct {
	pod  *Pod
	from state
}

func (j *journal) notePod(p *Pod) {
	j.undo, j.pods = append(j.undo, nil), append(j.pods, podChange{p, p.state})
	if j.before == nil {
		return
	}
	if _, seen := j.before[p]; !seen {
		j.before[p] = p.state
	}
}

func (c *Cluster) onUndo(inverse func()) {
	if c.journal.open > 0 {
		c.journal.undo = append(c.journal.undo, inverse)
	}
}

func set[T any](c *Cluster, field *T, value T) {
	if c.journal.open > 0 {
		old := *field
		c.onUndo(func() { *field = old })
	}
	*field = value
}

func push[T any](c *Cluster, list *[]T, value T) {
	j := &c.journal
	if j.open == 0 || j.pushedTo == list && j.pushedAt == len(j.undo) {
		*list = append(*list, value)
		return
	}
	set(c, list, append(*list, value))
	j.pushedTo, j.pushedAt = list, len(j.undo)
}

// put stores a pointer in a map, where nil deletes the key.
func put[K comparable, V any](c *Cluster, index map[K]*V, key K, value *V) {
	store := func(value *V) {
		if value == nil {
			delete(index, key)
		} else {
			index[key] = value
		}
	}
	if c.journal.open > 0 {
		old := index[key]
		c.onUndo(func() { store(old) })
	}
	store(value)
}

// Rehearse runs try on a settled cluster and then takes back all that it did,
// at the cost of those changes alone. Pods and nodes made meanwhile must not be
// used afterwards.
func (c *Cluster) Rehearse(try func() error) error {
	defer c.finish(c.begin(), true)
	return try()
}

// Try runs try on a settled cluster, and takes back what it did unless it says to keep it.
func (c *Cluster) Try(try func() (keep bool, err error)) (kept bool, err error) {
	mark := c.begin()
	kept, err = try()
	kept = kept && err == nil
	c.finish(mark, !kept)
	return kept, err
}

func (c *Cluster) begin() (mark int) {
	c.journal.open++
	c.journal.pushedTo = nil
	return len(c.journal.undo)
}

func (c *Cluster) finish(mark int, rollBack bool) {
	j := &c.journal
	if rollBack {
		c.work.clear()
		for _, undo := range slices.Backward(j.undo[mark:]) {
			if undo != nil {
				undo()
				continue
			}
			last := &j.pods[len(j.pods)-1]
			c.setState(last.pod, last.from)
			*last, j.pods = podChange{}, j.pods[:len(j.pods)-1]
		}
		clear(j.undo[mark:])
		j.undo = j.undo[:mark]
		c.changes++
	}
	j.open--
	j.pushedTo = nil
	if j.open == 0 {
		j.undo, j.pods = slices.Delete(j.undo, 0, len(j.undo)), slices.Delete(j.pods, 0, len(j.pods))
	}
}
