package scheduler

import (
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// serviceIndex finds the Services that select a pod, which decide its default spreading.
type serviceIndex struct {
	// anchored files each Service under the first label of its selector.
	anchored map[serviceAnchor][]*corev1.Service
	// digest is the same for the same Services, in whatever order they came.
	digest uint64
}

type serviceAnchor struct {
	namespace string
	label
}

// SetService replaces old with service. Either may be nil.
func (s *Scheduler) SetService(old, service *corev1.Service) {
	x := &s.services
	if anchor, ok := anchorOf(old); ok {
		x.anchored[anchor] = slices.DeleteFunc(x.anchored[anchor], func(other *corev1.Service) bool { return other.Name == old.Name })
		x.digest -= s.digestOf(old)
	}
	if anchor, ok := anchorOf(service); ok {
		x.anchored[anchor] = append(x.anchored[anchor], service)
		x.digest += s.digestOf(service)
	}
}

func (s *Scheduler) digestOf(service *corev1.Service) uint64 {
	s.key = appendLabels(appendText(s.key[:0], service.Namespace), service.Spec.Selector)
	return xxhash.Sum64(s.key)
}

func anchorOf(service *corev1.Service) (serviceAnchor, bool) {
	if service == nil || len(service.Spec.Selector) == 0 {
		return serviceAnchor{}, false
	}
	key := slices.Min(slices.Collect(maps.Keys(service.Spec.Selector)))
	return serviceAnchor{service.Namespace, label{key, service.Spec.Selector[key]}}, true
}

// defaultSelector selects the pods that share the identity's Services and its owner.
// It is nil if there is neither.
func (x *serviceIndex) defaultSelector(id *identity, owner *metav1.LabelSelector) *metav1.LabelSelector {
	selector := owner
	for key, value := range id.labels {
		for _, service := range x.anchored[serviceAnchor{id.namespace, label{key, value}}] {
			if Selects(&metav1.LabelSelector{MatchLabels: service.Spec.Selector}, id.labels) {
				selector = narrowed(selector, service.Spec.Selector)
			}
		}
	}
	if selectsAll(selector) {
		return nil
	}
	return selector
}

func selectsAll(selector *metav1.LabelSelector) bool {
	return selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}

// narrowed gives a selector that also requires the labels.
func narrowed(selector *metav1.LabelSelector, set map[string]string) *metav1.LabelSelector {
	result := &metav1.LabelSelector{MatchLabels: maps.Clone(set)}
	if selector == nil {
		return result
	}
	result.MatchExpressions = slices.Clip(selector.MatchExpressions)
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		value := selector.MatchLabels[key]
		if other, ok := set[key]; ok && other != value {
			result.MatchExpressions = append(result.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
		} else {
			result.MatchLabels[key] = value
		}
	}
	return result
}
