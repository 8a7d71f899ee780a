package report

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"stowage"
)

func (p *page) plan(plan *stowage.Plan) {
	p.verdict(plan)
	p.nodes(plan.Nodes)
	if p.wide {
		p.pods(plan.Pods)
	}
	p.steps(plan.Steps)
	p.stuck(plan.Pods)
	p.preemptions(plan.Pods)
	p.orders(plan.Orders)
	p.findings(plan.Findings)
}

func (p *page) verdict(plan *stowage.Plan) {
	s := plan.Summary
	failed, estimated := 0, 0
	for i := range plan.Pods {
		pod := &plan.Pods[i]
		if pod.Status == stowage.Failed && !pod.Finished {
			failed++
		}
		if pod.Estimated {
			estimated++
		}
	}
	errors := 0
	for _, f := range plan.Findings {
		if f.Severity == stowage.SeverityError {
			errors++
		}
	}

	parts := []string{count(s.Running, "pod") + " running on " + count(s.Nodes, "node")}
	for _, other := range []struct {
		n    int
		word string
	}{
		{s.Pending, "pending"},
		{s.Rejected, "rejected"},
		{failed, "failed"},
		{s.Preempted, "preempted"},
		{s.Gated, "gated"},
		{s.Succeeded + s.Failed - failed, "already finished"},
		{estimated, "estimated"},
	} {
		if other.n > 0 {
			parts = append(parts, number(other.n)+" "+other.word)
		}
	}
	if errors > 0 {
		parts = append(parts, count(errors, "error")+" in the input")
	}

	mark, answer := good.of("✓ "), "Fits"
	if !plan.Fits() {
		mark, answer = bad.of("✗ "), "Does not fit"
	}
	if plan.Orders != nil && plan.Orders.Verdict == stowage.DependsOnOrder {
		answer = "Depends on order"
	}
	if len(plan.Steps) > 0 {
		answer += " after " + count(len(plan.Steps), "step")
	}
	text := []span{strong.of(answer + ": ")}
	for i, part := range parts {
		if i > 0 {
			text = append(text, plain.of(", "))
		}
		text = append(text, plain.whole(part))
	}
	p.wrap(0, mark, append(text, plain.of("."))...)
}

func (p *page) pods(pods []stowage.Pod) {
	if len(pods) == 0 {
		return
	}
	p.newline()
	p.grid(0, grid{
		columns: []column{
			{title: "NAMESPACE"}, {title: "POD"}, {title: "STATUS"}, {title: "NODE"},
			{title: "CPU", right: true}, {title: "MEMORY", right: true}, {title: "PRIORITY", right: true},
		},
		rows: len(pods),
		row: func(i int) []cell {
			pod := &pods[i]
			return []cell{
				{plain.of(pod.Namespace)},
				{plain.of(pod.Name), faint.of(estimateMark(pod))},
				{statusTone(pod.Status).of(string(pod.Status))},
				{plain.of(pod.Node)},
				{plain.of(quantity(pod.Requests, corev1.ResourceCPU))},
				{plain.of(quantity(pod.Requests, corev1.ResourceMemory))},
				{plain.of(strconv.Itoa(int(pod.Priority)))},
			}
		},
	})
}

func estimateMark(pod *stowage.Pod) string {
	if pod.Estimated {
		return " (estimated)"
	}
	return ""
}

func statusTone(status stowage.Status) tone {
	switch status {
	case stowage.Running:
		return good
	case stowage.Pending, stowage.Rejected, stowage.Failed:
		return bad
	case stowage.Gated, stowage.Preempted:
		return doubtful
	default:
		return plain
	}
}

// workload is what pods are folded by: their owner, or the pod itself if it has none.
type workload struct {
	namespace, kind, name string
}

func workloadOf(namespace, owner, pod string) workload {
	if owner == "" {
		return workload{namespace, "Pod", pod}
	}
	kind, name, _ := strings.Cut(owner, "/")
	return workload{namespace, kind, name}
}

func ownerOf(pod *stowage.Pod) workload { return workloadOf(pod.Namespace, pod.Owner, pod.Name) }

// String gives the form that explain accepts, such as "shop/Deployment/web".
func (w workload) String() string { return fmt.Sprintf("%s/%s/%s", w.namespace, w.kind, w.name) }

func podsWhere(pods []stowage.Pod, keep func(*stowage.Pod) bool) []*stowage.Pod {
	var kept []*stowage.Pod
	for i := range pods {
		if keep(&pods[i]) {
			kept = append(kept, &pods[i])
		}
	}
	return kept
}
