package scheduler

import (
	"math"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/utils/ptr"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/conceal"
	"stowage/internal/kube/object"
	"stowage/internal/kube/release"
	"stowage/internal/sim/scheduler/bitmap"
)

// This file follows plugins/nodevolumelimits.

func (s *Scheduler) filterVolumeLimits(cy *cycle) {
	if cy.class.volumes == nil {
		return
	}
	wanted := s.storage.mountsOf(cy.class, nil)
	s.blockMissingDrivers(cy, wanted)
	blocked := cy.sets.Empty()
	limits := s.limits()
	for _, m := range wanted {
		if s.mostMounts+len(wanted) <= limits.least && len(cy.nominatedNodes) == 0 {
			break
		}
		for _, limit := range limits.drivers[m.driver] {
			n := limit.node
			// Only a node that is close to its limit needs an exact count.
			nearLimit := n.mounts+len(wanted) > limit.safe || len(n.nominatedPods) > 0
			if nearLimit && n.Object != nil && s.overLimit(cy, n, nil) != nil {
				blocked.Add(n.id)
			}
		}
	}
	cy.checks = append(cy.checks, check{
		reason: cause.TooManyVolumes, blocked: blocked,
		explain: explainVolumeLimit, stillFails: stillOverVolumeLimit, needsRemovedPods: true,
	})
}

// blockMissingDrivers rules out the nodes that lack a driver which asks for that.
func (s *Scheduler) blockMissingDrivers(cy *cycle, wanted []mount) {
	if !s.release.Has(release.RequiredCSIDrivers) {
		return
	}
	for i, m := range wanted {
		driver := s.storage.drivers[m.driver]
		if driver == nil || !ptr.Deref(driver.Spec.PreventPodSchedulingIfMissing, false) ||
			slices.ContainsFunc(wanted[:i], func(earlier mount) bool { return earlier.driver == m.driver }) {
			continue
		}
		cy.checks = append(cy.checks, check{reason: cause.DriverMissing, blocked: s.withoutDriver(m.driver), subject: m.driver})
	}
}

func (s *Scheduler) withoutDriver(name string) bitmap.Set {
	index := s.limits()
	nodes := index.missing[name]
	if nodes == nil {
		nodes = index.labels.empty()
		for id := range index.labels.known.All() {
			nodes.Put(id, !s.storage.hasDriver(index.labels.nodes[id].indexed, name))
		}
		index.missing[name] = nodes
	}
	return nodes
}

// hasDriver takes a planned node to have every driver, since a driver's DaemonSet would reach it.
func (st *storage) hasDriver(node *corev1.Node, name string) bool {
	csiNode := st.csiNodes[node.Name]
	if csiNode == nil {
		return planned(node)
	}
	return slices.ContainsFunc(csiNode.Spec.Drivers, func(d storagev1.CSINodeDriver) bool { return d.Name == name })
}

func explainVolumeLimit(s *Scheduler, cy *cycle, n *Node, b *Blocker) { *b = *s.overLimit(cy, n, nil) }

func stillOverVolumeLimit(run *dryRun, _ int64) bool {
	if !run.knowsLimit {
		run.overLimit, run.knowsLimit = run.s.overLimit(run.cycle, run.node, run.removedPods) != nil, true
	}
	return run.overLimit
}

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

// mountsVersion is that of a node's pods, and of the storage behind the mounts of any node.
type mountsVersion struct{ pods, storage int }

// mountsOn gives the volumes of a node's pods. What is appended to them is good until the next call.
func (s *Scheduler) mountsOn(n *Node) []mount {
	st := &s.storage
	if now := (mountsVersion{s.resources.versions[n.id], st.mountsVersion}); n.mountedAt != now {
		n.mounted, n.mountedAt = n.mounted[:0], now
		for _, p := range n.pods {
			n.mounted = st.mountsOf(p.Class, n.mounted)
			st.noteMounted(p.Class)
		}
		n.mounted = slices.Grow(n.mounted, 1)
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

// limitIndex has, for each driver, the nodes that limit its volumes.
type limitIndex struct {
	labels  *labelIndex
	drivers map[string][]nodeLimit
	// least is the lowest of them all.
	least int
	// missing has, for each driver asked about, the nodes without it.
	missing map[string]bitmap.Set
}

type nodeLimit struct {
	node *Node
	// safe is the limit less the node's VolumeAttachments, which may be of pods that have left.
	safe int
}

func (s *Scheduler) limits() *limitIndex {
	st := &s.storage
	x := s.labels()
	if st.limits != nil && st.limits.labels == x {
		return st.limits
	}
	st.limits = &limitIndex{labels: x, drivers: map[string][]nodeLimit{}, least: math.MaxInt, missing: map[string]bitmap.Set{}}
	for id := range x.known.All() {
		n := x.nodes[id]
		for _, d := range st.driversOf(n) {
			if d.Allocatable != nil && d.Allocatable.Count != nil {
				limit := nodeLimit{n, int(*d.Allocatable.Count) - len(st.attachments[n.indexed.Name])}
				st.limits.least = min(st.limits.least, limit.safe)
				st.limits.drivers[d.Name] = append(st.limits.drivers[d.Name], limit)
			}
		}
	}
	return st.limits
}

// driversOf gives the drivers of a node's CSINode. A planned node has none, and carries its limit itself.
func (st *storage) driversOf(n *Node) []storagev1.CSINodeDriver {
	if csiNode := st.csiNodes[n.indexed.Name]; csiNode != nil {
		return csiNode.Spec.Drivers
	}
	limit := object.AttachLimitOf(n.indexed)
	if limit.Count == 0 {
		return nil
	}
	return []storagev1.CSINodeDriver{{Name: limit.Driver, Allocatable: &storagev1.VolumeNodeResources{Count: new(limit.Count)}}}
}

// overLimit gives the limit that the pod would break on a node without the removed pods, or nil.
func (s *Scheduler) overLimit(cy *cycle, n *Node, removed []*Pod) *Blocker {
	st := &s.storage
	var mounts []mount
	if len(removed) == 0 {
		mounts = s.mountsOn(n)
	} else {
		for _, p := range n.pods {
			if p.Class.volumes != nil && !slices.Contains(removed, p) {
				mounts = st.mountsOf(p.Class, mounts)
			}
		}
	}
	for p := range cy.nominatedPods(n) {
		mounts = st.mountsOf(p.Class, mounts)
	}
	inUse := len(mounts)
	mounts = st.mountsOf(cy.class, mounts)

	for _, d := range st.driversOf(n) {
		ofDriver := func(m mount) bool { return m.driver == d.Name }
		if d.Allocatable == nil || d.Allocatable.Count == nil || !slices.ContainsFunc(mounts[inUse:], ofDriver) {
			continue
		}
		var count int64
		for _, m := range mounts {
			if ofDriver(m) {
				count++
			}
		}
		for _, a := range st.attachments[n.Object.Name] {
			name := a.Spec.Source.PersistentVolumeName
			if name != nil && a.Spec.Attacher == d.Name {
				v := st.volumes[*name]
				if v != nil && v.Spec.CSI != nil && !slices.Contains(mounts[:inUse], v.mount) {
					count++
				}
			}
		}
		if limit := int64(*d.Allocatable.Count); count > limit {
			return &Blocker{Reason: cause.TooManyVolumes, Subject: d.Name, Count: count, Limit: limit}
		}
	}
	return nil
}
