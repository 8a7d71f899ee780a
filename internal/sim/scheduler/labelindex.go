package scheduler

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stowage/internal/sim/scheduler/bitmap"
)

// labelIndex is what follows from which nodes there are, their labels and their images.
type labelIndex struct {
	nodes []*Node
	words int
	// topologies are the scheduler's, and outlast it.
	topologies

	// known are the nodes that there were when it was built, and present those of them that have not left since.
	// What is cached covers all the known nodes, so that one can leave and come back at no cost.
	known, present bitmap.Set
	// count is the number present.
	count int

	scopes map[scopeKey]*spreadScope
	// unscoped has all the nodes.
	unscoped *spreadScope
	added    map[*Profile]*affinityMatch
	images   *imageIndex
	// undeclared has, for each feature asked about, the nodes that do not declare it.
	undeclared map[string]bitmap.Set
}

// indexedAlike reports whether a labelIndex holds for both versions of a node.
func indexedAlike(a, b *corev1.Node) bool {
	sameImage := func(x, y corev1.ContainerImage) bool {
		return x.SizeBytes == y.SizeBytes && slices.Equal(x.Names, y.Names)
	}
	return a == b || maps.Equal(a.Labels, b.Labels) && slices.EqualFunc(a.Status.Images, b.Status.Images, sameImage) &&
		slices.Equal(a.Status.DeclaredFeatures, b.Status.DeclaredFeatures)
}

func (s *Scheduler) labels() *labelIndex {
	if s.labelIndex != nil {
		return s.labelIndex
	}
	x := &labelIndex{
		nodes: slices.Clone(s.nodes), words: s.resources.words, topologies: s.topologies,
		scopes: map[scopeKey]*spreadScope{}, added: map[*Profile]*affinityMatch{},
		undeclared: map[string]bitmap.Set{},
	}
	x.present = x.empty()
	for _, n := range s.nodes {
		x.present.Put(n.id, n.Object != nil)
	}
	x.known, x.count = slices.Clone(x.present), x.present.Count()
	x.unscoped = &spreadScope{nodes: x.present}
	for _, t := range x.byKey {
		x.checkComplete(t)
	}
	s.labelIndex = x
	return x
}

// setPresent has a known node leave or come back.
func (x *labelIndex) setPresent(id int, present bool) {
	x.present.Put(id, present)
	x.count = x.present.Count()
	for _, scope := range x.scopes {
		scope.nodes.Put(id, present && scope.known.Has(id))
	}
	if x.images != nil {
		clear(x.images.scores)
	}
}

func (x *labelIndex) empty() bitmap.Set { return make(bitmap.Set, x.words) }

// narrow keeps the nodes that meet one requirement.
func (x *labelIndex) narrow(nodes bitmap.Set, t *topology, operator corev1.NodeSelectorOperator, values []string) {
	matched := x.empty()
	switch operator {
	case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
		t.addNodesWith(values, matched)
	case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
		matched = t.labelled
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
		if len(values) != 1 {
			break
		}
		bound, err := strconv.ParseInt(values[0], 10, 64)
		if err != nil {
			break
		}
		for value := range t.numbers {
			number, err := strconv.ParseInt(value, 10, 64)
			if err == nil && number != bound && number > bound == (operator == corev1.NodeSelectorOpGt) {
				t.addNodesWith([]string{value}, matched)
			}
		}
	}
	if operator == corev1.NodeSelectorOpNotIn || operator == corev1.NodeSelectorOpDoesNotExist {
		nodes.Drop(matched)
	} else {
		nodes.Keep(matched)
	}
}

// matchingTerm gives the nodes that meet a term. An empty term selects none.
func (x *labelIndex) matchingTerm(term *corev1.NodeSelectorTerm) bitmap.Set {
	if len(term.MatchExpressions)+len(term.MatchFields) == 0 {
		return x.empty()
	}
	nodes := slices.Clone(x.known)
	for _, r := range term.MatchExpressions {
		x.narrow(nodes, x.topology(r.Key), r.Operator, r.Values)
	}
	for _, r := range term.MatchFields {
		x.narrow(nodes, x.eachNode, r.Operator, r.Values)
	}
	return nodes
}

// matching gives the nodes that meet any term, or all if there is no selector.
func (x *labelIndex) matching(selector *corev1.NodeSelector) bitmap.Set {
	if selector == nil {
		return slices.Clone(x.known)
	}
	nodes := x.empty()
	for i := range selector.NodeSelectorTerms {
		nodes.Join(x.matchingTerm(&selector.NodeSelectorTerms[i]))
	}
	return nodes
}

func (x *labelIndex) narrowToLabels(nodes bitmap.Set, labels map[string]string) {
	for key, value := range labels {
		x.narrow(nodes, x.topology(key), corev1.NodeSelectorOpIn, []string{value})
	}
}

// selected gives the nodes that a label selector picks: none if it is nil.
func (x *labelIndex) selected(selector *metav1.LabelSelector) bitmap.Set {
	if selector == nil {
		return x.empty()
	}
	nodes := slices.Clone(x.known)
	x.narrowToLabels(nodes, selector.MatchLabels)
	for _, r := range selector.MatchExpressions {
		x.narrow(nodes, x.topology(r.Key), corev1.NodeSelectorOperator(r.Operator), r.Values)
	}
	return nodes
}
