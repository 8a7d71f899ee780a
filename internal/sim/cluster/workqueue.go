package cluster

import (
	"cmp"
	"slices"
)

// workQueue is the work that is left before the cluster has settled. It is empty
// in a settled cluster, so the journal does not record it.
type workQueue struct {
	// queue holds the pods to schedule, the next one last; arrived are those not yet sorted into it.
	queue, arrived []queuedPod
	woken          []*controller
	// deferred are rollouts to look at when the scheduler is idle, as their pods take time to get ready.
	deferred []*controller

	// These record what has happened since the waiting pods were last tried.
	placed, roomFreed, quotaFreed bool
	// queuesChanged means that Kueue has something new to look at.
	queuesChanged bool
}

// queuedPod has all that orders a pod, so that sorting need not visit it.
type queuedPod struct {
	pod *Pod
	// urgency puts new DaemonSet pods first, and then goes by priority.
	urgency  int64
	rank, id int32
}

func (q *workQueue) clear() {
	for _, p := range slices.Concat(q.queue, q.arrived) {
		p.pod.queued = false
	}
	for _, ctl := range q.woken {
		ctl.clearWork()
	}
	*q = workQueue{queue: q.queue[:0], arrived: q.arrived[:0]}
}

func (ctl *controller) clearWork() {
	ctl.woken = false
	ctl.fullSync = false
	ctl.dirtyNodes = nil
	ctl.lost = nil
}

func (q *workQueue) wake(ctl *controller) {
	if !ctl.woken {
		ctl.woken = true
		q.woken = append(q.woken, ctl)
	}
}

func (q *workQueue) wakeOn(ctl *controller, n *Node) {
	ctl.dirtyNodes = append(ctl.dirtyNodes, n)
	q.wake(ctl)
}

func (q *workQueue) enqueue(p *Pod) {
	if p.queued {
		return
	}
	urgency := int64(p.engine.Class.Priority)
	if p.engine.Pin != nil {
		urgency += 1 << 32
	}
	p.queued, q.arrived = true, append(q.arrived, queuedPod{p, urgency, p.rank, p.engine.ID})
}

// compareQueued puts last the pod to schedule first: the most urgent, and then by arrival.
func compareQueued(a, b queuedPod) int {
	switch {
	case a.urgency != b.urgency:
		return cmp.Compare(a.urgency, b.urgency)
	case a.rank != b.rank:
		return cmp.Compare(b.rank, a.rank)
	}
	return cmp.Compare(b.id, a.id)
}

// next takes the next pod to schedule, or nil.
func (q *workQueue) next() *Pod {
	if len(q.arrived) > 0 {
		q.merge()
	}
	if len(q.queue) == 0 {
		return nil
	}
	p := q.queue[len(q.queue)-1].pod
	q.queue = q.queue[:len(q.queue)-1]
	p.queued = false
	return p
}

// merge sorts the new arrivals into the queue, from its end, which is where
// the next pod of a StatefulSet belongs.
func (q *workQueue) merge() {
	slices.Reverse(q.arrived)
	slices.SortFunc(q.arrived, compareQueued)
	end := len(q.queue)
	if end == 0 {
		q.queue, q.arrived = q.arrived, q.queue
		return
	}
	q.queue = append(q.queue, q.arrived...)
	for i, p := range slices.Backward(q.arrived) {
		at, _ := slices.BinarySearchFunc(q.queue[:end], p, compareQueued)
		copy(q.queue[at+i+1:], q.queue[at:end])
		q.queue[at+i], end = p, at
	}
	q.arrived = q.arrived[:0]
}

// endsWith is a cheap check for repeats, as the pods of one controller come together.
func endsWith(list []*controller, ctl *controller) bool {
	return len(list) > 0 && list[len(list)-1] == ctl
}
