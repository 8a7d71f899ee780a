//go:build e2e

package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"stowage/e2e/controlplane"
	"stowage/internal/object"
)

// backlog is more pods than kube-scheduler places in a window of some minutes.
// Making more would only slow the set-up.
const backlog = 30_000

// rival is what kube-scheduler got done.
type rival struct {
	// decided counts the pods placed, or in a full cluster the preemptions.
	decided int
	// spent is the sum of scheduler_scheduling_algorithm_duration_seconds, which
	// leaves out the API server, binding and all waiting.
	spent time.Duration
}

// race gives kube-scheduler the same cluster, until it is done or the window ends.
func race(ctx context.Context, objects []object.Object, window time.Duration, preempting bool) (rival, error) {
	plane, err := controlplane.Start(ctx)
	if err != nil {
		return rival{}, err
	}
	defer plane.Stop()
	waiting, err := populate(ctx, plane.Client, objects)
	if err != nil {
		return rival{}, err
	}
	scheduler, err := plane.StartScheduler(ctx, controlplane.Scheduler{})
	if err != nil {
		return rival{}, err
	}

	var r rival
	tick, deadline := time.NewTicker(time.Second), time.Now().Add(window)
	defer tick.Stop()
	for r.decided < waiting && time.Now().Before(deadline) {
		<-tick.C
		metrics, err := scheduler.Metrics(ctx)
		if err != nil {
			return rival{}, err
		}
		spent, err := metrics.Sum("scheduler_scheduling_algorithm_duration_seconds_sum")
		if err != nil {
			return rival{}, err
		}
		// Nothing removes the victims here, so each turn of an urgent pod is one search for them.
		decided, err := metrics.Sum("scheduler_scheduling_algorithm_duration_seconds_count")
		if err != nil {
			return rival{}, err
		}
		if !preempting {
			// The series appears with the first pod bound.
			decided, _ = metrics.Sum("scheduler_schedule_attempts_total", `result="scheduled"`)
		}
		r = rival{int(decided), time.Duration(spent * float64(time.Second))}
	}
	if r.decided == 0 {
		return r, fmt.Errorf("kube-scheduler decided nothing in %s", window)
	}
	return r, nil
}

// populate creates the objects, and gives the number of pods that wait for a
// node. It makes each Deployment's ReplicaSet and pods itself, so that no
// controller competes with the scheduler for the processor.
func populate(ctx context.Context, client kubernetes.Interface, objects []object.Object) (waiting int, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	var options metav1.CreateOptions
	createPod := func(pod *corev1.Pod) {
		if pod.Spec.NodeName == "" {
			if waiting == backlog {
				return
			}
			waiting++
		}
		group.Go(func() error {
			_, err := client.CoreV1().Pods(pod.Namespace).Create(ctx, pod, options)
			return err
		})
	}
	for _, o := range objects {
		switch v := o.Value.(type) {
		case *corev1.Node:
			group.Go(func() error {
				_, err := client.CoreV1().Nodes().Create(ctx, v, options)
				return err
			})
		case *schedulingv1.PriorityClass:
			_, err = client.SchedulingV1().PriorityClasses().Create(ctx, v, options)
		case *corev1.Pod:
			pod := *v
			pod.UID = ""
			createPod(&pod)
		case *appsv1.Deployment:
			if waiting == backlog {
				break
			}
			set := &appsv1.ReplicaSet{ObjectMeta: v.ObjectMeta, Spec: appsv1.ReplicaSetSpec{Replicas: v.Spec.Replicas, Selector: v.Spec.Selector, Template: v.Spec.Template}}
			if set, err = client.AppsV1().ReplicaSets(v.Namespace).Create(ctx, set, options); err != nil {
				break
			}
			for i := range *v.Spec.Replicas {
				pod := &corev1.Pod{ObjectMeta: v.Spec.Template.ObjectMeta, Spec: v.Spec.Template.Spec}
				pod.Namespace, pod.Name = v.Namespace, fmt.Sprintf("%s-%d", v.Name, i)
				pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
				createPod(pod)
			}
		}
		if err != nil {
			break
		}
	}
	if failure := group.Wait(); failure != nil {
		return 0, failure
	}
	return waiting, err
}
