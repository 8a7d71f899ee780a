// Package cluster joins the API server, the controllers, the scheduler and the
// kubelets into one cluster in memory. Objects are applied to it, it settles,
// and any change can be rehearsed and taken back at the cost of what it touched.
//
// A Cluster belongs to one goroutine. It never changes the objects that it is
// given, so several clusters can be built from the same ones at once.
package cluster

import (
	"context"
	"errors"
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"stowage/internal/kube/cause"
	"stowage/internal/kube/finding"
	"stowage/internal/kube/object"
	"stowage/internal/kube/release"
	"stowage/internal/platform/fleet"
	"stowage/internal/platform/lint"
	"stowage/internal/sim/admission"
	"stowage/internal/sim/operator"
	"stowage/internal/sim/scheduler"
)

// Options are the choices that the objects do not make.
type Options struct {
	// Release decides how every part of the cluster behaves.
	Release release.Release
	// Platform decides which admission plugins run beside the default ones.
	Platform fleet.Platform
	// Provisioning has the settings that GKE's webhooks go by. It may be nil.
	Provisioning *fleet.AutoProvisioning
	// DefaultNodeSelector is OpenShift's, for the namespaces that have none.
	DefaultNodeSelector map[string]string
	// Profiles are the schedulers. The first serves pods that name none of them.
	Profiles []*scheduler.Profile
	// Seed breaks ties between nodes, and with Shuffle orders the workloads.
	Seed    uint64
	Shuffle bool
	// Rules inject sidecars. With nil, nothing does.
	Rules *operator.Rules
	// Customs are the custom resources that those rules may look up.
	Customs []object.Custom
	// Autoscaler is nil for a cluster of fixed size.
	Autoscaler Autoscaler
	// Fenced means that the survivor of two etcd members carries on alone.
	Fenced bool
	// DeletesDeadNodes means that a cloud removes the Node of a machine that dies, unless its whole zone does.
	DeletesDeadNodes bool
	// Trace is a pod of an earlier run with the same input, whose Trace is wanted.
	Trace *Pod
	// Listed means that the input was listed from a server, so an empty node or an absent kind is no sign of a partial dump.
	Listed bool
	// MayBeEmpty makes a cluster without nodes no error.
	MayBeEmpty bool
	// NewNodes means that no node without a uid was there before this run, so each gets the pods of live DaemonSets.
	NewNodes bool
	// Recycler may be nil.
	Recycler *Recycler
	// RecheckPending asks for a Recheck of each pod that a real scheduler left Pending.
	RecheckPending bool
}

// Cluster is the state of a rehearsal.
type Cluster struct {
	options Options
	api     *admission.Server
	sched   *scheduler.Scheduler
	journal journal
	// injector simulates the sidecar webhooks.
	injector *operator.Injector
	policies *policyEra
	// inherited is what an earlier cluster has left to this one, and left what this one has for the next.
	inherited, left remains

	// entries holds every object but pods. Those in order may have been deleted.
	entries    map[object.Ref]*entry
	order      []*entry
	namespaces namespaceIndex
	// dependents are the objects that have named each owner as their controller.
	dependents map[object.Ref][]*entry
	nodes      map[string]*Node
	// byEngineID finds a node by the scheduler's ID, which is faster than by name.
	byEngineID []*Node
	// pods is indexed by ID, and keeps the deleted ones. named has those whose name somebody chose.
	pods  []*Pod
	named map[object.Ref]*Pod

	// nominated has the node that each waiting live pod was promised.
	nominated map[*Pod]*Node

	controllers map[object.Ref]*controller
	daemons     []*controller
	// orphanReplicaSets are ReplicaSets, by the Deployment that the input lacks.
	orphanReplicaSets map[object.Ref][]*controller
	autoscalers       map[object.Ref]*autoscalingv2.HorizontalPodAutoscaler
	claims            claims
	// claimRefusals says why a ResourceClaim could not be made for a pod.
	claimRefusals map[*Pod]*cause.Refusal
	// publishers are the nodes that the input has ResourceSlices for.
	publishers map[string]bool
	// lacksDevices has pods placed as if every node had the devices that they claim.
	lacksDevices bool
	queues       queues
	gangs        map[object.Ref]*gang
	// pdbs is nil until a preemption needs it, and after a change that outdates it.
	pdbs     *pdbIndex
	breaches []Breach

	outages outages
	watch   readyWatch

	work workQueue
	// scaling is set while the autoscaler is at work, and restarting while a LeaderWorkerSet's group is deleted.
	scaling, restarting bool
	// waiting are the pods that found no node, and rejected the controllers with a refused pod.
	waiting  []*Pod
	rejected []*controller
	// ranks counts the workloads and bare pods that have arrived.
	ranks int32
	// generated counts the names made from a generateName.
	generated int
	// changes counts the events that can alter a scheduling decision.
	changes int

	findings   []finding.Finding
	nodeLabels *lint.NodeLabels
	trace      *Trace
	rechecks   []Recheck
	// parsed is the object being applied, and scratch the pod being admitted.
	parsed  parsedObject
	scratch corev1.Pod
	// lastUsage is that of the template made last.
	lastUsage admission.Usage
}

// Release gives the release that the cluster behaves as.
func (c *Cluster) Release() release.Release { return c.options.Release }

// ErrNoNodes is the error for input with nothing to run pods on.
var ErrNoNodes = errors.New("the input has no nodes")

// New takes the live objects as they are, applies the others on top, and lets the cluster settle.
func New(ctx context.Context, objects []object.Object, options Options) (*Cluster, error) {
	var pods, workloads, liveCount int
	for _, o := range objects {
		if _, isPod := o.Value.(*corev1.Pod); isPod {
			pods++
		} else if object.TemplateOf(o.Value) != nil {
			workloads++
		}
		if o.Live() {
			liveCount++
		}
	}
	c := &Cluster{
		options:           options,
		api:               admission.New(options.Release),
		injector:          operator.NewInjector(options.Rules, options.Customs),
		entries:           make(map[object.Ref]*entry, len(objects)-pods),
		dependents:        map[object.Ref][]*entry{},
		nodes:             map[string]*Node{},
		named:             make(map[object.Ref]*Pod, pods),
		nominated:         map[*Pod]*Node{},
		claimRefusals:     map[*Pod]*cause.Refusal{},
		publishers:        publishers(objects),
		queues:            queues{known: hasQueues(objects), admitted: map[object.Ref]*struct{}{}},
		watch:             readyWatch{at: map[object.Ref]*int{}},
		gangs:             map[object.Ref]*gang{},
		lacksDevices:      lacksDevices(objects),
		controllers:       make(map[object.Ref]*controller, workloads),
		orphanReplicaSets: map[object.Ref][]*controller{},
		autoscalers:       map[object.Ref]*autoscalingv2.HorizontalPodAutoscaler{},
	}
	c.inherit()
	c.api.SetPlatform(options.Platform, options.DefaultNodeSelector)
	live, applied := make([]object.Object, 0, liveCount), make([]object.Object, 0, len(objects)-liveCount)
	for _, o := range objects {
		if o.Live() {
			live = append(live, o)
		} else {
			applied = append(applied, o)
		}
	}
	if err := c.load(live, applied); err != nil {
		return nil, err
	}
	if options.RecheckPending {
		c.recheckPending()
	}
	if _, err := c.Apply(applied); err != nil {
		return nil, err
	}
	if len(c.nodes) == 0 && options.Autoscaler == nil && !options.MayBeEmpty {
		return nil, c.noNodes()
	}
	return c, c.Settle(ctx)
}

// noNodes says why there are none, if some were refused.
func (c *Cluster) noNodes() error {
	for _, f := range c.findings {
		if f.Object.Kind == "Node" && f.Severity == finding.Error {
			return fmt.Errorf("%w: %s: %s", ErrNoNodes, f.Origin, f.Message)
		}
	}
	return ErrNoNodes
}
