package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/platform/lint"
	"stowage/internal/sim/admission"
	"stowage/internal/sim/workload"
)

// Outcome is what applying did to one object, in kubectl's word.
type Outcome string

// The outcomes.
const (
	Created    Outcome = "created"
	Configured Outcome = "configured"
	Unchanged  Outcome = "unchanged"
	Refused    Outcome = "refused"
)

// applyOrder orders kinds so that each finds in place what it depends on.
func applyOrder(v object.Value) int {
	switch v.(type) {
	case *corev1.Namespace, *corev1.Node, *schedulingv1.PriorityClass, *nodev1.RuntimeClass, *storagev1.StorageClass,
		*corev1.LimitRange, *corev1.PersistentVolume, *autoscalingv2.HorizontalPodAutoscaler, *resourcev1.DeviceClass,
		*object.ClusterQueue, *object.LocalQueue:
		return 0
	case *corev1.ResourceQuota, *object.ClusterResourceQuota:
		return 1
	}
	return 2
}

// Apply creates or updates objects as kubectl would, policies first, and gives
// the outcome of each. What the API server would refuse becomes a finding or a
// Rejected pod; an error means input past a limit. The pods wait for Settle.
func (c *Cluster) Apply(objects []object.Object) ([]Outcome, error) {
	objects = c.pruned(c.withNames(objects))
	outcomes := make([]Outcome, len(objects))
	var others, arrivals []int
	for i, o := range objects {
		if _, isPod := o.Value.(*corev1.Pod); isPod {
			arrivals = append(arrivals, i)
		} else {
			others = append(others, i)
		}
	}
	bare := len(arrivals)
	slices.SortStableFunc(others, func(a, b int) int { return cmp.Compare(applyOrder(objects[a].Value), applyOrder(objects[b].Value)) })
	batch := make(map[object.Ref]int, len(others))
	for i, read := range prefetch(others, func(i int, into *parsedObject) { *into = c.parse(objects[i].Value, true) }) {
		o := objects[i]
		ref := objects[i].Ref()
		if first, repeated := batch[ref]; repeated {
			c.reportRepeat(o, objects[first])
		}
		batch[ref] = i
		c.parsed = *read
		outcomes[i] = c.applyObject(o)
		if c.controllers[ref] != nil {
			arrivals = append(arrivals, i)
		}
	}
	c.parsed = parsedObject{}
	if err := c.checkSize(bare, c.work.woken); err != nil {
		return nil, err
	}
	c.sched.Expect(len(arrivals))
	c.bindClaims()

	slices.Sort(arrivals)
	if c.options.Shuffle {
		random := rand.New(rand.NewPCG(c.options.Seed, uint64(c.ranks)))
		random.Shuffle(len(arrivals), func(i, j int) { arrivals[i], arrivals[j] = arrivals[j], arrivals[i] })
	}
	// Pods that name their owner must be there before it counts what it lacks.
	var owned, free []int
	for _, i := range arrivals {
		pod, isPod := objects[i].Value.(*corev1.Pod)
		if isPod && metav1.GetControllerOfNoCopy(pod) != nil {
			owned = append(owned, i)
		} else {
			free = append(free, i)
		}
	}
	firstID := int32(len(c.pods))
	// No policy changes from here on, so admission can run ahead.
	for i, admitted := range prefetch(append(owned, free...), func(i int, into *admittedPod) { c.admitBare(objects[i].Value, into) }) {
		if pod, isPod := objects[i].Value.(*corev1.Pod); isPod {
			outcomes[i] = c.applyPod(pod, admitted, objects[i].Origin, firstID)
			continue
		}
		ctl := c.controllers[objects[i].Ref()]
		set(c, &c.ranks, c.ranks+1)
		set(c, &ctl.rank, c.ranks)
		c.reconcile(ctl)
	}
	return outcomes, nil
}

// pruned takes out the fields that the release would not store, and warns of each.
func (c *Cluster) pruned(objects []object.Object) []object.Object {
	copied := false
	for i, o := range objects {
		v, fields := c.api.Prune(o.Value)
		if len(fields) == 0 {
			continue
		}
		if !copied {
			objects = slices.Clone(objects)
			copied = true
		}
		objects[i].Value = v
		for _, name := range fields {
			c.reportPruned(o, name)
		}
	}
	return objects
}

// withNames names the objects that leave that to the API server.
func (c *Cluster) withNames(objects []object.Object) []object.Object {
	nameless := func(o object.Object) bool { return o.Value.GetName() == "" && o.Value.GetGenerateName() != "" }
	if !slices.ContainsFunc(objects, nameless) {
		return objects
	}
	const longestPrefix = 58
	objects = slices.Clone(objects)
	for i, o := range objects {
		if nameless(o) {
			set(c, &c.generated, c.generated+1)
			v, _ := o.Value.DeepCopyObject().(object.Value)
			v.SetName(fmt.Sprintf("%.*s%05d", longestPrefix, v.GetGenerateName(), c.generated))
			objects[i].Value = v
		}
	}
	return objects
}

// checkSize refuses a cluster past the limits before its pods are made, and makes room for those in the queue.
func (c *Cluster) checkSize(newPods int, controllers []*controller) error {
	if len(c.nodes) > object.MaxNodes {
		return fmt.Errorf("the cluster has %d nodes, and the limit is %d: plan a part of it", len(c.nodes), object.MaxNodes)
	}
	total := len(c.pods) + newPods
	for _, ctl := range controllers {
		if ctl.workload == nil || c.owningDeployment(ctl) != nil {
			continue
		}
		wanted := int(ctl.replicas) - ctl.unseen - int(min(ctl.unseenBelow, ctl.replicas))
		if ctl.workload.PerNode {
			wanted = len(c.nodes)
		}
		total += max(0, wanted-len(ctl.pods))
		if total > object.MaxPods {
			return ctl.entry.Origin.Errorf("%s wants %d pods, which takes the cluster past the limit of %d: lower the count",
				ctl.entry.Known(), wanted, object.MaxPods)
		}
	}
	if total > object.MaxPods {
		return fmt.Errorf("the cluster has %d pods, and the limit is %d: plan a part of it", total, object.MaxPods)
	}
	c.work.arrived = slices.Grow(c.work.arrived, total-len(c.pods))
	return nil
}

func (c *Cluster) applyObject(o object.Object) Outcome {
	var old object.Value
	if e := c.entries[o.Ref()]; e != nil {
		old = e.Value
		if old == o.Value || equality.Semantic.DeepEqual(old, o.Value) {
			return Unchanged
		}
		o.Value = merged(old, o.Value)
	}
	err := c.parsed.invalid
	if isOperatorAutoscaler(o.Value) {
		err = nil
	} else if old != nil || c.parsed.value != o.Value {
		err = c.api.Check(o.Value, old)
	}
	if err != nil {
		c.reportRefusal(o, err.Error())
		return Refused
	}
	for _, f := range lint.Policy(o) {
		c.report(f)
	}
	switch v := o.Value.(type) {
	case *corev1.PersistentVolume:
		if old == nil {
			volume := *v
			volume.Status = corev1.PersistentVolumeStatus{Phase: corev1.VolumeAvailable}
			o.Value = &volume
		}
		c.claims.supplied = true
	case *storagev1.StorageClass:
		c.claims.supplied = true
	case *resourcev1.ResourceClaim:
		// Only the scheduler writes the status.
		claim := *v
		claim.Status = cmp.Or(as[*resourcev1.ResourceClaim](old), new(resourcev1.ResourceClaim)).Status
		o.Value = &claim
	}
	if old != nil {
		c.store(o)
		return Configured
	}
	if refusal := c.create(o); refusal != nil {
		c.reportRefusal(o, refusal.For(o.Value.GetName()))
		return Refused
	}
	return Created
}

// create stores a valid new object unless admission refuses it, and gives that refusal.
func (c *Cluster) create(o object.Object) *cause.Refusal {
	claim, isClaim := o.Value.(*corev1.PersistentVolumeClaim)
	if isClaim {
		claim = new(*claim)
		claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending}
		if refusal := c.api.Claim(claim); refusal != nil {
			refusal.Name = claim.Name
			return refusal
		}
		o.Value = claim
	}
	if closed := c.api.CheckNamespace(o.Value); closed != nil {
		closed.Name = o.Value.GetName()
		return closed
	}
	if c.api.CountsObjects(o.Value.GetNamespace()) {
		usage := admission.ObjectUsage(o.Value)
		if refusal := c.api.CheckQuota(&usage); refusal != nil {
			refusal.Name = o.Value.GetName()
			return refusal
		}
	}
	c.store(o)
	if isClaim {
		push(c, &c.claims.fresh, o.Ref())
	}
	return nil
}

// merged is what applying a manifest makes of an existing object: what others
// have filled in stays, unless the manifest states it.
func merged(old, applied object.Value) object.Value {
	switch applied := applied.(type) {
	case *corev1.Node:
		return mergedNode(as[*corev1.Node](old), applied)
	case *corev1.Namespace:
		namespace := *applied
		namespace.Labels = mergedLabels(old.GetLabels(), applied.Labels)
		namespace.UID = old.GetUID()
		namespace.DeletionTimestamp = old.GetDeletionTimestamp()
		namespace.Status = as[*corev1.Namespace](old).Status
		namespace.Annotations = mergedLabels(old.GetAnnotations(), applied.Annotations)
		return &namespace
	case *corev1.PersistentVolumeClaim:
		claim := *applied
		was := as[*corev1.PersistentVolumeClaim](old)
		claim.UID = was.UID
		claim.Annotations = mergedLabels(was.Annotations, applied.Annotations)
		claim.Status = was.Status
		claim.Spec.VolumeName = cmp.Or(applied.Spec.VolumeName, was.Spec.VolumeName)
		claim.Spec.StorageClassName = cmp.Or(applied.Spec.StorageClassName, was.Spec.StorageClassName)
		claim.Spec.VolumeMode = cmp.Or(applied.Spec.VolumeMode, was.Spec.VolumeMode)
		return &claim
	case *corev1.PersistentVolume:
		volume := *applied
		was := as[*corev1.PersistentVolume](old)
		volume.Spec.ClaimRef = cmp.Or(applied.Spec.ClaimRef, was.Spec.ClaimRef)
		volume.Status = was.Status
		return &volume
	}
	w, ok := workload.Of(old)
	if ok && object.WorkloadOf(applied).Replicas() == nil {
		if scaled, ok := object.Scaled(applied, w.Replicas); ok {
			return scaled
		}
	}
	return applied
}

func mergedLabels(old, applied map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, old)
	maps.Copy(all, applied)
	return all
}
