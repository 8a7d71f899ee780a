package scheduler

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// Class is all that the scheduler knows of a pod. Pods of one template share one.
type Class struct {
	Priority int32
	preempts bool
	pdbs     []*PDB
	// bound counts its pods that have a node.
	bound int

	profile         *Profile
	requests        *podRequests
	identity        *identity
	nodeConstraints *nodeConstraints
	// These two are nil for most pods.
	podConstraints *podConstraints
	volumes        *volumes

	containers, initContainers []corev1.Container
	// needs is nil for most pods.
	needs *nodeNeeds
	// owner selects the pods of the same controller, for default spreading.
	owner *metav1.LabelSelector
}

// nodeNeeds is what a pod wants of a node, besides room and its containers' images.
type nodeNeeds struct {
	features, volumeImages []string
	resourceClaims         []corev1.PodResourceClaim
}

// podConstraints is a pod's affinity, anti-affinity and topology spread.
type podConstraints struct {
	affinity     *corev1.PodAffinity
	antiAffinity *corev1.PodAntiAffinity
	spread       []corev1.TopologySpreadConstraint
	spreadKey    string
	// terms is filled at the pod's first cycle; most live pods never have one.
	terms *incomingTerms
}

// Compile reads an admitted pod. It keeps parts of the spec but not pod itself.
// owner is the selector of its ReplicaSet, ReplicationController or StatefulSet.
func (s *Scheduler) Compile(pod *corev1.Pod, owner *metav1.LabelSelector) *Class {
	spec := &pod.Spec
	c := &Class{
		Priority:        ptr.Deref(spec.Priority, 0),
		preempts:        ptr.Deref(spec.PreemptionPolicy, "") != corev1.PreemptNever,
		profile:         cmp.Or(s.profileNamed(spec.SchedulerName), s.profiles[0]),
		requests:        s.requestsFor(pod),
		nodeConstraints: s.nodeConstraintsOf(spec),
		volumes:         volumesOf(pod),
		containers:      spec.Containers,
		initContainers:  spec.InitContainers,
		owner:           owner,
	}
	features, volumeImages := requiredFeatures(s.release, spec), volumeImagesOf(s.release, spec)
	var claims []corev1.PodResourceClaim
	if len(spec.ResourceClaims) > 0 && s.allocatesDevices(c.profile) {
		claims = spec.ResourceClaims
		s.Devices()
	}
	if len(features)+len(volumeImages)+len(claims) > 0 {
		c.needs = &nodeNeeds{features, volumeImages, claims}
	}
	affinity := ptr.Deref(spec.Affinity, corev1.Affinity{})
	c.identity = s.identityOf(podMeta{pod.Namespace, pod.Labels, pod.DeletionTimestamp != nil}, affinity, s.exclusivesOf(pod))
	if affinity.PodAffinity != nil || affinity.PodAntiAffinity != nil || len(spec.TopologySpreadConstraints) > 0 {
		c.podConstraints = s.podConstraintsOf(c.identity, affinity, spec.TopologySpreadConstraints)
	}
	return c
}

// podConstraintsOf has the live replicas of a workload share one value, and so what is worked out from it.
func (s *Scheduler) podConstraintsOf(id *identity, affinity corev1.Affinity, spread []corev1.TopologySpreadConstraint) *podConstraints {
	s.key = s.key[:0]
	for i := range spread {
		s.key = appendMessage(s.key, &spread[i])
	}
	if id.constraints == nil || id.constraints.spreadKey != string(s.key) {
		id.constraints = &podConstraints{
			affinity: affinity.PodAffinity, antiAffinity: affinity.PodAntiAffinity, spread: spread, spreadKey: string(s.key),
		}
	}
	return id.constraints
}

// Relabel gives a class like c, but with other labels and so with no PDBs yet.
func (s *Scheduler) Relabel(c *Class, labels map[string]string) *Class {
	var affinity corev1.Affinity
	if c.podConstraints != nil {
		affinity.PodAffinity = c.podConstraints.affinity
		affinity.PodAntiAffinity = c.podConstraints.antiAffinity
	}
	var exclusives []exclusive
	for _, h := range c.identity.exclusives {
		exclusives = append(exclusives, h.exclusive)
	}
	return c.withIdentity(s.identityOf(podMeta{c.identity.namespace, labels, c.identity.terminating}, affinity, exclusives))
}

// Constrain gives a class like c whose pods also select some labels and have more tolerations. It has no PDBs yet.
func (s *Scheduler) Constrain(c *Class, nodeLabels map[string]string, tolerations []corev1.Toleration) *Class {
	other := c.withIdentity(c.identity)
	other.nodeConstraints = s.nodeConstraintsOf(&corev1.PodSpec{
		NodeSelector: labels.Merge(c.nodeConstraints.selector, nodeLabels),
		Affinity:     &corev1.Affinity{NodeAffinity: c.nodeConstraints.affinity},
		Tolerations:  slices.Concat(c.Tolerations(), tolerations),
	})
	return other
}

// Terminating gives the class of c's pods once they are being deleted. It has no PDBs yet.
func (s *Scheduler) Terminating(c *Class) *Class {
	id := c.identity
	if id.whenTerminating == nil {
		id.whenTerminating = s.podIndex.terminatingTwin(id)
	}
	return c.withIdentity(id.whenTerminating)
}

func (c *Class) withIdentity(id *identity) *Class {
	other := *c
	other.pdbs = nil
	other.bound = 0
	other.identity = id
	return &other
}

// Alike reports whether two versions of one pod have the same requests, labels and node constraints.
func (c *Class) Alike(other *Class) bool { return c.AsksAlike(other) && c.identity == other.identity }

// AsksAlike reports whether two classes have the same requests and node constraints.
func (c *Class) AsksAlike(other *Class) bool {
	return c.requests == other.requests && c.nodeConstraints == other.nodeConstraints
}

// Profile gives the profile that places the class.
func (c *Class) Profile() *Profile { return c.profile }

// Serves reports whether a profile has this schedulerName.
func (s *Scheduler) Serves(schedulerName string) bool { return s.profileNamed(schedulerName) != nil }

func (s *Scheduler) profileNamed(name string) *Profile {
	name = cmp.Or(name, corev1.DefaultSchedulerName)
	for _, p := range s.profiles {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// WaitsForPeers reports whether placing other pods can make a node feasible for this class.
func (c *Class) WaitsForPeers() bool {
	if c.podConstraints != nil && (len(c.podConstraints.spread) > 0 || c.podConstraints.affinity != nil) {
		return true
	}
	return !c.profile.SystemSpread && len(c.profile.DefaultSpread) > 0
}

// Namespace gives the namespace of the pods.
func (c *Class) Namespace() string { return c.identity.namespace }

// Labels gives the labels of the pods.
func (c *Class) Labels() map[string]string { return c.identity.labels }

// Tolerations gives the tolerations of the pods.
func (c *Class) Tolerations() []corev1.Toleration { return c.nodeConstraints.taints.tolerations }

// Containers gives the pods' containers as they were admitted. They must not be changed.
func (c *Class) Containers() (regular, init []corev1.Container) {
	return c.containers, c.initContainers
}

// ResourceClaims gives the pods' claims for devices. It is empty if their scheduler does not allocate any.
func (c *Class) ResourceClaims() []corev1.PodResourceClaim {
	if c.needs == nil {
		return nil
	}
	return c.needs.resourceClaims
}

// OwnerSelector gives the selector that the class was compiled with.
func (c *Class) OwnerSelector() *metav1.LabelSelector { return c.owner }

// NodeConstraints gives the class's node selector, and its node affinity or nil.
func (c *Class) NodeConstraints() (map[string]string, *corev1.NodeAffinity) {
	return c.nodeConstraints.selector, c.nodeConstraints.affinity
}
