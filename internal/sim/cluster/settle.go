package cluster

import (
	"cmp"
	"context"
	"slices"

	"stowage/internal/sim/scheduler"
)

// Settle runs the controllers, the scheduler and the autoscaler until none has anything left to do.
func (c *Cluster) Settle(ctx context.Context) error {
	if c.QuorumLoss() != "" {
		c.work.clear()
		return nil
	}
	if err := c.checkSize(0, c.work.woken); err != nil {
		return err
	}
	for cycles := 0; ; cycles++ {
		if cycles%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		c.runControllers()
		if c.work.queuesChanged {
			c.runQueues()
		}
		c.bindClaims()
		if p := c.work.next(); p != nil {
			c.finishPreemption(p)
			c.schedule(p)
			c.withdrawNomination(p)
		} else if !c.retry() {
			return c.autoscale(ctx)
		}
	}
}

func (c *Cluster) runControllers() {
	q := &c.work
	// One controller's work may wake another.
	for len(q.woken) > 0 {
		ctl := q.woken[0]
		q.woken = q.woken[1:]
		if ctl.woken {
			c.reconcile(ctl)
		}
	}
}

// retry queues again the pods and controllers that the latest changes may have helped, and reports whether there were any.
func (c *Cluster) retry() bool {
	q := &c.work
	var still []*Pod
	for _, p := range c.waiting {
		switch {
		case p.Status == Failed && q.roomFreed:
			c.transition(p, state{Template: p.Template, Status: Pending})
			q.enqueue(p)
		case p.Status != Pending && p.Status != Failed:
		case q.roomFreed || q.quotaFreed && c.claimRefusals[p] != nil ||
			q.placed && p.Status == Pending && (p.Template.Class.WaitsForPeers() || p.Template.podGroup != ""):
			q.enqueue(p)
		default:
			still = append(still, p)
		}
	}
	set(c, &c.waiting, still)

	if q.quotaFreed {
		for _, ctl := range c.rejected {
			ctl.fullSync = true
			q.wake(ctl)
		}
		set(c, &c.rejected, nil)
	}
	for _, ctl := range q.deferred {
		q.wake(ctl)
	}
	q.deferred = nil
	q.placed = false
	q.roomFreed = false
	q.quotaFreed = false
	return len(q.arrived)+len(q.woken) > 0 || q.queuesChanged
}

// schedule runs one scheduling cycle for a pod, with preemption if need be.
func (c *Cluster) schedule(p *Pod) {
	t := p.Template
	if p.Status != Pending {
		return
	}
	if t.nodeName != "" {
		c.startOnNamedNode(p)
		return
	}
	if c.scheduleGang(p) {
		return
	}
	// A replica fares no better than the one before it if nothing has changed since.
	if t.failedAt == c.changes && !p.unique() {
		push(c, &c.waiting, p)
		return
	}

	hasClaims := len(t.Class.ResourceClaims()) > 0
	if hasClaims {
		c.createResourceClaims(p)
	}
	n := c.sched.Place(&p.engine)
	if n == nil && hasClaims && c.deallocate(p) {
		n = c.sched.Place(&p.engine)
	}
	var victims []*scheduler.Pod
	if n == nil {
		n, victims = c.findVictims(&p.engine)
	}
	if n == nil {
		t.failedAt = c.changes
		push(c, &c.waiting, p)
		return
	}
	c.traceScheduling(p)
	node := c.byEngineID[n.ID()]
	c.preempt(p, node, victims)
	c.bindWaitingClaims(p, node)
	if t.kubeletMayRefuse {
		c.askKubelet(p, node)
	}
	c.run(p, node)
}

func (c *Cluster) preempt(p *Pod, n *Node, victims []*scheduler.Pod) {
	if len(victims) == 0 {
		return
	}
	pods := slices.Clone(p.Victims)
	for _, victim := range victims {
		pods = append(pods, c.PodOf(victim))
		c.noteBreaches(c.PodOf(victim))
		c.remove(c.PodOf(victim), Preempted, "Preempted by pod "+p.Namespace()+"/"+p.Name+" on node "+n.name)
	}
	slices.SortFunc(pods, func(a, b *Pod) int { return cmp.Compare(a.Namespace()+"/"+a.Name, b.Namespace()+"/"+b.Name) })
	set(c, &p.Victims, pods)
}

func (c *Cluster) run(p *Pod, n *Node) {
	if n.dead {
		c.strand(p, p.Template, n, Tolerant)
		return
	}
	c.transition(p, state{Template: p.Template, Status: Running, NodeName: n.name, node: n})
	q := &c.work
	q.placed = true
	switch ctl := p.controller; {
	case ctl == nil || ctl.workload == nil:
	case ctl.workload.Ordered:
		q.wake(ctl)
	case ctl.rolling && !endsWith(q.deferred, ctl):
		q.deferred = append(q.deferred, ctl)
	}
}
