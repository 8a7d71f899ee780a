package scheduler

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/kube/release"
	"stowage/internal/sim/scheduler/bitmap"
)

// This file follows plugins/nodevolumelimits.

func (s *Scheduler) filterVolumeLimits(cy *cycle) {
	if cy.class.volumes == nil {
		return
	}
	cy.mounts = s.storage.mountsOf(cy.class, cy.mounts[:0])
	wanted := cy.mounts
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
			if nearLimit && n.Object != nil && s.overLimit(cy, n, s.mountsOn(n)) != nil {
				blocked.Add(n.id)
			}
		}
	}
	cy.checks = append(cy.checks, check{
		reason: cause.TooManyVolumes, blocked: blocked,
		explain: explainVolumeLimit, stillFails: stillOverVolumeLimit, countsMounts: true,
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

func explainVolumeLimit(s *Scheduler, cy *cycle, n *Node, b *Blocker) {
	*b = *s.overLimit(cy, n, s.mountsOn(n))
}

func stillOverVolumeLimit(run *dryRun, _ int64) bool {
	return run.s.overLimit(run.cycle, run.node, run.mounts) != nil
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

// overLimit gives the limit that the pod would break on a node with some volumes in use, or nil.
func (s *Scheduler) overLimit(cy *cycle, n *Node, inUse mountCounts) *Blocker {
	st := &s.storage
	if len(n.nominatedPods) > 0 {
		inUse = inUse.clone()
		for p := range cy.nominatedPods(n) {
			inUse.add(st, p.Class, 1)
		}
	}
	for _, d := range st.driversOf(n) {
		var added int64
		for _, m := range cy.mounts {
			if m.driver == d.Name && inUse.users[m] == 0 {
				added++
			}
		}
		if d.Allocatable == nil || d.Allocatable.Count == nil || added == 0 {
			continue
		}
		count := inUse.volumes[d.Name] + added
		for _, a := range st.attachments[n.Object.Name] {
			name := a.Spec.Source.PersistentVolumeName
			if name != nil && a.Spec.Attacher == d.Name {
				if v := st.volumes[*name]; v != nil && v.Spec.CSI != nil && inUse.users[v.mount] == 0 {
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
