package scheduler

import (
	corev1 "k8s.io/api/core/v1"

	"stowage/internal/sim/scheduler/bitmap"
)

// topology divides nodes into domains by the value of one label. It is kept up to date one node at a time.
// It goes on holding a node that has left, and a domain that has lost all its nodes.
type topology struct {
	key     string
	valueOf func(*corev1.Node) (string, bool)
	// labelled are the nodes in any domain; complete means that all the known nodes of the labelIndex are.
	labelled bitmap.Set
	complete bool
	domains  []bitmap.Sparse
	numbers  map[string]int32
	// domainOf is -1 for a node without the label.
	domainOf []int32
	// sharers counts the nodes that are not the first of their domain.
	sharers int
}

func newTopology(key string, valueOf func(*corev1.Node) (string, bool)) *topology {
	return &topology{key: key, valueOf: valueOf, numbers: map[string]int32{}, complete: true}
}

func (t *topology) update(n *Node, words int) {
	t.labelled = lengthen(t.labelled, words)
	for len(t.domainOf) <= n.id {
		t.domainOf = append(t.domainOf, -1)
	}
	if was := t.domainOf[n.id]; was >= 0 {
		if t.domains[was] = t.domains[was].Without(n.id); len(t.domains[was]) > 0 {
			t.sharers--
		}
	}
	value, labelled := t.valueOf(n.indexed)
	t.labelled.Put(n.id, labelled)
	t.domainOf[n.id] = -1
	if !labelled {
		return
	}
	domain, known := t.numbers[value]
	if !known {
		domain = int32(len(t.domains))
		t.numbers[value], t.domains = domain, append(t.domains, nil)
	}
	if len(t.domains[domain]) > 0 {
		t.sharers++
	}
	t.domains[domain], t.domainOf[n.id] = t.domains[domain].With(n.id), domain
}

// countDomains counts the domains that have any of the nodes.
func (t *topology) countDomains(nodes bitmap.Set) int {
	if t.sharers == 0 {
		return nodes.Shared(t.labelled)
	}
	count := 0
	for _, domain := range t.domains {
		if domain.Meets(nodes) {
			count++
		}
	}
	return count
}

// addNodesWith adds to into the nodes that have one of the values.
func (t *topology) addNodesWith(values []string, into bitmap.Set) {
	for _, value := range values {
		if domain, ok := t.numbers[value]; ok {
			t.domains[domain].AddTo(into)
		}
	}
}

// topologies has one for each label in use.
type topologies struct {
	byKey map[string]*topology
	// eachNode has a domain for every node, by name, and everywhere one for them all.
	eachNode, everywhere *topology
}

func newTopologies() topologies {
	return topologies{
		byKey:      map[string]*topology{},
		eachNode:   newTopology("", func(n *corev1.Node) (string, bool) { return n.Name, true }),
		everywhere: newTopology("", func(*corev1.Node) (string, bool) { return "", true }),
	}
}

func (x *topologies) update(n *Node, words int) {
	x.eachNode.update(n, words)
	x.everywhere.update(n, words)
	for _, t := range x.byKey {
		t.update(n, words)
	}
}

func (x *labelIndex) topology(key string) *topology {
	t := x.byKey[key]
	if t != nil {
		return t
	}
	t = newTopology(key, func(n *corev1.Node) (string, bool) {
		value, ok := n.Labels[key]
		return value, ok
	})
	t.labelled = x.empty()
	for id := range x.known.All() {
		t.update(x.nodes[id], x.words)
	}
	x.checkComplete(t)
	x.byKey[key] = t
	return t
}

func (x *labelIndex) checkComplete(t *topology) {
	t.complete = x.known.Shared(t.labelled) == x.known.Count()
}
