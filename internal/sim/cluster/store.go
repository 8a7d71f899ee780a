package cluster

import (
	"iter"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"

	"stowage/internal/kube/object"
	"stowage/internal/sim/admission"
)

// entry is a stored object other than a pod.
type entry struct {
	object.Object
	ref     object.Ref
	deleted bool
}

// Object gives a stored object other than a pod.
func (c *Cluster) Object(ref object.Ref) (object.Object, bool) {
	if e := c.entries[ref]; e != nil {
		return e.Object, true
	}
	return object.Object{}, false
}

// Objects yields the stored objects of one kind other than Pod, oldest first.
func (c *Cluster) Objects(kind string) iter.Seq[object.Object] {
	return func(yield func(object.Object) bool) {
		for _, e := range c.order {
			if !e.deleted && e.ref.Kind == kind && !yield(e.Object) {
				return
			}
		}
	}
}

// store creates or replaces an object that needs no more checks.
func (c *Cluster) store(o object.Object) {
	ref := o.Ref()
	e := c.entries[ref]
	if e == nil {
		e = &entry{ref: ref}
		put(c, c.entries, ref, e)
		push(c, &c.order, e)
	}
	old := e.Value
	owner, owned := object.ControllerOf(o.Value)
	if owned && (old == nil || !ownedBy(old, owner)) {
		c.dependents[owner] = append(c.dependents[owner], e)
		c.onUndo(func() { c.dependents[owner] = c.dependents[owner][:len(c.dependents[owner])-1] })
	}
	c.updateQuota(ref.Namespace, old, o.Value)
	set(c, &e.Object, o)
	c.notify(e, old, o.Value)
}

// deleteEntry removes an object. It takes nil for one that is gone already.
func (c *Cluster) deleteEntry(e *entry) {
	if e == nil {
		return
	}
	put(c, c.entries, e.ref, nil)
	set(c, &e.deleted, true)
	c.updateQuota(e.ref.Namespace, e.Value, nil)
	c.work.quotaFreed = true
	c.notify(e, e.Value, nil)
}

// updateQuota makes the quotas count now in place of old. Either may be nil.
func (c *Cluster) updateQuota(namespace string, old, now object.Value) {
	if !c.api.CountsObjects(namespace) {
		return
	}
	if old != nil {
		usage := admission.ObjectUsage(old)
		c.api.Release(&usage)
		c.onUndo(func() { c.api.Count(&usage) })
	}
	if now != nil {
		usage := admission.ObjectUsage(now)
		c.api.Count(&usage)
		c.onUndo(func() { c.api.Release(&usage) })
	}
}

// notify tells the components that use a kind that old has become now. One of the two may be nil.
func (c *Cluster) notify(e *entry, old, now object.Value) {
	c.changes++
	switch e.Value.(type) {
	case *corev1.Node:
		c.setNode(e, as[*corev1.Node](now))
	case *corev1.Namespace:
		c.onUndo(c.api.PutNamespace(e.ref.Name, as[*corev1.Namespace](now), c.usages(e.ref.Name)))
		c.applyReversibly(old, now, func(_, to object.Value) {
			var labels map[string]string
			if to != nil {
				labels = to.GetLabels()
			}
			c.sched.SetNamespace(e.ref.Name, labels)
			c.injector.SetNamespace(e.ref.Name, as[*corev1.Namespace](to))
		})
		// Its labels and annotations decide which later pods are admitted, and with which sidecars.
		c.changePolicies(now)
		c.work.quotaFreed, c.work.queuesChanged = true, true
	case *corev1.Service:
		c.applyReversibly(old, now, func(from, to object.Value) { c.sched.SetService(as[*corev1.Service](from), as[*corev1.Service](to)) })
	case *policyv1.PodDisruptionBudget:
		c.dropPDBIndex()
	case *autoscalingv2.HorizontalPodAutoscaler:
		c.setAutoscaler(as[*autoscalingv2.HorizontalPodAutoscaler](old), as[*autoscalingv2.HorizontalPodAutoscaler](now))
	case *corev1.ResourceQuota, *object.ClusterResourceQuota, *corev1.LimitRange, *schedulingv1.PriorityClass, *nodev1.RuntimeClass:
		c.setPolicy(old, now)
	case *storagev1.StorageClass:
		c.setPolicy(old, now)
		c.setStorage(old, now)
	case *corev1.PersistentVolumeClaim:
		c.setStorage(old, now)
		if now == nil {
			c.releaseVolume(as[*corev1.PersistentVolumeClaim](old))
		}
	case *corev1.PersistentVolume, *storagev1.CSINode, *storagev1.CSIDriver, *storagev1.CSIStorageCapacity, *storagev1.VolumeAttachment:
		c.setStorage(old, now)
	case *object.ResourceFlavor, *object.ClusterQueue, *object.LocalQueue, *object.Cohort, *object.WorkloadPriorityClass:
		c.setQueueObject(e, old, now)
	case *object.PodGroup:
		c.work.roomFreed = true
	case *resourcev1.DeviceClass:
		c.setPolicy(old, now)
		c.setDevices(old, now)
	case *resourcev1.ResourceSlice, *resourcev1.ResourceClaim, *resourcev1.ResourceClaimTemplate, *resourcev1.DeviceTaintRule:
		c.setDevices(old, now)
	default:
		c.setWorkload(e, old, now)
	}
}

// as converts to a concrete type, and gives nil for nil.
func as[T object.Value](v object.Value) T {
	typed, _ := v.(T)
	return typed
}

// applyReversibly tells the scheduler of a change, and on undo of the opposite one.
func (c *Cluster) applyReversibly(old, now object.Value, change func(from, to object.Value)) {
	change(old, now)
	c.onUndo(func() { change(now, old) })
	c.work.roomFreed = true
}

func (c *Cluster) setStorage(old, now object.Value) {
	c.applyReversibly(old, now, func(from, to object.Value) {
		if to == nil {
			c.sched.SetStorage(from, false)
		} else {
			c.sched.SetStorage(to, true)
		}
	})
}

func (c *Cluster) setPolicy(old, now object.Value) {
	c.changePolicies(now)
	c.work.quotaFreed = true
	switch now := now.(type) {
	case nil:
		c.onUndo(c.api.Remove(old))
	case *corev1.ResourceQuota:
		c.onUndo(c.api.PutQuota(now, c.usages(now.Namespace)))
	case *object.ClusterResourceQuota:
		c.onUndo(c.api.PutClusterQuota(now, c.usages("")))
	default:
		c.onUndo(c.api.Put(now))
	}
}

// Overwrite replaces a stored object, whatever the API server would say, as if it had always been so.
func (c *Cluster) Overwrite(edited object.Value) {
	o := object.Object{Value: edited}
	o.Origin = c.entries[o.Ref()].Origin
	c.store(o)
}
