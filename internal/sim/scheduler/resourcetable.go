package scheduler

import (
	"cmp"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/release"
	"stowage/internal/sim/scheduler/bitmap"
)

// resourceID numbers the resource names in use.
type resourceID int

const (
	cpu resourceID = iota
	memory
	podSlots
	ephemeralStorage
)

// IsExtended reports whether a resource is one that a vendor or an operator defines.
func IsExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// resourceTable keeps the nodes' resources as columns, each words*64 long.
type resourceTable struct {
	words   int
	ids     map[corev1.ResourceName]resourceID
	columns []resourceColumn
	// nonZero sums podRequests.nonZero by node.
	nonZero []compute
	loads   loadIndex
	// staleLoads are the nodes that have changed since syncLoads.
	staleLoads bitmap.Set
	// classFor gives the DeviceClass behind an extended resource. It is nil in a cluster without devices.
	classFor func(corev1.ResourceName) string

	// changed lists the nodes touched by the latest changes, the last of which
	// is number version. A resourceFit reads it to catch up.
	changed []int32
	version int
	// versions gives the number of each node's last change.
	versions []int
}

// resourceColumn is one resource on every node.
type resourceColumn struct {
	name              corev1.ResourceName
	allocatable, free []int64
	// spans bound free over each 64 nodes, which usually decides them all at once.
	spans []span
	// deviceClass stands in on the nodes that do not advertise the resource. They have maxAmount, so that DynamicResources decides.
	deviceClass string
}

// span may be wider than the values that it bounds.
type span struct {
	least, most int64
}

func newResourceTable(r release.Release) resourceTable {
	table := resourceTable{ids: map[corev1.ResourceName]resourceID{}, loads: loadIndex{byChange: r.Has(release.BalanceScoresChange)}}
	for _, name := range []corev1.ResourceName{
		corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods, corev1.ResourceEphemeralStorage,
	} {
		table.resource(name)
	}
	return table
}

func (table *resourceTable) resource(name corev1.ResourceName) resourceID {
	id, ok := table.ids[name]
	if !ok {
		id = resourceID(len(table.columns))
		table.ids[name] = id
		table.columns = append(table.columns, resourceColumn{name: name})
		table.columns[id].grow(table.words)
		if table.classFor != nil {
			table.mapToDevices(&table.columns[id])
		}
	}
	return id
}

func (table *resourceTable) mapToDevices(c *resourceColumn) {
	was := c.unadvertised()
	c.deviceClass = table.classFor(c.name)
	now := c.unadvertised()
	for node := 0; node < len(c.allocatable) && was != now; node++ {
		if c.allocatable[node] == was {
			c.addFree(node, now-was)
			c.allocatable[node] = now
			table.touch(node)
		}
	}
}

// unadvertised gives the allocatable of a node that states none.
func (c *resourceColumn) unadvertised() int64 {
	if c.deviceClass != "" {
		return maxAmount
	}
	return 0
}

func lengthen[T any](column []T, length int) []T {
	return append(column, make([]T, length-len(column))...)
}

func (c *resourceColumn) grow(words int) {
	c.allocatable = lengthen(c.allocatable, words*64)
	c.free = lengthen(c.free, words*64)
	c.spans = lengthen(c.spans, words)
}

func (table *resourceTable) setNode(n *Node) {
	if words := bitmap.Words(n.id + 1); words > table.words {
		table.words = words
		for r := range table.columns {
			table.columns[r].grow(words)
		}
		table.nonZero = lengthen(table.nonZero, words*64)
		table.versions = lengthen(table.versions, words*64)
		table.loads.grow(words)
		table.staleLoads = lengthen(table.staleLoads, words)
	}
	var offered corev1.ResourceList
	if n.Object != nil {
		offered = n.Object.Status.Allocatable
	}
	for name := range offered {
		table.resource(name)
	}
	for r := range table.columns {
		a := &table.columns[r]
		value := cmp.Or(min(measure(a.name, offered[a.name]), maxAmount), a.unadvertised())
		a.addFree(n.id, value-a.allocatable[n.id])
		a.allocatable[n.id] = value
	}
	table.loads.setSize(n.id, compute{table.columns[cpu].allocatable[n.id], table.columns[memory].allocatable[n.id]})
	table.touch(n.id)
}

// add adds a pod's requests to a node, or with sign -1 takes them away.
func (table *resourceTable) add(node int, d *podRequests, sign int64) {
	for _, a := range d.amounts {
		table.columns[a.resource].addFree(node, -sign*a.value)
	}
	table.nonZero[node][cpu] += sign * d.nonZero[cpu]
	table.nonZero[node][memory] += sign * d.nonZero[memory]
	table.touch(node)
}

func (c *resourceColumn) addFree(node int, value int64) {
	free := c.free[node] + value
	span := &c.spans[node>>6]
	c.free[node] = free
	span.least = min(span.least, free)
	span.most = max(span.most, free)
}

func (table *resourceTable) touch(node int) {
	table.staleLoads.Add(node)
	// A resourceFit more than a cluster's worth of changes behind starts afresh anyway.
	if keep := table.words * 64; len(table.changed) >= 4*keep {
		table.changed = slices.Delete(table.changed, 0, len(table.changed)-keep)
	}
	table.changed = append(table.changed, int32(node))
	table.version++
	table.versions[node] = table.version
}

// changedSince gives the nodes that have been touched since a version, with repeats, if those are still known.
func (table *resourceTable) changedSince(version int) (nodes []int32, known bool) {
	if behind := table.version - version; behind <= len(table.changed) {
		return table.changed[len(table.changed)-behind:], true
	}
	return nil, false
}

// syncLoads brings the loads up to date. A node that is emptied and filled again between two cycles costs one update.
func (table *resourceTable) syncLoads() {
	for node := range table.staleLoads.All() {
		requested := compute{table.columns[cpu].requested(node), table.columns[memory].requested(node)}
		whole := compute{table.columns[cpu].allocatable[node], table.columns[memory].allocatable[node]}
		table.loads.setLoad(node, requested, table.nonZero[node], whole)
	}
	clear(table.staleLoads)
}

func (c *resourceColumn) requested(node int) int64 { return c.allocatable[node] - c.free[node] }

// lacking adds to into the nodes that have less than value free. It gives the
// number of spans that it had to look into.
func (c *resourceColumn) lacking(value int64, into bitmap.Set) (opened int) {
	for at, span := range c.spans[:len(into)] {
		switch {
		case span.least >= value:
		case span.most < value:
			into[at] = math.MaxUint64
		default:
			free := (*[64]int64)(c.free[at<<6:])
			word := under(free, value)
			if word == 0 || word == math.MaxUint64 {
				c.spans[at].least = slices.Min(free[:])
				c.spans[at].most = slices.Max(free[:])
			}
			into[at] |= word
			opened++
		}
	}
	return opened
}

// tooSmall adds to into the nodes that would lack value even if empty.
func (c *resourceColumn) tooSmall(value int64, into bitmap.Set) {
	for at := range into {
		into[at] |= under((*[64]int64)(c.allocatable[at<<6:]), value)
	}
}

func under(values *[64]int64, limit int64) uint64 {
	var word uint64
	for _, value := range values {
		word = word>>1 | uint64(value-limit)&(1<<63)
	}
	return word
}

// Requested gives the sum of the requests on a node, with its pods under "pods".
func (s *Scheduler) Requested(n *Node) corev1.ResourceList {
	list := corev1.ResourceList{}
	for r := range s.resources.columns {
		a := &s.resources.columns[r]
		if value := a.requested(n.id); value != 0 || resourceID(r) <= podSlots {
			list[a.name] = Quantity(a.name, value)
		}
	}
	return list
}
