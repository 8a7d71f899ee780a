package cluster

import (
	"iter"

	"stowage/internal/sim/admission"
)

// contents are objects and pods, of which some may have been deleted.
type contents struct {
	entries []*entry
	pods    []*Pod
}

// namespaceIndex keeps a quota in each of many namespaces from going through the whole cluster.
type namespaceIndex struct {
	byName map[string]contents
	// entries and pods are how many of the cluster's it has taken in.
	entries, pods int
}

// contentsOf gives what is in a namespace, or with "" in the cluster.
func (c *Cluster) contentsOf(namespace string) contents {
	if namespace == "" {
		return contents{c.order, c.pods}
	}
	x := &c.namespaces
	if x.byName == nil {
		x.byName = map[string]contents{}
	}
	for _, e := range c.order[x.entries:] {
		in := x.byName[e.ref.Namespace]
		in.entries = append(in.entries, e)
		x.byName[e.ref.Namespace] = in
	}
	for _, p := range c.pods[x.pods:] {
		in := x.byName[p.Namespace()]
		in.pods = append(in.pods, p)
		x.byName[p.Namespace()] = in
	}
	x.entries, x.pods = len(c.order), len(c.pods)
	c.onUndo(func() { c.namespaces = namespaceIndex{} })
	return x.byName[namespace]
}

// usages yields what already counts against a namespace's quotas, or with "" against those of any.
func (c *Cluster) usages(namespace string) iter.Seq[admission.Usage] {
	return func(yield func(admission.Usage) bool) {
		in := c.contentsOf(namespace)
		for _, e := range in.entries {
			if e.deleted {
				continue
			}
			if !yield(admission.ObjectUsage(e.Value)) {
				return
			}
			if ctl := c.controllers[e.ref]; ctl != nil {
				for _, ch := range ctl.children {
					if ch.counted && !yield(admission.ObjectUsage(ch.revision.Child())) {
						return
					}
				}
			}
		}
		for _, p := range in.pods {
			if p.charged() && !yield(p.Template.usage) {
				return
			}
		}
	}
}
