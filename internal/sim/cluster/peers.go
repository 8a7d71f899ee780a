package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/cause"
	"stowage/internal/sim/scheduler"
)

// This file serves Karpenter, which has filters of its own.

// TermPeers gives the pods that one of a class's affinity terms selects.
func (c *Cluster) TermPeers(class *scheduler.Class, t *corev1.PodAffinityTerm) scheduler.Peers {
	return c.sched.TermPeers(class, t)
}

// SpreadPeers gives the pods that one of a class's spread constraints selects.
func (c *Cluster) SpreadPeers(class *scheduler.Class, t *corev1.TopologySpreadConstraint) scheduler.Peers {
	return c.sched.SpreadPeers(class, t)
}

// VolumeTopologies gives, for each of a class's claims, the terms of which a node must meet one.
func (c *Cluster) VolumeTopologies(class *scheduler.Class) [][]corev1.NodeSelectorTerm {
	return c.sched.VolumeTopologies(class)
}

// ClassRequests gives what a pod of the class takes of a node.
func (c *Cluster) ClassRequests(class *scheduler.Class) []scheduler.Request {
	return c.sched.Requests(class)
}

// Request gives one of them.
func (c *Cluster) Request(class *scheduler.Class, name corev1.ResourceName) int64 {
	return c.sched.Request(class, name)
}

// Passing gives the nodes that would take a pod of the class if only some reasons counted, unless the pod is turned away from all.
func (c *Cluster) Passing(class *scheduler.Class, reasons []cause.Reason) ([]*Node, *cause.Rejection) {
	ids, rejection := c.sched.Passing(&scheduler.Pod{Class: class}, reasons)
	var nodes []*Node
	for id := range ids.All() {
		nodes = append(nodes, c.byEngineID[id])
	}
	return nodes, rejection
}

// DaemonSets gives the class of each DaemonSet's next pod.
func (c *Cluster) DaemonSets() []*scheduler.Class {
	var classes []*scheduler.Class
	for _, ctl := range c.daemons {
		if ctl.stopped || ctl.workload == nil {
			continue
		}
		if !c.hasTemplate(ctl) {
			c.admitTemplate(ctl, 0, "")
		}
		classes = append(classes, ctl.template.Class)
	}
	return classes
}

// NodeExtras gives a node's static pods, and the pods of DaemonSets that the input lacks.
func (c *Cluster) NodeExtras(n *Node) []*Pod {
	return slices.DeleteFunc(c.PodsOn(n), func(p *Pod) bool {
		return !p.DaemonOrStatic() || !p.Template.static && p.controller.workload != nil
	})
}
