package admission

import (
	"iter"
	"maps"
	"math"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"stowage/internal/kube/cause"

	"stowage/internal/kube/release"
)

// Charge counts u against every quota that it matches or, if one refuses, against none. Release is its inverse.
func (s *Server) Charge(u *Usage) *cause.Refusal {
	refusal := s.CheckQuota(u)
	if refusal == nil {
		s.Count(u)
	}
	return refusal
}

// CheckQuota gives the refusal of the first quota that has no room for u, or nil. The refusal is new, so the caller may name it.
func (s *Server) CheckQuota(u *Usage) *cause.Refusal {
	b := s.billOf(u)
	if b.specified && !slices.ContainsFunc(b.items, billItem.exceeds) {
		return nil
	}
	quotas := s.quotasOf(u.namespace)
	// The API server checks every quota for missing values before it checks any for room.
	for _, quota := range quotas {
		if refusal := quota.checkSpecified(u); refusal != nil {
			return refusal
		}
	}
	for _, quota := range quotas {
		if refusal := quota.checkRoom(u); refusal != nil {
			return refusal
		}
	}
	return nil
}

// Count is Charge without the checks.
func (s *Server) Count(u *Usage) { s.billOf(u).add(+1) }

// Release gives back what u holds. Count is its inverse.
func (s *Server) Release(u *Usage) { s.billOf(u).add(-1) }

func addUsage(quotas []*trackedQuota, u *Usage, sign int) {
	for _, quota := range quotas {
		if quota.matches(u) {
			for i := range quota.entries {
				e := &quota.entries[i]
				e.used.add(u.amount(e), sign)
			}
		}
	}
}

// trackedQuota is a ResourceQuota and what is used of it.
type trackedQuota struct {
	name    string
	scopes  []corev1.ScopedResourceSelectorRequirement
	entries []quotaEntry // sorted by name
	// podsOnly marks a quota with scopes, in a release where no scope matches a claim.
	podsOnly bool
	// countsObjects means that some entry is for other kinds than pods.
	countsObjects bool
}

// quotaEntry is one resource of a quota.
type quotaEntry struct {
	name   corev1.ResourceName
	metric podMetric
	// deviceClass is the class whose claimed devices count, or empty.
	deviceClass string
	hard        resource.Quantity
	used        quantitySum
}

func (q *trackedQuota) GetName() string { return q.name }

// trackQuota takes the usage as PutQuota describes.
func (s *Server) trackQuota(quota *corev1.ResourceQuota, replaced *trackedQuota, existing iter.Seq[Usage]) *trackedQuota {
	q := &trackedQuota{name: quota.Name, scopes: scopesOf(&quota.Spec)}
	q.podsOnly = len(q.scopes) > 0 && !s.release.Has(release.KeepsAttributesClass)
	known := map[corev1.ResourceName]quantitySum{}
	if replaced != nil && reflect.DeepEqual(replaced.scopes, q.scopes) {
		for _, e := range replaced.entries {
			e.used.sum = e.used.sum.DeepCopy()
			known[e.name] = e.used
		}
	}
	if quota.UID != "" {
		for name, used := range quota.Status.Used {
			known[name] = sumFromStatus(used)
		}
	}

	hard, _ := rounded(quota.Spec.Hard)
	var unknown []int
	for i, name := range slices.Sorted(maps.Keys(hard)) {
		used, found := known[name]
		if !found {
			unknown = append(unknown, i)
		}
		q.entries = append(q.entries, quotaEntry{name, podMetricFor(name), s.deviceClassOf(name), compact(hard[name]), used})
		q.countsObjects = q.countsObjects || q.entries[i].metric.source == notPods || q.entries[i].deviceClass != ""
	}
	if len(unknown) == 0 {
		return q
	}
	for u := range existing {
		if u.namespace == quota.Namespace && q.matches(&u) {
			for _, i := range unknown {
				q.entries[i].used.add(u.amount(&q.entries[i]), +1)
			}
		}
	}
	return q
}

// compact copies q, as an int64 if it is one. The parser leaves 1.5Gi and 100Ti
// as big decimals, which allocate at every comparison.
func compact(q resource.Quantity) resource.Quantity {
	if math.Abs(q.AsApproximateFloat64()) < math.MaxInt64 && q.CmpInt64(q.Value()) == 0 {
		return *resource.NewQuantity(q.Value(), q.Format)
	}
	return q.DeepCopy()
}

func scopesOf(spec *corev1.ResourceQuotaSpec) []corev1.ScopedResourceSelectorRequirement {
	var scopes []corev1.ScopedResourceSelectorRequirement
	for _, name := range spec.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: name, Operator: corev1.ScopeSelectorOpExists})
	}
	if spec.ScopeSelector != nil {
		scopes = append(scopes, spec.ScopeSelector.MatchExpressions...)
	}
	return scopes
}

func (q *trackedQuota) matches(u *Usage) bool {
	if q.podsOnly && u.resource != podsResource {
		return false
	}
	for _, scope := range q.scopes {
		if !u.inScope(scope) {
			return false
		}
	}
	return true
}

func (q *trackedQuota) checkSpecified(u *Usage) *cause.Refusal {
	if !q.matches(u) {
		return nil
	}
	var missing []cause.Unspecified
	for i := range q.entries {
		if containers := u.containersMissing(q.entries[i].metric); len(containers) > 0 {
			missing = append(missing, cause.Unspecified{Key: cause.QuotaKey(q.entries[i].name), Containers: containers})
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return &cause.Refusal{Kind: cause.QuotaUnspecified, Subject: u.resource, Quota: q.name, Unspecified: missing}
}

// checkRoom skips the resources that u does not ask for, even if the quota is already exceeded on them.
func (q *trackedQuota) checkRoom(u *Usage) *cause.Refusal {
	if !q.matches(u) {
		return nil
	}
	var exceeded []cause.Excess
	for i := range q.entries {
		e := &q.entries[i]
		amount := u.amount(e)
		if amount.IsZero() {
			continue
		}
		if (billItem{e, amount}).exceeds() {
			exceeded = append(exceeded, cause.Excess{Key: cause.QuotaKey(e.name), Requested: amount, Used: e.used.total(), Hard: e.hard})
		}
	}
	if len(exceeded) == 0 {
		return nil
	}
	return &cause.Refusal{Kind: cause.QuotaExceeded, Subject: u.resource, Quota: q.name, Exceeded: exceeded}
}

// quantitySum is a running sum. Its format depends on its terms and not on their order,
// so that a what-if that is undone does not change a later message.
type quantitySum struct {
	sum          resource.Quantity
	statusFormat resource.Format // that of a live quota's status.used, which is kept
	binary       int             // how many of the terms are written in Ki, Mi, ...
}

func sumFromStatus(used resource.Quantity) quantitySum {
	if used.IsZero() {
		return quantitySum{}
	}
	return quantitySum{sum: compact(used), statusFormat: used.Format}
}

func (t *quantitySum) add(q resource.Quantity, sign int) {
	if q.IsZero() {
		return
	}
	if q.Format == resource.BinarySI {
		t.binary += sign
	}
	if sign > 0 {
		t.sum.Add(q)
	} else {
		t.sum.Sub(q)
	}
}

// total is never negative, though the sum is when a stale status missed a pod
// that has since been released.
func (t *quantitySum) total() resource.Quantity {
	var total resource.Quantity
	if t.sum.Sign() > 0 {
		total.Add(t.sum)
	}
	switch {
	case t.statusFormat != "":
		total.Format = t.statusFormat
	case t.binary > 0:
		total.Format = resource.BinarySI
	default:
		total.Format = resource.DecimalSI
	}
	return total
}

// CountsObjects reports whether a quota counts anything but pods in the namespace.
func (s *Server) CountsObjects(namespace string) bool {
	return slices.ContainsFunc(s.quotasOf(namespace), func(q *trackedQuota) bool { return q.countsObjects })
}
