package cluster

import (
	schedulingv1 "k8s.io/api/scheduling/v1"

	"stowage/internal/kube/object"
	"stowage/internal/sim/workload"
)

// parsedObject is an object as the API server, and for a workload its controller, would take it if it were new.
type parsedObject struct {
	value    object.Value
	workload *workload.Workload
	// invalid is known once it is checked, which a live object is not.
	invalid error
	checked bool
}

// parse needs nothing of the cluster's state, so it can run ahead of Apply. It leaves out a PriorityClass, which the others bear on.
func (c *Cluster) parse(v object.Value, check bool) parsedObject {
	if _, isClass := v.(*schedulingv1.PriorityClass); isClass {
		return parsedObject{}
	}
	parsed, known := c.inherited.parsed[v]
	if !known {
		parsed.value = v
		parsed.workload, _ = workload.Of(v)
	}
	if check && !parsed.checked {
		parsed.invalid, parsed.checked = c.api.Check(v, nil), true
	}
	if c.left.parsed == nil {
		return parsed
	}
	c.left.parsed[v] = parsed
	if parsed.workload != nil {
		// A controller may give its workload an earlier revision.
		parsed.workload = new(*parsed.workload)
	}
	return parsed
}
