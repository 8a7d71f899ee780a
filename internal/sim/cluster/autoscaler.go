package cluster

import (
	"context"
	"fmt"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/sim/scheduler"
)

// Autoscaler adds nodes for the pods that find none. It keeps no state, so any
// number of clusters can share one.
type Autoscaler interface {
	// Steering gives the node labels, if any, that its webhook has a new pod select. It is not asked about a DaemonSet's.
	Steering(namespace string, labels map[string]string) map[string]string
	// Scale is called whenever the cluster has settled, and leaves it settled.
	// While it runs, Settle does not call it again.
	Scale(ctx context.Context, c *Cluster) error
}

func (c *Cluster) autoscale(ctx context.Context) error {
	if c.options.Autoscaler == nil || c.scaling {
		return nil
	}
	c.scaling = true
	defer func() { c.scaling = false }()
	return c.options.Autoscaler.Scale(ctx, c)
}

// SetAutoscaler replaces the autoscaler, which may be nil.
func (c *Cluster) SetAutoscaler(a Autoscaler) {
	set(c, &c.options.Autoscaler, a)
	c.changes++
}

// HasAutoscaler reports whether the cluster can grow by itself.
func (c *Cluster) HasAutoscaler() bool { return c.options.Autoscaler != nil }

// Unplaced gives the Pending pods that a new node could take, in their order of arrival.
func (c *Cluster) Unplaced() []*Pod {
	var pods []*Pod
	for _, p := range c.waiting {
		if p.Status == Pending && p.Template.nodeName == "" && p.engine.Pin == nil &&
			(p.controller == nil || p.controller.ref.Kind != "DaemonSet") {
			pods = append(pods, p)
		}
	}
	slices.SortFunc(pods, func(a, b *Pod) int { return int(a.engine.ID - b.engine.ID) })
	return slices.Compact(pods)
}

// Node gives the node with a name, or nil.
func (c *Cluster) Node(name string) *Node { return c.nodes[name] }

// NodeCount gives the number of nodes.
func (c *Cluster) NodeCount() int { return len(c.nodes) }

// PutNode adds a valid node, or replaces the one of its name. Its pods wait for Settle.
func (c *Cluster) PutNode(node *corev1.Node, origin object.Origin) *Node {
	c.store(object.Object{Value: node, Origin: origin})
	return c.nodes[node.Name]
}

// CopyNodeExtras gives a new node what an older one of its pool has and no object in the input accounts for:
// limits on volumes, static pods, and the pods of DaemonSets that the input lacks.
func (c *Cluster) CopyNodeExtras(n, like *Node) {
	if o, ok := c.Object(object.Ref{Kind: "CSINode", Name: like.name}); ok {
		drivers := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: n.name}, Spec: as[*storagev1.CSINode](o.Value).Spec}
		c.store(object.Object{Value: drivers, Origin: n.Origin()})
	}
	for _, model := range c.NodeExtras(like) {
		ctl := model.controller
		pod := asCreated(new(model.Source()))
		pod.Name = fmt.Sprintf("%s-%s", model.Subject().Name, n.name)
		pod.Spec.NodeName = ""
		pod.Spec.Affinity = nil
		t := c.compile(new(pod), nil, model.Template.Origin)
		t.source = &pod
		t.Owner = model.Template.Owner
		t.live = true
		t.static = model.Template.static
		if !c.sched.MatchesNodeAffinity(t.Class, n.engine) {
			continue
		}
		p := c.newPod(pod.Name, t, model.rank)
		p.controller, p.engine.Pin = ctl, n.engine
		if ctl != nil {
			push(c, &ctl.pods, p)
		}
		c.submit(p)
	}
}

// StartDaemons places the DaemonSet pods of new nodes, and leaves the pods that wait alone.
func (c *Cluster) StartDaemons() {
	for c.runControllers(); len(c.work.queue)+len(c.work.arrived) > 0; c.runControllers() {
		c.schedule(c.work.next())
	}
}

// Requests gives what a pod takes of a node.
func (c *Cluster) Requests(p *Pod) []scheduler.Request { return c.sched.Requests(p.Template.Class) }

// Feasible yields the nodes that would take a pod of the class, oldest first.
// The cluster must not be changed or asked anything meanwhile.
func (c *Cluster) Feasible(class *scheduler.Class) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for id := range c.sched.Feasible(&scheduler.Pod{Class: class}).All() {
			if !yield(c.byEngineID[id]) {
				return
			}
		}
	}
}

// Blockers gives all that keeps a Pending pod off one node.
func (c *Cluster) Blockers(p *Pod, n *Node) []scheduler.Blocker {
	return c.sched.Blockers(&p.engine, n.engine)
}

// LastFailedFilter gives what stops a Pending pod on the nodes that come closest to taking it.
func (c *Cluster) LastFailedFilter(p *Pod) (last cause.FailedFilter) {
	c.asBlocked(p, func(blocked *scheduler.Pod) { last = c.sched.LastFailedFilter(blocked) })
	return last
}

// Tied reports whether a Pending pod waits for a place that is gone, and not for room.
func (c *Cluster) Tied(p *Pod) bool { return c.sched.Tied(&p.engine) }

// Bind runs a Pending pod on a node, whatever the scheduler would say.
func (c *Cluster) Bind(p *Pod, n *Node) {
	c.traceScheduling(p)
	c.bindWaitingClaims(p, n)
	c.run(p, n)
}

// Assume has a Pending pod take up room on a node, without telling its controller. It is for rehearsals.
func (c *Cluster) Assume(p *Pod, n *Node) {
	c.bindWaitingClaims(p, n)
	c.transition(p, state{Template: p.Template, Status: Running, NodeName: n.name, node: n})
}

// Requeue takes a running pod off its node, as if it had never been placed. It is for rehearsals.
func (c *Cluster) Requeue(p *Pod) {
	c.transition(p, state{Template: p.Template, Status: Pending})
	c.work.enqueue(p)
}

// DaemonOrStatic reports whether the pod belongs to its node: a DaemonSet's, or a static one.
func (p *Pod) DaemonOrStatic() bool {
	return p.Template.static || p.controller != nil && p.controller.ref.Kind == "DaemonSet"
}

// Idle reports whether a node runs nothing but its DaemonSet and static pods.
func (c *Cluster) Idle(n *Node) bool {
	return !slices.ContainsFunc(n.engine.Pods(), func(p *scheduler.Pod) bool { return !c.PodOf(p).DaemonOrStatic() })
}
