package scheduler

import (
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	csitranslation "k8s.io/csi-translation-lib"

	"stowage/internal/kube/conceal"
)

// mount is a volume as its CSI driver counts it. The driver is empty if none does.
type mount struct {
	driver, handle string
}

func mountOfVolume(v *corev1.PersistentVolume) mount {
	translator := csitranslation.New()
	if v.Spec.CSI == nil && translator.IsPVMigratable(v) {
		if translated, err := translator.TranslateInTreePVToCSI(logr.Discard(), v); err == nil {
			v = translated
		}
	}
	if v.Spec.CSI == nil {
		return mount{}
	}
	return mount{v.Spec.CSI.Driver, conceal.Handle(v.Spec.CSI.VolumeHandle)}
}

func mountOfInline(v *corev1.Volume, namespace string) mount {
	if translator := csitranslation.New(); translator.IsInlineMigratable(v) {
		if translated, err := translator.TranslateInTreeInlineVolumeToCSI(logr.Discard(), v, namespace); err == nil {
			return mountOfVolume(translated)
		}
	}
	return mount{}
}

// DriverOf gives the CSI driver behind a StorageClass's provisioner.
func DriverOf(provisioner string) string {
	if driver, err := csitranslation.New().GetCSINameFromInTreeName(provisioner); err == nil {
		return driver
	}
	return provisioner
}

// mountsOf appends the class's volumes that are not in mounts yet.
func (st *storage) mountsOf(c *Class, mounts []mount) []mount {
	if c.volumes == nil {
		return mounts
	}
	add := func(m mount) {
		if m.driver != "" && !slices.Contains(mounts, m) {
			mounts = append(mounts, m)
		}
	}
	for _, m := range c.volumes.inline {
		add(m)
	}
	for _, use := range c.volumes.claims {
		claim := st.claims[use.NamespacedName]
		if claim == nil {
			continue
		}
		if v := st.volumes[claim.Spec.VolumeName]; v != nil {
			add(v.mount)
		} else if class := st.classes[ClassOf(claim)]; class != nil {
			add(mount{DriverOf(class.Provisioner), "unbound " + use.String()})
		}
	}
	return mounts
}

// mountCounts has the number of pods that use each volume, and of each driver's volumes that any does.
type mountCounts struct {
	users   map[mount]int
	volumes map[string]int64
}

func (c mountCounts) clone() mountCounts {
	return mountCounts{maps.Clone(c.users), maps.Clone(c.volumes)}
}

// add counts a pod of a class, or with sign -1 takes one out.
func (c mountCounts) add(st *storage, class *Class, sign int) {
	for _, m := range st.mountsOf(class, make([]mount, 0, 4)) {
		was := c.users[m]
		if c.users[m] = was + sign; was == 0 || was+sign == 0 {
			c.volumes[m.driver] += int64(sign)
		}
	}
}

// mountsVersion is that of a node's pods, and of the storage behind the mounts of any node.
type mountsVersion struct{ pods, storage int }

// mountsOn counts the volumes of a node's pods. The result must not be changed.
func (s *Scheduler) mountsOn(n *Node) mountCounts {
	st := &s.storage
	if now := (mountsVersion{s.resources.versions[n.id], st.mountsVersion}); n.mountedAt != now {
		n.mounted, n.mountedAt = mountCounts{make(map[mount]int, n.mounts), map[string]int64{}}, now
		for _, p := range n.pods {
			n.mounted.add(st, p.Class, 1)
			st.noteMounted(p.Class)
		}
	}
	return n.mounted
}

func (st *storage) noteMounted(c *Class) {
	if c.volumes == nil {
		return
	}
	for _, use := range c.volumes.claims {
		st.mounted[use.NamespacedName] = true
		if claim := st.claims[use.NamespacedName]; claim != nil {
			st.mounted[types.NamespacedName{Name: claim.Spec.VolumeName}] = true
		}
	}
}
