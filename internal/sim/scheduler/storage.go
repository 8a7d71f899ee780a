package scheduler

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"stowage/internal/kube/object"
	"stowage/internal/kube/release"
)

// storage holds the objects that the volume plugins read.
type storage struct {
	claims      map[types.NamespacedName]*corev1.PersistentVolumeClaim
	volumes     map[string]*volume
	classes     map[string]*storagev1.StorageClass
	drivers     map[string]*storagev1.CSIDriver
	csiNodes    map[string]*storagev1.CSINode
	capacities  map[types.NamespacedName]*storagev1.CSIStorageCapacity
	attachments map[string]map[string]*storagev1.VolumeAttachment

	// reserved has the volumes with a claimRef, and unclaimed the others.
	reserved  map[types.NamespacedName]*volume
	unclaimed map[string]*volume
	// bySize is unclaimed in the order that claims try them; nil after a change.
	bySize []*volume
	// limits is nil after a change to the CSINodes, or to the nodes' annotations.
	limits *limitIndex
	// mounted names the claims and volumes that the nodes' cached mounts come from. A change to one raises mountsVersion.
	mounted       map[types.NamespacedName]bool
	mountsVersion int
}

func newStorage() storage {
	return storage{
		claims: map[types.NamespacedName]*corev1.PersistentVolumeClaim{}, volumes: map[string]*volume{},
		classes: map[string]*storagev1.StorageClass{}, drivers: map[string]*storagev1.CSIDriver{},
		csiNodes: map[string]*storagev1.CSINode{}, capacities: map[types.NamespacedName]*storagev1.CSIStorageCapacity{},
		attachments: map[string]map[string]*storagev1.VolumeAttachment{},
		reserved:    map[types.NamespacedName]*volume{}, unclaimed: map[string]*volume{}, mounted: map[types.NamespacedName]bool{},
	}
}

// SetStorage adds or replaces a claim, a volume or an object of the storage
// API group, or with present false removes it. Other kinds are ignored.
func (s *Scheduler) SetStorage(object metav1.Object, present bool) {
	st := &s.storage
	name := object.GetName()
	qualified := types.NamespacedName{Namespace: object.GetNamespace(), Name: name}
	if _, isClass := object.(*storagev1.StorageClass); isClass || st.mounted[qualified] {
		clear(st.mounted)
		st.mountsVersion++
	}
	switch o := object.(type) {
	case *corev1.PersistentVolumeClaim:
		setOrDelete(st.claims, qualified, o, present)
	case *corev1.PersistentVolume:
		if old := st.volumes[name]; old != nil {
			st.setVolume(old, false)
		}
		if present {
			st.setVolume(&volume{PersistentVolume: o, mount: mountOfVolume(o)}, true)
		}
	case *storagev1.StorageClass:
		setOrDelete(st.classes, name, o, present)
	case *storagev1.CSIDriver:
		setOrDelete(st.drivers, name, o, present)
	case *storagev1.CSIStorageCapacity:
		setOrDelete(st.capacities, qualified, o, present)
	case *storagev1.CSINode:
		setOrDelete(st.csiNodes, name, o, present)
		st.limits = nil
	case *storagev1.VolumeAttachment:
		if !s.release.Has(release.AttachmentsInLimits) {
			return
		}
		if st.attachments[o.Spec.NodeName] == nil {
			st.attachments[o.Spec.NodeName] = map[string]*storagev1.VolumeAttachment{}
		}
		setOrDelete(st.attachments[o.Spec.NodeName], name, o, present)
		st.limits = nil
	}
}

// Claim gives a claim as it was last set, or nil.
func (s *Scheduler) Claim(namespace, name string) *corev1.PersistentVolumeClaim {
	return s.storage.claims[types.NamespacedName{Namespace: namespace, Name: name}]
}

// Volume gives a volume as it was last set, or nil.
func (s *Scheduler) Volume(name string) *corev1.PersistentVolume {
	if v := s.storage.volumes[name]; v != nil {
		return v.PersistentVolume
	}
	return nil
}

func setOrDelete[K comparable, V any](index map[K]V, key K, value V, present bool) {
	if present {
		index[key] = value
	} else {
		delete(index, key)
	}
}

func (st *storage) setVolume(v *volume, present bool) {
	setOrDelete(st.volumes, v.Name, v, present)
	if ref := v.Spec.ClaimRef; ref != nil {
		setOrDelete(st.reserved, types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}, v, present)
	} else {
		setOrDelete(st.unclaimed, v.Name, v, present)
		st.bySize = nil
	}
}

func (st *storage) unclaimedBySize() []*volume {
	if st.bySize == nil {
		st.bySize = slices.SortedFunc(maps.Values(st.unclaimed), func(a, b *volume) int {
			return cmp.Or(a.Spec.Capacity.Storage().Cmp(*b.Spec.Capacity.Storage()), cmp.Compare(a.Name, b.Name))
		})
	}
	return st.bySize
}

// ClassOf gives the name of a claim's StorageClass. The beta annotation overrides the field.
func ClassOf(claim *corev1.PersistentVolumeClaim) string {
	name, ok := claim.Annotations[corev1.BetaStorageClassAnnotation]
	if ok || claim.Spec.StorageClassName == nil {
		return name
	}
	return *claim.Spec.StorageClassName
}

// Bound reports whether the scheduler takes the claim for bound.
func Bound(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName != "" && metav1.HasAnnotation(claim.ObjectMeta, object.BindCompleted)
}

// Waits reports whether a claim is left unbound until its first pod is placed.
func (s *Scheduler) Waits(claim *corev1.PersistentVolumeClaim) bool {
	class := s.storage.classes[ClassOf(claim)]
	return claim.Spec.VolumeName == "" && class != nil &&
		class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}

// Provisions reports whether a StorageClass makes volumes on demand.
func Provisions(class *storagev1.StorageClass) bool {
	return class.Provisioner != "" && class.Provisioner != "kubernetes.io/no-provisioner"
}
