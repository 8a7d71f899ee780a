package cluster

import (
	"context"
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/finding"
	"stowage/internal/kube/object"
	"stowage/internal/sim/admission"
	"stowage/internal/sim/operator"
	"stowage/internal/sim/step"
)

// admissionResult is what became of a new pod on its way into the API server, quota aside.
type admissionResult struct {
	refusal    *cause.Refusal
	injections []operator.Injection
	// steering is what the autoscaler's webhook would have it select.
	steering map[string]string
}

// admit takes a new pod through the sidecar webhooks and the API server. The
// server runs its own plugins again after a webhook's change, so injecting first
// comes to the same. ctl is the controller that makes the pod, or nil.
func (c *Cluster) admit(pod *corev1.Pod, ctl *controller) admissionResult {
	written := pod.Spec
	injections, err := c.injector.Inject(pod, ctl.liveSibling())
	if err != nil {
		return admissionResult{refusal: admission.Denied(err)}
	}
	result := admissionResult{injections: injections}
	if ctl == nil || ctl.ref.Kind != "DaemonSet" {
		result.steering = c.steering(pod.Namespace, pod.Labels)
	}
	if result.steering != nil && pod.Spec.NodeName == "" {
		pod.Spec.NodeSelector = mergedLabels(result.steering, pod.Spec.NodeSelector)
	}
	if c.api.EnforcesSecurity(pod.Namespace) {
		markUnknownSecurity(pod, &written, ctl)
	}
	if _, result.refusal = c.review(pod, ctl); result.refusal != nil {
		return result
	}
	if refusal := c.api.CheckSystemClass(pod); refusal != nil && !c.mayHaveUnseenQuota(pod, ctl) {
		result.refusal = refusal
	}
	return result
}

// liveSibling gives the newest of the pods that the input shows, or nil.
func (ctl *controller) liveSibling() *corev1.Pod {
	if ctl == nil || ctl.newestLive == nil {
		return nil
	}
	return ctl.newestLive.Template.source
}

// injectionNotes gives one finding for each namespace and way of injecting.
func (c *Cluster) injectionNotes() []finding.Finding {
	type group struct {
		namespace string
		injection operator.Injection
	}
	var groups []group
	pods := map[group][]*Pod{}
	for p := range c.Pods() {
		for _, injection := range p.Template.injections {
			g := group{p.Namespace(), injection}
			pods[g] = append(pods[g], p)
			if len(pods[g]) == 1 {
				groups = append(groups, g)
			}
		}
	}
	var findings []finding.Finding
	for _, g := range groups {
		which := "1 new pod"
		if n := len(pods[g]); n > 1 {
			which = fmt.Sprintf("%d new pods", n)
		}
		findings = append(findings, finding.Finding{
			Rule: finding.InjectedSidecar, Severity: finding.Note, Object: object.Ref{Kind: "Namespace", Name: g.namespace},
			Origin: pods[g][0].Template.Origin, Message: g.injection.Describe(which),
		})
	}
	return findings
}

// isOperatorAutoscaler reports whether v is an autoscaler that stands for an operator.
// Unlike Kubernetes' own, it may go down to 0, so the API server does not check it.
func isOperatorAutoscaler(v object.Value) bool {
	_, isAutoscaler := v.(*autoscalingv2.HorizontalPodAutoscaler)
	return isAutoscaler && object.Made(v)
}

// Workload names the object that makes the pod, or is nil. It is Template.Owner,
// unless a rule made it for the custom resource that Template.Owner names.
func (p *Pod) Workload() *object.Ref {
	ctl := p.controller
	if ctl != nil && ctl.entry != nil && object.Made(ctl.entry.Value) {
		return &ctl.ref
	}
	return p.Template.Owner
}

// BudgetFix is [operator.Rules.BudgetFix] for a budget of the cluster.
func (c *Cluster) BudgetFix(budget object.Ref) (owner object.Ref, setting string, ok bool) {
	o, found := c.Object(budget)
	if !found || c.options.Rules == nil {
		return object.Ref{}, "", false
	}
	return c.options.Rules.BudgetFix(o.Value)
}

func (c *Cluster) operate(ctx context.Context, s step.Operated, files []object.Object, namespace string) ([]string, error) {
	earlier := c.injector.SetCustoms(s.Customs)
	c.onUndo(func() { c.injector.SetCustoms(earlier) })
	// They decide which sidecars later pods get.
	c.changePolicies(nil)
	for _, ref := range s.Remove {
		if c.entries[ref] != nil {
			c.Delete(ref)
		} else if ctl := c.controllers[ref]; ctl != nil {
			c.stop(ctl)
		}
	}
	lines, err := c.perform(ctx, s.Step, files, namespace)
	if err == nil {
		_, err = c.Apply(s.Apply)
	}
	return append(lines, s.Objects...), err
}
