package scheduler

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"stowage/internal/kube/labelreq"
)

// selection is the group of identities that meet all of some clauses.
type selection struct {
	group
	clauses []clause
	// terms are the affinity terms of any pod that point at this selection.
	terms []*term
}

// clause picks pods by namespace and labels.
type clause struct {
	// namespaces and namespaceSelector each admit some; a nil selector admits none.
	namespaces        []string
	namespaceSelector *metav1.LabelSelector
	// selector picks no pod if it is nil.
	selector *metav1.LabelSelector
}

// Selects reports whether a label selector picks the labels; nil picks nothing.
// Converting to a labels.Selector would validate every key and value again,
// which costs more than placing the pod.
func Selects(selector *metav1.LabelSelector, set map[string]string) bool {
	if selector == nil {
		return false
	}
	for key, want := range selector.MatchLabels {
		if value, ok := set[key]; !ok || value != want {
			return false
		}
	}
	for _, r := range selector.MatchExpressions {
		requirement := labelreq.Requirement{Key: r.Key, Operator: corev1.NodeSelectorOperator(r.Operator), Values: r.Values}
		if !requirement.MatchesLabels(set) {
			return false
		}
	}
	return true
}

func (x *podIndex) matches(id *identity, s *selection) bool {
	for _, clause := range s.clauses {
		admitted := slices.Contains(clause.namespaces, id.namespace) ||
			clause.namespaceSelector != nil && Selects(clause.namespaceSelector, x.namespaceLabels(id.namespace))
		if !admitted || !Selects(clause.selector, id.labels) {
			return false
		}
	}
	return true
}

func (x *podIndex) namespaceLabels(name string) labels.Set {
	set := x.namespaces[name]
	if set == nil {
		set = labels.Set{corev1.LabelMetadataName: name}
		x.namespaces[name] = set
	}
	return set
}

// addToMatching puts a new identity in those of the selections that it meets.
func (x *podIndex) addToMatching(id *identity, selections []*selection) {
	for _, s := range selections {
		if x.matches(id, s) {
			s.members = append(s.members, id)
			id.selections = append(id.selections, s)
		}
	}
}

func (x *podIndex) selection(clauses ...clause) *selection {
	key := make([]byte, 0, 256)
	for _, clause := range clauses {
		key = appendText(key, strconv.Itoa(len(clause.namespaces)))
		key = appendSelector(appendSelector(appendText(key, clause.namespaces...), clause.namespaceSelector), clause.selector)
	}
	s := x.selections[string(key)]
	if s != nil {
		return s
	}
	s = &selection{clauses: slices.Clone(clauses)}
	x.selections[string(key)] = s
	if slices.ContainsFunc(clauses, func(c clause) bool { return c.namespaceSelector != nil }) {
		x.byNamespaceLabels = append(x.byNamespaceLabels, s)
	}

	anchors := x.anchors(clauses[0].selector)
	if anchors == nil {
		x.unanchored = append(x.unanchored, s)
		x.addMatchingIdentities(s, x.all)
	}
	for _, e := range anchors {
		e.anchored = append(e.anchored, s)
		x.addMatchingIdentities(s, e.identities)
	}
	return s
}

func appendSelector(key []byte, selector *metav1.LabelSelector) []byte {
	if selector == nil {
		return append(key, 0)
	}
	key = appendLabels(append(key, 1), selector.MatchLabels)
	key = appendText(key, strconv.Itoa(len(selector.MatchExpressions)))
	for i := range selector.MatchExpressions {
		key = appendMessage(key, &selector.MatchExpressions[i])
	}
	return key
}

func (x *podIndex) addMatchingIdentities(s *selection, candidates []*identity) {
	for _, id := range candidates {
		x.addToMatching(id, []*selection{s})
		if twin := id.whenTerminating; twin != nil && twin != id {
			x.addToMatching(twin, []*selection{s})
		}
	}
}

// anchors gives labels of which each selected pod has exactly one, choosing
// those that fewest identities have. It gives nil if there are none.
func (x *podIndex) anchors(selector *metav1.LabelSelector) []*labelEntry {
	if selector == nil {
		return []*labelEntry{}
	}
	var best []*labelEntry
	least := 0
	consider := func(key string, values ...string) {
		var anchors []*labelEntry
		count := 0
		for _, value := range values {
			if e := x.entryFor(label{key, value}); !slices.Contains(anchors, e) {
				anchors = append(anchors, e)
				count += len(e.identities) + len(e.anchored)
			}
		}
		if best == nil || count < least {
			best, least = anchors, count
		}
	}
	for key, value := range selector.MatchLabels {
		consider(key, value)
	}
	for _, r := range selector.MatchExpressions {
		if r.Operator == metav1.LabelSelectorOpIn {
			consider(r.Key, r.Values...)
		}
	}
	return best
}

// SetNamespace gives a namespace its labels, for namespace selectors.
func (s *Scheduler) SetNamespace(name string, set map[string]string) {
	x := &s.podIndex
	x.namespaces[name] = labels.Merge(set, labels.Set{corev1.LabelMetadataName: name})
	x.matchNamespaces()
}

// matchNamespaces finds again the members of the selections that go by the labels of namespaces.
func (x *podIndex) matchNamespaces() {
	for _, selection := range x.byNamespaceLabels {
		for _, id := range selection.members {
			id.selections = slices.DeleteFunc(id.selections, selection.is)
		}
		selection.members = nil
		x.addMatchingIdentities(selection, x.all)
		x.dropCounters(func(c *domainCounter) bool { return c.group == &selection.group })
	}
}

func (s *selection) is(other *selection) bool { return s == other }
