// Package admission plays the API server's part: defaults, validation, priority,
// RuntimeClass, LimitRange and quota, in the order and words of one release.
//
// Every change to a Server has an exact inverse, so a what-if can be rehearsed
// and taken back. Changes must be undone in reverse order.
package admission

import (
	"iter"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/pod-security-admission/policy"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/kube/release"
)

// Server holds the policy objects and what is used of each quota.
type Server struct {
	release release.Release

	priorityClasses byName[*schedulingv1.PriorityClass]
	runtimeClasses  byName[*nodev1.RuntimeClass]
	storageClasses  byName[*storagev1.StorageClass]
	deviceClasses   byName[*resourcev1.DeviceClass]
	namespaces      map[string]*namespace

	security            func() policy.Evaluator
	platform            plugins
	defaultNodeSelector map[string]string
	clusterQuotas       byName[*clusterQuota]
	// selecting caches clusterQuotasOf.
	selecting map[string][]*trackedQuota
	// noBill is for all that no quota counts. It is made anew when the quotas change.
	noBill *bill

	// unlisted stands for every namespace that has no policy.
	unlisted namespace

	// All pods that state none of their own share these.
	noClass            *schedulingv1.PriorityClass
	defaultTolerations []corev1.Toleration
}

// namespace is the policy of one namespace. Where several objects would refuse
// a pod, Kubernetes reports one at random; here it is the first by name.
type namespace struct {
	limitRanges byName[*corev1.LimitRange]
	quotas      byName[*trackedQuota]
	settings
}

// CheckNamespace refuses a new object whose namespace is being deleted.
func (s *Server) CheckNamespace(v object.Value) *cause.Refusal {
	if !s.policy(v.GetNamespace()).terminating {
		return nil
	}
	_, resource := namesOf(v)
	return forbidden(resource, "unable to create new content in namespace %s because it is being terminated", v.GetNamespace())
}

// New returns a server that knows the two system PriorityClasses.
func New(r release.Release) *Server {
	s := &Server{
		release:            r,
		namespaces:         map[string]*namespace{},
		security:           sync.OnceValue(func() policy.Evaluator { return newSecurityEvaluator(r) }),
		platform:           otherPlugins,
		selecting:          map[string][]*trackedQuota{},
		noClass:            withPolicy(&schedulingv1.PriorityClass{}),
		defaultTolerations: defaultTolerations(),
	}
	s.outdateQuotas()
	for _, class := range systemClasses() {
		s.Put(class)
	}
	return s
}

// Put stores or replaces a Namespace, PriorityClass, RuntimeClass, StorageClass, LimitRange or ResourceQuota
// without checking it, and ignores other kinds. It takes a quota's namespace to be empty; see PutQuota.
func (s *Server) Put(v object.Value) (undo func()) {
	switch v := v.(type) {
	case *schedulingv1.PriorityClass:
		return s.priorityClasses.put(withPolicy(v))
	case *nodev1.RuntimeClass:
		return s.runtimeClasses.put(v)
	case *storagev1.StorageClass:
		return s.storageClasses.put(v)
	case *resourcev1.DeviceClass:
		return s.deviceClasses.put(v)
	case *corev1.Namespace:
		return s.PutNamespace(v.Name, v, func(func(Usage) bool) {})
	case *corev1.LimitRange:
		return s.namespace(v.Namespace).limitRanges.put(withLimitDefaults(v))
	case *corev1.ResourceQuota:
		return s.PutQuota(v, func(func(Usage) bool) {})
	}
	return func() {}
}

// PutQuota stores or replaces a quota. Each used amount comes from the first of:
// the status of a live quota, the quota that it replaces, the sum of existing.
// Usages of other namespaces in existing are skipped.
func (s *Server) PutQuota(q *corev1.ResourceQuota, existing iter.Seq[Usage]) (undo func()) {
	quotas := &s.namespace(q.Namespace).quotas
	replaced, _ := quotas.get(q.Name)
	return s.changeQuotas(quotas.put(s.trackQuota(q, replaced, existing)))
}

// Remove forgets the policy object of v's kind and name, if there is one. For a namespace, see PutNamespace.
func (s *Server) Remove(v object.Value) (undo func()) {
	switch v := v.(type) {
	case *schedulingv1.PriorityClass:
		return s.priorityClasses.remove(v.Name)
	case *nodev1.RuntimeClass:
		return s.runtimeClasses.remove(v.Name)
	case *storagev1.StorageClass:
		return s.storageClasses.remove(v.Name)
	case *resourcev1.DeviceClass:
		return s.deviceClasses.remove(v.Name)
	case *object.ClusterResourceQuota:
		return s.changeQuotas(s.clusterQuotas.remove(v.Name))
	case *corev1.LimitRange:
		return s.namespace(v.Namespace).limitRanges.remove(v.Name)
	case *corev1.ResourceQuota:
		return s.changeQuotas(s.namespace(v.Namespace).quotas.remove(v.Name))
	}
	return func() {}
}

func (s *Server) namespace(name string) *namespace {
	if s.namespaces[name] == nil {
		s.namespaces[name] = &namespace{}
	}
	return s.namespaces[name]
}

// policy is for reading: unlike namespace, it adds no entry.
func (s *Server) policy(name string) *namespace {
	if ns := s.namespaces[name]; ns != nil {
		return ns
	}
	return &s.unlisted
}

// byName is a short list sorted by name. A change makes a new slice, so its
// inverse is to put the old one back.
type byName[T interface{ GetName() string }] []T

func (l byName[T]) search(name string) (int, bool) {
	return slices.BinarySearchFunc(l, name, func(v T, name string) int {
		return strings.Compare(v.GetName(), name)
	})
}

func (l byName[T]) get(name string) (v T, found bool) {
	if i, found := l.search(name); found {
		return l[i], true
	}
	return v, false
}

func (l *byName[T]) put(v T) (undo func()) {
	undo = l.remove(v.GetName())
	i, _ := l.search(v.GetName())
	*l = slices.Insert(*l, i, v)
	return undo
}

func (l *byName[T]) remove(name string) (undo func()) {
	before := *l
	*l = slices.DeleteFunc(slices.Clone(before), func(v T) bool { return v.GetName() == name })
	return func() { *l = before }
}
