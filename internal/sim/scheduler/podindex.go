package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// podIndex finds the bound pods that a filter or a score asks about. Pods that no rule can tell apart share
// an identity, identities belong to groups, and a domainCounter counts a group by topology domain.
type podIndex struct {
	identities map[string]*identity
	all        []*identity
	// twins are those of terminatingTwin, which all leaves out.
	twins      []*identity
	byLabel    map[label]*labelEntry
	namespaces map[string]labels.Set

	selections map[string]*selection
	// unanchored are those that no labelEntry has. They are tried on every new identity.
	unanchored []*selection
	// byNamespaceLabels are those that have a namespace selector.
	byNamespaceLabels []*selection

	terms      map[termKey]*term
	exclusives map[exclusiveKey][]*exclusiveGroup

	counters []*domainCounter
	// spare are dropped counters, whose memory is still in the processor's cache.
	spare []*domainCounter
	// sweepAt is the number of counters at which the idle ones are dropped.
	sweepAt int
}

type label struct{ key, value string }

// labelEntry has the identities with one label, and the selections that are filed under it because all their pods have it.
type labelEntry struct {
	identities []*identity
	anchored   []*selection
}

func (x *podIndex) entryFor(l label) *labelEntry {
	e := x.byLabel[l]
	if e == nil {
		e = new(labelEntry)
		x.byLabel[l] = e
	}
	return e
}

func newPodIndex() podIndex {
	return podIndex{
		identities: map[string]*identity{}, byLabel: map[label]*labelEntry{}, namespaces: map[string]labels.Set{},
		selections: map[string]*selection{},
		terms:      map[termKey]*term{}, exclusives: map[exclusiveKey][]*exclusiveGroup{},
	}
}

// podMeta is what selectors see of a pod.
type podMeta struct {
	namespace   string
	labels      labels.Set
	terminating bool
}

// identity is shared by the pods that have the same namespace, labels, affinity terms, host ports and volumes.
type identity struct {
	podMeta

	// selections are those that select it. groups has a group for each
	// affinity term that it states and each thing that it holds.
	selections []*selection
	groups     []*group
	exclusives []*exclusiveGroup

	pods []*Pod
	// constraints are those of the class that was last compiled with it, if that has any.
	constraints *podConstraints
	// spread is the default spreading of the class that last asked.
	spread *spreadConstraints
	// whenTerminating is the identity of the same pods while they terminate, once any has.
	whenTerminating *identity
}

// group is a list of identities. One that is listed twice counts twice.
type group struct {
	members  []*identity
	counters []*domainCounter
}

// mayHave is a quick test. Most groups are one workload, and its own entry is nearer to hand than another's groups.
func (g *group) mayHave(id *identity) bool {
	const few = 8
	return len(g.members) > few || slices.Contains(g.members, id)
}

// weight says how many times the identity is in the group.
func (id *identity) weight(g *group) int64 {
	var weight int64
	for _, s := range id.selections {
		if &s.group == g {
			weight++
		}
	}
	for _, carried := range id.groups {
		if carried == g {
			weight++
		}
	}
	return weight
}

func (id *identity) join(g *group) {
	id.groups = append(id.groups, g)
	g.members = append(g.members, id)
}

func (s *Scheduler) identityOf(as podMeta, affinity corev1.Affinity, held []exclusive) *identity {
	key := appendLabels(appendText(s.key[:0], as.namespace), as.labels)
	key = appendMessage(appendMessage(key, affinity.PodAffinity), affinity.PodAntiAffinity)
	for _, h := range held {
		key = h.appendTo(key)
	}
	if as.terminating {
		key = append(key, 0)
	}
	s.key = key

	x := &s.podIndex
	id := x.identities[string(key)]
	if id != nil {
		return id
	}
	id = &identity{podMeta: as}
	x.identities[string(key)] = id
	x.all = append(x.all, id)
	x.addToMatching(id, x.unanchored)
	for key, value := range id.labels {
		e := x.entryFor(label{key, value})
		e.identities = append(e.identities, id)
		x.addToMatching(id, e.anchored)
	}
	for _, h := range held {
		x.addExclusive(id, h)
	}
	x.addTerms(id, affinity)
	return id
}

// terminatingTwin gives an identity that is in the same groups. It is found through the other, and not by its labels.
func (x *podIndex) terminatingTwin(id *identity) *identity {
	if id.terminating {
		return id
	}
	twin := &identity{
		podMeta: podMeta{id.namespace, id.labels, true}, selections: slices.Clone(id.selections), groups: id.groups, exclusives: id.exclusives,
	}
	for _, s := range id.selections {
		s.members = append(s.members, twin)
	}
	for _, g := range id.groups {
		g.members = append(g.members, twin)
	}
	x.twins = append(x.twins, twin)
	return twin
}

func (x *podIndex) add(p *Pod) {
	id := p.Class.identity
	p.slot = int32(len(id.pods))
	id.pods = append(id.pods, p)
	id.count(p.node.id, 1)
}

func (x *podIndex) remove(p *Pod) {
	id := p.Class.identity
	last := id.pods[len(id.pods)-1]
	id.pods[p.slot], last.slot = last, p.slot
	id.pods = id.pods[:len(id.pods)-1]
	id.count(p.node.id, -1)
}

func (id *identity) count(node int, delta int64) {
	for _, s := range id.selections {
		for _, t := range s.counters {
			t.count(id, node, delta)
		}
	}
	for _, g := range id.groups {
		for _, t := range g.counters {
			t.count(id, node, delta)
		}
	}
}
