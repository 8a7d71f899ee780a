package scheduler

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"stowage/internal/kube/cause"
	"stowage/internal/sim/scheduler/bitmap"
)

// This file follows plugins/podtopologyspread.

// spreadConstraints are those that apply to a pod: its own, or else the defaults.
type spreadConstraints struct {
	source     spreadSource
	hard, soft []spreadConstraint
	// strict means that a node without every soft key scores nothing.
	strict bool
}

// spreadSource is all that spreading depends on beside the identity.
type spreadSource struct {
	podConstraints  *podConstraints
	nodeConstraints *nodeConstraints
	owner           *metav1.LabelSelector
	profile         *Profile
	services        uint64
}

type spreadConstraint struct {
	key                 string
	maxSkew, minDomains int64
	// counted is empty for a selector with no requirements, which upstream never counts.
	counted *group
	// self is 1 if the pod meets its own selector.
	self  int64
	scope scopeKey

	// by is the topology of key in the label index of the last cycle, and within is the scope.
	index  *labelIndex
	by     *topology
	within *spreadScope
}

// topologyAndScope finds a constraint's topology and scope, which replicas share.
func (s *Scheduler) topologyAndScope(c *spreadConstraint, pin *Node) (*topology, *spreadScope) {
	x := s.labels()
	if pin != nil || c.scope.taints != nil {
		return x.topology(c.key), s.scope(c.scope, pin)
	}
	if c.index != x {
		c.index = x
		c.by = x.topology(c.key)
		c.within = s.scope(c.scope, nil)
	}
	return c.by, c.within
}

// spreadScope is the nodes whose pods a constraint counts.
type spreadScope struct {
	// nodes are those of known that are present.
	known, nodes bitmap.Set
	// taints is the version of the taintIndex that they follow, or 0 if taints are ignored.
	taints int
}

type scopeKey struct {
	// keys are the labels that a node must have, separated by spaces.
	keys string
	// These are nil if the policy is to ignore them.
	affinity, taints *nodeConstraints
	pin              *Node
}

func (s *Scheduler) spreadConstraintsOf(c *Class) *spreadConstraints {
	id := c.identity
	source := spreadSource{c.podConstraints, c.nodeConstraints, c.owner, c.profile, s.services.digest}
	if id.spread != nil && id.spread.source == source {
		return id.spread
	}
	sp := &spreadConstraints{source: source, strict: true}
	var stated []corev1.TopologySpreadConstraint
	if c.podConstraints != nil {
		stated = c.podConstraints.spread
	}
	var defaultSelector *metav1.LabelSelector
	if len(stated) == 0 {
		defaultSelector = s.services.defaultSelector(id, c.owner)
		if defaultSelector != nil {
			stated = c.profile.DefaultSpread
			sp.strict = !c.profile.SystemSpread
		}
	}
	for i := range stated {
		selector := defaultSelector
		if selector == nil {
			selector = ownSelector(&stated[i], id)
		}
		list := &sp.soft
		if stated[i].WhenUnsatisfiable == corev1.DoNotSchedule {
			list = &sp.hard
		}
		*list = append(*list, s.newSpreadConstraint(c, &stated[i], selector))
	}
	requireKeys(sp.hard)
	if sp.strict {
		requireKeys(sp.soft)
	}
	id.spread = sp
	return sp
}

func ownSelector(stated *corev1.TopologySpreadConstraint, id *identity) *metav1.LabelSelector {
	shared := map[string]string{}
	for _, key := range stated.MatchLabelKeys {
		if value, ok := id.labels[key]; ok {
			shared[key] = value
		}
	}
	if len(shared) == 0 || stated.LabelSelector == nil {
		return stated.LabelSelector
	}
	return narrowed(stated.LabelSelector, shared)
}

// newSpreadConstraint compiles one constraint for the pods of a class.
func (s *Scheduler) newSpreadConstraint(
	class *Class, stated *corev1.TopologySpreadConstraint, selector *metav1.LabelSelector,
) spreadConstraint {
	c := spreadConstraint{key: stated.TopologyKey, maxSkew: int64(stated.MaxSkew), minDomains: int64(ptr.Deref(stated.MinDomains, 1))}
	if Selects(selector, class.identity.labels) {
		c.self = 1
	}
	if selectsAll(selector) {
		selector = nil
	}
	c.counted = &s.podIndex.selection(clause{namespaces: []string{class.identity.namespace}, selector: selector}).group
	if ptr.Deref(stated.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor {
		c.scope.affinity = class.nodeConstraints
	}
	if ptr.Deref(stated.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyHonor {
		c.scope.taints = class.nodeConstraints
	}
	return c
}

func requireKeys(constraints []spreadConstraint) {
	names := make([]string, 0, 4)
	for _, c := range constraints {
		names = append(names, c.key)
	}
	keys := strings.Join(names, " ")
	for i := range constraints {
		constraints[i].scope.keys = keys
	}
}

func (s *Scheduler) scope(key scopeKey, pin *Node) *spreadScope {
	x := s.labels()
	if key.affinity != nil {
		key.pin = pin
		if key.affinity.matched(x).blocked == nil {
			key.affinity = nil
		}
	}
	found := x.scopes[key]
	if found != nil && (found.taints == 0 || found.taints == s.taints.version) {
		return found
	}
	made := &spreadScope{nodes: slices.Clone(x.known)}
	for label := range strings.FieldsSeq(key.keys) {
		made.nodes.Keep(x.topology(label).labelled)
	}
	if key.affinity != nil {
		made.nodes.Drop(key.affinity.matched(x).blocked)
	}
	if key.taints != nil {
		made.taints = s.taints.version
		if blocked := key.taints.taints.against(&s.taints).blocked; blocked != nil {
			made.nodes.Drop(blocked)
		}
	}
	if key.pin != nil {
		eligible := made.nodes.Has(pin.id)
		clear(made.nodes)
		made.nodes.Put(pin.id, eligible)
	}
	made.known = slices.Clone(made.nodes)
	made.nodes.Keep(x.present)
	x.scopes[key] = made
	return made
}

func (s *Scheduler) filterTopologySpread(cy *cycle) {
	x := s.labels()
	hard := s.spreadConstraintsOf(cy.class).hard
	for i := range hard {
		c := &hard[i]
		by, within := s.topologyAndScope(c, cy.pod.Pin)
		if !by.complete {
			unlabelled := cy.sets.Copy(by.labelled)
			unlabelled.Invert(x.present)
			cy.checks = append(cy.checks, check{reason: cause.SpreadKeyMissing, blocked: unlabelled, subject: c.key})
		}
		counter := s.podIndex.counter(c.counted, by, within)
		if counter.total == 0 && len(cy.nominatedNodes) == 0 {
			continue
		}
		skew := check{reason: cause.SpreadSkewed, counter: counter, limit: c.limit(0)}
		if c.minDomains <= 1 || int64(by.countDomains(within.nodes)) >= c.minDomains {
			skew.skewOf = c
			skew.limit = c.limit(counter.counts.Least(cy.sets.Copy(within.nodes)))
		}
		if counter.total > skew.limit || len(cy.nominatedNodes) > 0 {
			cy.addCountCheck(skew)
		}
	}
}

// addedSkew gives how much nearer to its limit some added pods bring a node's domain.
// That is less than their number if the domain was the emptiest, because the limit then rises too.
func (cy *cycle) addedSkew(c *check, n *Node, added int64) int64 {
	by := c.counter.topology
	own := cy.sets.Empty()
	by.domains[by.domainOf[n.id]].AddTo(own)
	others := cy.sets.Copy(c.counter.scope.nodes)
	others.Drop(own)
	if others.Count() == 0 {
		return 0
	}
	newLimit := c.skewOf.limit(c.counter.counts.Least(others))
	return added - (newLimit - c.limit)
}

// limit gives the most pods that a domain may have before this one, when the emptiest has least.
func (c *spreadConstraint) limit(least int64) int64 { return max(0, least+c.maxSkew-c.self) }

// softSpread is a soft constraint, ready to score.
type softSpread struct {
	counter *domainCounter
	// topology has the nodes that it applies to.
	topology *topology
	// weight is the cost of one pod in the domain, and base that of none.
	weight, base float64
}

// softSpreads prepares the soft constraints, and gives the feasible nodes that they score.
func (s *Scheduler) softSpreads(cy *cycle, list []softSpread) ([]softSpread, bitmap.Set) {
	x := s.labels()
	sp := s.spreadConstraintsOf(cy.class)
	scored, count := cy.feasible, cy.feasibleCount
	for i := range sp.soft {
		by, _ := s.topologyAndScope(&sp.soft[i], cy.pod.Pin)
		if sp.strict && !by.complete {
			scored = cy.sets.Copy(scored)
			scored.Keep(by.labelled)
			count = scored.Count()
		}
	}
	for i := range sp.soft {
		c := &sp.soft[i]
		domains := count
		by, within := s.topologyAndScope(c, cy.pod.Pin)
		var counter *domainCounter
		if c.key == corev1.LabelHostname {
			counter = s.podIndex.counter(c.counted, x.eachNode, x.unscoped)
		} else {
			counter = s.podIndex.counter(c.counted, by, within)
			domains = by.countDomains(scored)
			// Nodes without the label count as one more domain.
			if !by.complete && scored.Shared(by.labelled) < count {
				domains++
			}
		}
		list = append(list, softSpread{counter: counter, topology: by, weight: s.spreadWeight(domains), base: float64(c.maxSkew - 1)})
	}
	return list, scored
}

// spreadWeight keeps its logarithms, as each takes longer than the rest of preparing a constraint.
func (s *Scheduler) spreadWeight(domains int) float64 {
	for len(s.spreadWeights) <= domains {
		s.spreadWeights = append(s.spreadWeights, math.Log(float64(len(s.spreadWeights)+2)))
	}
	return s.spreadWeights[domains]
}

func spreadScore(list []softSpread, node int) int64 {
	sum := 0.0
	for _, c := range list {
		if c.topology.labelled.Has(node) {
			// The conversion stops a fused multiply-add, which would round differently by machine.
			sum += float64(float64(c.counter.counts.Get(node))*c.weight) + c.base
		}
	}
	return int64(math.Round(sum))
}
