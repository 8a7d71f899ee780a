package cluster

import (
	"sync"

	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/object"
	"stowage/internal/sim/scheduler"
)

// Recycler spares a new cluster the validating, admitting and compiling that a discarded one has done, which is half of building it.
// Their objects may differ, and of their Options the Seed, Shuffle and Autoscaler. Pods land as they would without it,
// but findings about their templates are not made. It is safe for concurrent use.
type Recycler struct {
	mu    sync.Mutex
	spare []remains
}

// remains is what a cluster leaves to the next.
type remains struct {
	sched *scheduler.Scheduler
	// origin is the era before any policy, which leads to the others.
	origin       *policyEra
	lacksDevices bool
	parsed       map[object.Value]parsedObject
	// pods has the templates of the pods that the input lists.
	pods       map[*corev1.Pod]*Template
	admissions map[object.Ref]admissions
}

// inherit sets a new cluster up with the remains of another, if there are any.
func (c *Cluster) inherit() {
	if r := c.options.Recycler; r != nil {
		r.mu.Lock()
		if last := len(r.spare) - 1; last >= 0 {
			c.inherited, r.spare[last], r.spare = r.spare[last], remains{}, r.spare[:last]
		}
		r.mu.Unlock()
		c.left.parsed = make(map[object.Value]parsedObject, len(c.inherited.parsed))
		c.left.pods = make(map[*corev1.Pod]*Template, len(c.inherited.pods))
	}
	if c.inherited.sched == nil || c.inherited.lacksDevices != c.lacksDevices {
		c.sched, c.policies = scheduler.New(c.options.Release, c.options.Profiles, c.options.Seed), new(policyEra)
	} else {
		c.sched, c.policies = c.inherited.sched.Recycle(c.options.Seed), c.inherited.origin
	}
	c.left.origin, c.left.lacksDevices, c.inherited.sched = c.policies, c.lacksDevices, nil
}

// Discard hands a cluster to its Recycler, if it has one. Neither it nor its pods and nodes may be used again.
func (c *Cluster) Discard() {
	r := c.options.Recycler
	if r == nil {
		return
	}
	left := c.left
	left.sched, left.admissions = c.sched, make(map[object.Ref]admissions, len(c.controllers))
	for ref, ctl := range c.controllers {
		left.admissions[ref] = ctl.admissions
		ctl.admissions.common.detach()
		for _, t := range ctl.admissions.byName {
			t.detach()
		}
	}
	for _, t := range left.pods {
		t.detach()
	}
	*c = Cluster{}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spare = append(r.spare, left)
}

// detach cuts a template's ties to its cluster. It takes nil.
func (t *Template) detach() {
	if t == nil {
		return
	}
	if t.ticket != nil {
		// Kueue writes to it, so it is admitted again.
		t.policies, t.ticket = nil, nil
	}
	t.Class.Reset()
	t.Owner, t.watchedAs, t.revision, t.pdbs, t.whenTerminating = nil, nil, nil, nil, nil
	t.failedAt, t.diagnosis = -1, cause.Message{}
}

// inheritedTemplate gives the template that an earlier cluster made of a pod under the same policies, or nil.
func (c *Cluster) inheritedTemplate(source *corev1.Pod) *Template {
	if t := c.inherited.pods[source]; t != nil && t.policies == c.policies && (t.live || c.steersAlike(t)) {
		return t
	}
	return nil
}

// leaveTemplate keeps the template of a pod that the input lists for the next cluster.
func (c *Cluster) leaveTemplate(t *Template) {
	if c.left.pods != nil && c.journal.open == 0 {
		c.left.pods[t.source] = t
	}
}
