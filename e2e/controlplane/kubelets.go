//go:build e2e

package controlplane

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
)

// StartKubelets stands in for every node's kubelet until stop or Stop is called.
// A bound pod that is still Pending becomes Running and Ready, and one that is
// being deleted goes at once.
func (c *ControlPlane) StartKubelets() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	tend := func(object any) {
		if pod, ok := object.(*corev1.Pod); ok {
			// After a conflict the pod's newer version is on its way here.
			_ = retry.OnError(retry.DefaultBackoff, func(err error) bool {
				return ctx.Err() == nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err)
			}, func() error { return c.tend(ctx, pod) })
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(c.Client.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, fields.OneTermNotEqualSelector("spec.nodeName", "")),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: tend, UpdateFunc: func(_, object any) { tend(object) }},
	})
	done := make(chan struct{})
	go func() {
		defer close(done)
		informer.RunWithContext(ctx)
	}()
	stop = func() {
		cancel()
		<-done
	}
	c.onStop(stop)
	return stop
}

func (c *ControlPlane) tend(ctx context.Context, pod *corev1.Pod) error {
	pods := c.Client.CoreV1().Pods(pod.Namespace)
	if pod.DeletionTimestamp != nil {
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
	}
	if pod.Status.Phase != corev1.PodPending {
		return nil
	}
	pod = pod.DeepCopy()
	MarkReady(pod, time.Now())
	_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// MarkReady gives a pod the status of one that started at the given time and is Ready.
func MarkReady(pod *corev1.Pod, started time.Time) {
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, new(metav1.NewTime(started))
	pod.Status.Conditions = append(
		slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady }),
		corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(started)},
	)
}
