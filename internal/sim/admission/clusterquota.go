package admission

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"stowage/internal/kube/object"
)

// clusterQuota is OpenShift's ClusterResourceQuota: one quota for all the namespaces that it selects.
type clusterQuota struct {
	*trackedQuota
	labels      labels.Selector
	annotations labels.Selector
}

func (s *Server) selects(q *clusterQuota, name string) bool {
	ns := s.policy(name)
	all := labels.Merge(ns.labels, labels.Set{corev1.LabelMetadataName: name})
	return name != "" && q.labels.Matches(all) && q.annotations.Matches(labels.Set(ns.annotations))
}

// PutClusterQuota is PutQuota for a ClusterResourceQuota. existing has the usages of every namespace.
func (s *Server) PutClusterQuota(v *object.ClusterResourceQuota, existing iter.Seq[Usage]) (undo func()) {
	q := &clusterQuota{labels: labels.Everything(), annotations: labels.ValidatedSetSelector(v.Spec.Selector.Annotations)}
	if stated := v.Spec.Selector.Labels; stated != nil {
		var err error
		if q.labels, err = metav1.LabelSelectorAsSelector(stated); err != nil {
			q.labels = labels.Nothing()
		}
	}
	// What the replaced quota has counted holds only for the same namespaces.
	var replaced *trackedQuota
	old, found := s.clusterQuotas.get(v.Name)
	if found && old.labels.String() == q.labels.String() && old.annotations.String() == q.annotations.String() {
		replaced = old.trackedQuota
	}
	selected := map[string]bool{}
	inSelected := func(yield func(Usage) bool) {
		for u := range existing {
			if _, known := selected[u.namespace]; !known {
				selected[u.namespace] = s.selects(q, u.namespace)
			}
			if !selected[u.namespace] {
				continue
			}
			// trackQuota counts what is in the quota's own namespace, which is none.
			u.namespace = ""
			if !yield(u) {
				return
			}
		}
	}
	plain := &corev1.ResourceQuota{ObjectMeta: v.ObjectMeta, Spec: v.Spec.Quota, Status: v.Status.Total}
	q.trackedQuota = s.trackQuota(plain, replaced, inSelected)
	return s.changeQuotas(s.clusterQuotas.put(q))
}

// clusterQuotasOf gives the ClusterResourceQuotas that select a namespace.
func (s *Server) clusterQuotasOf(namespace string) []*trackedQuota {
	if len(s.clusterQuotas) == 0 {
		return nil
	}
	quotas, cached := s.selecting[namespace]
	if cached {
		return quotas
	}
	for _, q := range s.clusterQuotas {
		if s.selects(q, namespace) {
			quotas = append(quotas, q.trackedQuota)
		}
	}
	s.selecting[namespace] = quotas
	return quotas
}

// quotasOf gives all that limit a namespace, in the order in which they are checked.
func (s *Server) quotasOf(namespace string) []*trackedQuota {
	own := s.policy(namespace).quotas
	if shared := s.clusterQuotasOf(namespace); len(shared) > 0 {
		return slices.Concat(own, shared)
	}
	return own
}

func checkProjectSelector(selector object.ProjectSelector) field.ErrorList {
	path := field.NewPath("spec", "selector")
	if selector.Labels == nil && len(selector.Annotations) == 0 {
		return field.ErrorList{field.Required(path, "must restrict the selected projects")}
	}
	return metavalidation.ValidateLabelSelector(selector.Labels, metavalidation.LabelSelectorValidationOptions{}, path.Child("labels"))
}
