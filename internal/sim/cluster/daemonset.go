package cluster

import (
	"slices"

	"stowage/internal/sim/workload"
)

// reconcileDaemons keeps one pod on each node that a DaemonSet reaches.
func (c *Cluster) reconcileDaemons(ctl *controller) {
	nodes := ctl.dirtyNodes
	if ctl.fullSync {
		nodes = append(nodes, slices.Collect(c.Nodes())...)
	}
	for _, n := range nodes {
		p := ctl.onNode[n]
		starts := false
		keeps := false
		if n.Object() != nil {
			starts, keeps = c.shouldRun(ctl, n)
		}
		if p == unseen && keeps && ctl.asRead {
			continue
		}
		if p != nil && (p == unseen || !keeps || p.Status == Rejected) {
			c.clearDaemon(ctl, n)
		}
		if starts && ctl.onNode[n] == nil {
			put(c, ctl.onNode, n, c.createPod(ctl, 0, n))
		}
	}
	if ctl.rolling {
		c.rollDaemons(ctl)
	}
}

func (c *Cluster) clearDaemon(ctl *controller, n *Node) {
	if p := ctl.onNode[n]; p != unseen && p.Status != Absent {
		c.deleteQuietly(p)
	}
	put(c, ctl.onNode, n, nil)
}

// rollDaemons replaces outdated pods, a few nodes at a time. With a surge the
// old pod stays until its successor runs beside it.
func (c *Cluster) rollDaemons(ctl *controller) {
	pace, rolls := workload.PaceOf(ctl.entry.Value, len(ctl.onNode))
	if !rolls {
		return
	}
	// This runs once for every few nodes, so it must not allocate.
	outdated := ctl.outdatedNodes[:0]
	room := max(pace.Surge, pace.Unavailable)
	busy := false
	if pace.Surge == 0 {
		room -= c.unreachableDaemons(ctl)
	}
	gone := ctl.goneBelow
	for gone < len(ctl.pods) && ctl.pods[gone].Status == Absent {
		gone++
	}
	set(c, &ctl.goneBelow, gone)
	// While all goes well, only the next few pods matter.
	calm := !ctl.fullSync && len(ctl.dirtyNodes) == 0 && ctl.tally.unready == 0 && c.outages.notReady == 0
	for _, p := range ctl.pods[gone:] {
		if calm && len(outdated) > room {
			break
		}
		if p.controller != ctl || !p.countsAsReplica() {
			continue
		}
		n := p.node
		if n == nil {
			n = c.daemonNode(p)
		}
		switch current := ctl.onNode[n]; {
		case n == nil:
		case p.node != nil && n.unreachable():
			if ctl.outdated(p) {
				c.terminate(p, "its DaemonSet was updated")
			}
		case current == nil:
			// Its successor was called off.
			if _, keeps := c.shouldRun(ctl, n); keeps {
				put(c, ctl.onNode, n, p)
				outdated = append(outdated, n)
			} else {
				c.deleteQuietly(p)
			}
		case current != p && (current.healthy() || pace.Surge == 0 && current.Status == Pending && ctl.outdated(p)):
			// Once the surge is turned off, a successor that waits no longer keeps the old pod.
			c.deleteQuietly(p)
		case current != p:
			busy = true
		case ctl.outdated(p):
			outdated = append(outdated, n)
		case !p.healthy():
			room--
		}
	}
	ctl.outdatedNodes = outdated
	set(c, &ctl.rolling, busy || len(outdated) > 0)
	for _, n := range outdated {
		healthy := ctl.onNode[n].healthy()
		// A pod that gets no successor holds up no other.
		starts, _ := c.shouldRun(ctl, n)
		if healthy && starts {
			room--
			if room < 0 {
				continue
			}
		}
		if !healthy || pace.Surge == 0 {
			c.clearDaemon(ctl, n)
		}
		if starts {
			p := c.createPod(ctl, 0, n)
			put(c, ctl.onNode, n, p)
			if p.Status == Rejected {
				return
			}
		}
	}
}

// unreachableDaemons counts the pods that no kubelet is there to end, and that so stay unavailable.
func (c *Cluster) unreachableDaemons(ctl *controller) (count int) {
	if c.outages.notReady == 0 {
		return 0
	}
	for n, p := range ctl.onNode {
		if p.node != nil && n.unreachable() {
			count++
		}
	}
	return count
}

// dropWaitingDaemons deletes the Pending pods meant for a node that is leaving,
// on behalf of the DaemonSets that the input lacks.
func (c *Cluster) dropWaitingDaemons(n *Node) {
	for _, p := range c.waiting {
		ctl := p.controller
		if p.Status == Pending && ctl != nil && ctl.workload == nil && ctl.ref.Kind == "DaemonSet" && c.daemonNode(p) == n {
			c.deleteQuietly(p)
		}
	}
}

// daemonNode gives the node that a DaemonSet's pod is for, or nil if it has gone.
func (c *Cluster) daemonNode(p *Pod) *Node {
	if p.engine.Pin != nil || p.Template.source == nil {
		return c.nodes[p.Pinned()]
	}
	return c.nodes[workload.DaemonNode(&p.Template.source.Spec)]
}
