package workload

import (
	"cmp"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"stowage/internal/kube/object"
)

// The API server still sets these beside their batch.kubernetes.io forms.
const (
	legacyJobNameLabel       = "job-name"
	legacyControllerUIDLabel = "controller-uid"
)

func (w *Workload) readJob(job *batchv1.Job) {
	var status batchv1.JobStatus
	if job.UID != "" { // creating an object discards its status
		status = job.Status
	}
	w.Replicas = activePods(&job.Spec, &status)
	if ptr.Deref(job.Spec.Suspend, false) {
		w.Replicas, w.Suspended = 0, w.Replicas
	}
	w.indexed = ptr.Deref(job.Spec.CompletionMode, batchv1.NonIndexedCompletion) == batchv1.IndexedCompletion
	w.Distinct = w.Distinct || w.indexed
	if ptr.Deref(job.Spec.ManualSelector, false) {
		return
	}

	uid := cmp.Or(string(job.UID), fmt.Sprintf("%08x-0000-4000-8000-%012x", w.seed>>32, w.seed&0xffffffff))
	w.labels = withLabels(map[string]string{
		batchv1.JobNameLabel:       w.name,
		legacyJobNameLabel:         w.name,
		batchv1.ControllerUidLabel: uid,
		legacyControllerUIDLabel:   uid,
	}, w.labels)
}

// readCronJob reads one run.
func (w *Workload) readCronJob(spec *batchv1.CronJobSpec) {
	// A run is named after its minute since 1970. There is no clock here, but
	// the name must have the real length, since it becomes a label value.
	w.name += "-00000001"
	w.readJob(&batchv1.Job{Spec: spec.JobTemplate.Spec})
	if ptr.Deref(spec.Suspend, false) {
		w.Replicas, w.Suspended = 0, 0
	}
}

func activePods(spec *batchv1.JobSpec, status *batchv1.JobStatus) int32 {
	if slices.ContainsFunc(status.Conditions, endsJob) {
		return 0
	}
	if foreignManager(spec) != "" {
		return status.Active
	}
	parallelism := replicas(spec.Parallelism)
	switch {
	case spec.Completions != nil:
		return max(0, min(parallelism, *spec.Completions-status.Succeeded))
	case status.Succeeded > 0:
		// In a work queue one success means that the queue is empty: the
		// other pods finish, and no new one starts.
		return min(parallelism, status.Active)
	}
	return parallelism
}

// ForeignManager names the controller that runs a Job, or a CronJob's Jobs, in place of Kubernetes' own. It is empty for all else.
func ForeignManager(v object.Value) string {
	if job := object.WorkloadOf(v).Job; job != nil {
		return foreignManager(job)
	}
	return ""
}

func foreignManager(spec *batchv1.JobSpec) string {
	if spec.ManagedBy == nil || *spec.ManagedBy == batchv1.JobControllerName {
		return ""
	}
	return *spec.ManagedBy
}

func endsJob(c batchv1.JobCondition) bool {
	ends := c.Type == batchv1.JobComplete || c.Type == batchv1.JobSuccessCriteriaMet ||
		c.Type == batchv1.JobFailed || c.Type == batchv1.JobFailureTarget
	return ends && c.Status == corev1.ConditionTrue
}

// FailuresAllowed gives the number of pods that a Job may still lose to disruptions
// before it fails. It reports false for other kinds, and for a Job with no such limit.
func FailuresAllowed(v object.Value) (int32, bool) {
	const defaultBackoffLimit = 6
	w := object.WorkloadOf(v)
	if w.Job == nil {
		return 0, false
	}
	switch object.OnDisruption(w.Job.PodFailurePolicy) {
	case batchv1.PodFailurePolicyActionIgnore:
		return 0, false
	case batchv1.PodFailurePolicyActionFailJob:
		return 0, true
	default:
		return ptr.Deref(w.Job.BackoffLimit, defaultBackoffLimit) - w.Status.Failed, w.Job.BackoffLimitPerIndex == nil
	}
}

// WaitsForTermination reports whether a Job replaces a deleted pod only once it has ended.
func WaitsForTermination(v object.Value) bool {
	job := object.WorkloadOf(v).Job
	return job != nil && (job.PodFailurePolicy != nil || ptr.Deref(job.PodReplacementPolicy, "") == batchv1.Failed)
}
