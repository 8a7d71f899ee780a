package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/sim/scheduler"
)

// Headroom is how many more pods fit without preempting any, and what stops the next.
type Headroom struct {
	Pods int
	// Limit is empty if the count was cut short.
	Limit cause.Message
	// Preempts means that the next would run all the same, at the cost of others. Only Fill tells.
	Preempts bool
}

// Fill adds pods to a ReplicaGroup until one does not run, or most of them do. It then takes them all back.
func (c *Cluster) Fill(ctx context.Context, ref object.Ref, most int) (room Headroom, err error) {
	if c.QuorumLoss() != "" {
		return Headroom{Limit: cause.Message{Text: c.QuorumLoss()}}, nil
	}
	err = c.Rehearse(func() error {
		for next := c.copies(ref); room.Pods < most; room.Pods++ {
			if room.Pods%256 == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			room.Limit, room.Preempts = c.placeWithoutPreempting(next())
			if room.Limit.Text != "" {
				break
			}
		}
		return nil
	})
	return room, err
}

// placeWithoutPreempting places a new pod if it fits as the nodes are, and else says why not. One that runs has no message.
func (c *Cluster) placeWithoutPreempting(p *Pod) (limit cause.Message, preempts bool) {
	if c.work.queuesChanged {
		c.runQueues()
	}
	c.work.clear()
	c.bindClaims()
	if len(p.Victims) > 0 {
		return cause.Message{Text: "the kubelet of " + p.NodeName + " has no room for it"}, true
	}
	if p.Status == Pending && p.Template.nodeName == "" {
		n := c.sched.Place(&p.engine)
		if n == nil {
			return c.whyUnplaced(p)
		}
		node := c.byEngineID[n.ID()]
		if p.Template.kubeletMayRefuse {
			if refusal := c.kubeletRefusal(p, node); refusal != nil {
				return cause.Message{Text: refusal.String()}, false
			}
		}
		c.Bind(p, node)
	}
	if p.Status == Absent {
		return cause.Message{Text: "node " + p.NodeName + " is unreachable"}, false
	}
	return c.Why(p), false
}

func (c *Cluster) whyUnplaced(p *Pod) (message cause.Message, preempts bool) {
	message = c.Why(p)
	if n, _ := c.findVictims(&p.engine); n == nil {
		return message, false
	}
	return cause.MessageOf(c.sched.DiagnosePreemptor(&p.engine)), true
}

// Count is Fill by arithmetic, with a shorter Limit. It reports false where only placing the pods can tell.
func (c *Cluster) Count(ref object.Ref) (room Headroom, ok bool) {
	_ = c.Rehearse(func() error { // It cannot fail.
		p := c.copies(ref)()
		if !c.countable(p) {
			return nil
		}
		capacity, exact := c.sched.Capacity(p.Template.Class)
		ok = exact && capacity.Pods > 0
		if !ok {
			return nil
		}
		room = Headroom{Pods: scheduler.Unlimited}
		if capacity.Pods < scheduler.Unlimited {
			room = Headroom{Pods: int(capacity.Pods), Limit: cause.MessageOf(capacity.Limit)}
		}
		// Quota has counted the first pod already, and it refuses a pod before the scheduler sees it.
		if more, limit := c.api.QuotaRoom(&p.Template.usage, room.Pods); limit != nil {
			room = Headroom{Pods: 1 + more, Limit: cause.MessageOf(limit)}
		}
		return nil
	})
	return room, ok
}

// countable reports whether the pods after p are like it, and each runs wherever the scheduler puts it.
func (c *Cluster) countable(p *Pod) bool {
	t := p.Template
	distinct := p.controller != nil && p.controller.workload.Distinct
	if c.QuorumLoss() != "" || p.Status != Pending || t.nodeName != "" || p.engine.Pin != nil || t.kubeletMayRefuse || distinct {
		return false
	}
	for _, toleration := range t.Class.Tolerations() {
		if c.outages.notReady > 0 && object.Tolerates(&unreachableTaints[0], toleration) {
			return false
		}
	}
	return true
}

// copies gives a function that creates one more pod, admitted but not yet scheduled.
func (c *Cluster) copies(ref object.Ref) func() *Pod {
	ctl := c.controllers[ref]
	if ctl == nil || ctl.workload == nil {
		return c.copiesOf(c.model(ref))
	}
	index := max(ctl.made, ctl.replicas) - 1
	if ctl.workload.StableNames {
		index = ctl.replicas - 1
	}
	return func() *Pod {
		index++
		return c.createPod(ctl, index, nil)
	}
}

// Free gives what is left of a resource on a node, in millicores, bytes or units.
func (c *Cluster) Free(n *Node, name corev1.ResourceName) int64 { return c.sched.Free(n.engine, name) }
