//go:build e2e

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"stowage"
	"stowage/internal/kube/object"
	"stowage/internal/kube/release"
	"stowage/internal/report"
	"stowage/internal/result"
	"stowage/internal/sim/cluster"
	"stowage/internal/sim/scheduler"
)

// runs is how often each program is timed. The median counts.
const runs = 5

type measurement struct {
	elapsed, floor time.Duration
	peakMiB        int
	summary        result.Summary
}

// measure times the whole process, from reading the input to the last byte of JSON.
func measure(ctx context.Context, binary, input string, objects []object.Object, flags ...string) (measurement, error) {
	var m measurement
	output := input + ".plan"
	defer os.Remove(output)
	self, err := os.Executable()
	if err != nil {
		return m, err
	}
	command := append([]string{binary, "plan", input, "-o", "json"}, flags...)
	if m.elapsed, m.peakMiB, err = timeProcess(ctx, output, command...); err != nil {
		return m, err
	}

	text, err := os.ReadFile(output)
	if err != nil {
		return m, err
	}
	var plan stowage.Plan
	if err := json.Unmarshal(text, &plan); err != nil {
		return m, fmt.Errorf("the plan is not JSON: %w", err)
	}
	if err := checkWork(&plan, objects); err != nil {
		return m, err
	}
	m.summary = plan.Summary

	read, err := median(func() error { return exec.CommandContext(ctx, self, "-read", input).Run() })
	if err != nil {
		return m, err
	}
	// The plan as stowage holds it is quicker to write than one decoded from JSON.
	loaded, err := stowage.Load(ctx, stowage.Input{Paths: []string{input}})
	if err != nil {
		return m, err
	}
	held := loaded.Plan()
	write, err := median(func() error {
		file, err := os.Create(output)
		if err != nil {
			return err
		}
		return errors.Join(report.Plan(file, held, report.Options{Format: report.JSON}), file.Close())
	})
	m.floor = read + write
	return m, err
}

// timeProcess runs a command with its output in a file, and gives its median time and its peak memory.
func timeProcess(ctx context.Context, output string, command ...string) (elapsed time.Duration, peakMiB int, err error) {
	elapsed, err = medianOf(func() (time.Duration, error) {
		spent, err := runOnce(ctx, output, command...)
		peakMiB = max(peakMiB, spent.peakMiB)
		return spent.elapsed, err
	})
	return elapsed, peakMiB, err
}

func median(run func() error) (time.Duration, error) {
	return medianOf(func() (time.Duration, error) {
		start := time.Now()
		err := run()
		return time.Since(start), err
	})
}

func medianOf(timed func() (time.Duration, error)) (time.Duration, error) {
	var times []time.Duration
	for range runs {
		runtime.GC()
		elapsed, err := timed()
		if err != nil {
			return 0, err
		}
		times = append(times, elapsed)
	}
	slices.Sort(times)
	return times[runs/2], nil
}

// checkWork makes sure that the plan accounts for every pod and claim, and overfills no node.
func checkWork(plan *stowage.Plan, objects []object.Object) error {
	var wanted, claimed, held int
	for _, o := range objects {
		switch v := o.Value.(type) {
		case *corev1.Pod:
			wanted++
		case *appsv1.Deployment:
			wanted += int(*v.Spec.Replicas)
			claimed += int(*v.Spec.Replicas) * len(v.Spec.Template.Spec.ResourceClaims)
		}
	}
	if len(plan.Pods) != wanted {
		return fmt.Errorf("the plan has %d pods, want %d", len(plan.Pods), wanted)
	}
	free := map[string]corev1.ResourceList{}
	for _, n := range plan.Nodes {
		free[n.Name] = n.Allocatable.DeepCopy()
		for _, d := range n.Devices {
			held += d.Held
		}
	}
	if held != claimed {
		return fmt.Errorf("the plan holds %d devices, want %d", held, claimed)
	}
	for _, p := range plan.Pods {
		switch p.Status {
		case stowage.Running:
			for name, request := range p.Requests {
				left := free[p.Node][name]
				left.Sub(request)
				if left.Sign() < 0 {
					return fmt.Errorf("pod %s overfills the %s of node %q", p.Name, name, p.Node)
				}
				free[p.Node][name] = left
			}
		case stowage.Pending, stowage.Preempted:
			if p.Message == "" {
				return fmt.Errorf("pod %s is %s for no reason", p.Name, p.Status)
			}
		default:
			return fmt.Errorf("pod %s is %s: %s", p.Name, p.Status, p.Message)
		}
	}
	return nil
}

// timePreemptions times the new pods alone, on a cluster that has the live ones
// already. That is the part that kube-scheduler's own figure counts.
func timePreemptions(ctx context.Context, objects []object.Object) (time.Duration, error) {
	var before, arrivals []object.Object
	for _, o := range objects {
		if _, isPod := o.Value.(*corev1.Pod); isPod && !o.Live() {
			arrivals = append(arrivals, o)
		} else {
			before = append(before, o)
		}
	}
	c, err := cluster.New(ctx, before, cluster.Options{Release: release.Newest, Profiles: []*scheduler.Profile{scheduler.DefaultProfile()}})
	if err != nil {
		return 0, err
	}
	runtime.GC()
	start := time.Now()
	if _, err := c.Apply(arrivals); err != nil {
		return 0, err
	}
	err = c.Settle(ctx)
	return time.Since(start), err
}
