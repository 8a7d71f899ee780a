// Package workload models the controllers: which pods a Deployment, a
// StatefulSet, a DaemonSet or a Job asks for, and what autoscalers and
// disruption budgets make of them. Nothing here changes its arguments.
package workload

import (
	"maps"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"stowage/internal/kube/object"
	"stowage/internal/kube/podtemplate"
)

// Workload is what a controller reads from its object.
//
// Its pods are numbered from 0, whatever the kind: pod i of a StatefulSet has
// the ordinal FirstOrdinal+i.
type Workload struct {
	// Replicas is the number of pods wanted at once; 0 when PerNode.
	Replicas int32
	// Suspended is the number that a suspended Job will want.
	Suspended int32
	// Selector is that of the pods' direct controller, for default topology
	// spreading. It is nil for the kinds that are not spread.
	Selector *metav1.LabelSelector
	// Revision is a hash of the template fields that SamePlacement compares.
	Revision string
	// Source is the object that was read.
	Source object.Value
	// FirstOrdinal is the ordinal of a StatefulSet's pod 0.
	FirstOrdinal int
	// Ordered means that a pod is created only when those before it run.
	Ordered bool
	// PerNode means one pod for each eligible node.
	PerNode bool
	// StableNames means that a replacement takes the lost pod's index, and
	// with it the name and the claims.
	StableNames bool
	// Distinct means that the pods differ in labels or claims, not only in name.
	Distinct bool
	// Paused means that no pod is made from a new template, not even the first.
	Paused bool

	name string // of the pods' direct controller
	seed uint64 // sets apart the pod names of workloads that share a prefix
	// These are what all the pods have in common. spec is the template's own unless the controller adds to it.
	namespace           string
	labels, annotations map[string]string
	spec                *corev1.PodSpec
	indexed             bool
	claims              []corev1.PersistentVolumeClaim
}

// Of reads a workload. It reports false for a kind that makes no pods.
func Of(v object.Value) (*Workload, bool) {
	template := object.TemplateOf(v)
	if template == nil {
		return nil, false
	}
	return withRevision(v, template, revisionOf(podtemplate.Hash(template))), true
}

// NextRevision reads a workload whose template differs from the earlier one only in
// what a Revision leaves out. It gets a new one all the same.
func NextRevision(v object.Value, earlier *Workload) *Workload {
	return withRevision(v, object.TemplateOf(v), revisionOf(xxhash.Sum64String(earlier.Revision)))
}

func withRevision(v object.Value, template *corev1.PodTemplateSpec, revision string) *Workload {
	ref := object.Object{Value: v}.Ref()
	w := &Workload{Revision: revision, Source: v, name: ref.Name}
	w.seed = xxhash.Sum64String(ref.Kind + "/" + ref.Namespace + "/" + ref.Name + "/" + w.Revision)
	w.namespace, w.labels, w.annotations, w.spec = ref.Namespace, template.Labels, template.Annotations, &template.Spec
	w.Distinct = slices.ContainsFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })

	common := object.WorkloadOf(v)
	w.PerNode = common.PerNode
	w.Paused = common.Strategy.Paused
	if common.Scalable() {
		w.Replicas = replicas(common.Replicas())
		w.Selector = common.Selector
	}

	// Each controller adds labels, names or tolerations of its own to the pods.
	switch v := v.(type) {
	case *appsv1.Deployment:
		w.addTemplateHash()
	case *corev1.ReplicationController:
		if len(v.Spec.Selector) == 0 {
			w.Selector.MatchLabels = template.Labels
		}
	case *appsv1.StatefulSet:
		w.readStatefulSet(&v.Spec)
	case *appsv1.DaemonSet:
		w.readDaemonSet(v)
	case *batchv1.Job:
		w.readJob(v)
	case *batchv1.CronJob:
		w.readCronJob(&v.Spec)
	}
	return w
}

// Pod returns the pod with this index as its controller would send it to the
// API server, less the owner reference and a DaemonSet's tie to one node.
// It shares maps and slices with the template and with the other pods.
func (w *Workload) Pod(index int) corev1.Pod {
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: w.PodName(index), Labels: w.labels, Annotations: w.annotations},
		Spec:       *w.spec,
	}
	switch {
	case w.StableNames:
		w.setIdentity(&pod, index)
	case w.indexed:
		completion := strconv.Itoa(index)
		pod.Labels = withLabels(pod.Labels, map[string]string{batchv1.JobCompletionIndexAnnotation: completion})
		pod.Spec.Hostname = w.name + "-" + completion
	}
	return pod
}

// Child gives the ReplicaSet or Job through which a Deployment or a CronJob makes its pods, with only a name. It is nil for other kinds.
func (w *Workload) Child() object.Value {
	switch w.Source.(type) {
	case *appsv1.Deployment:
		return &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: w.name}}
	case *batchv1.CronJob:
		return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: w.name}}
	}
	return nil
}

// addTemplateHash gives the name, labels and selector of a Deployment's ReplicaSet.
func (w *Workload) addTemplateHash() {
	w.name += "-" + w.Revision

	hash := map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: w.Revision}
	w.labels = withLabels(w.labels, hash)
	selector := ptr.Deref(w.Selector, metav1.LabelSelector{})
	selector.MatchLabels = withLabels(selector.MatchLabels, hash)
	w.Selector = &selector
}

// replicas reads a count that defaults to 1. A negative one, which the API
// server refuses, makes no pods.
func replicas(stated *int32) int32 { return max(0, ptr.Deref(stated, 1)) }

// withLabels returns a copy of labels in which added wins.
func withLabels(labels, added map[string]string) map[string]string {
	all := make(map[string]string, len(labels)+len(added))
	maps.Copy(all, labels)
	maps.Copy(all, added)
	return all
}
