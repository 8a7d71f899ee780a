package size

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"stowage/internal/analysis/drill"
	"stowage/internal/analysis/inventory"
	"stowage/internal/analysis/loaded"
	"stowage/internal/analysis/size/solver"
	"stowage/internal/input/catalog"
	"stowage/internal/kube/finding"
	"stowage/internal/kube/object"
	"stowage/internal/platform/openshift"
	"stowage/internal/result"
)

// topologies sizes each of OpenShift's layouts for the same workloads. It gives nil if those cannot be separated from the cluster:
// when the input has nodes, has taken steps, or hosts other clusters' control planes.
func topologies(ctx context.Context, c *loaded.Cluster, o Options) ([]result.Topology, error) {
	hosts := slices.ContainsFunc(c.Definitions, func(d object.Definition) bool {
		return d.Kind == object.HostedCluster || d.Kind == object.HostedNodePool
	})
	if len(c.Site.Nodes) > 0 || len(c.Steps) > 0 || hosts && c.Design.Topology != hostedLayout {
		return nil, nil
	}
	offered, _, err := typesFor(c, o)
	if err != nil {
		return nil, err
	}
	b, err := newLayoutBuilder(c, offered)
	if b == nil || err != nil {
		return nil, err
	}
	o.Progress, o.MaxPools = nil, 0
	if c.Designed && len(o.InstanceTypes) == 0 {
		o.InstanceTypes = []string{"all"}
	}
	release, err := openshift.ReleaseOf(c.Site)
	if err != nil {
		return nil, err
	}
	// Two control-plane nodes are offered only on one's own servers.
	ownServers := b.cloud == "" && (b.platform == "" || c.Design.BareMetal)
	compared := slices.DeleteFunc(slices.Clone(layouts), func(l layout) bool {
		return l.masters == 2 && l.name != c.Design.Topology && (!ownServers || release < l.from)
	})
	topologies := make([]result.Topology, len(compared))
	for i, l := range compared {
		best := &topologies[i]
		for j, t := range b.options(l, o, l.name == c.Design.Topology) {
			found, err := tryLayout(ctx, c, b, t)
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			if err != nil {
				found = result.Topology{Reason: err.Error()}
			}
			if j == 0 || best.Reason != "" || found.Reason == "" && len(found.Lost) < len(best.Lost) {
				*best = found
			}
			if best.Reason == "" && len(best.Lost) == 0 {
				break
			}
		}
		best.Name = l.name
		best.Current = l.name == c.Design.Topology && !c.Designed
		best.Hosted = l.masters == 0
	}
	return topologies, nil
}

// layoutOption is a layout with its pools, and what the search may change of them.
type layoutOption struct {
	layout
	pools   []object.Pool
	options Options
}

// options gives the ways to build a layout, the closest to the input first. A layout without workers cannot add nodes, so on a cloud
// it may use the other sizes of the same family.
func (b *layoutBuilder) options(l layout, o Options, current bool) (options []layoutOption) {
	if l.workers {
		return []layoutOption{{l, b.pools(l, b.master), o}}
	}
	for i, master := range b.allInOne {
		family, _ := b.catalog.Match([]string{familyOf(master.InstanceType)}, true)
		resizable := b.cloud != "" && master.InstanceType != "" && len(family) > 0
		if !resizable || current && i == 0 {
			options = append(options, layoutOption{l, b.pools(l, master), o})
		}
		if !resizable {
			continue
		}
		wider := o
		if len(o.InstanceTypes) == 0 {
			wider.InstanceTypes, wider.Burstable = []string{familyOf(master.InstanceType)}, true
		}
		// The search may keep the type that it starts from, so that must not be under the minimum.
		largest := slices.MaxFunc(family, func(a, b catalog.Type) int { return a.VCPU - b.VCPU })
		master.InstanceType, master.Capacity, master.HourlyPrice = largest.Name, nil, nil
		options = append(options, layoutOption{l, b.pools(l, master), wider})
	}
	return options
}

// sizeInName finds the size in m6i.xlarge, n2-standard-4 and Standard_D4s_v3.
var sizeInName = regexp.MustCompile(`^(.*\.).+()$|^(.*-)\d+()$|^(\D*)\d+(.*)$`)

func familyOf(instanceType string) string {
	return sizeInName.ReplaceAllString(instanceType, "${1}${3}${5}*${6}")
}

// tryLayout fails with the reason why the layout cannot run the workloads.
func tryLayout(ctx context.Context, c *loaded.Cluster, b *layoutBuilder, t layoutOption) (result.Topology, error) {
	start, err := c.OnOtherNodes(ctx, b.define(t.layout, t.pools))
	if err != nil {
		return result.Topology{}, err
	}
	sizing, err := Search(ctx, start, t.options, solver.Pools)
	passed := err == nil && sizing.Holds() && (sizing.Unspread == nil || !sizing.Unspread.AsWritten)
	if (err != nil || len(sizing.Pools) == 0) && len(t.options.Survive) > 0 {
		noDrills := t.options
		noDrills.Survive = nil
		sizing, err = Search(ctx, start, noDrills, solver.Pools)
	}
	if err != nil {
		return result.Topology{}, err
	}
	if len(sizing.Pools) == 0 {
		return result.Topology{}, firstError(sizing.Findings)
	}
	enlargeDedicated(start, b.offered, sizing)
	sized, err := c.OnOtherNodes(ctx, b.define(t.layout, resized(t.pools, sizing.Pools)))
	if err != nil {
		return result.Topology{}, err
	}
	for _, f := range sized.Design.Findings {
		if f.Severity == finding.Error {
			return result.Topology{}, errors.New(f.Message)
		}
	}
	topology := asTopology(sized)
	if passed {
		if sizing.BoundByPlatform {
			topology.PlatformLimit = sizing.BindingDetail
		}
		return topology, nil
	}
	appsLose := false
	for _, kind := range t.options.Survive {
		all, apps := survives(ctx, sized, kind, t.options)
		if !all {
			topology.Lost = append(topology.Lost, kind)
		}
		appsLose = appsLose || !apps
	}
	topology.LostByPlatform = len(topology.Lost) > 0 && !appsLose
	return topology, nil
}

// firstError gives the sizing's own first error. Errors that the input has on any cluster say nothing about the layout.
func firstError(findings []result.Finding) error {
	for _, f := range findings {
		if f.Severity == result.SeverityError && slices.Contains(finding.SizingRules, finding.Rule(f.Rule)) {
			return errors.New(strings.TrimPrefix(path.Join(f.Namespace, f.Object)+": "+f.Message, ": "))
		}
	}
	return errors.New("no number of these machines runs the workloads")
}

// resized gives the pools of a sizing as a Cluster would state them.
func resized(pools []object.Pool, sized []result.SizedPool) (stated []object.Pool) {
	for _, s := range sized {
		i := slices.IndexFunc(pools, func(p object.Pool) bool { return p.Name == s.From })
		if i < 0 || s.Count == 0 {
			continue
		}
		pool := pools[i]
		if pool.InstanceType != s.InstanceType {
			pool.InstanceType, pool.Capacity, pool.HourlyPrice = s.InstanceType, nil, nil
		}
		pool.Name, pool.Count, pool.Zones = s.Name, new(int32(s.Count)), s.Zones
		stated = append(stated, pool)
	}
	return stated
}

// survives reports whether the whole cluster passes a drill, and whether all but the platform's own pods do.
func survives(ctx context.Context, c *loaded.Cluster, kind result.DrillKind, o Options) (all, apps bool) {
	options := drill.Options{Scenarios: []string{string(kind)}, NodeDeleted: o.NodeDeleted, Strict: o.Strict, NoFixes: true}
	card, err := drill.Ask(ctx, c, options)
	// A drill that cannot be played, as for a zone where there is none, is not passed.
	if err != nil {
		return false, false
	}
	isOther := func(culprit result.Culprit) bool {
		return !c.Design.IsPlatformWorkload(result.RefOf(culprit.Namespace, culprit.Object))
	}
	all, apps = true, true
	for _, s := range card.Scenarios {
		all = all && s.Survived
		apps = apps && (s.Survived || len(s.Culprits) > 0 && !slices.ContainsFunc(s.Culprits, isOther))
	}
	return all, apps
}

func asTopology(c *loaded.Cluster) result.Topology {
	inv := inventory.Ask(c)
	t := result.Topology{
		Nodes: len(inv.Nodes), CorePairs: inv.Subscriptions.CorePairs, BareMetal: inv.Subscriptions.BareMetal,
	}
	if cost := inv.Cost; cost != nil && cost.Unpriced == 0 {
		t.HourlyCost = cost.Hourly
	}
	if e := inv.Etcd; e != nil {
		t.NodeFailures = e.Tolerates
		t.ZoneFailure = len(e.Zones) > 0 && len(e.FatalZones) == 0
	} else {
		// A hosted etcd has three members, on a management cluster that is taken to have the same zones.
		t.NodeFailures = 1
		t.ZoneFailure = len(c.Design.Zones) >= 3
	}
	for _, p := range c.Design.Pools {
		nominal := p.Shape.Nominal
		m := result.Machines{
			Role: roleOf(p.Shape), InstanceType: p.Shape.Name,
			Size: corev1.ResourceList{corev1.ResourceCPU: *nominal.Cpu(), corev1.ResourceMemory: *nominal.Memory()},
		}
		i := slices.IndexFunc(t.Machines, func(other result.Machines) bool {
			return other.Role == m.Role && other.InstanceType == m.InstanceType && equality.Semantic.DeepEqual(other.Size, m.Size)
		})
		if i < 0 {
			i = len(t.Machines)
			t.Machines = append(t.Machines, m)
		}
		t.Machines[i].Count += p.Count
	}
	roles := []string{roleMaster, roleArbiter, roleInfra, roleWorker}
	slices.SortStableFunc(t.Machines, func(a, b result.Machines) int { return slices.Index(roles, a.Role) - slices.Index(roles, b.Role) })
	return t
}
