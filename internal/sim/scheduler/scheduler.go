// Package scheduler simulates kube-scheduler: it filters, scores and preempts as
// the given release does, with the same answers. It has no I/O, clock or global
// state, and a Scheduler belongs to one goroutine.
//
// Upstream asks each plugin about each node. Here each rule gives the set of
// nodes that it blocks, and each preference a column of numbers, so that one
// word operation decides 64 nodes. Everything derived from nodes and bound pods
// is a cache that cannot change an answer, which makes Bind and Unbind exact
// inverses.
package scheduler

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/release"
	"stowage/internal/sim/scheduler/bitmap"
	"stowage/internal/sim/scheduler/dra"
)

// Scheduler holds nodes and the pods bound to them.
type Scheduler struct {
	release  release.Release
	profiles []*Profile
	seed     uint64

	nodes      []*Node
	topologies topologies
	resources  resourceTable
	podIndex   podIndex
	services   serviceIndex
	storage    storage
	// devices is nil until something has to do with dynamic resource allocation.
	devices *dra.Inventory

	// labelIndex is derived from the nodes on first use, and nil after a change that outdates it.
	labelIndex *labelIndex
	taints     taintIndex

	requests        map[requestsKey]*podRequests
	lastRequests    lastRequests
	nodeConstraints map[string]*nodeConstraints
	// bound counts the bound pods by priority.
	bound     map[int32]int
	costCache map[costCacheKey][]cachedCost
	hopeless  map[costCacheKey]hopelessNodes
	// changedPDBs are those whose allowance has been set since the last preemption.
	changedPDBs []*PDB
	// mostPods and mostMounts are the most that any node has had.
	mostPods   int32
	mostMounts int
	// nominatedNodes are the nodes with nominated pods.
	nominatedNodes []*Node

	spreadWeights []float64
	cycle         cycle
	key           []byte
}

// New gives a scheduler with no nodes. The first profile also serves pods that
// name none of them. Seed 0 breaks ties in the order that nodes were added.
func New(r release.Release, profiles []*Profile, seed uint64) *Scheduler {
	return &Scheduler{
		release:         r,
		profiles:        profiles,
		seed:            seed,
		topologies:      newTopologies(),
		resources:       newResourceTable(r),
		taints:          taintIndex{tainted: map[corev1.Taint]bitmap.Set{}},
		podIndex:        newPodIndex(),
		storage:         newStorage(),
		services:        serviceIndex{anchored: map[serviceAnchor][]*corev1.Service{}},
		requests:        map[requestsKey]*podRequests{},
		nodeConstraints: map[string]*nodeConstraints{},
		bound:           map[int32]int{},
		costCache:       map[costCacheKey][]cachedCost{},
		hopeless:        map[costCacheKey]hopelessNodes{},
	}
}

// Node is a place for pods.
type Node struct {
	// Object is nil while the node is out of the cluster.
	Object *corev1.Node
	// indexed is the last Object that was not nil.
	indexed *corev1.Node
	id      int
	pods    []*Pod
	// sorted means that pods is in order of importance. It is sorted on demand, which few nodes need.
	sorted bool
	// mounts counts the attachable volumes of pods, repeats included.
	mounts int
	// mounted counts them exactly, if mountedAt is still right.
	mounted   mountCounts
	mountedAt mountsVersion
	// bands are valid for the node's version bandsVersion.
	bands        []priorityBand
	bandsVersion int
	// pdbVersion changes with the allowance of a PDB that covers one of its pods.
	pdbVersion    int32
	nominatedPods []*Pod
}

// ID numbers the nodes from 0. A number is used again only after its node has left.
func (n *Node) ID() int { return n.id }

// Pods gives the pods bound to the node, most important first. The slice is
// valid until the next Bind or Unbind.
func (n *Node) Pods() []*Pod {
	if !n.sorted {
		slices.SortFunc(n.pods, moreImportant)
		n.sorted = true
	}
	return n.pods
}

// Pod is one instance of a Class.
type Pod struct {
	Class *Class
	// Pin is the only node that a DaemonSet's pod may use.
	Pin *Node
	// ResourceClaims names the claims that were made for it, by its own name for each. If nil, their templates stand in.
	ResourceClaims map[string]string
	// Started orders pods of equal priority: the earlier is spared first.
	// It must not change while the pod is bound.
	Started int64
	// ID is the caller's number for the pod. It is unique, and settles ties.
	ID int32
	// Preempted marks a bound pod that has been told to make room, and has not gone yet.
	Preempted bool

	slot            int32
	node, nominated *Node
}

// Node gives the node that the pod is bound to, or nil.
func (p *Pod) Node() *Node { return p.node }

func moreImportant(a, b *Pod) int {
	return cmp.Or(cmp.Compare(b.Class.Priority, a.Class.Priority), cmp.Compare(a.Started, b.Started), cmp.Compare(a.ID, b.ID))
}

// Expect makes room for so many classes that may all differ.
func (s *Scheduler) Expect(classes int) {
	if len(s.requests) == 0 {
		s.requests = make(map[requestsKey]*podRequests, classes)
	}
}

// AddNode puts a new node in the cluster.
func (s *Scheduler) AddNode(object *corev1.Node) *Node {
	n := &Node{id: len(s.nodes)}
	s.SetNode(n, object)
	return n
}

// SetNode changes a node. A nil object takes an empty node out of the cluster;
// it may come back once the nodes added since have left.
func (s *Scheduler) SetNode(n *Node, object *corev1.Node) {
	old := n.Object
	n.Object = object
	for len(s.nodes) <= n.id {
		s.nodes = append(s.nodes, &Node{id: len(s.nodes)})
	}
	s.nodes[n.id] = n
	// A node that was only tried out must leave no trace, not even in tie-breaks.
	for len(s.nodes) > 0 && s.nodes[len(s.nodes)-1].Object == nil {
		s.nodes = s.nodes[:len(s.nodes)-1]
	}

	s.resources.setNode(n)
	if s.devices != nil {
		s.devices.SetNode(n.id, object)
	}
	if s.taints.update(n.id, s.resources.words, old, object) {
		s.podIndex.dropCounters(func(c *domainCounter) bool { return c.scope != nil && c.scope.taints != 0 })
	}
	if object != nil && n.indexed != nil && !maps.Equal(n.indexed.Annotations, object.Annotations) {
		s.storage.limits = nil
	}
	x := s.labelIndex
	keepsIndex := x != nil && n.id < len(x.nodes) && x.nodes[n.id] == n && x.known.Has(n.id) &&
		(object == nil || indexedAlike(n.indexed, object))
	n.indexed = cmp.Or(object, n.indexed)
	switch {
	case !keepsIndex:
		s.topologies.update(n, s.resources.words)
		s.labelIndex = nil
		s.podIndex.dropCounters(func(*domainCounter) bool { return true })
	case (old == nil) != (object == nil):
		x.setPresent(n.id, object != nil)
	}
}

// usualPods is the room for pods that a node's list starts with.
const usualPods = 32

// Bind puts an unbound pod on a node, whether or not it fits.
func (s *Scheduler) Bind(p *Pod, n *Node) {
	p.node = n
	if n.pods == nil {
		n.pods = make([]*Pod, 0, usualPods)
	}
	n.pods = append(n.pods, p)
	n.sorted = false
	n.mounts += p.Class.mounts()
	p.Class.bound++
	s.mostMounts = max(s.mostMounts, n.mounts)
	s.mostPods = max(s.mostPods, int32(len(n.pods)))
	s.bound[p.Class.Priority]++
	s.resources.add(n.id, p.Class.requests, 1)
	s.podIndex.add(p)
}

// Unbind takes a bound pod off its node.
func (s *Scheduler) Unbind(p *Pod) {
	n := p.node
	s.podIndex.remove(p)
	s.resources.add(n.id, p.Class.requests, -1)
	s.bound[p.Class.Priority]--
	if s.bound[p.Class.Priority] == 0 {
		delete(s.bound, p.Class.Priority)
	}
	n.mounts -= p.Class.mounts()
	p.Class.bound--
	n.pods = without(n.pods, p)
	p.node = nil
}

// Place gives the best node for an unbound pod, or nil if none can take it. It binds nothing.
func (s *Scheduler) Place(p *Pod) *Node {
	cy := s.runFilters(p)
	if cy.rejection != nil || cy.feasibleCount == 0 {
		return nil
	}
	if n := p.nominated; n != nil && cy.feasible.Has(n.id) {
		return n
	}
	return s.nodes[s.choose(cy)]
}
