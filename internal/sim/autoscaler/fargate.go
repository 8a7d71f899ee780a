package autoscaler

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/object"
	"stowage/internal/platform/eks"
	"stowage/internal/platform/fleet"
	"stowage/internal/sim/autoscaler/nodeclaim"
	"stowage/internal/sim/cluster"
	"stowage/internal/sim/scheduler"
)

const byFargate = "Fargate"

// profile is a Fargate profile.
type profile struct {
	*fleet.Provisioner
	// allocatable has that of each shape.
	allocatable func() []corev1.ResourceList
}

func newProfile(p *fleet.Provisioner) *profile {
	return &profile{p, sync.OnceValue(func() (all []corev1.ResourceList) {
		for _, shape := range p.Shapes() {
			all = append(all, shape.Allocatable())
		}
		return all
	})}
}

// Steering keeps a pod that a Fargate profile claims off every other node.
func (a *Autoscaler) Steering(namespace string, labels map[string]string) map[string]string {
	if a.profileFor(namespace, labels) == nil {
		return nil
	}
	return map[string]string{eks.ComputeTypeLabel: "fargate"}
}

func (a *Autoscaler) profileOf(class *scheduler.Class) *profile {
	return a.profileFor(class.Namespace(), class.Labels())
}

func (a *Autoscaler) profileFor(namespace string, labels map[string]string) *profile {
	for _, pr := range a.fargate {
		if slices.ContainsFunc(pr.FargateSelectors, func(s fleet.PodSelector) bool { return selects(s, namespace, labels) }) {
			return pr
		}
	}
	return nil
}

func selects(s fleet.PodSelector, namespace string, labels map[string]string) bool {
	for wantKey, wantValue := range s.Labels {
		found := false
		for key, value := range labels {
			found = found || globMatch(wantKey, key) && globMatch(wantValue, value)
		}
		if !found {
			return false
		}
	}
	return globMatch(s.Namespace, namespace)
}

// globMatch is path.Match, except that * also matches the slash in a label's key.
func globMatch(pattern, text string) bool {
	matches, _ := path.Match(strings.ReplaceAll(pattern, "/", " "), strings.ReplaceAll(text, "/", " "))
	return matches
}

// startFargate gives each claimed pod a node of its own, and removes those whose pod has gone.
func (a *Autoscaler) startFargate(ctx context.Context, c *cluster.Cluster) (bool, error) {
	if len(a.fargate) == 0 {
		return false, nil
	}
	changed := false
	for _, n := range slices.Collect(c.Nodes()) {
		if n.Object().Annotations[fleet.AddedAnnotation] == byFargate && c.Idle(n) {
			c.Delete(object.Ref{Kind: "Node", Name: n.Object().Name})
			changed = true
		}
	}
	next := nameIndexes{}
	for _, p := range c.Unplaced() {
		pr := a.profileOf(p.Template.Class)
		if pr == nil || c.NodeCount() >= object.MaxNodes {
			continue
		}
		if o, whyNot := pr.fargateNode(c, p, next[pr.Name]); whyNot == "" {
			c.Bind(p, o.add(c, next))
			next[pr.Name]++
			changed = true
		}
	}
	if !changed {
		return false, nil
	}
	return true, c.Settle(ctx)
}

// fargateNode gives the smallest node that holds the pod, or says why there is none. turn picks the zone, round robin.
func (pr *profile) fargateNode(c *cluster.Cluster, p *cluster.Pod, turn int) (o newNode, whyNot string) {
	if whyNot := unsupported(c, p); whyNot != "" {
		return newNode{}, whyNot
	}
	zones := pr.Zones
	if len(zones) == 0 {
		zones = []string{""}
	}
	if zones = launchableZones(c, pr.Name, zones); len(zones) == 0 {
		return newNode{}, noZoneLeft
	}
	shape, whyNot := pr.smallest(c.Requests(p))
	if shape == nil {
		return newNode{}, whyNot
	}
	// Fargate's scheduler ignores affinity, but its kubelet checks it.
	whyNot = "the pod's node affinity has no terms"
	for _, term := range termsOf(p.Template.Class) {
		allowed := slices.Clone(zones)
		for _, r := range term {
			// A pod cannot know the name of a future node, so "?" stands for a name that it does not list.
			allowed = slices.DeleteFunc(allowed, func(zone string) bool { return !r.MatchesLabels(shape.Node("?", pr.Name, zone).Labels) })
			if len(allowed) == 0 {
				whyNot = "its nodes do not have " + nodeclaim.RequirementOf(r).String()
				break
			}
		}
		if len(allowed) > 0 {
			return provisionedNode(byFargate, pr.Provisioner, shape, allowed[turn%len(allowed)], nil), ""
		}
	}
	return newNode{}, whyNot
}

// smallest gives the first shape with room, or says what the largest lacks.
func (pr *profile) smallest(needs []scheduler.Request) (shape *fleet.Shape, whyNot string) {
	var short scheduler.Request
	var room int64
	for i, allocatable := range pr.allocatable() {
		at := slices.IndexFunc(needs, func(need scheduler.Request) bool { return need.Amount > scheduler.Measure(need.Resource, allocatable) })
		if at < 0 {
			return pr.Shapes()[i], ""
		}
		short, room = needs[at], scheduler.Measure(needs[at].Resource, allocatable)
	}
	return nil, tooSmall(short, room)
}

// unsupported names what a pod uses and Fargate lacks.
func unsupported(c *cluster.Cluster, p *cluster.Pod) string {
	spec := p.Source().Spec
	if spec.HostNetwork {
		return "it does not support hostNetwork"
	}
	for _, container := range spec.Containers {
		if slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.HostPort > 0 }) {
			return "it does not support hostPort"
		}
	}
	for _, name := range p.Template.Class.Claims() {
		o, _ := c.Object(object.Ref{Kind: "PersistentVolumeClaim", Namespace: p.Namespace(), Name: name})
		if claim, ok := o.Value.(*corev1.PersistentVolumeClaim); !ok || claim.Spec.VolumeName == "" {
			return "it provisions no volumes, and the claim " + name + " is not bound to an EFS volume"
		}
	}
	return ""
}
