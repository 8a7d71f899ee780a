package cluster

// tally spares a controller a look at each of its pods.
type tally struct{ replicas, unready, rejected int }

// count adds a pod to its controller's tally and to its budgets, or with sign -1 takes it out.
func (c *Cluster) count(p *Pod, sign int) {
	if p.Status == Absent {
		return
	}
	c.pdbs.count(p, int32(sign))
	switch ctl := p.controller; {
	case ctl == nil:
	case p.Status == Rejected:
		ctl.tally.rejected += sign
	case p.countsAsReplica():
		ctl.tally.replicas += sign
		if !p.healthy() {
			ctl.tally.unready += sign
		}
	}
}
