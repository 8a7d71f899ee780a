package cluster

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/finding"
	"stowage/internal/kube/object"
	"stowage/internal/platform/lint"
	"stowage/internal/sim/workload"
)

func (c *Cluster) report(f finding.Finding) { push(c, &c.findings, f) }

func (c *Cluster) reportRefusal(o object.Object, message string) {
	c.report(finding.Finding{
		Rule: finding.InvalidObject, Severity: finding.Error, Object: o.Known(), Origin: o.Origin, Message: message,
		Fix: "correct it; the API server would refuse it, so this plan leaves it out",
	})
}

func (c *Cluster) reportPruned(o object.Object, field string) {
	c.report(finding.Finding{
		Rule: finding.UnknownField, Severity: finding.Warning, Object: o.Known(), Origin: o.Origin,
		Message: fmt.Sprintf("field %q is ignored: Kubernetes %s lacks it, or has its feature gate off", field, c.options.Release),
		Fix:     "remove it, or give the release that the cluster runs with --kube-version",
	})
}

// reportRepeat warns of a second definition. Dumps overlap, so one live object may come twice.
func (c *Cluster) reportRepeat(o, first object.Object) {
	if o.Live() && o.Value.GetUID() == first.Value.GetUID() {
		return
	}
	effect := "this one is applied over it"
	if o.Live() {
		effect = "this one is left out"
	}
	c.report(finding.Finding{
		Rule: finding.DuplicateObject, Severity: finding.Warning, Object: o.Ref(), Origin: o.Origin,
		Message: fmt.Sprintf("%s is also defined at %s, and %s", o.Ref(), first.Origin, effect),
		Fix:     "remove one of the two, or rename it",
	})
}

// reportUncompared says that a manifest was applied over a snapshot's workload, of
// whose template only a part is known, and that nothing in that part differs.
func (c *Cluster) reportUncompared(e *entry) {
	if _, rolls := workload.PaceOf(e.Value, 1); rolls {
		c.report(finding.Finding{
			Rule: finding.UnrehearsedRollout, Severity: finding.Note, Object: e.ref, Origin: e.Origin,
			Message: "its images, labels and placement are those in the snapshot, so no rollout is rehearsed; " +
				"env, args and annotations are not compared",
			Fix: "to compare the whole template, give a dump or --live in place of the snapshot",
		})
	}
}

// lints is false during Watch and with a Recycler, where nobody reads the findings about new pods.
func (c *Cluster) lints() bool { return !c.watch.on && c.options.Recycler == nil }

// lintPod gives the findings about an admitted pod, on behalf of ref.
func (c *Cluster) lintPod(ref object.Ref, pod *corev1.Pod, t *Template, ctl *controller) []finding.Finding {
	findings := lint.Pod(ref, t.Origin, pod)
	// What runs already has been granted its constraint.
	if asks := c.api.BeyondDefaultSCC(pod); asks != "" && !ctl.isSystem() && ctl.liveSibling() == nil {
		findings = append(findings, finding.Finding{
			Rule: finding.AdmissionPolicy, Severity: finding.Warning, Object: ref, Origin: t.Origin,
			Message: "OpenShift refuses its pods unless they may use another SecurityContextConstraint than restricted-v2: " + asks,
			Fix:     "take that out, or grant one with `oc adm policy add-scc-to-user` and ignore admission-policy for it",
		})
	}
	// On Autopilot, nobody labels nodes.
	if !c.options.Provisioning.IsAutopilot() &&
		(len(pod.Spec.NodeSelector) > 0 || pod.Spec.Affinity != nil && pod.Spec.Affinity.NodeAffinity != nil) {
		if c.nodeLabels == nil {
			// This need not be journalled: undoing a change to a node restores the earlier index.
			c.nodeLabels = lint.IndexNodeLabels(slices.Collect(c.Objects("Node")))
		}
		findings = append(findings, c.nodeLabels.Pod(ref, t.Origin, pod)...)
	}
	return findings
}

// Findings gives what has been noticed so far, and what is amiss in the cluster as it stands.
func (c *Cluster) Findings() []finding.Finding {
	findings := slices.Clone(c.findings)
	for _, e := range c.order {
		ctl := c.controllers[e.ref]
		if e.deleted || ctl == nil {
			continue
		}
		findings = append(findings, ctl.findings...)
		w := ctl.workload
		if w != nil && w.Paused && !ctl.asRead && (len(ctl.pods) == 0 || ctl.rolling) {
			findings = append(findings, finding.Finding{
				Rule: finding.UnrehearsedRollout, Severity: finding.Warning, Object: e.ref, Origin: e.Origin,
				Message: "it is paused, so it makes no pods from this template", Fix: "remove spec.paused to see where they would land",
			})
		}
		if manager := workload.ForeignManager(e.Value); manager != "" && !e.Live() {
			findings = append(findings, finding.Finding{
				Rule: finding.LeftOut, Severity: finding.Warning, Gap: finding.NoPodRule, Object: e.ref, Origin: e.Origin,
				Message: fmt.Sprintf("it is managed by %s, so the Job controller makes no pods for it", manager),
				Fix:     "remove managedBy to see where its pods would land, or ignore left-out for it if they run elsewhere",
			})
		}
		if blocker, count := ctl.heldBack(); blocker != nil && count > 0 {
			findings = append(findings, finding.Finding{
				Rule: finding.OrderedStart, Severity: finding.Warning, Object: e.ref, Origin: e.Origin,
				Message: fmt.Sprintf("its pods start in order, so %d of its %d are not created until %s is ready", count, ctl.replicas, blocker.Name),
			})
		}
	}
	nodes := slices.Collect(c.Objects("Node"))
	return slices.Concat(findings, lint.Nodes(nodes), c.nodesWithoutPodCapacity(), c.unmountable(), c.missingNodes(), c.partialDumpFindings(),
		c.podGaps(false), c.queuedInVain(), c.injectionNotes(), c.gkeFindings())
}

// nodesWithoutPodCapacity finds the nodes that can take no pod because they do not say how many they can.
func (c *Cluster) nodesWithoutPodCapacity() []finding.Finding {
	var findings []finding.Finding
	for n := range c.Nodes() {
		if _, stated := n.Object().Status.Allocatable[corev1.ResourcePods]; !stated {
			findings = append(findings, finding.Finding{
				Rule: finding.NoCapacity, Severity: finding.Warning, Object: n.entry.ref, Origin: n.Origin(),
				Message: "status.allocatable has no pods, so no pod fits on this node",
				Fix:     "state cpu, memory and pods under status.allocatable",
			})
		}
	}
	return findings
}

func (c *Cluster) missingNodes() []finding.Finding {
	var first []*Pod
	count := map[string]int{}
	for _, p := range c.pods {
		if p.Status == Running && p.node == nil {
			count[p.NodeName]++
			if count[p.NodeName] == 1 {
				first = append(first, p)
			}
		}
	}
	var findings []finding.Finding
	for _, p := range first {
		pods := "pod " + p.Name + " runs"
		if others := count[p.NodeName] - 1; others > 0 {
			pods = fmt.Sprintf("pod %s and %d more run", p.Name, others)
		}
		findings = append(findings, finding.Finding{
			Rule: finding.MissingNode, Severity: finding.Warning, Object: object.Ref{Kind: "Node", Name: p.NodeName}, Origin: p.Template.Origin,
			Message: pods + " on this node, which the input lacks; nothing is placed there, and affinity and spreading do not see its pods",
			Fix:     "add the output of `kubectl get nodes -o yaml` to the input",
		})
	}
	return findings
}
